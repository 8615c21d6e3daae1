"""Teaching the texture model: samples through VGG once, then a fit for each view."""

import logging
from itertools import accumulate, pairwise

import numpy as np
import torch
from numpy.random import Generator

from acquisition.patch import PATCH_PX, Planes
from inspector.choices import EngineName
from inspector.detectors.greys import Greys, full_size
from inspector.detectors.texture_model import TextureModel
from inspector.detectors.views import VIEWS
from inspector.features.backbone import Backbone
from inspector.features.int8 import activation_ranges
from inspector.features.selection import make_engine, resolve_engine
from inspector.progress import Track
from inspector.recipe.fitting import Windows, fit_view
from inspector.recipe.lesson import Parts
from inspector.recipe.manifest import TextureManifest
from inspector.recipe.samples import Samples
from inspector.recipe.synthetic import shuffled, with_defects
from inspector.recipe.texture_files import texture_files

DEFECTIVE_SHARE = 3 / 8  # of the training patches go through VGG again, with synthetic defects
STREAK_EVERY = 4
RANGE_PLANES = 16
RANGE_PX = 96

log = logging.getLogger(__name__)


def _liveliest_crops(greys: list[Planes]) -> Planes:
    """Where VGG's activations are highest: the squares with the strongest pattern, and some ordinary ones."""
    count = PATCH_PX // RANGE_PX
    planes = np.concatenate(greys)[:, : count * RANGE_PX, : count * RANGE_PX]
    crops = planes.reshape(-1, count, RANGE_PX, count, RANGE_PX).swapaxes(2, 3).reshape(-1, RANGE_PX, RANGE_PX)
    order = np.argsort(-crops[:, ::3, ::3].std(axis=(1, 2)))
    return np.stack([crops[order[round(rank) - 1]] for rank in np.geomspace(1, len(order), RANGE_PLANES)])


def teach_texture(
    samples: Samples, backbone: Backbone, engine_name: EngineName, rng: Generator, track: Track
) -> TextureModel:
    training = [full_size(samples.training[index].planes) for index in rng.permutation(len(samples.training))]
    held_out = [full_size(sample.planes) for sample in samples.held_out]
    clean = training[: round(DEFECTIVE_SHARE * len(training))]
    defective = [with_defects(patch, rng, index % STREAK_EVERY == 1) for index, patch in enumerate(clean)]
    changes = torch.from_numpy(np.abs(np.stack(defective).astype(np.int16) - np.stack(clean)))
    groups = [training, held_out, [shuffled(training[0], rng)], defective]

    inks, levels = len(training[0]), Greys.fit(training + held_out)
    greys = [levels.of(patch) for group in groups for patch in group]
    ranges = activation_ranges(backbone, _liveliest_crops(greys[: len(training)]))
    engine = make_engine(engine_name, backbone, ranges)
    step = max(1, engine.batch_planes // inks)
    batches = [np.concatenate(greys[start : start + step]) for start in range(0, len(greys), step)]
    features = [engine.features(batch) for batch in track(batches, f"{backbone.name} features ({engine.name})")]

    views, scores = [], []
    for view in track(VIEWS, "OC-NN-Distance and thresholds"):
        windows = torch.cat([view.windows(batch, inks) for batch in features])
        bounds = pairwise(accumulate(map(len, groups), initial=0))
        model, held_out_scores = fit_view(view, Windows(*(windows[start:end] for start, end in bounds)), changes)
        views.append(model)
        scores.append(held_out_scores)
    for sample, score in zip(samples.held_out, torch.stack(scores).amax(dim=0).tolist(), strict=True):
        if score > 1 and sample.origin:
            log.warning("%s looks defective (score %.1f), and was not taken as good.", sample.origin, score)
    return TextureModel(levels, ranges, views)


def texture_parts(samples: Samples, backbone: Backbone, engine: EngineName, rng: Generator, track: Track) -> Parts:
    model = teach_texture(samples, backbone, engine, rng, track)
    texture = TextureManifest(
        backbone=backbone.name,
        engine=resolve_engine(engine),
        views=[part.view for part in model.views],
        training_patches=len(samples.training),
        held_out_patches=len(samples.held_out),
    )
    return Parts(texture_files(backbone, model), texture=texture)
