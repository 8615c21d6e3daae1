"""Inspecting image files, through the same tiling, detector and merging as the live line."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

from acquisition.errors import InputError
from acquisition.images import Image, image_files, read_image
from acquisition.patch import Box, Planes, Unseen, nearest_lock, unseen_in_core
from acquisition.tiling import tile
from inspector.choices import DEFAULT_UM_PER_PX, EngineName
from inspector.detectors.cascade import CascadeDetector
from inspector.detectors.whole_image import assess_image
from inspector.line.grading import severity
from inspector.line.merging import Defect, merge_findings
from inspector.progress import Track, silently
from inspector.recipe.loading import Recipe

CAUSES = {
    "masked": "is masked",
    "no_lock": "could not be placed on the design",
    "no_score": "had no score",
    "noisy": "is far noisier than the good prints",
    "not_taught": "lies outside the golden print",
    "out_of_focus": "is out of focus",
}


@dataclass(frozen=True)
class Result:
    image: str
    score: float | None = None
    defects: list[Defect] = field(default_factory=list)
    um_per_px: tuple[float, float] | None = None
    cause: str | None = None  # why some or all of it went uninspected
    unseen: list[Unseen] = field(default_factory=list)  # which parts, if the rest was inspected

    @property
    def verdict(self) -> Literal["good", "defective", "uninspected"]:
        return "uninspected" if self.cause else "defective" if self.defects else "good"

    def box_mm(self, box: Box) -> list[float] | None:
        if self.um_per_px is None:
            return None
        return [round(px * um / 1000, 3) for px, um in zip(box, 2 * self.um_per_px, strict=True)]

    def as_text(self) -> str:
        lines = [f"{self.image}: {self.verdict}" + (f": {self.cause}" if self.cause else f", score {self.score:.2f}")]
        for defect in self.defects:
            box_mm = self.box_mm(defect.box_px)
            (x, y, width, height), unit = (box_mm, "mm") if box_mm else (defect.box_px, "px")
            lines.append(
                f"  {defect.kind}, ink {defect.ink or '-'}, x {x:g} {unit}, y {y:g} {unit}, "
                f"{width:g} x {height:g} {unit}, score {defect.score:.2f}"
            )
        return "\n".join(lines)

    def as_json(self) -> dict[str, object]:
        defects = [
            {
                "box_px": defect.box_px,
                "box_mm": self.box_mm(defect.box_px),
                "ink": defect.ink,
                "kind": defect.kind,
                "score": round(defect.score, 3),
                "contrast": defect.contrast,
                "severity": severity(defect, (self.um_per_px or (DEFAULT_UM_PER_PX,))[0] / 1000),
                "design_x_mm": defect.design_x_mm,
            }
            for defect in self.defects
        ]
        score = None if self.score is None else round(self.score, 4)
        unseen = [part.model_dump() | {"box_mm": self.box_mm(part.box_px)} for part in self.unseen]
        known = {"image": self.image, "verdict": self.verdict, "score": score, "defects": defects}
        return known | {"cause": self.cause, "uninspected": unseen}


class Inspected(NamedTuple):
    result: Result
    image: Image | None = None
    design_at: Callable[[Box], Planes] | None = None  # what a box of the image should look like


def _shares(unseen: list[Unseen], whole_px: int) -> str | None:
    areas_px: Counter[str] = Counter()
    for part in unseen:
        areas_px[part.cause] += part.box_px.area
    return ", ".join(f"{100 * px / whole_px:.3g} % {CAUSES[cause]}" for cause, px in areas_px.items()) or None


def _refused(path: Path, error: InputError) -> Inspected:
    return Inspected(Result(str(path), cause=str(error).removeprefix(f"{path}: ")))


class Inspector:
    def __init__(self, recipe: Path, engine: EngineName = "auto", designs: Path | None = None) -> None:
        """With `designs`, each image is compared with the file in that folder that has the same stem."""
        self.recipe = Recipe(recipe, engine)
        self.recipe.detector()  # a damaged recipe is refused once, not for each image
        if designs and not self.recipe.manifest.comparison:
            raise InputError(f"{recipe}: --designs needs a cascade recipe")
        self._designs: dict[str, list[Path]] | None = None
        if designs:
            self._designs = {}
            for file in image_files(designs):
                self._designs.setdefault(file.stem, []).append(file)

    def inspect_paths(self, paths: Iterable[Path], track: Track = silently) -> Iterator[Inspected]:
        """Files, and the images in folders. What cannot be read is uninspected, and the rest goes on."""
        for path in paths:
            try:
                files = image_files(path)
            except InputError as error:
                yield _refused(path, error)
                continue
            for file in files:
                try:
                    yield self.inspect_image(read_image(file), str(file), self._own_design(file), track)
                except InputError as error:
                    yield _refused(file, error)

    def inspect_image(
        self, image: Image, name: str = "", design: Image | None = None, track: Track = silently
    ) -> Inspected:
        optics = self.recipe.manifest.optics
        if mismatch := optics.mismatch(image.mode, image.um_per_px):
            return Inspected(Result(name, cause=mismatch), image)
        image = image.with_inks(optics.inks)
        try:
            detector = self.recipe.detector(image.um_per_px, design)
            comparison = detector.comparison if isinstance(detector, CascadeDetector) else None
            start = comparison.design.pose_at(0, 0).lock() if comparison and design else None
            assessments = assess_image(detector, image.planes, name, track, start)
        except Exception as error:  # noqa: BLE001 - whatever went wrong, this image is uninspected and the next is tried
            cause = f"the detector failed: {type(error).__name__}: {' '.join(str(error).split())}"
            return Inspected(Result(name, cause=cause), image)
        scores = [each.score for each in assessments.values() if math.isfinite(each.score)]
        cores = dict(tile(*image.planes.shape[1:]))
        unseen = [
            part
            for box, each in assessments.items()
            for part in unseen_in_core(
                each.unseen
                if math.isfinite(each.score)
                else [Unseen(box_px=box.moved(-box.x, -box.y), cause="no_score")],
                box,
                cores[box],
            )
        ]
        result = Result(
            name,
            max(scores, default=None),
            merge_findings((box, finding) for box, each in assessments.items() for finding in each.findings),
            image.um_per_px or optics.um_per_px,
            _shares(unseen, image.planes[0].size),
            unseen,
        )
        locks = [(box, each.lock) for box, each in assessments.items() if each.lock]
        if comparison is None or not locks:
            return Inspected(result, image)
        return Inspected(result, image, lambda box: comparison.picture(nearest_lock(locks, box), box.height, box.width))

    def _own_design(self, file: Path) -> Image | None:
        if self._designs is None:
            return None
        found = self._designs.get(file.stem, [])
        if len(found) != 1:
            raise InputError(f"--designs holds {len(found) or 'no'} files named {file.stem}")
        return read_image(found[0])
