"""A dead nozzle or a missed row shows only where the design has ink, so on a sparse design it comes in dashes."""

from functools import reduce

from acquisition.patch import Box, Kind
from inspector.detectors.comparison.naming import BAND_PX, NOZZLE_PX, Named

THICKEST_PX = 12
ELONGATION = 1.5
LEAST_DASHES = 3


def _lying(box: Box, kind: Kind) -> Box:
    """Turned so that the fault would run along x."""
    return box if kind == "banding" else Box(box.y, box.x, box.height, box.width)


def _in_line(one: Named, other: Named, kind: Kind) -> bool:
    first, second = (_lying(each.finding.box_px, kind) for each in (one, other))
    alike = one.finding.ink == other.finding.ink and (one.finding.contrast or 0) * (other.finding.contrast or 0) > 0
    return alike and first.y < second.bottom and second.y < first.bottom


def _joined(pieces: list[Named], kind: Kind, least_px: int) -> list[Named]:
    boxes = [_lying(piece.finding.box_px, kind) for piece in pieces]
    dashes = [
        piece
        for piece, box in zip(pieces, boxes, strict=True)
        if box.height <= min(THICKEST_PX, box.width / ELONGATION)
    ]
    for first in dashes[: len(dashes) - LEAST_DASHES + 1]:
        line = [dash for dash in dashes if _in_line(first, dash, kind)] or [first]
        whole = reduce(Box.union, (dash.finding.box_px for dash in line))
        if len(line) >= LEAST_DASHES and _lying(whole, kind).width >= least_px:
            finding, peak = max(line, key=lambda dash: dash.finding.score)
            joined = Named(finding.model_copy(update={"box_px": whole, "kind": kind}), peak)
            return [joined, *_joined([piece for piece in pieces if piece not in line], kind, least_px)]
    return pieces


def with_dashes_joined(pieces: list[Named]) -> list[Named]:
    return _joined(_joined(pieces, "nozzle", NOZZLE_PX), "banding", BAND_PX)
