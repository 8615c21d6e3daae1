"""What the console asks of the store. No query reads all of a roll's defects, apart from the export."""

import json
import sqlite3
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from acquisition.patch import Ink, Kind
from inspector.outputs.events import AlarmEvent, DensityEvent
from inspector.plant import Severity
from inspector.store.reader import reading

Label = Literal["real", "false"]
EXPORT_PAGE = 2000
STREAKS = 5000  # the latest, that the nozzles' health is told from


class Roll(BaseModel):
    id: int
    name: str
    started_at: float
    ended_at: float | None
    from_mm: float
    length_mm: float
    width_mm: float
    good_m2: float
    defective_m2: float
    uninspected_m2: float
    defect_count: int


class Defect(BaseModel):
    """y is from the roll's start."""

    id: int
    time: float
    roll: int
    x_mm: float
    y_mm: float
    width_mm: float
    length_mm: float
    kind: Kind
    ink: Ink | None
    score: float
    contrast: float | None
    severity: Severity
    head: int | None
    nozzle: int | None
    recurs_mm: float | None
    absorbed_by: int | None
    has_picture: bool
    design_x_mm: float | None
    design_y_mm: float | None
    label: Label | None
    note: str | None
    labelled_by: str | None


class Gap(BaseModel):
    x_mm: float
    y_mm: float
    width_mm: float
    length_mm: float
    camera: str
    cause: str


class Tally(BaseModel):
    kind: Kind
    ink: Ink | None
    severity: Severity
    defects: int


class RollJob(BaseModel):
    """With its detection limit. What a store of format 1 did not keep is null."""

    y_mm: float
    job: int
    recipe: str
    summary: str | None
    false_alarms: float | None
    min_size_mm: float | None
    visibility: dict[str, dict[str, float]]


class Nozzle(BaseModel):
    ink: Ink | None
    head: int | None
    nozzle: int | None
    x_mm: float
    streaks: int
    length_mm: float
    last_time: float
    last_defect: int


class Trend(BaseModel):
    time: float
    ink: Ink
    change: float
    register_x_mm: float | None
    register_y_mm: float | None


class AuditEntry(BaseModel):
    id: int
    time: float
    who: str
    what: str
    detail: str


_ROLLS = """
    SELECT id, name, started_at, ended_at, round(top_px * mm_per_px, 3) AS from_mm,
        round((cleared_px - top_px) * mm_per_px, 3) AS length_mm, round(width_px * mm_per_px, 3) AS width_mm,
        good_m2, defective_m2, uninspected_m2,
        (SELECT coalesce(sum(defects), 0) FROM tallies WHERE roll = id) AS defect_count
    FROM rolls
"""
# `chosen` has a defect, and the roll to measure it in if it reaches into several.
_DEFECTS = """
    SELECT d.id, d.time, r.id AS roll, round(d.x_px * mm_per_px, 3) AS x_mm,
        round((d.y_px - top_px) * mm_per_px, 3) AS y_mm, round(d.width_px * mm_per_px, 3) AS width_mm,
        round(d.height_px * mm_per_px, 3) AS length_mm, kind, ink, round(score, 2) AS score, contrast, severity,
        head, nozzle, recurs_mm, absorbed_by, EXISTS (SELECT 1 FROM crops WHERE defect = d.id) AS has_picture,
        coalesce(d.design_x_mm, e.design_x_mm) AS design_x_mm, design_y_mm, label, note, who AS labelled_by
    FROM ({chosen}) AS chosen CROSS JOIN defects AS d ON d.id = chosen.defect
    CROSS JOIN rolls AS r ON r.id = coalesce(chosen.roll, (SELECT min(roll) FROM roll_defects WHERE defect = d.id))
    LEFT JOIN evidence AS e ON e.defect = d.id LEFT JOIN labels AS l ON l.defect = d.id ORDER BY {order}
"""
_GAPS = """
    SELECT gaps.rowid AS id, round(x_px * mm_per_px, 3) AS x_mm, round(gaps.width_px * mm_per_px, 3) AS width_mm,
        round((gaps.top_px - rolls.top_px) * mm_per_px, 3) AS y_mm, bottom_px,
        round((bottom_px - gaps.top_px) * mm_per_px, 3) AS length_mm, camera, cause
    FROM gaps JOIN rolls ON rolls.id = roll WHERE roll = ? AND (bottom_px, gaps.rowid) > (?, ?)
    ORDER BY bottom_px, gaps.rowid LIMIT ?
"""
_NEWEST = 2**62


def find_rolls(
    database: sqlite3.Connection, text: str, since: float, until: float, before: int | None, most: int
) -> list[Roll]:
    """By a part of the name, or by id."""
    database.create_function("folded", 1, str.casefold, deterministic=True)
    rows = database.execute(
        f"{_ROLLS} WHERE id < :before AND started_at < :until AND coalesce(ended_at, :since) >= :since"
        " AND (:text = '' OR instr(folded(name), :text) OR CAST(id AS TEXT) = :text) ORDER BY id DESC LIMIT :most",
        {"text": text.strip().casefold(), "since": since, "until": until, "before": before or _NEWEST, "most": most},
    )
    return [Roll(**row) for row in rows]


def roll(database: sqlite3.Connection, number: int) -> Roll | None:
    row = database.execute(f"{_ROLLS} WHERE id = ?", [number]).fetchone()
    return Roll(**row) if row else None


def _defects(database: sqlite3.Connection, chosen: str, order: str, values: dict[str, object]) -> list[Defect]:
    return [Defect(**row) for row in database.execute(_DEFECTS.format(chosen=chosen, order=order), values)]


def defect(database: sqlite3.Connection, number: int) -> Defect | None:
    return next(iter(_defects(database, "SELECT :id AS defect, NULL AS roll", "1", {"id": number})), None)


def latest_defects(
    database: sqlite3.Connection,
    most: int,
    before: int | None = None,
    roll: int | None = None,
    kind: Kind | None = None,
    label: Label | None = None,
) -> list[Defect]:
    # Each starts from the smallest table or index that holds its answer in order.
    if label:
        source, key = "labels CROSS JOIN defects ON id = defect WHERE label = :label AND", "defect"
    elif roll and not kind:
        source, key = "standing CROSS JOIN defects ON id = defect WHERE roll = :roll AND", "defect"
    else:
        source, key = "defects WHERE", "id"
    conditions = ["absorbed_by IS NULL", f"{key} < :before", *["defects.kind = :kind"] * bool(kind)]
    if roll:
        conditions.append(
            f"{key} BETWEEN (SELECT min(defect) FROM standing WHERE roll = :roll)"
            " AND (SELECT max(defect) FROM standing WHERE roll = :roll)"
            " AND EXISTS (SELECT 1 FROM standing WHERE roll = :roll AND defect = id)"
        )
    chosen = (
        f"SELECT id AS defect, :roll AS roll FROM {source} {' AND '.join(conditions)} ORDER BY {key} DESC LIMIT :most"
    )
    values: dict[str, object] = {"most": most, "before": before or _NEWEST, "roll": roll, "kind": kind, "label": label}
    return _defects(database, chosen, "d.id DESC", values)


def worst_defects(database: sqlite3.Connection, roll: int, most: int) -> list[Defect]:
    chosen = "SELECT defect, roll FROM standing WHERE roll = :roll ORDER BY score DESC LIMIT :most"
    return _defects(database, chosen, "d.score DESC", {"roll": roll, "most": most})


def all_defects(path: Path, roll: int) -> Iterator[list[Defect]]:
    """A page in each transaction, so that a slow download does not make the store's log grow."""
    chosen, after = "SELECT defect, roll FROM standing WHERE roll = :roll AND defect > :after ORDER BY 1 LIMIT :most", 0
    while True:
        with reading(path) as database:
            page = _defects(database, chosen, "d.id", {"roll": roll, "after": after, "most": EXPORT_PAGE})
        if not page:
            return
        yield page
        after = page[-1].id


def all_gaps(path: Path, roll: int) -> Iterator[list[Gap]]:
    """One that grows meanwhile comes again, with its new length."""
    after = -_NEWEST, 0
    while True:
        with reading(path) as database:
            rows = database.execute(_GAPS, (roll, *after, EXPORT_PAGE)).fetchall()
        yield [Gap(**row) for row in rows]
        if len(rows) < EXPORT_PAGE:
            return
        after = rows[-1]["bottom_px"], rows[-1]["id"]


def tallies(database: sqlite3.Connection, roll: int) -> list[Tally]:
    query = "SELECT kind, nullif(ink, '') AS ink, severity, defects FROM tallies WHERE roll = ? AND defects"
    return [Tally(**row) for row in database.execute(f"{query} ORDER BY defects DESC", [roll])]


def uninspected_m2(database: sqlite3.Connection, roll: int) -> dict[str, float]:
    """By cause."""
    rows = database.execute(
        "SELECT cause, px * mm_per_px * mm_per_px / 1e6 FROM rolls, ("
        " SELECT cause, total(area_px) AS px FROM gap_cells WHERE roll = :roll GROUP BY cause"
        ") WHERE id = :roll ORDER BY 2 DESC",
        {"roll": roll},
    )
    return dict(map(tuple, rows))


def roll_jobs(database: sqlite3.Connection, roll: int) -> list[RollJob]:
    rows = database.execute(
        "SELECT round((roll_jobs.top_px - rolls.top_px) * mm_per_px, 3) AS y_mm, job, recipe, summary, false_alarms,"
        " min_size_mm, visibility FROM roll_jobs JOIN rolls ON rolls.id = roll LEFT JOIN recipes ON hash = recipe"
        " WHERE roll = ? ORDER BY 1",
        [roll],
    )
    return [RollJob(**dict(row) | {"visibility": json.loads(row["visibility"] or "{}")}) for row in rows]


def crop(database: sqlite3.Connection, number: int) -> tuple[bytes, int, Ink | None] | None:
    """Its PNG and height, and the defect's ink."""
    query = "SELECT png, crops.height_px, ink FROM crops JOIN defects ON id = defect WHERE defect = ?"
    row = database.execute(query, [number]).fetchone()
    return (row[0], row[1], row[2]) if row else None


def labelled(database: sqlite3.Connection, recipes: list[str]) -> list[sqlite3.Row]:
    """With their evidence."""
    return database.execute(
        "SELECT label, recipe, peak, e.design_x_mm, design_y_mm, crop, max(width_px, height_px) AS size_px"
        " FROM labels CROSS JOIN evidence AS e USING (defect) CROSS JOIN defects ON id = defect"
        " WHERE recipe IN (SELECT value FROM json_each(?)) ORDER BY defect",
        [json.dumps(recipes)],
    ).fetchall()


def nozzles(database: sqlite3.Connection, since: float, mm_per_px: float) -> list[Nozzle]:
    """Streaks without a nozzle's number are grouped by the millimetre."""
    rows = database.execute(
        "SELECT ink, head, nozzle, round(avg(x_px + width_px / 2.0) * :mm, 1) AS x_mm, count(*) AS streaks,"
        " round(total(height_px) * :mm) AS length_mm, max(time) AS last_time, max(id) AS last_defect FROM ("
        "  SELECT * FROM defects WHERE kind = 'nozzle' AND absorbed_by IS NULL ORDER BY id DESC LIMIT :streaks"
        ") WHERE time >= :since OR id IN (SELECT defect FROM alarms WHERE active)"
        " GROUP BY ink, head, coalesce(nozzle, round(x_px * :mm)) ORDER BY last_defect DESC",
        {"since": since, "mm": mm_per_px, "streaks": STREAKS},
    )
    return [Nozzle(**row) for row in rows]


def latest_density(database: sqlite3.Connection) -> DensityEvent | None:
    row = database.execute("SELECT content FROM state WHERE name = 'density'").fetchone()
    return DensityEvent.model_validate_json(row[0]) if row else None


def trends(database: sqlite3.Connection, since: float, step_seconds: float) -> list[Trend]:
    rows = database.execute(
        "SELECT avg(time) AS time, ink, avg(change) AS change, avg(register_x_mm) AS register_x_mm,"
        " avg(register_y_mm) AS register_y_mm FROM trends WHERE time >= ? GROUP BY CAST(time / ? AS INTEGER), ink",
        (since, step_seconds),
    )
    return [Trend(**row) for row in rows]


def alarm_history(database: sqlite3.Connection, before: int | None, most: int) -> list[AlarmEvent]:
    rows = database.execute("SELECT * FROM alarms WHERE id < ? ORDER BY id DESC LIMIT ?", (before or _NEWEST, most))
    return [AlarmEvent(**row) for row in rows]


def audit_trail(database: sqlite3.Connection, before: int | None, most: int) -> list[AuditEntry]:
    rows = database.execute("SELECT * FROM audit WHERE id < ? ORDER BY id DESC LIMIT ?", (before or _NEWEST, most))
    return [AuditEntry(**row) for row in rows]
