import struct
from itertools import product

import numpy as np
import pytest
from PIL import ImageCms

from acquisition.errors import InputError
from acquisition.patch import InkReading
from inspector.line.colour import PressProfile
from inspector.line.density import DensityTrend
from inspector.recipe.loading import Recipe
from tests.line_kit import place, two_lanes
from tests.print_kit import first_patch, printed


def linear_profile():
    """ICC version 2, for CMYK. Solid black takes 80 from L*, and solid magenta adds 50 to a*."""
    corners = [(652.8 * (100 - 80 * k), 256 * (128 + 50 * m), 256 * 128) for _, m, _, k in product((0, 1), repeat=4)]
    tables = np.concatenate([[0, 65535] * 4, np.ravel(corners).round(), [0, 65535] * 3]).astype(">u2").tobytes()
    lut = b"mft2" + struct.pack(">4x4B9i2H", 4, 3, 2, 0, *(65536 * np.eye(3, dtype=int).ravel()), 2, 2) + tables
    header = struct.pack(
        ">I4xI12s12x4s28x3i48x", 144 + len(lut), 2 << 24, b"prtrCMYKLab ", b"acsp", 63190, 65536, 54061
    )
    return header + struct.pack(">I4s2I", 1, b"A2B0", 144, len(lut)) + lut


def readings(magenta_change):
    return [InkReading(design=0.5, expected=0.6, seen=0.6 + change) for change in (0, magenta_change, 0, 0)]


@pytest.mark.parametrize(("with_profile", "delta_es"), [(False, [None, None]), (True, [5, 0])])
def test_each_strip_has_its_mean_change_since_the_last_event(tmp_path, with_profile, delta_es):
    (tmp_path / "press.icc").write_bytes(linear_profile())
    trend = DensityTrend(two_lanes(profile=tmp_path / "press.icc" if with_profile else None))
    for camera, row, change in ("right", 0, 0), ("left", 0, -0.05), ("left", 1, -0.15):
        trend.add(camera, place(camera, row).core_px, readings(change))
    left, right = trend.take()
    assert (left.box_mm, left.change) == ((0, 0, 50, 100), {"C": 0, "M": -0.1, "Y": 0, "K": 0})
    assert [left.delta_e, right.delta_e] == pytest.approx(delta_es, abs=0.05)
    assert trend.take() == []


def test_a_fade_shows_in_the_readings_before_it_is_a_defect(job):
    fade = {"kind": "drift", "ink": "M", "y_mm": 50, "size_mm": 120, "strength": 0.92}
    patches = [first_patch(printed(job, 1, placed)[0][0]) for placed in ([], [fade])]
    clean, faded = Recipe(job / "recipe").detector().inspect(patches, [None, None])
    changes = [after.seen / before.seen - 1 for before, after in zip(clean.inks, faded.inks, strict=True)]
    assert faded.findings == []
    assert changes == pytest.approx([0, -0.07, 0, 0], abs=0.025)


@pytest.mark.parametrize(
    "content",
    [b"", linear_profile()[:200], ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()],
    ids=["empty", "cut short", "RGB"],
)
def test_a_wrong_profile_is_refused(tmp_path, content):
    (tmp_path / "press.icc").write_bytes(content)
    with pytest.raises(InputError, match=r"press\.icc: not a whole ICC profile for CMYK"):
        PressProfile(tmp_path / "press.icc")
