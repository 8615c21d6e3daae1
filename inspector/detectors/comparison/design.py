"""The design as the cameras would see it from some position, and finding that position."""

from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from acquisition.patch import Lock, Planes
from inspector.detectors.comparison.arrays import Doubles, Floats, detail, floats, shrunk, typical_size

OVERVIEW_STEP_PX = 4
FRINGE_PX = 16
CANDIDATES = 8
RIVAL_SHARE = 0.7  # a place that correlates this well, beside the best, is looked at too


class Pose(NamedTuple):
    """Where a patch lies on the design."""

    matrix: Doubles  # 2 × 3, from the patch's pixels to the design's
    ink_shifts_px: Doubles  # inks × 2, added to the patch's x and y first

    @classmethod
    def of(cls, lock: Lock) -> "Pose":
        return cls(np.array(lock.matrix), np.array(lock.ink_shifts_px))

    def lock(self) -> Lock:
        return Lock(matrix=self.matrix.tolist(), ink_shifts_px=self.ink_shifts_px.tolist())

    def adjusted(self, change: Doubles) -> "Pose":
        """`change` (2 × 3) gives how far each pixel of the patch moves."""
        return self._replace(matrix=self.matrix + self.matrix[:, :2] @ change)


def _telling(plane: Floats) -> Floats:
    """Detail with its strongest features held down, so that they cannot outvote the rest."""
    fine = detail(plane)
    limit = 4 * float(typical_size(fine.ravel())) + 4
    return fine.clip(-limit, limit)


class Design:
    def __init__(self, planes: Planes, scale: tuple[float, float], repeats: bool = True) -> None:
        """`scale` is the design's pixels in one of the camera's, in x and y."""
        self.planes = planes
        self.scale = scale
        self.repeats = repeats

    def pose_at(self, x: float, y: float) -> Pose:
        return Pose(np.array([[self.scale[0], 0, x], [0, self.scale[1], y]]), np.zeros((len(self.planes), 2)))

    def apart_px(self, one: Pose, other: Pose) -> float:
        period = np.array(self.planes.shape[:0:-1])
        return float(np.abs((one.matrix[:, 2] - other.matrix[:, 2] + period / 2) % period - period / 2).max())

    def sample(self, pose: Pose, rows: int, columns: int, margin_px: int) -> Planes:
        """On the patch's pixel grid, with a margin around it."""
        size = columns + 2 * margin_px, rows + 2 * margin_px
        linear = pose.matrix[:, :2]
        origins = pose.matrix[:, 2] + (pose.ink_shifts_px - margin_px) @ linear.T
        corners = np.array([(0, 0), (size[0], 0), (0, size[1]), size]) @ linear.T
        first = np.floor(origins.min(axis=0) + corners.min(axis=0)).astype(int)
        last = np.ceil(origins.max(axis=0) + corners.max(axis=0)).astype(int) + 1
        window = self._window(first[1], last[1], first[0], last[0])
        planes = np.empty((len(window), size[1], size[0]), np.uint8)
        for source, origin, plane in zip(window, origins, planes, strict=True):
            matrix = np.column_stack([linear, origin - first])
            cv2.warpAffine(source, matrix, size, plane, cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
        return planes

    def just_outside(self, pose: Pose, rows: int, columns: int) -> NDArray[np.bool_]:
        """The pixels that lie a little beyond a design that does not repeat: no print is cut exactly."""
        y, x = np.ogrid[:rows, :columns]
        places = (row[0] * x + row[1] * y + row[2] for row in pose.matrix)
        beyond = [
            np.maximum(1 - place, place - (n - 2)) for place, n in zip(places, self.planes.shape[:0:-1], strict=True)
        ]
        return np.asarray(np.abs(np.maximum(*beyond) - FRINGE_PX / 2) < FRINGE_PX / 2)

    def _window(self, top: int, bottom: int, left: int, right: int) -> Planes:
        _, rows, columns = self.planes.shape
        if self.repeats:
            top, bottom = top % rows, top % rows + bottom - top
            left, right = left % columns, left % columns + right - left
        if top >= 0 and bottom <= rows and left >= 0 and right <= columns:
            return self.planes[:, top:bottom, left:right]
        ys, xs = np.arange(top, bottom), np.arange(left, right)
        ys, xs = (ys % rows, xs % columns) if self.repeats else (ys.clip(0, rows - 1), xs.clip(0, columns - 1))
        return np.asarray(self.planes[:, ys, xs.min() : xs.max() + 1].take(xs - xs.min(), axis=2))

    @cached_property
    def _spectrum(self) -> Floats:
        _, rows, columns = self.planes.shape
        size = [
            max(2, round(n / scale / OVERVIEW_STEP_PX)) for n, scale in zip((columns, rows), self.scale, strict=True)
        ]
        overview = sum(floats(cv2.resize(plane, size, interpolation=cv2.INTER_AREA)) for plane in self.planes)
        return floats(cv2.dft(_telling(floats(overview))))

    def search(self, patch: Floats) -> list[Pose]:
        """The places, to within a few pixels, at which the design looks most like the patch."""
        small = _telling(shrunk(patch.sum(axis=0), OVERVIEW_STEP_PX, OVERVIEW_STEP_PX))
        canvas = np.zeros_like(self._spectrum)
        rows, columns = np.minimum(small.shape, canvas.shape)
        canvas[:rows, :columns] = small[:rows, :columns]
        product = cv2.mulSpectrums(self._spectrum, cv2.dft(canvas), 0, conjB=True)
        likeness = floats(cv2.idft(product, flags=cv2.DFT_REAL_OUTPUT))
        best = float(likeness.max())
        step_y, step_x = np.divide(self.planes.shape[1:], likeness.shape)
        poses: list[Pose] = []
        while len(poses) < CANDIDATES:
            _, peak, _, (x, y) = cv2.minMaxLoc(likeness)
            if poses and peak <= RIVAL_SHARE * best:
                break
            poses.append(self.pose_at(x * step_x, y * step_y))
            around = (np.arange(at - 6, at + 7) % n for at, n in zip((y, x), likeness.shape, strict=True))
            likeness[np.ix_(*around)] = -np.inf
        return poses
