"""A worker's Prometheus metrics."""

import sys
from collections.abc import Iterator

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, Metric
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from acquisition.metrics import SECONDS_BUCKETS
from acquisition.stream.messages import Verdict
from inspector.detectors.cascade import CascadeDetector
from inspector.worker.receiver import PatchReceiver
from inspector.worker.shelf import Shelf


class WorkerMetrics(Collector):
    def __init__(self, registry: CollectorRegistry, receiver: PatchReceiver, shelf: Shelf) -> None:
        self._shelf = shelf
        self._patches = Counter("inspector_worker_patches", "Patches judged.", ["outcome"], registry=registry)
        for outcome in ("good", "defective", "no_score", "detector_error"):
            self._patches.labels(outcome)
        self._batch, self._wait, self._second_stage = (
            Histogram(f"inspector_worker_{name}_seconds", meaning, buckets=SECONDS_BUCKETS, registry=registry)
            for name, meaning in (
                ("batch", "The detector's time a batch."),
                ("wait", "From a patch's arrival until its batch begins."),
                ("second_stage", "Its part of a batch's time, if it had work."),
            )
        )
        waiting = Gauge("inspector_worker_waiting_patches", "Patches that wait for the detector.", registry=registry)
        waiting.set_function(lambda: len(receiver.inbox))
        credit = Gauge("inspector_worker_credit_patches", "The credit that each camera has.", registry=registry)
        credit.set_function(lambda: receiver.credit)
        self._borderline = Counter(
            "inspector_worker_borderline_findings", "Left to the second stage.", ["outcome"], registry=registry
        )
        registry.register(self)

    def count(self, verdicts: list[Verdict], seconds: float, waits_seconds: list[float]) -> None:
        self._batch.observe(seconds)
        for detector in self._shelf.detectors.values():
            if isinstance(detector, CascadeDetector) and detector.outcomes:
                self._second_stage.observe(detector.second_stage_seconds)
                while detector.outcomes:
                    outcome, findings = detector.outcomes.popitem()
                    self._borderline.labels(outcome).inc(findings)
        for verdict, wait_seconds in zip(verdicts, waits_seconds, strict=True):
            self._patches.labels(verdict.uninspected or ("defective" if verdict.findings else "good")).inc()
            self._wait.observe(wait_seconds)

    def collect(self) -> Iterator[Metric]:
        """Of the GPUs that this process uses. Asking about another would open it."""
        cuda = getattr(sys.modules.get("torch"), "cuda", None)
        if cuda is None or not cuda.is_initialized():
            return
        used = GaugeMetricFamily("inspector_worker_gpu_memory_used_bytes", "By all processes.", labels=["gpu"])
        total = GaugeMetricFamily("inspector_worker_gpu_memory_bytes", "All that the GPU has.", labels=["gpu"])
        for gpu in filter(cuda.memory_reserved, range(cuda.device_count())):
            free_bytes, total_bytes = cuda.mem_get_info(gpu)
            used.add_metric([str(gpu)], total_bytes - free_bytes)
            total.add_metric([str(gpu)], total_bytes)
        yield from (used, total)
