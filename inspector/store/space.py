"""Keeping room for records. The reserve lies inside the database, where no other program can take it."""

import shutil
import sqlite3
import time
from pathlib import Path

from inspector.plant import StoreSettings

MB = 2**20
FILLER_BYTES = MB // 4
LOW_DISK_BYTES = 32 * MB  # with less free, the file is not made to grow
LOG_BYTES = 8 * MB  # the write-ahead log is grown to this at the start, and then reused
ROOM_BYTES = MB  # of free pages before each transaction, on a low disk
REPLAY_EVENTS = 100_000
ROWS_A_STEP = 200  # so that tidying never holds up a result
DAY_SECONDS = 86_400
TREND_DAYS = 30


class Space:
    def __init__(self, database: sqlite3.Connection, path: Path, settings: StoreSettings) -> None:
        self._database, self._path, self._settings = database, path, settings
        self._page_bytes = self._number("PRAGMA page_size")
        self._wanted_fillers = settings.reserve_mb * MB // FILLER_BYTES
        self.free_bytes = shutil.disk_usage(path.parent).free
        if not self.low:
            self._grow_the_log()
        while self._fill(LOG_BYTES // FILLER_BYTES):
            pass

    @property
    def low(self) -> bool:
        return self.free_bytes < LOW_DISK_BYTES

    @property
    def crop_bytes(self) -> int:
        return self._number("SELECT bytes FROM crops_size")

    def make_room(self, needed_bytes: int = ROOM_BYTES) -> None:
        """Pages that crops, and then the reserve, give up are reused for records."""
        while self._number("PRAGMA freelist_count") * self._page_bytes < needed_bytes:
            if not (self._drop_crops() or self._delete("DELETE FROM reserve WHERE id = (SELECT max(id) FROM reserve)")):
                return

    def tidy(self) -> None:
        """One short step of retention."""
        settings, now = self._settings, time.time()
        self.free_bytes = shutil.disk_usage(self._path.parent).free
        if self.crop_bytes > settings.crop_gb * 1e9:
            self._drop_crops(most_bytes=self.crop_bytes - settings.crop_gb * 1e9)
        else:
            self._drop_crops(before=now - settings.crop_days * DAY_SECONDS)
        newest = self._number("SELECT max(id) FROM events")
        self._delete("DELETE FROM events WHERE id <= ?", newest - REPLAY_EVENTS)
        oldest = self._number("SELECT min(time) FROM trends")
        self._delete("DELETE FROM trends WHERE time < ?", min(now - TREND_DAYS * DAY_SECONDS, oldest + ROWS_A_STEP))
        if settings.record_days:
            self._drop_records(now - settings.record_days * DAY_SECONDS)
        self._fill(4)

    def _number(self, query: str, *values: float) -> int:
        row = self._database.execute(query, values).fetchone()
        return int((row and row[0]) or 0)

    def _delete(self, statement: str, *values: float) -> int:
        with self._database:
            return self._database.execute(statement, values).rowcount

    def _drop_crops(self, before: float = float("inf"), most_bytes: float = MB) -> int:
        """The oldest."""
        oldest = self._database.execute("SELECT defect, time, length(png) FROM crops ORDER BY 1 LIMIT ?", [ROWS_A_STEP])
        last, freed = 0, 0
        for defect, stored_at, size in oldest.fetchall():
            if stored_at >= before or freed >= most_bytes:
                break
            last, freed = defect, freed + size
        return self._delete("DELETE FROM crops WHERE defect <= ?", last) if last else 0

    def _drop_records(self, before: float) -> None:
        """Of the oldest roll that ended before then. A defect that reaches into a later roll stays."""
        if not (roll := self._number("SELECT min(id) FROM rolls WHERE ended_at < ?", before)):
            return
        links = self._database.execute("SELECT defect FROM roll_defects WHERE roll = ? LIMIT ?", (roll, ROWS_A_STEP))
        defects = [row[0] for row in links]
        with self._database as database:
            for defect in defects:
                database.execute("DELETE FROM roll_defects WHERE roll = ? AND defect = ?", (roll, defect))
                if not self._number("SELECT 1 FROM roll_defects WHERE defect = ?", defect):
                    for table in ("labels", "evidence", "crops"):
                        database.execute(f"DELETE FROM {table} WHERE defect = ?", [defect])
                    database.execute("DELETE FROM defects WHERE id = ?", [defect])
            if not defects:
                for table in ("gaps", "results", "roll_jobs", "tallies", "cells", "gap_cells"):
                    database.execute(f"DELETE FROM {table} WHERE roll = ?", [roll])
                database.execute("DELETE FROM rolls WHERE id = ?", [roll])
                audit = "INSERT INTO audit (time, who, what, detail) VALUES (?, 'line', 'roll_deleted', ?)"
                database.execute(audit, (time.time(), str(roll)))

    def _fill(self, most: int) -> int:
        """Adds to the reserve, as far as the disk allows."""
        missing = self._wanted_fillers - self._number("SELECT count(*) FROM reserve")
        spare = (shutil.disk_usage(self._path.parent).free - LOW_DISK_BYTES) // (2 * FILLER_BYTES)
        if (count := min(most, missing, spare)) <= 0:
            return 0
        with self._database as database:
            database.executemany("INSERT INTO reserve (filler) VALUES (zeroblob(?))", [[FILLER_BYTES]] * count)
        self._database.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchall()
        return count

    def _grow_the_log(self) -> None:
        with self._database as database:
            filler = database.execute("INSERT INTO reserve (filler) VALUES (zeroblob(?))", [LOG_BYTES]).lastrowid
        self._delete("DELETE FROM reserve WHERE id = ?", filler or 0)
        self._database.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchall()
