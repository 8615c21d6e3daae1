"""A length of a roll as a map. Where there is too much to draw, boxes are joined, and none is left out."""

import sqlite3
from math import ceil, floor
from typing import NamedTuple

from pydantic import BaseModel

from inspector.store.schema import CELL_LENGTH_PX, CELL_WIDTH_PX, LONG_PX

MOST_DEFECTS, MOST_GAPS = 600, 600
MOST_READ = 30_000  # beyond it, the store's cells stand in, which are coarser
ROWS, COLUMNS = 40, 16  # of the grid that they are joined in


class Area(BaseModel):
    """y is from the roll's start."""

    x_mm: float
    y_mm: float
    width_mm: float
    length_mm: float


class Mark(Area):
    id: int
    kind: str
    severity: str


class Crowd(Area):
    defects: int


class Unseen(Area):
    cause: str


class RollMap(BaseModel):
    from_mm: float
    to_mm: float
    width_mm: float
    cleared_mm: float  # nothing is known of the web beyond
    defects: list[Mark]
    crowds: list[Crowd]  # in place of the short defects, if there are too many
    uninspected: list[Unseen]


class _Window(NamedTuple):
    roll: int
    origin: int
    top: int
    bottom: int
    width: int
    mm: float

    @property
    def values(self) -> dict[str, float]:
        grid = {"tall": max((self.bottom - self.top) // ROWS, 1), "wide": ceil(self.width / COLUMNS)}
        cells = {"first_cell": self.top // CELL_LENGTH_PX, "last_cell": self.bottom // CELL_LENGTH_PX}
        return self._asdict() | grid | cells


def _area(left: str, top: str, right: str, bottom: str) -> str:
    sides = {
        "x_mm": left,
        "y_mm": f"{top} - :origin",
        "width_mm": f"{right} - ({left})",
        "length_mm": f"{bottom} - ({top})",
    }
    return ", ".join(f"round(({px}) * :mm, 3) AS {name}" for name, px in sides.items())


def _marks(database: sqlite3.Connection, window: _Window, long: bool) -> list[Mark]:
    rows = database.execute(
        f"SELECT id, d.kind, d.severity, {_area('d.x_px', 'd.y_px', 'd.x_px + width_px', 'd.y_px + height_px')}"
        " FROM standing AS s INDEXED BY standing_by_place CROSS JOIN defects AS d ON id = defect"
        f" WHERE roll = :roll AND is_long = {int(long)} {'' if long else f'AND s.y_px > :top - {LONG_PX}'}"
        f" AND s.y_px < :bottom AND d.y_px + height_px > :top ORDER BY s.y_px DESC LIMIT {MOST_DEFECTS + 1}",
        window.values,
    )
    return [Mark(**row) for row in rows]


def _crowds(database: sqlite3.Connection, window: _Window) -> list[Crowd]:
    values, cells = window.values, "FROM cells WHERE roll = :roll AND y BETWEEN :first_cell AND :last_cell"
    if database.execute(f"SELECT total(defects) {cells}", values).fetchone()[0] <= MOST_READ:
        source = (
            "SELECT x_px, y_px, 1 AS defects FROM standing INDEXED BY standing_by_place"
            " WHERE roll = :roll AND is_long IN (0, 1) AND y_px >= :top AND y_px < :bottom"
        )
    else:
        values |= {"tall": ceil(values["tall"] / CELL_LENGTH_PX) * CELL_LENGTH_PX, "wide": CELL_WIDTH_PX}
        values["top"] = window.top // CELL_LENGTH_PX * CELL_LENGTH_PX
        source = f"SELECT x * {CELL_WIDTH_PX} AS x_px, y * {CELL_LENGTH_PX} AS y_px, defects {cells} AND defects"
    box = _area("x * :wide", ":top + y * :tall", "min((x + 1) * :wide, :width)", ":top + (y + 1) * :tall")
    rows = database.execute(
        f"SELECT {box}, defects FROM (SELECT x_px / :wide AS x, (y_px - :top) / :tall AS y, sum(defects) AS defects"
        f" FROM ({source}) GROUP BY 1, 2)",
        values,
    )
    return [Crowd(**row) for row in rows]


def _unseen(database: sqlite3.Connection, window: _Window) -> list[Unseen]:
    within = "WHERE roll = :roll AND bottom_px > :top AND top_px < :bottom"
    gaps, end = database.execute(
        f"SELECT total(gaps), max(bottom_px) FROM gap_cells {within}", window.values
    ).fetchone()
    source = (
        f"FROM gaps {within} AND bottom_px <= {end or window.top}" if gaps <= MOST_READ else f"FROM gap_cells {within}"
    )
    query = f"SELECT cause, {_area('x_px', 'top_px', 'x_px + width_px', 'bottom_px')} {source} LIMIT {MOST_GAPS + 1}"
    if len(rows := database.execute(query, window.values).fetchall()) > MOST_GAPS:
        box = _area("min(x_px)", "min(top_px)", "max(x_px + width_px)", "max(bottom_px)")
        cause = "iif(min(cause) = max(cause), cause, 'several') AS cause"
        query = f"SELECT {cause}, {box} {source} GROUP BY x_px / :wide, (top_px - :top) / :tall"
        rows = database.execute(query, window.values).fetchall()
    return [Unseen(**row) for row in rows]


def roll_map(database: sqlite3.Connection, roll: int, from_mm: float | None, to_mm: float | None) -> RollMap | None:
    query = "SELECT top_px, cleared_px, width_px, mm_per_px FROM rolls WHERE id = ?"
    if (row := database.execute(query, [roll]).fetchone()) is None:
        return None
    origin, cleared, width, mm = row
    cleared_mm, from_mm = (cleared - origin) * mm, from_mm or 0
    to_mm = max(cleared_mm if to_mm is None else to_mm, from_mm + 1)
    window = _Window(roll, origin, origin + floor(from_mm / mm), origin + ceil(to_mm / mm), width, mm)
    short, long = _marks(database, window, long=False), _marks(database, window, long=True)
    crowded = max(len(short), len(long)) > MOST_DEFECTS
    return RollMap(
        from_mm=from_mm,
        to_mm=to_mm,
        width_mm=width * mm,
        cleared_mm=cleared_mm,
        defects=long if crowded else long + short,
        crowds=_crowds(database, window) if crowded else [],
        uninspected=_unseen(database, window),
    )
