from itertools import combinations
from typing import get_args

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from acquisition.errors import InputError
from acquisition.images import DESIGN_UM_PER_PX, write_cmyk
from acquisition.patch import INKS, Box
from acquisition.simulator.settings import DefaultKind, DefectKind, PlacedDefect
from acquisition.simulator.truth import read_truth

MM_PER_PX = 0.043
KINDS = get_args(DefaultKind)
# Sharp and noiseless, so that a difference is the defect alone, but with the print far out of place.
MOVING = {"wander_mm": 3, "register_mm": 0.3, "stretch_along": 0.005, "stretch_across": 0.005}
quick = settings(derandomize=True, database=None, deadline=None, max_examples=15)


def box_px(defect):
    return Box(*(round(length / MM_PER_PX) for length in defect.box_mm))


def change(press, clean, ink, number):
    """What the defects do to an ink's own band, stitched across the cameras, and the web y of its first row."""
    stitched = np.zeros((press.settings.frame_height_px, press.settings.web_width_px), int)
    for camera in range(press.settings.cameras):
        seen, good = (each.capture(camera, number)[INKS.index(ink)] for each in (press, clean))
        left = press.settings.camera_x_px(camera)
        stitched[:, left : left + press.settings.frame_width_px] = seen.pixels.astype(int) - good.pixels
    return stitched, round(seen.position_mm / MM_PER_PX)


def changed_box(difference, top_px):
    return Box(*cv2.boundingRect((difference != 0).astype(np.uint8))).moved(0, top_px)


@pytest.mark.parametrize("ink", INKS)
@pytest.mark.parametrize("kind", KINDS)
def test_a_placed_defect_on_a_seam_fills_its_truth_box(small_press, tint, kind, ink):
    rig = {"only": MOVING, "design": tint(60, 60, 60, 60), "flash_travel_px": 2}
    placed = {"kind": kind, "x_mm": 10.3, "y_mm": 632, "size_mm": 2.5, "ink": ink}
    press = small_press(**rig, defects={"placed": [placed]})
    (defect,) = press.defects_between(0, 1000)
    x, y, width, height = defect.box_mm
    assert (defect.kind, defect.ink) == (kind, ink)
    assert (x + width / 2, y + height / 2, defect.size_mm) == pytest.approx((10.3, 632, 2.5), abs=0.06)

    difference, top_px = change(press, small_press(**rig), ink, 100)
    assert changed_box(difference, top_px) == pytest.approx(box_px(defect), abs=1)
    assert np.sign(difference.sum()) == (1 if kind in ("void", "nozzle") else -1)


@pytest.mark.parametrize("seed", range(2))
def test_random_defects_on_the_decor_show_where_the_truth_says(small_press, seed):
    rig = {"only": MOVING, "seed": seed, "flash_travel_px": 0, "capture_pitch_mm": 192 * MM_PER_PX}
    press, clean = small_press(**rig, defects={"spacing_mm": 192 * MM_PER_PX}), small_press(**rig)
    defects = press.defects_between(0, 12 * 192 * MM_PER_PX)
    assert [defect.kind for defect in defects] == 2 * list(KINDS)
    for number, defect in enumerate(defects):
        difference, top_px = change(press, clean, defect.ink, number)
        assert changed_box(difference, top_px) == pytest.approx(box_px(defect), abs=1)
        assert np.abs(difference).max() > 15


def test_a_dead_nozzle_takes_away_one_column_of_ink(small_press, tint):
    rig = {"only": MOVING, "design": tint(0, 0, 0, 40)}
    nozzle = {"kind": "nozzle", "x_mm": 5, "y_mm": 50, "size_mm": 100}
    clean = small_press(**rig)
    difference, _ = change(small_press(**rig, defects={"placed": [nozzle]}), clean, "K", 3)
    columns = difference.sum(axis=1) / (220 - clean.capture(0, 3)[3].pixels.mean())
    assert columns == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("size_mm", [0.04, 0.09, 50])
def test_the_smallest_and_largest_defects_print(small_press, tint, kind, size_mm):
    placed = {"kind": kind, "x_mm": 28, "y_mm": 28, "size_mm": size_mm}
    rig = {"only": {}, "design": tint(0, 0, 0, 100), "cameras": 1, "flash_travel_px": 0}
    rig |= dict.fromkeys(["frame_width_px", "frame_height_px"], 704)
    press = small_press(**rig, defects={"placed": [placed]})
    assert press.defects_between(0, 60)[0].size_mm == pytest.approx(size_mm, abs=0.05, rel=0.01)
    assert change(press, small_press(**rig), "K", 0)[0].any()


@quick
@given(seed=st.integers(0, 2**32), spacing_mm=st.floats(5, 60), min_size_mm=st.floats(0.05, 1.2))
def test_random_defects_are_evenly_spread_and_clear_of_each_other(small_press, seed, spacing_mm, min_size_mm):
    placed = {"kind": "nozzle", "x_mm": 3, "y_mm": 0, "size_mm": 10_000}
    wanted = {"spacing_mm": spacing_mm, "min_size_mm": min_size_mm, "placed": [placed]}
    press = small_press(seed=seed, defects=wanted)
    nozzle, *defects = press.defects_between(0, 12 * spacing_mm)
    assert [int(defect.box_mm[1] // spacing_mm) for defect in defects] == list(range(12))
    assert all(defect.size_mm >= min_size_mm for defect in defects)
    assert all(0 <= box_px(defect).x < box_px(defect).right <= press.settings.web_width_px for defect in defects)
    assert not any(box_px(one).near(box_px(other), 70) for one, other in combinations([nozzle, *defects], 2))


def test_random_defects_fall_anywhere_across_the_web_and_in_every_ink(small_press):
    defects = small_press(defects={"spacing_mm": 5, "kinds": ["drop"]}).defects_between(0, 3000)
    centres_px = [box.x + box.width / 2 for box in map(box_px, defects)]
    lanes, _ = np.histogram(centres_px, bins=15, range=(0, 480))  # the middle one is the seam
    assert 15 < lanes.min() < lanes.max() < 65
    assert {defect.ink for defect in defects} == set(INKS)


def test_a_random_defect_must_change_the_print(small_press, tint):
    def printed(*inks):
        defects = small_press(design=tint(*inks), defects={"spacing_mm": 8}).defects_between(0, 192)
        return {(defect.kind in ("void", "nozzle"), defect.ink) for defect in defects}, len(defects)

    assert printed(20, 255, 20, 20) == ({(True, "M"), (False, "C"), (False, "Y"), (False, "K")}, 24)
    assert printed(0, 0, 0, 0) == ({(False, ink) for ink in INKS}, 24)


def test_a_seed_keeps_its_defects(small_press):
    defects = small_press(seed=1, defects={"spacing_mm": 6}).defects_between(0, 36)
    assert [(defect.ink, *box_px(defect)) for defect in defects] == [
        ("K", 34, 38, 25, 25),
        ("Y", 232, 187, 38, 35),
        ("K", 329, 354, 9, 9),
        ("Y", 128, 467, 20, 25),
        ("K", 231, 594, 22, 68),
        ("M", 271, 733, 2, 69),
    ]


@pytest.mark.parametrize("kind", [kind for kind in get_args(DefectKind) if kind not in KINDS])
def test_random_print_faults_show_where_the_truth_says(small_press, kind):
    rig = {"only": MOVING, "flash_travel_px": 0, "frame_height_px": 384, "capture_pitch_mm": 384 * MM_PER_PX}
    press, clean = small_press(**rig, defects={"spacing_mm": 384 * MM_PER_PX, "kinds": [kind]}), small_press(**rig)
    defects = press.defects_between(0, 4 * 384 * MM_PER_PX)
    assert [defect.kind for defect in defects] == 4 * [kind]
    for number, defect in enumerate(defects):
        assert changed_box(*change(press, clean, defect.ink, number)) == pytest.approx(box_px(defect), abs=1)
        assert kind != "banding" or 0.3 <= defect.size_mm <= 3.05
        assert kind != "speck" or (defect.ink, *box_px(defect)[2:]) == ("K", 2, 2)


@pytest.mark.parametrize("shift", [-2, -1, 1.5, 2])
def test_a_deflected_nozzle_is_a_light_line_beside_a_dark_one(small_press, tint, shift):
    rig = {"only": {}, "design": tint(0, 0, 0, 60), "um_per_px": DESIGN_UM_PER_PX}
    placed = {"kind": "deflected_nozzle", "x_mm": 5.1, "y_mm": 50, "size_mm": 200, "shift_nozzles": shift}
    press = small_press(**rig, defects={"placed": [placed]})
    across = change(press, small_press(**rig), "K", 3)[0].mean(axis=0)
    assert across.argmax() == press.defects_between(0, 1)[0].nozzle == 120
    assert np.average(np.arange(len(across)), weights=across.clip(None, 0)) == pytest.approx(120 + shift, abs=0.1)


@pytest.mark.parametrize(("kind", "size_mm"), [("banding", 2), ("drift", 500)])
@pytest.mark.parametrize("strength", [0, 0.5, 1.5])
def test_a_change_of_density_prints_like_another_tint(small_press, tint, kind, size_mm, strength):
    placed = {"kind": kind, "y_mm": 4, "size_mm": size_mm, "ink": "M", "strength": strength}
    press = small_press(only={}, design=tint(50, 100, 0, 0), defects={"placed": [placed]})
    difference, _ = change(press, small_press(only={}, design=tint(50, int(100 * strength), 0, 0)), "M", 0)
    assert np.abs(difference[80:105]).max() <= 1
    assert press.defects_between(0, 9)[0].size_mm == pytest.approx(size_mm, abs=0.05)


def test_a_fade_ramps_in_holds_and_ends(small_press, tint):
    rig = {"only": {}, "capture_pitch_mm": 1000}
    fade = {"kind": "drift", "y_mm": 11_000, "size_mm": 20_000, "ink": "M", "strength": 0.6, "ramp_mm": 10_000}
    press = small_press(**rig, design=tint(0, 100, 0, 0), defects={"placed": [fade]})
    for metres, magenta in [(0, 100), (1, 100), (6, 80), (11, 60), (20, 60), (22, 100)]:
        difference, _ = change(press, small_press(**rig, design=tint(0, magenta, 0, 0)), "M", metres)
        assert np.abs(difference).max() <= 1


def test_misregistration_moves_its_ink_and_keeps_other_defects(small_press, tmp_path):
    planes = np.zeros((4, 64, 64), np.uint8)
    planes[3] = np.random.default_rng(0).integers(0, 200, (64, 64))
    write_cmyk(tmp_path / "black.tif", planes, DESIGN_UM_PER_PX)
    rig = {"only": {}, "design": tmp_path / "black.tif", "flash_travel_px": 0}
    moved = {"kind": "misregistration", "y_mm": 100, "size_mm": 200, "shift_mm": (5 * MM_PER_PX, -3 * MM_PER_PX)}
    square = {"kind": "square", "x_mm": 10, "y_mm": 0, "size_mm": 1}
    seen = small_press(**rig, defects={"placed": [moved, square]}).capture(0, 0)[3].pixels.astype(int)
    good = small_press(**rig).capture(0, 0)[3].pixels
    assert np.abs(seen[20:180, 5:] - good[23:183, :-5]).max() <= 1 < np.abs(seen[20:] - good[20:]).max()
    assert seen[:10, 225:240].max() < 20


def test_a_repeating_defect_recurs_alike_and_is_logged_each_time(small_press, tint, tmp_path):
    rig = {"only": {}, "design": tint(0, 0, 0, 0), "flash_travel_px": 0, "capture_pitch_mm": 150 * MM_PER_PX}
    mark = {"kind": "turtle", "x_mm": 5, "y_mm": 4, "size_mm": 1, "repeat_mm": 300 * MM_PER_PX}
    press = small_press(**rig, defects={"placed": [mark]}, truth_log=tmp_path / "truth.jsonl")
    first, between, far_on = (change(press, small_press(**rig), "K", number)[0] for number in (0, 1, 1_000_000))
    assert first.any()
    assert not between.any()
    assert np.abs(far_on - first).max() <= 1
    for number in range(6):
        press.log_truth(0, number)
    assert np.diff([box_px(defect).y for defect in read_truth(tmp_path / "truth.jsonl")]).tolist() == [300, 300]


def test_a_repeating_nozzle_keeps_its_number_and_random_defects_clear(small_press):
    nozzle = {"kind": "nozzle", "x_mm": 10, "y_mm": 5, "size_mm": 10, "repeat_mm": 20}
    press = small_press(only=MOVING, defects={"placed": [nozzle], "spacing_mm": 8, "kinds": ["drop"]})
    defects = press.defects_between(0, 999)
    repeats = [defect for defect in defects if defect.kind == "nozzle"]
    assert len(repeats) == 50
    assert len({defect.nozzle for defect in repeats}) == 1 < len({defect.box_mm[0] for defect in repeats})
    assert not any(box_px(one).near(box_px(other), 70) for one, other in combinations(defects, 2))


@pytest.mark.parametrize(
    ("keys", "complaint"),
    [
        ({"kind": "drop"}, "needs x_mm"),
        ({"kind": "misregistration", "strength": 2}, "has no strength"),
        ({"kind": "speck", "x_mm": 1, "ink": "M"}, "is black"),
        ({"kind": "deflected_nozzle", "x_mm": 1, "shift_nozzles": 0}, "1 to 2"),
        ({"kind": "drift", "size_mm": 5, "ramp_mm": 6}, "ramp_mm is longer"),
        ({"kind": "banding", "size_mm": 3, "repeat_mm": 2}, "repeat_mm must be longer"),
    ],
)
def test_a_placed_defect_that_makes_no_sense_is_refused(keys, complaint):
    with pytest.raises(ValueError, match=complaint):
        PlacedDefect(y_mm=1, **keys)


def test_there_are_no_defects_by_default(small_press):
    assert small_press().defects_between(0, 1e6) == []


@quick
@given(seed=st.integers(0, 1000), numbers=st.lists(st.integers(0, 20), max_size=12))
def test_separate_presses_log_each_defect_once(small_press, tmp_path_factory, seed, numbers):
    log = tmp_path_factory.mktemp("truth") / "truth.jsonl"
    on_a_corner = {"kind": "drop", "x_mm": 0, "y_mm": 0}
    rig = {"seed": seed, "truth_log": log, "length_mm": 100, "defects": {"spacing_mm": 5, "placed": [on_a_corner]}}
    for camera in range(2):
        press = small_press(**rig, faults=[{"kind": "lost_camera"}])
        for number in [0, *numbers, 20]:  # with repeats and gaps
            press.log_truth(camera, number)
    assert read_truth(log) == press.defects_between(0, 100)
    assert len(log.read_text().splitlines()) == len(read_truth(log)) >= 20


def test_a_defect_is_logged_when_it_first_shows_and_counts_once_after_a_restart(small_press, tmp_path):
    log = tmp_path / "truth.jsonl"
    rig = {"truth_log": log, "defects": {"placed": [{"kind": "drop", "x_mm": 2, "y_mm": 14}]}}
    press = small_press(**rig)
    press.log_truth(0, 0)
    assert read_truth(log) == []
    press.log_truth(0, 1)
    assert len(read_truth(log)) == 1
    small_press(**rig).log_truth(0, 1)
    assert len(read_truth(log)) == 1


def test_an_unusable_truth_log_is_named(small_press, tmp_path):
    with pytest.raises(InputError, match="nowhere"):
        small_press(truth_log=tmp_path / "nowhere" / "truth.jsonl").log_truth(0, 0)
    with pytest.raises(InputError, match="nowhere"):
        read_truth(tmp_path / "nowhere")
    (tmp_path / "notes.txt").write_text("no defects\n")
    with pytest.raises(InputError, match="not a truth log"):
        read_truth(tmp_path / "notes.txt")


def test_a_turtle_with_a_strength_is_a_faint_hair(small_press, tint):
    rig = {"only": {}, "design": tint(60, 60, 60, 60)}
    turtle = {"kind": "turtle", "x_mm": 5, "y_mm": 3, "size_mm": 2, "ink": "M"}
    solid, faint = (
        change(small_press(**rig, defects={"placed": [turtle | severity]}), small_press(**rig), "M", 0)[0]
        for severity in ({}, {"strength": 1.5})
    )
    assert changed_box(faint, 0) == pytest.approx(changed_box(solid, 0), abs=1)
    assert solid.min() / 2 < faint.min() < 0
