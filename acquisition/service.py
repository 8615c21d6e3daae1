"""The acquisition process: one camera's captures into the stream."""

import logging
import time
from collections.abc import Callable
from threading import Event

from prometheus_client import CollectorRegistry, Counter, Gauge

from acquisition.captures import Capture, Captures, VoidCapture, open_captures
from acquisition.lifecycle import RareWarnings, stop_on_signals
from acquisition.metrics import serve_metrics
from acquisition.settings import RigSettings
from acquisition.stream.channel import Network
from acquisition.stream.sender import PatchSender, Source

_POLL_SECONDS = 0.1
_PATIENCE_SECONDS = 3.0

log = logging.getLogger(__name__)


class _Metrics:
    def __init__(self, registry: CollectorRegistry, camera: str) -> None:
        self._camera = camera
        self._made = Counter("inspector_camera_captures", "By outcome.", ["camera", "outcome"], registry=registry)
        self._made.labels(camera, "whole")
        lost = Counter("inspector_camera_frames_lost", "Frames that did not arrive.", ["camera"], registry=registry)
        self._lost, self._frames_lost = lost.labels(camera), 0
        self._latest = Gauge(
            "inspector_camera_last_capture_timestamp_seconds", "When it last captured.", ["camera"], registry=registry
        )

    def count(self, capture: Capture | VoidCapture | None, frames_lost: int) -> None:
        self._lost.inc(frames_lost - self._frames_lost)
        self._frames_lost = frames_lost
        if capture:
            self._latest.labels(self._camera).set(time.time())
            self._made.labels(self._camera, capture.cause if isinstance(capture, VoidCapture) else "whole").inc()


def _acquire(captures: Captures, sender: PatchSender, metrics: _Metrics, stop: Event) -> None:
    before = sender.orders
    try:
        while not stop.is_set():
            sender.check()
            if (orders := sender.orders) and before and orders.origins != before.origins:
                captures.start_over()
            before = orders
            capture = captures.poll(_POLL_SECONDS)
            sender.tell(True, captures.trigger)
            metrics.count(capture, captures.frames_lost)
            if isinstance(capture, VoidCapture):
                sender.send_void(capture.places, capture.cause)
            elif capture:
                sender.send(capture.patches(), capture.taken_at, capture.frame_y_px)
    finally:
        sender.tell(False, captures.trigger)


def run_acquisition(rig: RigSettings, source: Source, on_ready: Callable[[], None] = lambda: None) -> None:
    """Until SIGINT or SIGTERM. Raises `CameraLostError`, once the patches that it holds have their results."""
    with (
        stop_on_signals() as stop,
        serve_metrics(source.addresses.metrics) as registry,
        Network(registry, source.keys) as network,
        PatchSender(source, network, registry) as sender,
    ):
        metrics, warnings, began_at = _Metrics(registry, source.camera), RareWarnings(log), time.monotonic()
        while sender.orders is None:
            if stop.is_set():
                return
            if time.monotonic() - began_at > _PATIENCE_SECONDS:
                warnings.warn(f"waiting for the line service at {source.addresses.reports}")
            sender.check()
            time.sleep(_POLL_SECONDS / 10)
        with open_captures(rig, source.camera, sender.orders.near_px) as captures:
            log.info("acquiring")
            on_ready()
            _acquire(captures, sender, metrics, stop)
