"""The cascade: every pixel against the design, then VGG on what is borderline, and on the texture zones."""

import time
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cache
from typing import Literal, NamedTuple, Protocol

import cv2
import numpy as np
from threadpoolctl import threadpool_limits

from acquisition.patch import PATCH_PX, Box, Lock, Planes
from inspector.detectors.base import Assessment, Detector, Suspect
from inspector.detectors.comparison.detector import Compared, Comparison

BORDERLINE = (0.9, 1.5)  # in scores. Above it a finding is sure, and no later stage sees it
CROPS_AT_ONCE = 8

Outcome = Literal["confirmed", "dismissed", "not_reached"]


class SecondStage(Protocol):
    def stands(self, suspects: Sequence[Suspect]) -> list[bool]: ...


class LaterStages(NamedTuple):
    """Each is loaded when it is first called for, because torch takes seconds to import."""

    second: Callable[[], SecondStage] | None = None
    texture: Callable[[], Detector] | None = None
    second_seconds: float = 1.0  # that the second stage may take, for each batch of patches


@cache
def patch_threads(count: int) -> ThreadPoolExecutor:
    """Each takes a whole patch, so the libraries' own threads would only get in the way."""
    cv2.setNumThreads(1)
    threadpool_limits(1, user_api="blas")
    # After a block this large, glibc keeps freed memory. Else each patch's arrays would be paged in anew.
    np.empty(31 * 2**20, np.uint8)
    return ThreadPoolExecutor(count, "comparison")


@dataclass
class CascadeDetector:
    comparison: Comparison
    threads: int
    later: LaterStages = field(default_factory=LaterStages)

    def __post_init__(self) -> None:
        self.outcomes: Counter[Outcome] = Counter()  # of the borderline findings so far
        self.second_stage_seconds = 0.0  # in the latest batch that had any

    @property
    def batch_size(self) -> int:
        return 4 * self.threads

    def inspect(self, patches: Sequence[Planes], hints: Sequence[Lock | None]) -> list[Assessment]:
        compared = list(patch_threads(self.threads).map(self.comparison.compare, patches, hints))
        return self._with_texture_zones(patches, self._settled(compared))

    def warm_up(self) -> None:
        """Compiles the loops, and makes the design's overview."""
        design = self.comparison.design
        patch = self.comparison.picture(design.pose_at(0, 0).lock(), PATCH_PX, PATCH_PX)
        patch[:, 250:262, 250:262] ^= 128
        patch_threads(self.threads).submit(self.comparison.compare, patch, None).result()

    def _settled(self, compared: list[Compared]) -> list[Assessment]:
        assessments = [each.assessment for each in compared]
        # The weakest first: they are the likeliest to be nothing, and those that are not reached stand.
        waiting = sorted(
            ((index, suspect) for index, each in enumerate(compared) for suspect in each.suspects),
            key=lambda pair: pair[1].peak,
        )
        verdicts = self._second_look([suspect for _, suspect in waiting]) if waiting else []
        for rank, (index, suspect) in enumerate(waiting):
            reached = rank < len(verdicts)
            self.outcomes["not_reached" if not reached else "confirmed" if verdicts[rank] else "dismissed"] += 1
            if not reached or verdicts[rank]:
                finding = suspect.finding.model_copy(update={"score": max(suspect.finding.score, 1.001)})
                before = assessments[index]
                assessments[index] = before._replace(
                    score=max(before.score, finding.score), findings=[*before.findings, finding]
                )
        return assessments

    def _second_look(self, suspects: list[Suspect]) -> list[bool]:
        """For as many of the first as there is time for."""
        if self.later.second is None:
            return []
        stage, verdicts = self.later.second(), list[bool]()
        began_at = time.monotonic()
        while len(verdicts) < len(suspects) and time.monotonic() < began_at + self.later.second_seconds:
            verdicts += stage.stands(suspects[len(verdicts) : len(verdicts) + CROPS_AT_ONCE])
        self.second_stage_seconds = time.monotonic() - began_at
        return verdicts

    def _with_texture_zones(self, patches: Sequence[Planes], assessments: list[Assessment]) -> list[Assessment]:
        zoned = [index for index, each in enumerate(assessments) if any(u.cause == "texture" for u in each.unseen)]
        if zoned and self.later.texture:
            judged = self.later.texture().inspect([patches[index] for index in zoned], [None] * len(zoned))
            for index, by_texture in zip(zoned, judged, strict=True):
                assessments[index] = _joined(assessments[index], by_texture)
        return assessments


def _joined(compared: Assessment, by_texture: Assessment) -> Assessment:
    """The texture model answers for its zones, apart from what is masked in them."""
    zones = [part.box_px for part in compared.unseen if part.cause == "texture"]
    unseen = [part for part in compared.unseen if part.cause != "texture"]
    blind = [part.model_copy(update={"box_px": zone}) for part in by_texture.unseen for zone in zones]

    def counts(box: Box | None) -> bool:
        return box is not None and not any(part.box_px.overlap(box) == box for part in unseen)

    findings = [
        finding.model_copy(update={"box_px": box})
        for finding in by_texture.findings
        for zone in zones
        if counts(box := finding.box_px.overlap(zone))
    ]
    # The model's score is of the whole patch. It counts only through its findings, or if there is none at all.
    score = max([compared.score, *(finding.score for finding in findings)]) + 0 * by_texture.score
    return compared._replace(score=score, findings=[*compared.findings, *findings], unseen=unseen + blind)
