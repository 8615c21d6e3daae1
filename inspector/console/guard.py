"""What keeps another site in the operator's browser from reading or changing anything."""

from contextlib import suppress
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from inspector.plant import is_loopback

CHANGE_HEADER = "X-Inspector"  # a browser sends it to another site only if that agrees, which this one never does
_ANSWER_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' blob:; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-cache, private",
}


def _is_local(headers: Headers) -> bool:
    """Any other name may be a stranger's that was pointed at this host, and a proxy may serve anyone."""
    with suppress(ValueError):
        proxied = any(name in headers for name in ("forwarded", "x-forwarded-for", "x-real-ip"))
        return is_loopback(urlsplit(f"//{headers.get('host', '')}").hostname or "") and not proxied
    return False


class Guard:
    def __init__(self, app: ASGIApp, has_login: bool) -> None:
        self._app, self._has_login = app, has_login

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _ANSWER_HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        refusal = self._refusal(scope["method"], Headers(scope=scope)) if scope["type"] == "http" else None
        await (JSONResponse({"detail": refusal}, 403) if refusal else self._app)(scope, receive, with_headers)

    def _refusal(self, method: str, headers: Headers) -> str | None:
        if not (self._has_login or _is_local(headers)):
            return "without console.users, the console answers only at 127.0.0.1 or localhost"
        if method not in ("GET", "HEAD") and CHANGE_HEADER not in headers:
            return f"a request that changes something needs the header {CHANGE_HEADER}"
        return None
