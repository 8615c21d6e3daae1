"""How one camera sees darkness, bare paper and each ink."""

from collections.abc import Iterable, Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from acquisition.calibration.geometry import Sighting
from acquisition.calibration.target import LEVELS, PITCH_MM, patch_after
from acquisition.errors import InputError
from acquisition.flashes import FlashGroup
from acquisition.frames import Band
from acquisition.patch import INKS
from acquisition.settings import RigSettings, Transmissions

MOST_DARK_LEVEL, LEAST_PAPER_LEVEL, MOST_CLIPPED_SHARE = 40, 80, 0.002
MOST_PAPER_CHANGE = 0.06  # between captures, in blocks of 16 px
SAMPLE_PX = 12  # each way from a patch's middle
LEAST_DENSITY = 0.8  # of each solid, in its own band
_WAVES = {4: [0, 1, 2, 3], 3: [0, 1, 2], 1: [1]}  # which of red, green, blue and infrared so many bands are

Levels = NDArray[np.float32]


def dark_levels(groups: Sequence[FlashGroup]) -> list[float]:
    levels = np.mean([[band[::4, ::4].mean() for band in group.bands] for group in groups], axis=0)
    if levels.max() > MOST_DARK_LEVEL:
        raise InputError(f"its dark captures read {levels.max():.0f} levels; cap the lens, and lower the black level")
    return [round(float(level), 2) for level in levels]


def mean_levels(captures: Iterable[Iterable[Band]]) -> Levels:
    return np.asarray(np.mean([list(bands) for bands in captures], axis=0, dtype=np.float32))


def paper_levels(groups: Sequence[FlashGroup], dark: list[float], columns: slice) -> Levels:
    """`columns` are those that surely show the web."""
    paper = mean_levels(group.bands for group in groups)
    coarse = [
        [
            cv2.resize(band, None, None, 1 / 16, 1 / 16, cv2.INTER_AREA) / max(band[::8].mean(), 1)
            for band in group.bands
        ]
        for group in groups
    ]
    for band, (levels, own_dark) in enumerate(zip(paper, dark, strict=True)):
        if (level := np.median(levels[::8, ::8]) - own_dark) < LEAST_PAPER_LEVEL:
            raise InputError(
                f"paper reads only {level:.0f} levels in band {band}; raise the exposure, or check that lamp"
            )
        if cv2.blur(levels[:, columns], (8, 8)).min() - own_dark < level / 3:
            raise InputError(f"a part of its view is dark in band {band}; clear and clean it, and check that lamp")
        if np.mean(groups[0].bands[band] == 255) > MOST_CLIPPED_SHARE:
            raise InputError(f"paper is overexposed in band {band}; lower the exposure until it reads about 220")
    if np.quantile(np.std(coarse, axis=0), 0.95) > MOST_PAPER_CHANGE:
        raise InputError("its captures of paper differ from each other; run unprinted paper")
    return paper


def _patch_densities(
    rig: RigSettings, groups: Sequence[FlashGroup], sightings: Sequence[Sighting], dark: list[float], paper: Levels
) -> NDArray[np.float64]:
    """Level, ink and band."""
    found: dict[tuple[int, int], list[list[float]]] = {}
    for sighting in sightings:
        group, middle, densities = groups[sighting.capture], sighting.raw + rig.to_px(PITCH_MM) * (0.5 + 0.5j), []
        for index, (band, y_px) in enumerate((band, frame.y_px) for frame in group.frames for band in frame.bands):
            x, y = round(middle.real), round(middle.imag + sighting.frame_y_px - y_px)
            area = np.s_[y - SAMPLE_PX : y + SAMPLE_PX, x - SAMPLE_PX : x + SAMPLE_PX]
            if band[area].size == 4 * SAMPLE_PX**2:
                densities.append(
                    np.log((paper[index][area].mean() - dark[index]) / max(band[area].mean() - dark[index], 0.5))
                )
        if len(densities) == rig.bands:
            found.setdefault(patch_after(sighting.column, sighting.row), []).append(densities)
    if len(found) < len(INKS) * len(LEVELS):
        raise InputError("it did not see every patch of the target; record more of it")
    return np.array([[np.median(found[ink, level], axis=0) for ink in range(len(INKS))] for level in LEVELS])


def ink_transmission(
    rig: RigSettings, groups: Sequence[FlashGroup], sightings: Sequence[Sighting], dark: list[float], paper: Levels
) -> tuple[Transmissions, float]:
    """Of the solids. Also the cross-talk that is left in the tints, whose dots do not mix as densities do."""
    tints, solids = _patch_densities(rig, groups, sightings, dark, paper)
    told_apart = [3] if rig.bands == 1 else list(range(rig.bands))
    densities = -np.log(np.array(rig.ink_transmission))
    for band, ink in enumerate(told_apart):
        if solids[ink, band] < LEAST_DENSITY:
            raise InputError(
                f"solid {INKS[ink]} is too pale in band {band}; check that the target was printed without colour "
                "management, and that the bands are red, green, blue and infrared in that order"
            )
        densities[ink, _WAVES[rig.bands]] = solids[ink].clip(min=0)
    amounts = np.linalg.solve(densities[told_apart][:, _WAVES[rig.bands]].T, tints[told_apart].T)
    c, m, y, k = map(tuple, np.exp(-densities).round(4).clip(1e-4, 1).tolist())
    return (c, m, y, k), round(float(np.abs(amounts - np.diag(amounts.diagonal())).max()), 3)
