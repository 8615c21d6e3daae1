import cv2
import numpy as np

from acquisition.patch import Box, to_planes
from inspector.detectors.comparison.zones import Zone
from inspector.progress import silently
from inspector.recipe.effects import measure_effect, patches_of
from inspector.recipe.labels import Labelled
from inspector.recipe.loading import Recipe
from inspector.recipe.revising import adjust, retrain
from inspector.worker.crops import crops_of

PLACES = [(40 + 60 * number, 40 + 60 * (3 * number % 8)) for number in range(8)]


def with_marks(patch, shape, rng):
    """Faint rings stand for something harmless that the paper has, and strokes for scratches."""
    canvas = np.zeros(patch.planes.shape[1:], np.float32)
    for x, y in PLACES:
        if shape == "ring":
            cv2.circle(canvas, (x, y), 6, rng.uniform(8, 13), 1)
        else:
            cv2.line(canvas, (x - 9, y + int(rng.integers(-8, 8))), (x + 9, y), rng.uniform(10, 18))
    planes = patch.planes.copy()
    planes[3] = to_planes(planes[3] + cv2.GaussianBlur(canvas, (0, 0), 0.7) * 2)
    return planes


def reported(recipe, patches, shape, seed):
    """As the store would keep them."""
    detector, rng = recipe.detector(), np.random.default_rng(seed)
    marked = [with_marks(patch, shape, rng) for patch in patches]
    assessments = detector.inspect(marked, [patch.lock for patch in patches])
    crops = (crop for pair in zip(marked, assessments, strict=True) for crop in crops_of(*pair, detector.comparison))
    return [
        Labelled(
            shape != "ring", recipe.manifest.comparison, c.evidence.peak, 0.6, c.evidence.design_mm, c.evidence.crop
        )
        for c in crops
        if any(c.box_px.near(Box(x, y, 1, 1)) for x, y in PLACES)
    ]


def test_retraining_drops_false_alarms_that_it_has_not_seen_and_keeps_real_defects(job, tmp_path):
    before = Recipe(job / "recipe", second_stage_seconds=60)
    patches = patches_of(job / "good", before)
    labels = [each for shape in ("ring", "stroke") for each in reported(before, patches[:3], shape, 0)]
    retrain(before, tmp_path / "after", labels, patches[::6], "auto", silently)
    after = Recipe(tmp_path / "after", second_stage_seconds=60)
    rings, strokes = (
        [len(reported(r, patches[4:8], shape, 1)) for r in (before, after)] for shape in ("ring", "stroke")
    )
    assert rings[0] >= 24
    assert rings[1] <= rings[0] / 4
    assert strokes[1] >= 0.9 * strokes[0] >= 20
    effect = measure_effect(before, after, patches[:4], labels, silently)
    assert (effect.before.false_kept, effect.after.real_kept) == (effect.false, effect.real)
    assert effect.after.false_kept <= effect.false / 4
    assert effect.after.injected_found >= 0.9 * effect.before.injected_found
    assert (tmp_path / "after/design.npy").samefile(job / "recipe/design.npy")


def test_the_effect_shows_a_real_defect_that_a_new_mask_would_hide(job, tmp_path):
    before = Recipe(job / "untaught")
    labels = [Labelled(True, before.manifest.comparison, 9, 1, place, b"") for place in ((5, 5), (50, 5))]
    adjust(before, tmp_path / "after", 1, 0, [Zone(box_mm=(0, 0, 10, 10), treatment="masked")], [])
    effect = measure_effect(before, Recipe(tmp_path / "after"), [], labels, silently)
    assert (effect.before.real_kept, effect.after.real_kept) == (2, 1)
