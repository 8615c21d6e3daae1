from acquisition.patch import Box
from inspector.heads import Heads
from inspector.line.grading import Recurrence, severity
from inspector.line.merging import Defect


def defect(x=0, y=0, side=4, kind="spot", ink="K", contrast=0.5):
    return Defect(1, Box(x, y, side, side), ink, kind, 2, contrast)


def test_severity_follows_kind_size_and_contrast():
    defects = defect(), defect(side=20, contrast=-0.05), defect(side=20), defect(side=200), defect(kind="drift")
    assert [severity(each, 0.1) for each in defects] == ["minor", "minor", "major", "critical", "critical"]


def test_heads_and_nozzles_count_from_one():
    heads = Heads(nozzles=100, dpi=254, design_offset_nozzles=5)
    assert [heads.nozzle(mm) for mm in (0, 9.4, 9.5)] == [(1, 6), (1, 100), (2, 1)]


def test_the_third_of_evenly_spaced_like_defects_recurs():
    recurrence = Recurrence(mm_per_px=1)
    defects = [
        defect(50, 0),
        defect(50, 130),
        defect(51, 314),
        defect(70, 628),
        defect(50, 628, ink="C"),
        defect(50, 629),
    ]
    assert [recurrence.distance_mm(each, opened=True) for each in defects] == [None] * 5 + [315]
