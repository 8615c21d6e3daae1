"""Time the cascade's detector beside anomalib's PaDiM (ResNet-18, 512 px tiles, PyTorch) on the same prints.

Needs `pip install anomalib`, which is no dependency of the product.
"""

import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import Annotated

import numpy as np
import torch
import typer
from anomalib.models.image.padim.torch_model import PadimModel

from acquisition.images import image_files, read_image
from acquisition.patch import PATCH_PX, Planes
from acquisition.tiling import tile
from inspector.detectors.whole_image import assess_image
from inspector.recipe.loading import Recipe
from inspector.recipe.teaching import Lesson, teach

PADIM_PATCHES = 4


def as_rgb(planes: Planes) -> torch.Tensor:
    paper = 1 - torch.tensor(planes) / 255
    return (paper[:3] * paper[3])[None]


def tiles(planes: Planes) -> list[Planes]:
    return [np.ascontiguousarray(box.cut(planes)) for box, _ in tile(*planes.shape[1:])]


def seconds(run: Callable[[], object]) -> float:
    began_at = time.perf_counter()
    run()
    return time.perf_counter() - began_at


@torch.no_grad()
def main(
    prints: Annotated[Path, typer.Argument(help="A folder with design.tif, good/ and test/.")], rounds: int = 3
) -> None:
    good = read_image(image_files(prints / "good")[0]).planes
    padim = PadimModel(backbone="resnet18", layers=["layer1", "layer2", "layer3"]).train()
    for patch in tiles(good)[:PADIM_PATCHES]:
        padim(as_rgb(patch))
    padim.fit()
    padim.eval()
    rgb = [as_rgb(patch) for patch in tiles(good)[:PADIM_PATCHES]]

    with tempfile.TemporaryDirectory() as scratch:
        teach(Lesson(design=prints / "design.tif", good=prints / "good"), Path(scratch) / "recipe")
        detector = Recipe(Path(scratch) / "recipe").detector()
    tests = [read_image(file).planes for file in image_files(prints / "test")]
    found = assess_image(detector, good)
    patches, hints = tiles(good), [assessment.lock for assessment in found.values()]
    runs: dict[str, tuple[Callable[[], object], int]] = {
        "PaDiM": (lambda: [padim(each) for each in rgb], len(rgb)),
        "Cascade, clean patches, locked": (lambda: detector.inspect(4 * patches, 4 * hints), 4 * len(patches)),
        "Cascade, test prints, with search": (
            lambda: [assess_image(detector, planes) for planes in tests],
            sum(len(tile(*planes.shape[1:])) for planes in tests),
        ),
    }
    timings = [[seconds(run) / count for run, count in runs.values()] for _ in range(rounds)]
    each = [median(column) for column in zip(*timings, strict=True)]
    print("| Detector | ms a patch | Mpx/s | Against PaDiM |\n|---|---|---|---|")
    for name, taken in zip(runs, each, strict=True):
        print(f"| {name} | {1000 * taken:.1f} | {PATCH_PX**2 / 1e6 / taken:.1f} | {each[0] / taken:.1f}× |")


if __name__ == "__main__":
    typer.run(main)
