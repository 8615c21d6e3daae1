"""The cascade without a design."""

import numpy as np
import pytest

from acquisition.errors import InputError
from acquisition.images import read_image
from inspector.progress import silently
from inspector.recipe import golden as module
from inspector.recipe.golden import Mosaic
from inspector.recipe.store import read_manifest
from tests.print_kit import first_patch, inspected, judged, printed, taught

DEAD = {"kind": "nozzle", "ink": "M", "x_mm": 10, "y_mm": 500, "size_mm": 1000}


@pytest.fixture(scope="module")
def recipe(job):
    """From over two repeats, with a dead nozzle in every print and a blot in one."""
    blot = {"kind": "square", "x_mm": 30, "y_mm": 10}
    return taught(job, design=None, method="cascade", good=printed(job, 14, [DEAD, blot], seed=1)[0][0].parent)


def test_the_prints_are_joined_into_one_repeat_that_the_user_can_open(job, recipe):
    design, golden = read_image(job / "design.tif"), read_image(recipe / "golden.tif")
    assert read_manifest(recipe).comparison.golden.repeats
    length_um = [image.planes.shape[1] * image.um_per_px[1] for image in (golden, design)]
    assert length_um[0] == pytest.approx(length_um[1], rel=0.003)


def test_clean_print_has_no_defects_though_the_golden_prints_had(job, recipe):
    results = inspected(recipe, printed(job, 5)[0])
    assert [result.defects for result in results] == [[]] * 5
    for result in results:  # the web wanders, and shows a fringe that no good print did
        assert {part.cause for part in result.unseen} <= {"not_taught"}
        assert sum(part.box_px.area for part in result.unseen) < 0.03 * 1000 * 512


def test_defects_are_found_and_named(job, recipe):
    drop = {"kind": "drop", "ink": "C", "x_mm": 30, "y_mm": 10, "size_mm": 0.2}
    (result,) = inspected(recipe, printed(job, 1, [DEAD, drop])[0])
    assert sorted((defect.kind, defect.ink) for defect in result.defects) == [("nozzle", "M"), ("spot", "C")]


def test_another_design_or_a_missing_ink_is_defective(job, recipe):
    planes = first_patch(printed(job)[0][0])
    assert judged(recipe, planes[:, :, ::-1]).defects
    planes[1] = 0
    assert judged(recipe, planes).defects


def test_one_golden_print_vouches_for_no_more_than_it_shows(job):
    recipe = taught(job, design=None, method="cascade", good=printed(job, 1, seed=1)[0][0].parent)
    same, _, elsewhere = inspected(recipe, printed(job, 3)[0])
    assert same.defects == []
    assert sum(part.box_px.area for part in same.unseen) < 0.1 * 1000 * 512
    assert (elsewhere.verdict, elsewhere.defects) == ("uninspected", [])
    assert sum(part.box_px.area for part in elsewhere.unseen) > 0.99 * 1000 * 512


def test_too_many_prints_are_refused_before_the_rest_are_read():
    prints = iter([np.zeros((1, 8, 8), np.uint8)] * (module.MOST_PRINTS + 2))
    with pytest.raises(InputError, match="at most 100 prints"):
        Mosaic(prints, silently)
    assert len(list(prints)) == 1
