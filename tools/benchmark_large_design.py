"""Teaching and inspecting with a full-size design: `python -m tools.benchmark_large_design FOLDER`."""

import resource
import subprocess
import sys
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import cv2
import numpy as np
import tifffile
import typer

from acquisition.images import DESIGN_UM_PER_PX, write_cmyk
from acquisition.patch import PATCH_PX, Box, Planes
from acquisition.simulator.decor import wood_decor
from acquisition.tiling import tile
from inspector.cli.progress import track
from inspector.detectors.base import Detector
from inspector.detectors.cascade import CascadeDetector
from inspector.detectors.comparison.design import Design
from inspector.recipe.loading import Recipe
from inspector.recipe.variance import printed

BOARD_PX, BOARDS = 2048, 12
PIXEL = (DESIGN_UM_PER_PX, DESIGN_UM_PER_PX)


class Decor:
    """Each square blends three boards at its own offsets. So no place repeats, but each has many look-alikes."""

    def __init__(self) -> None:
        self._boards = [np.tile(wood_decor(BOARD_PX, BOARD_PX, seed), (1, 2, 2)) for seed in range(BOARDS)]

    def square(self, row: int, column: int) -> Planes:
        rng = np.random.default_rng([row, column])
        parts = [
            Box(*rng.integers(BOARD_PX, size=2), BOARD_PX, BOARD_PX).cut(self._boards[n])
            for n in rng.choice(BOARDS, 3, False)
        ]
        return np.stack(
            [
                cv2.addWeighted(cv2.addWeighted(a, 0.5, b, 0.5, 0), 0.67, c, 0.33, 0)
                for a, b, c in zip(*parts, strict=True)
            ]
        )

    def tiles(self, rows: int, columns: int) -> Iterator[Planes]:
        for row in track(range(-(-rows // BOARD_PX)), "Writing the design"):
            yield from (cv2.merge(list(self.square(row, column))) for column in range(-(-columns // BOARD_PX)))


def a_print(planes: Planes) -> Planes:
    return printed(planes, np.random.default_rng(3))


def patches_a_second(detector: Detector, planes: Planes) -> float:
    patches = [box.cut(planes).copy() for box, _ in tile(*planes.shape[1:])]
    (first,) = detector.inspect(patches[:1], [None])
    assert first.lock
    hints, seconds = [first.lock.moved(box.x, box.y) for box, _ in tile(*planes.shape[1:])], []
    for _ in range(7):
        began_at = time.perf_counter()
        detector.inspect(patches, hints)
        seconds.append(time.perf_counter() - began_at)
    return len(patches) / min(seconds)


def teach(design: Path, out: Path, *options: str | Path) -> float:
    began_at = time.perf_counter()
    subprocess.run(
        [Path(sys.executable).with_name("inspector"), "teach", "--design", design, "--out", out, *options], check=True
    )
    return time.perf_counter() - began_at


def main(
    folder: Annotated[Path, typer.Argument(help="It needs room for the design twice. What is there is used again.")],
    columns: int = 59_000,
    rows: int = 66_000,
    locks: int = 20,
) -> None:
    folder.mkdir(exist_ok=True)
    decor, rng, design = Decor(), np.random.default_rng(0), folder / "design.tif"
    squares = [(rng.integers(rows // BOARD_PX), rng.integers(columns // BOARD_PX)) for _ in range(4 + locks)]
    if not design.exists():
        layout = {
            "shape": (rows, columns, 4),
            "dtype": np.uint8,
            "tile": (BOARD_PX, BOARD_PX),
            "resolution": (600, 600),
        }
        tifffile.imwrite(design, decor.tiles(rows, columns), photometric="separated", bigtiff=True, **layout)
    if not (folder / "large").exists():
        (folder / "good").mkdir(exist_ok=True)
        for number, square in enumerate(squares[:4]):
            write_cmyk(
                folder / "good" / f"{number}.tif", a_print(decor.square(*square))[:, 8:-8, 8:-8], DESIGN_UM_PER_PX
            )
        seconds = teach(design, folder / "large", "--good", folder / "good")
        print(f"Teaching: {seconds:.0f} s, {resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 2**20:.2f} GiB")

    began_at = time.perf_counter()
    large = Recipe(folder / "large").ready_detector(PIXEL)
    print(f"Loading, with the check of its hash: {time.perf_counter() - began_at:.0f} s")
    seconds_to_lock, right = [], 0
    for row, column in squares[4:]:
        x, y = rng.integers(BOARD_PX - PATCH_PX, size=2)
        patch, began_at = a_print(Box(x, y, PATCH_PX, PATCH_PX).cut(decor.square(row, column))), time.perf_counter()
        (found,) = large.inspect([patch], [None])
        seconds_to_lock.append(time.perf_counter() - began_at)
        place = [column * BOARD_PX + x, row * BOARD_PX + y]
        right += bool(
            found.lock and found.lock.sure and np.allclose(np.array(found.lock.matrix)[:, 2], place, atol=1.5)
        )
    print(
        f"Locks: {right} of {locks} right, median {np.median(seconds_to_lock):.2f} s, most {max(seconds_to_lock):.2f} s"
    )

    square = decor.square(*squares[4])
    assert isinstance(large, CascadeDetector)
    small = replace(large, comparison=replace(large.comparison, design=Design(square, (1, 1), PIXEL)))
    detectors = {"large": large, "small": small}
    for name, detector in detectors.items():
        print(
            f"On the {name} design: {patches_a_second(detector, a_print(square)[:, 8:-8, 8:-8]):.0f} patches a second"
        )


if __name__ == "__main__":
    typer.run(main)
