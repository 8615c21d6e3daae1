"""The API of jobs and their versions."""

import shutil
import tempfile
import time
from math import ceil
from pathlib import Path
from typing import Annotated

import numpy as np
from fastapi import APIRouter, Body, HTTPException, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, Field

from acquisition.errors import InputError, naming_the_file
from acquisition.images import DESIGN_UM_PER_PX, rendered
from acquisition.models import Model
from inspector.choices import Method
from inspector.console.context import Console, Context, Engineer, Id, Operator, found, is_viewer, require
from inspector.console.orders import Adjust, Retrain, Teach
from inspector.console.workshop import Task
from inspector.detectors.comparison.zones import Zone
from inspector.outputs.commands import ONE_LINE, ChangeJob, PrepareJob, Reply
from inspector.pictures import encoded
from inspector.recipe.library import FIRST_OWN_JOB, FROM_THE_CONFIG, Card, Version
from inspector.recipe.store import DESIGN_FILE, read_manifest

router = APIRouter(tags=["jobs"], dependencies=[is_viewer])

LOAD_SECONDS = 180.0
SPARE_BYTES = 2**30  # that an upload leaves on the disk, which the store may share
PICTURE_PX = 1200
MOST_JOBS = 65_535


class Naming(Model):
    name: str = Field(min_length=1, max_length=100, pattern=ONE_LINE)
    note: str = Field(default="", max_length=500, pattern=ONE_LINE)


class Activation(Model):
    version: int | None = None  # without it, the one that was active last


class Job(BaseModel):
    number: int
    card: Card | None
    error: str | None = None  # why it cannot be read


class Settings(BaseModel):
    """A texture recipe has only the first two."""

    method: Method
    summary: str
    false_alarms: float | None = None
    min_size_mm: float | None = None
    zones: list[Zone] = []
    visibility: dict[str, dict[str, float]] = {}
    design_mm: tuple[float, float] | None = None


def _card(console: Context, job: int) -> Card:
    return console.library.card(found(job if job in console.library.numbers else None, f"job {job}"))


def _design(folder: Path) -> np.ndarray:
    with naming_the_file(folder / DESIGN_FILE):
        return np.asarray(np.load(folder / DESIGN_FILE, mmap_mode="r", allow_pickle=False))


@router.get("/jobs")
def jobs(console: Console) -> list[Job]:
    listed = []
    for number in console.library.numbers:
        try:
            listed.append(Job(number=number, card=console.library.card(number)))
        except InputError as error:
            listed.append(Job(number=number, card=None, error=str(error)))
    return listed


@router.post("/jobs", status_code=201)
def add_job(naming: Naming, console: Console, person: Engineer) -> Job:
    with console.workshop.lock:
        number = min(set(range(FIRST_OWN_JOB, MOST_JOBS + 1)) - set(console.library.numbers))
        console.audit(person.name, "add_job", f"job {number}: {naming.model_dump_json()}")
        console.library.save(number, card := Card(**dict(naming)))
    return Job(number=number, card=card)


@router.get("/jobs/{job}")
def job(job: Id, console: Console) -> Job:
    return Job(number=job, card=_card(console, job))


@router.put("/jobs/{job}")
def rename_job(job: Id, naming: Naming, console: Console, person: Engineer) -> Job:
    _card(console, job)
    console.audit(person.name, "rename_job", f"job {job}: {naming.model_dump_json()}")
    return Job(number=job, card=console.workshop.change(job, lambda _: dict(naming)))


async def upload_design(
    job: Id,
    name: Annotated[str, Query(max_length=200, pattern=ONE_LINE)],
    request: Request,
    console: Console,
    person: Engineer,
) -> Job:
    """The body is the image file, up to `console.upload_mb`. It replaces the job's earlier upload, and no version."""
    _card(console, job)
    console.workshop.require_idle(job)
    path, size = console.library.design_file(job), request.headers.get("content-length", "")
    if not size.isdecimal():
        raise HTTPException(411, "give the file's size as Content-Length")
    with naming_the_file(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        if shutil.disk_usage(path.parent).free < int(size) + SPARE_BYTES:
            raise HTTPException(507, "the disk has too little room for this file")
        with tempfile.TemporaryDirectory(prefix=".upload-", dir=path.parent) as scratch:
            with (fresh := Path(scratch) / "design").open("wb") as file:
                async for chunk in request.stream():
                    await run_in_threadpool(file.write, chunk)
            await run_in_threadpool(console.audit, person.name, "upload_design", f"job {job}: {name}, {size} bytes")
            console.workshop.require_idle(job)
            fresh.replace(path)
    return Job(number=job, card=await run_in_threadpool(console.workshop.change, job, lambda _: {"design": name}))


@router.post("/jobs/{job}/versions", status_code=202)
def make_version(
    job: Id,
    request: Annotated[Teach | Adjust | Retrain, Body(discriminator="task")],
    console: Console,
    person: Engineer,
) -> Task:
    """Starts a task, whose progress is in `/live`. The version inspects nothing until it is activated."""
    card, state = _card(console, job), console.feed.latest().state
    if not isinstance(request, Teach):
        card.version(request.version)
    elif request.from_design and card.design is None:
        raise HTTPException(409, "upload the design first")
    printing = state and state.speed_mm_per_second > 0 and not state.setup
    return console.workshop.start(job, request, person.name, state.recipe if state and printing else None)


@router.delete("/task", status_code=204)
def cancel_task(console: Console, person: Engineer) -> None:
    console.audit(person.name, "cancel_task", "")
    console.workshop.cancel()


@router.get("/jobs/{job}/versions/{version}")
def settings(job: Id, version: Id, console: Console) -> Settings:
    manifest = read_manifest(folder := console.library.recipe_folder(job, version))
    if (own := manifest.comparison) is None:
        return Settings(method=manifest.method, summary=manifest.summary())
    pixel = own.design_um_per_px or (DESIGN_UM_PER_PX, DESIGN_UM_PER_PX)
    return Settings(
        method=manifest.method,
        summary=manifest.summary(),
        design_mm=(np.multiply(_design(folder).shape[:0:-1], pixel) / 1000).tolist(),
        **{name: getattr(own, name) for name in ("false_alarms", "min_size_mm", "zones", "visibility")},
    )


@router.get("/jobs/{job}/versions/{version}/design.jpg", response_class=Response)
def design_picture(job: Id, version: Id, console: Console) -> Response:
    planes = _design(console.library.recipe_folder(job, version))
    step = ceil(max(planes.shape) / PICTURE_PX)
    return Response(encoded(rendered(planes[:, ::step, ::step], "CMYK"), "jpeg"), media_type="image/jpeg")


@router.delete("/jobs/{job}/versions/{version}", status_code=204)
def delete_version(job: Id, version: Id, console: Console, person: Engineer) -> None:
    """Only one that was never active, so that the way back stays, and every roll's recipe."""
    with console.workshop.lock:
        console.workshop.require_idle(job)
        if version == FROM_THE_CONFIG or _card(console, job).version(version).activated:
            raise HTTPException(409, "a version that has been active is kept")
        console.audit(person.name, "delete_version", f"job {job}, version {version}")
        console.workshop.change(job, lambda card: {"versions": [v for v in card.versions if v.number != version]})
        shutil.rmtree(console.library.own_folder(job, version), ignore_errors=True)


def _change_to(console: Context, job: int, version: Version, who: str) -> Reply:
    console.command(PrepareJob(job=job, version=version.number), who)
    give_up_at, state = time.monotonic() + LOAD_SECONDS, None
    while time.monotonic() < give_up_at:
        live = console.feed.latest(fresh=True)
        state, failed = live.state or state, any(alarm.key == "recipe" and alarm.active for alarm in live.alarms)
        if state and state.next_recipe != version.recipe:
            raise HTTPException(409, "another job was prepared meanwhile")
        if state and (state.next_job_ready or failed or "no_worker" in state.faults):
            break
        time.sleep(0.1)
    try:
        return console.command(ChangeJob(job=job), who)
    except HTTPException:
        if state:  # so that no later `change_job` of the controller's finds this version prepared
            console.command(PrepareJob(job=state.job), who)
        raise


@router.post("/jobs/{job}/activation", response_model_exclude_none=True)
def activate(job: Id, activation: Activation, console: Console, person: Operator) -> Reply:
    """Has every worker load the job, and then changes to it. Only an engineer may choose another version."""
    if not console.activating.acquire(blocking=False):
        raise HTTPException(409, "another job is being activated")
    try:
        card = _card(console, job)
        version = card.version(card.active if activation.version is None else activation.version)
        require(person, "operator" if version.number == card.active else "engineer")
        reply = _change_to(console, job, version, person.name)
        console.workshop.change(job, lambda card: card.with_active(version.number))
        return reply
    finally:
        console.activating.release()
