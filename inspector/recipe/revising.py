"""New versions of a cascade recipe: with another sensitivity and zones, or retrained from labelled defects."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from acquisition.errors import InputError
from inspector.choices import EngineName
from inspector.detectors.cascade import BORDERLINE
from inspector.detectors.comparison.detector import MOST_TEACHABLE_SCORE, Comparison
from inspector.detectors.comparison.zones import Zone
from inspector.progress import Track
from inspector.recipe.borderline import LEAST_CROPS, borderline_crops
from inspector.recipe.comparison_teaching import Located
from inspector.recipe.labels import Labelled
from inspector.recipe.loading import Recipe, make_comparison
from inspector.recipe.manifest import ComparisonManifest, LabelsManifest
from inspector.recipe.sources import evenly
from inspector.recipe.store import BACKBONE_FILE, write_recipe
from inspector.recipe.visibility import measure_visibility
from inspector.recipe.zones_file import on_the_design

MOST_LABELS = 200  # of each kind
SCORE_MARGIN = 1.2  # a false alarm comes back a little stronger


def settings_of(recipe: Recipe) -> ComparisonManifest:
    if recipe.manifest.comparison is None:
        raise InputError("a texture recipe has no sensitivity, zones or second stage; teach the job from its design")
    return recipe.manifest.comparison


def _comparison(recipe: Recipe, settings: ComparisonManifest) -> Comparison:
    return make_comparison(settings, recipe.design, recipe.manifest.optics.um_per_px)


def adjust(
    recipe: Recipe, out: Path, false_alarms: float, min_size_mm: float, zones: Sequence[Zone], patches: list[Located]
) -> None:
    settings = settings_of(recipe)
    if recipe.manifest.texture is None and any(zone.treatment == "texture" for zone in zones):
        raise InputError("this recipe has no texture model for a texture zone; use `inspector teach --zones`")
    zones = on_the_design(zones, *_comparison(recipe, settings).design.size_mm)
    settings = settings.model_copy(update={"false_alarms": false_alarms, "min_size_mm": min_size_mm, "zones": zones})
    # Of the design outside its zones. What was measured at another sensitivity no longer holds.
    plain = _comparison(recipe, settings.model_copy(update={"zones": []}))
    before = settings_of(recipe)
    visibility = before.visibility if (false_alarms, min_size_mm) == (before.false_alarms, before.min_size_mm) else {}
    if patches and not visibility:
        visibility = measure_visibility(plain, *patches[len(patches) // 2][:2])
    settings = settings.model_copy(update={"visibility": visibility})
    write_recipe(
        out,
        recipe.manifest.model_copy(
            update={"format_version": max(recipe.manifest.format_version, 2), "comparison": settings}
        ),
        {},
        recipe.folder,
    )


def retrain(
    recipe: Recipe,
    out: Path,
    labels: Sequence[Labelled],
    patches: list[Located],
    engine: EngineName,
    track: Track,
    weights: Path | None = None,
) -> None:
    """Adds a judge for findings up to the strongest that was called false, in place of any earlier one."""
    settings, rng = settings_of(recipe), np.random.default_rng(0)
    real, false = (
        evenly([crop for each in labels if each.real == wanted and (crop := each.crop) is not None], MOST_LABELS)
        for wanted in (True, False)
    )
    if not false:
        raise InputError(
            f"no spot, void, line or smear with a score under {MOST_TEACHABLE_SCORE:g} is labelled false in this job. "
            "All else is always reported; use a zone for that"
        )
    peaks = [SCORE_MARGIN * each.peak_with(settings) for each in labels if not each.real and each.stored_crop]
    most_score = round(min(max([BORDERLINE[1], *peaks]), MOST_TEACHABLE_SCORE), 2)
    comparison = replace(_comparison(recipe, settings), borderline=(BORDERLINE[0], most_score))
    _, hairs, spots = borderline_crops(comparison, patches, rng, track)
    if min(len(hairs), len(spots)) < LEAST_CROPS:
        raise InputError("the job's prints show too little of the design to retrain on; teach it from the web")

    # Only now, so that bad input is refused before torch loads.
    from inspector.features.backbone import find_backbone
    from inspector.features.selection import crop_engine
    from inspector.recipe.second_stage_teaching import teach_from_labels
    from inspector.recipe.texture_files import LABELS_FILE, read_backbone, second_stage_files

    backbone = (
        read_backbone(recipe.folder, recipe.manifest) if recipe.manifest.backbone else find_backbone(None, weights)
    )
    judge = teach_from_labels(false, real, hairs + spots, crop_engine(engine, backbone), track)
    files = second_stage_files(backbone, judge, LABELS_FILE)
    if recipe.manifest.backbone:
        del files[BACKBONE_FILE]
    part = LabelsManifest(backbone=backbone.name, false=len(false), real=len(real), most_score=most_score)
    write_recipe(out, recipe.manifest.model_copy(update={"format_version": 3, "labels": part}), files, recipe.folder)
