"""A worker's end of the stream: credit and verdicts out to every camera, patches in."""

import logging
from collections.abc import Sequence
from math import ceil

from acquisition.lifecycle import RareWarnings
from acquisition.stream.channel import Network
from acquisition.stream.messages import MAX_CREDIT, Credit, Offer, Verdict
from acquisition.stream.settings import Address
from acquisition.stream.socket_thread import SocketThread
from inspector.worker.inbox import Inbox, Task
from inspector.worker.verdicts import uninspected

# A worker takes patches ahead to hide the trip to the camera, but only what it will finish soon.
_AHEAD_SECONDS = 0.25
_MAX_BATCHES_AHEAD = 3

log = logging.getLogger(__name__)

Answer = tuple[int, Verdict]  # with the camera's index


def credit_a_camera(batch_size: int, batch_seconds: float, cameras: int) -> int:
    ahead = min(_MAX_BATCHES_AHEAD, int(_AHEAD_SECONDS / max(batch_seconds, 1e-6)))
    return min(MAX_CREDIT, ceil(batch_size * (1 + ahead) / cameras))


class PatchReceiver(SocketThread[list[Answer]]):
    def __init__(self, network: Network, cameras: Sequence[Address], recipe_hash: str, batch_size: int) -> None:
        super().__init__(network)
        self._cameras = [network.connect(address) for address in cameras]
        self._recipe_hash = recipe_hash
        self._batch_size = batch_size
        self._warnings = RareWarnings(log)
        self.credit = credit_a_camera(batch_size, float("inf"), len(cameras))
        self.inbox = Inbox(len(cameras), 2 * credit_a_camera(batch_size, 0, len(cameras)))

    def answer(self, answers: list[Answer], seconds: float) -> None:
        """The verdicts of a batch, and how long it took."""
        full_batch_seconds = seconds * self._batch_size / len(answers)
        self.credit = credit_a_camera(self._batch_size, full_batch_seconds, len(self._cameras))
        self._hand_over(answers)

    def _heartbeat(self) -> None:
        for camera in self._cameras:
            camera.mend()
            camera.send(Credit(patches=self.credit))

    def _step(self, items: list[list[Answer]], now: float) -> None:
        for answers in items:
            for index, verdict in answers:
                self._cameras[index].send(verdict)  # if the connection broke, the camera offers the patch again
        for index, camera in enumerate(self._cameras):
            for _, offer, planes in camera.receive():
                if not isinstance(offer, Offer) or planes is None:
                    camera.refuse(offer)
                elif offer.recipe == self._recipe_hash:
                    self.inbox.put(Task(index, offer, planes, now))
                else:
                    self._warnings.warn(
                        f"camera {offer.place.camera} asks for recipe {offer.recipe[:12]}, "
                        f"but this worker has {self._recipe_hash[:12]}"
                    )
                    camera.send(uninspected(offer, "recipe_mismatch"))
