"""The console's process."""

import logging
import socket
from collections.abc import Callable
from contextlib import closing
from importlib.metadata import version
from pathlib import Path

import uvicorn
from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from prometheus_client import CollectorRegistry

from acquisition.errors import InputError
from acquisition.lifecycle import stop_on_signals
from acquisition.models import explain
from acquisition.stream.channel import Network
from acquisition.stream.settings import listening_on
from inspector.config import LineConfig
from inspector.console import api_jobs, api_line, api_records
from inspector.console.context import Context
from inspector.console.guard import CHANGE_HEADER, Guard
from inspector.outputs.zeromq import NoAnswerError

MAX_BODY_BYTES = 2**18
MOST_CONNECTIONS = 200

log = logging.getLogger(__name__)


async def _refused(_: Request, error: Exception) -> JSONResponse:
    """One line that names the cause, and never repeats the input, which may be a password."""
    if isinstance(error, RequestValidationError):
        return JSONResponse({"detail": explain(error)}, 422)
    return JSONResponse({"detail": str(error)}, 503 if isinstance(error, NoAnswerError) else 409)


def make_app(context: Context) -> FastAPI:
    settings = context.config.console
    app = FastAPI(
        title="Print inspector",
        version=version("print-inspector"),
        description=f"Any request but GET needs the header `{CHANGE_HEADER}: 1`. An error's `detail` names its cause.",
        openapi_url="/api/openapi.json",
        docs_url=None,  # those pages load from the internet
        redoc_url=None,
        telemetry={"auto_configure": False, "tracing": False, "metrics": False, "logs": False},
        max_body_size=MAX_BODY_BYTES,
        exception_handlers={InputError: _refused, RequestValidationError: _refused},
    )
    app.state.context = context
    app.add_middleware(Guard, has_login=settings.users is not None)
    app.put("/api/jobs/{job}/design", tags=["jobs"], max_body_size=settings.upload_mb * 10**6)(api_jobs.upload_design)
    for module in (api_line, api_records, api_jobs):
        app.include_router(module.router, prefix="/api")
    app.mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True))
    return app


def run_console(config: LineConfig, on_ready: Callable[[], None] = lambda: None) -> None:
    """Until SIGINT or SIGTERM."""
    settings = config.console
    with listening_on(config.console_address, "the console"):
        listener = socket.create_server(config.console_address)
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    with (
        listener,
        stop_on_signals(),  # uvicorn raises the signal again when it has stopped
        Network(CollectorRegistry(), config.read_keys()) as network,
        closing(Context(config, network)) as context,
    ):
        server = uvicorn.Config(
            make_app(context),
            ssl_certfile=settings.certificate,
            ssl_keyfile=settings.key,
            proxy_headers=settings.behind_proxy,
            limit_concurrency=MOST_CONNECTIONS,
            timeout_graceful_shutdown=1,
            log_config=None,
            log_level=logging.ERROR,
            access_log=False,
            server_header=False,
            lifespan="off",
            ws="none",
        )
        try:
            server.load()
        except OSError as error:
            raise InputError(f"{settings.certificate}: not a PEM certificate with its key: {error.strerror}") from error
        log.info("serving %s", config.console_url)
        on_ready()
        running = uvicorn.Server(server)
        context.is_stopping = lambda: running.should_exit
        running.run([listener])
