"""Choosing the patches to teach the texture model from, and those to hold out for its thresholds."""

import logging
import math
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from acquisition.errors import InputError
from acquisition.images import design_scale, resampled
from acquisition.patch import PATCH_PX, Box, Planes
from acquisition.tiling import tile
from inspector.recipe.sources import Sources, evenly
from inspector.recipe.variance import drifted, printed, printed_like

LEAST_PATCHES = 16  # on each side; fewer are made up with mirror images
MOST_DESIGN_SHARE = 0.5

log = logging.getLogger(__name__)


class Sample(NamedTuple):
    planes: Planes
    origin: str | None = None  # where in the good prints it lies, for messages


@dataclass(frozen=True)
class Samples:
    training: list[Sample]
    held_out: list[Sample]


def _from_prints(sources: Sources, files: list[Path], count: int, rng: Generator) -> tuple[list[Sample], int]:
    """At most `count` patches, and the area of all that was read."""
    samples: list[Sample] = []
    area_px = 0
    files = evenly(files, count)
    for done, file in enumerate(files):
        planes = sources.read_print(file)
        area_px += planes[0].size
        tiles = tile(*planes.shape[1:])
        share = math.ceil((count - len(samples)) / (len(files) - done))
        for index in sorted(rng.permutation(len(tiles))[:share]):
            box = tiles[index].box
            samples.append(Sample(box.cut(planes).copy(), f"{file} near x {box.x}, y {box.y} px"))
    return samples, area_px


def _from_design(design: Planes, count: int, rng: Generator) -> list[Planes]:
    """From all over the design, each a little off the grid, and on over the end of its repeat."""
    _, rows, columns = design.shape
    tiles = tile(rows, columns)
    patches = []
    for index in np.resize(rng.permutation(len(tiles)), count):
        box: Box = tiles[index].box
        x = int(np.clip(box.x + rng.integers(-32, 33), 0, columns - box.width))
        ys = box.y + rng.integers(-32, 33) + np.arange(PATCH_PX)
        patches.append(design[:, :, x : x + box.width].take(ys, axis=1, mode="wrap"))
    return patches


def _with_mirror_images(samples: list[Sample]) -> list[Sample]:
    mirrored = [Sample(np.flip(sample.planes, axes)) for axes in (1, 2, (1, 2)) for sample in samples]
    return samples + mirrored[: max(0, LEAST_PATCHES - len(samples))]


def _split_prints(sources: Sources, count: int, rng: Generator) -> tuple[list[list[Sample]], int]:
    if len(sources.good) > 1:
        halves = [_from_prints(sources, files, count, rng) for files in sources.halves()]
        return [samples for samples, _ in halves], min(area_px for _, area_px in halves)
    samples, area_px = _from_prints(sources, sources.good, 2 * count, rng)
    if len(samples) < 2:
        raise InputError(f"{sources.good[0]}: one patch is too little to teach from; give more good prints")
    log.warning("With one good print, thresholds come from its other half. Give more prints for fewer false alarms.")
    return [samples[: len(samples) // 2], samples[len(samples) // 2 :]], area_px // 2


def choose_samples(sources: Sources, patches: int, rng: Generator) -> Samples:
    """Training and held-out patches, at most half of `patches` each, never from the same print."""
    count, design = patches // 2, None
    if sources.design:
        design = resampled(sources.design.planes, design_scale(sources.design.um_per_px, sources.optics.um_per_px))
    if not sources.good:
        assert design is not None
        sides = [[Sample(printed(patch, rng)) for patch in _from_design(design, count, rng)] for _ in range(2)]
    else:
        sides, area_px = _split_prints(sources, count, rng)
        # The design stands in for as much of itself as the prints are too small to show.
        unseen = 0 if design is None else round(count * min(1 - area_px / design[0].size, MOST_DESIGN_SHARE))
        if design is not None and unseen > 0:
            for side in sides:
                rendered = printed_like(_from_design(design, unseen, rng), [sample.planes for sample in side], rng)
                kept = sorted(rng.permutation(len(side))[: count - unseen])
                side[:] = [*(side[index] for index in kept), *map(Sample, rendered)]
    return varied(sides, rng)


def varied(sides: list[list[Sample]], rng: Generator) -> Samples:
    """The training side and the held-out side, each sample as at another time."""
    return Samples(
        *([Sample(drifted(planes, rng), origin) for planes, origin in _with_mirror_images(side)] for side in sides)
    )
