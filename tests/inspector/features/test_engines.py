import os
import subprocess
import sys

import numpy as np
import pytest
import torch
from torchvision.models import vgg

from acquisition.simulator.decor import wood_decor
from inspector.features.backbone import GREY_MIDDLE, GREY_SPREAD, Backbone
from inspector.features.engine import CELL_PX
from inspector.features.floating import CudaEngine, Network
from inspector.features.int8 import activation_ranges
from inspector.features.selection import available_engines, make_engine

PLANES = 255 - wood_decor(512, 512, seed=0)[:, :96, :128]
TOLERANCE = {"fp32": 1e-4, "cuda": 0.01, "int8": 0.08}
ENGINES = [*(name for name in available_engines() if name != "cuda"), pytest.param("cuda", marks=pytest.mark.gpu)]


def torchvision_features(backbone, planes):
    """Equation 4 in every cell of every pool, from a plane stacked three times."""
    maps = ((torch.from_numpy(planes.copy()).float() - GREY_MIDDLE) / GREY_SPREAD)[:, None].repeat(1, 3, 1, 1)
    pools = []
    for layer in backbone.torchvision_module():
        maps = layer(maps)
        if isinstance(layer, torch.nn.MaxPool2d):
            side = CELL_PX[len(pools)] // 2 ** (len(pools) + 1)
            pools.append(maps.unfold(2, side, side).unfold(3, side, side).square().mean(dim=(4, 5)).permute(0, 2, 3, 1))
    return pools


def worst_error(features, expected):
    assert [layer.shape for layer in features] == [layer.shape for layer in expected]
    return max(
        float((a.cpu().sqrt() - b.sqrt()).norm() / b.sqrt().norm()) for a, b in zip(features, expected, strict=True)
    )


@pytest.fixture(scope="module")
def vgg19():
    torch.manual_seed(0)
    layers = vgg.make_layers(vgg.cfgs["E"])
    for layer in layers:
        if isinstance(layer, torch.nn.Conv2d):
            torch.nn.init.kaiming_normal_(layer.weight)
    return Backbone.from_tensors({f"features.{key}": value for key, value in layers.state_dict().items()}, "random")


@pytest.mark.parametrize("weights", ["backbone", "vgg19"])
@pytest.mark.parametrize("name", ENGINES)
def test_an_engine_gives_torchvisions_features(name, weights, request):
    backbone = request.getfixturevalue(weights)
    engine = make_engine(name, backbone, activation_ranges(backbone, PLANES))
    assert worst_error(engine.features(PLANES), torchvision_features(backbone, PLANES)) < TOLERANCE[name]


@pytest.mark.parametrize("name", ENGINES)
def test_a_planes_features_do_not_depend_on_its_batch(name, backbone):
    threads = torch.get_num_threads()
    engine = make_engine(name, backbone, activation_ranges(backbone, PLANES))
    together = [layer[2:3].cpu() for layer in engine.features(PLANES)]
    assert worst_error(engine.features(PLANES[2:3]), together) <= (0.01 if name == "cuda" else 0)
    assert torch.get_num_threads() == threads


def test_half_precision_holds_on_the_harshest_plane(backbone):
    """The CUDA engine's arithmetic, run on the CPU."""
    harsh = np.kron(np.random.default_rng(0).integers(0, 2, (1, 8, 8)), np.full((4, 4), 255)).astype(np.uint8)
    features = Network(backbone, torch.device("cpu"), torch.float16).features(torch.from_numpy(harsh))
    assert worst_error(features, torchvision_features(backbone, harsh)) < TOLERANCE["cuda"]


@pytest.mark.gpu
def test_overlapped_copies_keep_every_plane_in_its_place(backbone):
    engine = CudaEngine(backbone)
    planes = np.random.default_rng(0).integers(0, 256, (3 * engine.CHUNK_PLANES + 5, 64, 64), np.uint8)
    planes //= np.arange(1, len(planes) + 1, dtype=np.uint8)[:, None, None]
    for _ in range(5):
        assert worst_error(engine.features(planes), torchvision_features(backbone, planes)) < TOLERANCE["cuda"]


def test_without_avx2_or_a_gpu_the_engine_is_fp32():
    code = "from inspector.features.selection import *; print(resolve_engine('auto')); resolve_engine('cuda')"
    plain = os.environ | {"ATEN_CPU_CAPABILITY": "default", "CUDA_VISIBLE_DEVICES": ""}
    run = subprocess.run([sys.executable, "-c", code], env=plain, capture_output=True, text=True, check=False)
    assert run.stdout == "fp32\n"
    assert "InputError: the cuda engine needs a CUDA device" in run.stderr
