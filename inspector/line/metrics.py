"""The line service's Prometheus metrics."""

from collections.abc import Iterator
from itertools import product
from typing import get_args

from prometheus_client import Counter, Gauge, Histogram, Metric
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.registry import Collector

from acquisition.metrics import SECONDS_BUCKETS, Vitals
from acquisition.patch import INKS, Kind
from inspector.line.line import Line
from inspector.outputs.events import (
    DefectEvent,
    DensityEvent,
    Event,
    Fault,
    Priority,
    ResultEvent,
    StateEvent,
    StatusEvent,
)
from inspector.plant import Action
from inspector.store.writer import Store


class LineMetrics(Collector):
    """An output. A scrape sees the account as it was at the latest status, so its numbers add up."""

    def __init__(self, line: Line, store: Store, registry: Vitals) -> None:
        self._account, self._line, self._space = line.account, line, store.space
        self._store, self._vitals = store, registry
        self._state: StateEvent | None = None
        self._results = Counter("inspector_line_results", "For the controller.", ["action", "late"], registry=registry)
        self._snapshot: list[Metric] = []
        self._defects = Counter("inspector_line_defects", "Defects opened.", ["ink", "kind"], registry=registry)
        self._latency = Histogram(
            "inspector_line_latency_seconds",
            "From a capture's last flash to an inspected patch's result.",
            buckets=SECONDS_BUCKETS,
            registry=registry,
        )
        self._ink_change = Gauge(
            "inspector_line_ink_change_ratio",
            "Against the good prints, as a share of solid, in the camera's strip that is furthest off.",
            ["camera", "ink"],
            registry=registry,
        )
        self._delta_e = Gauge(
            "inspector_line_delta_e",
            "CIE76, of the camera's worst strip.",
            ["camera"],
            registry=registry,
        )
        self._register = Gauge(
            "inspector_line_register_meters",
            "How far an ink lies from the others, in the camera's strip that is furthest off.",
            ["camera", "ink", "axis"],
            registry=registry,
        )
        self._commits = Histogram(
            "inspector_store_commit_seconds", "To write one batch.", buckets=SECONDS_BUCKETS, registry=registry
        )
        self._faults = Counter(
            "inspector_line_faults", "Faults begun, since one may end between scrapes.", ["reason"], registry=registry
        )
        # From 0, or `increase` would miss the first of each.
        for labels in product([*INKS, "none"], get_args(Kind)):
            self._defects.labels(*labels)
        for labels in product(get_args(Action)[1:], ("true", "false")):
            self._results.labels(*labels)
        for fault in get_args(Fault):
            self._faults.labels(fault)
        registry.register(self)

    def collect(self) -> list[Metric]:
        return self._snapshot

    def publish(self, event: Event) -> None:
        if isinstance(event, DefectEvent) and event.opened:
            self._defects.labels(event.ink or "none", event.kind).inc()
        elif isinstance(event, ResultEvent):
            self._results.labels(event.action, str(event.late).lower()).inc()
        elif isinstance(event, StateEvent):
            for fault in set(event.faults) - set(self._state.faults if self._state else ()):
                self._faults.labels(fault).inc()
            self._state = event
            idle = ["setup"] * event.setup + ["watch_only"] * event.watch_only
            self._vitals.beat(" ".join([*event.faults, *idle]))
        elif isinstance(event, DensityEvent):
            self._show_density(event)
        elif isinstance(event, StatusEvent):
            self._snapshot = [*self._families(event), *self._of_the_plant()]
            while self._account.recent_latencies_seconds:
                self._latency.observe(max(self._account.recent_latencies_seconds.pop(), 0))
            while self._store.recent_commits_seconds:
                self._commits.observe(self._store.recent_commits_seconds.pop())

    def close(self) -> None:
        pass

    def _show_density(self, event: DensityEvent) -> None:
        for camera in {strip.camera for strip in event.strips}:
            own = [strip for strip in event.strips if strip.camera == camera]
            for ink in INKS:
                self._ink_change.labels(camera, ink).set(max((strip.change[ink] for strip in own), key=abs))
                registers = [strip.register_mm[ink] for strip in own if ink in strip.register_mm]
                for axis, offsets in zip("xy", zip(*registers, strict=True), strict=False):
                    self._register.labels(camera, ink, axis).set(max(offsets, key=abs) / 1000)
            if own[0].delta_e is not None:
                self._delta_e.labels(camera).set(max(strip.delta_e or 0 for strip in own))

    def _families(self, status: StatusEvent) -> Iterator[Metric]:
        account = self._account
        settled_m2 = {state: area for state, area in status.area_m2.items() if state != "pending"}
        for name, meaning, label, values in (
            ("patches_captured", "Patches that cameras announced.", "camera", account.captured),
            ("patches_inspected", "Patches found good or defective.", "camera", account.inspected),
            ("area_square_meters", "Web with a result.", "state", settled_m2),
        ):
            family = CounterMetricFamily(f"inspector_line_{name}", meaning, labels=[label])
            for key, value in values.items():
                family.add_metric([key], value)
            yield family
        family = CounterMetricFamily(
            "inspector_line_patches_uninspected", "Patches that were not inspected.", labels=["camera", "cause"]
        )
        overloads = {(camera, cause): 0 for camera in account.captured for cause in ("deadline", "queue_full")}
        for camera_and_cause, patches in {**overloads, **account.uninspected}.items():
            family.add_metric(camera_and_cause, patches)
        yield family
        yield CounterMetricFamily(
            "inspector_line_duplicates", "Entries that came again or too late.", account.duplicates
        )
        yield GaugeMetricFamily("inspector_line_pending_patches", "Patches without a result.", status.patches_pending)
        if status.cleared_mm is not None:
            yield GaugeMetricFamily("inspector_line_cleared_meters", "The cleared position.", status.cleared_mm / 1000)

    def _of_the_plant(self) -> Iterator[Metric]:
        if state := self._state:
            faults = GaugeMetricFamily("inspector_line_fault", "1 while the controller is told so.", labels=["reason"])
            for fault in get_args(Fault):
                faults.add_metric([fault], fault in state.faults)
            yield faults
            yield GaugeMetricFamily("inspector_line_ready", "1 while the line protects the web.", state.ready)
            yield GaugeMetricFamily("inspector_line_watch_only", "1 while it marks nothing.", state.watch_only)
            yield GaugeMetricFamily("inspector_line_setup", "1 during make-ready.", state.setup)
            speed = state.speed_mm_per_second / 1000
            yield GaugeMetricFamily("inspector_line_speed_meters_per_second", "Of the web.", speed)
        alarms = GaugeMetricFamily("inspector_line_active_alarms", "Shelved ones included.", labels=["priority"])
        for priority in get_args(Priority):
            alarms.add_metric([priority], sum(a.active and a.priority == priority for a in self._line.alarms.open))
        yield alarms
        yield GaugeMetricFamily("inspector_store_free_bytes", "On the store's disk.", self._space.free_bytes)
        yield GaugeMetricFamily("inspector_store_crop_bytes", "Of all crops in the store.", self._space.crop_bytes)
