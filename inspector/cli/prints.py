"""Commands that work on image files."""

import json
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from inspector.choices import DEFAULT_PATCHES
from inspector.cli.options import Backbone, Engine, MethodOption, Weights

EXIT_STATUS = {"good": 0, "defective": 1, "uninspected": 2}


def teach(
    out: Annotated[Path, Option(metavar="RECIPE", help="The folder to write. It may replace another recipe.")],
    design: Annotated[Path | None, Option(metavar="FILE", help="The digital artwork.")] = None,
    good: Annotated[Path | None, Option(metavar="DIR", help="Images of good prints.")] = None,
    method: MethodOption = None,
    backbone: Backbone = None,
    weights: Weights = None,
    engine: Engine = "auto",
    um_per_px: Annotated[
        float | None, Option(min=1, max=1000, help="The cameras' pixel size. Without it: the prints', or 43.")
    ] = None,
    patches: Annotated[int, Option(min=32, max=256, help="How many the texture model learns from.")] = DEFAULT_PATCHES,
) -> None:
    """Make a recipe from a design, good prints, or both."""
    from inspector.cli.progress import track
    from inspector.recipe import teaching

    lesson = teaching.Lesson(design, good, method, backbone, weights, engine, um_per_px, patches)
    print(f"{out}: {teaching.teach(lesson, out, track).summary()}")


def inspect(
    recipe: Annotated[Path, Argument(metavar="RECIPE", help="The folder that `teach` wrote.")],
    images: Annotated[list[Path], Argument(metavar="FILE_OR_DIR...")],
    as_json: Annotated[bool, Option("--json", help="Print one JSON object an image.")] = False,
    engine: Engine = "auto",
) -> None:
    """Inspect images. Exits 0 when all is good, 1 on defects, 2 when anything went uninspected."""
    from inspector.cli.progress import track
    from inspector.inspection import Inspector

    status = 0
    for result in Inspector(recipe, engine).inspect_paths(images, track):
        print(json.dumps(result.as_json()) if as_json else result.as_text(), flush=True)
        if as_json and result.cause:
            print(result.as_text(), file=sys.stderr)
        status = max(status, EXIT_STATUS[result.verdict])
    raise Exit(status)
