"""What cameras, workers and the line service say to each other."""

from collections.abc import Sequence
from typing import Annotated, Final, Literal, NamedTuple, Self, TypeVar

import numpy as np
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, StrictInt, ValidationError, model_validator

from acquisition.models import Model, explain
from acquisition.patch import INKS, PATCH_PX, Box, Cause, Finding, InkReading, Lock, Phase, Place, Planes, Unseen

VERSION: Final = 1
MAX_HEADER_BYTES = 4 * 2**20
MAX_FINDINGS = 256
MAX_UNSEEN = 64
MAX_CROPS, MAX_CROP_BYTES = 8, 2**18
MAX_EVIDENCE_BYTES = 2**11
MAX_LOAN_CAPTURES = 32
MAX_PIECE_BYTES = 2**20
MAX_LEGS = 64
MAX_CREDIT = 128
MAX_ENTRIES = 64
MAX_POSITION_PX = 2**52

_PATCH_SHAPE = (len(INKS), PATCH_PX, PATCH_PX)
PATCH_BYTES = len(INKS) * PATCH_PX**2


def _on_the_web(box: Box) -> Box:
    if not (0 < box.width <= PATCH_PX and 0 < box.height <= PATCH_PX and max(abs(box.x), abs(box.y)) < MAX_POSITION_PX):
        raise ValueError("not the box of a patch")
    return box


def _placed(place: Place) -> Place:
    if _on_the_web(place.box_px).union(_on_the_web(place.core_px)) != place.box_px:
        raise ValueError("the core lies outside its patch")
    return place


PartT = TypeVar("PartT", Finding, Unseen)


def _in_the_patch(part: PartT) -> PartT:
    box = part.box_px
    if not (0 <= box.x < box.right <= PATCH_PX and 0 <= box.y < box.bottom <= PATCH_PX):
        raise ValueError("the box lies outside its patch")
    return part


Count = Annotated[int, Field(ge=0, lt=2**63)]
WebPlace = Annotated[Place, AfterValidator(_placed)]
Findings = Annotated[list[Annotated[Finding, AfterValidator(_in_the_patch)]], Field(max_length=MAX_FINDINGS)]
Position = Annotated[int, Field(ge=-MAX_POSITION_PX, le=MAX_POSITION_PX)]
ExactPosition = Annotated[float, Field(ge=-MAX_POSITION_PX, le=MAX_POSITION_PX)]
UnixSeconds = Annotated[float, Field(ge=0, le=2**40)]
RecipeHash = Annotated[str, Field(pattern=r"^[a-z0-9]{1,64}$")]


class _WithBytes(Model):
    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")


class Evidence(_WithBytes):
    """What it takes to teach from a finding, once a person has called it real or false."""

    peak: float
    design_mm: tuple[float, float]
    crop: bytes = Field(max_length=MAX_EVIDENCE_BYTES)  # for the second stage; empty if that never sees such a finding


class Crop(_WithBytes):
    """The surroundings of a finding. The picture has the inks side by side, the print above the design."""

    box_px: Box  # in the patch
    png: bytes = Field(max_length=MAX_CROP_BYTES)
    evidence: Evidence | None = None


Crops = Annotated[list[Crop], Field(max_length=MAX_CROPS)]


class Judgement(Model):
    """What became of one patch."""

    uninspected: Cause | None  # no default: leaving it out must not mean good
    findings: Findings
    unseen: list[Annotated[Unseen, AfterValidator(_in_the_patch)]] = Field(default_factory=list, max_length=MAX_UNSEEN)
    inks: list[InkReading] = Field(default_factory=list, max_length=len(INKS))
    phase: Phase | None = None
    crops: Crops = Field(default_factory=list)


class Credit(Model):
    """Worker to camera, and its heartbeat. It is a level, not an increment, so a lost one costs nothing."""

    type: Literal["credit"] = "credit"
    patches: int = Field(ge=0, le=MAX_CREDIT)  # how many it may have unanswered


class Offer(Model):
    """Camera to worker, followed by the pixels."""

    type: Literal["offer"] = "offer"
    start: Count  # when the camera's process started, in microseconds; with `number` it is the patch's id
    number: Count
    recipe: RecipeHash
    place: WebPlace
    seconds_left: float
    hint: Lock | None = None  # from the camera's latest lock


class Verdict(Judgement):
    """Worker to camera. It acknowledges the offer."""

    type: Literal["verdict"] = "verdict"
    start: Count
    number: Count
    lock: Lock | None = None


class Captured(Model):
    """A capture's patches, numbered from `first_number`. It comes before any of their results."""

    type: Literal["captured"] = "captured"
    first_number: Count
    taken_at: UnixSeconds
    frame_y_px: ExactPosition | None = None  # of the frame's first row; None if no frame came
    cores_px: list[Annotated[Box, AfterValidator(_on_the_web)]] = Field(min_length=1, max_length=2048)


class Result(Judgement):
    """A patch's one result."""

    type: Literal["result"] = "result"
    number: Count
    place: WebPlace
    recipe: RecipeHash | None = None  # None if it was never offered


class LateFindings(Model):
    """What a worker saw in a patch that was already reported as uninspected."""

    type: Literal["late_findings"] = "late_findings"
    place: WebPlace
    findings: Findings
    crops: Crops = Field(default_factory=list)


Entry = Annotated[Captured | Result | LateFindings, Field(discriminator="type")]


class Trigger(Model):
    """Where the encoder stood at a capture's first flash, and when that frame came."""

    y_px: ExactPosition
    at: UnixSeconds


class Report(Model):
    """Camera to line service; without entries it is a heartbeat. Each entry has the next sequence number."""

    type: Literal["report"] = "report"
    camera: str = Field(max_length=32)
    start: Count
    oldest_held: Count  # nothing before this will be sent again
    first_sequence: Count
    entries: list[Entry] = Field(max_length=MAX_ENTRIES)
    acquiring: bool = False
    trigger: Trigger | None = None  # the latest, whichever way the web was moving

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.first_sequence < self.oldest_held:
            raise ValueError("first_sequence lies before oldest_held")
        if self.first_sequence >= 2**62:  # leaves room for the receipt's number
            raise ValueError("first_sequence is too large")
        return self


class Leg(Model):
    """From here on, up to the next leg, the web is inspected with this recipe."""

    from_px: Position
    recipe: RecipeHash | None  # None in set-up


class Receipt(Model):
    """Line service to camera: everything before `next_sequence` is committed."""

    type: Literal["receipt"] = "receipt"
    start: Count
    next_sequence: Count
    legs: list[Leg] = Field(default_factory=list, max_length=MAX_LEGS)  # in order; the first holds for all before it
    near_px: Position | None = (
        None  # about where the web is, which tells a new camera how often the encoder has wrapped
    )
    origins: Count = 0  # how often positions have started over. After that, no web counts as passed before
    last_alarm: Count = 0


class Presence(Model):
    """Worker to line service, and its heartbeat."""

    type: Literal["presence"] = "presence"
    recipes: list[RecipeHash] = Field(max_length=MAX_LEGS)  # that it is ready to inspect with
    failures: dict[RecipeHash, Annotated[str, Field(max_length=300)]] = Field(max_length=MAX_LEGS)


class Wanted(Model):
    """Line service to worker."""

    type: Literal["wanted"] = "wanted"
    recipes: list[RecipeHash] = Field(max_length=MAX_LEGS)


class Fetch(Model):
    """Worker to line service, for a piece of a recipe that it lacks."""

    type: Literal["fetch"] = "fetch"
    recipe: RecipeHash
    file: str = Field(max_length=128)
    offset: Count


class Piece(_WithBytes):
    type: Literal["piece"] = "piece"
    asked: Fetch
    content: bytes | None = Field(max_length=MAX_PIECE_BYTES)  # empty at the file's end; None if there is no such file


class Glance(Model):
    """Console to camera, for a small picture of its latest capture."""

    type: Literal["glance"] = "glance"
    shrink: int = Field(ge=1, le=1024)


class Picture(_WithBytes):
    type: Literal["picture"] = "picture"
    box_px: Box
    taken_at: UnixSeconds
    jpeg: bytes = Field(max_length=2 * MAX_PIECE_BYTES)


class Borrow(Model):
    """Console to camera, for a piece of one of the `count` captures that follow the first request with this ticket."""

    type: Literal["borrow"] = "borrow"
    ticket: Count
    count: int = Field(ge=1, le=MAX_LOAN_CAPTURES)
    index: Count
    offset: Count


class Loan(_WithBytes):
    type: Literal["loan"] = "loan"
    asked: Borrow
    box_px: Box
    content: bytes = Field(max_length=MAX_PIECE_BYTES)  # of the planes; empty at their end


Message = (
    Credit | Offer | Verdict | Report | Receipt | Presence | Wanted | Fetch | Piece | Glance | Picture | Borrow | Loan
)


class _Envelope(Model):
    version: Literal[1]
    message: Message = Field(discriminator="type")


class _AnyVersion(BaseModel):
    version: StrictInt


Refusal = Literal["malformed", "oversized", "version", "unexpected"]


class RefusedError(Exception):
    def __init__(self, reason: Refusal, detail: str) -> None:
        super().__init__(detail)
        self.reason = reason


class Decoded(NamedTuple):
    message: Message
    planes: Planes | None  # of an offer; a view of the received frame


def encode(message: Message) -> bytes:
    return _Envelope(version=VERSION, message=message).model_dump_json().encode()


def decode(frames: Sequence[memoryview]) -> Decoded:
    """Raises `RefusedError`, whatever is wrong."""
    if not frames:
        raise RefusedError("malformed", "no header")
    header, *payloads = frames
    if header.nbytes > MAX_HEADER_BYTES or any(payload.nbytes > PATCH_BYTES for payload in payloads):
        raise RefusedError("oversized", f"a frame of {max(frame.nbytes for frame in frames)} bytes")
    message = _read_header(header.tobytes())
    is_offer = isinstance(message, Offer)
    if [payload.nbytes for payload in payloads] != ([PATCH_BYTES] if is_offer else []):
        raise RefusedError("malformed", f"{message.type} with the wrong frames")
    return Decoded(message, np.frombuffer(payloads[0], np.uint8).reshape(_PATCH_SHAPE) if is_offer else None)


def _read_header(header: bytes) -> Message:
    try:
        return _Envelope.model_validate_json(header).message
    except ValidationError as error:
        complaint = explain(error)
    try:
        version = _AnyVersion.model_validate_json(header).version
    except ValidationError:
        version = VERSION
    if version != VERSION:
        raise RefusedError("version", f"version {version}, but this program speaks {VERSION}")
    raise RefusedError("malformed", complaint)
