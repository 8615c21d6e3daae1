"""The cascade on the virtual press: each kind of fault, what each stage adds, and false alarms on clean web."""

import tempfile
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Annotated, NamedTuple

import numpy as np
import typer

from acquisition.captures import Capture, open_captures
from acquisition.models import read_toml
from acquisition.patch import PATCH_PX, Box, Finding, Lock, Patch, nearest_lock
from acquisition.simulator.press import Press
from acquisition.simulator.settings import PressSettings
from inspector.cli.progress import track
from inspector.demo.preparation import calibrated_rig, commission, write_toml
from inspector.demo.scoring import locates
from inspector.detectors.cascade import CascadeDetector
from inspector.line.merging import Defect, merge_findings
from inspector.recipe.loading import Recipe
from inspector.recipe.teaching import Lesson, teach

NAMES = {
    "speck": "spot",
    "square": "spot",
    "drop": "spot",
    "void": "void",
    "turtle": "line",
    "smear": "smear",
    "nozzle": "nozzle",
    "deflected_nozzle": "nozzle",
    "banding": "banding",
    "drift": "drift",
    "misregistration": "misregistration",
}
LONG_KINDS = ("drift", "misregistration")  # they are reported by whole patches
SPACING_MM, LONG_SPACING_MM = 25, 110
FAINT_SPACING_MM = 6
PRESS = PressSettings()


class Follower:
    """A detector on one camera's patches, each hinted as on a line."""

    def __init__(self, detector: CascadeDetector) -> None:
        self._detector = detector
        self._locks: dict[int, tuple[Box, Lock]] = {}
        self.findings: list[tuple[Box, Finding]] = []

    def inspect(self, patches: list[Patch]) -> None:
        boxes = [patch.place.box_px for patch in patches]
        hints = [nearest_lock(self._locks.values(), box) if self._locks else None for box in boxes]
        for box, each in zip(boxes, self._detector.inspect([patch.planes for patch in patches], hints), strict=True):
            assert np.isfinite(each.score), f"the patch at {box} has no score"
            assert not each.unseen, f"the patch at {box} went uninspected: {each.unseen[0].cause}"
            if each.lock:
                self._locks[box.x] = box, each.lock
            self.findings += [(box, finding) for finding in each.findings]


class Truth(NamedTuple):
    box: Box
    ink: str


def run_web(
    folder: Path, detectors: list[CascadeDetector], title: str, length_mm: float, **press: object
) -> tuple[list[list[Defect]], list[Truth]]:
    """Each detector's reports on the same web, which comes through harvesters and the separation."""
    settings = {"design": "design.tif", "cameras": 1, "length_mm": length_mm, **press}
    press_file, followers = write_toml(folder / "trial.toml", settings), list(map(Follower, detectors))
    printed = read_toml(press_file, PressSettings)
    with open_captures(calibrated_rig(press_file, triggered=False), "camera0") as camera:
        for _ in track(range(printed.capture_count or 0), title):
            capture = camera.poll(60)
            assert isinstance(capture, Capture)
            patches = capture.patches()
            for follower in followers:
                follower.inspect(patches)
    truth = [
        Truth(Box(*(round(mm / PRESS.mm_per_px) for mm in defect.box_mm)), defect.ink)
        for defect in Press(printed).defects_between(0, length_mm)
    ]
    return [merge_findings(follower.findings) for follower in followers], truth


def table(*headings: str) -> None:
    print("\n| " + " | ".join(headings) + " |\n" + "|---" * len(headings) + "|")


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def try_kind(folder: Path, detector: CascadeDetector, kind: str, tries: int, seed: int) -> None:
    spacing_mm = LONG_SPACING_MM if kind in LONG_KINDS else SPACING_MM
    defects = {"spacing_mm": spacing_mm, "kinds": [kind]}
    (reports,), truth = run_web(folder, [detector], kind, tries * spacing_mm, seed=seed, defects=defects)
    strongest = []
    for box, ink in truth:
        hits = [r for r in reports if (r.box_px.near(box) if kind in LONG_KINDS else locates(r.box_px, box))]
        strongest += [(hit.kind, hit.ink == ink) for hit in hits[:1]]
    names = Counter(name for name, _ in strongest)
    named, inked = names.pop(NAMES[kind], 0), sum(right for _, right in strongest)
    others = ", ".join(f"{count} {name}" for name, count in names.items())
    row(kind, len(truth), len(strongest), named, inked, len(reports) - len(strongest), others)


def faint_faults(count: int, seed: int) -> dict[str, dict[str, object]]:
    """Of strengths from well below the threshold to well above it."""
    rng = np.random.default_rng(seed)
    hairs = [
        {
            "kind": "turtle",
            "ink": str(rng.choice(["C", "M", "Y"])),
            "size_mm": 2,
            "x_mm": rng.uniform(2, 40),
            "y_mm": FAINT_SPACING_MM * (number + 0.5),
            "strength": rng.uniform(1.2, 1.8),
        }
        for number in range(count)
    ]
    specks = {"spacing_mm": FAINT_SPACING_MM, "kinds": ["void", "drop"], "min_size_mm": 0.04, "max_size_mm": 0.13}
    return {"Faint hairs": {"placed": hairs}, "Voids and drops of 1 to 3 px": specks}


def both_stages(folder: Path, false_alarms: float) -> list[CascadeDetector]:
    """The comparison alone, and the whole cascade."""
    teach(Lesson(folder / "design.tif", folder / "good", false_alarms=false_alarms), folder / "recipe", track)
    whole = Recipe(folder / "recipe").ready_detector((PRESS.um_per_px, PRESS.um_per_px))
    assert isinstance(whole, CascadeDetector)
    return [CascadeDetector(replace(whole.comparison, borderline=(1, 1)), whole.threads), whole]


def main(
    design: Annotated[Path | None, typer.Option(help="Without it: the generated wood decor.")] = None,
    kind: Annotated[list[str] | None, typer.Option(help="Only these kinds.")] = None,
    tries: int = 40,
    faint_tries: int = 400,
    clean_patches: int = 20_000,
    looser: Annotated[list[float] | None, typer.Option(help="More sensitivities for the clean web.")] = None,
    seed: int = 100,
) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        commission(folder, {"design": str(design.absolute())} if design else {}, Lesson(comparison_only=True), track)
        stages = both_stages(folder, 1)
        if tries:
            table("Fault", "Tries", "Found", "Named", "Ink right", "Other reports", "Named instead")
            for number, name in enumerate(kind or NAMES):
                try_kind(folder, stages[1], name, tries, seed + number)
        if faint_tries:
            table("Fault", "Tries", "Found by the comparison", "With the second stage")
            for name, defects in faint_faults(faint_tries, seed).items():
                both, truth = run_web(folder, stages, name, faint_tries * FAINT_SPACING_MM, seed=seed, defects=defects)
                row(
                    name,
                    len(truth),
                    *(sum(any(locates(r.box_px, t.box) for r in each) for t in truth) for each in both),
                )
        if clean_patches:
            detectors = {1.0: stages[1]} | {rate: both_stages(folder, rate)[1] for rate in looser or []}
            length_mm = clean_patches // 2 * PRESS.capture_pitch_mm - 0.01
            reports, _ = run_web(folder, list(detectors.values()), "Clean web", length_mm, seed=seed - 1)
            area_m2 = clean_patches * (PATCH_PX * PRESS.mm_per_px / 1000) ** 2
            table("False alarms in 1,000 m²", "Predicted", "Counted", "Kinds")
            for rate, each in zip(detectors, reports, strict=True):
                row(f"{rate:g}", f"{rate * area_m2 / 1000:.3g}", len(each), dict(Counter(r.kind for r in each)))


if __name__ == "__main__":
    typer.run(main)
