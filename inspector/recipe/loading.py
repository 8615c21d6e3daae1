"""From a recipe on disk to a detector."""

import io
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np
from threadpoolctl import threadpool_limits

from acquisition.images import Image, Pixel, design_scale, resampled
from acquisition.lifecycle import usable_cores
from inspector.choices import DEFAULT_UM_PER_PX, EngineName
from inspector.detectors.base import Detector
from inspector.detectors.comparison.design import Design
from inspector.detectors.comparison.detector import Comparison, ComparisonDetector
from inspector.recipe.manifest import ComparisonManifest
from inspector.recipe.store import read_file, read_manifest

DESIGN_FILE = "design.npy"
FINEST_SCALE = 1.4  # a finer design is averaged down first; sampling it as it is would skip pixels


def make_comparison(
    settings: ComparisonManifest, design: Image, pixel: Pixel | None, repeats: bool = True
) -> Comparison:
    # Its threads each take a patch; the libraries' own would only get in their way.
    cv2.setNumThreads(1)
    threadpool_limits(1, user_api="blas")
    planes, scale = design.planes, design_scale(design.um_per_px, pixel)
    if max(scale) > FINEST_SCALE:
        planes = resampled(planes, scale)
        scale = tuple(np.multiply(scale, np.divide(planes.shape[:0:-1], design.planes.shape[:0:-1])).tolist())
    um_per_px = (pixel or design.um_per_px or (DEFAULT_UM_PER_PX,))[0]
    return Comparison(
        Design(planes, scale, repeats), settings.baseline, um_per_px, settings.false_alarms, settings.min_size_mm
    )


class Recipe:
    def __init__(self, folder: Path, engine: EngineName = "auto", threads: int | None = None, gpu: int = 0) -> None:
        """`gpu` counts round the GPUs that there are."""
        self.manifest = read_manifest(folder)
        self._folder, self._engine, self._threads, self._gpu = folder, engine, threads, gpu
        self._latest: tuple[Pixel | None, Detector] | None = None

    def detector(self, pixel: Pixel | None = None, own_design: Image | None = None) -> Detector:
        """For images with this pixel size, or the taught one. `own_design` stands in for the recipe's."""
        if self.manifest.comparison is None:
            return self._texture_detector
        pixel, threads = pixel or self.manifest.optics.um_per_px, self._threads or usable_cores()
        if own_design:
            design = replace(own_design.with_inks(self.manifest.optics.inks), um_per_px=own_design.um_per_px or pixel)
            return ComparisonDetector(make_comparison(self.manifest.comparison, design, pixel, repeats=False), threads)
        if self._latest is None or self._latest[0] != pixel:
            self._latest = (
                pixel,
                ComparisonDetector(make_comparison(self.manifest.comparison, self.design, pixel), threads),
            )
        return self._latest[1]

    @cached_property
    def design(self) -> Image:
        assert self.manifest.comparison
        planes = np.load(io.BytesIO(read_file(self._folder, self.manifest, DESIGN_FILE)), allow_pickle=False)
        return Image(planes, self.manifest.optics.modes[0], self.manifest.comparison.design_um_per_px)

    @cached_property
    def _texture_detector(self) -> Detector:
        import torch  # takes seconds, and the comparison does without it

        from inspector.detectors.texture import TextureDetector
        from inspector.features.selection import make_engine
        from inspector.recipe.texture_files import read_texture

        if self._threads:
            torch.set_num_threads(self._threads)
        backbone, model = read_texture(self._folder, self.manifest)
        return TextureDetector(model, make_engine(self._engine, backbone, model.activation_ranges, self._gpu))
