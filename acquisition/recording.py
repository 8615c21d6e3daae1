"""Raw captures on disk: a folder for each camera, with a NumPy archive for each capture."""

import logging
import shutil
import time
import zipfile
from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from itertools import dropwhile
from pathlib import Path
from typing import cast

import numpy as np

from acquisition.errors import InputError, naming_the_file
from acquisition.flashes import Cause, FlashGroup
from acquisition.frames import Frame
from acquisition.lifecycle import RareWarnings
from acquisition.settings import CameraSettings, RecordingSettings, RigSettings

FORMAT = 1
REPLAYED = "replayed"  # why a camera's process is no longer ready
SPARE_BYTES = 2**31  # of the disk, which the store may share

log = logging.getLogger(__name__)


def write_group(folder: Path, number: int, group: FlashGroup, serial_number: str) -> None:
    path, frames = folder / f"{number:08d}.npz", group.frames
    with naming_the_file(path):
        folder.mkdir(parents=True, exist_ok=True)
        with (fresh := path.with_suffix(".part")).open("wb") as file:
            facts = [(frame.flash, frame.y_px, frame.arrived_at) for frame in frames]
            bands = [frame.bands for frame in frames]
            np.savez(file, format=FORMAT, camera=serial_number, fault=group.fault or "", frames=facts, bands=bands)
        fresh.replace(path)


def read_group(path: Path, rig: RigSettings, camera_name: str) -> FlashGroup:
    try:
        with naming_the_file(path), path.open("rb") as file, np.load(file, allow_pickle=False) as saved:
            if saved["format"] > FORMAT:
                raise InputError(f"{path}: a recording from a later release; upgrade inspector")
            if str(saved["camera"]) != rig.camera(camera_name).serial_number:
                raise InputError(
                    f"{path}: was recorded by serial number {saved['camera']}, not the config's; record anew"
                )
            bands, facts, fault = saved["bands"], saved["frames"].tolist(), str(saved["fault"])
    except (ValueError, KeyError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(f"{path}: damaged recording ({error})") from error
    if bands.shape[1:] != (rig.bands // rig.flashes, rig.frame_height_px, rig.frame_width_px):
        raise InputError(f"{path}: was recorded with another frame size or pixel format than the config's")
    frames = [Frame(int(flash), y_px, list(own), at) for (flash, y_px, at), own in zip(facts, bands, strict=True)]
    return FlashGroup(frames, cast(Cause, fault) or None)


def recorded_files(recording: Path, camera_name: str) -> list[Path]:
    if not (files := sorted((recording / camera_name).glob("[0-9]*.npz"))):
        raise InputError(f"{recording}: holds no recording of camera {camera_name}; make one with `inspector record`")
    return files


class Replay:
    """In place of a camera. Each capture comes when it is asked for, and after the last one the web stands."""

    frames_lost = 0

    def __init__(self, rig: RigSettings, camera_name: str, recording: Path) -> None:
        self.ended = False
        names = [camera.name for camera in rig.cameras if (recording / camera.name).is_dir()]
        start_px = max(read_group(recorded_files(recording, name)[0], rig, name).y_px for name in {camera_name, *names})
        groups = (read_group(file, rig, camera_name) for file in recorded_files(recording, camera_name))
        # Cameras begin a capture or two apart, which is no web that one of them missed.
        pitch_px = rig.capture_pitch_px
        self._groups = dropwhile(lambda group: pitch_px / 2 < start_px - group.y_px < 2.5 * pitch_px, groups)

    def poll(self, timeout_seconds: float) -> FlashGroup | None:
        if group := next(self._groups, None):
            return replace(group, frames=[replace(frame, arrived_at=time.time()) for frame in group.frames])
        self.ended = True
        time.sleep(timeout_seconds)
        return None


class AlarmRecorder:
    """Of one camera. It writes in a thread of its own, and passes over an alarm that comes while it is at work."""

    def __init__(self, settings: RecordingSettings, camera: CameraSettings) -> None:
        self._settings, self._camera, self._warnings = settings, camera, RareWarnings(log)
        self._recent: deque[FlashGroup] = deque()
        self._alarm: tuple[int, float] | None = None  # and when it was heard of
        self._writer, self._writing = ThreadPoolExecutor(1), cast(Future[None] | None, None)

    def add(self, group: FlashGroup) -> None:
        self._recent.append(group)
        while (
            not self._alarm
            and self._recent[0].frames[0].arrived_at < group.frames[0].arrived_at - self._settings.seconds
        ):
            self._recent.popleft()

    def on_alarm(self, number: int) -> None:
        if not (self._alarm or (self._writing and not self._writing.done())):
            self._alarm = number, time.monotonic()

    def step(self, closing: bool = False) -> None:
        if self._alarm and (closing or time.monotonic() > self._alarm[1] + self._settings.seconds):
            self._writing = self._writer.submit(self._write, self._alarm[0], list(self._recent))
            self._alarm = None

    def close(self) -> None:
        self.step(closing=True)
        self._writer.shutdown()

    def _write(self, alarm: int, groups: list[FlashGroup]) -> None:
        folder, name = self._settings.folder, self._camera.name
        try:
            with naming_the_file(folder):
                folder.mkdir(parents=True, exist_ok=True)
                earlier = sorted(folder.glob(f"alarm-*/{name}"), key=lambda own: -own.stat().st_mtime)
                for own in earlier[self._settings.keep - 1 :]:
                    shutil.rmtree(own)
                    with suppress(OSError):  # another camera's captures are still there
                        own.parent.rmdir()
                shutil.rmtree(own := folder / f"alarm-{alarm}" / name, ignore_errors=True)
                for number, group in enumerate(groups):
                    if shutil.disk_usage(folder).free < SPARE_BYTES:
                        raise InputError(f"{folder}: its disk is nearly full")
                    write_group(own, number, group, self._camera.serial_number)
        except InputError as error:
            self._warnings.warn(f"alarm {alarm} is not recorded whole: {error}")
