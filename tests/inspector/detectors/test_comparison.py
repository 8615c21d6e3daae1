"""The cascade on prints from the virtual press, through files."""

import cv2
import numpy as np
import pytest
from PIL import Image as Pillow

from acquisition.errors import InputError
from acquisition.images import DESIGN_UM_PER_PX, read_image, write_cmyk
from acquisition.patch import Box, Finding, to_planes
from acquisition.simulator.decor import wood_decor
from inspector.demo.scoring import locates
from inspector.detectors.comparison.dashes import with_dashes_joined
from inspector.detectors.comparison.naming import Named
from inspector.inspection import Inspector
from tests.print_kit import first_patch, inspected, judged, printed, taught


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


@pytest.mark.parametrize(
    "fault",
    [{"kind": "drift", "strength": 0.7}, {"kind": "misregistration", "shift_mm": [0.3, -0.3]}],
    ids=lambda fault: fault["kind"],
)
def test_a_fault_that_begins_and_ends_within_a_patch_is_named_and_hides_nothing_beside_it(job, fault):
    stretch, drop = {"ink": "M", "y_mm": 8, "size_mm": 8} | fault, {"kind": "drop", "ink": "C", "x_mm": 9, "y_mm": 18}
    defects = inspected(job / "recipe", printed(job, 1, [stretch, drop])[0])[0].defects
    assert sorted((defect.kind, defect.ink) for defect in defects) == [(fault["kind"], "M"), ("spot", "C")]


def test_dashes_in_one_column_are_one_dead_nozzle():
    boxes = [Box(50, 0, 2, 20), Box(50, 90, 2, 30), Box(51, 200, 2, 10), Box(90, 50, 2, 20)]
    pieces = [Named(Finding(box_px=box, ink="M", kind="line", score=2, contrast=-0.4), 2) for box in boxes]
    joined = [(each.finding.kind, each.finding.box_px) for each in with_dashes_joined(pieces)]
    assert joined == [("nozzle", Box(50, 0, 3, 210)), ("line", boxes[3])]
    assert with_dashes_joined(pieces[1:]) == pieces[1:]


@pytest.mark.parametrize("recipe", ["recipe", "untaught"])
def test_print_out_of_focus_is_uninspected(job, recipe):
    (result,) = inspected(job / recipe, printed(job, variance={"blur_px": 3})[0])
    assert (result.verdict, result.cause) == ("uninspected", "100 % is out of focus")


def test_a_nozzle_that_is_dead_in_every_teaching_print_is_still_a_defect(job, caplog):
    dead = {"kind": "nozzle", "ink": "M", "x_mm": 10, "y_mm": 500, "size_mm": 1000}
    spoiled = taught(job, good=printed(job, 4, [dead], seed=1)[0][0].parent)
    assert "has a defect (nozzle, ink M)" in caplog.text
    (defect,) = inspected(spoiled, printed(job, 1, [dead])[0])[0].defects
    assert (defect.kind, defect.ink) == ("nozzle", "M")


@pytest.mark.parametrize("recipe", ["recipe", "untaught"])
@pytest.mark.parametrize("spoil", ["mirrored", "blank", "flat", "noise", "C", "M", "Y"])
def test_another_design_or_a_missing_ink_is_never_good(job, recipe, spoil):
    planes = first_patch(min((job / "good").iterdir()))
    if spoil == "mirrored":
        planes = planes[:, :, ::-1]
    elif spoil in "CMY":
        planes["CMY".index(spoil)] = 0
    else:
        spread = 5 * (spoil == "noise")
        means = planes.mean(axis=(1, 2), keepdims=True) * (spoil != "blank")
        planes = to_planes(np.random.default_rng(0).normal(means, spread, planes.shape))
    result = judged(job / recipe, planes)
    assert result.verdict == "defective"
    assert result.defects[0].box_px == (0, 0, 512, 512)


@pytest.mark.parametrize("recipe", ["recipe", "untaught"])
@pytest.mark.parametrize("columns", [100, 256, 400])
def test_a_defect_over_much_of_a_patch_does_not_pass_for_its_noise(job, recipe, columns):
    planes = first_patch(min((job / "good").iterdir()))
    planes[0, :, :columns] += 12
    assert judged(job / recipe, planes).verdict == "defective"


def test_a_pale_ink_that_is_missing_shows_by_its_pattern(job):
    pale = read_image(job / "design.tif").planes // 5
    write_cmyk(job / "pale.tif", pale, DESIGN_UM_PER_PX)
    pale[1] = 0
    write_cmyk(job / "no magenta.tif", pale, DESIGN_UM_PER_PX)
    recipe = taught(job, design=job / "pale.tif")
    whole, lacking = (inspected(recipe, printed(job, design=name)[0])[0] for name in ("pale.tif", "no magenta.tif"))
    assert (whole.verdict, [(defect.kind, defect.ink) for defect in lacking.defects]) == ("good", [("drift", "M")])


def test_a_step_in_density_across_the_web_is_a_drift_on_the_faulty_side(job):
    planes = first_patch(printed(job)[0][0])
    planes[2, :, 300:] = 0.8 * planes[2, :, 300:]
    (defect,) = judged(job / "recipe", planes).defects
    assert (defect.kind, defect.ink, defect.box_px) == ("drift", "Y", pytest.approx((300, 0, 212, 512), abs=8))


def test_noise_that_would_hide_a_speck_is_uninspected(job):
    planes = first_patch(printed(job)[0][0])
    result = judged(job / "recipe", to_planes(np.random.default_rng(0).normal(planes, 12)))
    assert [part.cause for part in result.unseen] == ["noisy"]


def test_a_narrow_strip_of_clean_print_is_good(job):
    assert judged(job / "recipe", read_image(printed(job)[0][0]).planes[:, :37].copy()).verdict == "good"


@pytest.mark.parametrize(
    "scanned", [lambda grey: 1.05 * grey, lambda grey: 255 * (grey > 128)], ids=["grey", "two tones"]
)
def test_a_missing_line_of_small_text_is_found_on_white_paper(tmp_path, scanned):
    def label(lines):
        page = np.full((400, 500), 255, np.uint8)
        for row, (size, thickness) in enumerate(lines):
            cv2.putText(page, "Take 2.5 mg a day", (30, 80 + 90 * row), 0, size, 0, thickness, cv2.LINE_AA)
        return page

    lines = [(1.2, 3), (0.8, 2), (0.5, 1)]
    Pillow.fromarray(label(lines)).save(tmp_path / "design.tif")
    for name, page in ("whole", label(lines)), ("lacking", label(lines[:2])):
        grey = np.random.default_rng(0).normal(cv2.GaussianBlur(np.float32(page), (0, 0), 0.7), 2)
        Pillow.fromarray(to_planes(scanned(grey))).save(tmp_path / f"{name}.png")
    results = inspected(taught(tmp_path), [tmp_path / "whole.png", tmp_path / "lacking.png"])
    assert [result.verdict for result in results] == ["good", "defective"]


def test_prints_of_another_design_are_refused_for_teaching(job):
    write_cmyk(job / "other.tif", wood_decor(1024, 1024, seed=9), DESIGN_UM_PER_PX)
    with pytest.raises(InputError, match="does not show the design"):
        taught(job, design=job / "other.tif", good=printed(job, 2)[0][0].parent)


def test_a_design_of_another_resolution_serves_as_well(job):
    finer = np.stack([cv2.resize(plane, None, fx=1, fy=2) for plane in read_image(job / "design.tif").planes])
    Pillow.fromarray(np.moveaxis(finer, 0, 2), "CMYK").save(job / "finer.tif", dpi=(600, 1200))
    recipe = taught(job, design=job / "finer.tif")
    files, _ = printed(job, 2, [{"kind": "drop", "x_mm": 10, "y_mm": 30}])
    assert [len(result.defects) for result in inspected(recipe, files)] == [0, 1]


def test_a_smallest_size_leaves_smaller_defects_out(job):
    recipes = job / "untaught", taught(job, min_size_mm=0.5)
    files, _ = printed(job, 1, [{"kind": "speck", "x_mm": 5, "y_mm": 5}, {"kind": "square", "x_mm": 9, "y_mm": 9}])
    assert [len(inspected(recipe, files)[0].defects) for recipe in recipes] == [2, 1]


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
    inspector = Inspector(taught(tmp_path, design=tmp_path / "designs/a.tif"), designs=tmp_path / "designs")
    a, b, stranger = (each.result for each in inspector.inspect_paths([tmp_path / "prints"]))
    assert (a.verdict, stranger.cause) == ("good", "--designs holds no files named stranger")
    assert [locates(defect.box_px, Box(297, 297, 6, 6)) for defect in b.defects] == [True]


def test_the_commands_tell_what_will_be_seen_and_write_a_report(job, inspector):
    sources = "--design", job / "design.tif", "--good", printed(job, 2)[0][0].parent
    run = inspector("teach", *sources, "--comparison-only", "--out", job / "by command")
    assert "cascade recipe" in run.stdout
    assert "extrapolated" in run.stdout
    spot, speck = (next(line for line in run.stdout.splitlines() if name in line) for name in ("spot", "speck"))
    assert 0 < int(spot.split()[-1]) < int(speck.split()[-1]) < 100
    files, _ = printed(job, placed=[{"kind": "square", "x_mm": 9, "y_mm": 9}])
    assert inspector("inspect", job / "by command", *files, "--report", job / "report.html").returncode == 1
    assert (job / "report.html").read_text(encoding="utf-8").count("data:image") == 4
