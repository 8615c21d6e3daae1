"""From ink on paper to the light that each flash band returns."""

import cv2
import numpy as np

from acquisition.patch import INKS, Box
from acquisition.simulator.randomness import Floats, generator, web_noise
from acquisition.simulator.settings import PressSettings

# Optical density of solid C, M, Y and K (columns) under red, green, blue and near infrared (rows).
_DENSITIES = np.array(
    [
        [1.30, 0.16, 0.02, 1.45],
        [0.42, 1.25, 0.09, 1.45],
        [0.18, 0.60, 1.10, 1.45],
        [0.03, 0.01, 0.00, 1.30],
    ]
)
_DOT_GAIN = 0.12  # at 50 % coverage
_FLOC_PX = 16  # the cloudiness of paper


def reflectance(coverages: list[Floats], area: Box, settings: PressSettings) -> list[Floats]:
    """For each band, relative to bare paper. Dots of different inks overlap at random, so their effects multiply."""
    paper = _paper(area, settings)
    spread = settings.mounting.ink_density * generator(settings.camera_seed, "inks").uniform(-1, 1, _DENSITIES.shape)
    absorption_of = (1 - 10 ** -(_DENSITIES * (1 + spread))).astype(np.float32)
    bands = [paper.copy() for _ in absorption_of]
    for ink, coverage, absorptions in zip(INKS, coverages, absorption_of.T, strict=True):
        midtone = coverage * (1 - coverage)  # neither bare paper nor a solid has dots
        dots = web_noise(settings.seed, f"halftone {ink}", area)
        dots *= settings.variance.halftone_grain * np.sqrt(midtone)
        dots += coverage + 4 * _DOT_GAIN * midtone
        dots.clip(0, 1, out=dots)
        for band, absorption in zip(bands, absorptions, strict=True):
            band *= 1 - absorption * dots
    return bands


def _paper(area: Box, settings: PressSettings) -> Floats:
    """Fibres a pixel wide, over fainter flocs."""
    cells = Box(area.x // _FLOC_PX - 2, area.y // _FLOC_PX - 2, area.width // _FLOC_PX + 6, area.height // _FLOC_PX + 6)
    flocs = cv2.resize(
        web_noise(settings.seed, "flocs", cells), None, fx=_FLOC_PX, fy=_FLOC_PX, interpolation=cv2.INTER_CUBIC
    )
    inside = area.moved(-cells.x * _FLOC_PX, -cells.y * _FLOC_PX)
    paper = web_noise(settings.seed, "fibres", area)
    paper += 0.4 * flocs[inside.y : inside.bottom, inside.x : inside.right]
    paper *= settings.variance.paper_texture
    paper += 1
    return paper
