"""A recipe on disk: a folder with a manifest that names every other file by its hash."""

import hashlib
import json
import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path

from pydantic import ValidationError

from acquisition.errors import InputError, naming_the_file
from acquisition.models import explain
from inspector.recipe.manifest import FORMAT_VERSION, Manifest

MANIFEST, DESIGN_FILE, BACKBONE_FILE = "recipe.json", "design.npy", "backbone.safetensors"
OVERVIEW_FILE = "overview.npy"


def _sha256(content: bytes | Path) -> str:
    if isinstance(content, Path):
        with content.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    return hashlib.sha256(content).hexdigest()


def read_manifest(folder: Path) -> Manifest:
    path = folder / MANIFEST
    try:
        content = json.loads(path.read_bytes())
        version = content.get("format_version") if isinstance(content, dict) else None
        if isinstance(version, int) and version > FORMAT_VERSION:
            raise InputError(f"{folder}: recipe format {version} is from a later release; upgrade inspector")
        return Manifest.model_validate(content)
    except (FileNotFoundError, NotADirectoryError) as error:
        raise InputError(f"{folder}: not a recipe (no {MANIFEST}); make one with `inspector teach`") from error
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except ValueError as error:
        cause = explain(error) if isinstance(error, ValidationError) else error
        raise InputError(f"{path}: damaged recipe: {cause}") from error


def manifest_hash(manifest: Manifest) -> str:
    """Stands for the whole recipe, because the manifest holds the hash of every file."""
    return _sha256(manifest.model_dump_json().encode())


def recipe_hash(folder: Path) -> str:
    return manifest_hash(read_manifest(folder))


def checked_file(folder: Path, manifest: Manifest, name: str) -> Path:
    try:
        digest = _sha256(folder / name)
    except OSError as error:
        raise InputError(f"{folder / name}: damaged recipe: {error.strerror}") from error
    if digest != manifest.files.get(name):
        raise InputError(f"{folder / name}: damaged recipe: the file is not the one that was taught")
    return folder / name


def read_file(folder: Path, manifest: Manifest, name: str) -> bytes:
    return checked_file(folder, manifest, name).read_bytes()


def check_destination(folder: Path) -> None:
    """A recipe may replace nothing but another recipe. Call this before teaching, so that no work is lost."""
    with naming_the_file(folder):
        if folder.exists():
            own = {MANIFEST, *read_manifest(folder).files} if (folder / MANIFEST).exists() else set()
            if others := sorted({path.name for path in folder.iterdir()} - own):
                raise InputError(f"{folder}: holds {others[0]}, which is no part of a recipe; choose another --out")
        folder.resolve().parent.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder.resolve().parent).close()


def write_recipe(
    folder: Path, manifest: Manifest, files: Mapping[str, bytes | Path], base: Path | None = None
) -> Manifest:
    """Written beside the folder and then moved, so that a failure leaves the recipe that was there.

    Files of the manifest that are not given are shared with the recipe in `base`.
    """
    check_destination(folder)
    folder = folder.resolve()
    shared = {name: digest for name, digest in manifest.files.items() if base and name not in files}
    hashes = shared | {name: _sha256(content) for name, content in files.items()}
    manifest = manifest.model_copy(update={"files": hashes})
    with naming_the_file(folder), tempfile.TemporaryDirectory(prefix=f".{folder.name}-", dir=folder.parent) as scratch:
        fresh = Path(scratch) / "new"
        fresh.mkdir()
        for name, content in {**files, MANIFEST: manifest.model_dump_json(indent=2).encode()}.items():
            if isinstance(content, Path):
                content.rename(fresh / name)
            else:
                (fresh / name).write_bytes(content)
        for source in (base / name for name in shared) if base else ():
            try:
                (fresh / source.name).hardlink_to(source)
            except OSError:  # on another disk
                shutil.copyfile(source, fresh / source.name)
        if folder.exists():
            shutil.move(folder, Path(scratch) / "old")
        fresh.rename(folder)
    return manifest
