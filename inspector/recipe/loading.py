"""From a recipe on disk to a detector."""

from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np

from acquisition.images import Image, Pixel, design_scale, resampled
from acquisition.lifecycle import usable_cores
from inspector.choices import DEFAULT_UM_PER_PX, EngineName
from inspector.detectors.base import Detector
from inspector.detectors.cascade import BORDERLINE, CascadeDetector, LaterStages, SecondStage
from inspector.detectors.comparison.design import Design, Edge
from inspector.detectors.comparison.detector import Comparison
from inspector.recipe.designs import FINEST_SCALE
from inspector.recipe.manifest import ComparisonManifest
from inspector.recipe.store import DESIGN_FILE, OVERVIEW_FILE, checked_file, read_manifest


def make_comparison(settings: ComparisonManifest, design: Image, pixel: Pixel | None, own: bool = False) -> Comparison:
    """With `own`, the design is that of one print, and does not repeat."""
    overview, planes, scale = design.overview, design.planes, design_scale(design.um_per_px, pixel)
    edges: tuple[Edge, Edge] = ("cut", "cut") if own else ("repeats", "repeats")
    zones = settings.zones
    if settings.golden and not own:  # its pixels are the cameras' own, whether or not the files said their size
        scale = scale if design.um_per_px else (1.0, 1.0)
        edges, zones = ("unknown", "repeats" if settings.golden.repeats else "unknown"), [*zones, *settings.golden.gaps]
    design_um_per_px = design.um_per_px or np.divide(pixel or (DEFAULT_UM_PER_PX,) * 2, scale)
    if max(scale) > FINEST_SCALE:
        overview, planes = None, resampled(planes, scale)
        shrink = np.divide(planes.shape[:0:-1], design.planes.shape[:0:-1])
        scale, design_um_per_px = tuple(np.multiply(scale, shrink).tolist()), design_um_per_px / shrink
    um_per_px = tuple(np.multiply(design_um_per_px, scale).tolist())
    return Comparison(
        Design(planes, scale, um_per_px, edges, zones, overview),
        settings.baseline,
        settings.false_alarms,
        settings.min_size_mm,
    )


class Recipe:
    def __init__(
        self,
        folder: Path,
        engine: EngineName = "auto",
        threads: int | None = None,
        gpu: int = 0,
        second_stage_seconds: float = 1.0,
    ) -> None:
        """`gpu` counts round the GPUs that there are."""
        self.manifest = read_manifest(folder)
        self.folder, self._engine, self._threads, self._gpu = folder, engine, threads, gpu
        self._latest: tuple[Pixel | None, Detector] | None = None
        self._later = LaterStages(
            (lambda: self._second_stage) if self.manifest.second_stage or self.manifest.labels else None,
            (lambda: self._texture_detector) if self.manifest.texture else None,
            second_stage_seconds,
        )
        if self.manifest.comparison:  # its later stages load only when needed, but damage must show at once
            for name in self.manifest.files.keys() - {DESIGN_FILE}:
                checked_file(folder, self.manifest, name)

    def detector(self, pixel: Pixel | None = None, own_design: Image | None = None) -> Detector:
        """For images with this pixel size, or the taught one. `own_design` stands in for the recipe's."""
        if self.manifest.comparison is None:
            return self._texture_detector
        pixel = pixel or self.manifest.optics.um_per_px
        if own_design:
            design = replace(own_design.with_inks(self.manifest.optics.inks), um_per_px=own_design.um_per_px or pixel)
            return self._cascade(make_comparison(self.manifest.comparison, design, pixel, own=True))
        if self._latest is None or self._latest[0] != pixel:
            self._latest = pixel, self._cascade(make_comparison(self.manifest.comparison, self.design, pixel))
        return self._latest[1]

    def ready_detector(self, pixel: Pixel) -> Detector:
        """With every stage loaded and compiled, so that no patch of a running web waits for that."""
        detector = self.detector(pixel)
        if isinstance(detector, CascadeDetector):
            for load in filter(None, [self._later.second, self._later.texture]):
                load()
            detector.warm_up()
        return detector

    @cached_property
    def design(self) -> Image:
        """Mapped, so that the workers of one host share it."""
        assert self.manifest.comparison
        planes, *overview = (
            np.asarray(np.load(checked_file(self.folder, self.manifest, name), mmap_mode="r", allow_pickle=False))
            for name in (DESIGN_FILE, OVERVIEW_FILE)
            if name == DESIGN_FILE or name in self.manifest.files
        )
        return Image(planes, self.manifest.optics.modes[0], self.manifest.comparison.design_um_per_px, *overview)

    def _cascade(self, comparison: Comparison) -> CascadeDetector:
        least, most = BORDERLINE if self.manifest.second_stage else (1, 1)
        most = max(most, self.manifest.labels.most_score) if self.manifest.labels else most
        comparison = replace(comparison, borderline=(least, most))
        return CascadeDetector(comparison, self._threads or usable_cores(), self._later)

    def _set_torch_threads(self) -> None:
        import torch  # takes seconds, and the comparison does without it

        if self._threads:
            torch.set_num_threads(self._threads)

    @cached_property
    def _second_stage(self) -> SecondStage:
        from inspector.detectors.second_stage import VggStage
        from inspector.features.selection import crop_engine
        from inspector.recipe.texture_files import LABELS_FILE, SECOND_STAGE_FILE, read_backbone, read_judge

        self._set_torch_threads()
        engine = crop_engine(self._engine, read_backbone(self.folder, self.manifest), self._gpu)
        judge, by_labels = (read_judge(self.folder, self.manifest, name) for name in (SECOND_STAGE_FILE, LABELS_FILE))
        return VggStage(judge, by_labels, engine)

    @cached_property
    def _texture_detector(self) -> Detector:
        from inspector.detectors.texture import TextureDetector
        from inspector.features.selection import make_engine
        from inspector.recipe.texture_files import read_texture

        self._set_torch_threads()
        backbone, model = read_texture(self.folder, self.manifest)
        return TextureDetector(model, make_engine(self._engine, backbone, model.activation_ranges, self._gpu))
