"""Teaching the cascade: the comparison, the second stage, and the texture model if a zone is left to it."""

import io
import logging
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.random import Generator

from acquisition.errors import InputError
from acquisition.images import Image, write_tiff
from inspector.choices import DEFAULT_FALSE_ALARMS, DEFAULT_UM_PER_PX
from inspector.detectors.cascade import BORDERLINE
from inspector.detectors.comparison.baseline import Baseline
from inspector.detectors.comparison.detector import Comparison
from inspector.detectors.comparison.zones import Zone
from inspector.progress import Track
from inspector.recipe.borderline import CROP_PATCHES, LEAST_CROPS, Crops, borderline_crops
from inspector.recipe.comparison_teaching import Located, Taught, teach_comparison, teach_golden
from inspector.recipe.golden import GoldenPrint, Mosaic
from inspector.recipe.lesson import Lesson, Parts
from inspector.recipe.loading import make_comparison
from inspector.recipe.manifest import ComparisonManifest, GoldenManifest, SecondStageManifest
from inspector.recipe.samples import Sample, Samples, choose_samples, varied
from inspector.recipe.sources import Sources, evenly
from inspector.recipe.store import DESIGN_FILE, OVERVIEW_FILE
from inspector.recipe.variance import printed
from inspector.recipe.zones_file import read_zones

GOLDEN_FILE = "golden.tif"  # for the user to look at, and to measure zones on
MENDED_TOLERANCE = 2

log = logging.getLogger(__name__)


def _with_zones(part: ComparisonManifest, design: Image, lesson: Lesson, sources: Sources) -> ComparisonManifest:
    if lesson.zones is None:
        return part
    size_mm = make_comparison(part, design, sources.optics.um_per_px).design.size_mm
    return part.model_copy(update={"zones": read_zones(lesson.zones, *size_mm)})


def _with_golden(
    part: ComparisonManifest, golden: GoldenPrint, lesson: Lesson, sources: Sources
) -> tuple[ComparisonManifest, Image]:
    pixel = sources.optics.um_per_px
    mm_per_px = 2 * [um / 1000 for um in pixel or (DEFAULT_UM_PER_PX, DEFAULT_UM_PER_PX)]
    gaps = [Zone(box_mm=np.multiply(box, mm_per_px).tolist(), treatment="not_taught") for box in golden.not_taught]
    gaps += [Zone(box_mm=np.multiply(box, mm_per_px).tolist(), tolerance=MENDED_TOLERANCE) for box in golden.mended]
    part = part.model_copy(
        update={"design_um_per_px": pixel, "golden": GoldenManifest(repeats=golden.repeats, gaps=gaps)}
    )
    design = Image(golden.planes, sources.optics.modes[0], pixel)
    return _with_zones(part, design, lesson, sources), design


def _from_golden(
    part: ComparisonManifest, lesson: Lesson, sources: Sources, rng: Generator, track: Track
) -> tuple[ComparisonManifest, Image, Taught]:
    mosaic = Mosaic(map(sources.read_print, sources.good), track)
    spare = mosaic.spare
    others = _with_golden(part, mosaic.golden_print(without=spare), lesson, sources)
    held_out = [] if spare is None else [sources.good[spare]]
    taught = teach_golden(make_comparison(*others, sources.optics.um_per_px), sources, held_out, rng, track)
    return *(others if spare is None else _with_golden(part, mosaic.golden_print(), lesson, sources)), taught


def _simulated_prints(comparison: Comparison, rng: Generator) -> list[Located]:
    """Of the design, each by another made-up press."""
    design, patches = comparison.design, []
    sides = [min(512, int(side / scale)) for side, scale in zip(design.planes.shape[:0:-1], design.scale, strict=True)]
    room = np.array(design.planes.shape[:0:-1]) - np.multiply(sides, design.scale)
    for _ in range(CROP_PATCHES):
        pose = design.pose_at(*rng.uniform(0, room))
        patches.append(Located(printed(design.sample(pose, sides[1], sides[0], 0), rng), pose.lock(), ""))
    return patches


def _crops(taught: Taught, rng: Generator, track: Track) -> Crops:
    comparison = replace(taught.comparison, borderline=BORDERLINE)
    return borderline_crops(comparison, taught.patches or _simulated_prints(comparison, rng), rng, track)


def _texture_samples(lesson: Lesson, sources: Sources, taught: Taught, rng: Generator) -> Samples:
    if not sources.good:
        assert sources.design
        optics = sources.optics.model_copy(update={"um_per_px": sources.optics.um_per_px or (DEFAULT_UM_PER_PX,) * 2})
        return choose_samples(replace(sources, optics=optics), lesson.patches, rng)
    zoned = [Sample(patch.planes, patch.origin) for patch in taught.zoned]
    if len(zoned) < 2:
        raise InputError(
            f"{lesson.zones}: the good prints show the texture zones in under two patches; give more prints"
        )
    halves = zoned[: len(zoned) // 2], zoned[len(zoned) // 2 :]
    return varied([evenly(half, lesson.patches // 2) for half in halves], rng)


def _later_stages(
    lesson: Lesson, sources: Sources, taught: Taught, parts: Parts, rng: Generator, track: Track
) -> Parts:
    assert parts.comparison
    zoned = any(zone.treatment == "texture" for zone in parts.comparison.zones)
    samples = _texture_samples(lesson, sources, taught, rng) if zoned else None
    crops = Crops([], [], []) if lesson.comparison_only else _crops(taught, rng, track)
    settles = min(map(len, crops)) >= LEAST_CROPS
    if not settles and not lesson.comparison_only:
        log.warning(
            "Too little print comes near the threshold to teach the second stage. The comparison decides alone."
        )
    if not (settles or samples):
        return parts

    # Only now, so that bad input is refused before torch loads.
    from inspector.features.backbone import find_backbone
    from inspector.features.selection import crop_engine
    from inspector.recipe.second_stage_teaching import teach_crop_judge
    from inspector.recipe.texture_files import second_stage_files
    from inspector.recipe.texture_teaching import texture_parts

    try:
        backbone = find_backbone(lesson.backbone, lesson.weights)
    except InputError as error:
        if samples or lesson.backbone or lesson.weights:
            raise
        log.warning("No second stage: %s. The comparison decides alone.", error)
        return parts
    if samples:
        texture = texture_parts(samples, backbone, lesson.engine, rng, track)
        parts = parts._replace(texture=texture.texture, files={**parts.files, **texture.files})
    if settles:
        judge = teach_crop_judge(crops, crop_engine(lesson.engine, backbone), track)
        stage = SecondStageManifest(
            backbone=backbone.name, good_crops=len(crops.good), defective_crops=len(crops.defective)
        )
        parts = parts._replace(second_stage=stage, files={**parts.files, **second_stage_files(backbone, judge)})
    return parts


def _design_files(design: Image, part: ComparisonManifest, scratch: Path) -> dict[str, bytes | Path]:
    if design.overview is not None:
        return {name: scratch / name for name in (DESIGN_FILE, OVERVIEW_FILE)}
    files = {DESIGN_FILE: io.BytesIO()}
    np.save(files[DESIGN_FILE], design.planes, allow_pickle=False)
    if part.golden:
        files[GOLDEN_FILE] = io.BytesIO()
        write_tiff(files[GOLDEN_FILE], design.planes, design.um_per_px or (DEFAULT_UM_PER_PX, DEFAULT_UM_PER_PX))
    return {name: file.getvalue() for name, file in files.items()}


def cascade_parts(lesson: Lesson, sources: Sources, rng: Generator, track: Track) -> Parts:
    part = ComparisonManifest(
        design_um_per_px=sources.design.um_per_px if sources.design else None,
        baseline=Baseline(),
        false_alarms=lesson.false_alarms or DEFAULT_FALSE_ALARMS,
        min_size_mm=lesson.min_size_mm or 0,
    )
    if sources.design is None:
        part, design, taught = _from_golden(part, lesson, sources, rng, track)
    else:
        design, part = sources.design, _with_zones(part, sources.design, lesson, sources)
        taught = teach_comparison(make_comparison(part, design, sources.optics.um_per_px), sources, rng, track)
    part = part.model_copy(update={"baseline": taught.comparison.baseline, "visibility": taught.visibility})
    return _later_stages(
        lesson, sources, taught, Parts(_design_files(design, part, sources.scratch), comparison=part), rng, track
    )
