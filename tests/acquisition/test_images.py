import numpy as np
import pikepdf
import pytest
import tifffile
from PIL import Image as Pillow
from PIL import ImageCms, ImageOps

from acquisition.errors import InputError
from acquisition.images import design_scale, image_files, open_raster, read_image, resampled, write_cmyk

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
        (PLANES, {"planarconfig": "separate", "compression": "lzw", "tile": (16, 16)}),
        (PIXELS.astype(np.uint16) * 257, {"byteorder": ">", "rowsperstrip": 7}),
        (
            np.dstack([PIXELS, PLANES[0]]),
            {"extrasamples": ["unspecified"], "compression": "packbits", "rowsperstrip": 7},
        ),
    ],
    ids=["16 bit", "planar", "16 bit planar", "tiled", "BigTIFF", "planar tiles", "Motorola", "spot channel"],
)
def test_every_lossless_form_gives_the_same_planes(tmp_path, monkeypatch, data, options):
    monkeypatch.setattr("acquisition.images.raster.BAND_PX", 400)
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


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_file_is_turned_upright_with_its_resolution(tmp_path, orientation):
    stored = Pillow.fromarray(PLANES[0])
    stored.getexif()[274] = orientation
    upright = 255 - np.asarray(ImageOps.exif_transpose(stored))
    stored.save(tmp_path / "a.png", exif=stored.getexif(), dpi=(254, 508))
    tifffile.imwrite(
        tmp_path / "a.tif",
        PLANES[0],
        resolution=(100, 200),
        resolutionunit="centimeter",
        extratags=[(274, "H", 1, orientation)],
    )
    for image in map(read_image, tmp_path.iterdir()):
        assert np.array_equal(image.planes[0], upright)
        assert image.um_per_px == pytest.approx((100, 50) if orientation < 5 else (50, 100))


def test_lab_is_separated_like_the_rgb_that_it_stands_for(tmp_path):
    rgb = Pillow.fromarray(PIXELS[..., :3] // 2 + 90)
    rgb.save(tmp_path / "rgb.png")
    ImageCms.profileToProfile(
        rgb, ImageCms.createProfile("sRGB"), ImageCms.createProfile("LAB"), outputMode="LAB"
    ).save(tmp_path / "lab.tif")
    assert (
        np.abs(read_image(tmp_path / "lab.tif").planes.astype(int) - read_image(tmp_path / "rgb.png").planes).max() <= 4
    )
    with open_raster(tmp_path / "lab.tif") as raster:
        assert raster.notes == ["is Lab, and is separated into CMYK without the press's profile"]


def test_a_folder_with_a_file_for_each_ink_is_one_design(tmp_path):
    halftones = PLANES > 127
    Pillow.fromarray(~halftones[0]).save(tmp_path / "Eiche M 2 (Cyan).TIF", compression="group4")
    tifffile.imwrite(tmp_path / "Eiche M 2_M.tif", halftones[1], photometric="miniswhite", rowsperstrip=7)
    Pillow.fromarray(255 - PLANES[2]).save(tmp_path / "Eiche M 2 yellow.png")
    (tmp_path / "Thumbs.db").touch()
    tifffile.imwrite(tmp_path / "Eiche 2.5 m (PANTONE Black C).tif", PLANES[3])
    with pytest.raises(InputError, match="no file for ink K"):
        read_image(tmp_path)
    tifffile.imwrite(tmp_path / "Eiche M 2.K1.tif", PLANES[3], photometric="miniswhite")
    assert np.array_equal(read_image(tmp_path).planes, [*255 * halftones[:2], *PLANES[2:]])


@pytest.mark.parametrize("more", [b"", b"0 0 0 1 k 0 0 1.2 1.2 re f"], ids=["an image alone", "with a shape"])
def test_a_pdf_keeps_its_cmyk_values_or_says_that_it_does_not(tmp_path, more):
    pixels = PIXELS[:3, :4].repeat(10, 0).repeat(10, 1)
    with pikepdf.new() as pdf:
        page = pdf.add_blank_page(page_size=(4.8, 3.6))
        keys = {"Subtype": "/Image", "ColorSpace": "/DeviceCMYK"}
        image = pdf.make_stream(
            pixels.tobytes(), Width=40, Height=30, BitsPerComponent=8, **{k: pikepdf.Name(v) for k, v in keys.items()}
        )
        page.Resources = pikepdf.Dictionary(XObject=pikepdf.Dictionary(Im=image))
        page.Contents = pdf.make_stream(b"q 4.8 0 0 3.6 0 0 cm /Im Do Q " + more)
        pdf.save(tmp_path / "a.pdf")
    design = read_image(tmp_path / "a.pdf")
    assert (design.planes.shape, design.um_per_px) == ((4, 30, 40), pytest.approx((25_400 / 600,) * 2))
    with open_raster(tmp_path / "a.pdf") as raster:
        assert ("loses its CMYK values" in raster.notes[0]) == bool(more)
    assert design.planes[:, 21:, :9].min() > 60 if more else np.array_equal(design.planes, np.moveaxis(pixels, 2, 0))


def cut_short(path):
    write_cmyk(path, PLANES, 43)
    path.write_bytes(path.read_bytes()[:2000])


@pytest.mark.parametrize(
    ("write", "cause"),
    [
        (lambda path: None, "No such file"),
        (lambda path: path.write_text("hello"), "not an image"),
        (cut_short, "cut short"),
        (lambda path: path.write_bytes(b"%PDF-1.7 and no more"), "damaged"),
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
