"""A worker's end of the stream: credit and verdicts out to every camera, patches in."""

import logging
import time
from collections.abc import Sequence
from math import ceil

from acquisition.lifecycle import RareWarnings
from acquisition.stream.channel import Network
from acquisition.stream.messages import MAX_CREDIT, Credit, Offer, Verdict, Wanted
from acquisition.stream.settings import Address
from acquisition.stream.socket_thread import SocketThread
from inspector.worker.inbox import Inbox, Task
from inspector.worker.shelf import Shelf
from inspector.worker.verdicts import uninspected

# A worker takes patches ahead to hide the trip to the camera, but only what it will finish soon.
_AHEAD_SECONDS = 0.25
_MAX_BATCHES_AHEAD = 3
_LINE_SILENCE_SECONDS = 3.0

log = logging.getLogger(__name__)

Answer = tuple[int, Verdict]  # with the camera's index


def credit_a_camera(batch_size: int, batch_seconds: float, cameras: int) -> int:
    ahead = min(_MAX_BATCHES_AHEAD, int(_AHEAD_SECONDS / max(batch_seconds, 1e-6)))
    return min(MAX_CREDIT, ceil(batch_size * (1 + ahead) / cameras))


class PatchReceiver(SocketThread[list[Answer]]):
    def __init__(self, network: Network, cameras: Sequence[Address], line: Address, shelf: Shelf) -> None:
        super().__init__(network)
        self._cameras = [network.connect(address) for address in cameras]
        self._line, self._shelf = network.connect(line), shelf
        self._warnings = RareWarnings(log)
        self._seconds_a_patch = float("inf")
        self._line_heard_at = -float("inf")
        self.inbox = Inbox(len(cameras), 2 * MAX_CREDIT)

    @property
    def batch_size(self) -> int:
        return min((detector.batch_size for detector in self._shelf.detectors.values()), default=0)

    @property
    def credit(self) -> int:
        size = self.batch_size
        return size and credit_a_camera(size, size * self._seconds_a_patch, len(self._cameras))

    @property
    def problem(self) -> str:
        if time.monotonic() - self._line_heard_at > _LINE_SILENCE_SECONDS:
            return "no_line_service"
        return "" if self._shelf.detectors else "no_recipe"

    def answer(self, answers: list[Answer], seconds: float) -> None:
        """The verdicts of a batch, and how long it took."""
        self._seconds_a_patch = seconds / len(answers)
        self._hand_over(answers)

    def _heartbeat(self) -> None:
        self._line.mend()
        self._line.send(self._shelf.presence)
        for camera in self._cameras:
            camera.mend()
            camera.send(Credit(patches=self.credit))

    def _step(self, items: list[list[Answer]], now: float) -> None:
        for answers in items:
            for index, verdict in answers:
                self._cameras[index].send(verdict)  # if the connection broke, the camera offers the patch again
        for _, wanted, _ in self._line.receive():
            if isinstance(wanted, Wanted):
                self._line_heard_at = now
                self._shelf.want(wanted.recipes)
            else:
                self._line.refuse(wanted)
        for index, camera in enumerate(self._cameras):
            for _, offer, planes in camera.receive():
                if not isinstance(offer, Offer) or planes is None:
                    camera.refuse(offer)
                elif offer.recipe in self._shelf.detectors:
                    self.inbox.put(Task(index, offer, planes, now))
                else:
                    self._warnings.warn(
                        f"camera {offer.place.camera} asks for recipe {offer.recipe[:12]}, not loaded here"
                    )
                    camera.send(uninspected(offer, "recipe_mismatch"))
