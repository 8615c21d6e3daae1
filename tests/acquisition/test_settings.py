import pytest
from pydantic import ValidationError

from acquisition.errors import InputError


def test_lanes_meet_in_the_middle_of_overlaps_whatever_the_order_of_the_cameras(make_rig):
    rig = make_rig(xs=(470, -10, 900), web_width_mm=1400)
    assert [rig.lane_px(f"camera{index}") for index in (1, 0, 2)] == [(0, 486), (486, 941), (941, 1400)]


def test_a_capture_is_cut_into_the_fewest_patches(make_rig):
    rig = make_rig(xs=(0, 1984), web_width_mm=3984, frame_width_px=2048, frame_height_px=2048, capture_pitch_mm=None)
    assert rig.window_px("camera1") == (2008, 3984)
    assert rig.capture_rows == 2000
    assert rig.patches_per_capture == 20  # the first camera's window is over 2000 px wide


def test_an_unknown_camera_is_refused_with_the_known_ones(make_rig):
    with pytest.raises(InputError, match="no camera named 'left'; the rig has camera0"):
        make_rig().camera("left")


@pytest.mark.parametrize(
    ("keys", "complaint"),
    [
        ({"xs": (0, 497), "web_width_mm": 1000}, "overlap by 15 px"),
        ({"xs": (0, 600), "web_width_mm": 1000}, "overlap by -88 px"),
        ({"xs": (3,), "web_width_mm": 500}, "see x from 3 to 515 px"),
        ({"web_width_mm": 513}, "the web is 0 to 513 px"),
        ({"xs": (0, 0)}, "two cameras have the x_mm"),
        ({"xs": (0, 490), "web_width_mm": 400}, "camera1 has no part of the web"),
        ({"capture_pitch_mm": 520}, "frame_height_px must be over 536"),
        ({"capture_pitch_mm": 2}, "less than 16 px"),
        ({"pixel_format": "BayerRG8"}, "a Mono pixel_format"),
        ({"pixel_format": "RGB8"}, "four flashes need"),
        ({"flashes": 1, "position_from": "frame_id", "capture_pitch_mm": None}, "needs capture_pitch_mm"),
        ({"camera": {"dark_levels": [4]}}, "needs 4 dark_levels"),
        ({"ink_transmission": [[0.5] * 4] * 4}, "does not tell the inks apart"),
    ],
)
def test_a_rig_that_cannot_work_is_refused(make_rig, keys, complaint):
    with pytest.raises(ValidationError, match=complaint):
        make_rig(**keys)
