"""Checks of a host before its line starts. Each failure says how to mend it."""

import errno
import shutil
import socket
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise
from statistics import median
from typing import NamedTuple

from acquisition.calibration.stored import calibrated
from acquisition.camera import CameraLostError
from acquisition.errors import InputError, naming_the_file
from acquisition.flashes import FlashGroup, open_flash_groups
from acquisition.lighting import lighting_of
from acquisition.separation import Separator
from acquisition.settings import RigSettings
from acquisition.stream.settings import Address
from inspector.config import LineConfig
from inspector.recipe.library import Library
from inspector.recipe.loading import Recipe

CAPTURES = 5
LINK_SHARE = 0.9
LEAST_FREE_BYTES = 2e9
_MENDS = {
    "missing_frame": "flashes are missing; check the sequencer or light controller, and the link's packet size",
    "incomplete_frame": "frames arrive in part; check the cable, and raise the link's MTU and receive buffers",
    "flash_order": "flashes come out of order or with other numbers; check the sequencer, flash_values and flash_mask",
    "encoder": "the web moves too far between flashes; fire them faster, or shorten capture_pitch_mm",
    "dead_flash": "a band is dark; check the lens cap, the lamps, and the strobe line in [[rig.features]]",
    "saturated": "it is overexposed; lower ExposureTime or Gain in [[rig.features]]",
}


class Check(NamedTuple):
    subject: str
    passed: bool
    text: str


def _checked_triggers(rig: RigSettings, name: str, groups: list[FlashGroup]) -> str:
    if len(groups) < 2:
        raise InputError(f"{len(groups)} captures came; move the web, and check trigger_source and the encoder's cable")
    if fault := next(filter(None, (g.fault or lighting_of(rig, name, g.bands).fault for g in groups)), None):
        raise InputError(_MENDS[fault])
    pitch_px = median(later.y_px - group.y_px for group, later in pairwise(groups))
    if pitch_px <= 0:
        raise InputError("the encoder's count does not grow; swap its A and B lines")
    if pitch_px > rig.capture_pitch_px + 4 or pitch_px < 0.9 * rig.capture_pitch_px:
        apart, planned = (px * rig.um_per_px / 1000 for px in (pitch_px, rig.capture_pitch_px))
        raise InputError(
            f"captures are {apart:.2f} mm apart, not {planned:.2f}; check the encoder's divider, "
            "encoder_counts_per_mm and capture_pitch_mm"
        )
    return f"{len(groups)} whole captures, {pitch_px * rig.um_per_px / 1000:.2f} mm apart"


def _camera(rig: RigSettings, name: str, seconds: float, speed_m_min: float) -> str:
    Separator(rig, name)
    with open_flash_groups(rig, name) as source:
        groups, give_up_at = list[FlashGroup](), time.monotonic() + seconds
        while len(groups) < CAPTURES and time.monotonic() < give_up_at:
            groups += filter(None, [source.poll(0.1)])
        frame_bytes = source.camera.value("PayloadSize") or rig.frame_width_px * rig.frame_height_px
        limits = [source.camera.value(feature) for feature in ("DeviceLinkSpeed", "DeviceLinkThroughputLimit")]
        if source.camera.value("DeviceLinkThroughputLimitMode") == "Off":
            limits.pop()
    needed = frame_bytes * rig.flashes * rig.to_px(speed_m_min * 1000 / 60) / rig.capture_pitch_px
    link = min(filter(None, limits), default=None)
    need = f"{speed_m_min:g} m/min needs {needed / 1e6:.0f} MB/s"
    if link and needed > LINK_SHARE * link:
        raise InputError(f"{need}, and its link has {link / 1e6:.0f}; use a faster one, or fewer bits a pixel")
    of = f"{link / 1e6:.0f}" if link else "a link whose speed it does not tell"
    return f"{_checked_triggers(rig, name, groups)}; {need}, of {of}"


def _job(config: LineConfig, number: int) -> str:
    library = Library(config)
    if library.card(number).active is None:
        return "not activated yet"
    recipe, pixel = Recipe(library.recipe_folder(number), config.workers.engine), (config.rig.um_per_px,) * 2
    if mismatch := recipe.manifest.optics.mismatch("CMYK", pixel):
        raise InputError(f"each capture {mismatch}; teach it from this line's prints")
    if recipe.manifest.good_prints and recipe.manifest.calibration != config.rig.calibration_id:
        raise InputError("it was taught with another calibration; run `inspector recheck`, or teach it again")
    recipe.ready_detector(pixel)
    return recipe.manifest.summary()


def _device(config: LineConfig) -> str:
    from inspector.features.selection import resolve_engine

    engine = resolve_engine(config.workers.engine)
    return "VGG runs on a GPU" if engine == "cuda" else f"VGG runs on the CPU ({engine})"


def _weights() -> str:
    from inspector.features.backbone import find_backbone

    return f"{find_backbone(None, None).name}, to teach with"


def _ports(addresses: set[Address]) -> str:
    own = 0
    for address in sorted(addresses):
        try:
            socket.create_server(address).close()
            own += 1
        except OSError as error:
            if error.errno != errno.EADDRNOTAVAIL:  # which is another host's
                raise InputError(f"{address}: {error.strerror}; stop the line, or change network.base_port") from error
    return f"{own} are free" + (f", and {len(addresses) - own} are other hosts'" if own < len(addresses) else "")


def _disk(config: LineConfig) -> str:
    folder = next(folder for folder in config.store.path.absolute().parents if folder.exists())
    try:
        with naming_the_file(folder):
            tempfile.TemporaryFile(dir=folder).close()
    except InputError as error:
        raise InputError(f"{error}; set store.path to a folder that this user may write") from error
    if (free := shutil.disk_usage(folder).free) < LEAST_FREE_BYTES:
        raise InputError(f"{folder} has {free / 1e9:.1f} GB free; free some, or set store.path")
    return f"{free / 1e9:.0f} GB free for the store"


def _access(config: LineConfig) -> str:
    console = config.console
    for path in filter(None, [console.certificate, console.key, console.users] if console.enabled else []):
        if not path.is_file():
            raise InputError(f"{path}: no such file; see docs/access.md")
    return "the keys can be read" if config.read_keys() else "ZeroMQ stays on loopback"


def _check(subject: str, attempt: Callable[[], str]) -> Check:
    try:
        return Check(subject, True, attempt())
    except (InputError, CameraLostError) as error:
        return Check(subject, False, str(error))


def examine(config: LineConfig, cameras: list[str], seconds: float, speed_m_min: float) -> Iterator[Check]:
    """`config` is without its calibration. Cameras and ports are free only while the line is stopped."""
    planned = config.rig
    yield (check := _check("calibration", lambda: calibrated(planned).calibration_id or "none is named in the config"))
    config = config.model_copy(update={"rig": calibrated(planned)}) if check.passed else config
    for name in cameras or config.camera_names:
        yield _check(f"camera {name}", partial(_camera, config.rig, name, seconds, speed_m_min))
    yield _check("device", partial(_device, config))
    yield _check("weights", _weights)
    for number in Library(config).numbers:
        yield _check(f"job {number}", partial(_job, config, number))
    yield _check("ports", partial(_ports, config.listening_addresses()))
    yield _check("disk", partial(_disk, config))
    yield _check("access", partial(_access, config))
