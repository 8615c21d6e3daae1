"""Recipes as earlier releases wrote them."""

import hashlib
import json
import shutil
from pathlib import Path

from tests.print_kit import inspected, printed


def test_a_cascade_recipe_of_format_1_passes_clean_print_and_finds_a_speck(job, tmp_path):
    manifest = json.loads(Path(__file__).with_name("cascade-format-1.json").read_text())
    # The decor is generated, and its last bits may differ between machines.
    design = Path(shutil.copy(job / "recipe/design.npy", tmp_path))
    manifest["files"]["design.npy"] = hashlib.sha256(design.read_bytes()).hexdigest()
    (tmp_path / "recipe.json").write_text(json.dumps(manifest))
    nominal = {"ink_transmission": None, "dark_levels": None}  # as its line had them
    results = inspected(tmp_path, printed(job, 3, [{"kind": "speck", "x_mm": 9, "y_mm": 30}], camera=nominal)[0])
    assert [result.verdict for result in results] == ["good", "defective", "good"]
