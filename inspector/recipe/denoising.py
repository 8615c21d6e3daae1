"""A print without its grain. The next print has another, and would be aligned and fitted to this one's."""

from itertools import pairwise

import cv2
import numpy as np

from acquisition.patch import Planes, to_planes
from inspector.detectors.comparison.arrays import Floats, blurred, floats

BLURS_PX = (0.8, 1.6, 3.2, 6.4)  # each ends a band of detail
WINDOWS_PX = (1.5, 2.5, 4, 7)  # over which a band's energy is measured
BLOCK_PX = 48  # over which the grain is, as it depends on the tone
GRAIN_PX = 0.7  # the camera blurs it too
MEDIAN_TO_MEAN = 1.3
DOUBT = 2.5  # in so small a window, grain alone may have this many times its usual energy
WIDER = 4  # a window this much wider measures faint, even texture
LINE_PX, LINE_DOUBT = 4.0, 2.0  # the blur along a faint line, and its doubt


def _bands(plane: Floats) -> tuple[list[Floats], Floats]:
    steps = [plane, *(blurred(plane, blur_px) for blur_px in BLURS_PX)]
    return [finer - coarser for finer, coarser in pairwise(steps)], steps[-1]


def _grain(finest_energy: Floats) -> Floats:
    """The median of each block. Lens and dots blur the design, so the finest band holds little of it."""
    rows, columns = finest_energy.shape
    down, across = max(1, rows // BLOCK_PX), max(1, columns // BLOCK_PX)
    some = cv2.resize(finest_energy, (12 * across, 12 * down), interpolation=cv2.INTER_NEAREST)
    return floats(cv2.resize(np.median(some.reshape(down, 12, across, 12), axis=(1, 3)), (columns, rows)))


def _faint_lines(removed: Floats) -> Floats:
    """Those along the rows. A round window drowns them in grain, but the comparison would miss them."""
    along = floats(cv2.GaussianBlur(removed, (0, 1), LINE_PX))
    energy = floats(cv2.GaussianBlur(np.square(along), (0, 0), 2 * LINE_PX, sigmaY=1)) + 1e-6
    return floats(along * (1 - LINE_DOUBT * _grain(energy) / energy).clip(min=0))


def denoised(planes: Planes) -> Planes:
    """A Wiener filter for each band and place, so that sharp features stay sharp."""
    impulse = np.zeros((65, 65), np.float32)
    impulse[32, 32] = 1
    shares = [float(np.square(band).sum()) for band in _bands(blurred(impulse, GRAIN_PX))[0]]
    result = []
    for plane in planes:
        bands, rest = _bands(floats(plane))
        energies = [blurred(np.square(band), window) + 1e-6 for band, window in zip(bands, WINDOWS_PX, strict=True)]
        grain = MEDIAN_TO_MEAN * _grain(energies[0]) / shares[0]
        for band, energy, window, share in zip(bands, energies, WINDOWS_PX, shares, strict=True):
            # Held down, or a sharp feature would keep the grain around it.
            even = cv2.blur(np.minimum(energy, 2 * DOUBT * share * grain), (round(3 * WIDER * window),) * 2)
            rest += band * (1 - share * grain / np.maximum(energy / DOUBT, even)).clip(min=0)
        rest += _faint_lines(floats(plane.T - rest.T)).T
        rest += _faint_lines(plane - rest)
        result.append(to_planes(rest))
    return np.stack(result)
