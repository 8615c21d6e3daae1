"""The recipes that a worker is ready to inspect with. The next is loaded while the web runs."""

import gc
import logging
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from threading import Thread

from acquisition.errors import InputError
from acquisition.stream.messages import Presence
from inspector.config import LineConfig
from inspector.detectors.base import Detector
from inspector.recipe.library import Library
from inspector.recipe.store import recipe_hash
from inspector.worker.fetching import fetched

RETRY_SECONDS = 5.0

log = logging.getLogger(__name__)


class Shelf:
    """Its dictionaries are replaced and never changed, so any thread may read them."""

    def __init__(self, config: LineConfig, load: Callable[[Path], Detector]) -> None:
        self.detectors: dict[str, Detector] = {}
        self._config, self._load = config, load
        self._failures: dict[str, tuple[str, float]] = {}
        self._loading: Thread | None = None
        if config.recipe.exists():  # a worker on a host of its own may have none
            self.detectors = {recipe_hash(config.recipe): load(config.recipe)}

    @property
    def presence(self) -> Presence:
        failures = {recipe: cause[:300] for recipe, (cause, _) in self._failures.items()}
        return Presence(recipes=list(self.detectors), failures=failures)

    def want(self, recipes: Sequence[str]) -> None:
        if self._loading and self._loading.is_alive():
            return
        if self.detectors.keys() - set(recipes):
            gc.unfreeze()  # a recipe and its later stages hold each other, so only a collection frees them
        self.detectors = {recipe: detector for recipe, detector in self.detectors.items() if recipe in recipes}
        self._failures = {recipe: failure for recipe, failure in self._failures.items() if recipe in recipes}
        for recipe in recipes:
            if recipe not in self.detectors and time.monotonic() >= self._failures.get(recipe, ("", 0))[1]:
                self._loading = Thread(target=self._add, args=[recipe], daemon=True)
                self._loading.start()
                return

    def _add(self, recipe: str) -> None:
        try:
            folder = Library(self._config).find(recipe) or fetched(self._config, recipe)
            self.detectors = self.detectors | {recipe: self._load(folder)}
        except Exception as error:  # noqa: BLE001 - the job that is running must go on
            cause = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
            if recipe not in self._failures:
                log.warning("cannot load recipe %s: %s", recipe[:12], cause)
            self._failures = self._failures | {recipe: (cause, time.monotonic() + RETRY_SECONDS)}
        else:
            self._failures = {other: failure for other, failure in self._failures.items() if other != recipe}
            gc.collect()
            gc.freeze()
            log.info("ready with recipe %s", recipe[:12])
