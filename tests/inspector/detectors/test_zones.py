import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from acquisition.errors import InputError
from acquisition.patch import Box
from inspector.demo.preparation import write_toml
from inspector.detectors.cascade import CascadeDetector, LaterStages
from inspector.detectors.comparison.zones import Zone, Zones
from inspector.recipe.loading import Recipe, make_comparison
from inspector.recipe.zones_file import read_zones
from tests.print_kit import first_patch, inspected, judged, printed, taught

ZONE_MM = [5, 5, 10, 10]
INSIDE, OUTSIDE = ({"kind": "square", "x_mm": x_mm, "y_mm": 10} for x_mm in (10, 19))


def zoned(job, **zone):
    return taught(job, zones=write_toml(job / "zones.toml", {"zones": [{"box_mm": ZONE_MM} | zone]}))


def test_a_masked_zone_hides_its_defects_and_is_never_good(job):
    recipe = zoned(job, treatment="masked")
    (result,) = inspected(recipe, printed(job, 1, [INSIDE, OUTSIDE])[0])
    assert [round(result.box_mm(defect.box_px)[0]) for defect in result.defects] == [19]
    assert result.verdict == "uninspected"
    (part,) = result.as_json()["uninspected"]
    assert part["cause"] == "masked"
    assert part["box_mm"] == pytest.approx(ZONE_MM, abs=0.6)  # the web wanders


def test_anything_may_be_printed_in_a_masked_zone(job):
    planes = first_patch(printed(job)[0][0])
    planes[:, 140:330, 140:330] = np.random.default_rng(0).integers(0, 256, (4, 19, 19)).repeat(10, 1).repeat(10, 2)
    result = judged(zoned(job, treatment="masked"), planes)
    assert (result.defects, [part.cause for part in result.unseen]) == ([], ["masked"])


def test_a_tolerance_scales_the_score_in_its_zone_alone(job):
    files, _ = printed(job, 1, [INSIDE, OUTSIDE])
    plain, lenient, strict = (
        [defect.score for defect in sorted(inspected(recipe, files)[0].defects, key=lambda defect: defect.box_px.x)]
        for recipe in (job / "untaught", zoned(job, tolerance=2), zoned(job, tolerance=0.8))
    )
    assert lenient == pytest.approx([plain[0] / 2, plain[1]], rel=0.1)
    assert strict == pytest.approx([plain[0] / 0.8, plain[1]], rel=0.1)


def test_the_texture_model_answers_for_its_zone_and_nothing_else(demo):
    """With the model of a texture recipe for this design, as teaching one more takes a minute."""
    recipe, zones = Recipe(taught(demo.folder)), [Zone(box_mm=ZONE_MM, treatment="texture")]
    comparison = make_comparison(
        recipe.manifest.comparison.model_copy(update={"zones": zones}), recipe.design, (43, 43)
    )
    patch = first_patch(printed(demo.folder, 1, [INSIDE, OUTSIDE])[0][0])

    (alone,) = CascadeDetector(comparison, 1).inspect([patch], [None])
    assert ([part.cause for part in alone.unseen], len(alone.findings)) == (["texture"], 1)
    (both,) = CascadeDetector(comparison, 1, LaterStages(texture=Recipe(demo.recipe).detector)).inspect([patch], [None])
    assert both.unseen == []
    assert {(finding.box_px.x > 350, finding.kind) for finding in both.findings} == {(False, "anomaly"), (True, "spot")}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "zones: Field required"),
        ("[[zones]]\nbox_mm = [1, 1, 5, 5]", "zones.0: needs a treatment or a tolerance"),
        ("[zones]\nbox_mm = [1, 1, 5, 5]", "double brackets"),
        ("[[zones]]\nbox_mm = [1, 1, 5]\ntreatment = 'masked'", "box_mm"),
        ("[[zones]]\nbox_mm = [1, 1, 5, nan]\ntreatment = 'masked'", "box_mm"),
        ("[[zones]]\nbox_mm = [1, 1, 5, 5]\ntreatment = 'mask'", "'compared', 'masked' or 'texture'"),
        ("[[zones]]\nbox_mm = [1, 1, 5, 5]\ntreatment = 'masked'\ntolerance = 2", "takes no tolerance"),
        ("[[zones]]\nbox_mm = [900, 1, 5, 5]\ntolerance = 2", "outside the design, which is 100.0 × 50.0 mm"),
    ],
)
def test_a_bad_zones_file_names_the_cause(tmp_path, text, cause):
    (tmp_path / "zones.toml").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_zones(tmp_path / "zones.toml", 100, 50)


@settings(derandomize=True, deadline=None)
@given(
    st.builds(Box, st.integers(0, 20), st.integers(0, 20), st.integers(1, 20), st.integers(1, 20)),
    st.integers(-200, 200),
    st.integers(-200, 200),
)
def test_a_zone_recurs_with_the_design(box, x, y):
    masked = np.zeros((1, 40, 40), bool)
    box.cut(masked)[:] = True
    zones = Zones([Zone(box_mm=box, treatment="masked")], np.ones(2), np.array([40, 40]), [True] * 2, [False] * 2)
    zoning = zones.on_patch(np.array([[1.0, 0, x], [0, 1, y]]), 90, 70)
    wanted = masked[0][np.ix_((np.arange(90) + y) % 40, (np.arange(70) + x) % 40)]
    assert np.array_equal(zoning.strictness == 0, wanted)
    assert sum(part.box_px.area for part in zoning.unseen) == wanted.sum()
