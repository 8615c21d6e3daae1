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
from acquisition.patch import PATCH_PX, Lock, Planes, nearest_lock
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
        recipe = Recipe(Path(scratch) / "recipe")
        assert recipe.manifest.optics.um_per_px
        detector = recipe.ready_detector(recipe.manifest.optics.um_per_px)
    tests = [read_image(file).planes for file in image_files(prints / "test")]
    clean, defective = [], []
    for planes in tests:
        found = assess_image(detector, planes)
        # As on a line, each patch is hinted by the one before it along the web.
        for box, assessment in found.items():
            if before := [(other, each.lock) for other, each in found.items() if other.y < box.y and each.lock]:
                patch = np.ascontiguousarray(box.cut(planes)), nearest_lock(before, box)
                (defective if assessment.findings else clean).append(patch)

    def in_batches(patches: list[tuple[Planes, Lock]]) -> None:
        for first in range(0, len(patches), detector.batch_size):
            detector.inspect(*zip(*patches[first : first + detector.batch_size], strict=True))

    runs: dict[str, tuple[Callable[[], object], int]] = {
        "PaDiM": (lambda: [padim(each) for each in rgb], len(rgb)),
        "Cascade, clean patches": (lambda: in_batches(clean), len(clean)),
        "Cascade, patches with a defect": (lambda: in_batches(defective), len(defective)),
        "Cascade, whole prints, each searched for": (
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
