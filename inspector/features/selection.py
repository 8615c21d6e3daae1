"""Picking the fastest engine that this machine has."""

import torch
from torch import Tensor

from acquisition.errors import InputError
from inspector.choices import EngineName
from inspector.features.backbone import Backbone
from inspector.features.engine import Engine
from inspector.features.floating import CudaEngine, Fp32Engine
from inspector.features.int8 import Int8Engine

_NEEDS = {"cuda": "a CUDA device, and torch finds none", "int8": "an x86-64 CPU with AVX2"}


def available_engines() -> list[EngineName]:
    """The fastest first. Without AVX2, oneDNN's int8 kernels would be far slower than fp32."""
    usable: dict[EngineName, bool] = {
        "cuda": torch.cuda.is_available(),
        "int8": torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512"),
        "fp32": True,
    }
    return [name for name in usable if usable[name]]


def resolve_engine(name: EngineName) -> EngineName:
    if name == "auto":
        return available_engines()[0]
    if name not in available_engines():
        raise InputError(f"the {name} engine needs {_NEEDS[name]}")
    return name


def make_engine(name: EngineName, backbone: Backbone, activation_ranges: list[Tensor], gpu: int = 0) -> Engine:
    match resolve_engine(name):
        case "cuda":
            return CudaEngine(backbone, gpu % torch.cuda.device_count())
        case "int8":
            return Int8Engine(backbone, activation_ranges)
        case _:
            return Fp32Engine(backbone)


def crop_engine(name: EngineName, backbone: Backbone, gpu: int = 0) -> Engine:
    """For batches of tiny planes, where int8's call for each plane and layer would cost more than it saves."""
    return make_engine("cuda" if resolve_engine(name) == "cuda" else "fp32", backbone, [], gpu)
