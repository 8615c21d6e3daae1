"""Pixels from the cameras' processes: the live view, and prints to teach from."""

import time
from functools import cache
from math import ceil
from pathlib import Path
from threading import Lock

import cv2
import numpy as np
from prometheus_client import CollectorRegistry

from acquisition.errors import InputError, naming_the_file
from acquisition.images import write_cmyk
from acquisition.patch import INKS
from acquisition.settings import RigSettings
from acquisition.stream.channel import Channel, Network
from acquisition.stream.messages import Borrow, Glance, Loan, Picture
from inspector.config import LineConfig
from inspector.pictures import Pixels, encoded
from inspector.progress import Track

VIEW_WIDTH_PX, VIEW_HEIGHT_PX = 1400, 512
VIEW_SECONDS, ANSWER_SECONDS = 0.45, 0.15
SILENT_SECONDS = 2.0  # then a camera's picture is no longer shown
STALE_SECONDS = 3.0  # behind the other cameras' pictures
PRINTS, MOST_PRINTS, PRINT_MEGAPIXELS = 12, 96, 190  # of each camera, and of all: what a golden print may have
PATIENCE_SECONDS = 60.0


def _connected(network: Network, config: LineConfig) -> dict[str, Channel]:
    return {name: network.connect(config.camera_addresses(name).patches) for name in config.camera_names}


@cache
def _hatched(rows: int, columns: int) -> Pixels:
    stripes = np.add.outer(np.arange(rows), np.arange(columns)) % 24 < 12
    return np.repeat(np.where(stripes, 40, 90).astype(np.uint8)[..., None], 3, axis=2)


class LiveView:
    """All viewers share one picture, and the cameras are asked only while somebody looks."""

    def __init__(self, config: LineConfig, network: Network) -> None:
        self._rig, self._network, self._cameras = config.rig, network, _connected(network, config)
        self._shrink = ceil(max(config.rig.web_width_px / VIEW_WIDTH_PX, config.rig.capture_rows / VIEW_HEIGHT_PX))
        self._pictures: dict[str, tuple[Picture, float]] = {}
        self._jpeg, self._made_at, self._lock = b"", 0.0, Lock()

    def jpeg(self) -> bytes:
        with self._lock:
            if time.monotonic() - self._made_at > VIEW_SECONDS:
                self._made_at = time.monotonic()
                self._ask()
                self._jpeg = encoded(self._joined(), "jpeg")
            return self._jpeg

    def _ask(self) -> None:
        waiting = set()
        for name, camera in self._cameras.items():
            camera.mend()
            list(camera.receive())  # answers that came too late
            if camera.send(Glance(shrink=self._shrink)):
                waiting.add(name)
        while waiting and (seconds := self._made_at + ANSWER_SECONDS - time.monotonic()) > 0:
            self._network.wait(seconds)
            for name, camera in self._cameras.items():
                for _, picture, _ in camera.receive():
                    if isinstance(picture, Picture):
                        self._pictures[name] = picture, time.monotonic()
                        waiting.discard(name)

    def _joined(self) -> Pixels:
        rig, shrink = self._rig, self._shrink
        rows, columns = ceil(rig.capture_rows / shrink), ceil(rig.web_width_px / shrink)
        view = _hatched(rows, columns).copy()
        heard = {name: each for name, (each, at) in self._pictures.items() if time.monotonic() - at < SILENT_SECONDS}
        newest = max((picture.taken_at for picture in heard.values()), default=0)
        for name, picture in heard.items():
            pixels = cv2.imdecode(np.frombuffer(picture.jpeg, np.uint8), cv2.IMREAD_COLOR)
            if pixels is not None and newest - picture.taken_at < STALE_SECONDS:
                (left, right), x = (px // shrink for px in rig.lane_px(name)), rig.window_px(name)[0] // shrink
                lane = cv2.resize(pixels, (ceil(picture.box_px.width / shrink) + 1, rows))[:, left - x : right - x + 1]
                lane = lane[:, : columns - left]
                view[:, left : left + lane.shape[1]] = lane
        return view


def _piece(network: Network, camera: Channel, name: str, asked: Borrow) -> Loan:
    give_up_at = time.monotonic() + PATIENCE_SECONDS
    while time.monotonic() < give_up_at:
        camera.send(asked)
        network.wait(0.2)
        for _, loan, _ in camera.receive():
            if isinstance(loan, Loan) and loan.asked == asked:
                return loan
    raise InputError(f"camera {name}: no whole capture in {PATIENCE_SECONDS:g} s; is the web moving?")


def prints_a_camera(rig: RigSettings) -> int:
    most = min(MOST_PRINTS, PRINT_MEGAPIXELS * 10**6 // (rig.frame_width_px * rig.capture_rows))
    return max(min(PRINTS, most // len(rig.cameras)), 1)


def take_prints(config: LineConfig, folder: Path, track: Track) -> None:
    """Captures in a row from each camera in turn, while the line goes on inspecting."""
    rig, ticket = config.rig, time.time_ns() // 1000
    count = prints_a_camera(rig)
    with Network(CollectorRegistry(), config.read_keys()) as network, naming_the_file(folder):
        folder.mkdir(parents=True)
        cameras = _connected(network, config)
        for name, index in track([(name, index) for name in cameras for index in range(count)], "Taking prints"):
            content = bytearray()
            while True:
                asked = Borrow(ticket=ticket, count=count, index=index, offset=len(content))
                if not (loan := _piece(network, cameras[name], name, asked)).content:
                    break
                content += loan.content
            planes = np.frombuffer(content, np.uint8).reshape(len(INKS), loan.box_px.height, loan.box_px.width)
            write_cmyk(folder / f"{index:02d}-{name}.tif", planes, rig.um_per_px, rig.calibration_id)
