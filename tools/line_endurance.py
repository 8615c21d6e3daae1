"""Capacity, latency to the controller, and memory of a running line: `python -m tools.line_endurance`."""

import tempfile
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

from acquisition.commissioning import save_prints
from acquisition.images import DESIGN_UM_PER_PX, write_cmyk
from acquisition.simulator.decor import wood_decor
from inspector.cli.progress import track
from inspector.demo.preparation import calibrate_cameras, calibrated_rig, write_toml
from inspector.recipe.teaching import Lesson, teach
from inspector.store import reader
from tools.live_line import LiveLine, line_config, pre_rendered, running

MM_PER_PX = 0.043
# A repeat in each capture, and a web that hardly wanders. Else the end of the loop would be a splice.
REPEAT_PX, STEADY = 2015, {"wander_mm": 0.04, "stretch_along": 0.00005}
PITCH_MM, WEB_WIDTH_MM = REPEAT_PX * DESIGN_UM_PER_PX / 1000, 2000 * MM_PER_PX  # 4 × 4 patches
CAMERA = {"cameras": 1, "frame_width_px": 2048, "frame_height_px": 2048, "capture_pitch_mm": PITCH_MM}
LOOP_CAPTURES, GOOD_CAPTURES = 12, 4
MEGAPIXELS_A_MM = WEB_WIDTH_MM / MM_PER_PX**2 / 1e6
RAMP_FROM, RAMP_FACTOR, RAMP_SECONDS, RAMP_STEPS = 250.0, 1.07, 5, 40
WARM_UP_SECONDS = 10
SEAM_MM = 64 * MM_PER_PX


def commission_one_camera(folder: Path) -> None:
    write_cmyk(folder / "design.tif", wood_decor(REPEAT_PX, 2048, seed=0), DESIGN_UM_PER_PX)
    calibrate_cameras(folder, CAMERA)
    good = calibrated_rig(
        write_toml(folder / "good.toml", CAMERA | {"design": "design.tif", "seed": 1}), triggered=False
    )
    save_prints(good, "camera0", folder / "good", GOOD_CAPTURES)
    teach(Lesson(folder / "design.tif", folder / "good"), folder / "recipe", track)


def start(folder: Path, name: str, console: bool = False, **drive: Any) -> Any:
    press = pre_rendered(
        folder, CAMERA | drive | {"variance": STEADY, "defects": {"spacing_mm": PITCH_MM}}, LOOP_CAPTURES
    )
    config = line_config(
        folder, folder / f"{name}.sqlite", rig={"web_width_mm": WEB_WIDTH_MM}, console={"enabled": console}
    )
    return running(config.on_free_ports(), press)


def keeps_up(live: LiveLine, position_mm: float) -> bool:
    status = live.status
    return (
        status is not None and not status.patches_uninspected and position_mm - (status.cleared_mm or 0) < 4 * PITCH_MM
    )


def capacity_mm_per_second(folder: Path) -> float:
    """The speed rises in steps, until the cleared position falls behind."""
    speeds = [RAMP_FROM * RAMP_FACTOR**step for step in range(RAMP_STEPS)]
    changes = [{"at_seconds": RAMP_SECONDS * n, "speed_mm_per_second": speed} for n, speed in enumerate(speeds) if n]
    with start(folder, "ramp", speed_mm_per_second=RAMP_FROM, speed_changes=changes) as live:
        for step in range(RAMP_STEPS):
            live.run_until(RAMP_SECONDS * (step + 1) - 0.5)
            status = live.status
            while live.status is status:
                live.step()
            if not keeps_up(live, live.plc.position_mm):
                break
    return speeds[max(step - 1, 0)]


def resident_mb(pid: int) -> float:
    """Without what is mapped from files."""
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith("RssAnon")) / 1024


def latencies(store: Path, live: LiveLine, speed: float) -> np.ndarray:
    """For each defect, when the controller had it, and how long after the trigger of the capture that showed it."""
    with reader.reading(store) as database:
        spans_px = {row[0]: row[1:] for row in database.execute("SELECT id, y_px, y_px + height_px FROM defects")}
    rows = []
    for result in (result for result in live.plc.results if result.defect):
        capture, top_mm = divmod(spans_px[result.defect][0] * MM_PER_PX, PITCH_MM)
        # Two captures show what lies at a seam, so it is not known which one such a result is from.
        if top_mm > SEAM_MM and spans_px[result.defect][1] * MM_PER_PX < (capture + 1) * PITCH_MM:
            rows.append((result.seconds, result.seconds - capture * PITCH_MM / speed))
    return np.array(rows)


def main(
    minutes: Annotated[float, typer.Option(min=0.5)] = 30,
    load: Annotated[float, typer.Option(help="As a share of the capacity.")] = 0.7,
    speed: Annotated[float | None, typer.Option(help="In mm/s, instead of measuring the capacity.")] = None,
) -> None:
    """One camera with captures of 2048 × 2048 px, one worker with the cascade, and a defect in every capture."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        commission_one_camera(folder)
        if speed is None:
            capacity = capacity_mm_per_second(folder)
            speed = load * capacity
            print(f"Capacity: {capacity:.0f} mm/s, {capacity * MEGAPIXELS_A_MM:.1f} Mpx/s")
        print(f"Running at {speed:.0f} mm/s, {speed * MEGAPIXELS_A_MM:.1f} Mpx/s")
        ends, memory = np.linspace(WARM_UP_SECONDS, WARM_UP_SECONDS + 60 * minutes, 7), []
        with start(folder, "run", speed_mm_per_second=speed) as live:
            for end in track(ends, "Running"):
                live.run_until(end)
                memory.append({title: resident_mb(pid) for title, pid in live.line.pids.items()})
        at, seconds = latencies(folder / "run.sqlite", live, speed).T
    print(
        "| Until minute | Results | Median, ms | p99, ms | " + " | ".join(f"{title}, MB" for title in memory[0]) + " |"
    )
    for begin, end, used in [*zip(ends, ends[1:], memory[1:], strict=False), (ends[0], ends[-1], {})]:
        own = 1000 * seconds[(begin <= at) & (at < end)]
        cells = [len(own), *np.quantile(own, [0.5, 0.99]), *used.values()]
        print(
            f"| {f'{(end - ends[0]) / 60:.1f}' if used else 'all'} | "
            + " | ".join(f"{cell:.0f}" for cell in cells)
            + " |"
        )
    assert live.line.account
    print(
        f"Uninspected: {live.line.account.area_m2['uninspected']:g} m² of {sum(live.line.account.area_m2.values()):.1f}"
    )


if __name__ == "__main__":
    typer.run(main)
