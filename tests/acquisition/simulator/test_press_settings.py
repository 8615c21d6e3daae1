import re
from pathlib import Path

import pytest

from acquisition.errors import InputError
from acquisition.models import read_toml
from acquisition.simulator import settings as module
from acquisition.simulator.settings import PressSettings
from acquisition.tiling import tile

MANUAL = (Path(__file__).parents[3] / "docs" / "virtual-press.md").read_text(encoding="utf-8")


def read(tmp_path, text):
    (tmp_path / "press.toml").write_text(text, encoding="utf-8")
    return read_toml(tmp_path / "press.toml", PressSettings)


def test_an_empty_file_is_the_demo_rig(tmp_path):
    settings = read(tmp_path, "")
    assert len(tile(512, settings.frame_width_px)) == 2
    assert settings.web_width_mm == pytest.approx((2 * 1008 - 32) * 0.043)
    assert settings.camera_x_mm(1) == pytest.approx(976 * 0.043)
    assert settings.capture_pitch_mm / 0.043 == pytest.approx(480, abs=2)
    assert settings.serial_number(0) != settings.serial_number(1)


def test_the_pitch_follows_the_frame_unless_given():
    assert PressSettings(frame_height_px=2048, flash_travel_px=10).capture_pitch_mm == pytest.approx(1978 * 0.043)
    assert PressSettings(frame_height_px=2048, capture_pitch_mm=50).capture_pitch_mm == 50


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("[variance]\nwobble = 1", "variance.wobble: unknown key"),
        ("capture_pitch_mm = 0", "capture_pitch_mm"),
        ("frame_height_px = 64\nflash_travel_px = 10", "lower flash_travel_px"),
        ("camera_overlap_px = 600", "more than half"),
        ("[defects]\nspacing_mm = 2", "at least 3.8"),
        ("[defects]\nmin_size_mm = 2", "below min_size_mm"),
        ("[[defects.placed]]\nkind = 'drop'\nx_mm = 90\ny_mm = 1", "off the 85.312 mm web"),
        ("[[defects.placed]]\nkind = 'drop'\nx_mm = 9\ny_mm = 1\nsize_mm = 99", "at most 50 mm"),
        ("[[faults]]\nkind = 'defocus'\ncamera = 2", "cameras are 0 to 1"),
        ("[[faults]]\nkind = 'defocus'\nfirst_capture = 2\nlast_capture = 1", "before first_capture"),
        ("[[faults]]\nkind = 'dead_flash'\nstrength = 2", "has no strength"),
        ("[[faults]]\nkind = 'lost_camera'\nflash = 2", "has no flash"),
    ],
)
def test_a_bad_file_gets_one_clear_line(tmp_path, text, complaint):
    with pytest.raises(InputError, match=complaint) as refusal:
        read(tmp_path, text)
    assert "\n" not in str(refusal.value)


def test_the_manual_has_a_working_example_and_every_key(tmp_path):
    settings = read(tmp_path, re.search(r"```toml\n(.*?)```", MANUAL, re.DOTALL)[1])
    assert settings.truth_log == tmp_path / "truth.jsonl"
    for model in (PressSettings, module.Variance, module.DefectSettings, module.PlacedDefect, module.Fault):
        assert [key for key in model.model_fields if not re.search(rf"[`\[.]{key}[`\]]", MANUAL)] == []
