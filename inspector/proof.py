"""A print with known defects in front of every camera, which proves that the calibrated line finds them."""

import tempfile
from collections.abc import Iterator
from math import ceil
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from acquisition.captures import Capture, open_captures
from acquisition.images import DESIGN_UM_PER_PX, write_cmyk
from acquisition.patch import INKS, Box, Planes, to_planes
from acquisition.settings import RigSettings
from inspector.detectors.comparison.design import Pose
from inspector.detectors.whole_image import assess_image
from inspector.recipe.loading import Recipe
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
NEAR_MM = 0.5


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


def prove(rig: RigSettings, recording: Path) -> list[Proof]:
    """As a recipe from the design alone finds them. A patch that is not inspected shows none."""
    design, proofs = proof_design(rig.web_width_mm), []
    with tempfile.TemporaryDirectory() as scratch:
        write_cmyk(Path(scratch) / "proof.tif", design, DESIGN_UM_PER_PX)
        teach(
            Lesson(Path(scratch) / "proof.tif", um_per_px=rig.um_per_px, comparison_only=True), Path(scratch) / "recipe"
        )
        detector = Recipe(Path(scratch) / "recipe").detector()
    for camera in rig.cameras:
        outcomes: dict[str, list[bool]] = {name: [] for name in FAULTS}
        with open_captures(rig.model_copy(update={"producer": recording}), camera.name) as captures:
            for capture in (each for each in iter(lambda: captures.poll(0), None) if isinstance(each, Capture)):
                for box, seen in assess_image(detector, capture.planes).items():
                    local = [each.box_px for each in seen.findings if each.box_px.width < box.width / 4]
                    faults = (
                        _faults_in(box.height, box.width, Pose.of(seen.lock), design.shape[:0:-1]) if seen.lock else ()
                    )
                    for name, place in faults:
                        outcomes[name].append(any(each.near(place, round(rig.to_px(NEAR_MM))) for each in local))
        proofs += [Proof(camera.name, name, len(found), sum(found)) for name, found in outcomes.items()]
    return proofs
