"""What a fault campaign must show, from the store, the press's truth and what the controller saw."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from acquisition.patch import Box
from acquisition.simulator.drive import Drive
from acquisition.simulator.press import Press
from inspector.demo.scoring import locates
from inspector.store import reader

RECOVERY_SECONDS = 10
IN_FLIGHT_SECONDS = 1  # web from just before a fault has no result yet when it strikes
ENCODER_DOUBT_SECONDS = 4  # a short stall shows only afterwards, and not exactly where it was


class Fault(NamedTuple):
    kind: str
    target: int  # the camera or worker
    start: float  # seconds from the start of the web
    end: float
    cameras: tuple[int, ...]  # that may leave web uninspected


@dataclass
class Score:
    injected: int = 0
    reported_once: int = 0
    in_uninspected: int = 0
    false_alarms: int = 0
    announced: int = 0
    results: int = 0
    uninspected_mm: dict[Fault, float] = field(default_factory=dict)  # of one camera's lane
    recovery_seconds: dict[Fault, float] = field(default_factory=dict)
    failures: list[str] = field(default_factory=list)


class _Web:
    """The encoder's positions lag behind the true ones by what it has not counted."""

    def __init__(self, press: Press, seconds: float) -> None:
        settings, drive = press.settings, Drive(press.settings)
        self.pitch_mm, self.mm_per_px = settings.capture_pitch_mm, settings.mm_per_px
        stalls = (fault for fault in settings.faults if fault.kind == "stalled_encoder")
        self.stalls = [(f.first_capture * self.pitch_mm, ((f.last_capture or 0) + 1) * self.pitch_mm) for f in stalls]
        self._times = [0, *(change.at_seconds for change in settings.speed_changes), seconds + 60]
        self._positions = list(map(drive.position_mm, self._times))

    def counted_mm(self, true_mm: float) -> float:
        return true_mm - sum(min(max(true_mm - start, 0), end - start) for start, end in self.stalls)

    def seconds(self, counted_mm: float) -> float:
        true_mm = counted_mm + sum(end - start for start, end in self.stalls if self.counted_mm(start) < counted_mm)
        return float(np.interp(true_mm, self._positions, self._times))

    def box(self, x: float, y: float, width: float, height: float) -> Box:
        return Box(*(round(mm / self.mm_per_px) for mm in (x, y, width, height)))


def _boxes(web: _Web, roll: reader.Record, part: str) -> list[Box]:
    return [
        web.box(each["x_mm"], roll["from_mm"] + each["y_mm"], each["width_mm"], each["length_mm"])
        for each in roll[part]
    ]


def _score_defects(score: Score, web: _Web, press: Press, rolls: list[reader.Record], end_mm: float) -> None:
    reports = {
        each["id"]: box for r in rolls for each, box in zip(r["defects"], _boxes(web, r, "defects"), strict=True)
    }
    gaps, explained = [_boxes(web, roll, "uninspected") for roll in rolls], set[int]()
    for defect in press.defects_between(0, end_mm + 200):
        x, y, width, height = defect.box_mm
        box = web.box(x, web.counted_mm(y), width, height)
        hits = [number for number, report in reports.items() if report.near(box, 8)]
        explained.update(hits)
        if y < web.pitch_mm or y + height > end_mm:
            continue
        # Where a stall ends one record and starts the next, their positions overlap.
        stalled = any(start - web.pitch_mm < y + height and y < end + 2 for start, end in web.stalls)
        own = max(number for number, roll in enumerate(rolls) if number == 0 or roll["from_mm"] <= web.counted_mm(y))
        reach_px = round(web.pitch_mm / web.mm_per_px) * stalled
        score.injected += 1
        if len(hits) == 1 and locates(reports[hits[0]], box):
            score.reported_once += 1
        elif any(gap.near(box, reach_px) for each in (gaps if stalled else [gaps[own]]) for gap in each):
            score.in_uninspected += 1
        else:
            score.failures.append(f"{defect.kind} at y {y:.0f} mm is in inspected web, with {len(hits)} reports")
    score.false_alarms = len(reports.keys() - explained)


def _score_gaps(score: Score, web: _Web, rolls: list[reader.Record], faults: Sequence[Fault], seconds: float) -> None:
    for roll in rolls:
        for gap in roll["uninspected"]:
            top_mm, camera = roll["from_mm"] + gap["y_mm"], int(gap["camera"].removeprefix("camera"))
            first, last = web.seconds(top_mm), web.seconds(top_mm + gap["length_mm"])
            for fault in reversed(faults):
                before = ENCODER_DOUBT_SECONDS if fault.kind == "stall_encoder" else IN_FLIGHT_SECONDS
                if camera in fault.cameras and fault.start - before <= first and last <= fault.end + RECOVERY_SECONDS:
                    score.uninspected_mm[fault] += gap["length_mm"] * gap["width_mm"] / (roll["width_mm"] / 2)
                    break
            else:
                if first < seconds:  # else the line was being stopped
                    where = f"{gap['camera']} from {first:.1f} to {last:.1f} s"
                    score.failures.append(f"uninspected ({gap['cause']}) beyond any fault: {where}")


def score_campaign(
    store: Path,
    press: Press,
    faults: Sequence[Fault],
    seconds: float,
    announced: set[int],
    collected: list[int],
    unready_at: list[float],
) -> Score:
    score, web = Score(uninspected_mm=dict.fromkeys(faults, 0.0)), _Web(press, seconds)
    with reader.reading(store) as database:
        rolls = [reader.roll_record(database, roll["id"]) for roll in reversed(reader.rolls(database, 10**6))]
        stored = {row[0] for row in database.execute("SELECT id FROM defects")}
        results = {row[0] for row in database.execute("SELECT id FROM results")}
    _score_defects(score, web, press, rolls, Drive(press.settings).position_mm(seconds - 1))
    _score_gaps(score, web, rolls, faults, seconds - 1)
    score.announced, score.results = len(announced), len(set(collected))
    if lost := announced - stored:
        score.failures.append(f"announced defects are not in the store: {sorted(lost)}")
    if missed := {result for result in results if result < max(collected, default=0)} ^ (
        set(collected) - {max(collected, default=0)}
    ):
        score.failures.append(f"the controller's results are not the store's: {sorted(missed)}")
    for fault, until in zip(faults, [*(fault.start for fault in faults[1:]), seconds], strict=True):
        last = max((at for at in unready_at if fault.start <= at < until - 0.3), default=fault.end)
        score.recovery_seconds[fault] = max(last - fault.end, 0)
        if score.recovery_seconds[fault] > RECOVERY_SECONDS:
            score.failures.append(f"not ready {RECOVERY_SECONDS} s after {fault.kind} at {fault.start:.0f} s")
    return score
