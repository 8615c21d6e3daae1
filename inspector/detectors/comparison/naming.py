"""From the pixels that stand out to findings with a kind, an ink and a box."""

from functools import partial, reduce
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from acquisition.patch import INKS, Box, Finding, Ink, Kind, Planes
from inspector.detectors.comparison.arrays import Floats, Mask, blurred, floats, mixed
from inspector.detectors.comparison.scales import Survey

JOIN_PX = 5  # each side: pieces this near are one finding
LOCAL_LEEWAY = np.array([1, 1, 0.15, 0.15])  # px in x and y, and shares of the contrast and of the curvature
LOCAL_LEAST_LEVELS = 10  # of contrast; with less there is nothing to move
LOCAL_PX = 128  # a larger finding is not put down to that
MAX_FINDINGS = 128  # one box stands for any more
SECOND_INK_SHARE = 0.55  # when another ink changed this much beside the first, no single ink is at fault
LINE_PX = 13  # a thin thing this long is a line
ROUGH_SHARE = 0.045  # a thin thing has more of its energy than this in the finest detail
COMPACT_SHARE = 0.5  # and fills less of the square around it
THICK_SHARE = 0.7  # of a thick thing is 5 px across or more
DRAGGED = 2  # a smear is this many times as long as wide, or else soft
NOZZLE_PX, NOZZLE_WIDTH_PX = 90, 8
BAND_PX = 250
SMEAR_PX = 20
SHARP = 5  # noise units
CRISP_SHARE = 0.55  # of a spot's area is near its full strength

_THICK = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (5, 5))
_blurred = partial(blurred, border=cv2.BORDER_CONSTANT)  # beyond a finding's surroundings there is no difference


class Named(NamedTuple):
    finding: Finding
    peak: float  # its highest score at any scale, less what a local fit explains


def _ink(change: Floats) -> Ink | None:
    if len(change) != len(INKS):
        return None
    second, first = np.argsort(np.abs(change))[-2:]
    return None if abs(change[second]) > SECOND_INK_SHARE * abs(change[first]) else INKS[first]


def _kind(fine: Floats, region: Mask, box: Box, added: bool) -> Kind:
    """`fine` is the smoothed evidence, positive where the defect is."""
    length_px = max(box.width, box.height)
    if box.height >= NOZZLE_PX and box.width <= NOZZLE_WIDTH_PX + 0.02 * box.height:
        return "nozzle"
    if box.width >= BAND_PX and box.width > 2 * box.height:
        return "banding"
    noise_energy = 0.12 * np.count_nonzero(region)
    rough = np.square(fine - _blurred(fine, 1.5)).sum() - noise_energy > ROUGH_SHARE * np.square(fine).sum()
    compact = np.count_nonzero(fine > 0.5 * fine.max()) > COMPACT_SHARE * (length_px - 2) ** 2
    body = (fine > 0.25 * fine.max()).view(np.uint8)
    thick = cv2.morphologyEx(body, cv2.MORPH_OPEN, _THICK).sum() > THICK_SHARE * body.sum()
    if length_px >= LINE_PX and added and thick and length_px >= DRAGGED * min(box.width, box.height):
        return "smear"
    if length_px >= LINE_PX and rough and not compact:
        return "line"
    if not added:
        return "void"
    if length_px < SMEAR_PX:
        return "spot"
    peak = float(_blurred(fine, 3).max())
    crisp = np.count_nonzero(fine > 0.8 * peak) > CRISP_SHARE * np.count_nonzero(fine > 0.2 * peak)
    return "spot" if crisp and peak > 15 else "smear"


def _core(guide: Floats) -> NDArray[np.bool_]:
    core = guide >= min(0.35 * float(guide.max()), 6)
    if len(core) >= NOZZLE_PX:  # grain beside a faint streak must not widen its box
        strength = (guide * core).sum(axis=0)
        near = np.abs(np.arange(len(strength)) - strength.argmax()) <= NOZZLE_WIDTH_PX / 2
        streak = near & (strength > 0.3 * strength.max())
        if strength[streak].sum() > 0.6 * strength.sum():
            core &= streak
    return core


def _describe(residual: Floats, evidence: Floats, region: Mask, score: float) -> Finding:
    """All arrays are cut to the surroundings of one region."""
    smooth = np.stack([_blurred(plane, 0.7) for plane in evidence]) * region
    fine = smooth[np.square(smooth).sum(axis=(1, 2)).argmax()]
    fine = fine * np.sign((fine**3).sum())
    # A faint defect is outlined after more smoothing, a sharp one at a third of its height.
    guide = fine if fine.max() > SHARP or min(region.shape) < 24 else _blurred(fine, 2)
    core = _core(guide)
    box = Box(*cv2.boundingRect(core.view(np.uint8)))
    if fine.max() > SHARP and max(region.shape) > 2 * max(box.width, box.height) + 4 * JOIN_PX:
        # One strong place, as where a streak crosses a dot of the design, must not hide the faint rest.
        rest = smooth[np.square(smooth.clip(-SHARP, SHARP)).sum(axis=(1, 2)).argmax()].clip(-SHARP, SHARP)
        held = rest * np.sign(rest.sum())
        faint = _core(floats(cv2.blur(held, (1, 17))) if len(held) >= NOZZLE_PX else _blurred(held, 1.5))
        if held[faint & ~core].sum() > SHARP * np.count_nonzero(core) / 2:
            fine, guide, core = held, held.clip(min=0), core | faint
            box = Box(*cv2.boundingRect(core.view(np.uint8)))
    change = floats(np.average(residual[:, core], axis=1, weights=guide[core] + 1e-6))
    strongest = float(change[np.abs(change).argmax()])
    # Of a defect that patches cut in pieces, the largest piece should name the whole.
    extent = 1 + 0.1 * np.log(np.count_nonzero(core))
    kind = _kind(fine, region, box, strongest > 0)
    return Finding(box_px=box, ink=_ink(change), kind=kind, score=score * extent, contrast=round(strongest / 255, 3))


def _jumped(seen: Floats, plane: Floats, reach_px: int) -> Floats:
    """`plane`, moved by whole pixels if that explains most of the difference."""
    around = np.pad(plane, reach_px, "edge")
    misfits = cv2.matchTemplate(around, seen, cv2.TM_SQDIFF)
    least, _, (x, y), _ = cv2.minMaxLoc(misfits)
    clear = least < misfits[reach_px, reach_px] / 2
    return around[y : y + plane.shape[0], x : x + plane.shape[1]].copy() if clear else plane


def _after_local_fit(residual: Floats, expected: Floats, matrix: Floats, region: Mask, jump_px: int) -> float:
    """The share of the evidence that is left when each ink may lie a little off here, and print a little bolder."""
    left = []
    for seen, wanted in zip(residual + expected, expected, strict=True):
        if np.ptp(wanted) < LOCAL_LEAST_LEVELS:
            left.append(seen - wanted)
            continue
        plane = _jumped(seen, wanted, jump_px)
        difference = seen - plane
        slopes = [cv2.Sobel(plane, -1, *order, ksize=1, scale=0.5) for order in ((1, 0), (0, 1))]
        terms = np.reshape([*slopes, plane - np.median(plane), cv2.Laplacian(plane, -1)], (len(LOCAL_LEEWAY), -1))
        weights = np.linalg.solve(terms @ terms.T + np.diag(2e3 / LOCAL_LEEWAY), terms @ difference.ravel())
        left.append(difference - (weights.clip(-LOCAL_LEEWAY, LOCAL_LEEWAY) @ terms).reshape(plane.shape))
    before, after = (
        max(float(np.abs(_blurred(plane, 0.7) * region).max()) for plane in mixed(matrix, floats(each)))
        for each in (residual, left)
    )
    return min(1.0, after / max(before, 1e-6))


def name_findings(patch: Planes, found: Survey, least_score: float, jump_px: int) -> list[Named]:
    assert found.scores is not None
    outlined = (found.scores > 0).view(np.uint8)
    tight = Box(*cv2.boundingRect(outlined))
    left, top = max(tight.x - JOIN_PX, 0), max(tight.y - JOIN_PX, 0)
    reach = np.ones((2 * JOIN_PX + 1,) * 2, np.uint8)
    joined = cv2.dilate(outlined[top : tight.bottom + JOIN_PX, left : tight.right + JOIN_PX], reach)
    count, labels, stats, _ = cv2.connectedComponentsWithStats(joined)
    largest_first = 1 + np.argsort(-stats[1:, cv2.CC_STAT_AREA])
    findings = []
    for label in largest_first[:MAX_FINDINGS]:
        box = Box(*stats[label, :4].tolist())
        own = (box.cut(labels[None])[0] == label).view(np.uint8)
        box = box.moved(left, top)
        window = np.s_[..., box.y : box.bottom, box.x : box.right]
        standing_out, expected = own & outlined[window], found.expected[window]
        region = np.asarray(cv2.erode(own, reach[:7, :7], borderType=cv2.BORDER_REPLICATE), np.uint8) | standing_out
        score, residual = float((found.scores[window] * own).max()), patch[window] - expected
        local = max(box.width, box.height) < LOCAL_PX
        peak = score * (
            _after_local_fit(residual, expected, found.filters.matrix, standing_out, jump_px) if local else 1
        )
        if peak <= least_score:
            continue
        finding = _describe(residual, mixed(found.filters.matrix, residual), region, score)
        findings.append(Named(finding.moved(box.x, box.y), peak))
    if count - 1 > MAX_FINDINGS:
        rest = reduce(Box.union, (Box(*stats[label, :4].tolist()) for label in largest_first[MAX_FINDINGS:]))
        anomaly = Finding(box_px=rest.moved(left, top), ink=None, kind="anomaly", score=found.score)
        findings.append(Named(anomaly, np.inf))
    return findings
