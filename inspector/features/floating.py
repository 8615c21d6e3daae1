"""VGG in floating point: fp32 on any CPU, half precision on CUDA."""

from collections.abc import Iterator

import torch
from torch import Tensor
from torch.nn import functional

from acquisition.patch import Planes
from inspector.features.backbone import GREY_MIDDLE, GREY_SPREAD, Backbone
from inspector.features.engine import POOLED_PER_CELL, Features


class Network:
    """The layers, channels-last, in one precision on one device."""

    def __init__(self, backbone: Backbone, device: torch.device, dtype: torch.dtype) -> None:
        self.dtype = dtype
        self.blocks = [
            [
                (weight.to(device, dtype, memory_format=torch.channels_last), bias.to(device, dtype))
                for weight, bias in block
            ]
            for block in backbone.grey_blocks()
        ]

    def activations(self, planes: Tensor) -> Iterator[tuple[Tensor, bool]]:
        """The output of each convolution, and whether it ends a block, in which case it is pooled."""
        # Built from rows, columns, channel: with one channel, only the strides tell that it is channels-last.
        maps = ((planes.to(self.dtype) - GREY_MIDDLE) / GREY_SPREAD).unsqueeze(3).permute(0, 3, 1, 2)
        for block in self.blocks:
            for position, (weight, bias) in enumerate(block, start=1):
                if position < len(block):
                    maps = _convolve_and_rectify(maps, weight, bias)
                else:  # bias and ReLU commute with the pool, after which there is a quarter to do
                    maps = functional.max_pool2d(functional.conv2d(maps, weight, padding=1), 2)
                    maps = maps.add_(bias[:, None, None]).relu_()
                yield maps, position == len(block)

    def features(self, planes: Tensor) -> Features:
        pools = (maps for maps, pooled in self.activations(planes) if pooled)
        # Squared in fp32, because half precision overflows above 255.
        return [
            functional.avg_pool2d(maps.float().square(), side).permute(0, 2, 3, 1)
            for maps, side in zip(pools, POOLED_PER_CELL, strict=True)
        ]


def _convolve_and_rectify(maps: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    return functional.conv2d(maps, weight, bias, padding=1).relu_()


def _joined(chunks: list[Features]) -> Features:
    return [torch.cat(layer) for layer in zip(*chunks, strict=True)]


class Fp32Engine:
    name = "fp32"
    device = torch.device("cpu")
    batch_planes = 1

    def __init__(self, backbone: Backbone) -> None:
        self._network = Network(backbone, self.device, torch.float32)

    def features(self, planes: Planes) -> Features:
        return _joined([self._network.features(plane) for plane in torch.tensor(planes)[:, None]])


class CudaEngine:
    """Half precision. While one chunk of planes is computed, the next is copied from pinned memory."""

    name = "cuda"
    batch_planes = 128
    CHUNK_PLANES = 16

    def __init__(self, backbone: Backbone, gpu: int = 0) -> None:
        self.device = torch.device("cuda", gpu)
        torch.cuda.set_device(self.device)  # or pinning memory would open the first GPU too
        self._network = Network(backbone, self.device, torch.float16)
        self._copies = torch.cuda.Stream(self.device)  # type: ignore[no-untyped-call]

    def features(self, planes: Planes) -> Features:
        compute = torch.cuda.current_stream(self.device)
        chunks = []
        for start in range(0, len(planes), self.CHUNK_PLANES):
            chunk = planes[start : start + self.CHUNK_PLANES]
            # torch's host allocator reuses a pinned block only once the copy out of it has ended.
            pinned = torch.empty(chunk.shape, dtype=torch.uint8, pin_memory=True)
            pinned.numpy()[:] = chunk
            with torch.cuda.stream(self._copies):
                uploaded = pinned.to(self.device, non_blocking=True)
            compute.wait_stream(self._copies)
            uploaded.record_stream(compute)
            chunks.append(self._network.features(uploaded))
        return _joined(chunks)
