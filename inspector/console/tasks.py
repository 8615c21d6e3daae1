"""Making a version of a job: `python -m inspector.console.tasks`. It reads an order, and writes news as JSON lines."""

import logging
import os
import shutil
import sys
import threading
import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TypeVar

from acquisition.errors import InputError
from inspector.console.cameras import prints_a_camera, take_prints
from inspector.console.orders import Adjust, News, Order, Teach
from inspector.recipe import revising
from inspector.recipe.comparison_teaching import Located
from inspector.recipe.effects import measure_effect, patches_of
from inspector.recipe.labels import Labelled
from inspector.recipe.library import Library, Version
from inspector.recipe.loading import Recipe
from inspector.recipe.store import BACKBONE_FILE, read_manifest, recipe_hash
from inspector.recipe.teaching import Lesson, teach
from inspector.store import queries
from inspector.store.reader import reading

T = TypeVar("T")

LEAST_GOLDEN = 6  # captures in a row
SECOND_STAGE_SECONDS = 3600.0  # a trial has time for every finding


def _tell(news: News) -> None:
    print(news.model_dump_json(), flush=True)


def _track(steps: Sequence[T], title: str, /) -> Iterable[T]:
    for done, step in enumerate(steps):
        _tell(News(step=title, share=done / len(steps)))
        yield step


class _Warnings(logging.Handler):
    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self.texts: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        self.texts.append(record.getMessage())


class _Task:
    def __init__(self, order: Order, scratch: Path) -> None:
        self._order, self._config, self._library = order, order.config, Library(order.config)
        self._new_prints = scratch / "good"
        # A line's host may have no network, but it has a recipe.
        self._weights = next(filter(Path.exists, (f / BACKBONE_FILE for f in self._library.configured.values())), None)
        self.out = self._library.own_folder(order.job, order.version)

    def run(self) -> Version:
        order, request, engine = self._order, self._order.request, self._config.workers.engine
        if isinstance(request, Teach):
            what, parent, before = self._teach(request), None, None
            patches, labels = self._patches(self._recipe(self.out)), list[Labelled]()
        else:
            parent, before = request.version, self._recipe(self._library.recipe_folder(order.job, request.version))
            revising.settings_of(before)
            running, kept = self._library.find(order.running or ""), self._prints_of(before.folder)
            if running and self._prints_of(running) == kept and not kept.exists():
                take_prints(self._config, self._new_prints, _track)
            patches, labels = self._patches(before), self._labels()
            if isinstance(request, Adjust):
                revising.adjust(before, self.out, request.false_alarms, request.min_size_mm, request.zones, patches)
                what = "Sensitivity and zones"
            elif patches:
                revising.retrain(before, self.out, labels, patches, engine, _track, self._weights)
                what = f"Retrained from {len(labels)} labelled defects"
            else:
                raise InputError("retraining needs good prints of this job; do it while the job is running")
        effect = measure_effect(before, self._recipe(self.out), patches, labels, _track) if patches or labels else None
        if self._new_prints.exists():
            shutil.rmtree(self._prints_of(self.out), ignore_errors=True)
            self._new_prints.rename(self._prints_of(self.out))
        made = {"made_at": time.time(), "who": order.who, "what": what, "parent": parent, "effect": effect}
        return Version.model_validate({"number": order.version, "recipe": recipe_hash(self.out)} | made)

    def _teach(self, request: Teach) -> str:
        if not request.from_design and request.method == "cascade" and prints_a_camera(self._config.rig) < LEAST_GOLDEN:
            raise InputError("this line is too wide for a golden print from the web; upload the design")
        if request.from_web:
            take_prints(self._config, self._new_prints, _track)
        lesson = Lesson(
            design=self._library.design_file(self._order.job) if request.from_design else None,
            good=self._new_prints if request.from_web else None,
            method=request.method,
            weights=self._weights,
            engine=self._config.workers.engine,
            um_per_px=self._config.rig.um_per_px,
            profile=self._config.profile,
            comparison_only=request.comparison_only,
        )
        _tell(News(step="Teaching"))
        if mismatch := teach(lesson, self.out, _track).optics.mismatch("CMYK", None):
            raise InputError(f"each capture {mismatch}; give a CMYK or RGB design, or teach from the web too")
        sources = ["the design"] * request.from_design + ["the web"] * request.from_web
        return f"Taught from {' and '.join(sources)}"

    def _prints_of(self, recipe: Path) -> Path:
        return self._library.good_prints(self._order.job, recipe)

    def _recipe(self, folder: Path) -> Recipe:
        return Recipe(folder, self._config.workers.engine, second_stage_seconds=SECOND_STAGE_SECONDS)

    def _patches(self, recipe: Recipe) -> list[Located]:
        prints = next(filter(Path.exists, [self._new_prints, self._prints_of(recipe.folder)]), None)
        _tell(News(step="Placing prints on the design"))
        return patches_of(prints, recipe) if prints else []

    def _labels(self) -> list[Labelled]:
        job, mm_per_px = self._order.job, self._config.rig.um_per_px / 1000
        versions = self._library.card(job).versions
        settings = {v.recipe: read_manifest(self._library.recipe_folder(job, v.number)).comparison for v in versions}
        with reading(self._config.store.path) as database:
            rows = queries.labelled(database, list(settings))
        return [
            Labelled(label == "real", found_with, peak, size_px * mm_per_px, (x_mm, y_mm), crop)
            for label, recipe, peak, x_mm, y_mm, crop, size_px in rows
            if (found_with := settings[recipe])
        ]


def _end_with_the_console() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


def main() -> None:
    os.nice(19)  # inspection comes first
    order, warnings = Order.model_validate_json(sys.stdin.buffer.readline()), _Warnings()
    threading.Thread(target=_end_with_the_console, daemon=True).start()
    logging.getLogger("inspector").addHandler(warnings)
    library = Library(order.config)

    def without_paths(text: str) -> str:
        text = text.replace(str(library.design_file(order.job)), library.card(order.job).design or "the design")
        return text.replace(f"{order.scratch}/good/", "print ").replace(f"{library.folder}/", "")

    try:
        version = _Task(order, order.scratch).run()
    except InputError as error:
        _tell(News(error=without_paths(str(error))))
    else:
        _tell(News(version=version.model_copy(update={"warnings": list(map(without_paths, warnings.texts))})))


if __name__ == "__main__":
    main()
