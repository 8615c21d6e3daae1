"""Getting a recipe from the line service."""

import shutil
import tempfile
import time
from pathlib import Path

from prometheus_client import CollectorRegistry

from acquisition.errors import InputError, naming_the_file
from acquisition.stream.channel import Channel, Network
from acquisition.stream.messages import Fetch, Piece
from inspector.config import LineConfig
from inspector.recipe.store import MANIFEST, checked_file, manifest_hash, read_manifest

ASK_AGAIN_SECONDS, PATIENCE_SECONDS = 0.5, 10.0
KEPT_RECIPES = 8


def _piece(network: Network, line: Channel, asked: Fetch) -> bytes:
    give_up_at = time.monotonic() + PATIENCE_SECONDS
    while time.monotonic() < give_up_at:
        network.wait(ASK_AGAIN_SECONDS if line.send(asked) else 0.02)
        for _, piece, _ in line.receive():
            if isinstance(piece, Piece) and piece.asked == asked:
                if piece.content is None:
                    raise InputError(f"the line service cannot read {asked.file}")
                return piece.content
    raise InputError("the line service does not answer")


def _fetch_file(network: Network, line: Channel, recipe: str, path: Path) -> None:
    with path.open("wb") as file:
        while content := _piece(network, line, Fetch(recipe=recipe, file=path.name, offset=file.tell())):
            file.write(content)


def fetched(config: LineConfig, recipe: str) -> Path:
    """The folder in the cache. It appears only once every file has its hash."""
    cache = config.workers.recipe_cache
    with naming_the_file(cache):
        if (cache / recipe).is_dir():
            (cache / recipe).touch()
            return cache / recipe
        cache.mkdir(parents=True, exist_ok=True)
        kept = sorted(cache.glob("[0-9a-f]" * len(recipe)), key=lambda folder: -folder.stat().st_mtime)
        for folder in kept[KEPT_RECIPES - 1 :]:
            shutil.rmtree(folder, ignore_errors=True)
        with (
            tempfile.TemporaryDirectory(prefix=".", dir=cache) as scratch,
            Network(CollectorRegistry(), config.read_keys()) as network,
        ):
            line, fresh = network.connect(config.reports_address), Path(scratch) / recipe
            fresh.mkdir()
            _fetch_file(network, line, recipe, fresh / MANIFEST)
            if manifest_hash(manifest := read_manifest(fresh)) != recipe:
                raise InputError("the line service sent another recipe; it may run another release")
            for name in manifest.files:
                _fetch_file(network, line, recipe, fresh / name)
                checked_file(fresh, manifest, name)
            try:
                fresh.rename(cache / recipe)
            except OSError:
                if not (cache / recipe).is_dir():  # else another worker on this host was faster
                    raise
        return cache / recipe
