"""The industrial protocol of Grunwald et al.: grey 512 px patches, each again with a 16 px black square.

Prints the AUC of OC-NN-Distance as published, on whole patches, and of the texture method.
"""

import tempfile
from pathlib import Path
from typing import Annotated

import numpy as np
import torch
import typer
from PIL import Image as Pillow

from acquisition.images import read_image
from acquisition.patch import PATCH_PX, Planes
from inspector.classifiers.ocnn import PUBLISHED, decision_threshold, is_reference, train
from inspector.cli.progress import track
from inspector.detectors.texture import TextureDetector
from inspector.features.selection import make_engine
from inspector.recipe.synthetic import shuffled
from inspector.recipe.teaching import Lesson, teach
from inspector.recipe.texture_files import read_texture

SQUARE_PX = 16
NOISE_PATCHES = 32  # ρ = 0.001 looks at the highest one alone


def auc(good: torch.Tensor, defective: torch.Tensor) -> float:
    """The chance that a defective patch scores above a good one; ties count half."""
    return float((torch.sign(defective[:, None].double() - good.double()).mean() + 1) / 2)


def with_square(patch: Planes, rng: np.random.Generator) -> Planes:
    x, y = rng.integers(0, PATCH_PX - SQUARE_PX + 1, 2)
    marked = patch.copy()
    marked[:, y : y + SQUARE_PX, x : x + SQUARE_PX] = 255
    return marked


def both_views(detector: TextureDetector, patches: list[Planes], title: str) -> tuple[torch.Tensor, torch.Tensor]:
    """From one pass: each whole patch's normalized features at pool4, and the texture method's score."""
    vectors, scores = [], []
    for start in track(range(0, len(patches), detector.batch_size), title):
        batch = patches[start : start + detector.batch_size]
        features = detector.features(batch)
        vectors.append(features[-1].mean(dim=(1, 2)).cpu())
        scores += [assessment.score for assessment in detector.assess(batch, features)]
    return torch.cat(vectors), torch.tensor(scores)


def study(image: Path, stride: int, weights: Path | None) -> str:
    rng = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as scratch:
        grey, recipe = Path(scratch) / "grey.png", Path(scratch) / "recipe"
        Pillow.open(image).convert("L").save(grey)
        manifest = teach(Lesson(good=grey, method="texture", weights=weights), recipe, track)
        backbone, model = read_texture(recipe, manifest)
        planes = read_image(grey).planes
    detector = TextureDetector(model, make_engine("auto", backbone, model.activation_ranges))
    ys, xs = (range(0, side - PATCH_PX + 1, stride) for side in planes.shape[1:])
    patches = [planes[:, y : y + PATCH_PX, x : x + PATCH_PX] for y in ys for x in xs]
    reference, good_scores = both_views(detector, patches, "reference")
    novel, defective_scores = both_views(detector, [with_square(patch, rng) for patch in patches], "squares")
    noise, _ = both_views(detector, [shuffled(patch, rng) for patch in patches[:NOISE_PATCHES]], "noise")

    # The paper leaves the scaling open. Each feature is divided by its own mean, if good patches move it at all.
    scale = reference.mean(dim=0).clamp(min=1e-3 * float(reference.mean()))
    network = train(reference / scale, [noise / scale])
    outputs = network(reference / scale), network(novel / scale)
    threshold = decision_threshold(outputs[0], PUBLISHED.nu)
    figures = (
        auc(*(-each for each in outputs)),
        auc(*(~is_reference(each, threshold) for each in outputs)),
        auc(good_scores, defective_scores),
        auc(good_scores > 1, defective_scores > 1),
    )
    cells = " | ".join(f"{figure:.4f}" for figure in figures)
    return f"| {image.name} | {backbone.name}, {detector.engine.name} | {len(patches)} | {cells} |"


def main(
    images: list[Path],
    stride: Annotated[int, typer.Option(help="Between patches, in px.")] = 64,
    weights: Path | None = None,
) -> None:
    print("| Image | Backbone | Patches | Published | with equation 5 | Texture method | with its threshold |")
    print("|---|---|---|---|---|---|---|")
    for image in images:
        print(study(image, stride, weights), flush=True)


if __name__ == "__main__":
    typer.run(main)
