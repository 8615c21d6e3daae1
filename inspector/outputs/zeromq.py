"""Events on a ZeroMQ PUB socket, and following them."""

from collections.abc import Iterable
from typing import Self

import zmq

from acquisition.stream.channel import bind
from acquisition.stream.settings import Address
from inspector.outputs.events import EVENTS, DefectEvent, Event

QUEUE_EVENTS = 50_000  # for each subscriber; PUB drops what does not fit, which shows in the sequence numbers


class EventPublisher:
    def __init__(self, context: zmq.Context[zmq.Socket[bytes]], address: Address) -> None:
        self._socket = context.socket(zmq.PUB)
        self._socket.sndhwm = QUEUE_EVENTS
        self._socket.maxmsgsize = 1024  # all that comes in is subscriptions
        self._socket.linger = 1000
        bind(self._socket, address, "events")

    def publish(self, event: Event) -> None:
        self._socket.send_multipart([event.type.encode(), event.model_dump_json().encode()])

    def close(self) -> None:
        self._socket.close()


class EventSubscriber:
    """May be opened before the line starts, and outlives its restarts."""

    def __init__(self, address: Address) -> None:
        self.missed = 0  # events lost since the first that it received
        self._latest: Event | None = None
        self._context: zmq.Context[zmq.Socket[bytes]] = zmq.Context()
        self._socket = self._context.socket(zmq.SUB)
        self._socket.rcvhwm = QUEUE_EVENTS
        self._socket.subscribe(b"")
        self._socket.connect(f"tcp://{address}")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._context.destroy(linger=0)

    def receive(self, timeout_seconds: float) -> list[Event]:
        """The events that have arrived, after waiting this long for the first."""
        events: list[Event] = []
        while len(events) < QUEUE_EVENTS and self._socket.poll(0 if events else round(timeout_seconds * 1000)):
            event = EVENTS.validate_json(self._socket.recv_multipart()[-1])
            if self._latest:
                self.missed += event.sequence - (self._latest.sequence + 1 if event.start == self._latest.start else 0)
            self._latest = event
            events.append(event)
        return events


def standing_defects(events: Iterable[Event]) -> list[DefectEvent]:
    """The latest word on each defect, without those that became part of another."""
    defects: dict[tuple[int, int], DefectEvent] = {}
    for event in events:
        if isinstance(event, DefectEvent):
            defects[event.start, event.id] = event
            for absorbed_id in event.absorbed_ids:
                defects.pop((event.start, absorbed_id), None)
    return list(defects.values())
