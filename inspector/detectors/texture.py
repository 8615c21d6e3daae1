"""The texture method: every ink of every patch through VGG normalized features and OC-NN-Distance."""

import math
from collections.abc import Sequence

import numpy as np
import torch

from acquisition.patch import Lock, Planes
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
        peaks = np.max([maps[0].max(axis=(1, 2, 3)) for _, maps in results], axis=0)
        assessments = []
        for index, (patch, peak) in enumerate(zip(patches, peaks.tolist(), strict=True)):
            if not math.isfinite(peak):
                assessments.append(Assessment(math.nan, []))
                continue
            findings = self._greys.drift(patch)
            if peak > 1:
                findings += locate([ScoreMap(view, *maps[:, index]) for view, maps in results], *patch.shape[1:])
            assessments.append(Assessment(max([peak, *(finding.score for finding in findings)]), findings))
        return assessments
