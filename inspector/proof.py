"""Proving a calibration: every camera finds a print's known defects, and a recipe still passes good print."""

import tempfile
from collections.abc import Iterator
from math import ceil
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from acquisition.captures import Capture, open_captures
from acquisition.errors import InputError
from acquisition.images import DESIGN_UM_PER_PX, image_files, write_cmyk
from acquisition.patch import INKS, Box, Planes, to_planes
from acquisition.settings import RigSettings
from inspector.detectors.base import Assessment
from inspector.detectors.comparison.design import Pose
from inspector.detectors.whole_image import assess_image
from inspector.inspection import Inspector
from inspector.recipe.loading import Recipe
from inspector.recipe.sources import calibration_of
from inspector.recipe.store import write_recipe
from inspector.recipe.teaching import Lesson, teach

ROWS_PX, STEP_PX = 1024, 256
FAULTS = {  # each with its ink, its box in a step, and its level
    **{
        f"0.3 mm spot of {ink}": (index, Box(40 + 50 * index, 60 + 150 * index, 7, 7), 255)
        for index, ink in enumerate(INKS)
    },
    "0.5 mm void in M": (1, Box(60, 660, 12, 12), 0),
    "dead nozzle of C": (0, Box(160, 740, 1, 240), 0),
}
FRINGE_SHARE = 0.1  # of a print, that may lie outside a golden print
NEAR_MM, WIDEST_MM = 0.5, 1.5
WHOLE = "patches that show the proof and nothing large besides"


class Proof(NamedTuple):
    camera: str
    fault: str
    seen: int
    found: int

    @property
    def passed(self) -> bool:
        return 0 < self.seen == self.found


def proof_design(width_mm: float) -> Planes:
    """Soft, random and repeating along the web, so that any part of it can be placed."""
    shape = ROWS_PX, STEP_PX * ceil(1000 * width_mm / DESIGN_UM_PER_PX / STEP_PX)
    noise = np.random.RandomState(0).standard_normal((shape[1] // 8, shape[0] // 8)).T  # whose stream never changes
    smooth = cv2.resize(np.pad(noise, 2, "wrap"), None, None, 8, 8, cv2.INTER_CUBIC)[16:-16, 16:-16].clip(-2, 2)
    return np.stack([to_planes(level + 0.18 * level * smooth) for level in (110, 110, 90, 30)])


def proof_print(width_mm: float) -> Planes:
    planes = proof_design(width_mm)
    for ink, box, level in FAULTS.values():
        for x in range(0, planes.shape[2], STEP_PX):
            box.moved(x, 0).cut(planes)[ink] = level
    return planes


def _faults_in(rows: int, columns: int, pose: Pose, size: tuple[int, int]) -> Iterator[tuple[str, Box]]:
    """Those that lie whole in a patch, with their boxes there."""
    back = cv2.invertAffineTransform(pose.matrix)
    for name, (_, box, _) in FAULTS.items():
        for x in range(box.x, size[0], STEP_PX):
            middle = (np.array([x, box.y]) - pose.matrix[:, 2]) % size + pose.matrix[:, 2]
            left, top = np.rint(back @ [*middle, 1]).astype(int).tolist()
            own = Box(left, top, box.width, box.height)
            if own.overlap(Box(8, 8, columns - 16, rows - 16)) == own:
                yield name, own


def _as_seen(rig: RigSettings, design: Planes) -> Planes:
    """A rig with fewer than four bands puts the inks into the planes that it has."""
    name, planes = rig.cameras[0].name, np.zeros_like(design)
    densities = -np.log(rig.camera(name).ink_transmission or rig.ink_transmission).T
    folded = np.linalg.solve(rig.ink_densities(name), densities[1:2] if rig.bands == 1 else densities[: rig.bands])
    planes[slice(3, 4) if rig.bands == 1 else slice(rig.bands)] = to_planes(np.tensordot(folded.astype("f"), design, 1))
    return planes


def _outcomes(rig: RigSettings, box: Box, seen: Assessment, size: tuple[int, int]) -> Iterator[tuple[str, bool]]:
    """Of one patch."""
    faults = list(_faults_in(box.height, box.width, Pose.of(seen.lock), size)) if seen.lock else []
    near_px, widest_px = round(rig.to_px(NEAR_MM)), rig.to_px(WIDEST_MM)
    small = [each.box_px for each in seen.findings if each.box_px.width <= widest_px]
    yield WHOLE, seen.lock is not None and not seen.unseen and len(small) == len(seen.findings)
    yield from ((name, any(each.near(place, near_px) for each in small)) for name, place in faults)


def prove(rig: RigSettings, recording: Path) -> list[Proof]:
    """As a recipe from the design alone finds them."""
    design, proofs = _as_seen(rig, proof_design(rig.web_width_mm)), []
    with tempfile.TemporaryDirectory() as scratch:
        write_cmyk(file := Path(scratch) / "proof.tif", design, DESIGN_UM_PER_PX)
        teach(Lesson(file, um_per_px=rig.um_per_px, comparison_only=True), Path(scratch) / "recipe")
        detector = Recipe(Path(scratch) / "recipe").detector()
    asked = [name for name, (ink, _, _) in FAULTS.items() if rig.bands > 1 or INKS[ink] in "MK"]  # that green shows
    for camera in rig.cameras:
        outcomes: list[tuple[str, bool]] = []
        with open_captures(rig.model_copy(update={"producer": recording}), camera.name) as captures:
            for capture in iter(lambda: captures.poll(0), None):
                if not isinstance(capture, Capture):
                    outcomes += [(WHOLE, False)] * len(capture.places)
                    continue
                for box, seen in assess_image(detector, capture.planes).items():
                    outcomes += _outcomes(rig, box, seen, design.shape[:0:-1])
        for name in (WHOLE, *asked):
            found = [passed for what, passed in outcomes if what == name]
            proofs.append(Proof(camera.name, name, len(found), sum(found)))
    return proofs


def recheck(rig: RigSettings, recipe: Path, good: Path) -> None:
    """Stamps the recipe with the rig's calibration, if it passes good prints from every camera."""
    inspector, files = Inspector(recipe), image_files(good)
    if calibration_of(files) != rig.calibration_id:
        raise InputError(f"{good}: these prints were taken with another calibration; capture new ones")
    for camera in rig.cameras:
        if not any(file.stem.endswith(f"-{camera.name}") for file in files):
            raise InputError(f"{good}: has no print from camera {camera.name}")
    for result, image, _ in inspector.inspect_paths(files):
        unseen = [part for part in result.unseen if part.cause != "masked"]
        fringe = image and sum(part.box_px.area for part in unseen) < FRINGE_SHARE * image.planes[0].size
        if result.defects or result.score is None or not fringe or any(part.cause != "not_taught" for part in unseen):
            raise InputError(f"{result.as_text().splitlines()[0]}; if that print is good, teach the job again")
    stamp = {"format_version": 3, "calibration": rig.calibration_id}
    write_recipe(recipe, inspector.recipe.manifest.model_copy(update=stamp), {}, recipe)
