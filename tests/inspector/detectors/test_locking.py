"""Keeping the place on the design, with each patch hinted by the one before it."""

import numpy as np
import pytest

from acquisition.images import DESIGN_UM_PER_PX, read_image, write_cmyk
from acquisition.patch import Box
from inspector.demo.scoring import locates
from inspector.recipe.loading import Recipe
from tests.print_kit import first_patch, inspected, printed, taught

DROP = {"kind": "drop", "ink": "C", "x_mm": 30, "y_mm": 30, "size_mm": 0.3}


@pytest.fixture(scope="module")
def web(job):
    return [first_patch(file) for file in printed(job, 4)[0]]


@pytest.mark.parametrize("recipe", ["recipe", "untaught"])
@pytest.mark.parametrize("jump_px", [(0, 9), (-20, 40), (0, 700), (300, -1100)], ids=["stop", "slip", "splice", "far"])
def test_a_patch_that_is_not_where_its_hint_says_is_found_again(job, web, recipe, jump_px):
    detector = Recipe(job / recipe).detector()
    (true,) = detector.inspect([web[2]], [None])
    (again,) = detector.inspect([web[2]], [true.lock.moved(*jump_px)])
    assert (again.findings, list(again.unseen), again.lock.sure) == ([], [], True)
    period = np.array(read_image(job / "design.tif").planes.shape[:0:-1])
    off_px = np.subtract(again.lock.matrix, true.lock.matrix) @ [256, 256, 1]
    assert np.abs((off_px + period / 2) % period - period / 2).max() < 0.5


def test_the_patch_with_the_splice_in_it_is_not_good_and_the_next_is(job, web):
    detector = Recipe(job / "recipe").detector()
    (before,) = detector.inspect([web[0]], [None])
    (spliced,) = detector.inspect([np.concatenate([web[0][:, :300], web[2][:, 300:]], axis=1)], [before.lock])
    (after,) = detector.inspect([web[3]], [spliced.lock or before.lock])
    assert spliced.findings or spliced.unseen
    assert (after.findings, list(after.unseen)) == ([], [])


def designs():
    y, x = np.indices((1024, 1024))
    tint = np.array([50, 90, 130, 30])[:, None, None]
    return {
        "flat": tint + 0 * x,
        "nearly flat": tint + 3 * np.sin(2 * np.pi * x / 512) * np.sin(2 * np.pi * y / 1024),
        "checks": tint + 60 * ((x // 32 + y // 32) % 2),
        "stripes": tint + 60 * (x // 16 % 2),
    }


@pytest.mark.parametrize("name", designs())
def test_flat_and_periodic_designs_pass_clean_print_and_show_a_drop(job, name):
    write_cmyk(job / f"{name}.tif", np.uint8(designs()[name]), DESIGN_UM_PER_PX)
    recipe = taught(job, design=job / f"{name}.tif", good=printed(job, 2, design=f"{name}.tif", seed=1)[0][0].parent)
    files, _ = printed(job, 2, [DROP], design=f"{name}.tif")
    clean, dropped = inspected(recipe, files)
    assert (clean.verdict, dropped.verdict) == ("good", "defective")
    (defect,) = dropped.defects
    assert (defect.kind, defect.ink) == ("spot", "C")
    assert locates(defect.box_px, Box(694, 200, 8, 30))
