"""The texture model, the second stage and their backbone as safetensors files."""

from pathlib import Path

import safetensors.torch
import torch

from acquisition.errors import InputError
from inspector.detectors.greys import Greys
from inspector.detectors.second_stage import CropJudge
from inspector.detectors.texture_model import Judge, TextureModel, ViewModel, Whitening
from inspector.detectors.views import View
from inspector.features.backbone import BLOCKS, Backbone
from inspector.recipe.manifest import Manifest
from inspector.recipe.store import BACKBONE_FILE, read_file

MODEL_FILE = "texture.safetensors"
SECOND_STAGE_FILE = "second_stage.safetensors"
LABELS_FILE = "labels.safetensors"


def texture_files(backbone: Backbone, model: TextureModel) -> dict[str, bytes]:
    tensors = {f"greys.{key}": torch.tensor(levels) for key, levels in model.greys._asdict().items()}
    tensors |= {f"activation_range.{index}": limit for index, limit in enumerate(model.activation_ranges)}
    for part in model.views:
        own = {**part.whitening._asdict(), **part.judge._asdict(), "thresholds": part.thresholds}
        tensors |= {f"{part.view.name}.{key}": tensor.cpu().contiguous() for key, tensor in own.items()}
    return {BACKBONE_FILE: safetensors.torch.save(backbone.tensors), MODEL_FILE: safetensors.torch.save(tensors)}


def second_stage_files(backbone: Backbone, judge: CropJudge, name: str = SECOND_STAGE_FILE) -> dict[str, bytes]:
    tensors = {key: tensor.clone() for key, tensor in judge._asdict().items()}
    return {BACKBONE_FILE: safetensors.torch.save(backbone.tensors), name: safetensors.torch.save(tensors)}


def read_backbone(folder: Path, manifest: Manifest) -> Backbone:
    return Backbone.from_tensors(safetensors.torch.load(read_file(folder, manifest, BACKBONE_FILE)), folder)


def read_judge(folder: Path, manifest: Manifest, name: str) -> CropJudge | None:
    return CropJudge(**safetensors.torch.load(read_file(folder, manifest, name))) if name in manifest.files else None


def read_texture(folder: Path, manifest: Manifest) -> tuple[Backbone, TextureModel]:
    assert manifest.texture
    backbone = read_backbone(folder, manifest)
    tensors = safetensors.torch.load(read_file(folder, manifest, MODEL_FILE))
    if missing := [name for name, *_ in manifest.texture.views if f"{name}.matrix" not in tensors]:
        raise InputError(f"{folder}: damaged recipe: {MODEL_FILE} has no view named {missing[0]}")
    views = [
        ViewModel(
            view,
            Whitening(*(tensors[f"{view.name}.{key}"] for key in Whitening._fields)),
            Judge(*(tensors[f"{view.name}.{key}"] for key in Judge._fields)),
            tensors[f"{view.name}.thresholds"],
        )
        for view in map(View._make, manifest.texture.views)
    ]
    ranges = [tensors[f"activation_range.{index}"] for index in range(sum(map(len, BLOCKS[backbone.name])))]
    greys = Greys(**{key: tensors[f"greys.{key}"].numpy() for key in Greys._fields if f"greys.{key}" in tensors})
    return backbone, TextureModel(greys, ranges, views)
