"""Patches that wait for the detector, and the batches made of them."""

import time
from collections import deque
from threading import Condition
from typing import NamedTuple

from acquisition.patch import Planes
from acquisition.stream.messages import Offer


class Task(NamedTuple):
    camera: int
    offer: Offer
    planes: Planes
    arrived_at: float


class Inbox:
    """Shared by two threads. What it drops, the camera reports at the deadline."""

    def __init__(self, cameras: int, patches_a_camera: int) -> None:
        self._queues = [deque[Task](maxlen=patches_a_camera) for _ in range(cameras)]
        self._turns = deque(self._queues)
        self._changed = Condition()

    def __len__(self) -> int:
        return sum(map(len, self._queues))

    def put(self, task: Task) -> None:
        with self._changed:
            self._queues[task.camera].append(task)
            self._changed.notify()

    def take(self, batch_size: int, batch_wait_seconds: float, timeout_seconds: float) -> list[Task]:
        """A batch from the cameras in turn: full, or whatever there is once a patch has waited long enough."""
        with self._changed:
            if not self._changed.wait_for(self.__len__, timeout_seconds):
                return []
            send_at = min(queue[0].arrived_at for queue in self._queues if queue) + batch_wait_seconds
            self._changed.wait_for(lambda: len(self) >= batch_size, send_at - time.monotonic())
            batch: list[Task] = []
            now, left = time.monotonic(), len(self)
            while left and len(batch) < batch_size:
                queue = self._turns[0]
                self._turns.rotate(-1)
                if queue:
                    task, left = queue.popleft(), left - 1
                    if now - task.arrived_at < task.offer.seconds_left:
                        batch.append(task)
            return batch
