"""docs/commissioning.md on the virtual rig, whose cameras, lenses, lamps and inks are all a little off."""

import json
import shutil
import tomllib
from dataclasses import replace
from itertools import product
from types import SimpleNamespace

import numpy as np
import pytest

from acquisition.calibration.fitting import Recordings, calibrate
from acquisition.calibration.stored import calibrated, read_calibration
from acquisition.captures import Capture, open_captures
from acquisition.errors import InputError
from acquisition.flashes import FlashGroup
from acquisition.frames import Frame
from acquisition.images import DESIGN_UM_PER_PX, write_cmyk
from acquisition.recording import read_group, recorded_files, write_group
from acquisition.settings import RecordingSettings
from acquisition.simulator.design import design_planes
from acquisition.simulator.press import Press
from acquisition.simulator.settings import PressSettings
from inspector.config import load_config
from inspector.demo.preparation import write_toml
from inspector.doctor import examine
from inspector.store import reader
from inspector.supervisor import RunningLine
from tests.line_kit import ROOT, wait_for

pytestmark = pytest.mark.xdist_group("commissioning")

PLAN_MM = -2  # where the config puts the press's x = 0


def recorded(folder, name, out, count=5, serials=("VP0000", "VP0001"), **changes):
    """As `inspector record` would, without its processes."""
    own = tomllib.loads((folder / f"{name}.toml").read_text())
    own |= {"mounting": own["mounting"] | changes.pop("mounting", {})} | changes
    press = Press(PressSettings.model_validate(own, context={"folder": folder}))
    for (camera, camera_name), number in ((each, n) for each in enumerate(["left", "right"]) for n in range(count)):
        frames = [Frame(e.flash, e.position_mm / 0.043, [e.pixels], 0) for e in press.capture(camera, number)]
        write_group(out / camera_name, number, FlashGroup(frames, None), serials[camera])
    return out


def recordings(folder, out, **changes):
    return Recordings(
        *(recorded(folder, name, out / name, **dict(changes)) for name in ("dark", "bare-paper", "target"))
    )


@pytest.fixture(scope="module")
def line(tmp_path_factory, inspector):
    shutil.copytree(ROOT / "configs/virtual", folder := tmp_path_factory.mktemp("commissioning") / "my line")

    def run(command, *arguments, status=0):
        done = inspector(command, "line.toml", *arguments, cwd=folder)
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout + done.stderr

    assert "inspector calibrate" in run("run", status=2)
    run("calibrate", "--write-targets", "targets")
    run("record", "--producer", "target.toml", "--out", "target")
    for name in ("dark", "bare-paper"):
        recorded(folder, name, folder / name)
    told = run("calibrate", "--dark", "dark", "--paper", "bare-paper", "--target", "target")
    assert "residual 0.0" in told
    return SimpleNamespace(folder=folder, run=run, plan=load_config(folder / "line.toml", with_calibration=False).rig)


def errors_mm(folder, rig, out, **changes):
    """Where squares all over both cameras' views are seen, less where they were printed."""
    places = np.array([(x, y) for x in np.linspace(3.5, 83.5, 17) for y in (5, 14, 21, 30)])
    placed = [{"kind": "square", "x_mm": x, "y_mm": y, "size_mm": 1} for x, y in places.tolist()]
    rig = rig.model_copy(
        update={"producer": recorded(folder, "bare-paper", out, 2, defects={"placed": placed}, **changes)}
    )
    errors = []
    for name in ("left", "right"):
        with open_captures(rig, name) as captures:
            for capture in iter(lambda: captures.poll(0), None):
                assert isinstance(capture, Capture)
                ys, xs = np.nonzero(capture.planes[3] > 128)
                seen = (np.c_[xs + capture.x_px, ys + capture.y_px] + 0.5) * 0.043 - [PLAN_MM, 0]
                own = (seen[np.abs(seen - place).max(axis=1) < 2] - place for place in places)
                errors += [pixels.mean(axis=0) for pixels in own if len(pixels) and np.ptp(pixels, axis=0).min() > 0.8]
    assert len(errors) > 50
    return np.array(errors)


@pytest.mark.parametrize("seed", [1, 2])
def test_positions_agree_within_a_tenth_of_a_millimetre_across_the_array(line, tmp_path, seed):
    plan = line.plan.model_copy(update={"calibration": tmp_path / "calibration"})
    calibrate(plan, recordings(line.folder, tmp_path, camera_seed=seed))
    errors = errors_mm(line.folder, calibrated(plan), tmp_path / "squares", camera_seed=seed)
    assert np.hypot(*(errors - errors.mean(axis=0)).T).max() < 0.1
    assert np.abs(errors.mean(axis=0)).max() < 0.45  # the array as a whole stays where the config has it


def test_a_swapped_camera_is_refused_until_it_alone_is_calibrated_again(line, tmp_path):
    shutil.copytree(line.plan.calibration, tmp_path / "calibration")
    cameras = [line.plan.cameras[0], line.plan.cameras[1].model_copy(update={"serial_number": "new"})]
    plan = line.plan.model_copy(update={"calibration": tmp_path / "calibration", "cameras": cameras})
    with pytest.raises(InputError, match="camera right is new"):
        calibrated(plan)
    with pytest.raises(InputError, match="recorded by serial number VP0001"):
        calibrate(plan, Recordings(*(line.folder / name for name in ("dark", "bare-paper", "target"))), ["right"])
    new = {"serials": ("VP0000", "new"), "mounting": {"swapped": [1]}}
    after = calibrate(plan, recordings(line.folder, tmp_path, seed=4, **new), ["right"])
    assert after.cameras["left"] == read_calibration(line.plan.calibration).cameras["left"]
    errors = errors_mm(line.folder, calibrated(plan), tmp_path / "squares", **new)
    assert np.hypot(*(errors - errors.mean(axis=0)).T).max() < 0.1


@pytest.mark.parametrize(
    ("names", "reason"),
    [
        (("bare-paper", "bare-paper", "target"), "camera left: its dark captures read"),
        (("dark", "dark", "target"), "paper reads only"),
        (("dark", "target", "target"), "run unprinted paper"),
        (("dark", "bare-paper", "bare-paper"), "read 0 of about"),
        (("dark", "bare-paper", "nowhere"), "holds no recording"),
    ],
)
def test_a_poor_fit_is_refused_with_its_reason_and_the_earlier_one_stays(line, names, reason):
    before = read_calibration(line.plan.calibration)
    with pytest.raises(InputError, match=reason):
        calibrate(line.plan, Recordings(*(line.folder / name for name in names)))
    assert read_calibration(line.plan.calibration) == before


@pytest.mark.parametrize("reason", ["a part of its view is dark", r"the target is 1.0% too wide"])
def test_a_covered_strip_and_a_wrong_encoder_scale_are_refused(line, tmp_path, reason):
    for what, name in product(("bare-paper", "target"), ("left", "right")):
        for number, file in enumerate(recorded_files(line.folder / what, name)):
            frames = read_group(file, line.plan, name).frames
            if "dark" in reason:
                frames[0].bands[0][:, 400:520] = 4
            else:
                frames = [replace(frame, y_px=1.01 * frame.y_px) for frame in frames]
            write_group(tmp_path / what / name, number, FlashGroup(frames, None), line.plan.camera(name).serial_number)
    with pytest.raises(InputError, match=reason):
        calibrate(line.plan, Recordings(line.folder / "dark", tmp_path / "bare-paper", tmp_path / "target"))


def test_the_proof_passes_and_fails_with_a_blurred_camera(line):
    recorded(line.folder, "proof", line.folder / "proof")
    assert line.run("prove", "proof").count("ok ") == 14
    recorded(line.folder, "proof", line.folder / "blurred", 3, faults=[{"kind": "defocus", "camera": 1}])
    assert "FAIL camera right" in line.run("prove", "blurred", status=1)


def test_a_defect_on_the_seam_is_reported_once_live_and_in_the_replay_of_its_alarm(line, inspector):
    folder = line.folder
    press = tomllib.loads((folder / "press.toml").read_text())
    write_cmyk(folder / "oak.tif", design_planes(PressSettings(**press)), DESIGN_UM_PER_PX)
    line.run("capture", "--producer", "good-prints.toml", "--out", "good", "--count", 4)
    taught = inspector(
        "teach", "--design", "oak.tif", "--good", "good", "--out", "recipe", "--comparison-only", cwd=folder
    )
    assert taught.returncode == 0, taught.stderr
    config = load_config(folder / "line.toml")
    assert json.loads((folder / "recipe/recipe.json").read_text())["calibration"] == config.rig.calibration_id

    seam_mm = config.rig.lane_px("left")[1] * 0.043 - PLAN_MM
    placed = [{"kind": "square", "x_mm": seam_mm, "y_mm": 50, "size_mm": 2}]
    write_toml(
        folder / "seam.toml", press | {"speed_mm_per_second": 25, "length_mm": 100, "defects": {"placed": placed}}
    )
    changes = {
        "rig": config.rig.model_copy(update={"producer": folder / "seam.toml"}),
        "recording": RecordingSettings(folder=folder / "kept", seconds=1),
    }
    live = config.model_copy(update=changes | {"console": config.console.model_copy(update={"enabled": False})})
    with RunningLine(live.on_free_ports()) as running:
        wait_for(lambda: running.supervise() or len(list(folder.glob("kept/alarm-1/*/00000001.npz"))) == 2)
    assert "defect 1: spot, ink K" in line.run("replay", "kept/alarm-1", "--store", "replayed.sqlite", status=1)
    with reader.reading(config.store.path) as one, reader.reading(folder / "replayed.sqlite") as other:
        query = "SELECT x_px, y_px, width_px, height_px, kind, ink FROM defects WHERE absorbed_by IS NULL"
        (seen,), (again,) = (list(map(tuple, database.execute(query))) for database in (one, other))
    assert seen == again
    assert seen[2:4] == pytest.approx((2 / 0.043,) * 2, abs=4)


def test_a_recipe_is_checked_again_after_a_new_calibration(line):
    line.run("calibrate", "--dark", "dark", "--paper", "bare-paper", "--target", "target", "--camera", "left")
    config = load_config(line.folder / "line.toml", with_calibration=False)
    checks = {check.subject: check for check in examine(config, ["left"], 0.1, 50)}
    assert (checks["job 1"].passed, checks["camera left"].passed) == (False, False)
    assert "another calibration" in checks["job 1"].text
    assert "another calibration" in line.run("recheck", "recipe", "good", status=2)
    line.run("capture", "--producer", "good-prints.toml", "--out", "fresh", "--count", 1)
    line.run("recheck", "recipe", "fresh")
    (line.folder / "line.toml").write_text(
        (line.folder / "line.toml").read_text().replace("press.toml", "good-prints.toml")
    )
    with (line.folder / "line.toml").open("a") as file:
        file.write(f"[network]\nbase_port = {config.on_free_ports().network.base_port}\n")
    assert "ok   camera left: 5 whole captures, 20.68 mm apart" in line.run("doctor", "--camera", "left")
