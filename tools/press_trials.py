"""The cascade on the virtual press: each kind of fault, and false alarms on clean web."""

import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from acquisition.captures import Capture, open_captures
from acquisition.models import read_toml
from acquisition.patch import PATCH_PX, Box, Lock, Patch, nearest_lock
from acquisition.simulator.press import Press
from acquisition.simulator.settings import PressSettings
from inspector.cli.progress import track
from inspector.demo.preparation import commission, flat_fielded_rig, write_toml
from inspector.demo.scoring import locates
from inspector.detectors.base import Assessment, Detector
from inspector.line.merging import merge_findings
from inspector.recipe.loading import Recipe
from inspector.recipe.teaching import Lesson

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


def web(
    folder: Path, detector: Detector, captures: int, title: str, **press: object
) -> Iterator[tuple[Patch, Assessment]]:
    """One camera's patches, through harvesters and the separation, each hinted as on a line."""
    press_file = write_toml(folder / "trial.toml", {"design": "design.tif", "cameras": 1, **press})
    locks: dict[int, tuple[Box, Lock]] = {}
    with open_captures(flat_fielded_rig(press_file, triggered=False), "camera0") as camera:
        for _ in track(range(captures), title):
            capture = camera.poll(60)
            assert isinstance(capture, Capture)
            patches = capture.patches()
            hints = [nearest_lock(locks.values(), patch.place.box_px) if locks else None for patch in patches]
            for patch, assessment in zip(patches, detector.inspect([p.planes for p in patches], hints), strict=True):
                if assessment.lock:
                    locks[patch.place.box_px.x] = patch.place.box_px, assessment.lock
                yield patch, assessment


def try_kind(folder: Path, detector: Detector, kind: str, tries: int, seed: int) -> str:
    spacing_mm = LONG_SPACING_MM if kind in LONG_KINDS else SPACING_MM
    length_mm = tries * spacing_mm
    captures = PressSettings(length_mm=length_mm).capture_count or 0
    patches = web(
        folder,
        detector,
        captures,
        kind,
        seed=seed,
        length_mm=length_mm,
        defects={"spacing_mm": spacing_mm, "kinds": [kind]},
    )
    reports = merge_findings((patch.place.box_px, finding) for patch, each in patches for finding in each.findings)
    settings = read_toml(folder / "trial.toml", PressSettings)
    truth = Press(settings).defects_between(0, length_mm)
    found = named = inked = 0
    wrong: Counter[str] = Counter()
    stray = set(reports)
    for defect in truth:
        box = Box(*(round(mm / settings.mm_per_px) for mm in defect.box_mm))
        hits = [r for r in reports if (r.box_px.near(box) if kind in LONG_KINDS else locates(r.box_px, box))]
        stray -= set(hits)
        if hits:
            found += 1
            named += hits[0].kind == NAMES[kind]
            inked += hits[0].ink == defect.ink
            wrong[hits[0].kind] += hits[0].kind != NAMES[kind]
    others = ", ".join(f"{count} {name}" for name, count in (+wrong).items())
    return f"| {kind} | {len(truth)} | {found} | {named} | {inked} | {len(stray)} | {others} |"


def main(
    design: Annotated[Path | None, typer.Option(help="Without it: the generated wood decor.")] = None,
    kind: Annotated[list[str] | None, typer.Option(help="Only these kinds.")] = None,
    tries: int = 40,
    clean_patches: int = 20_000,
    false_alarms: Annotated[float, typer.Option(help="The sensitivity: how many in 1,000 m².")] = 1,
    seed: int = 100,
) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        commission(
            folder, {"design": str(design.absolute())} if design else {}, Lesson(false_alarms=false_alarms), track
        )
        detector = Recipe(folder / "recipe").detector()
        if tries:
            print("| Fault | Tries | Found | Named | Ink right | Other reports | Named instead |\n" + "|---" * 7 + "|")
            for number, name in enumerate(kind or NAMES):
                print(try_kind(folder, detector, name, tries, seed + number), flush=True)
        if clean_patches:
            assessments = [each for _, each in web(folder, detector, clean_patches // 2, "clean web", seed=seed - 1)]
            alarms = Counter(finding.kind for each in assessments for finding in each.findings)
            area_m2 = len(assessments) * (PATCH_PX * PressSettings().mm_per_px / 1000) ** 2
            print(f"{len(assessments)} clean patches, top score {max(each.score for each in assessments):.2f}")
            print(f"False alarms: {alarms.total()} {dict(alarms)}; predicted: {false_alarms * area_m2 / 1000:.3g}")


if __name__ == "__main__":
    typer.run(main)
