import json

import pytest

from acquisition.errors import InputError
from inspector.recipe.manifest import Manifest
from inspector.recipe.store import read_file, read_manifest, recipe_hash, write_recipe

TEXTURE = {"backbone": "vgg19", "engine": "fp32", "views": [["pool1", 1, 8, 8, 0]]}
MANIFEST = Manifest(
    method="texture",
    optics={"modes": ["CMYK"], "um_per_px": [43, 43]},
    design=None,
    good_prints=2,
    texture=TEXTURE | {"training_patches": 16, "held_out_patches": 16},
)


@pytest.fixture
def recipe(tmp_path):
    write_recipe(tmp_path / "jobs" / "oak", MANIFEST, {"model.bin": b"first"})
    return tmp_path / "jobs" / "oak"


def test_a_recipe_replaces_another_and_its_hash_follows_its_files(recipe):
    first = recipe_hash(recipe)
    (recipe / "recipe.json").write_bytes(
        b"\xef\xbb\xbf" + (recipe / "recipe.json").read_bytes().replace(b"\n", b"\r\n")
    )
    assert recipe_hash(recipe) == first
    manifest = write_recipe(recipe, MANIFEST, {"model.bin": b"second"})
    assert read_file(recipe, manifest, "model.bin") == b"second"
    assert recipe_hash(recipe) != first
    assert list(recipe.parent.iterdir()) == [recipe]


def test_other_files_are_never_overwritten(recipe):
    (recipe / "notes.txt").write_text("mine")
    with pytest.raises(InputError, match=r"holds notes\.txt"):
        write_recipe(recipe, MANIFEST, {})
    with pytest.raises(InputError, match="Not a directory"):
        write_recipe(recipe / "notes.txt", MANIFEST, {})
    assert (recipe / "notes.txt").read_text() == "mine"


def test_a_changed_or_missing_file_is_refused(recipe):
    (recipe / "model.bin").write_bytes(b"firsT")
    with pytest.raises(InputError, match="not the one that was taught"):
        read_file(recipe, read_manifest(recipe), "model.bin")
    (recipe / "model.bin").unlink()
    with pytest.raises(InputError, match="damaged recipe: No such file"):
        read_file(recipe, read_manifest(recipe), "model.bin")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("{", "damaged"),
        ("[]", "damaged"),
        ("{}", "method: Field required"),
        (json.dumps({"format_version": 99}), "later"),
    ],
)
def test_a_bad_manifest_is_one_line(recipe, content, cause):
    (recipe / "recipe.json").write_text(content)
    with pytest.raises(InputError, match=cause) as raised:
        read_manifest(recipe)
    assert "\n" not in str(raised.value)
