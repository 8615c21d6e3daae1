"""VGG up to pool4: its weights, and where they come from."""

import logging
import os
import pickle
import struct
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from torch import Tensor, nn

from acquisition.errors import InputError
from inspector.choices import BackboneName

log = logging.getLogger(__name__)

# Convolutions in each block, by their index in torchvision's `features`. A pool follows each block.
BLOCKS: dict[BackboneName, tuple[tuple[int, ...], ...]] = {
    "vgg19": ((0, 2), (5, 7), (10, 12, 14, 16), (19, 21, 23, 25)),
    "vgg16": ((0, 2), (5, 7), (10, 12, 14), (17, 19, 21)),
}
CHANNELS = (64, 128, 256, 512)

# VGG sees (level - GREY_MIDDLE) / GREY_SPREAD, which is about ImageNet's normalisation.
GREY_MIDDLE = 128
GREY_SPREAD = 58.0


def _shapes(name: BackboneName) -> dict[str, tuple[int, ...]]:
    shapes: dict[str, tuple[int, ...]] = {}
    inputs = 3
    for block, outputs in zip(BLOCKS[name], CHANNELS, strict=True):
        for index in block:
            shapes |= {f"features.{index}.weight": (outputs, inputs, 3, 3), f"features.{index}.bias": (outputs,)}
            inputs = outputs
    return shapes


@dataclass(frozen=True)
class Backbone:
    name: BackboneName
    tensors: dict[str, Tensor]  # under torchvision's keys

    @classmethod
    def from_tensors(cls, tensors: Mapping[str, Tensor], source: object) -> "Backbone":
        for name in BLOCKS:
            shapes = _shapes(name)
            if all(getattr(tensors.get(key), "shape", None) == shape for key, shape in shapes.items()):
                kept = {key: tensors[key].float().contiguous() for key in shapes}
                if not all(tensor.isfinite().all() for tensor in kept.values()):
                    raise InputError(f"{source}: the weights hold NaN or infinity")
                return cls(name, kept)
        raise InputError(f"{source}: holds neither VGG-19 nor VGG-16 weights (without batch normalisation)")

    def grey_blocks(self) -> list[list[tuple[Tensor, Tensor]]]:
        """Weight and bias of each convolution. A plane stacked three times is folded into the first."""
        blocks = [
            [(self.tensors[f"features.{index}.weight"], self.tensors[f"features.{index}.bias"]) for index in block]
            for block in BLOCKS[self.name]
        ]
        weight, bias = blocks[0][0]
        blocks[0][0] = weight.sum(dim=1, keepdim=True), bias
        return blocks

    def torchvision_module(self) -> nn.Sequential:
        """The same layers as torchvision builds them: the reference for every engine."""
        from torchvision.models import vgg  # takes a second to import

        layers: nn.Sequential = vgg.make_layers(vgg.cfgs["E" if self.name == "vgg19" else "D"])
        layers = layers[: BLOCKS[self.name][-1][-1] + 3]
        layers.load_state_dict({key.removeprefix("features."): value for key, value in self.tensors.items()})
        return layers.eval().requires_grad_(False)


def read_weights(path: Path) -> Backbone:
    """From a safetensors file or from torchvision's own `.pth` file."""
    if not path.is_file():
        raise InputError(f"{path}: no such weights file")
    try:
        if path.suffix.lower() == ".safetensors":
            with safe_open(path, "pt") as file:
                tensors = {key: file.get_tensor(key) for key in file.keys() if key.startswith("features.")}  # noqa: SIM118
        else:
            tensors = dict(torch.load(path, map_location="cpu", weights_only=True))
    except (
        OSError,
        SafetensorError,
        pickle.UnpicklingError,
        RuntimeError,
        EOFError,
        LookupError,
        TypeError,
        ValueError,
        struct.error,
    ) as error:
        raise InputError(f"{path}: not a whole .safetensors or .pth file of weights") from error
    return Backbone.from_tensors(tensors, path)


def _download(name: BackboneName) -> Backbone | None:
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"  # read on import
    import huggingface_hub

    source = f"timm/{name}.tv_in1k", "model.safetensors"
    cached = huggingface_hub.try_to_load_from_cache(*source)
    try:
        path = cached if isinstance(cached, str) else huggingface_hub.hf_hub_download(*source)
    except Exception as error:  # noqa: BLE001 - the hub's client raises its HTTP library's errors too
        log.debug("%s: %s", source[0], error)
        return None
    return read_weights(Path(path))


def find_backbone(name: BackboneName | None, weights: Path | None) -> Backbone:
    """A backbone that is named is never replaced; otherwise VGG-19, or VGG-16 if the hub refuses that."""
    if weights:
        given = read_weights(weights)
        if name and given.name != name:
            raise InputError(f"{weights}: holds {given.name}, but --backbone asks for {name}")
        return given
    if backbone := _download(name or "vgg19"):
        return backbone
    if not name and (backbone := _download("vgg16")):
        log.warning("The hub did not serve VGG-19; using VGG-16.")
        return backbone
    raise InputError(
        f"cannot download {name or 'vgg19'} weights from huggingface.co; pass torchvision's VGG file with --weights"
    )
