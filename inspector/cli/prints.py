"""Commands that work on image files."""

import json
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from acquisition.errors import naming_the_file
from inspector.choices import DEFAULT_PATCHES
from inspector.cli.options import Backbone, Engine, MethodOption, Weights, check_output_file

EXIT_STATUS = {"good": 0, "defective": 1, "uninspected": 2}


def teach(
    out: Annotated[Path, Option(metavar="RECIPE", help="The folder to write. It may replace another recipe.")],
    design: Annotated[
        Path | None, Option(metavar="FILE", help="The artwork, or a folder with a file for each ink.")
    ] = None,
    good: Annotated[Path | None, Option(metavar="DIR", help="Images of good prints.")] = None,
    method: MethodOption = None,
    backbone: Backbone = None,
    weights: Weights = None,
    engine: Engine = "auto",
    um_per_px: Annotated[
        float | None, Option(min=1, max=1000, help="The cameras' pixel size. Without it: the prints'.")
    ] = None,
    patches: Annotated[int, Option(min=32, max=256, help="How many the texture model learns from.")] = DEFAULT_PATCHES,
    false_alarms: Annotated[
        float | None,
        Option(min=1e-3, max=1e6, help="The cascade's sensitivity: how many to expect in 1,000 m². Default: 1."),
    ] = None,
    min_size_mm: Annotated[float | None, Option(min=0, max=10, help="The cascade reports nothing smaller.")] = None,
    zones: Annotated[
        Path | None, Option(metavar="FILE.toml", help="Parts of the design to mask, or to judge in another way.")
    ] = None,
    comparison_only: Annotated[
        bool, Option("--comparison-only", help="A cascade without its second stage, and so without VGG weights.")
    ] = False,
    profile: Annotated[
        Path | None, Option(metavar="FILE.icc", help="The press's profile, to separate a design that is not CMYK.")
    ] = None,
) -> None:
    """Make a recipe from a design, good prints, or both."""
    from inspector.cli.progress import track
    from inspector.recipe import teaching

    lesson = teaching.Lesson(
        design,
        good,
        method,
        backbone,
        weights,
        engine,
        um_per_px,
        patches,
        false_alarms,
        min_size_mm,
        zones,
        comparison_only,
        profile,
    )
    manifest = teaching.teach(lesson, out, track)
    print(f"{out}: {manifest.summary()}")
    if manifest.comparison:
        print(manifest.comparison.promise())


def inspect(
    recipe: Annotated[Path, Argument(metavar="RECIPE", help="The folder that `teach` wrote.")],
    images: Annotated[list[Path], Argument(metavar="FILE_OR_DIR...")],
    as_json: Annotated[bool, Option("--json", help="Print one JSON object an image.")] = False,
    designs: Annotated[
        Path | None, Option(metavar="DIR", help="Compare each image with the design of the same stem in this folder.")
    ] = None,
    report: Annotated[Path | None, Option(metavar="FILE.html", help="Also write a page with pictures.")] = None,
    engine: Engine = "auto",
) -> None:
    """Inspect images. Exits 0 when all is good, 1 on defects, 2 when anything went uninspected."""
    from inspector.cli.progress import track
    from inspector.inspection import Inspector
    from inspector.report import Report

    if report:
        check_output_file(report)
    inspector, status = Inspector(recipe, engine, designs), 0
    page = Report(inspector.recipe.manifest.summary())
    for result, image, design_at in inspector.inspect_paths(images, track):
        with naming_the_file(Path("standard output")):  # a closed pipe must not end as status 1
            print(json.dumps(result.as_json()) if as_json else result.as_text(), flush=True)
        if as_json and result.cause:
            print(f"{result.image}: uninspected: {result.cause}", file=sys.stderr)
        if report:
            page.add(result, image, design_at)
        status = max(status, EXIT_STATUS[result.verdict])
    if report:
        page.write(report)
    raise Exit(status)
