import math

import numpy as np
import pytest

from acquisition.images import Image, image_files, read_image
from acquisition.patch import PATCH_PX, Box
from inspector.demo.scoring import locates
from inspector.inspection import Inspector
from inspector.recipe.loading import Recipe
from tests.print_kit import first_patch, judged, printed

DEFECTS = {  # box: ink, level
    Box(0, 0, 6, 6): (0, 255),
    Box(300, 200, 16, 16): (3, 255),
    Box(100, 505, 7, 7): (1, 255),
}


@pytest.fixture(scope="module")
def patches(demo):
    """Good print that training did not see, and the same with defects."""
    good = read_image(image_files(demo.folder / "good")[-1]).planes[:, :PATCH_PX, :PATCH_PX]
    defective = good.copy()
    for box, (ink, level) in DEFECTS.items():
        box.cut(defective)[ink] = level
    return good, defective


@pytest.mark.parametrize("engine", ["auto", "fp32", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_a_recipe_locates_defects_up_to_the_edge_on_every_engine(demo, patches, engine):
    good, defective = Recipe(demo.recipe, engine).detector().inspect(patches)
    assert good.findings == []
    assert 0 < good.score < 1
    assert len(defective.findings) == len(DEFECTS)
    for box, (ink, _) in DEFECTS.items():
        assert [finding.ink for finding in defective.findings if locates(finding.box_px, box)] == ["CMYK"[ink]]


def test_a_missing_ink_is_never_good(demo, patches):
    pale = patches[0].copy()
    pale[1] = 0
    (assessment,) = Recipe(demo.recipe).detector().inspect([pale])
    assert max(finding.box_px.width * finding.box_px.height for finding in assessment.findings) == PATCH_PX**2


def test_a_nan_from_the_engine_is_uninspected(demo, patches, monkeypatch):
    inspector = Inspector(demo.recipe)
    engine = inspector.recipe.detector().engine
    features = engine.features(np.zeros((4, PATCH_PX, PATCH_PX), np.uint8))
    features[3][2, 5, 5, 5] = math.nan
    monkeypatch.setattr(engine, "features", lambda planes: features)
    result = inspector.inspect_image(Image(patches[0], "CMYK", None)).result
    assert (result.verdict, result.cause) == ("uninspected", "100 % had no score")


def test_a_level_that_is_taken_out_before_vgg_is_still_judged(demo, patches):
    dark = patches[0].copy()
    dark[3] += 22
    (assessment,) = Recipe(demo.recipe).detector().inspect([dark])
    assert ("drift", "K") in [(finding.kind, finding.ink) for finding in assessment.findings]


@pytest.mark.parametrize("blur_px", [1.5, 3])
def test_a_lens_out_of_focus_is_uninspected(demo, blur_px):
    (file,), _ = printed(demo.folder, faults=[{"kind": "defocus", "strength": blur_px}])
    result = judged(demo.recipe, first_patch(file))
    assert (result.verdict, [part.cause for part in result.unseen]) == ("uninspected", ["out_of_focus"])
