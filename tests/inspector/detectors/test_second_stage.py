"""What the second stage may and may not do."""

import shutil
from dataclasses import replace
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from acquisition.errors import InputError
from acquisition.patch import to_planes
from inspector.detectors.cascade import BORDERLINE, CascadeDetector, LaterStages
from inspector.recipe.loading import Recipe
from tests.print_kit import first_patch, printed


@pytest.fixture(scope="module")
def cascade(job):
    return Recipe(job / "recipe").detector()


@pytest.fixture(scope="module")
def hairs(job):
    """A patch with 64 cyan hairs, from unseen to obvious."""
    patch, rng = first_patch(printed(job)[0][0]), np.random.default_rng(0)
    canvas = np.zeros((512, 512), np.float32)
    for levels, cell in zip(np.geomspace(10, 90, 64), np.ndindex(8, 8), strict=True):
        start, angle = 64 * np.array(cell) + 32, rng.uniform(0, 2 * np.pi)
        end = np.int32(start + 20 * np.array([np.cos(angle), np.sin(angle)]))
        cv2.line(canvas, start.tolist(), end.tolist(), levels)
    patch[0] = to_planes(patch[0] + cv2.GaussianBlur(canvas, (0, 0), 0.7))
    return patch


def boxes(findings):
    return {finding.box_px for finding in findings}


def with_stage(cascade, stands, seconds):
    stage = SimpleNamespace(stands=lambda suspects: [stands] * len(suspects))
    return CascadeDetector(cascade.comparison, 1, LaterStages(lambda: stage, None, seconds))


def test_it_cannot_veto_a_sure_finding(cascade, hairs):
    sure, suspects = cascade.comparison.compare(hairs, None)
    assert min(len(sure.findings), len(suspects)) >= 5
    assert all(BORDERLINE[0] < suspect.peak < BORDERLINE[1] for suspect in suspects)
    assert with_stage(cascade, False, 60).inspect([hairs], [None])[0].findings == sure.findings


def test_what_it_has_no_time_for_stands(cascade, hairs):
    sure, suspects = cascade.comparison.compare(hairs, None)
    detector = with_stage(cascade, False, 0)
    (assessment,) = detector.inspect([hairs], [None])
    assert boxes(assessment.findings) == boxes(sure.findings) | boxes(suspect.finding for suspect in suspects)
    assert min(finding.score for finding in assessment.findings) > 1
    assert detector.outcomes == {"not_reached": len(suspects)}


def test_vgg_finds_hairs_that_the_comparison_alone_leaves(cascade, hairs):
    alone = CascadeDetector(replace(cascade.comparison, borderline=(1, 1)), 1).inspect([hairs], [None])[0]
    whole = CascadeDetector(cascade.comparison, 1, cascade.later._replace(second_seconds=60))
    assert boxes(whole.inspect([hairs], [None])[0].findings) > boxes(alone.findings)


def test_vgg_dismisses_grain_that_comes_near_the_threshold(job, cascade):
    nervous = replace(cascade.comparison, borderline=(0.65, 1.5))
    detector = CascadeDetector(nervous, 2, cascade.later._replace(second_seconds=60))
    patches = [first_patch(file) for file in printed(job, 5)[0]]
    detector.inspect(patches, [None] * len(patches))
    assert detector.outcomes["dismissed"] >= 5 * max(detector.outcomes["confirmed"], 1)


def test_damage_to_its_files_shows_when_the_recipe_is_opened(job, tmp_path):
    recipe = shutil.copytree(job / "recipe", tmp_path / "recipe")
    (recipe / "second_stage.safetensors").write_bytes(b"")
    with pytest.raises(InputError, match=r"second_stage\.safetensors: damaged recipe"):
        Recipe(recipe)
