from itertools import accumulate, islice

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from acquisition.lanes import Lane
from acquisition.patch import PATCH_PX
from acquisition.tiling import OVERLAP_PX


def lay(rig, name, firsts):
    lane = Lane(rig, name)
    for first in firsts:
        _, missed, places = lane.advance(first, first + 8)
        yield from missed
        yield places


@settings(derandomize=True, deadline=None, max_examples=40)
@given(
    width=st.integers(512, 1100),
    overlap=st.integers(OVERLAP_PX, 250),
    pitch=st.integers(100, 1000),
    steps=st.lists(st.integers(1, 2500), max_size=4),
)
def test_cores_cover_the_web_exactly_once_whatever_is_lost(make_rig, width, overlap, pitch, steps):
    geometry = {"frame_width_px": width, "frame_height_px": 1040, "capture_pitch_mm": pitch}
    rig = make_rig(xs=(-5, width - overlap - 5), web_width_mm=2 * width - overlap - 20, **geometry)
    firsts = list(accumulate(steps, initial=0))
    covered = np.zeros((firsts[-1] + 1100, rig.web_width_px), np.uint8)
    for camera in rig.cameras:
        for places in lay(rig, camera.name, firsts):
            assert len(places) <= rig.patches_per_capture
            for place in places:
                box, core = place.box_px, place.core_px
                assert box.width == box.height == PATCH_PX
                assert box.union(core) == box
                assert rig.lane_px(camera.name)[0] <= core.x < core.right <= rig.lane_px(camera.name)[1]
                assert rig.view_px(camera.name)[0] <= box.x < box.right <= rig.view_px(camera.name)[1]
                covered[core.y : core.bottom, core.x : core.right] += 1
    assert covered.max() == 1
    assert covered[: firsts[-1] + PATCH_PX - OVERLAP_PX].all()


def test_every_small_defect_lies_whole_in_a_patch_despite_jitter(make_rig):
    rig = make_rig(xs=(0, 496), web_width_mm=1008, capture_pitch_mm=492)
    firsts = [0, 495, 982, 1479, 1968]
    whole = np.zeros((2480 - OVERLAP_PX, 1008 - OVERLAP_PX), bool)  # by the defect's top left corner
    for name in "camera0", "camera1":
        for places in lay(rig, name, firsts):
            for box in (place.box_px for place in places):
                whole[box.y : box.bottom - OVERLAP_PX + 1, box.x : box.right - OVERLAP_PX + 1] = True
    assert whole.all()


def test_each_lost_capture_is_accounted_for_as_one(make_rig):
    assert len(list(lay(make_rig(), "camera0", [0, 480, 5 * 480]))) == 6


def test_a_jump_of_kilometres_is_not_held_in_memory(make_rig):
    cores = [places[0].core_px for places in islice(lay(make_rig(), "camera0", [0, 10**12]), 3)]
    assert [core.y for core in cores] == [0, cores[0].bottom, cores[1].bottom]
