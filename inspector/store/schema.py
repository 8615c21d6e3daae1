"""The store's tables. Its version is SQLite's `user_version`: the number of migrations that it has had."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from acquisition.errors import InputError

APPLICATION_ID = int.from_bytes(b"Insp")

LONG_PX, CELL_WIDTH_PX, CELL_LENGTH_PX = 4096, 2**12, 2**18  # as the second migration has them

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
    # Labels, trends, and counts that triggers keep, so that no page has to read all of a roll's defects.
    """
    CREATE TABLE evidence (
        defect INTEGER PRIMARY KEY, recipe TEXT NOT NULL, peak REAL NOT NULL,
        design_x_mm REAL NOT NULL, design_y_mm REAL NOT NULL, crop BLOB NOT NULL
    );
    CREATE TABLE labels (
        defect INTEGER PRIMARY KEY, label TEXT NOT NULL, note TEXT NOT NULL, who TEXT NOT NULL, time REAL NOT NULL
    );
    CREATE TRIGGER evidence_dropped AFTER DELETE ON crops BEGIN
        DELETE FROM evidence WHERE defect = old.defect AND NOT EXISTS (SELECT 1 FROM labels WHERE defect = old.defect);
    END;
    CREATE TABLE recipes (
        hash TEXT PRIMARY KEY, summary TEXT NOT NULL, false_alarms REAL, min_size_mm REAL, visibility TEXT NOT NULL
    );
    CREATE TABLE trends (
        time REAL NOT NULL, ink TEXT NOT NULL, change REAL NOT NULL, register_x_mm REAL, register_y_mm REAL,
        PRIMARY KEY (time, ink)
    ) WITHOUT ROWID;
    CREATE INDEX defects_by_kind ON defects (kind);

    CREATE TABLE standing (
        roll INTEGER NOT NULL, defect INTEGER NOT NULL, x_px INTEGER NOT NULL, y_px INTEGER NOT NULL,
        is_long INTEGER NOT NULL, kind TEXT NOT NULL, ink TEXT NOT NULL, severity TEXT NOT NULL, score REAL NOT NULL,
        PRIMARY KEY (roll, defect)
    ) WITHOUT ROWID;
    CREATE VIEW stands AS SELECT roll, defect, x_px, y_px, height_px > 4096, kind, coalesce(ink, ''), severity, score
        FROM roll_defects JOIN defects ON id = defect WHERE absorbed_by IS NULL;
    INSERT INTO standing SELECT * FROM stands;
    CREATE INDEX standing_by_place ON standing (roll, is_long, y_px);
    CREATE INDEX standing_by_score ON standing (roll, score);
    CREATE TABLE tallies (
        roll INTEGER NOT NULL, kind TEXT NOT NULL, ink TEXT NOT NULL, severity TEXT NOT NULL, defects INTEGER NOT NULL,
        PRIMARY KEY (roll, kind, ink, severity)
    ) WITHOUT ROWID;
    INSERT INTO tallies SELECT roll, kind, ink, severity, count(*) FROM standing GROUP BY 1, 2, 3, 4;
    CREATE TABLE cells (
        roll INTEGER NOT NULL, y INTEGER NOT NULL, x INTEGER NOT NULL, defects INTEGER NOT NULL,
        PRIMARY KEY (roll, y, x)
    ) WITHOUT ROWID;
    INSERT INTO cells SELECT roll, y_px >> 18, x_px >> 12, count(*) FROM standing GROUP BY 1, 2, 3;
    CREATE TRIGGER counted AFTER INSERT ON standing BEGIN
        INSERT INTO tallies VALUES (new.roll, new.kind, new.ink, new.severity, 1)
            ON CONFLICT (roll, kind, ink, severity) DO UPDATE SET defects = defects + 1;
        INSERT INTO cells VALUES (new.roll, new.y_px >> 18, new.x_px >> 12, 1)
            ON CONFLICT (roll, y, x) DO UPDATE SET defects = defects + 1;
    END;
    CREATE TRIGGER uncounted AFTER DELETE ON standing BEGIN
        UPDATE tallies SET defects = defects - 1
            WHERE (roll, kind, ink, severity) = (old.roll, old.kind, old.ink, old.severity);
        UPDATE cells SET defects = defects - 1 WHERE (roll, y, x) = (old.roll, old.y_px >> 18, old.x_px >> 12);
    END;
    CREATE TRIGGER linked AFTER INSERT ON roll_defects BEGIN
        INSERT INTO standing SELECT * FROM stands WHERE roll = new.roll AND defect = new.defect;
    END;
    CREATE TRIGGER unlinked AFTER DELETE ON roll_defects BEGIN
        DELETE FROM standing WHERE roll = old.roll AND defect = old.defect;
    END;
    CREATE TRIGGER changed AFTER UPDATE ON defects BEGIN
        DELETE FROM standing WHERE defect = old.id AND roll IN (SELECT roll FROM roll_defects WHERE defect = old.id);
        INSERT INTO standing SELECT * FROM stands WHERE defect = new.id;
    END;

    CREATE TABLE gap_cells (
        roll INTEGER NOT NULL, y INTEGER NOT NULL, x INTEGER NOT NULL, cause TEXT NOT NULL,
        gaps INTEGER NOT NULL, area_px REAL NOT NULL,
        x_px INTEGER NOT NULL, width_px INTEGER NOT NULL, top_px INTEGER NOT NULL, bottom_px INTEGER NOT NULL,
        PRIMARY KEY (roll, y, x, cause)
    ) WITHOUT ROWID;
    INSERT INTO gap_cells SELECT roll, top_px >> 18, x_px >> 12, cause, count(*),
        total(width_px * (bottom_px - top_px)), min(x_px), max(x_px + width_px) - min(x_px), min(top_px), max(bottom_px)
        FROM gaps GROUP BY 1, 2, 3, 4;
    CREATE TRIGGER gap_added AFTER INSERT ON gaps BEGIN
        INSERT INTO gap_cells VALUES (
            new.roll, new.top_px >> 18, new.x_px >> 12, new.cause, 1, new.width_px * (new.bottom_px - new.top_px),
            new.x_px, new.width_px, new.top_px, new.bottom_px
        ) ON CONFLICT (roll, y, x, cause) DO UPDATE SET gaps = gaps + 1, area_px = area_px + excluded.area_px,
            x_px = min(x_px, new.x_px), top_px = min(top_px, new.top_px), bottom_px = max(bottom_px, new.bottom_px),
            width_px = max(x_px + width_px, new.x_px + new.width_px) - min(x_px, new.x_px);
    END;
    CREATE TRIGGER gap_grown AFTER UPDATE OF bottom_px ON gaps BEGIN
        UPDATE gap_cells SET bottom_px = max(bottom_px, new.bottom_px),
            area_px = area_px + new.width_px * (new.bottom_px - old.bottom_px)
            WHERE (roll, y, x, cause) = (new.roll, new.top_px >> 18, new.x_px >> 12, new.cause);
    END;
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
