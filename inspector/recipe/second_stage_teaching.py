"""Teaching OC-NN-Distance to tell borderline defects from good print that came as near to the threshold."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from acquisition.patch import Planes
from inspector.classifiers.ocnn import Network, Training, decision_threshold, train
from inspector.detectors.second_stage import CropJudge, crop_features
from inspector.features.engine import Engine
from inspector.progress import Track
from inspector.recipe.borderline import Crops

TRAINING = Training(epochs=200, learning_rate=1e-2, weight_decay=4e-3, optimizer=torch.optim.Adam, rho=0.4, nu=0.005)
COMPONENTS = 32
CROPS_AT_ONCE = 32
REAL_MARGIN = 0.02  # so that no engine's rounding dismisses a defect that was called real


def _features(crops: Sequence[Planes], engine: Engine, what: str, track: Track) -> Tensor:
    batches = [crops[start : start + CROPS_AT_ONCE] for start in range(0, len(crops), CROPS_AT_ONCE)]
    return torch.cat([crop_features(engine, batch) for batch in track(batches, f"VGG features of {what}")])


def _trained(reference: Tensor, outliers: list[Tensor]) -> CropJudge:
    """Without its thresholds."""
    both = torch.cat([reference, *outliers])
    mean, spread = both.mean(dim=0), both.std(dim=0)
    spread = spread + 0.2 * spread.mean()  # a channel that hardly wakes is not blown up
    _, strengths, axes = torch.linalg.svd((both - mean) / spread, full_matrices=False)
    scales = (len(both) / (strengths[:COMPONENTS] * strengths[COMPONENTS // 2])).sqrt()
    projection = axes[:COMPONENTS].T / spread[:, None] * scales
    judge = CropJudge(mean, projection.contiguous(), *[torch.empty(0)] * 4)
    network: Network = train(judge.inputs(reference), list(map(judge.inputs, outliers)), TRAINING)
    return judge._replace(hidden=network.hidden, output=network.output)


def teach_crop_judge(crops: Crops, engine: Engine, track: Track) -> CropJudge:
    """One half of each class is learned from, and the other sets the thresholds."""
    reference, good_held_out = _features(crops.good, engine, "good crops", track).chunk(2)
    outliers, outliers_held_out = _features(crops.defective, engine, "synthetic hairs", track).chunk(2)
    outliers_held_out = torch.cat([outliers_held_out, _features(crops.spots, engine, "synthetic spots", track)])
    judge = _trained(reference, [outliers])
    floor = decision_threshold(judge.outputs(good_held_out), TRAINING.nu)
    ceiling = decision_threshold(judge.outputs(outliers_held_out), 1 - TRAINING.nu)
    return judge._replace(good_floor=floor, defect_ceiling=torch.maximum(ceiling, floor))


def _turned(crops: Sequence[Planes]) -> list[Planes]:
    return [np.flip(crop, axes) for crop in crops for axes in ((), 1, 2, (1, 2))]


def teach_from_labels(
    false: Sequence[Planes], real: Sequence[Planes], synthetic: Sequence[Planes], engine: Engine, track: Track
) -> CropJudge:
    """False alarms are the reference class. Real defects and synthetic ones are two classes of known outliers."""
    reference = _features(_turned(false), engine, "false alarms", track)
    confirmed = [_features(_turned(real), engine, "real defects", track)] if real else []
    outliers = _features(synthetic, engine, "synthetic defects", track)
    judge = _trained(reference, [outliers[::2], *confirmed])
    ceilings = [decision_threshold(judge.outputs(outliers[1::2]), 1 - TRAINING.nu)]
    ceilings += [judge.outputs(each).max() + REAL_MARGIN for each in confirmed]
    # At least half-way, so that what is like neither class is not dismissed.
    ceilings.append((judge.outputs(reference).median() + judge.outputs(outliers).median()) / 2)
    ceiling = torch.stack(ceilings).max()
    return judge._replace(good_floor=ceiling, defect_ceiling=ceiling)
