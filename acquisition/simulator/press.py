"""The virtual press: a printed web that moves under an array of cameras."""

import hashlib
from dataclasses import replace
from functools import cache, partial
from itertools import chain
from math import ceil, floor, inf

import numpy as np
from numpy.typing import NDArray

from acquisition.errors import naming_the_file
from acquisition.patch import INKS
from acquisition.simulator.camera import Camera, Exposure
from acquisition.simulator.optics import reflectance
from acquisition.simulator.schedule import Schedule
from acquisition.simulator.settings import FLASHES, Fault, PressSettings
from acquisition.simulator.truth import TrueDefect, append_truth
from acquisition.simulator.web import Web

__all__ = ["Exposure", "Press"]

_SILENT = ("dropped_frame", "lost_camera", "stalled_encoder")
_NOT_IN_THE_PICTURE = {
    "faults",
    "speed_mm_per_second",
    "speed_changes",
    "length_mm",
    "truth_log",
    "encoder_start_counts",
}


class Press:
    """What it shows depends on the settings alone, so every process that builds one sees the same web."""

    def __init__(self, settings: PressSettings) -> None:
        self.settings = settings
        self._web = Web(settings)
        self._schedule = Schedule(settings, self._web)
        self._camera = cache(partial(Camera, settings))  # a process usually needs only one
        self._frames = cache(self._render_loop)
        self._last_logged: dict[int, int] = {}

    def capture(self, camera: int, number: int) -> list[Exposure]:
        """The frames that arrive: none from a lost camera, or once the web has stopped."""
        if not 0 <= camera < self.settings.cameras:
            raise IndexError(f"the press has no camera {camera}")
        faults = self.settings.faults_of(camera, number)
        flashes = [flash for flash in range(FLASHES) if not any(fault.kind in _SILENT for fault in faults[flash])]
        if not flashes or number >= (self.settings.capture_count or inf):
            return []
        loop = self.settings.loop
        printed = number % loop.captures if loop else number
        if loop and all(fault.kind in _SILENT for fault in chain(*faults)):
            frames = self._frames(camera)[printed]
            exposures = [Exposure(flash, 0, frames[flash], incomplete=False) for flash in range(FLASHES)]
        else:
            exposures = self._render(camera, printed, faults)
        return [replace(exposures[flash], position_mm=self.settings.position_mm(number, flash)) for flash in flashes]

    def _render_loop(self, camera: int) -> NDArray[np.uint8]:
        assert self.settings.loop
        captures, folder = self.settings.loop.captures, self.settings.loop.folder
        what = self.settings.model_dump_json(exclude=_NOT_IN_THE_PICTURE)
        what += str(self.settings.design and self.settings.design.stat().st_mtime_ns)
        path = folder / f"{hashlib.sha256(what.encode()).hexdigest()[:16]}-{camera}.npy"
        with naming_the_file(path):
            if not path.exists():
                folder.mkdir(parents=True, exist_ok=True)
                shape = captures, FLASHES, self.settings.frame_height_px, self.settings.frame_width_px
                frames = np.lib.format.open_memmap(fresh := path.with_suffix(".part"), "w+", np.uint8, shape)
                for number in range(captures):
                    frames[number] = [each.pixels for each in self._render(camera, number, [[]] * FLASHES)]
                frames.flush()
                fresh.replace(path)
            return np.asarray(np.load(path, mmap_mode="r"))

    def _render(self, camera: int, number: int, faults: list[list[Fault]]) -> list[Exposure]:
        device = self._camera(camera)
        area = device.field_of_view(number, faults)
        coverages = [self._web.coverage(ink, area) for ink in range(len(INKS))]
        defects = self._schedule.between(area.y, area.bottom)
        # Misregistration prints its ink anew, which would wipe out the defects before it.
        for defect in sorted(defects, key=lambda defect: defect.kind != "misregistration"):
            if defect.flaw.box.near(area):
                defect.flaw.print_on(coverages[defect.ink], area)
        bands = reflectance(coverages, area, self.settings)
        return [device.expose(number, flash, bands[flash], area, faults[flash]) for flash in range(FLASHES)]

    def defects_between(self, start_mm: float, end_mm: float) -> list[TrueDefect]:
        """The defects that reach into this length of web, in order along it."""
        if not self.settings.loop:
            return self._printed_between(start_mm, end_mm)
        lap_mm = self.settings.loop.captures * self.settings.capture_pitch_mm
        laps = (lap * lap_mm for lap in range(max(floor(start_mm / lap_mm), 0), ceil(end_mm / lap_mm)))
        return [
            defect.model_copy(update={"box_mm": (defect.box_mm[0], defect.box_mm[1] + y, *defect.box_mm[2:])})
            for y in laps
            for defect in self._printed_between(start_mm - y, end_mm - y)
        ]

    def _printed_between(self, start_mm: float, end_mm: float) -> list[TrueDefect]:
        mm_per_px = self.settings.mm_per_px
        return [defect.truth(mm_per_px) for defect in self._schedule.between(start_mm / mm_per_px, end_mm / mm_per_px)]

    def log_truth(self, camera: int, number: int) -> None:
        """Logs the defects that have come into this camera's view since the last call, whatever its faults.

        Each defect belongs to one camera, so processes share the log without a lock.
        """
        previous = self._last_logged.get(camera, number - 1)
        if self.settings.truth_log is None or number <= previous:
            return
        start_mm = self._seen_until_mm(previous) if previous >= 0 else -inf
        end_mm = self._seen_until_mm(number)
        # The margin leaves the decision to the rounded boxes alone, which every call compares alike.
        nearby = self.defects_between(max(start_mm - 1, 0), end_mm + 1)
        new = [defect for defect in nearby if start_mm <= defect.box_mm[1] < end_mm and self._owner(defect) == camera]
        append_truth(self.settings.truth_log, new)
        self._last_logged[camera] = number

    def _seen_until_mm(self, number: int) -> float:
        return self.settings.position_mm(number, FLASHES - 1) + self.settings.frame_height_px * self.settings.mm_per_px

    def _owner(self, defect: TrueDefect) -> int:
        """The last camera whose frame starts left of the defect."""
        return sum(self.settings.camera_x_mm(index) <= defect.box_mm[0] for index in range(1, self.settings.cameras))
