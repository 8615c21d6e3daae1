"""Production variance: how prints of one design differ from it and from each other."""

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from acquisition.patch import Planes, to_planes

Floats = NDArray[np.float32]

GAIN_DRIFT = 0.035  # standard deviations, of each ink
OFFSET_DRIFT_LEVELS = 3.0
REGISTER_DRIFT_PX = 0.7


def _blurred(planes: Floats, blur_px: float) -> Floats:
    return np.stack([cv2.GaussianBlur(plane, (0, 0), blur_px) for plane in planes], dtype=np.float32)


def drifted(planes: Planes, rng: Generator) -> Planes:
    """The same print at another time. A few prints in a row show less drift than a shift does."""
    each_ink = (len(planes), 1, 1)
    moved = planes.astype(np.float32)
    for plane, pattern in zip(moved, _blurred(moved, 1), strict=True):  # the cameras' noise stays where it is
        shift = np.c_[np.eye(2), rng.normal(0, REGISTER_DRIFT_PX, 2)]
        plane += cv2.warpAffine(pattern, shift, plane.shape[::-1], None, cv2.INTER_CUBIC, cv2.BORDER_REFLECT) - pattern
    return to_planes(moved * rng.normal(1, GAIN_DRIFT, each_ink) + rng.normal(0, OFFSET_DRIFT_LEVELS, each_ink))


def printed(design: Planes, rng: Generator) -> Planes:
    """The design as some press and camera might show it. Each call draws another press, as ours is unknown."""
    inks = len(design)
    each_ink = (inks, 1, 1)
    nominal = design / 255
    dot_gain = rng.uniform(0, 0.9) + rng.normal(0, 0.08, each_ink)
    cover = (nominal + dot_gain * nominal * (1 - nominal)).clip(0, 1).astype(np.float32)
    grain = rng.uniform(0, 0.2) * np.sqrt(cover * (1 - cover)) * rng.standard_normal(cover.shape, np.float32)
    cover = _blurred((cover + grain).clip(0, 1).astype(np.float32), rng.uniform(0.3, 1.2))
    # Between coverage and optical density, whichever the camera's separation comes nearer to.
    darkness = rng.uniform(0.05, 0.92)
    level = 255 * np.log1p(-darkness * cover) / np.log1p(-darkness)
    cross_talk = np.eye(inks) + rng.uniform(0, 0.1) * rng.standard_normal((inks, inks))
    noise_mix = rng.uniform(0, 3) * (np.eye(inks) + 0.3 * rng.standard_normal((inks, inks)))
    noise = np.tensordot(noise_mix, rng.standard_normal(cover.shape, np.float32), 1)
    return to_planes(np.tensordot(cross_talk, level, 1) + noise)


def _levels_and_grain(patches: list[Planes]) -> tuple[Floats, Floats, Floats]:
    """Each ink's mean, the spread of its pattern, and the covariance of the inks' grain."""
    smooth = [_blurred(patch.astype(np.float32), 2) for patch in patches]
    pattern = np.concatenate([patch[:, ::4, ::4].reshape(len(patch), -1) for patch in smooth], axis=1)
    grain = np.concatenate([(a - b)[:, ::4, ::4].reshape(len(a), -1) for a, b in zip(patches, smooth, strict=True)], 1)
    return pattern.mean(axis=1), pattern.std(axis=1), grain @ grain.T / grain.shape[1]


def printed_like(designs: list[Planes], prints: list[Planes], rng: Generator) -> list[Planes]:
    """Patches of the design, given the tone and the grain of good prints."""
    softened = [to_planes(_blurred(design.astype(np.float32), 0.8)) for design in designs]
    design_mean, design_spread, design_grain = _levels_and_grain(softened)
    print_mean, print_spread, print_grain = _levels_and_grain(prints)
    gain = print_spread / design_spread.clip(min=1)
    values, vectors = np.linalg.eigh(print_grain - gain * design_grain * gain[:, None])
    grain_mix = vectors * np.sqrt(values.clip(min=0))
    rendered = []
    for design in softened:
        grain = _blurred(rng.standard_normal(design.shape, np.float32), 0.5)
        grain /= (grain - _blurred(grain, 2)).std()
        tone = (design - design_mean[:, None, None]) * gain[:, None, None] + print_mean[:, None, None]
        rendered.append(to_planes(tone + np.tensordot(grain_mix, grain, 1)))
    return rendered
