"""Commissioning the virtual line as an engineer would a real one: a calibration, good prints, a recipe, a config."""

import logging
import math
import tempfile
import time
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import tomli_w

from acquisition.calibration.fitting import LEAST_CAPTURES, Recordings, calibrate
from acquisition.calibration.stored import calibrated
from acquisition.calibration.target import target
from acquisition.commissioning import record, save_prints
from acquisition.images import DESIGN_UM_PER_PX, image_files, read_image, write_cmyk
from acquisition.patch import PATCH_PX
from acquisition.settings import RigSettings
from acquisition.simulator.design import design_planes
from acquisition.simulator.rig import rig_for
from acquisition.simulator.settings import PressSettings
from inspector.config import LineConfig, WorkerSettings
from inspector.heads import Heads
from inspector.progress import Track
from inspector.recipe.loading import Recipe
from inspector.recipe.teaching import Lesson, teach

GOOD_CAPTURES = 10  # for each camera: a little over two repeats of the generated decor
PAPER_CAPTURES = 8
TEACHING_PATCHES = 40
LOAD = 0.7  # of what the detector can do; the virtual press needs the same cores
SHORTEST_CAPTURE_SECONDS = 0.4  # the virtual press renders no faster
DEFECT_SECONDS = 7.0
DEFECT_CAPTURES = 5  # on a fast line, defects come more often than that

log = logging.getLogger(__name__)


def write_toml(path: Path, content: Mapping[str, object]) -> Path:
    path.write_text(tomli_w.dumps(content), encoding="utf-8")
    return path


def calibrated_rig(press_file: Path, triggered: bool) -> RigSettings:
    """With the calibration that lies beside the press file."""
    return calibrated(
        rig_for(press_file, triggered).model_copy(update={"calibration": press_file.parent / "calibration"})
    )


def calibrate_cameras(folder: Path, cameras: Mapping[str, object]) -> None:
    """`cameras` are the keys of a press file that describe them."""
    press = PressSettings.model_validate(cameras)
    capped = [{"kind": "dead_flash", "camera": camera} for camera in range(press.cameras)]
    with tempfile.TemporaryDirectory(dir=folder) as name:
        write_cmyk((scratch := Path(name)) / "target.tif", target(press.web_width_mm), DESIGN_UM_PER_PX)
        shown: dict[str, dict[str, object]] = {
            "dark": {"bare_paper": True, "faults": capped},
            "paper": {"bare_paper": True},
            "target": {"design": "target.tif"},
        }
        for what, web in shown.items():
            rig = rig_for(write_toml(scratch / f"{what}.toml", {**cameras, **web}), triggered=False)
            record(rig, scratch / what, PAPER_CAPTURES if what == "paper" else LEAST_CAPTURES)
        calibrate(
            rig.model_copy(update={"calibration": folder / "calibration"}), Recordings(*map(scratch.joinpath, shown))
        )


def commission(folder: Path, printing: dict[str, str], lesson: Lesson, track: Track) -> None:
    """Writes `calibration`, `design.tif`, `good` and `recipe` into the folder."""
    press = PressSettings.model_validate(printing)
    design = folder / "design.tif"
    write_cmyk(design, design_planes(press), DESIGN_UM_PER_PX)

    log.info("Calibrating %d cameras on darkness, bare paper and a target, then taking good prints.", press.cameras)
    calibrate_cameras(folder, {})
    good = calibrated_rig(write_toml(folder / "good-prints.toml", {**printing, "seed": 1}), triggered=False)
    for camera in good.cameras:
        save_prints(good, camera.name, folder / "good", GOOD_CAPTURES)

    log.info("Teaching.")
    lesson = replace(lesson, design=design, good=folder / "good", patches=TEACHING_PATCHES)
    log.info("Made a %s.", teach(lesson, folder / "recipe", track).summary())


def _seconds_a_patch(folder: Path, lesson: Lesson) -> float:
    detector = Recipe(folder / "recipe", lesson.engine).detector()
    batch = [read_image(image_files(folder / "good")[0]).planes[:, :PATCH_PX, :PATCH_PX]] * detector.batch_size
    hints = [assessment.lock for assessment in detector.inspect(batch, [None] * len(batch))]  # also warms up
    began_at = time.perf_counter()
    detector.inspect(batch, hints)
    return (time.perf_counter() - began_at) / len(batch)


def prepare_line(folder: Path, lesson: Lesson, seconds: float, seed: int, track: Track) -> Path:
    """Gives the config of a line whose web runs for `seconds`, at the pace that this machine can inspect."""
    printing = {"design": str(lesson.design.absolute())} if lesson.design else {}
    commission(folder, printing, lesson, track)

    press = PressSettings.model_validate(printing)
    patches = press.cameras * rig_for(folder / "good-prints.toml").patches_per_capture
    capture_seconds = max(patches * _seconds_a_patch(folder, lesson) / LOAD, SHORTEST_CAPTURE_SECONDS)
    speed = press.capture_pitch_mm / capture_seconds
    web = {
        "seed": seed,
        "speed_mm_per_second": speed,
        "length_mm": math.ceil(seconds / capture_seconds) * press.capture_pitch_mm - 0.01,
        "truth_log": "truth.jsonl",
        "defects": {"spacing_mm": max(speed * min(DEFECT_SECONDS, DEFECT_CAPTURES * capture_seconds), 5.0)},
    }
    patience_seconds = max(10.0, 4 * capture_seconds)
    config = LineConfig(
        recipe=folder / "recipe",
        rig=rig_for(write_toml(folder / "press.toml", printing | web)).model_copy(
            update={"calibration": folder / "calibration"}
        ),
        heads=Heads(nozzles=512),
        workers=WorkerSettings(engine=lesson.engine),
        deadline_seconds=patience_seconds,
        drain_seconds=patience_seconds,
    ).on_free_ports()
    log.info(
        "The web is %.0f mm wide and runs at %.1f mm/s, which this machine can inspect.", press.web_width_mm, speed
    )
    return write_toml(folder / "line.toml", config.model_dump(mode="json", exclude_defaults=True))
