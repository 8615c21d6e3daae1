"""The line service's hold on the store. It is the only writer."""

import fcntl
import sqlite3
import time
from collections import deque
from collections.abc import Sequence
from contextlib import ExitStack, closing
from statistics import fmean

from acquisition.errors import InputError, naming_the_file
from acquisition.patch import INKS, Box
from inspector.line.merging import Defect
from inspector.outputs.events import EVENTS, AlarmEvent, DefectEvent, DensityEvent, Event, ResultEvent
from inspector.plant import Action, StoreSettings
from inspector.store.batch import Batch, GapRow
from inspector.store.schema import LONG_PX, migrate, naming_the_store, version
from inspector.store.space import LOG_BYTES, MB, Space

REPLAY_PAGE = 1000

_DEFECT_KEYS = ("kind", "ink", "score", "contrast", "severity", "design_x_mm", "head", "nozzle", "recurs_mm")
_UPDATE_DEFECT = (
    f"UPDATE defects SET {' = ?, '.join(['x_px', 'y_px', 'width_px', 'height_px', *_DEFECT_KEYS])} = ? WHERE id = ?"
)
_ALARM_KEYS = (
    "id",
    "key",
    "priority",
    "text",
    "raised_at",
    "active",
    "acknowledged",
    "shelved_until",
    "count",
    "defect",
)


def _insert(table: str, values: int, conflict: str = "REPLACE") -> str:
    return f"INSERT OR {conflict} INTO {table} VALUES ({', '.join('?' * values)})"


class Store(ExitStack):
    """`commit` and `tidy` raise `sqlite3.Error`, and then have changed nothing."""

    def __init__(self, settings: StoreSettings) -> None:
        super().__init__()
        self.recent_commits_seconds: deque[float] = deque(maxlen=1000)  # for the caller to empty
        path = settings.path
        with ExitStack() as opened, naming_the_file(path), naming_the_store(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            # A file of its own: closing any descriptor of the database would drop SQLite's locks.
            lock = opened.enter_context(path.with_name(f"{path.name}.lock").open("a"))
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise InputError(f"{path}: another line service is using this store") from None
            self._database = opened.enter_context(closing(sqlite3.connect(path, timeout=0.2)))
            version(self._database, path)
            for setting in ("journal_mode = WAL", "synchronous = FULL", "secure_delete = OFF"):
                self._database.execute(f"PRAGMA {setting}")
            self._database.execute(f"PRAGMA journal_size_limit = {2 * LOG_BYTES}")
            migrate(self._database, path)
            self.space = Space(self._database, path, settings)
            self._keeps_crops = settings.crop_gb > 0
            self.push(opened.pop_all())

    def commit(self, batch: Batch, events: Sequence[Event]) -> None:
        """`events` are the batch's, as they will be published."""
        began_at = time.monotonic()
        if self.space.low:
            self.space.make_room()
        try:
            self._write(batch, events, with_crops=self._keeps_crops and not self.space.low)
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_FULL:
                raise
            self.space.free_bytes = 0
            self._database.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchall()
            self.space.make_room(2 * MB)
            self._write(batch, events, with_crops=False)
        self.recent_commits_seconds.append(time.monotonic() - began_at)

    def state(self) -> dict[str, bytes]:
        return {name: content.encode() for name, content in self._database.execute("SELECT name, content FROM state")}

    def latest_start(self) -> int:
        return int(self._database.execute("SELECT max(start) FROM events").fetchone()[0] or 0)

    def open_alarms(self) -> list[AlarmEvent]:
        query = f"SELECT {', '.join(_ALARM_KEYS)} FROM alarms WHERE active OR NOT acknowledged OR shelved_until"
        return [AlarmEvent(**dict(zip(_ALARM_KEYS, row, strict=True))) for row in self._database.execute(query)]

    def results_after(self, result: int) -> list[ResultEvent]:
        rows = self._database.execute("SELECT event FROM results WHERE id > ? ORDER BY id", [result])
        return [ResultEvent.model_validate_json(event) for (event,) in rows]

    def defects_reaching(self, from_roll: int, beyond_px: int) -> list[Defect]:
        rows = self._database.execute(
            "SELECT id, x_px, y_px, width_px, height_px, ink, kind, score, contrast, design_x_mm FROM defects"
            " WHERE y_px + height_px > :y AND id IN ("
            f"  SELECT defect FROM standing WHERE roll >= :roll AND (is_long OR y_px > :y - {LONG_PX}))",
            {"roll": from_roll, "y": beyond_px},
        )
        return [Defect(row[0], Box(*row[1:5]), *row[5:]) for row in rows]

    def has_defect(self, defect: int) -> bool:
        return bool(self._database.execute("SELECT 1 FROM defects WHERE id = ?", [defect]).fetchone())

    def latest_action(self, defect: int) -> Action | None:
        row = self._database.execute("SELECT event FROM results WHERE defect = ? ORDER BY id DESC", [defect]).fetchone()
        return ResultEvent.model_validate_json(row[0]).action if row else None

    def events_after(self, start: int, sequence: int) -> tuple[list[Event], bool]:
        """A page of them, and whether none is missing before it."""
        query = "SELECT event FROM events WHERE (start, sequence) > (?, ?) ORDER BY start, sequence LIMIT ?"
        events = [EVENTS.validate_json(row[0]) for row in self._database.execute(query, (start, sequence, REPLAY_PAGE))]
        oldest = self._database.execute("SELECT id, start, sequence FROM events ORDER BY id LIMIT 1").fetchone()
        return events, oldest is None or oldest[0] == 1 or oldest[1:] <= (start, sequence)

    def _write(self, batch: Batch, events: Sequence[Event], with_crops: bool) -> None:
        with self._database as database:
            for event in events:
                self._write_event(event)
            for gap in batch.gaps:
                self._write_gap(gap)
            for defect, box, png, recipe, evidence in batch.crops if with_crops else ():
                database.execute(_insert("crops", 7, "IGNORE"), (defect, time.time(), *box, png))
                if recipe and evidence:
                    values = defect, recipe, evidence.peak, *evidence.design_mm, evidence.crop
                    database.execute(_insert("evidence", 6, "IGNORE"), values)
            for row in batch.labels:
                database.execute("DELETE FROM labels WHERE defect = ?", [row.defect])
                database.executemany(_insert("labels", 5), [row] if row.label else [])
            database.executemany(_insert("recipes", 5), batch.recipes)
            database.executemany(_insert("rolls", 11), batch.rolls.values())
            database.executemany(_insert("roll_jobs", 4), batch.jobs)
            database.executemany(_insert("roll_defects", 2, "IGNORE"), batch.roll_defects)
            database.executemany("INSERT INTO audit (time, who, what, detail) VALUES (?, ?, ?, ?)", batch.audit)
            database.executemany(_insert("state", 2), [(name, saved.decode()) for name, saved in batch.state.items()])

    def _write_event(self, event: Event) -> None:
        execute, text = self._database.execute, event.model_dump_json()
        execute("INSERT INTO events (start, sequence, event) VALUES (?, ?, ?)", (event.start, event.sequence, text))
        if isinstance(event, DefectEvent):
            values = *event.box_px, *(getattr(event, key) for key in _DEFECT_KEYS)
            if not execute(_UPDATE_DEFECT, (*values, event.id)).rowcount:
                execute(_insert("defects", len(values) + 3), (event.id, event.time, *values, None))
            for absorbed in event.absorbed_ids:
                execute("UPDATE defects SET absorbed_by = ? WHERE id = ?", (event.id, absorbed))
        elif isinstance(event, ResultEvent):
            execute(_insert("results", 4), (event.id, event.roll, event.defect, text))
        elif isinstance(event, AlarmEvent):
            execute(_insert("alarms", len(_ALARM_KEYS)), [getattr(event, key) for key in _ALARM_KEYS])
        elif isinstance(event, DensityEvent):
            execute(_insert("state", 2), ("density", text))
            for ink in INKS:
                registers = [strip.register_mm[ink] for strip in event.strips if ink in strip.register_mm]
                x_mm, y_mm = map(fmean, zip(*registers, strict=True)) if registers else (None, None)
                change = fmean(strip.change[ink] for strip in event.strips)
                execute(_insert("trends", 5), (event.time, ink, change, x_mm, y_mm))

    def _write_gap(self, gap: GapRow) -> None:
        """One that goes on along the web stays one row."""
        roll, camera, cause, box = gap
        lane = roll, camera, cause, box.x, box.width
        if not self._database.execute(
            "UPDATE gaps SET bottom_px = ?"
            " WHERE roll = ? AND camera = ? AND cause = ? AND x_px = ? AND width_px = ? AND bottom_px = ?",
            (box.bottom, *lane, box.y),
        ).rowcount:
            self._database.execute(_insert("gaps", 7), (*lane, box.y, box.bottom))
