"""The API of what is stored: defects, rolls, the press's health and the trails."""

import time
from typing import Annotated, Literal

from fastapi import APIRouter, Query, Response
from fastapi.responses import HTMLResponse, StreamingResponse
from pydantic import BaseModel

from acquisition.patch import Kind
from inspector.console import reports
from inspector.console.context import Console, Id, found, is_viewer
from inspector.heads import Heads
from inspector.outputs.events import AlarmEvent, DensityEvent
from inspector.pictures import crop_panels, encoded
from inspector.store import queries
from inspector.store.roll_map import RollMap, roll_map

router = APIRouter(tags=["records"], dependencies=[is_viewer])

TREND_POINTS = 240

Before = Annotated[int | None, Query(ge=0, lt=2**62, description="Only smaller ids, for the next page.")]
Most = Annotated[int, Query(ge=1, le=500)]
Millimetres = Annotated[float | None, Query(ge=-1e9, le=1e9, description="From the roll's start.")]
Side = Annotated[int, Query(ge=120, le=4000)]


class Press(BaseModel):
    web_width_mm: float
    heads: Heads | None
    nozzles: list[queries.Nozzle]
    density: DensityEvent | None
    trends: list[queries.Trend]


@router.get("/defects")
def defects(
    console: Console,
    roll: Annotated[int | None, Query(ge=1, lt=2**62)] = None,
    kind: Kind | None = None,
    label: queries.Label | None = None,
    before: Before = None,
    most: Most = 48,
) -> list[queries.Defect]:
    """The latest first."""
    with console.store() as database:
        return queries.latest_defects(database, most, before, roll, kind, label)


@router.get("/defects/{defect}")
def defect(defect: Id, console: Console) -> queries.Defect:
    with console.store() as database:
        return found(queries.defect(database, defect), f"defect {defect}")


@router.get("/defects/{defect}/{panel}.png", response_class=Response)
def defect_picture(defect: Id, panel: Literal["print", "design", "difference"], console: Console) -> Response:
    """With the cameras' pixels. A texture recipe gives only the print, and its other panels are empty (204)."""
    with console.store() as database:
        panels = crop_panels(*found(queries.crop(database, defect), f"picture of defect {defect}"))
    pixels = next((pixels for caption, pixels in panels.items() if caption.lower().startswith(panel)), None)
    return Response(status_code=204) if pixels is None else Response(encoded(pixels, "png"), media_type="image/png")


@router.get("/rolls")
def rolls(
    console: Console,
    search: Annotated[str, Query(max_length=100, description="A part of the name, or the id.")] = "",
    since: float = 0,
    until: float = 2.0**40,
    before: Before = None,
    most: Most = 50,
) -> list[queries.Roll]:
    """The latest first, of those that ran between the two Unix times."""
    with console.store() as database:
        return queries.find_rolls(database, search, since, until, before, most)


@router.get("/rolls/{roll}")
def roll(roll: Id, console: Console) -> reports.Summary:
    with console.store() as database:
        return found(reports.summary(database, roll), f"roll {roll}")


@router.get("/rolls/{roll}/map")
def map_of_roll(roll: Id, console: Console, from_mm: Millimetres = None, to_mm: Millimetres = None) -> RollMap:
    with console.store() as database:
        return found(roll_map(database, roll, from_mm, to_mm), f"roll {roll}")


@router.get("/rolls/{roll}/map.svg", response_class=Response)
def drawn_map(
    roll: Id,
    console: Console,
    from_mm: Millimetres = None,
    to_mm: Millimetres = None,
    width: Side = 900,
    height: Side = 600,
) -> Response:
    drawn = reports.map_svg(map_of_roll(roll, console, from_mm, to_mm), width, height)
    return Response(drawn, media_type="image/svg+xml")


@router.get("/rolls/{roll}/report.html", response_class=HTMLResponse)
def printable_report(roll: Id, console: Console) -> Response:
    """One self-contained page."""
    with console.store() as database:
        page = reports.html(database, found(reports.summary(database, roll), f"roll {roll}"))
    policy = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; frame-ancestors 'none'"
    return HTMLResponse(page, headers={"Content-Security-Policy": policy})


@router.get("/rolls/{roll}/report.{form}", response_class=StreamingResponse)
def exported_report(roll: Id, form: Literal["csv", "json"], console: Console) -> Response:
    """With every defect and uninspected area."""
    with console.store() as database:
        summary = found(reports.summary(database, roll), f"roll {roll}")
    export, media_type = (reports.as_csv, "text/csv") if form == "csv" else (reports.as_json, "application/json")
    headers = {"Content-Disposition": f'attachment; filename="roll-{roll}.{form}"'}
    return StreamingResponse(export(console.config.store.path, summary), media_type=media_type, headers=headers)


@router.get("/press")
def press(console: Console, hours: Annotated[float, Query(gt=0, le=24)] = 1) -> Press:
    """Nozzles that left streaks in that time, the latest density across the web, and each ink's trends."""
    rig, since = console.config.rig, time.time() - 3600 * hours
    with console.store() as database:
        return Press(
            web_width_mm=rig.web_width_mm,
            heads=console.config.heads,
            nozzles=queries.nozzles(database, since, rig.um_per_px / 1000),
            density=queries.latest_density(database),
            trends=queries.trends(database, since, max(3600 * hours / TREND_POINTS, 1)),
        )


@router.get("/alarms")
def alarms(console: Console, before: Before = None, most: Most = 50) -> list[AlarmEvent]:
    """Open and closed ones, the latest first."""
    with console.store() as database:
        return queries.alarm_history(database, before, most)


@router.get("/audit")
def audit(console: Console, before: Before = None, most: Most = 50) -> list[queries.AuditEntry]:
    with console.store() as database:
        return queries.audit_trail(database, before, most)
