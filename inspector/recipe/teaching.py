"""From a design, good prints or both to a recipe on disk."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from inspector.choices import DEFAULT_PATCHES, BackboneName, EngineName, Method
from inspector.progress import Track, silently
from inspector.recipe.manifest import Manifest, TextureManifest
from inspector.recipe.samples import choose_samples
from inspector.recipe.sources import gather_sources
from inspector.recipe.store import check_destination, write_recipe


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


def teach(lesson: Lesson, out: Path, track: Track = silently) -> Manifest:
    check_destination(out)
    rng = np.random.default_rng(0)
    sources = gather_sources(lesson.design, lesson.good, lesson.um_per_px)
    samples = choose_samples(sources, lesson.patches, rng)

    # Only now, so that bad input is refused before torch loads.
    from inspector.features.backbone import find_backbone
    from inspector.features.selection import resolve_engine
    from inspector.recipe.texture_files import texture_files
    from inspector.recipe.texture_teaching import teach_texture

    engine = resolve_engine(lesson.engine)
    backbone = find_backbone(lesson.backbone, lesson.weights)
    model = teach_texture(samples, backbone, engine, rng, track)
    manifest = Manifest(
        method="texture",
        optics=sources.optics,
        design=lesson.design.name if lesson.design else None,
        good_prints=len(sources.good),
        texture=TextureManifest(
            backbone=backbone.name,
            engine=engine,
            views=[part.view for part in model.views],
            training_patches=len(samples.training),
            held_out_patches=len(samples.held_out),
        ),
    )
    return write_recipe(out, manifest, texture_files(backbone, model))
