import numpy as np
import pytest
import tifffile

from acquisition.images import read_image
from inspector.recipe import designs
from inspector.recipe.loading import Recipe
from tests.print_kit import first_patch, judged, printed, taught

SQUARE = {"kind": "square", "x_mm": 10, "y_mm": 10}


@pytest.mark.parametrize(("finer", "orientation"), [(1, 1), (2, 6)])
def test_a_design_that_is_read_in_bands_gives_the_same_verdict(job, tmp_path, monkeypatch, finer, orientation):
    monkeypatch.setattr(designs, "LARGE_PX", 0)
    monkeypatch.setattr("acquisition.images.raster.BAND_PX", 500_000)
    planes = read_image(job / "design.tif").planes
    stored = np.rot90(planes, orientation == 6, (1, 2)).repeat(finer, axis=2)
    options = {"photometric": "separated", "planarconfig": "separate", "extratags": [(274, "H", 1, orientation)]}
    tifffile.imwrite(tmp_path / "design.tif", stored, resolution=(600 * finer, 600), rowsperstrip=37, **options)
    recipe = taught(job, design=tmp_path / "design.tif")
    design = Recipe(recipe).design
    assert (np.array_equal(design.planes, planes), design.overview.shape) == (True, (1, 512, 512))
    patch = first_patch(printed(job, 1, [SQUARE])[0][0])
    large, small = (judged(each, patch) for each in (recipe, job / "untaught"))
    assert [(d.box_px, d.kind) for d in large.defects] == [(d.box_px, d.kind) for d in small.defects] != []
