"""Modbus TCP: the state, a queue of results that are held until acknowledged, and commands."""

import asyncio
import socket
from collections import deque
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from functools import partial
from ipaddress import ip_address
from typing import Any

from pymodbus.constants import ExcCodes
from pymodbus.server import ModbusTcpServer
from pymodbus.server.requesthandler import ServerRequestHandler
from pymodbus.simulator import DataType, SimData, SimDevice

from acquisition.stream.settings import listening_on
from inspector.config import LineConfig
from inspector.outputs import registers as r
from inspector.outputs.background import Background, LatestState, Refuse, count_complaints
from inspector.outputs.commands import AcknowledgeResults, Desk, Heartbeat
from inspector.outputs.events import Event, ResultEvent, StateEvent
from inspector.plant import ModbusSettings

IDLE_SECONDS = 60  # then a connection is closed, or those of a controller that restarts would pile up
_REGISTER_FUNCTIONS = (3, 4, 6, 16, 23)


class _Connection(ServerRequestHandler):
    settings: ModbusSettings
    refuse: Refuse

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        peer = ip_address(transport.get_extra_info("peername", ("0.0.0.0",))[0])
        if any(peer in network for network in self.settings.allowed) if self.settings.allowed else peer.is_loopback:
            super().connection_made(transport)
        else:
            self.refuse("unexpected", f"Modbus from {peer}, which controller.modbus.allowed does not list")
            self.listener, self.is_closing = None, True
            transport.close()

    def server_send(self, pdu: Any, addr: Any) -> None:
        if pdu and pdu.isError():
            self.refuse("malformed", f"a Modbus request got exception {pdu.exception_code}")
        if self.transport:
            super().server_send(pdu, addr)


class _Server(ModbusTcpServer):
    settings: ModbusSettings
    refuse: Refuse

    def callback_new_connection(self) -> ServerRequestHandler:
        connection = _Connection(self, None, None, None)
        connection.settings, connection.refuse = self.settings, self.refuse
        return connection


class ModbusOutput:
    """Only the server's thread touches the state and the queue, so one read sees both at one moment."""

    def __init__(self, config: LineConfig, desk: Desk, refuse: Refuse, waiting: Iterable[ResultEvent]) -> None:
        assert config.controller
        self._config, self._desk, self._refuse = config, desk, refuse
        self._queue = deque(waiting, maxlen=config.controller.queue_results)
        self._state, self._lost_result = LatestState(), 0
        count_complaints("pymodbus", refuse)
        self._background = Background(self._serving)

    def publish(self, event: Event) -> None:
        if isinstance(event, ResultEvent):
            self._background.call(partial(self._add, event))
        elif isinstance(event, StateEvent):
            self._background.call(partial(self._state.tell, event))

    def close(self) -> None:
        self._background.close()

    def _add(self, result: ResultEvent) -> None:
        if len(self._queue) == self._queue.maxlen:
            self._lost_result = result.id
        self._queue.append(result)

    @asynccontextmanager
    async def _serving(self) -> AsyncIterator[None]:
        address, controller = self._config.modbus_address, self._config.controller
        assert address
        assert controller
        assert controller.modbus
        written = [r.NO_SPEED * (register == r.SPEED) for register in range(r.HEARTBEAT, r.END)]
        blocks = [
            SimData(0, count=r.HEARTBEAT, datatype=DataType.REGISTERS, readonly=True),
            SimData(r.HEARTBEAT, values=written, datatype=DataType.REGISTERS),
        ]
        server = _Server(SimDevice(0, blocks, action=self._access), address=address, max_silence=IDLE_SECONDS)
        server.settings, server.refuse = controller.modbus, self._refuse
        with listening_on(address, "Modbus"):
            socket.create_server(address).close()  # pymodbus would not tell the cause
        await server.serve_forever(background=True)
        try:
            yield
        finally:
            await server.shutdown()

    async def _access(
        self, function: int, _start: int, address: int, count: int, registers: list[int], values: Any
    ) -> ExcCodes | None:
        if function not in _REGISTER_FUNCTIONS:
            return ExcCodes.ILLEGAL_FUNCTION
        if values:
            before = registers.copy()
            registers[address : address + count] = values
            self._on_write(before, registers)
        else:
            state = self._state.get()
            if state and state.last_result < self._lost_result:  # the state that says so is on its way
                state = state.model_copy(update={"ready": False, "faults": [*state.faults, "overrun"]})
            for start, words in (
                (r.STATE, r.state_words(state, self._state.beats, len(self._queue))),
                (r.RESULT, r.result_words(self._queue[0] if self._queue else None)),
            ):
                registers[start : start + len(words)] = words
        return None

    def _on_write(self, before: list[int], registers: list[int]) -> None:
        if registers[r.HEARTBEAT] != before[r.HEARTBEAT]:
            self._desk.submit(Heartbeat(speed_mm_per_second=r.speed_mm_per_second(registers[r.SPEED])), "modbus")
        if self._queue and r.double(registers, r.ACKNOWLEDGE) == self._queue[0].id % 2**32:
            self._desk.submit(AcknowledgeResults(id=self._queue.popleft().id), "modbus")
        if registers[r.COMMAND_NUMBER] not in (0, before[r.COMMAND_NUMBER]):
            self._desk.submit(r.command_in(registers), "modbus", registers[r.COMMAND_NUMBER])
