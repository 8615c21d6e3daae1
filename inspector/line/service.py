"""The line service: its sockets, and the one point at which things are stored and then told."""

import logging
import sqlite3
import sys
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import ExitStack, closing

from acquisition.lifecycle import RareWarnings, stop_on_signals
from acquisition.metrics import Vitals, serve_metrics
from acquisition.stream.channel import Network
from acquisition.stream.messages import Fetch, Presence, Report
from inspector.config import LineConfig
from inspector.line.line import Line
from inspector.line.metrics import LineMetrics
from inspector.line.orders import obey
from inspector.line.state import state_of
from inspector.logs import json_formatter
from inspector.outputs.commands import Desk, GetState, Replay, Reply
from inspector.outputs.events import Event, Fault, Output, StateEvent, StatusEvent
from inspector.outputs.text import TextOutput
from inspector.outputs.zeromq import EventPublisher, Requests
from inspector.store.batch import Batch
from inspector.store.writer import REPLAY_PAGE, Store

STATE_SECONDS, STATUS_SECONDS, RETRY_SECONDS = 0.1, 0.5, 0.5
WATCH_SECONDS = 0.25
LEAST_STEP_SECONDS = 0.01  # so that one commit serves many reports
# After a restart, cameras deliver what they held at once, and PUB drops it unless subscribers are back by then.
SUBSCRIBERS_SECONDS = 0.5

log = logging.getLogger(__name__)


class _Timer:
    def __init__(self, seconds: float) -> None:
        self._seconds, self._due_at = seconds, 0.0

    def is_due(self) -> bool:
        if time.monotonic() < self._due_at:
            return False
        self._due_at = time.monotonic() + self._seconds
        return True


class _LineService:
    def __init__(self, line: Line, store: Store, network: Network, desk: Desk, outputs: Sequence[Output]) -> None:
        self._line, self._store, self._network, self._desk, self._outputs = line, store, network, desk, outputs
        self._stream = network.listen(line.config.reports_address, "reports")
        self._requests = Requests(network, line.config.requests_address, desk)
        self._start, self._sequence = max(time.time_ns() // 1000, store.latest_start() + 1), 0
        self._stepped_at = time.monotonic()
        self._watch, self._state, self._status = _Timer(WATCH_SECONDS), _Timer(STATE_SECONDS), _Timer(STATUS_SECONDS)
        self._retry, self._warnings = _Timer(RETRY_SECONDS), RareWarnings(log)
        self._unstored: Batch | None = None  # while there is one, no entry is taken, and the cameras hold theirs
        self._receipts: dict[bytes, tuple[int, int]] = {}
        self._replies: list[tuple[Future[Reply], Reply]] = []
        self._told: StateEvent | None = None

    def step(self) -> None:
        time.sleep(max(self._stepped_at + LEAST_STEP_SECONDS - time.monotonic(), 0))
        self._network.wait(STATE_SECONDS / 2, [self._desk.fileno(), self._requests.socket])
        # This clock skips the time for which we were frozen, so that our own silence is not blamed on the others.
        stepped_at = time.monotonic()
        self._line.now += min(stepped_at - self._stepped_at, 0.5)
        self._stepped_at = stepped_at

        self._receive()
        self._requests.receive()
        self._obey()
        if watching := self._watch.is_due():
            self._stream.mend()
            if self._unstored is None:
                self._line.watch()
        if self._unstored is None or self._retry.is_due():
            self._commit()
        self._tell(final=False)
        if watching and self._unstored is None:
            try:
                self._store.space.tidy()
            except (sqlite3.Error, OSError) as error:
                self._warnings.warn(f"the store cannot be tidied: {error}")

    def finish(self) -> StatusEvent:
        self._commit()
        self._line.close()
        self._commit()
        self._tell(final=True)
        (status,) = self._publish(self._stamped([self._line.status(final=True)]))
        assert isinstance(status, StatusEvent)
        return status

    def close(self) -> None:
        self._requests.close()

    def _receive(self) -> None:
        line = self._line
        for peer, message, _ in self._stream.receive():
            if isinstance(message, Presence):
                line.jobs.attend(peer, message, line.now)
                self._stream.send(line.wanted(), peer=peer)
            elif isinstance(message, Fetch):
                self._stream.send(line.jobs.piece(message), peer=peer)
            elif not isinstance(message, Report):
                self._stream.refuse(message)
            elif message.camera not in line.config.camera_names:
                self._network.refuse("unexpected", f"the rig has no camera named {message.camera}")
            elif self._unstored is None:
                self._receipts[peer] = message.start, line.enter(message)
            else:
                line.hear(message)

    def _obey(self) -> None:
        for order in self._desk.take():
            if isinstance(order.command, Replay):
                order.reply.set_result(self._replay(order.command))
            elif isinstance(order.command, GetState):
                order.reply.set_result(Reply(state=self._told or state_of(self._line), alarms=self._line.alarms.open))
            elif self._unstored is None:
                self._replies.append((order.reply, obey(self._line, order, store_works=True)))
            else:
                order.reply.set_result(obey(self._line, order, store_works=False))

    def _replay(self, after: Replay) -> Reply:
        try:
            events, complete = self._store.events_after(after.start, after.sequence)
        except sqlite3.Error as error:
            return Reply(error="store", message=str(error))
        return Reply(events=events, more=len(events) == REPLAY_PAGE, complete=complete)

    def _commit(self) -> None:
        """The one commit point. Nothing is published, confirmed or answered before it is stored."""
        batch = self._line.take_batch() if self._unstored is None else self._unstored
        events = self._stamped(batch.events)
        try:
            if batch:
                self._store.commit(batch, events)
        except sqlite3.Error as error:
            self._warnings.warn(f"{self._line.config.store.path} cannot be written, so nothing is cleared: {error}")
            self._unstored = batch
            return
        if self._unstored is not None:
            self._line.audit("line", "store_recovered")
            self._line.account.forgive_silence(self._line.now)
        self._unstored = None
        self._line.committed()
        self._publish(events)
        while self._receipts:
            peer, confirmed = self._receipts.popitem()
            self._stream.send(self._line.receipt(*confirmed), peer=peer)
        if self._replies:
            self._tell(final=False)  # so that a client who has its answer also sees the effect
        while self._replies:
            future, reply = self._replies.pop(0)
            future.set_result(reply)

    def _tell(self, final: bool) -> None:
        faults: dict[Fault, bool] = {"stopped": final, "store": self._unstored is not None}
        state = state_of(self._line, *(fault for fault, holds in faults.items() if holds))
        if self._state.is_due() or self._told is None or state.differs_from(self._told):
            self._told = state
            self._publish(self._stamped([state]))
        if not final and self._status.is_due():
            self._publish(self._stamped([self._line.status()]))

    def _stamped(self, events: Sequence[Event]) -> list[Event]:
        stamp = {"start": self._start, "time": time.time()}
        return [event.model_copy(update=stamp | {"sequence": n}) for n, event in enumerate(events, self._sequence)]

    def _publish(self, events: list[Event]) -> list[Event]:
        self._sequence += len(events)
        for event in events:
            for output in self._outputs:
                output.publish(event)
        return events


def _open_outputs(
    line: Line, store: Store, network: Network, desk: Desk, registry: Vitals, stack: ExitStack
) -> list[Output]:
    config, outputs = line.config, list[Output]()

    def add(output: Output) -> None:
        outputs.append(stack.enter_context(closing(output)))

    # Their libraries take a second to import.
    if config.modbus_address:
        from inspector.outputs.modbus import ModbusOutput

        add(ModbusOutput(config, desk, network.refuse, store.results_after(line.marks.state.acknowledged)))
    if config.opcua_address:
        from inspector.outputs.opcua import KEPT_RESULTS, OpcUaOutput

        add(OpcUaOutput(config, desk, network.refuse, store.results_after(line.marks.state.last_result - KEPT_RESULTS)))
    add(EventPublisher(network, config.events_address))
    add(
        TextOutput(sys.stdout.fileno(), line.mm_per_px, json_formatter("line") if config.log_format == "json" else None)
    )
    add(LineMetrics(line, store, registry))
    return outputs


def run_line(config: LineConfig, on_ready: Callable[[], None] = lambda: None) -> StatusEvent:
    """Until SIGINT or SIGTERM. Gives the final account."""
    with (
        stop_on_signals() as stop,
        serve_metrics(config.line_metrics_address) as registry,
        Network(registry, config.read_keys()) as network,
        Store(config.store) as store,
        closing(Desk()) as desk,
        ExitStack() as stack,
    ):
        line = Line(config, store)
        outputs = _open_outputs(line, store, network, desk, registry, stack)
        service = stack.enter_context(closing(_LineService(line, store, network, desk, outputs)))
        time.sleep(SUBSCRIBERS_SECONDS)
        log.info("publishing events on tcp://%s", config.events_address)
        on_ready()
        while not stop.is_set():
            service.step()
        return service.finish()
