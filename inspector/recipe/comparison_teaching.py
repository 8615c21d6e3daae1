"""Teaching the comparison: how the press prints the design, and how far good prints stray from that."""

import logging
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from acquisition.errors import InputError
from acquisition.lifecycle import usable_cores
from acquisition.patch import Lock, Planes, nearest_lock
from inspector.classifiers.tails import fit_gumbel
from inspector.detectors.cascade import CascadeDetector
from inspector.detectors.comparison.arrays import Doubles, Floats
from inspector.detectors.comparison.baseline import BLOCK_PX, UNTAUGHT_TAILS, Baseline, Grain, Tail
from inspector.detectors.comparison.detector import Comparison
from inspector.detectors.comparison.printing import POWERS, Printing
from inspector.detectors.comparison.scales import SCALES
from inspector.detectors.whole_image import assess_image
from inspector.progress import Track
from inspector.recipe.sources import Sources, evenly
from inspector.recipe.tone_fitting import fit_printing
from inspector.recipe.visibility import Visibility, measure_visibility

MOST_PATCHES = 128  # on each side
EDGE_TOLERANCE = 0.45
SPREAD_ALLOWANCE = 1.6
TAIL_POWER = 2
LEAST_LOCATION, LEAST_SCALE = 6.0, 1.7  # about what Gaussian noise gives; a few prints may look better by chance
MOST_UNFIT_SHARE = 0.25
MOST_WARNINGS = 5
MOST_GRAINS = 64

log = logging.getLogger(__name__)


class Located(NamedTuple):
    planes: Planes
    lock: Lock | None  # None if the patch fits nowhere
    origin: str


class Taught(NamedTuple):
    comparison: Comparison
    visibility: Visibility
    patches: list[Located]  # of good print
    zoned: list[Located]  # that reach into a texture zone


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
        trial = comparison.locate(patch.planes, patch.lock).trial
        found = trial.surveyed(trial.patch, comparison.limits, whole_maps=True)
        spreads.append([spread.loudest for spread in found.spreads])
        for scale, oddness, scale_peaks in zip(SCALES, found.oddness, peaks, strict=True):
            scale_peaks.append(_block_peaks(oddness, scale.tall_px, scale.wide_px))
    tails = []
    for scale_peaks, spread, untaught in zip(peaks, np.quantile(spreads, 0.9, axis=0), UNTAUGHT_TAILS, strict=True):
        values = np.concatenate(scale_peaks)
        # A block at 0 is masked, and those far out are defects, however many.
        values = values[(values > 0) & (values < untaught.location + 20 * untaught.scale)]
        tail = untaught.model_copy(update={"most_spread": max(SPREAD_ALLOWANCE * spread, 1e-3)})
        if len(values) >= 16:
            location, slope = np.maximum(fit_gumbel(values**TAIL_POWER), (LEAST_LOCATION, LEAST_SCALE)).tolist()
            tail = Tail(location=location, scale=slope, power=TAIL_POWER, most_spread=tail.most_spread)
        tails.append(tail)
    return tails


def _that_fit(comparison: Comparison, patches: list[Located]) -> list[Located]:
    """Prints of another design, or without an ink, must not become the baseline."""
    kept, complaints = [], []
    for patch in patches:
        trial, certainty, lock = comparison.locate(patch.planes, patch.lock)
        if certainty == "wrong":
            complaints.append(f"{patch.origin} does not show the design; check that both files state their resolution")
        elif trial.hidden or certainty == "torn":
            continue
        elif trial.faults:
            complaints.append(
                f"{patch.origin} is no good print: {trial.faults[0].kind}, ink {trial.faults[0].ink or '-'}"
            )
        else:
            kept.append(patch._replace(lock=lock))
    if len(kept) < (1 - MOST_UNFIT_SHARE) * (len(kept) + len(complaints)):
        raise InputError(complaints[-1])
    if not kept:
        raise InputError(f"{patches[0].origin}: this and the other good prints show nothing that is compared")
    if complaints:
        log.warning("%s. It was left out.", complaints[-1])
    return kept


def _locate(
    comparison: Comparison, sources: Sources, files: list[Path], rng: Generator, track: Track
) -> tuple[list[Located], list[Located]]:
    """Patches from all over the prints, and those that reach into a texture zone."""
    detector, patches, zoned = CascadeDetector(comparison, usable_cores()), list[Located](), list[Located]()
    files = evenly(files, MOST_PATCHES)
    for file in track(files, "Locking onto the design"):
        planes = sources.read_print(file)
        found = assess_image(detector, planes)
        locks = [(box, each.lock) for box, each in found.items() if each.lock]
        in_zones = [box for box, each in found.items() if any(part.cause == "texture" for part in each.unseen)]
        for boxes, chosen in ((list(found), patches), (in_zones, zoned)):
            for index in sorted(rng.permutation(len(boxes))[: -(-MOST_PATCHES // len(files))]):
                box = boxes[index]
                lock = nearest_lock(locks, box) if locks else None
                chosen.append(Located(box.cut(planes).copy(), lock, f"{file} near x {box.x}, y {box.y} px"))
    return patches, zoned


def _with_tails(comparison: Comparison, held_out: list[Located], track: Track) -> Comparison:
    def changed(**settings: object) -> Comparison:
        return replace(comparison, baseline=comparison.baseline.model_copy(update=settings))

    # Edges have a tolerance of their own, and are kept out of the grain's tails.
    tails = _fit_tails(changed(edge_tolerance=3 * EDGE_TOLERANCE), held_out, track)
    return changed(edge_tolerance=EDGE_TOLERANCE, tails=tails)


def _with_grains(comparison: Comparison, patches: list[Located]) -> Comparison:
    trials = (comparison.locate(patch.planes, patch.lock).trial for patch in evenly(patches, MOST_GRAINS))
    grains = [Grain.of(trial.alignment.fit) for trial in trials]
    return replace(comparison, baseline=comparison.baseline.model_copy(update={"grains": grains}))


def _checked(taught: Comparison, patches: list[Located], zoned: list[Located]) -> Taught:
    """Warns of defects in the good prints, and tries out what will be seen."""
    taught = _with_grains(taught, patches)
    assessments = CascadeDetector(taught, usable_cores()).inspect(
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
    plain = [patch for each, patch in by_score if not each.unseen] or [patch for _, patch in by_score]
    ordinary = plain[len(plain) // 3]
    return Taught(taught, measure_visibility(taught, ordinary.planes, ordinary.lock), patches, zoned)


def teach_comparison(untaught: Comparison, sources: Sources, rng: Generator, track: Track) -> Taught:
    if not sources.good:
        return Taught(untaught, {}, [], [])
    # With one print, it serves for both: the tone curves have too few weights to learn its noise.
    sides = sources.halves() if len(sources.good) > 1 else [sources.good]
    located = [_locate(untaught, sources, files, rng, track) for files in sides]
    patches = [_that_fit(untaught, side) for side, _ in located]
    comparison = untaught
    for search in track((True, False), "Tone and blur"):
        trials = (comparison.locate(patch.planes, patch.lock).trial for patch in patches[0])
        printing = fit_printing(
            comparison.design, (t for t in trials if not t.hidden), comparison.baseline.printing, rng, search
        )
        comparison = replace(comparison, baseline=Baseline(printing=printing))
    taught = _with_tails(comparison, patches[-1], track)
    return _checked(taught, list(chain(*patches)), [patch for _, zoned in located for patch in zoned])


def teach_golden(untaught: Comparison, sources: Sources, held_out: list[Path], rng: Generator, track: Track) -> Taught:
    """The golden print has the press's tones and blur already. `held_out` are prints that it was made without."""
    inks = sources.optics.inks
    as_it_is = Printing(blur_px=0.1, tone=(255 * np.eye(inks, POWERS * inks + 1)).tolist())
    comparison = replace(untaught, baseline=Baseline(printing=as_it_is))
    wants_texture = any(zone.treatment == "texture" for zone in comparison.design.zones.all)
    _, zoned = _locate(comparison, sources, sources.good, rng, track) if wants_texture else ([], [])
    located, _ = _locate(comparison, sources, held_out or sources.good, rng, track)
    if not held_out:
        return Taught(_with_grains(comparison, [patch for patch in located if patch.lock]), {}, [], zoned)
    patches = _that_fit(comparison, located)
    return _checked(_with_tails(comparison, patches, track), patches, zoned)
