"""The `inspector` command. Each command imports what it needs when it runs, so that `--help` is quick."""

import logging
import sys

import typer

from acquisition.errors import InputError
from inspector.cli import commissioning, line, prints, records

REFUSED = 2

app = typer.Typer(
    help="Inline print inspection: teach a design, then find and locate defects in files or on a running web.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    line.demo,
    prints.teach,
    prints.inspect,
    line.run,
    line.acquire,
    line.worker,
    line.serve,
    line.replay,
    commissioning.cameras,
    commissioning.record,
    commissioning.calibrate,
    commissioning.prove,
    commissioning.flat_field,
    commissioning.capture,
    commissioning.recheck,
    commissioning.doctor,
    records.control,
    records.rolls,
    records.backup,
    records.keys,
    records.user,
):
    app.command()(command)


def main() -> None:
    logging.basicConfig(format="%(message)s")
    for package in ("acquisition", "inspector"):
        logging.getLogger(package).setLevel(logging.INFO)
    try:
        app()
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(REFUSED)
    except Exception:
        # Python's own status for a crash is 1, which `inspect` uses for "all was inspected, with defects".
        logging.exception("error: this is a fault in inspector")
        sys.exit(REFUSED)
