"""Picking the fastest engine that this machine has."""

import torch
from torch import Tensor

from acquisition.errors import InputError
from inspector.choices import EngineName
from inspector.features.backbone import Backbone
from inspector.features.engine import Engine
from inspector.features.floating import CudaEngine, Fp32Engine
from inspector.features.int8 import Int8Engine


def _has_int8() -> bool:
    """Elsewhere oneDNN would fall back on kernels that are far slower than fp32."""
    return torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")


def resolve_engine(name: EngineName) -> EngineName:
    if name == "auto":
        return "cuda" if torch.cuda.is_available() else "int8" if _has_int8() else "fp32"
    if name == "cuda" and not torch.cuda.is_available():
        raise InputError("the cuda engine was asked for, but torch finds no CUDA device")
    if name == "int8" and not _has_int8():
        raise InputError("the int8 engine needs an x86-64 CPU with AVX2; use fp32")
    return name


def make_engine(name: EngineName, backbone: Backbone, activation_ranges: list[Tensor]) -> Engine:
    match resolve_engine(name):
        case "cuda":
            return CudaEngine(backbone)
        case "int8":
            return Int8Engine(backbone, activation_ranges)
        case _:
            return Fp32Engine(backbone)
