"""The console on a running line with a full store: `python -m tools.benchmark_console`. It needs Chromium."""

import os
import shutil
import sqlite3
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Annotated, Any

import httpx
import numpy as np
import typer
from playwright.sync_api import Page, sync_playwright

from acquisition.patch import INKS
from inspector.pictures import crop_picture
from inspector.plant import StoreSettings
from inspector.store.writer import Store
from tools.line_endurance import MM_PER_PX, PITCH_MM, commission_one_camera, start
from tools.live_line import LiveLine

FIRST_ROLL, ROLLS, ROLL_PX, WEB_PX = 1001, 2000, 230_000_000, 46_500  # 10 km of a 2 m web
BIG = FIRST_ROLL + ROLLS - 1
KINDS = {"spot": 0.5, "void": 0.3, "line": 0.1, "smear": 0.09, "nozzle": 0.00999, "drift": 0.00001}
GAPS, PICTURES = 100_000, 2000
QUERIES = (
    *("live", "live/view.jpg", "alarms", "audit", "jobs", "jobs/1/versions/0/design.jpg", "press?hours=24"),
    *("defects", "defects?kind=drift", "defects?label=real", f"defects?roll={BIG}&kind=drift"),
    *(f"defects?roll={FIRST_ROLL}&kind=spot", "defects/-/print.png", "rolls", "rolls?search=nothing", f"rolls/{BIG}"),
    *(f"rolls/{BIG}/map.svg{span}" for span in ("", "?from_mm=5e6&to_mm=5.02e6", "?from_mm=5e6&to_mm=5.3e6")),
    *(f"rolls/{BIG}/report.{form}" for form in ("html", "csv", "json")),
)
PAGES = {
    "live": ".map",
    "alarms": "table",
    "defects": ".defect",
    "defects/-": "dl",
    "jobs": "table",
    "jobs/1/0": ".design",
    "press?hours=24": ".chart",
    "rolls": "table",
    f"rolls/{BIG}": ".map",
    "audit": "table",
}
WATCH_DEFECTS = """() => {
    window.shownAt = {};
    new MutationObserver(() => document.querySelectorAll("a.defect").forEach((link) => {
        requestAnimationFrame(() => (shownAt[link.dataset.id] ??= Date.now() / 1000));
    })).observe(document.body, {childList: true, subtree: true});
}"""


def fill_store(path: Path, defects: int) -> int:
    """Nine tenths of them lie in one roll. Gives the id of one with a picture."""
    rng, now = np.random.default_rng(0), time.time()
    Store(StoreSettings(path=path)).close()
    rolls = np.sort(np.where(rng.random(defects) < 0.9, BIG, rng.integers(FIRST_ROLL, BIG, defects))).tolist()
    kinds = rng.choice(list(KINDS), defects, p=list(KINDS.values())).tolist()
    ys, scores = np.sort(rng.integers(ROLL_PX, size=defects)).tolist(), (1 + rng.exponential(3, defects)).tolist()
    ids = range(10**9, 10**9 + defects)
    png = crop_picture(list(rng.integers(90, 110, (2, len(INKS), 64, 64), np.uint8)))
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("PRAGMA cache_size = -1000000")
        many = database.executemany
        many(
            f"INSERT INTO rolls VALUES (?, ?, {now}, {now}, {MM_PER_PX}, {WEB_PX}, 0, {ROLL_PX}, 19000, 500, 280)",
            [(number, f"order {number}") for number in range(FIRST_ROLL, BIG + 1)],
        )
        many(
            f"INSERT INTO defects VALUES (?, {now}, ?, ?, 9, ?, ?, ?, ?, 0.3, 'major', NULL, ?, ?, NULL, NULL)",
            (
                (
                    number,
                    7919 * number % WEB_PX,
                    y,
                    9000 if kind == "nozzle" else 9,
                    kind,
                    INKS[number % 4],
                    score,
                    1,
                    y % 99,
                )
                for number, y, kind, score in zip(ids, ys, kinds, scores, strict=True)
            ),
        )
        many("INSERT INTO roll_defects VALUES (?, ?)", zip(rolls, ids, strict=True))
        strongest = [ids[index] for index in np.argsort(scores)[-PICTURES:]]
        many(f"INSERT INTO crops VALUES (?, {now}, 0, 0, 64, 64, ?)", [(number, png) for number in strongest])
        many(f"INSERT INTO labels VALUES (?, 'real', '', 'operator', {now})", [[number] for number in strongest])
        gaps = [(7919 * n % (WEB_PX - 496), y, y + 496) for n, y in enumerate(range(0, ROLL_PX, ROLL_PX // GAPS))]
        many(f"INSERT INTO gaps VALUES ({BIG}, 'camera0', 'masked', ?, 496, ?, ?)", gaps)
        many(
            "INSERT INTO trends VALUES (?, ?, 0.01, 0.01, 0.01)",
            [(now - n, i) for n in range(5, 86_400, 5) for i in INKS],
        )
    return strongest[-1]


@contextmanager
def browser() -> Iterator[Page]:
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=shutil.which("chromium")) as running,
    ):
        yield running.new_page(viewport={"width": 1920, "height": 1080})


def time_queries(live: LiveLine, pictured: int) -> None:
    print("| Query | First time, ms | Median of 5, ms |\n|---|---|---|")
    with httpx.Client(base_url=f"{live.config.console_url}api/", trust_env=False) as api:
        for query in QUERIES:
            times = []
            for _ in range(5):
                began_at = time.perf_counter()
                with api.stream("GET", query.replace("/-", f"/{pictured}")) as response:
                    response.raise_for_status()
                    next(response.iter_bytes()) if query.endswith(("csv", "json")) else response.read()
                times.append(1000 * (time.perf_counter() - began_at))
                live.step()
            print(f"| {query} | {times[0]:.0f} | {np.median(times):.0f} |")


def time_pages(live: LiveLine, pictured: int) -> None:
    print("\n| Page | Until its content is there, median of 3, ms |\n|---|---|")
    show = """async ([hash, wanted]) => {
        const [began, before] = [performance.now(), document.querySelector("main > div")];
        location.hash = hash;
        const shows = () => !before.isConnected && document.querySelector(`main ${wanted}`);
        while (!shows()) await new Promise(requestAnimationFrame);
        return performance.now() - began;
    }"""
    with browser() as page:
        page.goto(f"{live.config.console_url}#/audit")
        page.wait_for_selector("table")
        rounds = [
            [page.evaluate(show, [f"#/{n.replace('-', str(pictured))}", wanted]) for n, wanted in PAGES.items()]
            for _ in range(3)
        ]
    for name, milliseconds in zip(PAGES, np.median(rounds, axis=0), strict=True):
        print(f"| {name} | {milliseconds:.0f} |")


def cores_used(live: LiveLine, seconds: float) -> dict[str, float]:
    def ticks() -> dict[str, int]:
        fields = {
            name: Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
            for name, pid in live.line.pids.items()
        }
        return {name: int(own[11]) + int(own[12]) for name, own in fields.items()}

    before = ticks()
    live.run_until(live.plc.seconds + seconds)
    return {name: (after - before[name]) / os.sysconf("SC_CLK_TCK") / seconds for name, after in ticks().items()}


def watch_the_line(live: LiveLine, speed: float, seconds: float) -> None:
    closed = cores_used(live, seconds)
    with browser() as page:
        page.goto(live.config.console_url)
        page.wait_for_selector(".map")
        page.evaluate(WATCH_DEFECTS)
        watched_from = time.time()
        opened = cores_used(live, seconds)
        shown_at: dict[str, Any] = page.evaluate("shownAt")
    print("\n| Cores used | " + " | ".join(closed) + " |\n|---|" + "---|" * len(closed))
    for title, used in ("Console closed", closed), ("Console open", opened):
        print(f"| {title} | " + " | ".join(f"{cores:.3f}" for cores in used.values()) + " |")
    web_started_at = time.time() - live.plc.seconds
    with closing(sqlite3.connect(live.config.store.path)) as database:
        rows = dict(database.execute("SELECT id, y_px FROM defects"))
    triggered_at = {n: web_started_at + rows[int(n)] * MM_PER_PX // PITCH_MM * PITCH_MM / speed for n in shown_at}
    delays = [shown_at[number] - at for number, at in triggered_at.items() if at > watched_from]
    print(f"\nTrigger to screen, {len(delays)} defects: median {np.median(delays):.2f} s, most {max(delays):.2f} s")


def main(
    defects: int = 1_000_000,
    speed: Annotated[float, typer.Option(help="In mm/s.")] = 170,
    seconds: Annotated[float, typer.Option(help="With the console closed, and then open.")] = 30,
    folder: Annotated[Path | None, typer.Option(help="Keep the taught line here, for the next run.")] = None,
) -> None:
    """One camera with captures of 2048 × 2048 px and a defect in each, one worker, and the browser."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = folder.absolute() if folder else Path(scratch)
        if not (folder / "recipe").exists():
            folder.mkdir(exist_ok=True)
            commission_one_camera(folder)
        with start(folder, f"{scratch}/empty", console=True, speed_mm_per_second=speed) as live:
            live.run_until(5)
            watch_the_line(live, speed, seconds)
        pictured = fill_store(Path(scratch) / "full.sqlite", defects)
        with start(folder, f"{scratch}/full", console=True, speed_mm_per_second=speed) as live:
            live.run_until(5)
            time_queries(live, pictured)
            time_pages(live, pictured)


if __name__ == "__main__":
    typer.run(main)
