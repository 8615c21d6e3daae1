"""Time VGG-19 features on every engine of this machine, beside eager fp32 torchvision in the same run.

With --prints, also teach and inspect on the default engine and on fp32, crosswise, and compare the verdicts.
"""

import json
import tempfile
import time
from collections.abc import Callable
from functools import partial
from itertools import product
from pathlib import Path
from statistics import median
from typing import Annotated

import torch
import typer
from torchvision.models import vgg

from acquisition.patch import PATCH_PX, Box, Planes
from acquisition.simulator.decor import wood_decor
from inspector.cli.progress import track
from inspector.demo.scoring import locates
from inspector.features.backbone import GREY_MIDDLE, GREY_SPREAD, Backbone
from inspector.features.int8 import activation_ranges
from inspector.features.selection import available_engines, make_engine
from inspector.inspection import Inspector, Result
from inspector.recipe.teaching import Lesson, teach

GFLOP_A_PLANE = 184.8


def random_vgg19() -> Backbone:
    """Speed does not depend on the weights."""
    torch.manual_seed(0)
    return Backbone.from_tensors(vgg.VGG(vgg.make_layers(vgg.cfgs["E"]), num_classes=1).state_dict(), "random")


def eager(module: torch.nn.Module, device: torch.device, planes: Planes) -> list[torch.Tensor]:
    grey = (torch.from_numpy(planes).to(device).float() - GREY_MIDDLE) / GREY_SPREAD
    return [module(grey[:, None].repeat(1, 3, 1, 1)).square().sum(dim=(2, 3))]


def seconds(run: Callable[[Planes], list[torch.Tensor]], planes: Planes) -> float:
    began_at = time.perf_counter()
    run(planes)[-1].cpu()  # waits for a GPU
    return time.perf_counter() - began_at


@torch.inference_mode()
def time_engines(rounds: int) -> None:
    backbone, patch = random_vgg19(), 255 - wood_decor(PATCH_PX, PATCH_PX, seed=0)
    ranges = activation_ranges(backbone, patch[:, :96, :96])
    engines = [make_engine(name, backbone, ranges) for name in available_engines()]
    cpu = torch.backends.cpu.get_cpu_capability() + (" with VNNI" if torch.cpu._is_vnni_supported() else "")
    print(f"VGG-19 to pool4, 512 px planes; torch {torch.__version__}, {torch.get_num_threads()} threads, {cpu}")
    print("| Device | Planes a call | Engine | ms a plane | GFLOP/s | Against eager |\n|---|---|---|---|---|---|")
    for device in dict.fromkeys(engine.device for engine in engines):
        runs = {"eager fp32": partial(eager, backbone.torchvision_module().to(device), device)}
        runs |= {engine.name: engine.features for engine in engines if engine.device == device}
        for patches in (1, 32 if device.type == "cuda" else 3):
            planes = patch.repeat(patches, axis=0)
            # Turn about, so that a change in the machine's speed meets all alike. The first round warms up.
            timings = [[seconds(run, planes) for run in runs.values()] for _ in range(rounds + 1)][1:]
            each = [median(column) / len(planes) for column in zip(*timings, strict=True)]
            for name, taken in zip(runs, each, strict=True):
                rate, gain = GFLOP_A_PLANE / taken, each[0] / taken
                print(
                    f"| {device} | {len(planes)} | {name} | {1000 * taken:.2f} | {rate:.0f} | {gain:.2f}× |", flush=True
                )


def judged(results: list[Result], truth: dict[str, list[dict[str, list[int]]]]) -> str:
    visible = found = false_alarms = 0
    for result in results:
        defects = [(Box(*each["box_px"]), each.get("visible", True)) for each in truth[Path(result.image).name]]
        hits = [[locates(report.box_px, box) for box, _ in defects] for report in result.defects]
        visible += sum(counts for _, counts in defects)
        found += sum(counts and any(row[index] for row in hits) for index, (_, counts) in enumerate(defects))
        false_alarms += sum(not any(row) for row in hits)
    scores = ", ".join(f"{result.score:.2f}" for result in results)
    return f"{found} of {visible} | {false_alarms} | {scores}"


def compare_verdicts(prints: Path, images: int | None, patches: int, weights: Path | None) -> None:
    truth = json.loads((prints / "truth.json").read_text(encoding="utf-8"))
    files = [prints / "test" / name for name in truth][:images]
    engines = list(dict.fromkeys([available_engines()[0], "fp32"]))
    with tempfile.TemporaryDirectory() as scratch:
        for engine in engines:
            lesson = Lesson(good=prints / "good", method="texture", weights=weights, engine=engine, patches=patches)
            print(f"\n{engine}: {teach(lesson, Path(scratch) / engine, track).summary()}")
        print("| Taught on | Run on | Found | False alarms | Image scores |\n|---|---|---|---|---|")
        for taught_on, run_on in product(engines, repeat=2):
            results = [each.result for each in Inspector(Path(scratch) / taught_on, run_on).inspect_paths(files, track)]
            print(f"| {taught_on} | {run_on} | {judged(results, truth)} |", flush=True)


def main(
    prints: Annotated[Path | None, typer.Option(help="A folder with good/, test/ and truth.json.")] = None,
    images: Annotated[int | None, typer.Option(help="Inspect only this many of the test images.")] = None,
    patches: Annotated[int, typer.Option(help="Teach from this many patches.")] = Lesson.patches,
    weights: Path | None = None,
    rounds: Annotated[int, typer.Option(help="Timed rounds; 0 times nothing.")] = 3,
) -> None:
    if rounds:
        time_engines(rounds)
    if prints:
        compare_verdicts(prints, images, patches, weights)


if __name__ == "__main__":
    typer.run(main)
