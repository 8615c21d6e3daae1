"""Teaching the comparison: how the press prints the design, and how far good prints stray from that."""

import logging
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from acquisition.errors import InputError
from acquisition.lifecycle import usable_cores
from acquisition.patch import Box, Lock, Planes
from inspector.classifiers.tails import fit_gumbel
from inspector.detectors.comparison.alignment import Alignment
from inspector.detectors.comparison.arrays import Doubles, Floats, floats
from inspector.detectors.comparison.baseline import UNTAUGHT_TAILS, Baseline, Tail
from inspector.detectors.comparison.detector import Comparison, ComparisonDetector
from inspector.detectors.comparison.printing import MARGIN_PX, Printing, inside
from inspector.detectors.comparison.scales import BLOCK_PX, SCALES
from inspector.detectors.comparison.whole_patch import whole_patch_findings
from inspector.detectors.whole_image import assess_image
from inspector.progress import Track
from inspector.recipe.sources import Sources, evenly
from inspector.recipe.visibility import Visibility, measure_visibility

DOT_GAINS = (0.0, 0.06, 0.12, 0.18)
BLURS_PX = (0.4, 0.55, 0.7, 0.85, 1.0, 1.25, 1.5)
MOST_PATCHES = 128  # on each side
SEARCH_PATCHES = 6
ORDINARY_SAMPLES, RARE_SAMPLES = 3000, 600  # pixels of each patch
EDGE_TOLERANCE = 0.45
SPREAD_ALLOWANCE = 1.6
LEAST_LOCATION, LEAST_SCALE = 2.5, 0.22  # about what Gaussian noise gives; a few prints may look better by chance
MOST_UNFIT_SHARE = 0.25
MOST_WARNINGS = 5

log = logging.getLogger(__name__)


class Located(NamedTuple):
    planes: Planes
    lock: Lock | None  # None if the patch fits nowhere
    origin: str


class _Pixels(NamedTuple):
    design: Planes  # with a margin
    picked: np.ndarray[tuple[int, ...], np.dtype[np.intp]]  # flat indices into it
    seen: Floats


def _pick_pixels(comparison: Comparison, planes: Planes, alignment: Alignment, rng: Generator) -> _Pixels:
    """Ordinary ones, and those far from the mean tone, which alone show how the press prints strong features."""
    inks, rows, columns = planes.shape
    design = comparison.design.sample(alignment.pose, rows, columns, MARGIN_PX)
    rarity = np.abs(inside(alignment.predicted) - floats(alignment.levels)[:, None, None]).max(axis=0).ravel()
    rare = np.argpartition(-rarity, min(RARE_SAMPLES, rarity.size - 1))[:RARE_SAMPLES]
    chosen = np.concatenate([rng.integers(0, rarity.size, ORDINARY_SAMPLES), rare])
    picked = (chosen // columns + MARGIN_PX) * design.shape[2] + chosen % columns + MARGIN_PX
    return _Pixels(design, picked, floats(planes.reshape(inks, -1)[:, chosen]))


def _fit_tone(printing: Printing, pixels: list[_Pixels]) -> tuple[Printing, float]:
    """Robust least squares, held towards a straight line for each ink and no cross-talk. Also gives the misfit."""
    terms = np.hstack([printing.terms(each.design).reshape(-1, each.design[0].size)[:, each.picked] for each in pixels])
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


def _fit_printing(comparison: Comparison, patches: list[Located], rng: Generator, search: bool) -> Printing:
    alignments = [comparison.match(floats(patch.planes), patch.lock).alignment for patch in patches]
    pixels = [_pick_pixels(comparison, p.planes, each, rng) for p, each in zip(patches, alignments, strict=True)]
    printing = comparison.baseline.printing
    if search:
        some = pixels[:: len(pixels) // SEARCH_PATCHES + 1]
        trials = (Printing(dot_gain=gain, blur_px=blur) for gain, blur in product(DOT_GAINS, BLURS_PX))
        printing = min((_fit_tone(trial, some) for trial in trials), key=lambda fit: fit[1])[0]
    return _fit_tone(printing, pixels)[0]


def _block_peaks(oddness: Floats, tall_px: int, wide_px: int) -> Doubles:
    """The highest value in each area of BLOCK_PX², whatever the scale's shape."""
    tall = max(1, BLOCK_PX // tall_px)
    wide = max(1, BLOCK_PX**2 // (tall * tall_px * wide_px))
    if wide > oddness.shape[1] or wide_px > BLOCK_PX:
        tall, wide = max(1, BLOCK_PX**2 // (tall_px * wide_px)), 1
    rows = np.maximum.reduceat(oddness, np.arange(0, oddness.shape[0], tall), axis=0)
    return np.maximum.reduceat(rows, np.arange(0, oddness.shape[1], wide), axis=1).ravel().astype(np.float64)


def _fit_tails(comparison: Comparison, patches: list[Located], track: Track) -> list[Tail]:
    peaks: list[list[Doubles]] = [[] for _ in SCALES]
    spreads = []
    for patch in track(patches, "Thresholds"):
        planes = floats(patch.planes)
        found = comparison.survey(planes, comparison.match(planes, patch.lock).alignment)
        spreads.append(found.spreads)
        for scale, oddness, scale_peaks in zip(SCALES, found.oddness, peaks, strict=True):
            scale_peaks.append(_block_peaks(oddness, scale.tall_px, scale.wide_px))
    tails = []
    for scale_peaks, spread, untaught in zip(peaks, np.quantile(spreads, 0.9, axis=0), UNTAUGHT_TAILS, strict=True):
        values = np.concatenate(scale_peaks)
        values = values[values < untaught.location + 20 * untaught.scale]  # the rest are defects, however many
        location, slope = fit_gumbel(values) if len(values) >= 16 else (untaught.location, untaught.scale)
        tails.append(
            Tail(
                location=max(location, LEAST_LOCATION),
                scale=max(slope, LEAST_SCALE),
                most_spread=SPREAD_ALLOWANCE * spread,
            )
        )
    return tails


def _that_fit(comparison: Comparison, patches: list[Located]) -> list[Located]:
    """Prints of another design, or without an ink, must not become the baseline."""
    kept, complaint = [], ""
    for patch in patches:
        match = comparison.match(floats(patch.planes), patch.lock)
        faults = whole_patch_findings(match.alignment, Box(0, 0, 1, 1), False, comparison.um_per_px)
        if not match.fits:
            complaint = f"{patch.origin} does not show the design; check that both files state their resolution"
        elif faults:
            complaint = f"{patch.origin} is no good print: {faults[0].kind}, ink {faults[0].ink or '-'}"
        else:
            kept.append(patch._replace(lock=match.alignment.pose.lock()))
    if len(kept) < (1 - MOST_UNFIT_SHARE) * len(patches):
        raise InputError(complaint)
    if complaint:
        log.warning("%s. It was left out.", complaint)
    return kept


def _locate(comparison: Comparison, sources: Sources, files: list[Path], rng: Generator, track: Track) -> list[Located]:
    detector, patches = ComparisonDetector(comparison, usable_cores()), []
    files = evenly(files, MOST_PATCHES)
    for file in track(files, "Locking onto the design"):
        planes = sources.read_print(file)
        found = list(assess_image(detector, planes).items())
        for index in sorted(rng.permutation(len(found))[: -(-MOST_PATCHES // len(files))]):
            box, assessment = found[index]
            patches.append(Located(box.cut(planes).copy(), assessment.lock, f"{file} near x {box.x}, y {box.y} px"))
    return patches


def teach_comparison(
    untaught: Comparison, sources: Sources, rng: Generator, track: Track
) -> tuple[Baseline, Visibility]:
    if len(sources.good) > 1:
        training, held_out = (_locate(untaught, sources, files, rng, track) for files in sources.halves())
    else:  # the tone curves have too few weights to learn one print's noise
        training = held_out = _locate(untaught, sources, sources.good, rng, track)
    training, held_out = _that_fit(untaught, training), _that_fit(untaught, held_out)
    taught = replace(untaught, baseline=_fit_baseline(untaught, training, held_out, rng, track))
    patches = training if training is held_out else training + held_out
    assessments = ComparisonDetector(taught, usable_cores()).inspect(
        [p.planes for p in patches], [p.lock for p in patches]
    )
    flawed = [
        (patch.origin, each.findings[0]) for patch, each in zip(patches, assessments, strict=True) if each.findings
    ]
    for origin, finding in flawed[:MOST_WARNINGS]:
        log.warning(
            "%s has a defect (%s, ink %s), which was not taken as good.", origin, finding.kind, finding.ink or "-"
        )
    if len(flawed) > MOST_WARNINGS:
        log.warning("So have %d more patches.", len(flawed) - MOST_WARNINGS)
    by_score = sorted(zip(assessments, patches, strict=True), key=lambda pair: pair[0].score)
    ordinary = by_score[len(by_score) // 3][1]
    return taught.baseline, measure_visibility(taught, ordinary.planes, ordinary.lock)


def _fit_baseline(
    untaught: Comparison, training: list[Located], held_out: list[Located], rng: Generator, track: Track
) -> Baseline:
    comparison = untaught
    for search in track((True, False), "Tone and blur"):
        comparison = replace(comparison, baseline=Baseline(printing=_fit_printing(comparison, training, rng, search)))
    # Edges have a tolerance of their own, and are kept out of the grain's tails.
    printing = comparison.baseline.printing
    grain_alone = replace(comparison, baseline=Baseline(printing=printing, edge_tolerance=3 * EDGE_TOLERANCE))
    return Baseline(printing=printing, edge_tolerance=EDGE_TOLERANCE, tails=_fit_tails(grain_alone, held_out, track))
