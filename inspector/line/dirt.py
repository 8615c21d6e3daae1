"""Dirt on a lens. It stands still in the frame, while a defect moves on with the web."""

from dataclasses import dataclass

from acquisition.patch import Box, Finding, Unseen
from acquisition.stream.messages import Result
from inspector.line.merging import WHOLE_PATCH_KINDS

SIGHTINGS = 3  # in successive captures
FORGET_CAPTURES = 3  # without a sighting
MOST_SPOTS = 64  # of each camera
MARGIN_PX = 16
LEAST_SHARED = 0.3  # of the box around two sightings


@dataclass
class Spot:
    box_px: Box  # x on the web, y in the frame
    frame_y_px: float  # of the latest sighting
    sightings: int = 1


class Dirt:
    """Of one camera."""

    def __init__(self, spots: list[Spot], pitch_px: float) -> None:
        self._spots, self._pitch_px = spots, pitch_px

    def cleaned(self, result: Result, frame_y_px: float) -> Result:
        """With what lies under dirt as unseen, and no longer as findings."""
        if not (self._spots or result.findings):
            return result
        x, y = result.place.box_px.x, result.place.box_px.y - round(frame_y_px)
        self._spots[:] = [spot for spot in self._spots if self._is_remembered(spot, frame_y_px)]
        for finding in filter(self._could_be_dirt, result.findings):
            self._sight(finding.box_px.moved(x, y), frame_y_px)
        whole = result.place.box_px._replace(x=0, y=0)
        around = (_around(spot.box_px).moved(-x, -y) for spot in self._spots if spot.sightings >= SIGHTINGS)
        if not (hidden := list(filter(None, map(whole.overlap, around)))):
            return result
        findings = [each for each in result.findings if not any(box.union(each.box_px) == box for box in hidden)]
        unseen = [*result.unseen, *(Unseen(box_px=box, cause="dirty_lens") for box in hidden)]
        return result.model_copy(update={"findings": findings, "unseen": unseen})

    def _could_be_dirt(self, finding: Finding) -> bool:
        """What goes on along the web is in every frame too."""
        return (
            finding.kind not in ("nozzle", *WHOLE_PATCH_KINDS) and finding.box_px.height < min(self._pitch_px, 512) / 2
        )

    def _is_remembered(self, spot: Spot, frame_y_px: float) -> bool:
        return abs(frame_y_px - spot.frame_y_px) < (FORGET_CAPTURES + 0.5) * self._pitch_px

    def _sight(self, box: Box, frame_y_px: float) -> None:
        for spot in self._spots:
            shared = spot.box_px.overlap(box)
            if shared and shared.area >= LEAST_SHARED * spot.box_px.union(box).area:
                captures = round((frame_y_px - spot.frame_y_px) / self._pitch_px)
                if spot.sightings >= SIGHTINGS or abs(captures) == 1:
                    spot.sightings += 1
                elif captures:
                    spot.sightings = 1
                spot.box_px, spot.frame_y_px = box, frame_y_px
                return
        if len(self._spots) < MOST_SPOTS:
            self._spots.append(Spot(box, frame_y_px))


def _around(box: Box) -> Box:
    return Box(box.x - MARGIN_PX, box.y - MARGIN_PX, box.width + 2 * MARGIN_PX, box.height + 2 * MARGIN_PX)
