"""The trend of each ink's density and register, in strips across the web."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from acquisition.patch import INKS, PATCH_PX, Box, InkReading
from inspector.config import LineConfig
from inspector.line.colour import PressProfile
from inspector.outputs.events import Strip, to_mm


@dataclass
class _Sums:
    box_px: Box
    patches: int
    shares: NDArray[np.float64]  # each ink's coverage in the design, and its change
    registers_px: NDArray[np.float64]  # of each ink: x, y, and the patches that showed them


class DensityTrend:
    """A strip is one column of patches. Their mean takes out the jitter of the flashes."""

    def __init__(self, config: LineConfig) -> None:
        self._mm_per_px = config.rig.um_per_px / 1000
        self._lanes_px = {name: config.rig.lane_px(name) for name in config.camera_names}
        self._profile = PressProfile(config.profile) if config.profile else None
        self._sums: dict[tuple[int, str], _Sums] = {}

    def add(self, camera: str, core_px: Box, readings: Sequence[InkReading]) -> None:
        left, right = self._lanes_px[camera]
        if len(readings) == len(INKS) and left <= core_px.x < right:
            key = (core_px.x + core_px.width // 2) // (PATCH_PX // 4), camera
            sums = self._sums.setdefault(key, _Sums(core_px, 0, np.zeros((len(INKS), 2)), np.zeros((len(INKS), 3))))
            sums.box_px, sums.patches = sums.box_px.union(core_px), sums.patches + 1
            sums.shares += [(each.design, each.seen - each.expected) for each in readings]
            sums.registers_px += [(*each.register_px, 1) if each.register_px else (0, 0, 0) for each in readings]

    def take(self) -> list[Strip]:
        """From left to right, over what was added since the last call."""
        if not self._sums:
            return []
        ordered, self._sums = sorted(self._sums.items()), {}
        designs, changes = np.stack([sums.shares.T / sums.patches for _, sums in ordered], axis=1)
        delta_es = self._profile.delta_e(designs, designs + changes) if self._profile else [None] * len(ordered)
        return [
            Strip(
                camera=camera,
                box_mm=to_mm(sums.box_px, self._mm_per_px),
                change=dict(zip(INKS, change.round(4).tolist(), strict=True)),
                delta_e=delta_e,
                register_mm={
                    ink: (round(x / patches * self._mm_per_px, 4), round(y / patches * self._mm_per_px, 4))
                    for ink, (x, y, patches) in zip(INKS, sums.registers_px.tolist(), strict=True)
                    if patches
                },
            )
            for ((_, camera), sums), change, delta_e in zip(ordered, changes, delta_es, strict=True)
        ]
