"""Reading and copying a store, while its line runs or not."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from acquisition.errors import InputError, naming_the_file
from inspector.store.schema import naming_the_store, version

Record = dict[str, Any]

_ROLL = """
    SELECT id, name, started_at, ended_at,
        round(top_px * mm_per_px, 3) AS from_mm, round((cleared_px - top_px) * mm_per_px, 3) AS length_mm,
        round(width_px * mm_per_px, 3) AS width_mm, good_m2, defective_m2, uninspected_m2,
        (SELECT count(*) FROM roll_defects JOIN defects ON defects.id = defect
         WHERE roll = rolls.id AND absorbed_by IS NULL) AS defect_count
    FROM rolls
"""
_PARTS = {
    "jobs": """
        SELECT round((roll_jobs.top_px - rolls.top_px) * mm_per_px, 3) AS y_mm, job, recipe
        FROM roll_jobs JOIN rolls ON rolls.id = roll WHERE roll = ? ORDER BY 1
    """,
    "defects": """
        SELECT defects.id, time, round(x_px * mm_per_px, 3) AS x_mm, round((y_px - top_px) * mm_per_px, 3) AS y_mm,
            round(defects.width_px * mm_per_px, 3) AS width_mm, round(height_px * mm_per_px, 3) AS length_mm,
            kind, ink, score, contrast, severity, head, nozzle, recurs_mm
        FROM roll_defects JOIN defects ON defects.id = defect JOIN rolls ON rolls.id = roll
        WHERE roll = ? AND absorbed_by IS NULL ORDER BY y_px
    """,
    "uninspected": """
        SELECT round(x_px * mm_per_px, 3) AS x_mm, round((gaps.top_px - rolls.top_px) * mm_per_px, 3) AS y_mm,
            round(gaps.width_px * mm_per_px, 3) AS width_mm,
            round((bottom_px - gaps.top_px) * mm_per_px, 3) AS length_mm, camera, cause
        FROM gaps JOIN rolls ON rolls.id = roll WHERE roll = ? ORDER BY 2, 1
    """,
}


@contextmanager
def reading(path: Path) -> Iterator[sqlite3.Connection]:
    """All that is read in the block is of one moment."""
    if not path.is_file():
        raise InputError(f"{path}: no such store; the line makes it when it first runs")
    with naming_the_store(path), closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True)) as database:
        database.execute("BEGIN")
        if not version(database, path):
            raise InputError(f"{path}: an empty store")
        database.row_factory = sqlite3.Row
        yield database


def rolls(database: sqlite3.Connection, most: int) -> list[Record]:
    """The latest first."""
    return list(map(dict, database.execute(f"{_ROLL} ORDER BY id DESC LIMIT ?", [most])))


def roll_record(database: sqlite3.Connection, roll: int) -> Record:
    """Positions along the web are from the roll's start."""
    if (row := database.execute(f"{_ROLL} WHERE id = ?", [roll]).fetchone()) is None:
        raise InputError(f"the store has no roll {roll}")
    return dict(row) | {name: list(map(dict, database.execute(query, [roll]))) for name, query in _PARTS.items()}


def back_up(path: Path, copy: Path) -> None:
    """A file appears at `copy` only once it is whole."""
    if copy.exists():
        raise InputError(f"{copy}: exists already")
    fresh = copy.with_name(f".{copy.name}-{os.getpid()}.part")
    with reading(path) as database, naming_the_file(copy), naming_the_store(copy):
        try:
            with closing(sqlite3.connect(fresh)) as target:
                database.backup(target)
                target.execute("PRAGMA journal_mode = DELETE")  # so that it is one file, and opens on read-only media
            fresh.replace(copy)
        finally:
            fresh.unlink(missing_ok=True)
