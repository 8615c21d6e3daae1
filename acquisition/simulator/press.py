"""The virtual press: a printed web that moves under an array of cameras."""

from functools import cache, partial
from math import inf

from acquisition.patch import INKS
from acquisition.simulator.camera import Camera, Exposure
from acquisition.simulator.optics import reflectance
from acquisition.simulator.schedule import Schedule
from acquisition.simulator.settings import FLASHES, PressSettings
from acquisition.simulator.truth import TrueDefect, append_truth
from acquisition.simulator.web import Web

__all__ = ["Exposure", "Press"]


class Press:
    """What it shows depends on the settings alone, so every process that builds one sees the same web."""

    def __init__(self, settings: PressSettings) -> None:
        self.settings = settings
        self._web = Web(settings)
        self._schedule = Schedule(settings, self._web)
        self._camera = cache(partial(Camera, settings))  # a process usually needs only one
        self._last_logged: dict[int, int] = {}

    def capture(self, camera: int, number: int) -> list[Exposure]:
        """The frames that arrive: none from a lost camera, or once the web has stopped."""
        if not 0 <= camera < self.settings.cameras:
            raise IndexError(f"the press has no camera {camera}")
        device = self._camera(camera)
        flashes = [flash for flash in range(FLASHES) if device.delivers(number, flash)]
        if not flashes or number >= (self.settings.capture_count or inf):
            return []
        area = device.field_of_view(number)
        coverages = [self._web.coverage(ink, area) for ink in range(len(INKS))]
        defects = self._schedule.between(area.y, area.bottom)
        # Misregistration prints its ink anew, which would wipe out the defects before it.
        for defect in sorted(defects, key=lambda defect: defect.kind != "misregistration"):
            if defect.flaw.box.near(area):
                defect.flaw.print_on(coverages[defect.ink], area)
        bands = reflectance(coverages, area, self.settings)
        return [device.expose(number, flash, bands[flash]) for flash in flashes]

    def defects_between(self, start_mm: float, end_mm: float) -> list[TrueDefect]:
        """The defects that reach into this length of web, in order along it."""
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
