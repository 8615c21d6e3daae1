import numpy as np
import pytest
import tifffile
from PIL import Image as Pillow

from acquisition.errors import InputError
from acquisition.images import design_scale, image_files, read_image, resampled, write_cmyk

PLANES = np.random.default_rng(0).integers(0, 256, (4, 30, 40), np.uint8)
PIXELS = np.moveaxis(PLANES, 0, 2)


def test_cmyk_and_its_resolution_come_back(tmp_path):
    write_cmyk(tmp_path / "a.tif", PLANES, 43)
    image = read_image(tmp_path / "a.tif")
    assert np.array_equal(image.planes, PLANES)
    assert (image.mode, image.um_per_px) == ("CMYK", pytest.approx((43, 43)))


@pytest.mark.parametrize(
    ("data", "options"),
    [
        (PIXELS.astype(np.uint16) * 257, {}),
        (PLANES, {"planarconfig": "separate"}),
        (PLANES.astype(np.uint16) * 257, {"planarconfig": "separate", "compression": "lzw"}),
        (PIXELS, {"compression": "zlib", "tile": (16, 16)}),
        (PIXELS, {"bigtiff": True}),
    ],
    ids=["16 bit", "planar", "16 bit planar", "tiled", "BigTIFF"],
)
def test_every_lossless_form_gives_the_same_planes(tmp_path, data, options):
    tifffile.imwrite(tmp_path / "a.tif", data, photometric="separated", **options)
    assert np.array_equal(read_image(tmp_path / "a.tif").planes, PLANES)


@pytest.mark.parametrize("pixels", [PLANES[0], PLANES[0].astype(np.uint16) * 257], ids=["8 bit", "16 bit"])
def test_grey_is_black_ink(tmp_path, pixels):
    Pillow.fromarray(pixels).save(tmp_path / "a.png", dpi=(72, 72))
    image = read_image(tmp_path / "a.png")
    assert np.array_equal(image.planes, 255 - PLANES[:1])
    assert (image.mode, image.um_per_px) == ("grey", None)


def test_a_tiff_in_which_0_is_white_is_not_inverted(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", PLANES[0].astype(np.uint16) * 257, photometric="miniswhite")
    assert np.array_equal(read_image(tmp_path / "a.tif").planes, PLANES[:1])


def test_rgb_is_separated_and_transparency_is_paper(tmp_path):
    Pillow.fromarray(np.array([[[0, 255, 255, 255], [0, 0, 0, 0]]], np.uint8)).save(tmp_path / "a.png")
    assert read_image(tmp_path / "a.png").planes[:, 0].T.tolist() == [[255, 0, 0, 0], [0, 0, 0, 0]]


def test_a_design_of_unequal_resolution_gets_square_pixels(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", PIXELS, photometric="separated", resolution=(600, 1200))
    design = read_image(tmp_path / "a.tif")
    assert resampled(design.planes, design_scale(design.um_per_px, (25_400 / 600,) * 2)).shape == (4, 15, 40)


def cut_short(path):
    write_cmyk(path, PLANES, 43)
    path.write_bytes(path.read_bytes()[:2000])


@pytest.mark.parametrize(
    ("write", "cause"),
    [
        (lambda path: None, "No such file"),
        (lambda path: path.write_text("hello"), "not an image"),
        (cut_short, "damaged"),
        (lambda path: tifffile.imwrite(path, PLANES[:2], photometric="minisblack"), "several pages"),
        (lambda path: tifffile.imwrite(path, PLANES[0].astype(np.float32)), "32-bit"),
        (lambda path: tifffile.imwrite(path, shape=(40_000, 40_000), dtype=np.uint8), "over the limit"),
    ],
)
def test_a_bad_file_is_named_with_its_cause(tmp_path, write, cause):
    write(tmp_path / "a.tif")
    with pytest.raises(InputError, match=rf"a\.tif: .*{cause}"):
        read_image(tmp_path / "a.tif")


def test_a_folder_gives_its_images_at_any_depth_and_no_strays(tmp_path):
    (tmp_path / "später").mkdir()
    for name in ("B 1.TIF", "später/a.png", "._B 1.TIF", "Thumbs.db"):
        (tmp_path / name).touch()
    assert image_files(tmp_path) == [tmp_path / "B 1.TIF", tmp_path / "später/a.png"]


def test_linked_folders_and_unreadable_formats_are_not_passed_over(tmp_path):
    for name in ("prints", "elsewhere"):
        (tmp_path / name).mkdir()
    for name in ("prints/a.pdf", "elsewhere/b.tif"):
        (tmp_path / name).touch()
    (tmp_path / "prints/more").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "prints/loop").symlink_to(tmp_path / "prints")
    assert image_files(tmp_path / "prints") == [tmp_path / "prints/a.pdf", tmp_path / "prints/more/b.tif"]
