"""Making the keys that let a line listen beyond loopback."""

import os
import re
import secrets
import shutil
import socket
from collections.abc import Iterable
from contextlib import suppress
from ipaddress import ip_address
from pathlib import Path

from zmq.auth.certs import create_certificates

from acquisition.errors import InputError, naming_the_file
from acquisition.stream.access import ALLOWED, LINE_KEY

OPCUA_URI = "urn:print-inspector"
OPCUA_CERTIFICATE, OPCUA_KEY, OPCUA_PASSWORD, OPCUA_USER = "opcua.der", "opcua.pem", "opcua.password", "controller"
CERTIFICATE_DAYS = 20 * 365  # an expiry would stop a line


def _make_certificate(certificate: Path, key: Path, uri: str, hosts: Iterable[str]) -> None:
    from asyncua.crypto import cert_gen  # takes a second
    from cryptography import x509
    from cryptography.hazmat.primitives.serialization import Encoding
    from cryptography.x509.oid import ExtendedKeyUsageOID

    names: list[x509.GeneralName] = [x509.UniformResourceIdentifier(uri)]
    for host in dict.fromkeys([socket.gethostname(), *hosts]):
        try:
            names.append(x509.IPAddress(ip_address(host)))
        except ValueError:
            with suppress(ValueError):  # a name that is not ASCII
                names.append(x509.DNSName(host))
    uses = [ExtendedKeyUsageOID.SERVER_AUTH, ExtendedKeyUsageOID.CLIENT_AUTH]
    private = cert_gen.generate_private_key()
    signed = cert_gen.generate_self_signed_app_certificate(private, uri, {}, names, uses, CERTIFICATE_DAYS)
    key.write_bytes(cert_gen.dump_private_key_as_pem(private))
    certificate.write_bytes(signed.public_bytes(Encoding.DER))


def make_keys(folder: Path, clients: Iterable[str], hosts: Iterable[str]) -> list[Path]:
    """Makes what is missing, for the owner's eyes only, and gives those files. No key is ever replaced."""
    clients = list(clients)
    for name in clients:
        if not re.fullmatch(r"[A-Za-z0-9_-]{1,32}", name) or name in (LINE_KEY, "opcua"):
            raise InputError(f"client {name!r}: a name has up to 32 letters, digits, _ or -, and is not line or opcua")
    umask = os.umask(0o077)
    try:
        with naming_the_file(folder):
            (folder / ALLOWED).mkdir(parents=True, exist_ok=True)
            before = set(folder.rglob("*"))
            if not (folder / f"{LINE_KEY}.key_secret").exists():
                create_certificates(folder, LINE_KEY)
            if not (folder / OPCUA_KEY).exists():
                _make_certificate(folder / OPCUA_CERTIFICATE, folder / OPCUA_KEY, OPCUA_URI, hosts)
                (folder / OPCUA_PASSWORD).write_text(secrets.token_urlsafe(18) + "\n")
            for name in clients:
                _make_client(folder, name)
            return sorted(path for path in set(folder.rglob("*")) - before if path.is_file())
    finally:
        os.umask(umask)


def _make_client(folder: Path, name: str) -> None:
    own = folder / "clients" / name
    if not own.exists():
        own.mkdir(parents=True)
        create_certificates(own, name)
        _make_certificate(own / f"{name}.der", own / f"{name}.pem", f"{OPCUA_URI}:{name}", [])
        for public in (f"{LINE_KEY}.key", OPCUA_CERTIFICATE):
            shutil.copyfile(folder / public, own / public)
        for public in (f"{name}.key", f"{name}.der"):
            shutil.copyfile(own / public, folder / ALLOWED / public)
