"""The texture method: every ink of every patch through VGG normalized features and OC-NN-Distance."""

import math
from collections.abc import Sequence

import numpy as np
import torch

from acquisition.patch import Box, Lock, Planes, Unseen
from inspector.detectors.base import Assessment
from inspector.detectors.locating import ScoreMap, locate
from inspector.detectors.texture_model import TextureModel
from inspector.features.engine import Engine, Features


class TextureDetector:
    def __init__(self, model: TextureModel, engine: Engine) -> None:
        self._greys = model.greys
        self._inks = len(model.greys.usual)
        self._views = [view.to(engine.device) for view in model.views]
        self.engine = engine
        self.batch_size = math.ceil(engine.batch_planes / self._inks)

    def inspect(self, patches: Sequence[Planes], hints: Sequence[Lock | None] = ()) -> list[Assessment]:
        return self.assess(patches, self.features(patches))

    def features(self, patches: Sequence[Planes]) -> Features:
        return self.engine.features(np.concatenate([self._greys.of(patch) for patch in patches]))

    def assess(self, patches: Sequence[Planes], features: Features) -> list[Assessment]:
        # All work is queued before the first copy back, which waits for the device.
        queued = [torch.stack(model.scores(model.view.windows(features, self._inks))) for model in self._views]
        results = [(model.view, maps.cpu().numpy()) for model, maps in zip(self._views, queued, strict=True)]
        return [
            self._assess_patch(patch, [ScoreMap(view, *maps[:, index]) for view, maps in results])
            for index, patch in enumerate(patches)
        ]

    def _assess_patch(self, patch: Planes, maps: list[ScoreMap]) -> Assessment:
        _, rows, columns = patch.shape
        for view, scores, _ in maps:  # beyond a small patch lies its mirror image, which nobody printed
            scores[math.ceil(rows / view.height_px) :] = scores[:, math.ceil(columns / view.width_px) :] = 0
        peak = float(np.max([scores.max() for _, scores, _ in maps]))
        if not math.isfinite(peak):
            return Assessment(math.nan, [])
        findings = self._greys.drift(patch)
        if not findings and self._greys.out_of_focus(patch):  # bare paper has no detail either
            return Assessment(0, [], unseen=[Unseen(box_px=Box(0, 0, columns, rows), cause="out_of_focus")])
        findings += locate(maps, rows, columns) if peak > 1 else []
        return Assessment(max([peak, *(finding.score for finding in findings)]), findings)
