"""From a recipe on disk to a detector."""

from pathlib import Path

from inspector.choices import EngineName
from inspector.detectors.base import Detector
from inspector.recipe.store import read_manifest


def load_detector(folder: Path, engine: EngineName = "auto", threads: int | None = None) -> Detector:
    manifest = read_manifest(folder)

    # Only now, so that a wrong path is refused before torch loads.
    import torch

    from inspector.detectors.texture import TextureDetector
    from inspector.features.selection import make_engine
    from inspector.recipe.texture_files import read_texture

    if threads:
        torch.set_num_threads(threads)
    backbone, model = read_texture(folder, manifest)
    return TextureDetector(model, make_engine(engine, backbone, model.activation_ranges))
