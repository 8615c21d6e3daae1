"""Each camera's place, scale, rotation and distortion, from the markers that all of them saw."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from acquisition.calibration.target import CODED_COLUMNS, PITCH_MM, ROWS
from acquisition.errors import InputError
from acquisition.lens import from_the_middle
from acquisition.settings import RigSettings

MOST_STRETCH = 0.003  # of the paper, across the web
CAMERA_TERMS = 5  # x, y, scale, rotation and distortion
WANDER_DEGREE, MOST_WANDER_DEGREE, WANDER_MM = 2, 12, 60  # a further term for each such length of web


class Sighting(NamedTuple):
    camera: int
    capture: int
    frame_y_px: float  # by the encoder
    column: int
    row: int
    raw: complex


class Geometry(NamedTuple):
    """`place_mm` is x + iy, and is known only against the other cameras'."""

    place_mm: complex
    turn: complex  # scale and rotation
    distortion: float
    residual_mm: float  # root mean square


def fit_geometry(rig: RigSettings, sightings: Sequence[Sighting]) -> list[Geometry]:
    """Linear least squares. The encoder gives the scale, and the print may wander and stretch as it passes."""
    camera, _, frame_y, column, row, raw = map(np.array, zip(*sightings, strict=True))
    places = np.array([complex(rig.to_px(each.x_mm), rig.to_px(each.y_mm)) for each in rig.cameras])
    nominal, pitch = places[camera] + raw + 1j * frame_y, rig.to_px(PITCH_MM)
    # The code repeats, so each marker is taken to be the one that lies nearest to where the config puts it.
    column = column + CODED_COLUMNS * np.rint((nominal.real / pitch - column) / CODED_COLUMNS)
    laps = (nominal.imag / pitch - row) / ROWS
    row = row + ROWS * np.rint(laps - np.angle(np.exp(2j * np.pi * laps).mean()) / (2 * np.pi))
    missing = pitch * (column + 1j * row) - nominal

    offsets, squares = from_the_middle(raw, rig.frame_width_px, rig.frame_height_px)
    own = np.stack([offsets**0, 1j * offsets**0, offsets, 1j * offsets, offsets * squares], axis=1)
    cameras = np.hstack([own * (camera == index)[:, None] for index in range(len(places))])
    along = 2 * (nominal.imag - nominal.imag.min()) / np.ptp(nominal.imag) - 1
    degree = min(WANDER_DEGREE + int(np.ptp(nominal.imag) / rig.to_px(WANDER_MM)), MOST_WANDER_DEGREE)
    wander = np.polynomial.legendre.legvander(along, degree)[:, 1:]
    terms = np.hstack([cameras, wander, 1j * wander, pitch * column[:, None]])
    kept = np.ones(len(raw), bool)
    for _ in range(3):  # a misread code must not count
        solution = np.linalg.lstsq(
            np.vstack([terms[kept].real, terms[kept].imag]), np.r_[missing[kept].real, missing[kept].imag]
        )[0]
        errors = np.abs(terms @ solution - missing)
        kept = errors < 6 * np.median(errors) + 0.5
    if abs(stretch := solution[-1]) > MOST_STRETCH and np.median(errors) < 1:
        raise InputError(
            f"by the encoder, the target is {abs(stretch):.1%} too {'narrow' if stretch > 0 else 'wide'}; "
            "check encoder_counts_per_mm, and that it was printed at 600 dpi without scaling"
        )
    mm_per_px, fitted = rig.um_per_px / 1000, solution[: cameras.shape[1]].reshape(-1, CAMERA_TERMS).tolist()
    return [
        Geometry(
            complex(places[index] + complex(x, y)) * mm_per_px,
            complex(1 + scale, turn),
            distortion,
            mm_per_px * float(np.sqrt(np.square(np.sort(own)[: round(0.95 * len(own))]).mean())),
        )
        for index, (x, y, scale, turn, distortion) in enumerate(fitted)
        for own in [errors[camera == index]]
    ]
