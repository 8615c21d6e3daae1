"""A roll's report: as a page to print, as CSV and as JSON."""

import csv
import io
import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from itertools import chain
from math import ceil, floor, log10
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined
from pydantic import BaseModel

from inspector.pictures import crop_panels, data_uri
from inspector.store import queries
from inspector.store.roll_map import RollMap, roll_map

PICTURED = 24
COLUMNS = (
    *("record", "roll", "roll_name", "id", "time", "x_mm", "y_mm", "width_mm", "length_mm", "kind", "ink", "severity"),
    *("score", "contrast", "head", "nozzle", "label", "note", "camera", "cause", "job", "recipe"),
    *("good_m2", "defective_m2", "uninspected_m2"),
)


def _local(seconds: float) -> str:
    return datetime.fromtimestamp(seconds).astimezone().isoformat(" ", "seconds")


_templates = Environment(
    loader=PackageLoader(__package__), autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
)
_templates.filters["local"] = _local


class Summary(BaseModel):
    roll: queries.Roll
    good_share: float | None  # the yield, of all its area; uninspected web counts against it
    uninspected_m2: dict[str, float]  # by cause
    tallies: list[queries.Tally]
    jobs: list[queries.RollJob]
    worst: list[queries.Defect]


def summary(database: sqlite3.Connection, number: int) -> Summary | None:
    if (roll := queries.roll(database, number)) is None:
        return None
    area_m2 = roll.good_m2 + roll.defective_m2 + roll.uninspected_m2
    return Summary(
        roll=roll,
        good_share=roll.good_m2 / area_m2 if area_m2 else None,
        uninspected_m2=queries.uninspected_m2(database, number),
        tallies=queries.tallies(database, number),
        jobs=queries.roll_jobs(database, number),
        worst=queries.worst_defects(database, number, PICTURED),
    )


def _ticks(first: float, last: float, most: int) -> list[float]:
    rough = (last - first) / max(most, 1)
    step = next(step for factor in (1, 2, 5, 10) if (step := factor * 10 ** floor(log10(rough))) >= rough)
    return [step * number for number in range(ceil(max(first, 0) / step), floor(last / step) + 1)]


def map_svg(shown: RollMap, width: int, height: int) -> str:
    along, across = _ticks(shown.from_mm, shown.to_mm, height // 70), _ticks(0, shown.width_mm, width // 120)
    return _templates.get_template("map.svg").render(map=shown, width=width, height=height, along=along, across=across)


def html(database: sqlite3.Connection, report: Summary) -> str:
    shown = roll_map(database, report.roll.id, None, None)
    assert shown
    crops = {defect.id: queries.crop(database, defect.id) for defect in report.worst}
    pictures = {
        number: {caption: data_uri(pixels, "png") for caption, pixels in crop_panels(*crop).items()} if crop else {}
        for number, crop in crops.items()
    }
    return _templates.get_template("report.html").render(
        **dict(report), map=map_svg(shown, 900, 620), pictures=pictures
    )


def _as_text(cell: object) -> object:
    """A spreadsheet would run what begins like a formula, also after a separator that it prefers to the comma."""
    if not isinstance(cell, str):
        return cell
    return ";".join(f"'{part}" if part.lstrip(' "')[:1] in tuple("=+-@\t\r") else part for part in cell.split(";"))


def _csv_rows(rows: Iterable[Mapping[str, object]]) -> str:
    text = io.StringIO()
    csv.writer(text).writerows([_as_text(row.get(column)) for column in COLUMNS] for row in rows)
    return text.getvalue()


def as_csv(path: Path, report: Summary) -> Iterator[str]:
    roll = report.roll
    own = {"roll": roll.id, "roll_name": roll.name}
    yield "\N{BYTE ORDER MARK}" + ",".join(COLUMNS) + "\r\n"  # without the mark, Excel misreads accents
    yield _csv_rows([vars(roll) | own | {"record": "roll", "time": _local(roll.started_at)}])
    yield _csv_rows(vars(job) | own | {"record": "job"} for job in report.jobs)
    for gaps in queries.all_gaps(path, roll.id):
        yield _csv_rows(vars(gap) | own | {"record": "uninspected"} for gap in gaps)
    for defects in queries.all_defects(path, roll.id):
        yield _csv_rows(vars(each) | own | {"record": "defect", "time": _local(each.time)} for each in defects)


def _json_list(name: str, pages: Iterable[Sequence[BaseModel]]) -> Iterator[str]:
    yield f',"{name}":['
    for number, page in enumerate(filter(None, pages)):
        yield "," * bool(number) + ",".join(each.model_dump_json() for each in page)
    yield "]"


def as_json(path: Path, report: Summary) -> Iterator[str]:
    return chain(
        [report.model_dump_json(exclude={"worst"}).removesuffix("}")],
        _json_list("uninspected", queries.all_gaps(path, report.roll.id)),
        _json_list("defects", queries.all_defects(path, report.roll.id)),
        ["}\n"],
    )
