from functools import reduce

from hypothesis import given, settings
from hypothesis import strategies as st

from acquisition.patch import Box, Finding
from inspector.line.merging import JOIN_GAP_PX, Merger, merge_findings

ORIGIN = Box(0, 0, 512, 512)


def seen(*box, score=2.0, ink="K", kind="spot", patch=ORIGIN):
    return patch, Finding(box_px=Box(*box), ink=ink, kind=kind, score=score)


def test_a_defect_on_a_seam_is_one_and_is_named_by_its_strongest_finding():
    (defect,) = merge_findings(
        [seen(500, 10, 12, 6), seen(4, 10, 20, 6, score=5, ink="M", kind="smear", patch=Box(496, 0, 512, 512))]
    )
    assert (defect.box_px, defect.ink, defect.kind, defect.score) == (Box(500, 10, 20, 6), "M", "smear", 5)


def test_a_slanted_line_leaves_a_spot_in_its_bounding_box_alone():
    line = [seen(step * 4, step * 4, 4, 4) for step in range(100)]
    defects = merge_findings([*line, seen(300, 50, 5, 5, score=9)])
    assert [defect.box_px for defect in defects] == [Box(300, 50, 5, 5), Box(0, 0, 400, 400)]


def test_a_defect_opens_grows_and_absorbs_another_under_the_older_id():
    merger = Merger()
    first, second = merger.add([seen(0, 0, 10, 10), seen(0, 100, 10, 10)])
    assert (first.opened, second.opened) == (True, True)
    assert merger.add([seen(2, 2, 3, 3)]) == []
    (change,) = merger.add([seen(0, 10, 2, 90)])
    assert (change.defect.id, change.opened, change.absorbed_ids) == (first.defect.id, False, [second.defect.id])
    assert change.defect.box_px == Box(0, 0, 10, 110)


def test_an_endless_line_keeps_its_id_in_bounded_memory():
    merger = Merger()
    for row in range(500):
        (change,) = merger.add([seen(70, 0, 2, 512, patch=Box(0, row * 500, 512, 512))])
        merger.forget(row * 500 - 1000, most_cells=1000)
        assert (change.defect.id, len(merger) < 30) == (1, True)
    merger.forget(0, most_cells=3)
    assert len(merger) == 3


def test_a_flood_is_merged():
    """Comparing all pairs would outlast the test's timeout."""
    apart = [seen(x * 20, y * 20, 4, 4) for x in range(150) for y in range(100)]
    assert len(merge_findings(apart + [seen(0, 0, 4, 4), seen(20, 0, 4, 4)] * 10_000)) == len(apart)


boxes = st.builds(Box, st.integers(-150, 150), st.integers(-150, 150), st.integers(1, 80), st.integers(1, 80))


@settings(derandomize=True, deadline=None)
@given(st.lists(boxes, max_size=14))
def test_defects_are_the_connected_groups_and_following_the_changes_gives_the_same(found):
    groups = []
    for box in found:
        near = [group for group in groups if any(box.near(other, JOIN_GAP_PX) for other in group)]
        groups = [group for group in groups if group not in near] + [[box, *(b for group in near for b in group)]]
    expected = sorted(reduce(Box.union, group) for group in groups)
    assert sorted(defect.box_px for defect in merge_findings(seen(*box) for box in found)) == expected

    merger, standing = Merger(), {}
    for start in range(0, len(found), 3):
        for defect, opened, absorbed_ids in merger.add(seen(*box) for box in found[start : start + 3]):
            assert opened == (defect.id not in standing)
            standing[defect.id] = defect.box_px
            for absorbed_id in absorbed_ids:
                del standing[absorbed_id]
    assert sorted(standing.values()) == expected
