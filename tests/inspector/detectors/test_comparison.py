"""The cascade on prints from the virtual press, through files."""

from itertools import count

import cv2
import numpy as np
import pytest
from PIL import Image as Pillow

from acquisition.commissioning import save_prints
from acquisition.errors import InputError
from acquisition.images import DESIGN_UM_PER_PX, Image, read_image, write_cmyk
from acquisition.patch import Box, to_planes
from acquisition.simulator.decor import wood_decor
from acquisition.simulator.press import Press
from acquisition.simulator.settings import PressSettings
from inspector.demo.preparation import commission, flat_fielded_rig, write_toml
from inspector.demo.scoring import locates
from inspector.inspection import Inspector
from inspector.progress import silently
from inspector.recipe.teaching import Lesson, teach

NUMBERS = count()


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    folder = tmp_path_factory.mktemp("job")
    commission(folder, {}, Lesson(), silently)
    teach(Lesson(design=folder / "design.tif"), folder / "untaught")
    return folder


def printed(job, captures=1, placed=(), seed=5):
    """The files of one camera's captures, and the truth."""
    folder = job / f"prints{next(NUMBERS)}"
    press = {"design": str(job / "design.tif"), "cameras": 1, "seed": seed, "defects": {"placed": list(placed)}}
    rig = flat_fielded_rig(write_toml(job / "trial.toml", press), triggered=False)
    return save_prints(rig, "camera0", folder, captures), Press(PressSettings(**press)).defects_between(0, 1000)


def inspected(recipe, files):
    return [each.result for each in Inspector(recipe).inspect_paths(files)]


@pytest.mark.parametrize("recipe", ["recipe", "untaught"])
def test_clean_prints_are_good_from_any_point_of_the_repeat(job, recipe):
    assert [result.verdict for result in inspected(job / recipe, printed(job, 5)[0])] == ["good"] * 5


@pytest.mark.parametrize("recipe", ["recipe", "untaught"])
@pytest.mark.parametrize(
    ("fault", "kind"),
    [
        ({"kind": "speck"}, "spot"),
        ({"kind": "drop", "ink": "C", "size_mm": 0.3}, "spot"),
        ({"kind": "void", "ink": "Y", "size_mm": 0.5}, "void"),
        ({"kind": "turtle", "ink": "M", "size_mm": 2}, "line"),
        ({"kind": "smear", "ink": "C", "size_mm": 3}, "smear"),
        ({"kind": "nozzle", "ink": "M", "size_mm": 15}, "nozzle"),
        ({"kind": "banding", "ink": "M", "size_mm": 1, "strength": 0.7}, "banding"),
    ],
    ids=lambda value: value["kind"] if isinstance(value, dict) else "",
)
def test_a_fault_on_the_seam_of_two_patches_is_one_report_with_its_kind_and_ink(job, recipe, fault, kind):
    files, (truth,) = printed(job, placed=[{"x_mm": 21.6, "y_mm": 11} | fault])
    (defect,) = inspected(job / recipe, files)[0].defects
    assert (defect.kind, defect.ink) == (kind, truth.ink)
    assert locates(defect.box_px.moved(0, 7), Box(*(round(mm / 0.043) for mm in truth.box_mm)))
    if kind == "nozzle":
        assert round(1000 * defect.design_x_mm / DESIGN_UM_PER_PX) == truth.nozzle


def test_a_slow_magenta_fade_is_never_learned(job):
    fade = {"kind": "drift", "ink": "M", "y_mm": 200, "size_mm": 400, "ramp_mm": 250, "strength": 0.7}
    results = inspected(job / "recipe", printed(job, 13, [fade])[0])
    assert results[0].verdict == "good"
    assert [(defect.kind, defect.ink) for result in results[-2:] for defect in result.defects] == [("drift", "M")] * 2


def test_an_ink_out_of_register_is_named(job):
    shift = {"kind": "misregistration", "ink": "C", "y_mm": 50, "size_mm": 100, "shift_mm": [0.2, 0]}
    (defect,) = inspected(job / "recipe", printed(job, 2, [shift])[0])[1].defects
    assert (defect.kind, defect.ink) == ("misregistration", "C")


def test_a_nozzle_that_is_dead_in_every_teaching_print_is_still_a_defect(job, caplog):
    dead = {"kind": "nozzle", "ink": "M", "x_mm": 10, "y_mm": 500, "size_mm": 1000}
    teach(Lesson(design=job / "design.tif", good=printed(job, 6, [dead], seed=1)[0][0].parent), job / "spoiled")
    assert "has a defect (nozzle, ink M)" in caplog.text
    (defect,) = inspected(job / "spoiled", printed(job, 1, [dead])[0])[0].defects
    assert (defect.kind, defect.ink) == ("nozzle", "M")


@pytest.mark.parametrize("recipe", ["recipe", "untaught"])
@pytest.mark.parametrize("spoil", ["mirrored", "blank", "flat", "noise", "C", "M", "Y"])
def test_another_design_or_a_missing_ink_is_never_good(job, recipe, spoil):
    planes = read_image(next((job / "good").iterdir())).planes[:, :512, :512].copy()
    if spoil == "mirrored":
        planes = planes[:, :, ::-1]
    elif spoil in "CMY":
        planes["CMY".index(spoil)] = 0
    else:
        spread = 5 * (spoil == "noise")
        means = planes.mean(axis=(1, 2), keepdims=True) * (spoil != "blank")
        planes = to_planes(np.random.default_rng(0).normal(means, spread, planes.shape))
    result = Inspector(job / recipe).inspect_image(Image(planes, "CMYK", (43, 43))).result
    assert result.verdict == "defective"
    assert result.defects[0].box_px == (0, 0, 512, 512)


@pytest.mark.parametrize("recipe", ["recipe", "untaught"])
@pytest.mark.parametrize("columns", [100, 256, 400])
def test_a_defect_over_much_of_a_patch_does_not_pass_for_its_noise(job, recipe, columns):
    planes = read_image(next((job / "good").iterdir())).planes[:, :512, :512].copy()
    planes[0, :, :columns] += 12
    assert Inspector(job / recipe).inspect_image(Image(planes, "CMYK", (43, 43))).result.verdict == "defective"


def test_prints_of_another_design_are_refused_for_teaching(job):
    write_cmyk(job / "other.tif", wood_decor(1024, 1024, seed=9), DESIGN_UM_PER_PX)
    with pytest.raises(InputError, match="does not show the design"):
        teach(Lesson(design=job / "other.tif", good=printed(job, 2)[0][0].parent), job / "none")


def test_a_design_of_another_resolution_serves_as_well(job):
    finer = np.stack([cv2.resize(plane, None, fx=1, fy=2) for plane in read_image(job / "design.tif").planes])
    Pillow.fromarray(np.moveaxis(finer, 0, 2), "CMYK").save(job / "finer.tif", dpi=(600, 1200))
    teach(Lesson(design=job / "finer.tif"), job / "finer")
    files, _ = printed(job, 2, [{"kind": "drop", "x_mm": 10, "y_mm": 30}])
    assert [len(result.defects) for result in inspected(job / "finer", files)] == [0, 1]


def test_a_smallest_size_leaves_smaller_defects_out(job):
    teach(Lesson(design=job / "design.tif", min_size_mm=0.5), job / "coarse")
    files, _ = printed(job, 1, [{"kind": "speck", "x_mm": 5, "y_mm": 5}, {"kind": "square", "x_mm": 9, "y_mm": 9}])
    assert [len(inspected(job / recipe, files)[0].defects) for recipe in ("untaught", "coarse")] == [2, 1]


def test_line_work_with_a_design_for_each_print(tmp_path):
    rng = np.random.default_rng(0)
    for name in ("designs", "prints"):
        (tmp_path / name).mkdir()
    for name in ("a", "b", "stranger"):
        design = np.full((600, 600), 255, np.uint8)
        for _ in range(25):
            cv2.line(design, *rng.integers(0, 600, (2, 2)).tolist(), 0, 9)
        design[280:320, 280:320] = 255
        ragged = cv2.GaussianBlur(np.roll(design, 3, axis=1) + rng.normal(0, 30, design.shape), (0, 0), 1.2) > 140
        ragged[297:303, 297:303] = name != "b"
        Pillow.fromarray(ragged).save(tmp_path / "prints" / f"{name}.png")
        if name != "stranger":
            Pillow.fromarray(design).save(tmp_path / "designs" / f"{name}.tif")
    teach(Lesson(design=tmp_path / "designs/a.tif"), tmp_path / "recipe")
    inspector = Inspector(tmp_path / "recipe", designs=tmp_path / "designs")
    a, b, stranger = (each.result for each in inspector.inspect_paths([tmp_path / "prints"]))
    assert (a.verdict, stranger.cause) == ("good", "--designs holds no files named stranger")
    assert [locates(defect.box_px, Box(297, 297, 6, 6)) for defect in b.defects] == [True]


def test_the_commands_tell_what_will_be_seen_and_write_a_report(job, inspector):
    run = inspector("teach", "--design", job / "design.tif", "--good", job / "good", "--out", job / "by command")
    assert "cascade recipe" in run.stdout
    assert "extrapolated" in run.stdout
    spot, speck = (next(line for line in run.stdout.splitlines() if name in line) for name in ("spot", "speck"))
    assert 0 < int(spot.split()[-1]) < int(speck.split()[-1]) < 100
    files, _ = printed(job, placed=[{"kind": "square", "x_mm": 9, "y_mm": 9}])
    assert inspector("inspect", job / "by command", *files, "--report", job / "report.html").returncode == 1
    assert (job / "report.html").read_text(encoding="utf-8").count("data:image") == 4
