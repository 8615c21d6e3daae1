"""From a design, good prints or both to a recipe on disk."""

import io
import logging
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.random import Generator

from acquisition.errors import InputError
from inspector.choices import DEFAULT_FALSE_ALARMS, DEFAULT_PATCHES, DEFAULT_UM_PER_PX, BackboneName, EngineName, Method
from inspector.detectors.comparison.baseline import Baseline
from inspector.progress import Track, silently
from inspector.recipe.comparison_teaching import teach_comparison
from inspector.recipe.loading import DESIGN_FILE, make_comparison
from inspector.recipe.manifest import ComparisonManifest, Manifest, TextureManifest
from inspector.recipe.samples import choose_samples
from inspector.recipe.sources import Sources, gather_sources
from inspector.recipe.store import check_destination, write_recipe

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Lesson:
    """What `inspector teach` takes."""

    design: Path | None = None
    good: Path | None = None
    method: Method | None = None
    backbone: BackboneName | None = None
    weights: Path | None = None
    engine: EngineName = "auto"
    um_per_px: float | None = None
    patches: int = DEFAULT_PATCHES
    false_alarms: float | None = None
    min_size_mm: float | None = None


def _texture(
    lesson: Lesson, sources: Sources, rng: Generator, track: Track
) -> tuple[TextureManifest, dict[str, bytes]]:
    if lesson.false_alarms or lesson.min_size_mm:
        raise InputError("--false-alarms and --min-size-mm belong to --method cascade")
    samples = choose_samples(sources, lesson.patches, rng)

    # Only now, so that bad input is refused before torch loads.
    from inspector.features.backbone import find_backbone
    from inspector.features.selection import resolve_engine
    from inspector.recipe.texture_files import texture_files
    from inspector.recipe.texture_teaching import teach_texture

    engine = resolve_engine(lesson.engine)
    backbone = find_backbone(lesson.backbone, lesson.weights)
    model = teach_texture(samples, backbone, engine, rng, track)
    part = TextureManifest(
        backbone=backbone.name,
        engine=engine,
        views=[part.view for part in model.views],
        training_patches=len(samples.training),
        held_out_patches=len(samples.held_out),
    )
    return part, texture_files(backbone, model)


def _comparison(
    lesson: Lesson, sources: Sources, rng: Generator, track: Track
) -> tuple[ComparisonManifest, dict[str, bytes]]:
    if sources.design is None:
        raise InputError("--method cascade needs --design; without one, use --method texture")
    if lesson.backbone or lesson.weights:
        log.warning("The cascade holds no backbone; --backbone and --weights count only with --method texture.")
    part = ComparisonManifest(
        design_um_per_px=sources.design.um_per_px,
        baseline=Baseline(),
        false_alarms=lesson.false_alarms or DEFAULT_FALSE_ALARMS,
        min_size_mm=lesson.min_size_mm or 0,
    )
    if sources.good:
        untaught = make_comparison(part, sources.design, sources.optics.um_per_px)
        baseline, visibility = teach_comparison(untaught, sources, rng, track)
        part = part.model_copy(update={"baseline": baseline, "visibility": visibility})
    file = io.BytesIO()
    np.save(file, sources.design.planes, allow_pickle=False)
    return part, {DESIGN_FILE: file.getvalue()}


def teach(lesson: Lesson, out: Path, track: Track = silently) -> Manifest:
    check_destination(out)
    method = lesson.method or ("cascade" if lesson.design else "texture")
    if method == "texture" and lesson.good is None:  # its model is for one pixel size, which only prints would tell
        lesson = replace(lesson, um_per_px=lesson.um_per_px or DEFAULT_UM_PER_PX)
    rng = np.random.default_rng(0)
    sources = gather_sources(lesson.design, lesson.good, lesson.um_per_px)
    texture = comparison = None
    if method == "texture":
        texture, files = _texture(lesson, sources, rng, track)
    else:
        comparison, files = _comparison(lesson, sources, rng, track)
    manifest = Manifest(
        method=method,
        optics=sources.optics,
        design=lesson.design.name if lesson.design else None,
        good_prints=len(sources.good),
        texture=texture,
        comparison=comparison,
    )
    return write_recipe(out, manifest, files)
