"""Whether the design goes on from one capture to the next. If not, web may have passed that no encoder counted."""

from typing import NamedTuple

from acquisition.patch import Phase
from acquisition.stream.messages import Result

SLACK_PX, STRETCH = 48, 0.02  # captures overlap by about that much, and the web stretches
REMEMBERED_CAPTURES = 64


class _Capture(NamedTuple):
    recipe: str | None
    y_px: int
    phase: Phase
    jumped: bool


class Seams:
    """Of one camera. Results may come in any order, so the later of two neighbours stands for their seam."""

    def __init__(self, pitch_px: float) -> None:
        self._pitch_px = pitch_px
        self._captures: dict[float, _Capture] = {}

    def jumps(self, result: Result, frame_y_px: float) -> bool:
        if frame_y_px not in self._captures and result.phase:
            own = _Capture(result.recipe, result.place.box_px.y, result.phase, jumped=False)
            near = (other for y_px, other in self._captures.items() if abs(y_px - frame_y_px) < 1.5 * self._pitch_px)
            self._captures[frame_y_px] = own._replace(jumped=any(_apart(own, other) for other in near))
            if len(self._captures) > REMEMBERED_CAPTURES:
                del self._captures[next(iter(self._captures))]
        return frame_y_px in self._captures and self._captures[frame_y_px].jumped


def _apart(one: _Capture, other: _Capture) -> bool:
    on_the_web_px, repeat_px = one.y_px - other.y_px, one.phase.repeat_px
    off_px = (one.phase.row_px - other.phase.row_px - on_the_web_px + repeat_px / 2) % repeat_px - repeat_px / 2
    return one.recipe == other.recipe and abs(off_px) > SLACK_PX + STRETCH * abs(on_the_web_px)
