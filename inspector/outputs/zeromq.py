"""Events on a ZeroMQ PUB socket and requests on a ROUTER, and a client for each."""

from collections.abc import Iterable
from concurrent.futures import Future
from contextlib import closing, suppress
from functools import partial
from typing import Self

import zmq
from pydantic import ValidationError

from acquisition.errors import InputError
from acquisition.models import explain
from acquisition.stream.access import Keys
from acquisition.stream.channel import Network
from acquisition.stream.settings import Address
from inspector.outputs.commands import REQUESTS, Desk, Reply, Request
from inspector.outputs.events import EVENTS, DefectEvent, Event

QUEUE_EVENTS = 50_000  # for each subscriber; PUB drops what does not fit, which shows in the sequence numbers
MAX_REQUEST_BYTES = 4096
REQUESTS_A_STEP = 32
REPLY_SECONDS = 10.0


class NoAnswerError(InputError):
    pass


class EventPublisher:
    def __init__(self, network: Network, address: Address) -> None:
        self._socket = network.context.socket(zmq.PUB)
        self._socket.sndhwm = QUEUE_EVENTS
        self._socket.maxmsgsize = 1024  # all that comes in is subscriptions
        self._socket.linger = 1000
        network.bind(self._socket, address, "events", to_clients=True)

    def publish(self, event: Event) -> None:
        self._socket.send_multipart([event.type.encode(), event.model_dump_json().encode()])

    def close(self) -> None:
        self._socket.close()


class Requests:
    """For REQ and DEALER clients: the last frame is the request, and those before it come back with the reply."""

    def __init__(self, network: Network, address: Address, desk: Desk) -> None:
        self._network, self._desk = network, desk
        self.socket = network.context.socket(zmq.ROUTER)
        self.socket.sndhwm = self.socket.rcvhwm = REQUESTS_A_STEP
        self.socket.maxmsgsize, self.socket.linger = 2**20, 200
        network.bind(self.socket, address, "requests", to_clients=True)

    def receive(self) -> None:
        with suppress(zmq.Again):
            for _ in range(REQUESTS_A_STEP):
                *frames, request = self.socket.recv_multipart(zmq.NOBLOCK, copy=False)
                self._handle([frame.bytes for frame in frames], request)

    def close(self) -> None:
        self.socket.close()

    def _handle(self, envelope: list[bytes], request: zmq.Frame) -> None:
        if len(request) > MAX_REQUEST_BYTES:
            self._network.refuse("oversized", f"a request of {len(request)} bytes")
            self._send(envelope, Reply(error="malformed", message=f"over {MAX_REQUEST_BYTES} bytes"))
            return
        try:
            command = REQUESTS.validate_json(request.bytes)
        except ValidationError as error:
            self._network.refuse("malformed", f"a request: {explain(error)}")
            self._send(envelope, Reply(error="malformed", message=explain(error)))
        else:
            who = f"zeromq {request.get('Peer-Address')!s}"
            self._desk.submit(command, who).add_done_callback(partial(self._answer, envelope))

    def _answer(self, envelope: list[bytes], reply: Future[Reply]) -> None:
        self._send(envelope, reply.result())

    def _send(self, envelope: list[bytes], reply: Reply) -> None:
        absent = {name for name, value in reply if value is None and name != "error"}
        self.socket.send_multipart([*envelope, reply.model_dump_json(exclude=absent).encode()])


class Requester:
    """For one thread at a time. After a request without an answer, it takes the next."""

    def __init__(self, address: Address, keys: Keys | None = None) -> None:
        self._address = address
        self._context: zmq.Context[zmq.Socket[bytes]] = zmq.Context()
        self._socket = self._context.socket(zmq.REQ)
        self._socket.req_relaxed = self._socket.req_correlate = self._socket.immediate = True
        self._socket.heartbeat_ivl, self._socket.heartbeat_timeout = 1000, 3000
        if keys:
            keys.for_connecting(self._socket)
        self._socket.connect(f"tcp://{address}")

    def ask(self, request: Request, seconds: float = REPLY_SECONDS) -> Reply:
        self._socket.sndtimeo = self._socket.rcvtimeo = round(seconds * 1000)
        try:
            self._socket.send(request.model_dump_json().encode())
            return Reply.model_validate_json(self._socket.recv())
        except zmq.Again:
            raise NoAnswerError(f"no answer from the line service at {self._address} in {seconds:g} s") from None

    def close(self) -> None:
        self._context.destroy(linger=0)


def ask(address: Address, request: Request, keys: Keys | None = None, seconds: float = REPLY_SECONDS) -> Reply:
    with closing(Requester(address, keys)) as requester:
        return requester.ask(request, seconds)


class EventSubscriber:
    """May be opened before the line starts, and outlives its restarts."""

    def __init__(self, address: Address, keys: Keys | None = None) -> None:
        self.missed = 0  # events lost since the first that it received
        self._latest: Event | None = None
        self._context: zmq.Context[zmq.Socket[bytes]] = zmq.Context()
        self._socket = self._context.socket(zmq.SUB)
        self._socket.rcvhwm = QUEUE_EVENTS
        self._socket.subscribe(b"")
        if keys:
            keys.for_connecting(self._socket)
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
    defects: dict[int, DefectEvent] = {}
    for event in events:
        if isinstance(event, DefectEvent):
            defects[event.id] = event
            for absorbed_id in event.absorbed_ids:
                defects.pop(absorbed_id, None)
    return list(defects.values())
