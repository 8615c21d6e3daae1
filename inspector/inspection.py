"""Inspecting image files, through the same tiling, detector and merging as the live line."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from acquisition.errors import InputError
from acquisition.images import Image, image_files, read_image
from acquisition.patch import Box, Finding
from acquisition.tiling import tile
from inspector.choices import EngineName
from inspector.line.merging import Defect, merge_findings
from inspector.progress import Track, silently
from inspector.recipe.loading import load_detector
from inspector.recipe.store import read_manifest


@dataclass(frozen=True)
class Result:
    image: str
    score: float | None = None
    defects: list[Defect] = field(default_factory=list)
    um_per_px: tuple[float, float] | None = None
    cause: str | None = None  # why some or all of it went uninspected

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
            }
            for defect in self.defects
        ]
        score = None if self.score is None else round(self.score, 4)
        return {"image": self.image, "verdict": self.verdict, "score": score, "defects": defects, "cause": self.cause}


class Inspector:
    def __init__(self, recipe: Path, engine: EngineName = "auto") -> None:
        self._optics = read_manifest(recipe).optics
        self.detector = load_detector(recipe, engine)

    def inspect_paths(self, paths: Iterable[Path], track: Track = silently) -> Iterator[Result]:
        """Files, and the images in folders. What cannot be read is uninspected, and the rest goes on."""
        for path in paths:
            try:
                files = image_files(path)
            except InputError as error:
                yield Result(str(path), cause=str(error).removeprefix(f"{path}: "))
                continue
            for file in files:
                try:
                    yield self.inspect_image(read_image(file), str(file), track)
                except InputError as error:
                    yield Result(str(file), cause=str(error).removeprefix(f"{file}: "))

    def inspect_image(self, image: Image, name: str = "", track: Track = silently) -> Result:
        if mismatch := self._optics.mismatch(image.mode, image.um_per_px):
            return Result(name, cause=mismatch)
        boxes = [box for box, _ in tile(*image.planes.shape[1:])]
        size = self.detector.batch_size
        scores: list[float] = []
        findings: list[tuple[Box, Finding]] = []
        for batch in track([boxes[start : start + size] for start in range(0, len(boxes), size)], name):
            assessments = self.detector.inspect([box.cut(image.planes) for box in batch])
            for box, assessment in zip(batch, assessments, strict=True):
                scores.append(assessment.score)
                findings += [(box, finding) for finding in assessment.findings]
        judged = [score for score in scores if math.isfinite(score)]
        cause = (
            None if len(judged) == len(boxes) else f"{len(boxes) - len(judged)} of {len(boxes)} patches had no score"
        )
        um_per_px = image.um_per_px or self._optics.um_per_px
        return Result(name, max(judged, default=None), merge_findings(findings), um_per_px, cause)
