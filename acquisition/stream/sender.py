"""A camera's end of the stream: patches out to workers, results on to the line service."""

import logging
import time
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from prometheus_client import CollectorRegistry, Metric
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.registry import Collector

from acquisition.patch import Patch, Place
from acquisition.stream.access import Keys
from acquisition.stream.channel import Network
from acquisition.stream.dispatcher import Dispatcher
from acquisition.stream.messages import Borrow, Credit, Glance, Receipt, Trigger, Verdict
from acquisition.stream.outbox import Outbox
from acquisition.stream.settings import CameraAddresses, StreamLimits
from acquisition.stream.showcase import Showcase, Shown
from acquisition.stream.socket_thread import SocketThread

FLUSH_SECONDS = 3.0  # how long a stopping camera waits for the line service's last receipt

log = logging.getLogger(__name__)


class Source(NamedTuple):
    camera: str
    addresses: CameraAddresses
    limits: StreamLimits
    keys: Keys | None = None


class PatchSender(SocketThread[Callable[[float], None]], Collector):
    """Leaving its `with` block waits up to `drain_seconds` for verdicts, and reports the rest as uninspected."""

    def __init__(self, source: Source, network: Network, registry: CollectorRegistry) -> None:
        super().__init__(network)
        self.orders: Receipt | None = None  # the latest; a camera does not start without
        self._source = source
        self._workers = network.listen(source.addresses.patches, f"the patches of camera {source.camera}")
        self._line = network.connect(source.addresses.reports)
        start = time.time_ns() // 1000
        self._outbox = Outbox(source.camera, start, self._line.send)
        self._dispatcher = Dispatcher(start, source.limits, self._workers.send, self._outbox.add)
        self._showcase = Showcase()
        self._drain_until: float | None = None
        self._flush_until: float | None = None
        registry.register(self)

    @property
    def workers(self) -> int:
        return self._dispatcher.workers

    @property
    def pending(self) -> int:
        return self._dispatcher.pending

    def tell(self, acquiring: bool, trigger: Trigger | None) -> None:
        """It goes with the next report."""
        self._outbox.acquiring, self._outbox.trigger = acquiring, trigger

    def send(self, patches: Sequence[Patch], taken_at: float, frame_y_px: float | None = None) -> None:
        """One capture's patches, whose planes must never change."""
        self._hand_over(lambda now: self._dispatcher.admit(patches, taken_at, frame_y_px, now))

    def show(self, capture: Shown) -> None:
        self._hand_over(lambda _: self._showcase.show(capture))

    def send_void(self, places: Sequence[Place], cause: str) -> None:
        taken_at = time.time()
        self._hand_over(lambda _: self._dispatcher.admit_void(places, cause, taken_at))
        self._hand_over(lambda _: self._showcase.show(None))

    def collect(self) -> Iterator[Metric]:
        dispatcher, outbox = self._dispatcher, self._outbox
        for family, name, meaning, value in (
            (CounterMetricFamily, "patches", "Patches captured, void ones included.", dispatcher.captured),
            (CounterMetricFamily, "resends", "Patches offered to a further worker.", dispatcher.resent),
            (CounterMetricFamily, "duplicates", "Verdicts for patches that had a result.", dispatcher.duplicates),
            (CounterMetricFamily, "entries_dropped", "Entries pushed out of the full outbox.", outbox.dropped),
            (GaugeMetricFamily, "pending_patches", "Patches without a result.", dispatcher.pending),
            (GaugeMetricFamily, "outbox_entries", "Entries that the line service has not committed.", len(outbox)),
            (GaugeMetricFamily, "workers", "Workers that are in touch.", dispatcher.workers),
        ):
            metric = family(f"inspector_camera_{name}", meaning, labels=["camera"])
            metric.add_metric([self._source.camera], value)
            yield metric

    def _heartbeat(self) -> None:
        self._workers.mend()
        self._line.mend()
        self._outbox.heartbeat()
        self._showcase.tidy()

    def _step(self, items: list[Callable[[float], None]], now: float) -> None:
        for _, message, _ in self._line.receive():
            if isinstance(message, Receipt):
                self._outbox.on_receipt(message, now)
                self._dispatcher.legs, self.orders = message.legs, message
            else:
                self._line.refuse(message)
        for admit in items:
            admit(now)
        for peer, message, _ in self._workers.receive():
            if isinstance(message, Credit):
                self._dispatcher.on_credit(peer, message, now)
            elif isinstance(message, Verdict):
                self._dispatcher.on_verdict(peer, message, now)
            elif isinstance(message, Glance | Borrow):
                if answer := self._showcase.answer(message):
                    self._workers.send(answer, peer=peer)
            else:
                self._workers.refuse(message)
        self._dispatcher.step(now)
        self._outbox.step(now)

    def _finished(self, now: float) -> bool:
        self._drain_until = self._drain_until or now + self._source.limits.drain_seconds
        if self._dispatcher.pending and now < self._drain_until:
            return False
        self._dispatcher.abandon()
        self._flush_until = self._flush_until or now + FLUSH_SECONDS
        if self._outbox and now >= self._flush_until:
            log.warning("the line service did not confirm the last %d entries", len(self._outbox))
            return True
        return not self._outbox
