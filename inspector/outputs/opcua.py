"""OPC UA: the state as variables, commands as methods, and results as events, all in built-in types."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager, suppress
from functools import partial
from typing import Any

from asyncua import Node, Server, ua
from pydantic import ValidationError

from acquisition.models import explain
from acquisition.stream.settings import listening_on
from inspector.config import LineConfig
from inspector.keys import OPCUA_URI
from inspector.outputs.background import SILENCE_SECONDS, Background, LatestState, Refuse, count_complaints
from inspector.outputs.commands import REQUESTS, Desk, Reply
from inspector.outputs.events import Event, ResultEvent, StateEvent
from inspector.outputs.opcua_access import guard
from inspector.outputs.opcua_nodes import METHODS, RESULT_FIELDS, VARIABLES, argument, result_values, state_values

KEPT_RESULTS = 10_000
NAMESPACE = 2


def _node_id(name: str) -> ua.NodeId:
    return ua.NodeId(ua.String(name), ua.Int16(NAMESPACE))


class OpcUaOutput:
    def __init__(self, config: LineConfig, desk: Desk, refuse: Refuse, results: Iterable[ResultEvent]) -> None:
        self._config, self._desk, self._refuse = config, desk, refuse
        self._results = deque(results, maxlen=KEPT_RESULTS)
        self._state = LatestState()
        self._shown: dict[str, object] = {}
        count_complaints("asyncua", refuse)
        self._background = Background(self._serving)

    def publish(self, event: Event) -> None:
        if isinstance(event, ResultEvent | StateEvent):
            self._background.call(partial(self._news.put_nowait, event))

    def close(self) -> None:
        self._background.close()

    @asynccontextmanager
    async def _serving(self) -> AsyncIterator[None]:
        address = self._config.opcua_address
        assert address
        self._news: asyncio.Queue[ResultEvent | StateEvent] = asyncio.Queue()
        self._server = server = Server()
        await server.init()
        server.set_endpoint(f"opc.tcp://{address}")
        server.set_server_name("Print inspector")
        await server.set_application_uri(OPCUA_URI)
        await guard(server, self._config.network.keys, self._refuse)
        await self._add_nodes()
        with listening_on(address, "OPC UA"):
            await server.start()
        telling = asyncio.create_task(self._tell())
        try:
            yield
            await self._news.join()
        finally:
            telling.cancel()
            await server.stop()

    async def _add_nodes(self) -> None:
        server = self._server
        assert await server.register_namespace(f"{OPCUA_URI}:line") == NAMESPACE
        line: Node = await server.nodes.objects.add_object(_node_id("Inspector"), f"{NAMESPACE}:Inspector")
        for name, (kind, before) in VARIABLES.items():
            await line.add_variable(_node_id(name), f"{NAMESPACE}:{name}", ua.Variant(before, kind))
        outcome = [argument("Error", ua.VariantType.Int32), argument("Message", ua.VariantType.String)]
        for name, (command, inputs) in METHODS.items():
            arguments = [argument(title, kind) for title, _, kind in inputs]
            call = partial(self._call, command, [key for _, key, _ in inputs])
            await line.add_method(_node_id(name), f"{NAMESPACE}:{name}", call, arguments, outcome)
        wanted, fields = [argument("ResultId", ua.VariantType.UInt32)], list(RESULT_FIELDS.items())
        given = [argument(*field) for field in fields]
        await line.add_method(_node_id("GetResult"), f"{NAMESPACE}:GetResult", self._get_result, wanted, given)
        event_type = await server.create_custom_event_type(NAMESPACE, "ResultEventType", properties=fields)
        self._events = await server.get_event_generator(event_type, line.nodeid)

    async def _tell(self) -> None:
        """In order, so that the cleared position never runs ahead of the results."""
        while True:
            with suppress(TimeoutError):
                event = await asyncio.wait_for(self._news.get(), SILENCE_SECONDS / 4)
                if isinstance(event, StateEvent):
                    self._state.tell(event)
                else:
                    self._results.append(event)
                    for name, value in result_values(event).items():
                        setattr(self._events.event, name, value)
                    await self._events.trigger(message=f"{event.action}: {event.kind or event.cause or event.source}")
                self._news.task_done()
            await self._show_state()

    async def _show_state(self) -> None:
        if state := self._state.get():
            for name, value in state_values(state, self._state.beats).items():
                if self._shown.get(name) != value:
                    self._shown[name] = value
                    await self._server.get_node(_node_id(name)).write_value(ua.Variant(value, VARIABLES[name][0]))

    async def _call(self, command: str, keys: list[str], _object: ua.NodeId, *given: ua.Variant) -> list[ua.Variant]:
        request: dict[str, Any] = dict(zip(keys, (each.Value for each in given), strict=True))
        if request.pop("has_position", True) is False:
            del request["at_counts"]
        if request.pop("has_speed", True) is False:
            del request["speed_mm_per_second"]
        try:
            order = REQUESTS.validate_python(request | {"command": command})
        except ValidationError as error:
            self._refuse("malformed", f"an OPC UA call: {explain(error)}")
            reply = Reply(error="malformed", message=explain(error))
        else:
            reply = await asyncio.wrap_future(self._desk.submit(order, "opcua"))
        return [ua.Variant(reply.error_number, ua.VariantType.Int32), ua.Variant(reply.message, ua.VariantType.String)]

    async def _get_result(self, _object: ua.NodeId, number: ua.Variant) -> list[ua.Variant] | ua.StatusCode:
        for result in reversed(self._results):
            if result.id % 2**32 == number.Value:
                return [ua.Variant(value, RESULT_FIELDS[name]) for name, value in result_values(result).items()]
        return ua.StatusCode(ua.UInt32(ua.StatusCodes.BadNotFound))
