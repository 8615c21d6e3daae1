"""What a defect means for the plant: how bad it is, and whether it comes back."""

from collections import deque

from inspector.line.merging import WHOLE_PATCH_KINDS, Defect
from inspector.plant import Severity

MAJOR_SIZE_MM, MAJOR_CONTRAST = 0.5, 0.1
CRITICAL_SIZE_MM = 20.0
RECURRENCE_TOLERANCE_MM = 1.5  # across the web, and along it
RECURRENCE_STRETCH = 0.003  # of the distance
LEAST_RECURRENCE_MM = 10.0
LANE_MEMORY = 12  # defects in each millimetre across the web


def severity(defect: Defect, mm_per_px: float) -> Severity:
    size_mm = max(defect.box_px.width, defect.box_px.height) * mm_per_px
    if defect.kind in WHOLE_PATCH_KINDS or size_mm >= CRITICAL_SIZE_MM:
        return "critical"
    faint = defect.contrast is not None and abs(defect.contrast) < MAJOR_CONTRAST
    return "minor" if faint or size_mm < MAJOR_SIZE_MM else "major"


class Recurrence:
    """Finds the third of three like defects at even distances along the web, as a damaged roller makes them."""

    def __init__(self, mm_per_px: float) -> None:
        self._mm_per_px = mm_per_px
        self._lanes: dict[int, deque[Defect]] = {}

    def _place_mm(self, defect: Defect) -> tuple[float, float]:
        x, y, width, height = defect.box_px
        return (x + width / 2) * self._mm_per_px, (y + height / 2) * self._mm_per_px

    def distance_mm(self, defect: Defect, opened: bool) -> float | None:
        if defect.kind == "nozzle" or defect.kind in WHOLE_PATCH_KINDS:
            return None
        x, y = self._place_mm(defect)
        near = (other for lane in range(int(x) - 2, int(x) + 3) for other in self._lanes.get(lane, ()))
        places = (self._place_mm(other) for other in near if (other.kind, other.ink) == (defect.kind, defect.ink))
        behind = sorted(y - other_y for other_x, other_y in places if abs(other_x - x) <= RECURRENCE_TOLERANCE_MM)
        if opened:
            self._lanes.setdefault(int(x), deque(maxlen=LANE_MEMORY)).append(defect)
        for distance in behind:
            tolerance = RECURRENCE_TOLERANCE_MM + RECURRENCE_STRETCH * distance
            if distance >= LEAST_RECURRENCE_MM and any(abs(far - 2 * distance) <= tolerance for far in behind):
                return round(distance, 1)
        return None
