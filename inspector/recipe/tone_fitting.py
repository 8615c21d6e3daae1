"""How the press prints the design: dot gain, blur and tone curves, from good prints."""

from collections.abc import Iterable
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from acquisition.patch import Planes
from inspector.detectors.comparison.arrays import Floats, floats
from inspector.detectors.comparison.design import Design
from inspector.detectors.comparison.printing import MARGIN_PX, POWERS, RIM_PX, Printing, inside
from inspector.detectors.comparison.trial import Trial

DOT_GAINS = (0.0, 0.06, 0.12, 0.18)
BLURS_PX = (0.4, 0.55, 0.7, 0.85, 1.0, 1.25, 1.5)
SEARCH_PATCHES = 6
ORDINARY_SAMPLES, RARE_SAMPLES = 3000, 600  # pixels of each patch


class _Pixels(NamedTuple):
    design: Planes  # with a margin
    picked: np.ndarray[tuple[int, ...], np.dtype[np.intp]]  # flat indices into its prediction
    seen: Floats


def _pick_pixels(design: Design, trial: Trial, rng: Generator) -> _Pixels:
    """Ordinary ones, and those far from the mean tone, which alone show how the press prints strong features."""
    (inks, rows, columns), alignment = trial.patch.shape, trial.alignment
    strictness = alignment.zoning.strictness
    compared = np.arange(rows * columns) if strictness is None else np.flatnonzero(strictness)
    rarity = np.abs(inside(alignment.predicted) - floats(alignment.fit.tones[1])[:, None, None]).max(axis=0)
    rare = np.argpartition(-rarity.ravel()[compared], min(RARE_SAMPLES, len(compared) - 1))[:RARE_SAMPLES]
    chosen = compared[np.concatenate([rng.integers(0, len(compared), ORDINARY_SAMPLES), rare])]
    picked = (chosen // columns + RIM_PX) * alignment.predicted.shape[2] + chosen % columns + RIM_PX
    sampled = design.sample(alignment.pose, rows, columns, MARGIN_PX)
    return _Pixels(sampled, picked, floats(trial.patch.reshape(inks, -1)[:, chosen]))


def _fit_tone(printing: Printing, pixels: list[_Pixels]) -> tuple[Printing, float]:
    """Robust least squares, held towards a straight line for each ink and no cross-talk. Also gives the misfit."""
    cover = np.hstack([printing.coverage(p.design).reshape(len(p.design), -1)[:, p.picked] for p in pixels])
    terms = np.vstack([*(cover ** (power + 1) for power in range(POWERS)), np.ones_like(cover[0])])
    seen = np.hstack([each.seen for each in pixels]).astype(np.float64)
    owner = np.concatenate([np.full(len(each.picked), index) for index, each in enumerate(pixels)])
    inks, basis = len(seen), terms.astype(np.float64)
    tone, misfit = [], 0.0
    for ink, level in enumerate(seen):
        own = np.arange(len(basis)) % inks == ink
        leeway = np.append(np.where(own, 200.0, 40.0)[:-1], 1000.0)
        start = 255.0 * (np.arange(len(basis)) == ink)
        weights, flash = np.full(len(level), 1 / 25), np.zeros(len(level))
        for _ in range(4):
            normal = (basis * weights) @ basis.T + np.diag(1 / leeway**2)
            row = start + np.linalg.solve(normal, (basis * weights) @ (level - flash - start @ basis))
            error = level - row @ basis
            flash = (np.bincount(owner, weights * error) / np.bincount(owner, weights))[
                owner
            ]  # each patch's own offset
            flash -= flash.mean()
            noise = max(1.4826 * float(np.median(np.abs(error - flash))), 0.5)
            weights = 1 / (noise**2 + (error - flash) ** 2 / 9)
        tone.append(row.tolist())
        misfit += float(np.log(np.minimum((error - flash) ** 2, 30**2).mean() + 0.1))
    return Printing(dot_gain=printing.dot_gain, blur_px=printing.blur_px, tone=tone), misfit


def fit_printing(design: Design, trials: Iterable[Trial], printing: Printing, rng: Generator, search: bool) -> Printing:
    """With `search`, dot gain and blur too; else those of `printing` are kept."""
    pixels = [_pick_pixels(design, trial, rng) for trial in trials]
    if search:
        some = pixels[:: len(pixels) // SEARCH_PATCHES + 1]
        guesses = (Printing(dot_gain=gain, blur_px=blur) for gain, blur in product(DOT_GAINS, BLURS_PX))
        printing = min((_fit_tone(guess, some) for guess in guesses), key=lambda fit: fit[1])[0]
    return _fit_tone(printing, pixels)[0]
