"""Prints from the virtual press, for the cascade's tests. `job` is the fixture of that name."""

from itertools import count

from acquisition.commissioning import save_prints
from acquisition.images import Image, read_image
from acquisition.simulator.press import Press
from acquisition.simulator.settings import PressSettings
from inspector.demo.preparation import calibrated_rig, write_toml
from inspector.inspection import Inspector
from inspector.recipe.teaching import Lesson, teach

NUMBERS = count()


def printed(job, captures=1, placed=(), seed=5, design="design.tif", camera=None, **settings):
    """The files of one camera's captures, and the truth."""
    folder = job / f"prints{next(NUMBERS)}"
    press = {"design": str(job / design), "cameras": 1, "seed": seed, "defects": {"placed": list(placed)}, **settings}
    rig = calibrated_rig(write_toml(job / "trial.toml", press), triggered=False)
    rig = rig.model_copy(update={"cameras": [rig.cameras[0].model_copy(update=camera)]})
    return save_prints(rig, "camera0", folder, captures), Press(PressSettings(**press)).defects_between(0, 1000)


def taught(job, **lesson):
    """A new recipe, without the second stage, which takes most of the teaching time."""
    folder = job / f"recipe{next(NUMBERS)}"
    teach(Lesson(**{"design": job / "design.tif", "comparison_only": True, **lesson}), folder)
    return folder


def inspected(recipe, files):
    return [each.result for each in Inspector(recipe).inspect_paths(files)]


def judged(recipe, planes):
    return Inspector(recipe).inspect_image(Image(planes, "CMYK", (43, 43))).result


def first_patch(file):
    return read_image(file).planes[:, :512, :512].copy()
