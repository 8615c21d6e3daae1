"""Who may log in to the console, and as what."""

import hashlib
import hmac
import os
import re
import secrets
import unicodedata
from pathlib import Path

import tomli_w
from pydantic import Field

from acquisition.errors import InputError, naming_the_file
from acquisition.models import Model, read_toml
from inspector.choices import Role

NAME = r"^[\w.@-]{1,64}$"
SHORTEST_PASSWORD, LONGEST_PASSWORD = 8, 256


class User(Model):
    role: Role
    salt: str = Field(pattern=r"^[0-9a-f]{32}$")
    scrypt: str = Field(pattern=r"^[0-9a-f]{64}$")

    def has_password(self, password: str) -> bool:
        return hmac.compare_digest(_hashed(password, self.salt), self.scrypt)


class _UsersFile(Model):
    users: dict[str, User] = Field(default_factory=dict)


def _hashed(password: str, salt: str) -> str:
    typed = unicodedata.normalize("NFKC", password).encode(errors="replace")
    return hashlib.scrypt(typed, salt=bytes.fromhex(salt), n=2**15, r=8, p=3, maxmem=2**26, dklen=32).hex()


NOBODY = User(role="viewer", salt="0" * 32, scrypt="0" * 64)  # so that an unknown name takes as long as a known one


def read_users(path: Path) -> dict[str, User]:
    return read_toml(path, _UsersFile).users if path.exists() else {}


def _write(path: Path, users: dict[str, User]) -> None:
    fresh = path.with_name(f".{path.name}.part")
    with naming_the_file(path):
        with open(fresh, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            tomli_w.dump(_UsersFile(users=users).model_dump(), file)
        fresh.replace(path)


def set_user(path: Path, name: str, role: Role, password: str) -> None:
    if not re.fullmatch(NAME, name):
        raise InputError(f"user {name!r}: a name has up to 64 letters, digits, or . @ _ -")
    if not SHORTEST_PASSWORD <= len(password) <= LONGEST_PASSWORD:
        raise InputError(f"a password has {SHORTEST_PASSWORD} to {LONGEST_PASSWORD} characters")
    salt = secrets.token_hex(16)
    _write(path, read_users(path) | {name: User(role=role, salt=salt, scrypt=_hashed(password, salt))})


def remove_user(path: Path, name: str) -> None:
    users = read_users(path)
    if users.pop(name, None) is None:
        raise InputError(f"{path}: has no user {name!r}")
    _write(path, users)
