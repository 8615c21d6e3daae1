"""The printed target: coded black markers, with a patch of one ink between each four."""

from math import ceil

import cv2
import numpy as np

from acquisition.frames import Band
from acquisition.images import DESIGN_UM_PER_PX
from acquisition.patch import INKS, Planes

PITCH_PX, MARKER_PX, PATCH_PX = 144, 72, 56
ROWS, CODED_COLUMNS = 4, 250
PITCH_MM = PITCH_PX * DESIGN_UM_PER_PX / 1000
LEVELS = (128, 255)  # a tint, and the solid

_CODES = cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_4X4_1000)


def patch_after(column: int, row: int) -> tuple[int, int]:
    """The ink and the level of the patch that lies half a pitch to the right of a marker, and half a pitch on."""
    return row % len(INKS), LEVELS[column % len(LEVELS)]


def target(width_mm: float) -> Planes:
    """One repeat at 600 dpi. The marker of column 0 and row 0 lies a quarter of a pitch from the corner."""
    columns = ceil(width_mm / PITCH_MM)
    planes = np.zeros((len(INKS), ROWS * PITCH_PX, columns * PITCH_PX), np.uint8)
    for column, row in np.ndindex(columns, ROWS):
        cell = planes[:, row * PITCH_PX : (row + 1) * PITCH_PX, column * PITCH_PX : (column + 1) * PITCH_PX]
        cell[3, :MARKER_PX, :MARKER_PX] = 255 - _CODES.generateImageMarker(
            column % CODED_COLUMNS * ROWS + row, MARKER_PX
        )
        (ink, level), start = patch_after(column, row), (PITCH_PX + MARKER_PX - PATCH_PX) // 2
        cell[ink, start : start + PATCH_PX, start : start + PATCH_PX] = level
    return planes


def find_markers(band: Band) -> list[tuple[int, int, complex]]:
    """Each one's coded column, its row and its middle, which ink that spreads does not move."""
    settings = cv2.aruco.DetectorParameters()
    settings.cornerRefinementMethod = cv2.aruco.CORNER_REFINE_SUBPIX
    settings.errorCorrectionRate, settings.minDistanceToBorder = 0, 8
    corners, codes, _ = cv2.aruco.ArucoDetector(_CODES, settings).detectMarkers(band)
    found = zip(np.ravel(codes).tolist() if corners else [], corners, strict=True)
    return [
        (int(code) // ROWS, int(code) % ROWS, complex(*np.reshape(own, (4, 2)).mean(axis=0))) for code, own in found
    ]
