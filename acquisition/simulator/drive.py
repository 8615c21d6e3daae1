"""How the web moves, and when that triggers a capture."""

from collections.abc import Iterator
from itertools import count, pairwise
from math import ceil, floor, inf

from acquisition.simulator.settings import PressSettings


class Drive:
    """Times are seconds from the start of the web."""

    def __init__(self, settings: PressSettings) -> None:
        changes = [(change.at_seconds, change.speed_mm_per_second) for change in settings.speed_changes]
        steps = [(0.0, settings.speed_mm_per_second), *changes, (inf, 0.0)]
        self._spells = [(start, end, speed) for (start, speed), (end, _) in pairwise(steps)]
        self._pitch_mm = settings.capture_pitch_mm

    def speed_mm_per_second(self, seconds: float) -> float:
        return next((speed for start, end, speed in self._spells if start <= seconds < end), 0)

    def position_mm(self, seconds: float) -> float:
        return sum(speed * (min(seconds, end) - start) for start, end, speed in self._spells if start < seconds)

    def triggers(self, from_seconds: float) -> Iterator[tuple[float, int]]:
        """The time and number of each capture. The encoder triggers in both directions."""
        for start, end, speed in self._spells:
            if speed == 0 or end <= from_seconds:
                continue
            began = max(start, from_seconds)
            pitches = self.position_mm(began) / self._pitch_mm
            for number in count(ceil(pitches)) if speed > 0 else range(floor(pitches), -1, -1):
                seconds = began + (number - pitches) * self._pitch_mm / speed
                if seconds >= end:
                    break
                if number >= 0:
                    yield seconds, number
