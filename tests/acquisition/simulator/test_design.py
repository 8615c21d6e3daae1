import numpy as np
import pytest
from PIL import Image

from acquisition.errors import InputError
from acquisition.images import DESIGN_UM_PER_PX, write_cmyk
from acquisition.simulator.decor import wood_decor
from acquisition.simulator.design import design_planes
from acquisition.simulator.settings import PressSettings


@pytest.mark.parametrize(("rows", "columns"), [(1024, 768), (701, 333)])
def test_decor_repeats_without_a_seam(rows, columns):
    planes = wood_decor(rows, columns, 1).astype(int)
    assert planes.shape == (4, rows, columns)
    for axis in (1, 2):
        steps = np.abs(planes - np.roll(planes, 1, axis)).mean(axis=(0, 3 - axis))
        assert steps[0] <= np.quantile(steps[1:], 0.99)


def test_decor_is_a_light_brown_in_all_four_inks_with_its_grain_along_the_web():
    planes = wood_decor(1024, 768, 0).astype(int)
    cyan, magenta, yellow, black = planes.mean(axis=(1, 2))
    assert 5 < black < cyan < magenta < yellow < 160
    assert planes.std(axis=(1, 2)).min() > 5
    assert np.abs(np.diff(planes, axis=2)).mean() > 3 * np.abs(np.diff(planes, axis=1)).mean()


def test_only_the_design_seed_changes_the_decor():
    def decor(**settings):
        return design_planes(PressSettings(cameras=1, frame_width_px=256, **settings))

    assert np.array_equal(decor(seed=1), decor(seed=2))
    assert not np.array_equal(decor(), decor(design_seed=1))


def test_a_file_without_a_resolution_is_printed_pixel_for_pixel(tmp_path):
    grey = np.random.default_rng(0).integers(0, 256, (30, 20), np.uint8)
    Image.fromarray(grey).save(tmp_path / "grey.png")
    planes = design_planes(PressSettings(design=tmp_path / "grey.png"))
    assert np.array_equal(planes[3], 255 - grey)
    assert not planes[:3].any()


@pytest.mark.parametrize("dpi", [300, 600, 1200])
def test_a_file_repeats_in_both_directions_at_its_true_size(small_press, tmp_path, dpi):
    design = np.zeros((4, dpi // 10, dpi // 20), np.uint8)  # 2.54 mm along and 1.27 mm across
    design[3, : dpi // 20, : dpi // 40] = 255
    write_cmyk(tmp_path / "checks.tif", design, DESIGN_UM_PER_PX * 600 / dpi)
    frame = small_press(only={}, design=tmp_path / "checks.tif", frame_width_px=512, frame_height_px=512).capture(1, 3)
    for axis, repeat_mm in enumerate((2.54, 1.27)):
        profile = frame[3].pixels.mean(axis=1 - axis)
        period_px = 2**16 / np.abs(np.fft.rfft(profile - profile.mean(), 2**16)).argmax()
        assert period_px * 0.043 == pytest.approx(repeat_mm, rel=0.005)


def test_an_unusable_design_is_refused(small_press, tmp_path):
    with pytest.raises(InputError, match=r"missing\.tif"):
        small_press(design=tmp_path / "missing.tif")
    Image.new("1", (6000, 6000)).save(tmp_path / "coarse.png", dpi=(102, 102))
    with pytest.raises(InputError, match="35292 px is over the limit"):
        small_press(design=tmp_path / "coarse.png")
