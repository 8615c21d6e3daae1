"""The smooth move that brings one grainy print onto another, from all their pixels."""

import cv2
import numpy as np
from numpy.typing import NDArray

from acquisition.kernels import F
from acquisition.patch import Planes
from inspector.detectors.comparison.arrays import Doubles, Floats, blurred, floats, halved, typical_size

REACH_PX = 16
STEP_PX = 32  # of the field
BUMP_PX, MOST_BUMPS = 300, 10  # apart, and along each side
SHIFT_PX, STRETCH, BUMP_HEIGHT_PX, REGISTER_PX = 10, 0.003, 0.5, 1.5  # how large each is expected to be
BLURS = (2.5, 2.5, 2.5, 1.5, 1.5, 1.5, 1, 1, 1)  # of each round, in pixels of half the resolution
GRAIN_IN_BAND = 0.13  # of its energy; five times what white noise has, as dots and fibres are coarser
UNEXPLAINED_SHARE = 0.15  # of the pattern that both show

Known = NDArray[np.bool_]


def _basis(rows: int, columns: int, down: int, across: int) -> Doubles:
    """A plane and smooth bumps on it, at each point of the field. Each has its expected size."""
    ys, xs = ((np.arange(count) + 0.5) * side / count - side / 2 for side, count in ((rows, down), (columns, across)))
    bumps = []
    for places, side in ((ys, rows), (xs, columns)):
        centres = np.linspace(-side / 2, side / 2, min(side // BUMP_PX + 2, MOST_BUMPS))
        bumps.append(np.exp(-np.square((places[:, None] - centres) / max(centres[1] - centres[0], BUMP_PX))))
    plane = np.stack(np.broadcast_arrays(SHIFT_PX, STRETCH * xs, STRETCH * ys[:, None]), axis=-1)
    return np.hstack([plane.reshape(down * across, -1), BUMP_HEIGHT_PX * np.kron(*bumps)])


def _masked_blur(plane: Floats, weights: Floats, sigma: float) -> Floats:
    return blurred(plane * weights, sigma) / (blurred(weights, sigma) + F(1e-4))


def _same_pattern(seen: Floats, wanted: Floats, valid: Floats) -> bool:
    """Whether they differ by little more than their grain. Wood looks much the same in many places."""

    def band(plane: Floats) -> Floats:
        return floats((_masked_blur(plane, valid, 1.5) - _masked_blur(plane, valid, 5))[valid > 0])

    one, other = seen.sum(axis=0), wanted.sum(axis=0)
    grain = typical_size(floats(np.diff(one - other)[valid[:, 1:] * valid[:, :-1] > 0])) ** 2 / 2
    difference = band(one - other)
    difference = difference.clip(-(limit := 5 * typical_size(difference)), limit)  # a defect must not decide
    unexplained = float(np.mean(difference**2)) - GRAIN_IN_BAND * grain
    return unexplained < UNEXPLAINED_SHARE * float(np.mean(band(one) * band(other)))


def bending(print_: Planes, print_known: Known, base: Planes, base_known: Known) -> Floats | None:
    """(inks, 3, rows, columns) over the print, coarsely: its x and y move onto the base, and its excess in levels.

    The base reaches `REACH_PX` further on each side. None if the two do not show the same.
    """
    inks, rows, columns = print_.shape
    down, across = max(2, rows // STEP_PX), max(2, columns // STEP_PX)
    even, base_even = np.s_[..., : rows & ~1, : columns & ~1], np.s_[..., : base.shape[1] & ~1, : base.shape[2] & ~1]
    seen, wanted = halved(floats(print_[even])), halved(floats(base[base_even]))
    seen_known, wanted_known = (
        floats(cv2.erode(halved(floats(known[None]))[0], np.ones((11, 11), np.uint8), borderValue=(0,)) > 0.99)
        for known in (print_known[even], base_known[base_even])
    )
    y, x = np.indices(seen.shape[1:], F) + F(REACH_PX / 2)

    def coarse(plane: Floats) -> Floats:
        return floats(cv2.resize(plane, (across, down), interpolation=cv2.INTER_AREA))

    def moved(plane: Floats, move: Doubles) -> Floats:
        move_x, move_y = (cv2.resize(floats(part / 2).reshape(down, across), x.shape[::-1]) for part in move)
        return floats(cv2.remap(plane, x + move_x, y + move_y, cv2.INTER_LINEAR))

    shared = _basis(rows, columns, down, across)
    bases = [np.c_[shared, np.tile(REGISTER_PX * np.eye(inks)[ink], (len(shared), 1))] for ink in range(inks)]
    weights = np.zeros((2, bases[0].shape[1]))
    for blur in BLURS:
        normal, target = np.eye(weights.size), -weights.ravel()
        valid = seen_known * (moved(wanted_known, weights @ bases[0].T) > 0.99)
        if valid.sum() < STEP_PX**2:
            return None
        for own, other, basis in zip(seen, wanted, bases, strict=True):
            own, other = blurred(own, blur), moved(blurred(other, blur), weights @ basis.T)
            gx, gy = (valid * cv2.Sobel(own + other, -1, *order, ksize=1, scale=1 / 8) for order in ((1, 0), (0, 1)))
            difference = own - other
            difference -= cv2.resize(coarse(difference * valid) / (coarse(valid) + F(1e-4)), x.shape[::-1])
            noise = max(typical_size(floats(difference[::5, ::5][valid[::5, ::5] > 0])), 0.1)
            limit = 4 * noise + 4 * (np.abs(gx) + np.abs(gy))  # a defect pulls no harder than an edge that is off
            terms = gx, gy, difference.clip(-limit, limit)
            # Blurred pixels are not independent.
            worth = x.size / len(basis) / (4 * np.pi * blur**2 * noise**2)
            sums = [[worth * coarse(floats(one * two)).reshape(-1, 1) for two in terms] for one in terms[:2]]
            normal += np.block([[(basis * each).T @ basis for each in row[:2]] for row in sums])
            target += np.concatenate([basis.T @ row[2][:, 0] for row in sums])
        weights += np.linalg.solve(normal, target).reshape(weights.shape)

    moves = [weights @ basis.T for basis in bases]
    laid = floats([moved(plane, move) for plane, move in zip(wanted, moves, strict=True)])
    if not _same_pattern(seen, laid, valid):
        return None
    # Smooth, as flashes and ink vary, and carried on beyond the overlap.
    cover = coarse(valid).ravel()
    excesses = np.array([coarse(plane * valid).ravel() for plane in seen - laid]).T
    ridge = np.eye(shared.shape[1])
    excess = shared @ np.linalg.solve((shared.T * cover) @ shared + ridge, shared.T @ excesses)
    return floats(np.concatenate([moves, excess.T[:, None]], axis=1)).reshape(inks, 3, down, across)
