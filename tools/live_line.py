"""A whole line with the cascade on a pre-rendered web, with a controller on Modbus."""

import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from acquisition.models import read_toml
from acquisition.simulator.drive import Drive
from acquisition.simulator.gentl.clock import WebClock
from acquisition.simulator.press import Press
from acquisition.simulator.settings import PressSettings
from inspector.config import LineConfig
from inspector.demo.preparation import calibrated_rig, write_toml
from inspector.outputs.events import DefectEvent, StatusEvent
from inspector.outputs.zeromq import EventSubscriber
from inspector.supervisor import RunningLine
from tools.plc import COUNTS_PER_MM, Plc

START_SECONDS = 180


@dataclass
class LiveLine:
    config: LineConfig
    line: RunningLine
    plc: Plc
    events: EventSubscriber
    announced: set[int] = field(default_factory=set)
    status: StatusEvent | None = None

    def run_until(self, seconds: float, each_step: Callable[[], object] = lambda: None) -> None:
        """On the web's clock."""
        while self.plc.seconds < seconds:
            self.step()
            each_step()

    def step(self) -> None:
        time.sleep(0.05)
        self.line.supervise()
        for event in self.events.receive(0):
            if isinstance(event, DefectEvent):
                self.announced.add(event.id)
            elif isinstance(event, StatusEvent):
                self.status = event


def pre_rendered(folder: Path, press: dict[str, Any], loop_captures: int) -> Press:
    """Writes `looped.toml`. The folder has been commissioned."""
    loop = {"captures": loop_captures, "folder": "frames"}
    press_file = write_toml(folder / "looped.toml", {"design": "design.tif", "seed": 2, "loop": loop, **press})
    settings = read_toml(press_file, PressSettings)
    for camera in range(settings.cameras):
        Press(settings.model_copy(update={"faults": ()})).capture(camera, 0)
    return Press(settings)


def line_config(folder: Path, store: Path, **settings: Any) -> LineConfig:
    controller = {"marker_distance_mm": 3000, "counts_per_mm": COUNTS_PER_MM, "modbus": settings.pop("modbus", {})}
    rig = calibrated_rig(folder / "looped.toml", triggered=True)
    rig = rig.model_copy(update=settings.pop("rig", {}))
    own = {"recipe": folder / "recipe", "rig": rig, "store": {"path": store}, "controller": controller}
    own |= {"console": {"enabled": False}, "library": folder / "job-library"}
    return LineConfig.model_validate(own | settings)


@contextmanager
def _children_print_to(path: Path) -> Iterator[None]:
    """While we go on printing where we did."""
    sys.stdout.flush()
    with os.fdopen(os.dup(1), "w", buffering=1) as kept, redirect_stdout(kept):
        with path.open("ab") as file:
            os.dup2(file.fileno(), 1)
        try:
            yield
        finally:
            os.dup2(kept.fileno(), 1)


@contextmanager
def running(config: LineConfig, press: Press, child_module: str = "inspector.child") -> Iterator[LiveLine]:
    """From the moment at which the web starts."""
    assert config.modbus_address
    with (
        _children_print_to(config.rig.producer.with_name("printed.txt")),
        EventSubscriber(config.events_address, config.read_keys()) as events,
        ExitStack() as web,
        RunningLine(config, child_module) as line,
        Plc(config.modbus_address, Drive(press.settings)) as plc,
    ):
        live, give_up_at = LiveLine(config, line, plc, events), time.monotonic() + START_SECONDS
        while len(line.pids) < 1 + config.console.enabled + config.workers.count + len(config.camera_names):
            assert time.monotonic() < give_up_at, "the line did not start"
            live.step()
        # Taking part keeps the web moving while every camera is down.
        clock = WebClock(config.rig.producer, press.settings.cameras)
        web.enter_context(clock.arm(0))
        plc.web_starts_at = clock.starts_at()
        yield live
