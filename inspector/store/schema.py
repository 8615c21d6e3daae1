"""The store's tables. Its version is SQLite's `user_version`: the number of migrations that it has had."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from acquisition.errors import InputError

APPLICATION_ID = int.from_bytes(b"Insp")

# A released migration never changes. Positions are in pixels of the line, and times in Unix seconds.
MIGRATIONS = [
    """
    CREATE TABLE rolls (
        id INTEGER PRIMARY KEY, name TEXT NOT NULL, started_at REAL NOT NULL, ended_at REAL,
        mm_per_px REAL NOT NULL, width_px INTEGER NOT NULL, top_px INTEGER NOT NULL, cleared_px INTEGER NOT NULL,
        good_m2 REAL NOT NULL, defective_m2 REAL NOT NULL, uninspected_m2 REAL NOT NULL
    );
    CREATE INDEX rolls_by_name ON rolls (name);
    CREATE TABLE roll_jobs (
        roll INTEGER NOT NULL, top_px INTEGER NOT NULL, job INTEGER NOT NULL, recipe TEXT NOT NULL,
        PRIMARY KEY (roll, top_px)
    ) WITHOUT ROWID;
    CREATE TABLE defects (
        id INTEGER PRIMARY KEY, time REAL NOT NULL,
        x_px INTEGER NOT NULL, y_px INTEGER NOT NULL, width_px INTEGER NOT NULL, height_px INTEGER NOT NULL,
        kind TEXT NOT NULL, ink TEXT, score REAL NOT NULL, contrast REAL, severity TEXT NOT NULL,
        design_x_mm REAL, head INTEGER, nozzle INTEGER, recurs_mm REAL, absorbed_by INTEGER
    );
    CREATE TABLE roll_defects (
        roll INTEGER NOT NULL, defect INTEGER NOT NULL, PRIMARY KEY (roll, defect)
    ) WITHOUT ROWID;
    CREATE INDEX rolls_of_a_defect ON roll_defects (defect);
    CREATE TABLE crops (
        defect INTEGER PRIMARY KEY, time REAL NOT NULL,
        x_px INTEGER NOT NULL, y_px INTEGER NOT NULL, width_px INTEGER NOT NULL, height_px INTEGER NOT NULL,
        png BLOB NOT NULL
    );
    CREATE TABLE crops_size (bytes INTEGER NOT NULL);
    INSERT INTO crops_size VALUES (0);
    CREATE TRIGGER crop_added AFTER INSERT ON crops BEGIN UPDATE crops_size SET bytes = bytes + length(new.png); END;
    CREATE TRIGGER crop_dropped AFTER DELETE ON crops BEGIN UPDATE crops_size SET bytes = bytes - length(old.png); END;
    CREATE TABLE gaps (
        roll INTEGER NOT NULL, camera TEXT NOT NULL, cause TEXT NOT NULL,
        x_px INTEGER NOT NULL, width_px INTEGER NOT NULL, top_px INTEGER NOT NULL, bottom_px INTEGER NOT NULL
    );
    CREATE INDEX gaps_by_end ON gaps (roll, bottom_px);
    CREATE TABLE results (id INTEGER PRIMARY KEY, roll INTEGER NOT NULL, defect INTEGER, event TEXT NOT NULL);
    CREATE INDEX results_by_defect ON results (defect);
    CREATE INDEX results_by_roll ON results (roll);
    CREATE TABLE alarms (
        id INTEGER PRIMARY KEY, key TEXT NOT NULL, priority TEXT NOT NULL, text TEXT NOT NULL, raised_at REAL NOT NULL,
        active INTEGER NOT NULL, acknowledged INTEGER NOT NULL, shelved_until REAL, count INTEGER NOT NULL,
        defect INTEGER
    );
    CREATE TABLE audit (
        id INTEGER PRIMARY KEY, time REAL NOT NULL, who TEXT NOT NULL, what TEXT NOT NULL, detail TEXT NOT NULL
    );
    CREATE TABLE events (
        id INTEGER PRIMARY KEY, start INTEGER NOT NULL, sequence INTEGER NOT NULL, event TEXT NOT NULL,
        UNIQUE (start, sequence)
    );
    CREATE TABLE state (name TEXT PRIMARY KEY, content TEXT NOT NULL);
    CREATE TABLE reserve (id INTEGER PRIMARY KEY, filler BLOB NOT NULL);
    """,
]


@contextmanager
def naming_the_store(path: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.Error as error:
        raise InputError(f"{path}: {error}") from error


def version(database: sqlite3.Connection, path: Path, latest: int = len(MIGRATIONS)) -> int:
    """Refuses what is another program's, or a later release's."""
    owner, found = (database.execute(f"PRAGMA {name}").fetchone()[0] for name in ("application_id", "user_version"))
    if owner != APPLICATION_ID and database.execute("SELECT 1 FROM sqlite_master").fetchone():
        raise InputError(f"{path}: another program's database; give the line its own store.path")
    if found > latest:
        raise InputError(f"{path}: store format {found} is from a later release; upgrade inspector")
    return int(found)


def migrate(database: sqlite3.Connection, path: Path, migrations: Sequence[str] = MIGRATIONS) -> None:
    """Each step is one transaction, so a store that is interrupted keeps a whole version."""
    found = version(database, path, len(migrations))
    for number, script in enumerate(migrations[found:], found + 1):
        with database:
            marks = f"PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {number};"
            database.executescript(f"BEGIN IMMEDIATE; {script}; {marks} COMMIT;")
