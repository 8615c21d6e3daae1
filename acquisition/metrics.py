"""Serving a process's Prometheus metrics, its health and its readiness."""

import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from math import inf
from threading import Thread
from wsgiref.simple_server import WSGIRequestHandler, make_server
from wsgiref.types import StartResponse, WSGIEnvironment

from prometheus_client import CollectorRegistry, ProcessCollector, disable_created_metrics, make_wsgi_app
from prometheus_client.exposition import ThreadingWSGIServer

from acquisition.stream.settings import Address, listening_on

# From a patch on a GPU to a queue of them on a CPU.
SECONDS_BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 25, 60)


class Vitals(CollectorRegistry):
    """A process is healthy while its main loop turns, and ready while that names no problem."""

    def __init__(self, patience_seconds: float) -> None:
        super().__init__()
        self._patience_seconds, self._beat_at, self._problem = patience_seconds, inf, "starting"
        self._metrics = make_wsgi_app(self)

    def beat(self, problem: str = "") -> None:
        self._beat_at, self._problem = time.monotonic(), problem

    def answer(self, request: WSGIEnvironment, start: StartResponse) -> Iterable[bytes]:
        stuck = "stuck" if time.monotonic() - self._beat_at > self._patience_seconds else ""
        problem = {"/healthz": stuck, "/readyz": stuck or self._problem}.get(request["PATH_INFO"])
        if problem is None:
            return list(self._metrics(request, start))
        start("503 Service Unavailable" if problem else "200 OK", [("Content-Type", "text/plain; charset=utf-8")])
        return [f"{problem or 'ok'}\n".encode()]


class _Quiet(WSGIRequestHandler):
    timeout = 30

    def log_message(self, *_: object) -> None:
        pass


@contextmanager
def serve_metrics(address: Address, patience_seconds: float = 10) -> Iterator[Vitals]:
    disable_created_metrics()  # type: ignore[no-untyped-call]
    vitals = Vitals(patience_seconds)
    ProcessCollector(registry=vitals)
    with listening_on(address, "metrics"):
        server = make_server(*address, vitals.answer, ThreadingWSGIServer, _Quiet)
    thread = Thread(target=server.serve_forever, daemon=True)
    thread.start()
    try:
        yield vitals
    finally:
        server.shutdown()
        server.server_close()
        thread.join()
