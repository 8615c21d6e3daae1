"""From a design, good prints or both to a recipe on disk."""

import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.random import Generator

from acquisition.errors import InputError
from inspector.choices import DEFAULT_UM_PER_PX
from inspector.progress import Track, silently
from inspector.recipe.cascade_teaching import cascade_parts
from inspector.recipe.lesson import Lesson, Parts
from inspector.recipe.manifest import Manifest
from inspector.recipe.samples import choose_samples
from inspector.recipe.sources import Sources, calibration_of, gather_sources
from inspector.recipe.store import check_destination, write_recipe

__all__ = ["Lesson", "teach"]


def _texture_parts(lesson: Lesson, sources: Sources, rng: Generator, track: Track) -> Parts:
    if lesson.false_alarms or lesson.min_size_mm or lesson.zones or lesson.comparison_only:
        raise InputError("--false-alarms, --min-size-mm, --zones and --comparison-only belong to --method cascade")
    samples = choose_samples(sources, lesson.patches, rng)

    # Only now, so that bad input is refused before torch loads.
    from inspector.features.backbone import find_backbone
    from inspector.features.selection import resolve_engine
    from inspector.recipe.texture_teaching import texture_parts

    engine = resolve_engine(lesson.engine)
    return texture_parts(samples, find_backbone(lesson.backbone, lesson.weights), engine, rng, track)


def teach(lesson: Lesson, out: Path, track: Track = silently) -> Manifest:
    check_destination(out)
    with tempfile.TemporaryDirectory(prefix=f".{out.name}-", dir=out.resolve().parent) as scratch:
        return _teach(lesson, out, Path(scratch), track)


def _teach(lesson: Lesson, out: Path, scratch: Path, track: Track) -> Manifest:
    method = lesson.method or ("cascade" if lesson.design else "texture")
    if method == "texture" and lesson.good is None:  # its model is for one pixel size, which only prints would tell
        lesson = replace(lesson, um_per_px=lesson.um_per_px or DEFAULT_UM_PER_PX)
    sources = gather_sources(lesson, scratch, track)
    calibration = calibration_of(sources.good)
    parts = (_texture_parts if method == "texture" else cascade_parts)(lesson, sources, np.random.default_rng(0), track)
    manifest = Manifest(
        format_version=3 if calibration else 2,
        calibration=calibration,
        method=method,
        optics=sources.optics,
        design=lesson.design.name if lesson.design else None,
        good_prints=len(sources.good),
        texture=parts.texture,
        comparison=parts.comparison,
        second_stage=parts.second_stage,
    )
    return write_recipe(out, manifest, parts.files)
