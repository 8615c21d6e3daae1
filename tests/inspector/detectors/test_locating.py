import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from acquisition.patch import PATCH_PX, Box
from inspector.detectors.locating import MAX_FINDINGS, ScoreMap, locate
from inspector.detectors.views import VIEWS


def blank():
    scores = {view: np.zeros((PATCH_PX // view.height_px, PATCH_PX // view.width_px, 4), np.float32) for view in VIEWS}
    return {view.name: ScoreMap(view, array, array) for view, array in scores.items()}


def found(maps, rows=PATCH_PX, columns=PATCH_PX):
    return [(finding.box_px, finding.ink) for finding in locate(list(maps.values()), rows, columns)]


def test_the_finest_view_draws_the_box_and_deep_halos_add_nothing():
    maps = blank()
    maps["pool1"].scores[20, 20:22, 1] = 9, 0.8
    maps["pool4"].scores[4:7, 4:7, 1] = 3
    assert found(maps) == [(Box(160, 160, 16, 8), "M")]
    maps["pool4"].scores[12, 12] = 2
    assert found(maps)[1:] == [(Box(384, 384, 32, 32), None)]


def test_a_streak_runs_through_what_a_finer_view_saw():
    maps = blank()
    maps["pool1"].scores[4::8, 9, 2] = 2
    maps["streak"].scores[:, 9, 2] = 2
    assert (Box(72, 0, 8, PATCH_PX), "Y") in found(maps)


def test_a_flood_is_one_finding():
    maps = blank()
    maps["pool1"].scores[::2, ::2, 0] = 2
    assert found(maps) == [(Box(0, 0, 504, 504), None)]


@settings(derandomize=True, deadline=None)
@given(st.integers(1, PATCH_PX), st.integers(1, PATCH_PX), st.integers(0, 2**32))
def test_a_score_over_the_threshold_always_gives_a_finding_inside_the_patch(rows, columns, seed):
    rng, maps = np.random.default_rng(seed), blank()
    for view, scores, _ in maps.values():
        scores[rng.integers(rows) // view.height_px, rng.integers(columns) // view.width_px, rng.integers(4)] = (
            rng.uniform(0, 1.2)
        )
    boxes = [box for box, _ in found(maps, rows, columns)]
    assert bool(boxes) == any(scores.max() > 1 for _, scores, _ in maps.values())
    assert len(boxes) <= MAX_FINDINGS
    assert all(Box(0, 0, columns, rows).union(box) == (0, 0, columns, rows) and min(box[2:]) > 0 for box in boxes)
