import numpy as np
import pytest
import tifffile

from acquisition.errors import InputError
from acquisition.separation import Separator, write_flat_field

ROWS, COLUMNS = np.arange(528.0)[:, None], np.arange(512.0)


def inks_at(y):
    """Smooth, and different in each ink."""
    return np.stack([0.2 + 0.15 * np.sin(y / (2 + ink) + COLUMNS / 40 + ink) for ink in range(4)])


def photograph(rig, inks, band, paper=220, dark=0):
    """Beer and Lambert's law, forwards."""
    light = np.prod(np.array(rig.ink_transmission)[:, band, None, None] ** inks, axis=0)
    return np.rint(dark + (paper - dark) * light).astype(np.uint8)


def test_bands_are_corrected_aligned_and_unmixed(make_rig, tmp_path):
    darks, positions = [3, 9, 5, 12], [0, 2.3, 4.6, 6.9]
    paper = np.stack([240 - 10 * band - ROWS / 9 - COLUMNS / 20 - 8 * (ROWS % 2) for band in range(4)])
    write_flat_field(tmp_path / "flat.tif", paper.astype(np.float32))
    rig = make_rig(camera={"dark_levels": darks, "flat_field": tmp_path / "flat.tif"})
    bands = [photograph(rig, inks_at(ROWS + positions[band]), band, paper[band], darks[band]) for band in range(4)]

    planes = Separator(rig, "camera0").separate(bands, [8 - position for position in positions])

    error = np.abs(planes - 255 * inks_at(ROWS[:512] + 8))
    assert error.max() < 5  # a quarter of a pixel out of line gives more
    assert error.mean() < 0.8


def test_planes_are_not_changed_by_the_next_capture(make_rig):
    separator = Separator(make_rig(), "camera0")
    paper, black = (separator.separate([np.full((528, 512), level, np.uint8)] * 4, [0] * 4) for level in (220, 0))
    assert not paper.any()
    assert (black[3] == 255).all()


@pytest.mark.parametrize(("pixel_format", "amounts"), [("RGB8", [0.1, 0.4, 0.3, 0]), ("Mono8", [0, 0, 0, 0.3])])
def test_one_exposure_gives_the_inks_that_it_can_tell_apart(make_rig, pixel_format, amounts):
    rig = make_rig(flashes=1, pixel_format=pixel_format)
    inks = np.broadcast_to(np.array(amounts)[:, None, None], (4, 528, 512))
    bands = [photograph(rig, inks, band) for band in range(rig.bands)]
    planes = Separator(rig, "camera0").separate(bands, [0.5] * rig.bands)
    assert np.abs(planes - 255 * inks[:, :512]).max() < 2


@pytest.mark.parametrize(
    ("write", "complaint"),
    [
        (lambda path: None, "No such file"),
        (lambda path: path.write_text("flat"), "damaged flat field"),
        (lambda path: tifffile.imwrite(path, np.zeros((528, 512), np.uint16)), "4 bands, 512 × 528 px"),
        (lambda path: write_flat_field(path, np.zeros((4, 528, 512), np.float32)), "too dark"),
    ],
)
def test_a_bad_flat_field_is_named(make_rig, tmp_path, write, complaint):
    write(tmp_path / "flat.tif")
    with pytest.raises(InputError, match=f"flat.tif: .*{complaint}"):
        Separator(make_rig(camera={"flat_field": tmp_path / "flat.tif"}), "camera0")
