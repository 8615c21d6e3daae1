from itertools import pairwise

import cv2
import numpy as np
import pytest

from acquisition.captures import Capture, CaptureMaker, open_captures
from acquisition.commissioning import save_flat_field
from acquisition.flashes import FlashGroup
from acquisition.frames import Frame
from acquisition.images import write_cmyk
from acquisition.patch import Box
from acquisition.simulator.rig import rig_for
from acquisition.simulator.truth import read_truth

WAIT_SECONDS = 60
STEADY = dict.fromkeys(("wander_mm", "stretch_along", "stretch_across", "register_mm"), 0)


def take(rig, name, count):
    with open_captures(rig, name) as captures:
        return [captures.poll(WAIT_SECONDS) for _ in range(count)]


def causes(captures):
    return [getattr(capture, "cause", None) for capture in captures]


def test_defects_on_seams_lie_whole_in_a_patch_at_their_true_place(write_press, tmp_path):
    geometry = {"cameras": 2, "camera_overlap_px": 16, "capture_pitch_mm": 496 * 0.043}
    # The lanes meet at x = 504 px, and the first two captures at y = 511 px.
    centres_px = [(504, 200), (250, 511), (504, 511)]
    placed = [{"kind": "square", "x_mm": x * 0.043, "y_mm": y * 0.043, "size_mm": 0.6} for x, y in centres_px]
    truth_log = tmp_path / "truth.jsonl"
    path = write_press(bare_paper=True, defects={"placed": placed}, truth_log=str(truth_log), **geometry)
    rig = rig_for(path, triggered=False)

    patches = [patch for camera in rig.cameras for each in take(rig, camera.name, 2) for patch in each.patches()]

    assert {patch.place.core_px[:2] for patch in patches} == {(0, 7), (504, 7), (0, 511), (504, 511)}
    assert all(patch.planes.shape == (4, 512, 512) and patch.planes.flags.c_contiguous for patch in patches)
    seen = [
        Box(*map(int, blob[:4])).moved(*patch.place.box_px[:2])
        for patch in patches
        for blob in cv2.connectedComponentsWithStats((patch.planes[3] > 80).astype(np.uint8))[2][1:]
    ]
    truth = read_truth(truth_log)
    assert len(truth) == 3
    for defect in truth:
        assert min(np.abs(np.subtract(box, np.divide(defect.box_mm, 0.043))).max() for box in seen) <= 1.01


def test_unmixed_inks_follow_the_design(write_press, tmp_path):
    coarse = np.random.default_rng(1).integers(0, 130, (4, 32, 32), np.uint8)
    design = np.stack([cv2.resize(plane, (1024, 1024), interpolation=cv2.INTER_CUBIC) for plane in coarse])
    write_cmyk(tmp_path / "design.tif", design, 25_400 / 600)
    save_flat_field(rig_for(write_press(bare_paper=True), triggered=False), "camera0", tmp_path / "flat.tif", 2)
    rig = rig_for(write_press(design="design.tif", variance=STEADY, um_per_px=25_400 / 600), triggered=False)
    rig = rig.model_copy(update={"cameras": [rig.cameras[0].model_copy(update={"flat_field": tmp_path / "flat.tif"})]})

    for capture in take(rig, "camera0", 2):
        (patch,) = capture.patches()
        printed = patch.place.box_px.cut(design)
        smoothed = [cv2.blur(plane, (5, 5)) for plane in patch.planes]  # without the halftone grain
        correlation = np.corrcoef(np.reshape(smoothed, (4, -1)), printed.reshape(4, -1))[:4, 4:]
        assert correlation.diagonal().min() > 0.9
        assert np.abs(correlation - np.diag(correlation.diagonal())).max() < 0.5  # the inks are not the nominal ones


def test_each_camera_fault_voids_one_capture_and_the_lane_stays_covered(write_press):
    faults = [
        {"kind": "dropped_frame", "flash": 0},
        {"kind": "incomplete_frame", "flash": 3},
        {"kind": "dropped_frame"},
        {"kind": "dead_flash", "flash": 1},
        {"kind": "saturation", "flash": 2},
        {"kind": "dropped_frame", "flash": 3},  # the web then stops, so only the timeout can void it
    ]
    for index, fault in enumerate(faults):
        fault["first_capture"] = fault["last_capture"] = 2 * index + 1
    path = write_press(bare_paper=True, faults=faults, capture_pitch_mm=20.0, length_mm=240.0)

    with open_captures(rig_for(path, triggered=False), "camera0") as source:
        captures = [source.poll(WAIT_SECONDS) for _ in range(12)]
        assert source.poll(0.05) is None
        assert source.frames_lost == 6

    assert all(isinstance(capture, Capture) for capture in captures[::2])
    expected = ["missing_frame", "incomplete_frame", "missing_frame", "dead_flash", "saturated", "missing_frame"]
    assert causes(captures[1::2]) == expected
    assert all(one.places[0].core_px.bottom == after.places[0].core_px.y for one, after in pairwise(captures))


def made(rig, positions, shown=None):
    """`shown` is the web that each capture really shows."""
    maker, web = CaptureMaker(rig, "camera0"), np.random.default_rng(0).integers(60, 220, (4000, 512), np.uint8)
    pairs = zip(positions, shown or positions, strict=True)
    groups = [
        FlashGroup([Frame(flash, y_px, [web[row : row + 528]], 0) for flash in range(4)], None) for y_px, row in pairs
    ]
    return [capture for group in groups for capture in maker.make(group)]


def test_a_stalled_encoder_voids_captures_until_it_advances(make_rig):
    captures = made(make_rig(), [0, 480, 480, 480, 960], shown=[0, 480, 960, 1440, 1920])
    assert causes(captures) == [None, None, "encoder", "encoder", None]
    assert all(capture.places for capture in captures)


def test_web_that_passes_again_after_a_reversal_is_not_captured_twice(make_rig):
    there_and_back = made(make_rig(), [0, 480, 960, 960, 480, 480, 960, 1440])
    assert [capture.places for capture in there_and_back] == [c.places for c in made(make_rig(), [0, 480, 960, 1440])]


def test_a_jump_further_back_than_any_reversal_starts_the_lane_anew(make_rig):
    assert causes(made(make_rig(max_reversal_mm=1000), [2400, 0, 480])) == [None, "encoder", None]


@pytest.mark.parametrize("laps", [0, 3])
def test_positions_go_on_across_the_encoders_wrap_even_in_a_new_process(write_press, laps):
    press = write_press(bare_paper=True, encoder_bits=16, encoder_start_counts=40_000, capture_pitch_mm=20.0)
    start_px = (laps * 2**16 + 40_000) / 43
    with open_captures(rig_for(press, triggered=False), "camera0", round(start_px) + 300) as captures:
        rows = [captures.poll(WAIT_SECONDS).frame_y_px for _ in range(3)]
    assert rows == pytest.approx([start_px + number * 20 / 0.043 for number in range(3)])
