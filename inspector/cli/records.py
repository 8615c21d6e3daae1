"""Commands for a line's keys and users, its running service and its store."""

import json
import sys
import time
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, prompt

from acquisition.errors import InputError
from inspector.choices import Role
from inspector.cli.options import Config, check_output_file, load


def keys(
    folder: Annotated[Path, Argument(metavar="DIR", help="The folder that `network.keys` names.")],
    client: Annotated[
        list[str] | None, Option(metavar="NAME", help="Also make keys for a client, and allow it.")
    ] = None,
    host: Annotated[list[str] | None, Option(metavar="NAME", help="At which OPC UA clients reach the line.")] = None,
) -> None:
    """Make the keys that a line needs beyond loopback. Keys that exist stay."""
    from inspector.keys import make_keys

    for path in make_keys(folder, client or [], host or []):
        print(path)


def user(
    config: Config,
    name: Annotated[str, Argument(metavar="NAME")],
    role: Annotated[Role, Option(help="A viewer changes nothing; an engineer may also teach.")] = "operator",
    remove: Annotated[bool, Option("--remove")] = False,
) -> None:
    """Add a user of the console, or set their role and password anew. It asks for the password."""
    from inspector.console.users import remove_user, set_user

    if (path := load(config).console.users) is None:
        raise InputError(f'{config}: name the file first, as in [console] users = "users.toml"')
    if remove:
        remove_user(path, name)
    elif sys.stdin.isatty():
        set_user(path, name, role, prompt("Password", hide_input=True, confirmation_prompt=True))
    else:
        set_user(path, name, role, sys.stdin.readline().rstrip("\r\n"))


def control(
    config: Config,
    command: Annotated[
        str, Argument(metavar="COMMAND", help="Such as state, start_roll or acknowledge_alarm.")
    ] = "state",
    arguments: Annotated[list[str] | None, Argument(metavar="KEY=VALUE...")] = None,
) -> None:
    """Send a command to the running line service, and print its answer as JSON."""
    from pydantic import ValidationError

    from acquisition.models import explain
    from inspector.outputs.commands import REQUESTS
    from inspector.outputs.zeromq import ask

    line, pairs = load(config), [argument.partition("=") for argument in arguments or []]
    if bare := [key for key, equals, _ in pairs if not equals]:
        raise InputError(f"{bare[0]}: give it as KEY=VALUE")
    try:
        request = REQUESTS.validate_python({key: value for key, _, value in pairs} | {"command": command})
    except ValidationError as error:
        raise InputError(explain(error)) from error
    reply = ask(line.requests_address, request, line.read_keys())
    if reply.error:
        raise InputError(f"{reply.error}: {reply.message}")
    print(reply.model_dump_json(indent=2, exclude={name for name, value in reply if value in (None, "")}))


def rolls(
    config: Config,
    roll: Annotated[
        int | None, Argument(min=0, max=2**62, metavar="[ID]", help="Print this roll's record as JSON.")
    ] = None,
    count: Annotated[int, Option(min=1, max=10**9, help="How many to list.")] = 20,
) -> None:
    """List the latest rolls in the store, or print one with its defects and uninspected areas."""
    from inspector.store import reader

    with reader.reading(load(config).store.path) as database:
        if roll is not None:
            print(json.dumps(reader.roll_record(database, roll), indent=2))
            return
        for each in reader.rolls(database, count):
            started = time.strftime("%Y-%m-%d %H:%M", time.localtime(each["started_at"]))
            areas = ", ".join(f"{each[f'{state}_m2']:.3f} {state}" for state in ("good", "defective", "uninspected"))
            print(
                f"roll {each['id']} {json.dumps(each['name'], ensure_ascii=False)}: {started}, "
                f"{each['length_mm'] / 1000:.2f} m{'' if each['ended_at'] else ' so far'}, "
                f"{each['defect_count']} defects; m²: {areas}"
            )


def backup(config: Config, copy: Annotated[Path, Argument(metavar="FILE", help="A new file.")]) -> None:
    """Copy the store as it is at one moment. The line may be running."""
    from inspector.store.reader import back_up

    check_output_file(copy)
    back_up(load(config).store.path, copy)
    print(copy)
