"""ZeroMQ sockets that carry validated messages, never block and hold a bounded queue."""

import logging
import socket
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple, Self, get_args

import zmq
from prometheus_client import CollectorRegistry, Counter

from acquisition.lifecycle import RareWarnings
from acquisition.patch import Planes
from acquisition.stream.access import Keys
from acquisition.stream.messages import MAX_CREDIT, MAX_HEADER_BYTES, Message, Refusal, RefusedError, decode, encode
from acquisition.stream.settings import Address, listening_on

# Above any credit, because ZeroMQ's heartbeats drop a live peer whose queue is full.
QUEUE_MESSAGES = 2 * MAX_CREDIT
# ZeroMQ cuts the connection at a larger frame, unread. Smaller ones that are still too large get counted and named.
MAX_FRAME_BYTES = 2 * MAX_HEADER_BYTES

log = logging.getLogger(__name__)


class Received(NamedTuple):
    peer: bytes  # empty on a connecting channel
    message: Message
    planes: Planes | None


class Network:
    """One process's channels, which it closes together."""

    def __init__(self, registry: CollectorRegistry, keys: Keys | None = None) -> None:
        self.context: zmq.Context[zmq.Socket[bytes]] = zmq.Context()
        self.keys = keys
        self._authenticator = keys.guard(self.context) if keys else None
        self.disconnects = Counter("inspector_disconnects", "Connections that ended.", registry=registry)
        self._refused = Counter(
            "inspector_messages_refused", "Messages that were dropped unread.", ["reason"], registry=registry
        )
        for reason in get_args(Refusal):
            self._refused.labels(reason)
        self._warnings = RareWarnings(log)
        self._channels: list[Channel] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for channel in self._channels:
            channel.close()
        if self._authenticator:
            self._authenticator.stop()
        self.context.destroy()

    def bind(self, listener: zmq.Socket[bytes], address: Address, purpose: str, to_clients: bool = False) -> None:
        """With keys, it admits the line's own processes, and with `to_clients` the allowed clients too."""
        if self.keys:
            self.keys.for_listening(listener, to_clients)
        with listening_on(address, purpose):
            listener.bind(f"tcp://{socket.gethostbyname(address.host)}:{address.port}")  # ZeroMQ binds to no names

    def listen(self, address: Address, purpose: str) -> "Channel":
        self._channels.append(channel := Channel(self, address, zmq.ROUTER))
        self.bind(channel.socket, address, purpose)
        return channel

    def connect(self, address: Address) -> "Channel":
        self._channels.append(channel := Channel(self, address, zmq.DEALER))
        return channel

    def refuse(self, reason: Refusal, detail: str) -> None:
        self._refused.labels(reason).inc()
        self._warnings.warn(f"dropped a message ({reason}): {detail}")

    def wait(self, timeout_seconds: float, others: Iterable[int | zmq.Socket[bytes]] = ()) -> None:
        """Until a channel or one of the other files and sockets can be read."""
        zmq.select([*(channel.socket for channel in self._channels), *others], [], [], timeout_seconds)


class Channel:
    """A listening ROUTER or a connecting DEALER."""

    def __init__(self, network: Network, address: Address, kind: zmq.SocketType) -> None:
        self._network = network
        self._address = address
        self._listens = kind == zmq.ROUTER
        self._open()

    def _open(self) -> None:
        self.socket = self._network.context.socket(zmq.ROUTER if self._listens else zmq.DEALER)
        self.socket.linger = 200
        self.socket.sndhwm = self.socket.rcvhwm = QUEUE_MESSAGES
        self.socket.maxmsgsize = MAX_FRAME_BYTES
        self.socket.heartbeat_ivl, self.socket.heartbeat_timeout = 1000, 3000  # finds a cut cable
        self.socket.connect_timeout = 1000  # else TCP would try ever more rarely while it stays cut
        self._disconnects = self.socket.get_monitor_socket(zmq.EVENT_DISCONNECTED)
        if self._listens:
            self.socket.router_mandatory = True
        else:
            self.socket.immediate = True  # queue nothing for a peer that is not there
            if self._network.keys:
                self._network.keys.for_connecting(self.socket)
            self.socket.connect(f"tcp://{self._address}")

    def close(self) -> None:
        self.socket.disable_monitor()
        self._disconnects.close(linger=0)
        self.socket.close()

    def send(self, message: Message, planes: Planes | None = None, peer: bytes = b"") -> bool:
        """False if the peer is gone or not reading. The planes are not copied, so they must never change."""
        frames: list[bytes | memoryview] = [peer, encode(message)] if self._listens else [encode(message)]
        if planes is not None:
            frames.append(planes.data)
        try:
            self.socket.send_multipart(frames, zmq.NOBLOCK, copy=False)
        except zmq.ZMQError as error:
            if error.errno not in (zmq.EAGAIN, zmq.EHOSTUNREACH):
                raise
            return False
        return True

    def receive(self) -> Iterator[Received]:
        """What has arrived, but no more than a queue's worth, so that a flood cannot starve the caller."""
        with suppress(zmq.Again):
            for _ in range(QUEUE_MESSAGES):
                frames = self.socket.recv_multipart(zmq.NOBLOCK, copy=False)
                peer = frames.pop(0).bytes if self._listens else b""
                try:
                    decoded = decode([frame.buffer for frame in frames])
                except RefusedError as error:
                    self._network.refuse(error.reason, f"on {self._address}: {error}")
                else:
                    yield Received(peer, *decoded)

    def refuse(self, message: Message) -> None:
        self._network.refuse("unexpected", f"on {self._address}: {message.type} does not belong here")

    def mend(self) -> bool:
        """Call at each heartbeat. Tells whether a connection has ended since the last call."""
        ended = False
        while self._disconnects.poll(0):
            self._disconnects.recv_multipart()
            self._network.disconnects.inc()
            ended = True
        if ended and not self._listens:  # after an oversized frame, ZeroMQ never reconnects this socket
            self.socket.linger = 0
            self.close()
            self._open()
        return ended
