"""Random faults on a running line of two cameras and two workers: `python -m tools.fault_campaign`."""

import os
import signal
import sqlite3
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from math import ceil
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

from acquisition.simulator.drive import Drive
from acquisition.simulator.settings import PressSettings
from inspector.cli.progress import track
from inspector.demo.preparation import commission
from inspector.keys import make_keys
from inspector.recipe.teaching import Lesson
from inspector.store import reader
from tools import hosts
from tools.campaign_score import RECOVERY_SECONDS, Fault, Score, score_campaign
from tools.live_line import LiveLine, line_config, pre_rendered, running

SPEED_MM_PER_SECOND = 60.0
LOOP_CAPTURES = 21  # five repeats of the design, nearly
FIRST_SECONDS = 6
DISK_MB = 400

IN_THE_PRESS = {
    "drop_frames": "dropped_frame",
    "truncate_frames": "incomplete_frame",
    "lose_camera": "lost_camera",
    "blur": "defocus",
    "weak_flash": "weak_flash",
    "stall_encoder": "stalled_encoder",
}
HARMLESS = (
    "kill_worker",
    "freeze_worker",
    "cut_worker",
    "kill_line",
    "freeze_line",
    "cut_line",
    "fill_disk",
    "lock_store",
)
OF_BOTH_CAMERAS = ("overload", "stall_encoder")
KINDS = (*HARMLESS, "kill_camera", "freeze_camera", "cut_camera", "overload", *IN_THE_PRESS)


def plan_faults(kinds: Sequence[str], pause_seconds: float, rng: np.random.Generator) -> list[Fault]:
    faults, start = [], float(FIRST_SECONDS)
    for kind in kinds:
        target, seconds = int(rng.integers(2)), 0 if kind.startswith("kill") else rng.uniform(0.7, 4)
        cameras = () if kind in HARMLESS else (0, 1) if kind in OF_BOTH_CAMERAS else (target,)
        faults.append(Fault(kind, target, start, start + seconds, cameras))
        start += seconds + pause_seconds + rng.uniform(0, 0.4)
    return faults


def press_with(faults: Sequence[Fault], overload_mm_per_second: float, rng: np.random.Generator) -> dict[str, Any]:
    changes = [
        {"at_seconds": at, "speed_mm_per_second": speed}
        for fault in faults
        if fault.kind == "overload"
        for at, speed in ((fault.start, overload_mm_per_second), (fault.end, SPEED_MM_PER_SECOND))
    ]
    press = {"speed_mm_per_second": SPEED_MM_PER_SECOND, "speed_changes": changes}
    settings = PressSettings.model_validate(press)
    strikes = []
    for fault in (fault for fault in faults if fault.kind in IN_THE_PRESS):
        first, end = (ceil(Drive(settings).position_mm(at) / settings.capture_pitch_mm) for at in fault[2:4])
        strike = {
            "kind": IN_THE_PRESS[fault.kind],
            "camera": fault.target,
            "first_capture": first,
            "last_capture": end - 1,
        }
        one_flash = fault.kind in ("drop_frames", "truncate_frames", "weak_flash") and rng.random() < 0.7
        strikes.append(strike | ({"flash": int(rng.integers(4))} if one_flash else {}))
    return press | {"faults": strikes, "defects": {"spacing_mm": 30}}


@contextmanager
def striking(fault: Fault, live: LiveLine, store: Path) -> Iterator[None]:
    how, _, what = fault.kind.partition("_")
    title = {"line": "line", "worker": f"worker {fault.target}", "camera": f"camera camera{fault.target}"}.get(what, "")
    if how in ("kill", "freeze"):
        pid = live.line.pids[title]
        os.kill(pid, signal.SIGKILL if how == "kill" else signal.SIGSTOP)
        yield
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGCONT)
    elif how == "cut":
        hosts.plug(title.replace(" ", ""), False)
        yield
        hosts.plug(title.replace(" ", ""), True)
    elif fault.kind == "fill_disk":
        with (filler := store.with_name("filler")).open("wb", buffering=0) as file, suppress(OSError):
            while True:
                file.write(bytes(2**20))
        yield
        filler.unlink()
    elif fault.kind == "lock_store":
        with closing(sqlite3.connect(store)) as database:
            database.execute("BEGIN IMMEDIATE")
            yield
    else:
        yield


def run_campaign(folder: Path, faults: Sequence[Fault], press: dict[str, Any], on_hosts: bool) -> Score:
    """The folder has been commissioned. With `on_hosts`, this process has entered its own namespace."""
    printed, store = pre_rendered(folder, press, LOOP_CAPTURES), folder / "disk" / "line.sqlite"
    store.parent.mkdir()
    settings: dict[str, Any] = {"workers": {"count": 2}}
    if on_hosts:
        hosts.connect_hosts(store.parent, DISK_MB)
        make_keys(folder / "keys", [], [])
        cameras = {name: hosts.address(f"camera{name}") for name in ("camera0", "camera1")}
        settings["network"] = {"line_host": hosts.address("line"), "camera_hosts": cameras, "keys": folder / "keys"}
        settings["modbus"] = {"host": hosts.address("line"), "allowed": [hosts.CONTROLLER]}
    config = line_config(folder, store, **settings)
    config, seconds = config if on_hosts else config.on_free_ports(), faults[-1].end + RECOVERY_SECONDS + 1
    with running(config, printed, "tools.hosts" if on_hosts else "inspector.child") as live:
        unready_at, processes = live.plc.unready_at, len(live.line.pids)

        def note_missing_processes() -> None:
            if len(live.line.pids) < processes:
                unready_at.append(live.plc.seconds)

        for fault in track(faults, "Faults"):
            live.run_until(fault.start, note_missing_processes)
            with striking(fault, live, store):
                live.run_until(fault.end)
        live.run_until(seconds, note_missing_processes)
    announced = live.announced | {result.defect for result in live.plc.results if result.defect}
    return score_campaign(store, printed, faults, seconds, announced, [r.id for r in live.plc.results], unready_at)


def print_score(score: Score) -> None:
    print("| Fault | Count | Longest recovery, s | Most uninspected, mm of a lane |\n|---|---|---|---|")
    for kind in KINDS:
        if own := [fault for fault in score.recovery_seconds if fault.kind == kind]:
            slowest, most = (
                max(each[fault] for fault in own) for each in (score.recovery_seconds, score.uninspected_mm)
            )
            print(f"| {kind} | {len(own)} | {slowest:.1f} | {most:.0f} |")
    print(
        f"\n{score.injected} defects injected: {score.reported_once} reported once, {score.in_uninspected} in "
        f"uninspected web. {score.false_alarms} false alarms. {score.announced} defects announced, "
        f"{score.results} results collected. {len(score.failures)} failures."
    )
    print(*score.failures, sep="\n")


def main(
    faults: Annotated[int, typer.Option(min=1)] = 200,
    seed: int = 0,
    kind: Annotated[list[str] | None, typer.Option(help=f"Only these, in turn: {', '.join(KINDS)}.")] = None,
    capacity: Annotated[float, typer.Option(help="Patches a second that this host can inspect.")] = 100,
    keep: Annotated[Path | None, typer.Option(help="Work in this new folder, and keep it.")] = None,
) -> None:
    """Each process gets its own network namespace, and the store a small disk. It needs `unshare` and `ip`."""
    if unknown := set(kind or ()) - set(KINDS):
        raise typer.BadParameter(f"no fault is called {unknown.pop()}")
    if (folder := hosts.inner_folder()) is None:
        with tempfile.TemporaryDirectory() as scratch:
            folder = keep.absolute() if keep else Path(scratch)
            folder.mkdir(exist_ok=not keep)
            commission(folder, {}, Lesson(), track)
            raise typer.Exit(hosts.run_inside(folder))
    rng = np.random.default_rng(seed)
    kinds = np.resize(kind, faults) if kind else rng.permutation(np.resize(rng.permutation(KINDS), faults))
    planned = plan_faults(kinds.tolist(), RECOVERY_SECONDS + 1, rng)
    overload_mm_per_second = 3 * capacity / 4 * PressSettings().capture_pitch_mm  # a row has four patches
    score = run_campaign(folder, planned, press_with(planned, overload_mm_per_second, rng), on_hosts=True)
    if keep:
        reader.back_up(folder / "disk" / "line.sqlite", folder / "line.sqlite")
    print_score(score)
    raise typer.Exit(bool(score.failures))


if __name__ == "__main__":
    typer.run(main)
