"""The acquisition process: one camera's captures into the stream."""

import logging
import time
from collections.abc import Callable

from prometheus_client import Counter, Gauge

from acquisition.captures import VoidCapture, open_captures
from acquisition.lifecycle import stop_on_signals
from acquisition.metrics import serve_metrics
from acquisition.settings import RigSettings
from acquisition.stream.channel import Network
from acquisition.stream.sender import PatchSender, Source

_POLL_SECONDS = 0.1

log = logging.getLogger(__name__)


def run_acquisition(rig: RigSettings, source: Source, on_ready: Callable[[], None] = lambda: None) -> None:
    """Until SIGINT or SIGTERM. Raises `CameraLostError`, once the patches that it holds have their results."""
    with (
        stop_on_signals() as stop,
        serve_metrics(source.addresses.metrics) as registry,
        Network(registry) as network,
        PatchSender(source, network, registry) as sender,
        open_captures(rig, source.camera) as captures,
    ):
        made = Counter("inspector_camera_captures", "Captures, by outcome.", ["camera", "outcome"], registry=registry)
        whole = made.labels(source.camera, "whole")
        lost = Counter("inspector_camera_frames_lost", "Frames that did not arrive.", ["camera"], registry=registry)
        latest = Gauge(
            "inspector_camera_last_capture_timestamp_seconds", "When it last captured.", ["camera"], registry=registry
        )
        frames_lost = 0
        log.info("acquiring")
        on_ready()
        while not stop.is_set():
            sender.check()
            capture = captures.poll(_POLL_SECONDS)
            lost.labels(source.camera).inc(captures.frames_lost - frames_lost)
            frames_lost = captures.frames_lost
            if capture is None:
                continue
            latest.labels(source.camera).set(time.time())
            if isinstance(capture, VoidCapture):
                made.labels(source.camera, capture.cause).inc()
                sender.send_void(capture.places, capture.cause)
            else:
                whole.inc()
                sender.send(capture.patches(), capture.taken_at)
