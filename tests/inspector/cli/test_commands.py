import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image as Pillow

from acquisition.images import image_files, read_image, write_cmyk
from acquisition.patch import PATCH_PX, Box
from acquisition.simulator.decor import wood_decor
from inspector.demo.scoring import locates

CONFIGS = Path(__file__).parents[3] / "configs"


def test_help_loads_nothing_heavy():
    code = "import sys, inspector.cli.main; print({'torch', 'numpy', 'cv2', 'pydantic', 'zmq'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_inspect_gives_one_json_line_an_image_and_the_worst_exit_status(inspector, demo, tmp_path):
    planes = read_image(image_files(demo.folder / "good")[-1]).planes[:, :PATCH_PX, :PATCH_PX]
    write_cmyk(tmp_path / "a good.tif", planes, 43)
    planes[3, 100:116, 200:216] = 255
    write_cmyk(tmp_path / "b.TIF", planes, 43)
    write_cmyk(tmp_path / "c.tif", planes, 86)
    (tmp_path / "d.png").write_text("no image")
    run = inspector("inspect", demo.recipe, tmp_path, tmp_path / "absent.tif", "--json")
    good, defective, *refused = map(json.loads, run.stdout.splitlines())
    assert run.returncode == 2
    assert (good["verdict"], good["defects"]) == ("good", [])
    (defect,) = defective["defects"]
    assert locates(Box(*defect["box_px"]), Box(200, 100, 16, 16))
    assert defect["box_mm"] == pytest.approx([0.043 * px for px in defect["box_px"]])
    assert (defective["verdict"], defect["ink"], defect["score"] > 1) == ("defective", "K", True)
    assert [result["verdict"] for result in refused] == ["uninspected"] * 3
    assert "86.0 µm" in refused[0]["cause"]

    assert inspector("inspect", demo.recipe, tmp_path / "a good.tif").returncode == 0
    run = inspector("inspect", demo.recipe, tmp_path / "b.TIF")
    assert (run.returncode, "ink K" in run.stdout) == (1, True)


def test_a_design_alone_teaches_a_recipe_that_needs_no_network(inspector, tmp_path):
    design = 255 - wood_decor(1024, 1024, seed=3)[1]
    Pillow.fromarray(design).save(tmp_path / "design.png")
    run = inspector(
        "teach", "--design", "design.png", "--out", "r", "--method", "texture", "--patches", 32, cwd=tmp_path
    )
    assert run.returncode == 0, run.stderr
    print_ = design[200:500, 100:500].copy()
    Pillow.fromarray(print_).save(tmp_path / "a.png")
    print_[40:50, 380:390] = 0
    Pillow.fromarray(print_).save(tmp_path / "b.png")
    offline = os.environ | {"HF_HOME": str(tmp_path / "no cache"), "HF_HUB_OFFLINE": "1"}
    run = inspector("inspect", "r", "a.png", "b.png", "--json", cwd=tmp_path, env=offline)
    good, defective = map(json.loads, run.stdout.splitlines())
    assert good["verdict"] == "good"
    assert [locates(Box(*defect["box_px"]), Box(380, 40, 10, 10)) for defect in defective["defects"]] == [True]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("teach --out r", "give --design, --good or both"),
        ("teach --out r --good empty", "empty: holds no images"),
        ("teach --out r --design bad.toml", "bad.toml: not an image"),
        ("teach --out . --design a.png", "no part of a recipe"),
        ("teach --out r --design a.png --method texture", "cannot download vgg19 weights"),
        ("inspect empty a.png", "empty: not a recipe"),
        ("run bad.toml", "recipy: unknown key"),
        ("serve a.png", "not UTF-8"),
        ("worker absent.toml", "No such file"),
        ("demo --design absent.tif", "absent.tif: No such file"),
        ("demo --summary absent/summary.json", "folder that exists"),
    ],
)
def test_bad_input_gets_one_line(inspector, tmp_path, arguments, cause):
    (tmp_path / "empty").mkdir()
    (tmp_path / "bad.toml").write_text('recipy = "r"')
    Pillow.new("L", (64, 64)).save(tmp_path / "a.png")
    offline = os.environ | {"HF_HOME": str(tmp_path / "empty"), "HF_HUB_OFFLINE": "1"}
    run = inspector(*arguments.split(), cwd=tmp_path, env=offline)
    assert (run.returncode, run.stdout, run.stderr.count("\n")) == (2, "", 1)
    assert cause in run.stderr


def test_a_line_without_a_calibration_takes_flat_fields_and_prints(inspector, tmp_path):
    for file in (CONFIGS / "virtual").glob("*.toml"):
        (tmp_path / file.name).write_bytes(file.read_bytes())
    text = (tmp_path / "line.toml").read_text().replace('calibration = "calibration"', "")
    (tmp_path / "line.toml").write_text(re.sub(r'name = "(\w+)"', r'\g<0>\nflat_field = "\1.tif"', text))
    assert inspector("flat-field", "line.toml", "--producer", "bare-paper.toml", cwd=tmp_path).returncode == 0
    arguments = "capture line.toml --producer good-prints.toml --out good --count 1"
    assert inspector(*arguments.split(), cwd=tmp_path).returncode == 0
    assert [read_image(file).mode for file in image_files(tmp_path / "good")] == ["CMYK"] * 2
