import cv2
import numpy as np
import pytest

from acquisition.simulator.press import Press
from acquisition.simulator.settings import PressSettings, Variance

MM_PER_PX = 0.043


def frames(press, camera=0, number=0):
    return np.stack([exposure.pixels for exposure in press.capture(camera, number)]).astype(float)


def correlation(first, second):
    return np.corrcoef(first.ravel(), second.ravel())[0, 1]


def test_a_capture_is_four_flashes_on_a_moving_web():
    press = Press(PressSettings())
    exposures = press.capture(1, 5)
    assert [exposure.flash for exposure in exposures] == [0, 1, 2, 3]
    assert exposures[0].position_mm == pytest.approx(5 * press.settings.capture_pitch_mm)
    assert np.diff([exposure.position_mm for exposure in exposures]) == pytest.approx(2.3 * MM_PER_PX)
    assert {(e.pixels.shape, e.pixels.dtype.name, e.incomplete) for e in exposures} == {((528, 1008), "uint8", False)}
    red, green, blue, infrared = (exposure.pixels.mean() for exposure in exposures)
    assert infrared > red > green > blue


def test_a_full_size_line_works_far_down_the_roll():
    press = Press(PressSettings(cameras=24, frame_width_px=2048, frame_height_px=2048, defects={"spacing_mm": 20}))
    assert press.settings.web_width_mm > 2000
    pixels = frames(press, 23, 1_000_000)
    assert pixels.shape == (4, 2048, 2048)
    assert np.abs(np.diff(pixels[1], axis=1)).mean() > 2


def test_frames_depend_on_the_settings_alone(small_press):
    first, second, other = (small_press(seed=seed, defects={"spacing_mm": 5}) for seed in (1, 1, 2))
    first.capture(0, 9)
    assert np.array_equal(frames(first, 1, 4), frames(second, 1, 4))
    assert not np.array_equal(frames(first, 1, 4), frames(other, 1, 4))


def test_the_web_stops_once_its_length_is_seen(small_press):
    press = small_press(length_mm=20, defects={"spacing_mm": 4})
    count = press.settings.capture_count
    assert press.capture(0, count - 1)[0].position_mm + 192 * MM_PER_PX > 20
    assert press.capture(0, count) == []
    assert len(press.defects_between(0, 1000)) == 5


def test_an_unknown_camera_is_refused(small_press):
    with pytest.raises(IndexError, match="no camera 2"):
        small_press().capture(2, 0)


@pytest.mark.parametrize("seed", range(3))
def test_bare_paper_is_bright_but_not_saturated(small_press, seed):
    pixels = frames(small_press(bare_paper=True, seed=seed, defects={"spacing_mm": 4}), number=seed * 500)
    centre, corner = pixels[:, 80:112, 112:144].mean(axis=(1, 2)), pixels[:, :16, :16].mean(axis=(1, 2))
    assert centre == pytest.approx(220, abs=12)
    assert (corner < 0.93 * centre).all()
    assert 150 < pixels.min() < pixels.max() < 255


def test_each_ink_darkens_its_own_band_most_and_infrared_sees_black_alone(small_press, tint):
    solids = [frames(small_press(only={}, design=tint(*inks))).mean(axis=(1, 2)) for inks in 255 * np.eye(4)]
    cyan, magenta, yellow, black = solids
    assert [cyan.argmin(), magenta.argmin(), yellow.argmin()] == [0, 1, 2]
    assert magenta[2] < 110  # cross-talk
    assert min(cyan[3], magenta[3], yellow[3]) > 200
    assert black.max() < 20


def test_dots_gain(small_press, tint):
    paper, half, solid = (frames(small_press(only={}, design=tint(0, 0, 0, k)))[3].mean() for k in (0, 128, 255))
    assert (paper - half) / (paper - solid) == pytest.approx(0.62, abs=0.01)


@pytest.mark.parametrize("blur_px", [0, 0.7, 2])
def test_positions_are_true_to_a_fraction_of_a_pixel(small_press, blur_px):
    square = {"kind": "square", "x_mm": 300 * MM_PER_PX, "y_mm": 400 * MM_PER_PX, "size_mm": 16 * MM_PER_PX}
    press = small_press(only={"blur_px": blur_px}, bare_paper=True, defects={"placed": [square]})
    for exposure in press.capture(1, 2):
        moments = cv2.moments(220.0 - exposure.pixels)
        x_px = moments["m10"] / moments["m00"] + 0.5 + press.settings.camera_x_px(1)
        y_px = moments["m01"] / moments["m00"] + 0.5 + exposure.position_mm / MM_PER_PX
        assert (x_px, y_px) == pytest.approx((300, 400), abs=0.06)


def test_cameras_and_captures_agree_where_they_overlap(small_press):
    of_the_camera = ["flash_drift", "flash_jitter", "vignetting", "lamp_unevenness", "fixed_pattern", "shot_noise"]
    variance = dict.fromkeys([*of_the_camera, "read_noise_levels"], 0)
    press = small_press(variance=variance, capture_pitch_mm=150 * MM_PER_PX, defects={"spacing_mm": 4})
    here, beside, after = frames(press, 0, 7), frames(press, 1, 7), frames(press, 0, 8)
    assert np.abs(here[:, :, -32:] - beside[:, :, :32]).max() <= 1
    assert np.abs(here[:, 150:] - after[:, :42]).max() <= 1


def test_grain_moves_with_the_web_and_never_repeats(small_press, tint):
    press = small_press(
        only={"halftone_grain": 0.12}, design=tint(0, 0, 0, 100), flash_travel_px=3, frame_height_px=512
    )
    pixels = frames(press)
    assert correlation(pixels[0, 3:], pixels[1, :-3]) > 0.99
    sample = pixels[3, :48, :48].astype(np.float32)
    for place in [(0, 0), (1, 0), (0, 1), (0, 4096)]:
        match = cv2.matchTemplate(frames(press, *place)[3].astype(np.float32), sample, cv2.TM_CCOEFF_NORMED)
        assert (match > 0.2).sum() == (place == (0, 0))


@pytest.mark.parametrize("key", Variance.model_fields)
def test_every_source_of_variance_shows_at_its_default(small_press, key):
    varied, steady = small_press(only={key: getattr(Variance(), key)}), small_press(only={})
    numbers = (40, 400, 4000)  # at any one place, a drift may be near zero
    assert 0.02 < np.mean([np.abs(frames(varied, 0, n) - frames(steady, 0, n)) for n in numbers]) < 25


def test_the_print_wanders_smoothly_and_within_its_limit(small_press):
    nozzle = {"kind": "nozzle", "x_mm": 5, "y_mm": 5000, "size_mm": 10_000, "ink": "Y"}
    press, clean = (small_press(only={"wander_mm": 0.4}, defects={"placed": placed}) for placed in ([nozzle], []))
    tracks = [(frames(press, 0, number) - frames(clean, 0, number))[2].argmax(axis=1) for number in range(1, 1500, 100)]
    assert np.abs(np.diff(tracks)).max() <= 1
    assert 0.3 < np.ptp(tracks) * MM_PER_PX < 0.85
    x_mm, _, width_mm, _ = press.defects_between(0, 1)[0].box_mm
    assert x_mm <= np.min(tracks) * MM_PER_PX < np.max(tracks) * MM_PER_PX < x_mm + width_mm < x_mm + 0.95


def test_noise_grows_with_the_root_of_the_light(small_press, tint):
    bright, dim = (frames(small_press(only={"shot_noise": 0.02}, design=tint(0, 0, 0, k)))[3] - 4 for k in (0, 170))
    assert bright.std() / bright.mean() == pytest.approx(0.02, rel=0.03)
    assert dim.var() / bright.var() == pytest.approx(dim.mean() / bright.mean(), rel=0.06)


@pytest.mark.parametrize(
    "kind", ["dropped_frame", "incomplete_frame", "lost_camera", "defocus", "weak_flash", "dead_flash", "saturation"]
)
def test_a_fault_strikes_only_its_camera_and_captures(small_press, kind):
    def seen(press, *place):
        return [exposure.pixels.tobytes() for exposure in press.capture(*place)]

    good, faulty = (
        small_press(),
        small_press(faults=[{"kind": kind, "camera": 1, "first_capture": 2, "last_capture": 3}]),
    )
    places = [(0, 2), (1, 1), (1, 2), (1, 3), (1, 4)]
    assert [place for place in places if seen(good, *place) != seen(faulty, *place)] == [(1, 2), (1, 3)]


def test_lost_frames(small_press):
    press = small_press(
        faults=[
            {"kind": "dropped_frame", "flash": 1},
            {"kind": "incomplete_frame", "flash": 2},
            {"kind": "lost_camera", "first_capture": 5},
        ]
    )
    exposures = press.capture(0, 0)
    assert [(exposure.flash, exposure.incomplete) for exposure in exposures] == [(0, False), (2, True), (3, False)]
    assert exposures[1].pixels[0].all()
    assert not exposures[1].pixels[-1].any()
    assert press.capture(0, 500) == []


def test_faults_of_light_and_focus(small_press):
    kinds = ["weak_flash", "dead_flash", "defocus", "saturation"]
    faults = [{"kind": kind, "flash": flash} for flash, kind in enumerate(kinds)]
    faults[0]["strength"] = 0.7
    good = frames(small_press(only={}))
    weak, dead, blurred, saturated = frames(small_press(only={}, faults=faults))
    assert np.abs((weak - 4) - 0.7 * (good[0] - 4)).max() < 1
    assert (dead == 4).all()
    assert blurred.mean() == pytest.approx(good[2].mean(), rel=0.01)
    assert np.diff(blurred).std() < 0.4 * np.diff(good[2]).std()
    assert (saturated == 255).mean() > 0.99
