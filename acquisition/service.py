"""The acquisition process: one camera's captures into the stream."""

import logging
import time
from collections.abc import Callable
from contextlib import closing, nullcontext
from threading import Event

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram

from acquisition.captures import Capture, Captures, VoidCapture, open_captures
from acquisition.lifecycle import RareWarnings, stop_on_signals
from acquisition.metrics import SECONDS_BUCKETS, Vitals, serve_metrics
from acquisition.patch import Box
from acquisition.recording import REPLAYED, AlarmRecorder
from acquisition.settings import RecordingSettings, RigSettings
from acquisition.stream.channel import Network
from acquisition.stream.sender import PatchSender, Source
from acquisition.stream.showcase import Shown

_POLL_SECONDS = 0.1
_PATIENCE_SECONDS = 3.0
_REPLAY_PATCHES = 16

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
        self._brightness = Gauge(
            "inspector_camera_flash_brightness_ratio",
            "The brightest 1 % of the latest capture, as a share of full scale.",
            ["camera", "band"],
            registry=registry,
        )
        self._sharpness = Gauge(
            "inspector_camera_sharpness_ratio", "The finest detail against the next.", ["camera"], registry=registry
        )
        self._seconds = Histogram(
            "inspector_camera_capture_seconds",
            "From a capture's last flash until its patches are ready to send.",
            ["camera"],
            buckets=SECONDS_BUCKETS,
            registry=registry,
        ).labels(camera)

    def count(self, capture: Capture | VoidCapture | None, captures: Captures) -> None:
        self._lost.inc(captures.frames_lost - self._frames_lost)
        self._frames_lost = captures.frames_lost
        if capture:
            self._latest.labels(self._camera).set(time.time())
            self._made.labels(self._camera, capture.cause if isinstance(capture, VoidCapture) else "whole").inc()
            for band, brightness in enumerate(captures.maker.brightness):
                self._brightness.labels(self._camera, band).set(brightness)
        if isinstance(capture, Capture):
            self._seconds.observe(max(time.time() - capture.taken_at, 0))
            self._sharpness.labels(self._camera).set(captures.maker.sharpness)


def _acquire(
    captures: Captures,
    sender: PatchSender,
    metrics: _Metrics,
    vitals: Vitals,
    recorder: AlarmRecorder | None,
    stop: Event,
) -> None:
    before = sender.orders
    try:
        while not stop.is_set():
            sender.check()
            vitals.beat(
                REPLAYED if captures.replay and captures.replay.ended else "" if sender.workers else "no_worker"
            )
            if (orders := sender.orders) and before and orders.origins != before.origins:
                captures.maker.starts_over = True
            if recorder:
                if orders and before and orders.last_alarm != before.last_alarm:
                    recorder.on_alarm(orders.last_alarm)
                recorder.step()
            before = orders
            if captures.replay and sender.pending > _REPLAY_PATCHES:
                time.sleep(_POLL_SECONDS / 10)
                continue
            capture = captures.poll(_POLL_SECONDS)
            sender.tell(True, captures.maker.trigger)
            if isinstance(capture, VoidCapture):
                sender.send_void(capture.places, capture.cause)
            elif capture:
                sender.send(capture.patches(), capture.taken_at, capture.frame_y_px)
                _, rows, columns = capture.planes.shape
                sender.show(Shown(capture.planes, Box(capture.x_px, capture.y_px, columns, rows), capture.taken_at))
            metrics.count(capture, captures)
    finally:
        sender.tell(False, captures.maker.trigger)


def run_acquisition(
    rig: RigSettings, source: Source, recording: RecordingSettings | None, on_ready: Callable[[], None] = lambda: None
) -> None:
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
            with (
                closing(AlarmRecorder(recording, rig.camera(source.camera))) if recording else nullcontext() as recorder
            ):
                if recorder:
                    captures.on_group = recorder.add
                _acquire(captures, sender, metrics, registry, recorder, stop)
