import itertools

import pytest
import tomli_w

from acquisition.settings import CameraSettings, RigSettings


@pytest.fixture
def write_press(tmp_path, monkeypatch):
    """Writes a press file: one small camera, unless the keys say otherwise."""
    monkeypatch.setenv("XDG_RUNTIME_DIR", str(tmp_path))
    numbers = itertools.count()

    def write(**keys):
        path = tmp_path / f"press{next(numbers)}.toml"
        path.write_text(tomli_w.dumps({"cameras": 1, "frame_width_px": 512, "frame_height_px": 528} | keys))
        return path

    return write


@pytest.fixture(scope="session")
def make_rig():
    """A rig of 1 mm pixels, so that positions read the same in both units."""

    def make(xs=(0,), camera=None, **keys):
        cameras = [
            CameraSettings(name=f"camera{index}", serial_number=str(index), x_mm=x, **camera or {})
            for index, x in enumerate(xs)
        ]
        defaults = {"producer": "none.cti", "um_per_px": 1000, "web_width_mm": 512, "capture_pitch_mm": 480}
        return RigSettings(**defaults | {"frame_width_px": 512, "frame_height_px": 528, "cameras": cameras} | keys)

    return make
