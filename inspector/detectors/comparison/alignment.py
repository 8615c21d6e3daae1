"""Fitting the predicted image to one patch: position, each ink's register, gain, offset and sharpness."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from inspector.detectors.comparison.arrays import Doubles, Floats, detail, floats, quantile, shrunk, typical_size
from inspector.detectors.comparison.design import Design, Pose
from inspector.detectors.comparison.printing import MARGIN_PX, Printing, inside

SAMPLE_STEP_PX = 6
REACH_PX = 16  # of the search around a hint
CLEAR_GAIN = 0.02  # of correlation, before that search moves a patch
MOST_ROUNDS = 8
SETTLED_PX = 0.45  # a smaller shift is applied through the gradient, without sampling the design again
LEAST_NOISE_LEVELS = 0.5
EDGE_ERROR = 0.1  # of the local contrast; sets a sample's weight
OUTLIER_SPREADS = 5.0
TONE_ENDS = (0.005, -5), (0.995, 5)  # a quantile of the patch, and levels beyond it

# The terms of each ink's fit. x and y run from −1 to 1 over the patch, and the contrast is in hundreds of levels.
OFFSET, TILT_X, TILT_Y, GAIN, CURVE, SHARPNESS, SHIFT_X, SHIFT_Y = range(8)
OWN_TERMS, SHARED_TERMS = 8, 6  # the shared ones are an affine move of all inks
# How far each is expected to be from 0, which holds it where a flat ink says nothing about it.
OWN_PRIORS = np.array([100, 3, 3, 30, 4, 0.3, 1.5, 1.5])
SHARED_PRIORS = np.array([1, 1, 5, 1, 1, 5])


@dataclass(frozen=True)
class Alignment:
    pose: Pose
    predicted: Floats  # with a margin, as the baseline has it
    terms: Doubles  # inks × OWN_TERMS: how the patch differs from that
    errors: Doubles  # their standard errors
    tones: Doubles  # each ink's low, mean and high level, as predicted; its gain is known only between those
    noise_levels: Floats
    clipped: Doubles  # the share of each ink that reads 0

    @property
    def levels(self) -> Doubles:
        return np.asarray(self.tones[1])

    def expected(self) -> Floats:
        """What the patch would look like without a defect."""
        inks, rows, columns = self.predicted.shape
        middle = np.s_[MARGIN_PX:-MARGIN_PX, MARGIN_PX:-MARGIN_PX]
        expected = np.empty((inks, rows - 2 * MARGIN_PX, columns - 2 * MARGIN_PX), np.float32)
        ys, xs = (np.linspace(-1, 1, n, dtype=np.float32) for n in expected.shape[1:])
        for ink, (plane, out) in enumerate(zip(self.predicted, expected, strict=True)):
            offset, tilt_x, tilt_y, gain, curve, sharp, dx, dy = self.terms[ink].tolist()
            low, level, high = self.tones[:, ink].tolist()
            kernel = floats(
                [[0, sharp - dy / 2, 0], [sharp - dx / 2, 1 - 4 * sharp, sharp + dx / 2], [0, sharp + dy / 2, 0]]
            )
            held = plane[middle].clip(low, high)
            # gain × c + curve × c², where c is (held − level) / 100
            gain, curve = gain / 100, curve / 100**2
            cv2.multiply(held, held, out, scale=curve)
            cv2.scaleAdd(held, gain - 2 * curve * level, out, out)
            out += cv2.filter2D(plane, -1, kernel, delta=offset - gain * level + curve * level**2)[middle]
            out += tilt_x * xs
            out += (tilt_y * ys)[:, None]
        return expected


def _half_detail(planes: Floats) -> Floats:
    return detail(shrunk(planes.sum(axis=0), 2, 2))


def _coarse_shift(patch: Floats, predicted: Floats) -> Doubles | None:
    """The move that a patch needs, if it is further off than the gradient can lead it."""
    seen, wanted = _half_detail(patch), _half_detail(inside(predicted))
    reach = REACH_PX // 2
    if min(seen.shape) < 4 * reach:
        return None
    likeness = cv2.matchTemplate(wanted, seen[reach:-reach, reach:-reach], cv2.TM_CCORR_NORMED)
    _, best, _, (x, y) = cv2.minMaxLoc(likeness)
    return (
        np.array([[0, 0, 2.0 * (x - reach)], [0, 0, 2.0 * (y - reach)]])
        if best > likeness[reach, reach] + CLEAR_GAIN
        else None
    )


def _samples(patch: Floats, predicted: Floats) -> tuple[Floats, Floats, Doubles]:
    """(inks, terms + the difference, samples), the contrast at each sample, and each ink's tones."""
    inks, rows, columns = patch.shape

    def near(dy: int, dx: int) -> Floats:
        top, left = MARGIN_PX + dy, MARGIN_PX + dx
        return predicted[:, top : top + rows : SAMPLE_STEP_PX, left : left + columns : SAMPLE_STEP_PX].reshape(inks, -1)

    ys, xs = (np.linspace(-1, 1, n, dtype=np.float32)[::SAMPLE_STEP_PX] for n in (rows, columns))
    x, y = np.tile(xs, len(ys)), ys.repeat(len(xs))
    here, left, right, up, down = near(0, 0), near(0, -1), near(0, 1), near(-1, 0), near(1, 0)
    levels = here.mean(axis=1, keepdims=True)
    low, high = (quantile(here[:, ::3], share)[:, None] + beyond for share, beyond in TONE_ENDS)
    contrast, gx, gy = (here.clip(low, high) - levels) / 100, (right - left) / 2, (down - up) / 2
    bend = left + right + up + down - 4 * here
    own = [floats(1), x, y, contrast, contrast**2, bend, gx, gy]
    difference = patch[:, ::SAMPLE_STEP_PX, ::SAMPLE_STEP_PX].reshape(inks, -1) - here
    terms = np.stack(np.broadcast_arrays(*own, gx * x, gx * y, gx, gy * x, gy * y, gy, difference), axis=1)
    return (
        terms,
        np.abs(gx) + np.abs(gy) + np.abs(here - levels),
        np.stack([low, levels, high])[..., 0].astype(np.float64),
    )


def _fit(patch: Floats, predicted: Floats, pose: Pose) -> tuple[Alignment, Doubles]:
    """Robust least squares over all inks at once. Also gives the shared move, as 2 × 3 over x, y and 1."""
    samples, contrast, tones = _samples(patch, predicted)
    inks, difference = len(patch), samples[:, -1]
    count = inks * OWN_TERMS + SHARED_TERMS
    own_slots = np.arange(inks * OWN_TERMS).reshape(inks, OWN_TERMS)
    slots = np.hstack([own_slots, np.tile(np.arange(count - SHARED_TERMS, count), (inks, 1))])
    stiffness = 1 / np.concatenate([np.tile(OWN_PRIORS, inks), SHARED_PRIORS]) ** 2
    pull = np.zeros(count)  # each ink's register is held near 0, not near the hint
    pull[own_slots[:, SHIFT_X:]] = -pose.ink_shifts_px * stiffness[SHIFT_X]

    left_over = difference - quantile(difference[:, ::7], 0.5)[:, None]
    for _ in range(2):
        noise = np.maximum(typical_size(left_over), LEAST_NOISE_LEVELS)
        variance = noise[:, None] ** 2 + (EDGE_ERROR * contrast) ** 2
        weights = np.square((1 - left_over**2 / (OUTLIER_SPREADS**2 * variance)).clip(min=0)) / variance
        products = (samples[:, :-1] * weights[:, None]) @ samples.swapaxes(1, 2)
        normal, target = np.diag(stiffness), pull.copy()
        for slot, product in zip(slots, products, strict=True):
            normal[np.ix_(slot, slot)] += product[:, :-1]
            target[slot] += product[:, -1]
        covariance = np.linalg.inv(normal)
        solution = covariance @ target
        left_over = difference - (floats(solution[slots])[:, None] @ samples[:, :-1])[:, 0]
    errors = np.sqrt(covariance.diagonal()[own_slots])
    noise = np.maximum(typical_size(left_over), LEAST_NOISE_LEVELS)
    clipped = (patch[:, ::16, ::16] == 0).mean(axis=(1, 2))
    fitted = Alignment(pose, predicted, solution[own_slots], errors, tones, noise, clipped)
    return fitted, solution[-SHARED_TERMS:].reshape(2, 3)


def align(patch: Floats, design: Design, printing: Printing, pose: Pose) -> Alignment:
    """From a pose that is at most `REACH_PX` off."""
    _, rows, columns = patch.shape
    to_unit = np.array([[2 / max(columns - 1, 1), 0, -1], [0, 2 / max(rows - 1, 1), -1], [0, 0, 1]])

    def predict(pose: Pose) -> Floats:
        return printing.predict(design.sample(pose, rows, columns, MARGIN_PX))

    predicted = predict(pose)
    if (jump := _coarse_shift(patch, predicted)) is not None:
        pose = pose.adjusted(jump)
        predicted = predict(pose)
    for rounds_left in reversed(range(MOST_ROUNDS)):
        fitted, move = _fit(patch, predicted, pose)
        # The gradients are the baseline's, so a print with more contrast seems to have moved further.
        gains = (1 + fitted.terms[:, GAIN, None] / 100).clip(0.5, 2)
        shifts, move = fitted.terms[:, SHIFT_X:] / gains, move / gains.mean()
        pose = pose.adjusted(move @ to_unit)._replace(ink_shifts_px=pose.ink_shifts_px + shifts)
        settled = (
            np.abs(shifts + move[:, 2]).max() < SETTLED_PX
            and np.abs(move[:, :2]).sum(axis=1).max() < SETTLED_PX * 2 / 3
        )
        if settled or not rounds_left:
            break
        predicted = predict(pose)
    fitted.terms[:, SHIFT_X:] += move[:, 2] * gains.mean()
    return replace(fitted, pose=pose)
