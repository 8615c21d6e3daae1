"""CURVE on ZeroMQ sockets: who may connect, by the keys in one folder."""

from pathlib import Path

import zmq
from zmq.auth.certs import load_certificate
from zmq.auth.thread import ThreadAuthenticator

from acquisition.errors import InputError, naming_the_file

LINE_KEY = "line"  # the pair that all of a line's own processes share
ALLOWED = "allowed"  # the folder of clients' public keys
_OWN, _CLIENTS = "own", "clients"


def _read(path: Path) -> tuple[bytes, bytes | None]:
    with naming_the_file(path):
        try:
            public, secret = load_certificate(path)
        except ValueError:
            public, secret = b"", None
    if len(public) != 40 or len(secret or public) != 40:
        raise InputError(f"{path}: not a ZeroMQ key")
    return public, secret


class Keys:
    def __init__(self, folder: Path) -> None:
        path = folder / f"{LINE_KEY}.key_secret"
        if not path.is_file():
            raise InputError(f"{path}: no such key; make one with `inspector keys`, or copy it from the line's host")
        self._public, self._secret = _read(path)
        if not self._secret:
            raise InputError(f"{path}: holds no secret key")
        self._clients = {_read(path)[0] for path in (folder / ALLOWED).glob("*.key")}

    def callback(self, domain: str, key: bytes) -> bool:
        """pyzmq asks this about each peer."""
        return key == self._public or (domain == _CLIENTS and key in self._clients)

    def guard(self, context: zmq.Context[zmq.Socket[bytes]]) -> ThreadAuthenticator:
        """Without this, CURVE would admit anyone who knows the line's public key."""
        authenticator = ThreadAuthenticator(context)
        authenticator.start()
        for domain in (_OWN, _CLIENTS):
            authenticator.configure_curve_callback(domain, self)
        return authenticator

    def for_listening(self, socket: zmq.Socket[bytes], to_clients: bool) -> None:
        socket.curve_server, socket.curve_secretkey = True, self._secret or b""
        socket.zap_domain = (_CLIENTS if to_clients else _OWN).encode()

    def for_connecting(self, socket: zmq.Socket[bytes]) -> None:
        socket.curve_publickey = socket.curve_serverkey = self._public
        socket.curve_secretkey = self._secret or b""
