"""Serving a process's Prometheus metrics."""

from collections.abc import Iterator
from contextlib import contextmanager

from prometheus_client import CollectorRegistry, ProcessCollector, disable_created_metrics, start_http_server

from acquisition.stream.settings import Address, listening_on

# From a patch on a GPU to a queue of them on a CPU.
SECONDS_BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 25, 60)


@contextmanager
def serve_metrics(address: Address) -> Iterator[CollectorRegistry]:
    disable_created_metrics()  # type: ignore[no-untyped-call]
    registry = CollectorRegistry()
    ProcessCollector(registry=registry)
    with listening_on(address, "metrics"):
        server, thread = start_http_server(address.port, address.host, registry)
    try:
        yield registry
    finally:
        server.shutdown()
        server.server_close()
        thread.join()
