"""Who may use the OPC UA server, and how large their messages may be."""

import hmac
from pathlib import Path
from typing import Any

from asyncua import Server, ua
from asyncua.crypto.permission_rules import User, UserRole
from asyncua.server import binary_server_asyncio
from asyncua.server.binary_server_asyncio import OPCUAProtocol
from asyncua.server.user_managers import UserManager

from acquisition.errors import InputError, naming_the_file
from acquisition.stream.access import ALLOWED
from inspector.keys import OPCUA_CERTIFICATE, OPCUA_KEY, OPCUA_PASSWORD, OPCUA_USER
from inspector.outputs.background import Refuse

MAX_MESSAGE_BYTES = 2**20


def _read(path: Path) -> bytes:
    with naming_the_file(path):
        return path.read_bytes()


class _Users(UserManager):
    def __init__(self, folder: Path, refuse: Refuse) -> None:
        self._certificates = {_read(path) for path in (folder / ALLOWED).glob("*.der")}
        path = folder / OPCUA_PASSWORD
        self._password = _read(path).removeprefix(b"\xef\xbb\xbf").strip() if path.exists() else b""
        self._refuse = refuse

    def get_user(
        self, iserver: Any, username: Any = None, password: Any = None, certificate: Any = None
    ) -> User | None:
        """`certificate` is the secure channel's. A client can open a channel without one, to discover endpoints."""
        knows = (
            username == OPCUA_USER and self._password and hmac.compare_digest((password or "").encode(), self._password)
        )
        if certificate and (knows or (username is None and certificate in self._certificates)):
            return User(UserRole.User)
        self._refuse("unexpected", "an OPC UA client has neither an allowed certificate nor the password")
        return None


def _limit_messages(refuse: Refuse) -> None:
    """asyncua gathers a chunk of any announced size, up to 4 GiB, before it looks at its limits."""

    class Limited(OPCUAProtocol):
        def data_received(self, data: bytes) -> None:
            super().data_received(data)
            if (
                self.transport
                and len(self._buffer) >= 8
                and int.from_bytes(self._buffer[4:8], "little") > MAX_MESSAGE_BYTES
            ):
                refuse("oversized", f"an OPC UA message of over {MAX_MESSAGE_BYTES} bytes")
                self.transport.abort()

    binary_server_asyncio.OPCUAProtocol = Limited  # type: ignore[misc]


async def guard(server: Server, keys: Path | None, refuse: Refuse) -> None:
    _limit_messages(refuse)
    server.limits.max_message_size = MAX_MESSAGE_BYTES
    server.limits.max_chunk_count = MAX_MESSAGE_BYTES // server.limits.max_recv_buffer + 1
    server.allow_remote_admin(False)
    if keys is None:
        server.set_security_policy([ua.SecurityPolicyType.NoSecurity])
        server.set_identity_tokens([ua.AnonymousIdentityToken])
        return
    try:
        await server.load_certificate(_read(keys / OPCUA_CERTIFICATE), "der")
        await server.load_private_key(_read(keys / OPCUA_KEY), format="pem")
    except ValueError as error:
        raise InputError(f"{keys}: {OPCUA_CERTIFICATE} or {OPCUA_KEY} is damaged") from error
    policies = ua.SecurityPolicyType
    server.set_security_policy([policies.Basic256Sha256_SignAndEncrypt, policies.Aes256Sha256RsaPss_SignAndEncrypt])
    server.set_identity_tokens([ua.AnonymousIdentityToken, ua.UserNameIdentityToken])
    server.iserver.set_user_manager(_Users(keys, refuse))
