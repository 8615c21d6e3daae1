"""A line's jobs: the config's recipes, and the jobs and versions that were made at the console."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Literal

from pydantic import Field, ValidationError

from acquisition.errors import InputError, naming_the_file
from acquisition.models import Model, explain
from inspector.config import FIRST_JOB, LineConfig
from inspector.recipe.store import DESIGN_FILE, read_manifest, recipe_hash

CARD = "job.json"
FROM_THE_CONFIG = 0  # the version that is the config's own folder
FIRST_OWN_JOB = 101


class Outcome(Model):
    """What one recipe makes of the same prints and labelled defects."""

    injected_found: int
    reports_on_prints: int
    real_kept: int
    false_kept: int


class Effect(Model):
    patches: int
    injected: int
    real: int
    false: int
    before: Outcome | None  # of the version that it was made from
    after: Outcome


class Version(Model):
    number: int
    recipe: str  # its hash
    made_at: float | None = None
    who: str = ""
    what: str = ""
    parent: int | None = None
    activated: bool = False  # at some time
    warnings: list[str] = Field(default_factory=list)
    effect: Effect | None = None


class Card(Model):
    """It is stored: a change needs defaults, or a new format."""

    format: Literal[1] = 1
    name: str
    note: str = ""
    design: str | None = None  # the uploaded file's name
    active: int | None = None
    config_recipe: str | None = None  # what the config's folder held when `active` was chosen
    last_version: int = 0
    versions: list[Version] = Field(default_factory=list)

    def version(self, number: int | None) -> Version:
        for version in self.versions:
            if version.number == number:
                return version
        raise InputError(f"{self.name} has no {'active version' if number is None else f'version {number}'}")

    def with_active(self, number: int) -> dict[str, object]:
        """The changes that make it so."""
        versions = [v.model_copy(update={"activated": v.activated or v.number == number}) for v in self.versions]
        return {"active": number, "versions": versions}


class Library:
    """Only the console writes it."""

    def __init__(self, config: LineConfig) -> None:
        self.folder, self.configured = config.library, {FIRST_JOB: config.recipe, **config.jobs}

    @property
    def numbers(self) -> list[int]:
        own = (int(card.parent.name) for card in self.folder.glob(f"*/{CARD}") if card.parent.name.isdecimal())
        return sorted({*self.configured, *own})

    def card(self, job: int) -> Card:
        """A recipe that was taught anew into the config's folder outranks what was made from the one before."""
        path, configured = self.folder / str(job) / CARD, self.configured.get(job)
        if not (configured or path.exists()):
            raise InputError(f"the line has no job {job}")
        try:
            with naming_the_file(path):
                card = Card.model_validate_json(path.read_bytes()) if path.exists() else Card(name="")
        except ValidationError as error:
            raise InputError(f"{path}: damaged, or from a later release: {explain(error)}") from error
        versions = [version for version in card.versions if version.number != FROM_THE_CONFIG]
        if configured is None:
            return card.model_copy(update={"versions": versions, "active": card.active or None})
        own = Version(number=FROM_THE_CONFIG, recipe=recipe_hash(configured), what="From the config")
        active = card.active if card.config_recipe == own.recipe else FROM_THE_CONFIG
        changes = {"name": card.name or configured.name, "versions": [own, *versions], "config_recipe": own.recipe}
        return card.model_copy(update=changes | {"active": active})

    def recipe_folder(self, job: int, version: int | None = None) -> Path:
        """Without a version, the active one's."""
        card = self.card(job)
        number = card.version(card.active if version is None else version).number
        return self.configured[job] if number == FROM_THE_CONFIG else self.own_folder(job, number)

    def own_folder(self, job: int, version: int) -> Path:
        return self.folder / str(job) / f"v{version}"

    def good_prints(self, job: int, recipe: Path) -> Path:
        """Versions with the same design share them."""
        return self.folder / str(job) / f"good-{read_manifest(recipe).files.get(DESIGN_FILE, 'texture')[:12]}"

    def design_file(self, job: int) -> Path:
        return self.folder / str(job) / "design"

    def find(self, recipe: str) -> Path | None:
        """By its hash."""
        for folder in [*self.configured.values(), *self.folder.glob("*/v*")]:
            with suppress(InputError):
                if recipe_hash(folder) == recipe:
                    return folder
        return None

    def save(self, job: int, card: Card) -> None:
        path = self.folder / str(job) / CARD
        with naming_the_file(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            with (fresh := path.with_suffix(".part")).open("w", encoding="utf-8") as file:
                file.write(card.model_dump_json(indent=2))
                file.flush()
                os.fsync(file.fileno())
            fresh.replace(path)
