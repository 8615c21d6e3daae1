"""What a change of recipe does: to defects injected into good prints, to those prints, and to labelled defects."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from acquisition.images import image_files, read_image
from acquisition.patch import PATCH_PX, Box, Finding, Planes
from acquisition.tiling import tile
from inspector.detectors.base import Detector, Suspect
from inspector.detectors.cascade import CascadeDetector
from inspector.progress import Track
from inspector.recipe.comparison_teaching import Located
from inspector.recipe.labels import Labelled
from inspector.recipe.library import Effect, Outcome
from inspector.recipe.loading import Recipe
from inspector.recipe.sources import evenly
from inspector.recipe.synthetic import PITCH_PX, SHAPES, speck, with_defects

PATCHES, TEXTURE_PATCHES = 24, 3  # VGG takes seconds for a patch on a CPU
SQUARES = [Box(x, y, PITCH_PX, PITCH_PX) for y in range(0, PATCH_PX, 128) for x in range(0, PATCH_PX, 128)]


def patches_of(prints: Path, recipe: Recipe) -> list[Located]:
    """From all over the prints. With a cascade, only those that it can place on the design."""
    detector, most = recipe.detector(), PATCHES if recipe.manifest.comparison else TEXTURE_PATCHES
    files, patches = evenly(image_files(prints), most), []
    for file in files:
        planes = read_image(file).planes
        for box, _ in evenly(tile(*planes.shape[1:]), -(-most // len(files))):
            patch = box.cut(planes).copy()
            lock = detector.comparison.locate(patch, None).lock if isinstance(detector, CascadeDetector) else None
            if lock or not isinstance(detector, CascadeDetector):
                patches.append(Located(patch, lock, file.name))
    return evenly(patches, most)


def _injected(patches: list[Located]) -> list[Planes]:
    """From barely there to solid, and the same for every recipe."""
    rng, flawed = np.random.default_rng(1), [patch.planes.copy() for patch in patches]
    for planes in flawed:
        for square in SQUARES:
            square.cut(planes)[:] = with_defects(square.cut(planes), rng, streaks=False, shapes=[speck, *SHAPES])
    return flawed


def _kept(recipe: Recipe, detector: Detector, labelled: Labelled) -> bool:
    if not (isinstance(detector, CascadeDetector) and recipe.manifest.comparison):
        return True
    peak, (least, most) = labelled.peak_with(recipe.manifest.comparison), detector.comparison.borderline
    if labelled.crop is None or detector.later.second is None or not least < peak < most:
        return peak > 1
    finding = Finding(box_px=Box(0, 0, 1, 1), ink=None, kind="anomaly", score=peak)
    return detector.later.second().stands([Suspect(finding, peak, labelled.crop)])[0]


def _outcome(recipe: Recipe, patches: list[Located], labels: Sequence[Labelled], title: str, track: Track) -> Outcome:
    detector, found, reports = recipe.detector(), 0, 0
    for patch, flawed in track(list(zip(patches, _injected(patches), strict=True)), title):
        clean, defective = detector.inspect([patch.planes, flawed], [patch.lock] * 2)
        reports += len(clean.findings)
        found += sum(any(finding.box_px.near(square) for finding in defective.findings) for square in SQUARES)
    kept = [each.real for each in labels if _kept(recipe, detector, each)]
    return Outcome(injected_found=found, reports_on_prints=reports, real_kept=sum(kept), false_kept=kept.count(False))


def measure_effect(
    before: Recipe | None, after: Recipe, patches: list[Located], labels: Sequence[Labelled], track: Track
) -> Effect:
    real = sum(each.real for each in labels)
    return Effect(
        patches=len(patches),
        injected=len(patches) * len(SQUARES),
        real=real,
        false=len(labels) - real,
        before=_outcome(before, patches, labels, "Trying the version before", track) if before else None,
        after=_outcome(after, patches, labels, "Trying the new version", track),
    )
