"""A golden print: good prints joined into one image, which stands in for the design."""

import logging
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from acquisition.errors import InputError
from acquisition.kernels import F
from acquisition.patch import INKS, Box, Planes, to_planes
from inspector.detectors.comparison.arrays import floats, typical_size
from inspector.progress import Track
from inspector.recipe.bending import Known
from inspector.recipe.denoising import denoised
from inspector.recipe.mosaic import Layer, field_between, laid_at, overlays, warped

MOST_PRINTS, MOST_PIXELS = 100, 200_000_000  # of all prints together, which are held in memory
GAP_PX = 256  # between parts that no print links
SIDEWAYS_PX = 64  # the most that the web may wander in one repeat
LEAST_SPARE_SHARE = 0.8
LEAST_REPEAT_PX = 256
TRIES = 3  # of the likeliest overlays
CELL_PX = 4  # of what is taught or not
STREAK_SPREADS, STREAK_LEVELS, STREAK_PIECES = 8, 3, 6

log = logging.getLogger(__name__)


class GoldenPrint(NamedTuple):
    planes: Planes
    not_taught: list[Box]
    mended: list[Box]  # where a dead nozzle hid the design, which is guessed there
    repeats: bool  # the prints showed a whole repeat


class _Part(NamedTuple):
    """Prints that overlap."""

    image: Layer
    members: list[int]
    repeats: bool = False


def _grown(prints: Sequence[Layer], track: Track) -> list[_Part]:
    parts: list[_Part] = []
    waiting = list(range(len(prints)))
    for _ in track(range(len(prints)), "Joining the prints"):
        places = [(at, index) for index in waiting for at in overlays(prints[index], parts[-1].image)] if parts else []
        for at, index in sorted(places, reverse=True)[:TRIES]:
            if layer := laid_at(prints[index], parts[-1].image, at):
                waiting.remove(index)
                parts[-1] = _Part(layer.under(parts[-1].image), [*parts[-1].members, index])
                break
        else:
            parts.append(_Part(prints[waiting[0]], [waiting.pop(0)]))
    return parts


def _closed(part: _Part) -> _Part:
    """Cut to one repeat, and bent so that its end meets its start, if it shows the same twice."""
    image = part.image
    again = [
        each
        for each in overlays(image, image, 64)
        if each.y < image.y - LEAST_REPEAT_PX and abs(each.x - image.x) <= SIDEWAYS_PX
    ]
    best = max((each.correlation for each in again), default=0)
    for _, x, y in sorted((each for each in again if each.correlation > 0.97 * best), key=lambda each: -each.y)[:TRIES]:
        if (field := field_between(image._replace(x=x, y=y), image)) is None:
            continue
        rows, period = image.box.height, image.y - y
        start = (rows - period) // 2  # the middle of what it shows twice
        seam = field[:, :, (start + period) * field.shape[2] // rows] + floats([x - image.x, 0, 0])[:, None]
        along = floats(((np.arange(field.shape[2]) + 0.5) * rows / field.shape[2] - start) / period)
        bent = warped(image, seam[:, :, None] * along[:, None])
        return _Part(bent.within(Box(image.x, image.y + start, image.box.width, period)), part.members, repeats=True)
    return part


def _layers(part: _Part, print_: Layer) -> list[Layer]:
    """The print on the part's image: once for each repeat that it reaches into."""
    image, box = part.image, part.image.box
    laps = print_.box.height // box.height + 2 if part.repeats else 1
    base = image._replace(planes=np.tile(image.planes, (laps, 1)), known=np.tile(image.known, (laps, 1)))
    layer = next(filter(None, (laid_at(print_, base, at) for at in overlays(print_, base, TRIES))), None)
    if layer is None:
        return []
    moves = [lap * box.height for lap in range(-laps, laps + 1)] if part.repeats else [0]
    moved = (layer._replace(y=layer.y + move) for move in moves)
    return [each.within(shared) for each in moved if (shared := each.box.overlap(box))]


def _median(layers: Sequence[Layer], box: Box) -> Layer:
    """So that a defect in one print of three is left out."""
    strips = []
    for top in range(box.y, box.bottom, 128):
        strip = Box(box.x, top, box.width, min(128, box.bottom - top))
        cut = [layer.within(strip) for layer in layers if layer.box.near(strip)] or [layers[0].within(strip)]
        ranked = np.sort([np.where(layer.known, layer.planes, np.int16(256)) for layer in cut], axis=0)
        counts = np.sum([layer.known for layer in cut], axis=0)[None, None]
        low, high = (np.take_along_axis(ranked, rank.clip(min=0), 0)[0] for rank in ((counts - 1) // 2, counts // 2))
        strips.append((to_planes((low + high) / F(2)), counts[0, 0] > 0))
    return Layer(np.concatenate([planes for planes, _ in strips], axis=1), np.concatenate([k for _, k in strips]))


def _without_dead_nozzles(layer: Layer) -> tuple[Layer, list[int]]:
    """A thin gap in one ink, all along the web, would otherwise be taught as part of the design."""
    planes, rows = floats(layer.planes), layer.box.height
    if rows < 64 * STREAK_PIECES:
        return layer, []
    gaps, columns = [], []
    for plane in planes:
        means = floats([piece.mean(axis=0) for piece in np.array_split(plane, STREAK_PIECES)])
        beside = np.median([np.roll(means, step, axis=1) for step in (-5, -4, -3, 3, 4, 5)], axis=0)
        gaps.append(np.median(beside - means, axis=0))
    lack, whole = floats(gaps), cv2.erode(floats(layer.known.mean(axis=0) > 0.5)[None], np.ones((1, 11), np.uint8))[0]
    lack[:, :5] = lack[:, -5:] = 0
    for ink, own in enumerate(lack * whole):
        others = np.delete(lack, ink, axis=0).max(axis=0, initial=0)
        dead = (own > max(STREAK_SPREADS * typical_size(own), STREAK_LEVELS)) & (own > 3 * others)
        for x in (
            np.flatnonzero(dead & (own == cv2.dilate(own[None], np.ones((1, 7), np.uint8))[0])) if len(lack) > 1 else []
        ):
            log.warning("The good prints lack %s in a streak at x %d px. It was not taken as good.", INKS[ink], x)
            share = floats(np.linspace(0, 1, 7))
            beside = planes[ink, :, x - 3, None] * (1 - share) + planes[ink, :, x + 3, None] * share
            gap = cv2.blur(beside - planes[ink, :, x - 3 : x + 4], (1, 65))
            planes[ink, :, x - 3 : x + 4] += gap
            columns.append(int(x))
    return layer._replace(planes=to_planes(planes)), columns


def _boxes(unknown: Known) -> list[Box]:
    """They cover the unknown pixels and the blur beside them."""
    rows, columns = unknown.shape
    near = cv2.dilate(unknown.view(np.uint8), np.ones((5, 5), np.uint8))
    cells = np.maximum.reduceat(np.maximum.reduceat(near, np.arange(0, rows, 32), 0), np.arange(0, columns, CELL_PX), 1)
    boxes: list[Box] = []
    latest: dict[tuple[int, int], int] = {}
    for row, line in enumerate(cells):
        ends = CELL_PX * np.flatnonzero(np.diff(line, prepend=0, append=0))
        for left, right in ends.reshape(-1, 2).tolist():
            box = Box(left, 32 * row, min(right, columns) - left, min(32, rows - 32 * row))
            if (index := latest.get((left, right))) is not None and boxes[index].bottom == box.y:
                boxes[index] = boxes[index].union(box)
            else:
                latest[left, right] = len(boxes)
                boxes.append(box)
    return boxes


class Mosaic:
    def __init__(self, prints: Iterable[Planes], track: Track) -> None:
        whole: list[Layer] = []
        for planes in prints:
            whole.append(Layer(planes, np.ones(planes.shape[1:], bool)))
            if len(whole) > MOST_PRINTS or sum(layer.box.area for layer in whole) > MOST_PIXELS:
                raise InputError(f"a golden print is made from at most {MOST_PRINTS} prints and {MOST_PIXELS:,} px")
        self._parts = [_closed(part) for part in _grown(whole, track)]
        self._layers: dict[int, list[Layer]] = {}
        members = [(part, index) for part in self._parts for index in part.members]
        for part, index in track(members, "Averaging the prints"):
            alone = len(part.members) == 1
            self._layers[index] = [part.image] if alone else _layers(part, whole[index])

    @property
    def spare(self) -> int | None:
        """The print that others overlap most, so that it can be left out to measure thresholds by."""
        shares = {}
        for part in self._parts:
            counts = np.zeros((1, *part.image.known.shape), np.uint16)
            layers = [(index, layer) for index in part.members for layer in self._layers[index]]
            windows = [layer.box.moved(-part.image.x, -part.image.y).cut(counts)[0] for _, layer in layers]
            for window, (_, layer) in zip(windows, layers, strict=True):
                window += layer.known
            for index in part.members:
                own = [window[layer.known] for window, (i, layer) in zip(windows, layers, strict=True) if i == index]
                shares[index] = float(np.mean(np.concatenate(own) > 1)) if own else 0
        best = max(shares, key=shares.__getitem__)
        return best if shares[best] >= LEAST_SPARE_SHARE else None

    def golden_print(self, without: int | None = None) -> GoldenPrint:
        periods = [part.image.box.height for part in self._parts if part.repeats]
        rows = max(part.image.box.height for part in self._parts)
        # Parts of one web have one repeat, apart from the paper's stretch.
        repeats = bool(periods) and min(periods) > 0.995 * rows
        golden: Layer | None = None
        mended: list[Box] = []
        for part in self._parts:
            layers = [layer for index in part.members if index != without for layer in self._layers[index]]
            image, columns = _without_dead_nozzles(_median(layers or [part.image], part.image.box))
            if repeats and part.repeats:
                size = image.box.width, rows
                planes = np.stack([cv2.resize(plane, size, interpolation=cv2.INTER_CUBIC) for plane in image.planes])
                image = Layer(planes, cv2.resize(255 * image.known.view(np.uint8), size) == 255)
            left = golden.box.right + GAP_PX if golden else 0
            mended += [Box(left + x - 4, 0, 9, image.box.height) for x in columns]
            golden = image._replace(x=left).under(golden) if golden else image
        assert golden
        # What is unknown gets the mean tone, so that its edge does not draw the search.
        means = [[[cv2.mean(plane, golden.known.view(np.uint8))[0]]] for plane in golden.planes]
        planes = denoised(np.where(golden.known, golden.planes, to_planes(means)))
        return GoldenPrint(planes, _boxes(~golden.known), mended, repeats)
