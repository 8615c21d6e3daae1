"""A line with a tiny detector, for tests with real processes and sockets.

`python -m tests.line_kit` is the supervisor's child, or with `alone COMMAND CONFIG [NAME]` a process on its own.
"""

import importlib
import logging
import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import cv2
import numpy as np
import pytest
from prometheus_client import CollectorRegistry
from prometheus_client.parser import text_string_to_metric_families

from acquisition.errors import InputError
from acquisition.patch import Box, Finding, Patch, Place
from acquisition.settings import CameraSettings, RigSettings
from acquisition.stream.channel import Network
from acquisition.stream.messages import Trigger
from acquisition.stream.sender import PatchSender, Source
from inspector.config import LineConfig
from inspector.detectors.base import Assessment
from inspector.outputs.commands import REQUESTS
from inspector.outputs.events import StatusEvent, UninspectedEvent
from inspector.outputs.zeromq import EventSubscriber, ask, standing_defects
from inspector.recipe.manifest import Manifest
from inspector.recipe.store import write_recipe

ROOT = Path(__file__).parent.parent
TIMEOUT_SECONDS = 60

# A patch whose cyan plane is all one of these makes the detector misbehave.
GIVES_NAN, RAISES, KILLS, WAITS = 251, 252, 253, 254


class DarkSpots:
    """Finds solid black. A patch that `WAITS` is held until the file `go` appears in the recipe."""

    batch_size = 4

    def __init__(self, recipe=None):
        self._recipe = recipe

    def inspect(self, patches, hints):
        return [self._assess(planes) for planes in patches]

    def _assess(self, planes):
        order = planes[0].min()
        if order == RAISES:
            raise RuntimeError("out of\nmemory")
        if order == KILLS:
            os.kill(os.getpid(), signal.SIGKILL)
        if order == WAITS:
            (self._recipe / f"busy-{os.getpid()}").touch()
            while not any((self._recipe / name).exists() for name in ("go", f"go-{os.getpid()}")):
                time.sleep(0.01)
        _, _, stats, _ = cv2.connectedComponentsWithStats((planes[3] > 150).view(np.uint8))
        score = float(planes[3].max()) / 150
        findings = [Finding(box_px=Box(*row[:4].tolist()), ink="K", kind="spot", score=score) for row in stats[1:]]
        return Assessment(float("nan") if order == GIVES_NAN else score, findings)


def tiny_recipe(folder, content=b"dark spots"):
    """A whole recipe, though only `DarkSpots` can use it."""
    view = {"backbone": "vgg19", "engine": "fp32", "views": [["pool1", 1, 8, 8, 0]]}
    manifest = Manifest(
        method="texture",
        optics={"modes": ["CMYK"], "um_per_px": None},
        design=None,
        good_prints=2,
        texture=view | {"training_patches": 16, "held_out_patches": 16},
    )
    write_recipe(folder, manifest, {"model.bin": content})
    return folder


def _load_detector(config, index, folder):
    if (folder / "refuse").exists():
        raise InputError("the weights are missing")
    if (folder / "crash").exists():
        os._exit(7)
    return DarkSpots(config.recipe)


def two_lanes(**settings):
    """A config whose cameras, left and right, each have a lane 500 px wide."""
    cameras = [CameraSettings(name=name, serial_number=name, x_mm=x) for name, x in (("left", 0), ("right", 48.8))]
    rig = RigSettings(
        producer=Path("none.cti"),
        web_width_mm=100,
        um_per_px=100,
        frame_width_px=512,
        frame_height_px=560,
        cameras=cameras,
    )
    return LineConfig(**{"recipe": Path("recipe"), "rig": rig, "console": {"enabled": False}, **settings})


def place(camera, row):
    x, core_x = (0, 0) if camera == "left" else (488, 500)
    return Place(camera=camera, box_px=Box(x, row * 500 - 6, 512, 512), core_px=Box(core_x, row * 500, 500, 500))


def patch(camera, row, spot=None, order=0):
    """`spot` is a box on the web."""
    where, planes = place(camera, row), np.zeros((4, 512, 512), np.uint8)
    planes[0] = order
    if spot:
        x, y = spot.x - where.box_px.x, spot.y - where.box_px.y
        planes[3, max(y, 0) : y + spot.height, max(x, 0) : x + spot.width] = 255
    return Patch(where, planes)


def needs(*programs):
    return pytest.mark.skipif(not all(map(shutil.which, programs)), reason=f"needs {' and '.join(programs)}")


def wait_for(condition, step=lambda: time.sleep(0.02)):
    give_up_at = time.monotonic() + TIMEOUT_SECONDS
    while not (value := condition()):
        assert time.monotonic() < give_up_at, "the condition never came true"
        step()
    return value


def fetch(address, path="metrics"):
    """Empty while nothing listens."""
    try:
        with build_opener(ProxyHandler({})).open(f"http://{address}/{path}", timeout=TIMEOUT_SECONDS) as response:
            return response.read().decode()
    except OSError as error:
        getattr(error, "close", lambda: None)()
        return ""


def metric(address, name, **labels):
    samples = (sample for family in text_string_to_metric_families(fetch(address)) for sample in family.samples)
    return sum(sample.value for sample in samples if sample.name == name and labels.items() <= sample.labels.items())


def _capture(sender, patches):
    sender.tell(True, Trigger(y_px=patches[-1].place.box_px.y, at=time.time()))
    sender.send(patches, time.time())


class Bench(ExitStack):
    """A line's processes, started one by one, and its events."""

    def __init__(self, folder, **settings):
        super().__init__()
        self.recipe = tiny_recipe(folder / "recipe")
        own = {
            "recipe": self.recipe,
            "deadline_seconds": 50,
            "store": {"path": folder / "line.sqlite", "reserve_mb": 4},
        }
        self.config = two_lanes(**own | settings).on_free_ports()
        self.events = []
        self.subscriber = self.enter_context(EventSubscriber(self.config.events_address, self.config.read_keys()))
        self._file = folder / "config.json"
        self.write_config()

    def write_config(self, **changes):
        """For the processes that start from now on."""
        self._file.write_text(self.config.model_copy(update=changes).model_dump_json())

    def start(self, command, *name, **options):
        arguments = [sys.executable, "-m", "tests.line_kit", "alone", command, self._file, *map(str, name)]
        options = {"stdout": subprocess.PIPE, "text": True, "cwd": ROOT, **options}
        process = self.enter_context(subprocess.Popen(arguments, **options))
        self.callback(process.kill)
        return process

    def serve(self):
        earlier = {event.start for event in self.events}
        process = self.start("serve")
        self.wait_for(lambda: self.status and self.status.start not in earlier)
        return process

    @contextmanager
    def camera(self, name):
        """The line service must be running."""
        registry = CollectorRegistry()
        source = Source(name, self.config.camera_addresses(name), self.config, self.config.read_keys())
        with Network(registry, source.keys) as network, PatchSender(source, network, registry) as sender:
            wait_for(lambda: sender.orders)
            sender.tell(True, None)
            sender.metric = lambda key: registry.get_sample_value(f"inspector_camera_{key}", {"camera": name})
            sender.capture = lambda *patches: _capture(sender, patches)
            yield sender

    def wait_for(self, condition):
        return wait_for(condition, lambda: self.events.extend(self.subscriber.receive(0.02)))

    def ask(self, command, **keys):
        request = REQUESTS.validate_python({"command": command, **keys})
        return ask(self.config.requests_address, request, self.config.read_keys())

    def of_type(self, name):
        return [event for event in self.events if event.type == name]

    @property
    def state(self):
        return next((event for event in reversed(self.events) if event.type == "state"), None)

    def settled(self, patches):
        """The first status at which this many have their result."""
        self.wait_for(
            lambda: self.status and self.status.patches_inspected + self.status.patches_uninspected >= patches
        )
        return self.status

    @property
    def status(self):
        return next((event for event in reversed(self.events) if isinstance(event, StatusEvent)), None)

    @property
    def defects(self):
        return standing_defects(self.events)

    @property
    def uninspected(self):
        return [(event.box_px, event.cause) for event in self.events if isinstance(event, UninspectedEvent)]


def _run_alone(command, config_file, name="0"):
    from inspector import acquire, supervisor
    from inspector.line.service import run_line
    from inspector.worker.service import run_worker

    logging.basicConfig(level=logging.INFO, format="%(message)s")
    config = LineConfig.model_validate_json(Path(config_file).read_text())
    commands = {
        "serve": lambda: run_line(config),
        "worker": lambda: run_worker(config, int(name)),
        "acquire": lambda: acquire.run_camera(config, name),
        "console": lambda: importlib.import_module("inspector.console.service").run_console(config),
        "run": lambda: supervisor.run_supervisor(config, "tests.line_kit"),
    }
    try:
        commands[command]()
    except InputError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    from inspector import child
    from inspector.worker import service

    service.run_worker = partial(service.run_worker, load_detector=_load_detector)
    service.STUCK_SECONDS = float(os.environ.get("STUCK_SECONDS", service.STUCK_SECONDS))
    if sys.argv[1] == "alone":
        _run_alone(*sys.argv[2:])
    else:
        child.main()
