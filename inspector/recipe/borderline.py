"""Crops to teach the second stage from: good print and synthetic defects, both brought near the threshold."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from acquisition.kernels import F
from acquisition.patch import Planes, to_planes
from inspector.detectors.comparison.arrays import Floats, blurred, floats
from inspector.detectors.comparison.crops import crop
from inspector.detectors.comparison.detector import Comparison
from inspector.detectors.comparison.scales import SCALES
from inspector.detectors.comparison.trial import Trial
from inspector.progress import Track
from inspector.recipe.comparison_teaching import Located
from inspector.recipe.sources import evenly
from inspector.recipe.synthetic import PITCH_PX, blot, hair, speck, spot, with_defects

NEAR_MISS_SCORE = 0.4
MOST_FACTOR = 3
CROP_PATCHES = 12
LEAST_CROPS, MOST_CROPS = 100, 400  # of each class


def _squares(plane: Floats) -> Floats:
    """The highest value in each square that may hold one defect."""
    down, across = (np.arange(0, side, PITCH_PX) for side in plane.shape)
    return floats(np.maximum.reduceat(np.maximum.reduceat(plane, down, axis=0), across, axis=1))


def _on_pixels(squares: Floats, like: Planes) -> Floats:
    return floats(squares.repeat(PITCH_PX, axis=0).repeat(PITCH_PX, axis=1)[: like.shape[1], : like.shape[2]])


def _scores(trial: Trial, comparison: Comparison, patch: Planes) -> dict[int, Floats]:
    """On the patch's pixels, for each compact scale by its side."""
    limits = comparison.limits
    maps = trial.surveyed(patch, limits._replace(least_score=np.inf), whole_maps=True).oddness
    return {
        scale.tall_px: floats(cv2.resize(oddness / F(threshold), patch.shape[:0:-1], interpolation=cv2.INTER_NEAREST))
        for scale, oddness, threshold in zip(SCALES, maps, limits.thresholds, strict=True)
        if scale.tall_px == scale.wide_px
    }


def _crops(trial: Trial, comparison: Comparison, change: Floats, rounds: int, rng: Generator) -> list[Planes]:
    """Each square's change is made stronger or weaker until its score is borderline."""
    peaks = _squares(np.abs(change).max(axis=0))
    wanted, factors = rng.uniform(*comparison.borderline, peaks.shape), np.ones_like(peaks)
    for _ in range(rounds):
        patch = to_planes(trial.patch + _on_pixels(factors, trial.patch) * change)
        scores = _squares(np.max(list(_scores(trial, comparison, patch).values()), axis=0))
        factors = floats(factors * (wanted / scores.clip(min=0.1))).clip(max=MOST_FACTOR)
    patch = to_planes(trial.patch + _on_pixels(factors, trial.patch) * change)
    found = trial.surveyed(patch, comparison.limits)
    pieces = trial.pieces(patch, found)
    return [crop(patch, found, finding.box_px) for finding, peak in pieces if peak < comparison.borderline[1]]


def _near_misses(trial: Trial, comparison: Comparison) -> Floats:
    """The difference around each square's highest score, as wide as the scale that gave it."""
    scores = _scores(trial, comparison, trial.patch)
    peaks = _on_pixels(_squares(np.max(list(scores.values()), axis=0)), trial.patch)
    difference, change = trial.patch - trial.survey.expected, np.zeros(trial.patch.shape, F)
    for side, score in scores.items():
        window = blurred(floats((score == peaks) & (score > NEAR_MISS_SCORE) & (score < 1)), 0.9 * side)
        window /= max(window.max(), 1e-6)
        change += [window * blurred(plane, 0.6 * side) for plane in difference]
    return change


class Crops(NamedTuple):
    good: list[Planes]
    defective: list[Planes]
    spots: list[Planes]  # at the threshold they look like grain, so they teach nothing but what not to dismiss


def _of_one_patch(comparison: Comparison, trial: Trial, rng: Generator) -> Crops:
    hairs, spots = (
        floats(with_defects(trial.patch, rng, streaks=False, shapes=shapes)) - trial.patch
        for shapes in ([hair], [speck, spot, blot])
    )
    return Crops(
        _crops(trial, comparison, 1.5 * _near_misses(trial, comparison), 2, rng),
        _crops(trial, comparison, hairs, 2, rng),
        _crops(trial, comparison, spots, 2, rng),
    )


def borderline_crops(comparison: Comparison, patches: list[Located], rng: Generator, track: Track) -> Crops:
    """With scores in the comparison's borderline range."""
    crops = Crops([], [], [])
    for patch in track(evenly(patches, CROP_PATCHES), "Borderline crops"):
        trial = comparison.locate(patch.planes, patch.lock).trial
        if trial.fits and not trial.hidden:
            for so_far, more in zip(crops, _of_one_patch(comparison, trial, rng), strict=True):
                so_far += more
    return Crops._make(evenly(each, MOST_CROPS) for each in crops)
