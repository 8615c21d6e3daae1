"""Commands that run a line."""

import tempfile
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from acquisition.errors import naming_the_file
from inspector.cli.options import Backbone, Config, Engine, MethodOption, Weights, check_output_file, load

if TYPE_CHECKING:
    from inspector.config import LineConfig


def _for_process(config: Path, process: str) -> "LineConfig":
    from inspector.logs import log_as

    line = load(config)
    log_as(line.log_format, process)
    return line


def demo(
    design: Annotated[Path | None, Option(metavar="FILE", help="What to print. Without it: a wood decor.")] = None,
    method: MethodOption = None,
    seconds: Annotated[float, Option(min=1, max=86_400, help="How long the web runs.")] = 180,
    summary: Annotated[Path | None, Option(metavar="FILE", help="Write the figures here as JSON.")] = None,
    keep: Annotated[Path | None, Option(metavar="DIR", help="Keep the recipe and config in this new folder.")] = None,
    seed: Annotated[int, Option(min=0, help="Another seed prints other defects.")] = 2,
    backbone: Backbone = None,
    weights: Weights = None,
    engine: Engine = "auto",
) -> None:
    """Teach a design on the virtual press, then inspect its running web."""
    started_at = time.time()
    from inspector.cli.progress import track
    from inspector.demo.preparation import prepare_line
    from inspector.demo.running import run_demo
    from inspector.recipe.teaching import Lesson

    if summary:
        check_output_file(summary)
    if keep:
        with naming_the_file(keep):
            keep.mkdir(parents=True)
    lesson = Lesson(design=design, method=method, backbone=backbone, weights=weights, engine=engine)
    with tempfile.TemporaryDirectory(prefix="inspector-demo-") as scratch:
        config = prepare_line(keep.absolute() if keep else Path(scratch), lesson, seconds, seed, track)
        figures = run_demo(config, seconds, started_at)
    print(figures.as_text())
    if summary:
        with naming_the_file(summary):
            summary.write_text(figures.model_dump_json(indent=2) + "\n", encoding="utf-8")


def run(config: Config) -> None:
    """Run the whole line on this host, until Ctrl-C."""
    from inspector.supervisor import run_supervisor

    run_supervisor(_for_process(config, "supervisor"))


def acquire(config: Config, camera: Annotated[str, Option(metavar="NAME", help="Its name in the config.")]) -> None:
    """Run one camera's acquisition."""
    from inspector.acquire import run_camera

    run_camera(_for_process(config, f"camera {camera}"), camera)


def worker(config: Config, index: Annotated[int, Option(help="Each worker on a host needs its own.")] = 0) -> None:
    """Run one inspection worker."""
    from inspector.worker.service import run_worker

    run_worker(_for_process(config, f"worker {index}"), index)


def serve(config: Config) -> None:
    """Run the line service, which stores and publishes defects, and its console."""
    from inspector.line.service import run_line
    from inspector.supervisor import console_beside

    with console_beside(line := _for_process(config, "line")):
        run_line(line)


def replay(
    config: Config,
    recording: Annotated[Path, Argument(metavar="RECORDING")],
    job: Annotated[int, Option(help="Whose recipe to inspect it with.")] = 1,
    store: Annotated[Path | None, Option(metavar="FILE", help="Keep its records in this new store.")] = None,
) -> None:
    """Inspect a recording, on a line of its own. It exits as `inspect` does."""
    from inspector import replay
    from inspector.recipe.library import Library

    line = load(config)
    account = replay.replay(line, recording, Library(line).recipe_folder(job), store)
    raise Exit(2 if account.area_m2["uninspected"] else min(account.defects, 1))
