"""Pictures of a patch's strongest findings, for the record."""

from collections.abc import Callable, Sequence

import cv2
import numpy as np

from acquisition.patch import PATCH_PX, Box, Finding, Planes
from acquisition.stream.messages import MAX_CROPS, Crop

CONTEXT_PX, LONGEST_PX = 20, 128


def _around(box: Box) -> Box:
    """The finding with its context, or the middle of a long one."""
    width, height = (min(side + 2 * CONTEXT_PX, LONGEST_PX) for side in (box.width, box.height))
    x = min(max(box.x + (box.width - width) // 2, 0), PATCH_PX - width)
    y = min(max(box.y + (box.height - height) // 2, 0), PATCH_PX - height)
    return Box(x, y, width, height)


def crops_of(planes: Planes, findings: Sequence[Finding], design_at: Callable[[Box], Planes] | None) -> list[Crop]:
    crops = []
    for finding in sorted(findings, key=lambda finding: -finding.score)[:MAX_CROPS]:
        box = _around(finding.box_px)
        rows = [box.cut(planes), *([design_at(box)] if design_at else [])]
        _, png = cv2.imencode(".png", 255 - np.vstack([np.hstack(list(inks)) for inks in rows]))
        crops.append(Crop(box_px=box, png=png.tobytes()))
    return crops
