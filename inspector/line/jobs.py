"""The jobs' recipes, and which workers have them."""

import json
from pathlib import Path

from acquisition.errors import InputError
from acquisition.stream.messages import MAX_PIECE_BYTES, Fetch, Piece, Presence
from inspector.config import LineConfig
from inspector.line.plan import Job
from inspector.outputs.commands import CommandRefusedError
from inspector.recipe.library import Library
from inspector.recipe.store import MANIFEST, manifest_hash, read_manifest
from inspector.store.batch import RecipeRow

WORKER_SILENCE_SECONDS = 1.5


class Jobs:
    def __init__(self, config: LineConfig) -> None:
        self.newly_read: list[RecipeRow] = []  # for the caller to store
        self.unchecked: set[str] = set()  # recipes whose prints were taken with another calibration
        self._config = config
        self._files: dict[str, tuple[Path, set[str], bytes]] = {}  # by hash: the folder, its files and its manifest
        self._workers: dict[bytes, tuple[Presence, float]] = {}

    def read(self, number: int, version: int | None = None) -> Job:
        """As its folder is now."""
        folder = Library(self._config).recipe_folder(number, version)
        manifest, um_per_px = read_manifest(folder), self._config.rig.um_per_px
        if mismatch := manifest.optics.mismatch("CMYK", (um_per_px, um_per_px)):
            raise InputError(f"{folder}: each capture {mismatch}")
        self._files[manifest_hash(manifest)] = folder, set(manifest.files), manifest.model_dump_json().encode()
        if manifest.good_prints and manifest.calibration != self._config.rig.calibration_id:
            self.unchecked.add(manifest_hash(manifest))
        limits = manifest.comparison
        false_alarms, min_size_mm = (limits.false_alarms, limits.min_size_mm) if limits else (None, None)
        visibility = json.dumps(limits.visibility if limits else {})
        self.newly_read.append(
            RecipeRow(manifest_hash(manifest), manifest.summary(), false_alarms, min_size_mm, visibility)
        )
        return Job(number, manifest_hash(manifest))

    def piece(self, asked: Fetch) -> Piece:
        folder, files, manifest = self._files.get(asked.recipe, (Path(), set(), b""))
        if manifest and asked.file == MANIFEST:
            return Piece(asked=asked, content=manifest[asked.offset : asked.offset + MAX_PIECE_BYTES])
        if asked.file not in files:
            return Piece(asked=asked, content=None)
        try:
            with (folder / asked.file).open("rb") as file:
                file.seek(asked.offset)
                return Piece(asked=asked, content=file.read(MAX_PIECE_BYTES))
        except OSError:
            return Piece(asked=asked, content=None)

    def attend(self, peer: bytes, presence: Presence, now: float) -> None:
        self._workers[peer] = presence, now

    def present(self, now: float) -> list[Presence]:
        self._workers = {peer: each for peer, each in self._workers.items() if now - each[1] < WORKER_SILENCE_SECONDS}
        return [presence for presence, _ in self._workers.values()]

    def holders(self, job: Job, now: float) -> int:
        return sum(job.recipe in presence.recipes for presence in self.present(now))

    def all_hold(self, job: Job, now: float) -> bool:
        return 0 < self.holders(job, now) == len(self._workers)

    def failure(self, job: Job, now: float) -> str | None:
        return next((each.failures[job.recipe] for each in self.present(now) if job.recipe in each.failures), None)

    def require(self, job: Job, now: float) -> None:
        if not self.all_hold(job, now):
            message = f"{self.holders(job, now)} of {len(self._workers)} workers have confirmed job {job.number}"
            raise CommandRefusedError("not_prepared", ": ".join(filter(None, [message, self.failure(job, now)])))
