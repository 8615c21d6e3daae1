"""The worker process: batches of patches through a detector."""

import faulthandler
import gc
import logging
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from acquisition.errors import InputError
from acquisition.lifecycle import stop_on_signals
from acquisition.metrics import serve_metrics
from acquisition.stream.channel import Network
from inspector.config import LineConfig
from inspector.detectors.base import Detector
from inspector.recipe.loading import Recipe
from inspector.worker.inbox import Task
from inspector.worker.metrics import WorkerMetrics
from inspector.worker.receiver import Answer, PatchReceiver
from inspector.worker.shelf import Shelf
from inspector.worker.verdicts import judge, uninspected

# A hung call or a broken GPU context is only mended by a new process.
STUCK_SECONDS = 120.0
MAX_ERRORS_IN_A_ROW = 100

_POLL_SECONDS = 0.1

log = logging.getLogger(__name__)


def _load_detector(config: LineConfig, index: int, folder: Path) -> Detector:
    workers = config.workers
    recipe = Recipe(folder, workers.engine, workers.threads_each, index, workers.second_stage_seconds)
    return recipe.ready_detector((config.rig.um_per_px, config.rig.um_per_px))


def _judged(shelf: Shelf, batch: list[Task]) -> list[Answer]:
    """Where a job changes, a batch has two recipes."""
    answers: list[Answer] = []
    for recipe in dict.fromkeys(task.offer.recipe for task in batch):
        tasks, detector = [task for task in batch if task.offer.recipe == recipe], shelf.detectors.get(recipe)
        verdicts = (
            judge(detector, tasks) if detector else [uninspected(each.offer, "recipe_mismatch") for each in tasks]
        )
        answers += [(task.camera, verdict) for task, verdict in zip(tasks, verdicts, strict=True)]
    return answers


def run_worker(
    config: LineConfig,
    index: int = 0,
    on_ready: Callable[[], None] = lambda: None,
    load_detector: Callable[[LineConfig, int, Path], Detector] = _load_detector,
) -> None:
    """Until SIGINT or SIGTERM. Each worker on a host needs its own `index`, which picks its metrics port."""
    stuck_seconds = STUCK_SECONDS + config.deadline_seconds
    with serve_metrics(config.worker_metrics_address(index), stuck_seconds) as registry:
        shelf = Shelf(config, partial(load_detector, config, index))
        cameras = [config.camera_addresses(name).patches for name in config.camera_names]
        with (
            stop_on_signals() as stop,
            Network(registry, config.read_keys()) as network,
            PatchReceiver(network, cameras, config.reports_address, shelf) as receiver,
        ):
            metrics = WorkerMetrics(registry, receiver, shelf)
            log.info("ready")
            gc.freeze()  # else each full collection walks all of torch, and holds up a batch
            on_ready()
            errors_in_a_row = 0
            while not stop.is_set():
                receiver.check()
                registry.beat(receiver.problem)
                batch = receiver.inbox.take(receiver.batch_size or 1, config.workers.batch_wait_seconds, _POLL_SECONDS)
                if not batch:
                    continue
                began_at = time.monotonic()
                faulthandler.dump_traceback_later(stuck_seconds, exit=True)
                answers = _judged(shelf, batch)
                faulthandler.cancel_dump_traceback_later()
                seconds = time.monotonic() - began_at
                receiver.answer(answers, seconds)
                verdicts = [verdict for _, verdict in answers]
                metrics.count(verdicts, seconds, [began_at - task.arrived_at for task in batch])
                all_failed = all(verdict.uninspected == "detector_error" for verdict in verdicts)
                errors_in_a_row = errors_in_a_row + len(batch) if all_failed else 0
                if errors_in_a_row >= MAX_ERRORS_IN_A_ROW:
                    raise InputError(f"the detector failed on {errors_in_a_row} patches in a row")
