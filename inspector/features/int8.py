"""VGG in 8-bit integers through oneDNN, which uses AMX, VNNI or AVX2, whichever the CPU has."""

from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from acquisition.patch import PATCH_PX, Planes
from inspector.features.backbone import GREY_MIDDLE, GREY_SPREAD, Backbone
from inspector.features.engine import POOLED_PER_CELL, Features
from inspector.features.floating import Network

# Without VNNI, pairs of products are added in 16 bits. 7-bit weights never overflow there, so all CPUs agree.
WEIGHT_LIMIT = 63
HEADROOM = 1.5  # over the strongest activation on good print; a defect that saturates is an outlier all the same
QUIET_CHANNEL_SHARE = 0.25  # a channel that good print leaves quiet may be the one that a defect wakes

Maps = NDArray[np.uint8]  # rows, columns, channels


def activation_ranges(backbone: Backbone, planes: Planes) -> list[Tensor]:
    """For each convolution, the value that each of its channels should reach at level 255."""
    network = Network(backbone, torch.device("cpu"), torch.float32)
    peaks = [maps.amax(dim=(0, 2, 3)) for maps, _ in network.activations(torch.tensor(planes))]
    return [HEADROOM * peak.clamp(min=max(QUIET_CHANNEL_SHARE * float(peak.max()), 1e-3)) for peak in peaks]


class _Convolution:
    """Convolution, ReLU and rounding in one call. Each channel's step is folded into the weights."""

    def __init__(self, weight: Tensor, bias: Tensor, padding: int, side_px: int) -> None:
        self._scales = weight.abs().amax(dim=(1, 2, 3)).clamp(min=1e-12) / WEIGHT_LIMIT
        # Each tap's rounding error is carried on to the next, so that a kernel's answer to a flat area stays true.
        running = (weight.flatten(2) / self._scales[:, None, None]).cumsum(dim=2).round()
        whole = running.diff(dim=2, prepend=torch.zeros_like(running[..., :1])).view(weight.shape)
        self.rounded_weight = whole * self._scales[:, None, None, None]
        self.bias = bias
        self._zeros = torch.zeros(len(weight), dtype=torch.int64)
        self._geometry = [1, 1], [padding, padding], [1, 1], 1
        usual_shape = [1, weight.shape[1], side_px, side_px]
        self._packed = torch.ops.onednn.qconv_prepack(
            whole.to(torch.int8), self._scales, 1.0, 0, *self._geometry, usual_shape
        )

    def __call__(self, maps: Maps) -> Maps:
        batch = torch.from_numpy(maps)[None].permute(0, 3, 1, 2)
        result: Tensor = torch.ops.onednn.qconv_pointwise(
            batch,
            1.0,
            0,
            self._packed,
            self._scales,
            self._zeros,
            self.bias,
            *self._geometry,
            1.0,
            0,
            None,
            "relu",
            [],
            "",
        )
        return result[0].permute(1, 2, 0).numpy()


def _max_pool(maps: Maps) -> Maps:
    rows, columns, channels = maps.shape
    lines = maps.reshape(rows, -1)
    pairs = cv2.max(lines[0::2], lines[1::2]).reshape(-1, 2 * channels)
    pooled = cv2.max(pairs[:, :channels], pairs[:, channels:])
    return np.asarray(pooled, np.uint8).reshape(rows // 2, columns // 2, channels)


def _sum_of_squares(maps: Maps, side: int) -> Tensor:
    rows, columns, channels = maps.shape
    lines = maps.reshape(rows, -1)
    total = np.zeros((rows // side, columns * channels), np.float32)
    for offset in range(side):
        cv2.accumulateSquare(lines[offset::side], total)
    return torch.from_numpy(total).view(rows // side, columns // side, side, channels).sum(dim=2)


class Int8Engine:
    """Each thread takes a whole plane: no thread waits for another, also when other processes want the cores."""

    name = "int8"
    device = torch.device("cpu")

    def __init__(self, backbone: Backbone, ranges: list[Tensor]) -> None:
        self._blocks: list[list[_Convolution]] = []
        self._square_steps: list[Tensor] = []
        steps = iter(limit / 255 for limit in ranges)
        step_in = torch.tensor([1 / GREY_SPREAD])
        for depth, (block, side) in enumerate(zip(backbone.grey_blocks(), POOLED_PER_CELL, strict=True)):
            self._blocks.append([])
            for weight, bias in block:
                step, first = next(steps), weight.shape[1] == 1
                scaled = weight * step_in[:, None, None] / step[:, None, None, None]
                layer = _Convolution(scaled, bias / step, padding=0 if first else 1, side_px=PATCH_PX >> depth)
                if first:  # reads levels as they are, in a frame of middle grey
                    layer.bias = layer.bias - GREY_MIDDLE * layer.rounded_weight.sum(dim=(1, 2, 3))
                self._blocks[-1].append(layer)
                step_in = step
            self._square_steps.append((step_in / side).square())
        self.batch_planes = torch.get_num_threads()
        self._threads = ThreadPoolExecutor(self.batch_planes, "int8")

    def features(self, planes: Planes) -> Features:
        threads = torch.get_num_threads()
        try:
            layers = zip(*self._threads.map(self._plane_features, planes), strict=True)
            return [torch.stack(layer) for layer in layers]
        finally:
            torch.set_num_threads(threads)

    def _plane_features(self, plane: NDArray[np.uint8]) -> Features:
        torch.set_num_threads(1)
        maps = np.pad(plane, 1, constant_values=GREY_MIDDLE)[..., None]
        features = []
        for block, side, square_step in zip(self._blocks, POOLED_PER_CELL, self._square_steps, strict=True):
            for convolution in block:
                maps = convolution(maps)
            maps = _max_pool(maps)
            features.append(_sum_of_squares(maps, side).mul_(square_step))
        return features
