import cv2
import numpy as np
import pytest

from acquisition.lighting import FlashWatch, lighting_of, sharpness

PITCH_PX, ROWS = 464, 528


@pytest.mark.parametrize(("level", "fault"), [(5, "dead_flash"), (25, None), (254, None), (255, "saturated")])
def test_one_useless_band_is_a_fault(make_rig, level, fault):
    bands = np.full((4, ROWS, 512), 120, np.uint8)
    bands[2] = level
    assert lighting_of(make_rig(), "camera0", list(bands)).fault == fault


@pytest.mark.parametrize(
    ("lights", "weak"),
    [
        ([1] * 8, []),
        ([0.7, 1, 0.7, 0.7, 0.7, 0.7, 0.7, 0.7], []),
        ([1, 1, 0.5, 0.5, 0.5, 1, 1, 1], [2, 3, 4]),
        ([1, 0.6, 0.3, 0.6, 0.6, 0.6, 0.6, 0.6], [1, 2, 3, 4, 5, 6, 7]),
        ([1, 0.7, 0.75, 0.8, 0.87, 0.95, 1, 1], [1, 2, 3, 4, 5]),
    ],
)
def test_a_flash_that_fails_is_told_from_print_that_gets_darker(make_rig, lights, weak):
    rig, web = make_rig(), np.full((9 * PITCH_PX, 512), 200.0)
    web[3 * PITCH_PX - 30 : 6 * PITCH_PX + 100] = 60
    watch, found = FlashWatch(rig, "camera0"), []
    for number, light in enumerate(lights):
        bands = [(web[number * PITCH_PX :][:ROWS] * share).astype(np.uint8) for share in (1, 1, light, 1)]
        found += [number] * watch.is_weak(bands, number * PITCH_PX, lighting_of(rig, "camera0", bands).brightness)
    assert found == weak


def test_sharpness_falls_with_blur_and_noise_does_not_raise_it():
    rng = np.random.default_rng(0)
    grain, noise = rng.normal(120, 60, (2, ROWS, 2048))
    sharp, blurred = (cv2.GaussianBlur(grain, (0, 0), blur_px) + (noise - 120) / 30 for blur_px in (0.8, 3))
    assert sharpness(sharp.astype(np.uint8)) > 1.5 > 0.5 > sharpness(blurred.astype(np.uint8))


def test_lighter_print_does_not_mend_a_weak_flash(make_rig):
    rig, web = make_rig(), np.full((9 * PITCH_PX, 512), 100.0)
    web[4 * PITCH_PX + 100 :] = 220
    watch, found = FlashWatch(rig, "camera0"), []
    for number in range(8):
        bands = [(web[number * PITCH_PX :][:ROWS] * share).astype(np.uint8) for share in (1, 0.5 ** (number > 1), 1, 1)]
        found.append(watch.is_weak(bands, number * PITCH_PX, lighting_of(rig, "camera0", bands).brightness))
    assert found == [False] * 2 + [True] * 6
