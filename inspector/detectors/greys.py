"""A patch as VGG sees it: each ink dark on white, levelled and stretched."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from acquisition.patch import INKS, PATCH_PX, Box, Finding, Planes

# A flash that is a few percent off moves a whole plane by several levels. Up to so much is taken out
# of each patch before VGG sees it, and judged on its own.
MOST_SHIFT_LEVELS = 20
DRIFT_MARGIN_LEVELS = 8  # beyond the lightest and the darkest teaching patch
LEAST_SPAN_LEVELS = 64
LEAST_DETAIL_SHARE = 0.55  # of the smoothest teaching patch's


def full_size(planes: Planes) -> Planes:
    """A patch of a small image is mirrored out."""
    _, rows, columns = planes.shape
    if rows == columns == PATCH_PX:
        return planes
    return np.pad(planes, ((0, 0), (0, PATCH_PX - rows), (0, PATCH_PX - columns)), "symmetric")


def _means(planes: Planes) -> NDArray[np.float64]:
    return np.array([cv2.mean(plane)[0] for plane in planes])


def _shifts(planes: Planes, usual: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.asarray(np.clip(_means(planes) - usual, -MOST_SHIFT_LEVELS, MOST_SHIFT_LEVELS))


def _detail(planes: Planes) -> NDArray[np.float64]:
    """How much more pixels differ at 2 px than at 1 px. Sensor noise cancels out, and blur leaves next to nothing."""
    rows = planes[:, ::4].astype(np.float32)
    at_1, at_2 = (np.square(rows[..., lag:] - rows[..., :-lag]).mean(axis=(1, 2), dtype=float) for lag in (1, 2))
    return np.asarray(at_2 - at_1)


class Greys(NamedTuple):
    """Levels of each ink."""

    usual: NDArray[np.float64]  # a patch's mean
    lightest: NDArray[np.float64]  # that a good patch's mean may be
    darkest: NDArray[np.float64]
    white: NDArray[np.float64]
    black: NDArray[np.float64]
    least_detail: NDArray[np.float64] = np.zeros(1)  # 0 where the recipe does not know it

    @classmethod
    def fit(cls, patches: list[Planes]) -> "Greys":
        """Good print fills half of the grey range, and leaves the rest to defects."""
        lightest, usual, darkest = np.quantile([_means(patch) for patch in patches], [0, 0.5, 1], axis=0)
        levelled = np.stack([patch[:, ::3, ::3] - _shifts(patch, usual)[:, None, None] for patch in patches])
        low, high = np.quantile(levelled, [1e-4, 1 - 1e-4], axis=(0, 2, 3))
        span = np.clip(2 * (high - low), LEAST_SPAN_LEVELS, 255 + 2 * MOST_SHIFT_LEVELS)
        white = np.clip((low + high - span) / 2, -MOST_SHIFT_LEVELS, 255 + MOST_SHIFT_LEVELS - span)
        lightest, darkest = lightest - DRIFT_MARGIN_LEVELS, darkest + DRIFT_MARGIN_LEVELS
        least_detail = LEAST_DETAIL_SHARE * min(map(_detail, patches), key=np.sum)
        return cls(usual, lightest, darkest, white, white + span, least_detail)

    def out_of_focus(self, planes: Planes) -> bool:
        return bool(self.least_detail.sum() > 0 and _detail(full_size(planes)).sum() < self.least_detail.sum())

    def drift(self, planes: Planes) -> list[Finding]:
        """The ink whose level is furthest beyond good print's, if any is."""
        shifts = _means(planes) - self.usual
        scores = shifts / (np.where(shifts > 0, self.darkest, self.lightest) - self.usual)
        worst, whole = int(scores.argmax()), Box(0, 0, planes.shape[2], planes.shape[1])
        ink = INKS[worst] if len(planes) == len(INKS) else None
        return [Finding(box_px=whole, ink=ink, kind="drift", score=scores[worst])] if scores[worst] > 1 else []

    def of(self, planes: Planes) -> Planes:
        planes = full_size(planes)
        gains = 255 / (self.black - self.white)
        offsets = 255 + gains * (self.white + _shifts(planes, self.usual))
        greys = np.empty(planes.shape, np.uint8)
        for plane, gain, offset, grey in zip(planes, gains, offsets, greys, strict=True):
            cv2.addWeighted(plane, -gain, plane, 0, offset, grey)
        return greys
