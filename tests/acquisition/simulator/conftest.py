import numpy as np
import pytest

from acquisition.images import DESIGN_UM_PER_PX, write_cmyk
from acquisition.simulator.press import Press
from acquisition.simulator.settings import PressSettings, Variance


@pytest.fixture(scope="session")
def small_press():
    """Builds a press with small frames. `only` switches off all variance but the keys given."""

    def build(only=None, **settings):
        if only is not None:
            settings["variance"] = dict.fromkeys(Variance.model_fields, 0) | only
        return Press(PressSettings(**{"frame_width_px": 256, "frame_height_px": 192} | settings))

    return build


@pytest.fixture(scope="session")
def tint(tmp_path_factory):
    """Writes a flat design with these amounts of C, M, Y and K."""

    def write(*inks):
        path = tmp_path_factory.mktemp("design") / "tint.tif"
        write_cmyk(path, np.array(inks, np.uint8)[:, None, None].repeat(8, 1).repeat(8, 2), DESIGN_UM_PER_PX)
        return path

    return write
