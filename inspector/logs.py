"""Logs on standard error, as text or as one JSON object a line."""

import logging
from typing import Literal

from pythonjsonlogger.json import JsonFormatter

LogFormat = Literal["text", "json"]


def json_formatter(process: str) -> logging.Formatter:
    names = {"levelname": "level", "name": "logger"}
    return JsonFormatter(
        "%(levelname)s %(name)s %(message)s", rename_fields=names, static_fields={"process": process}, timestamp="time"
    )


def log_as(log_format: LogFormat, process: str) -> None:
    """After `logging.basicConfig`, which sets the form of text."""
    if log_format == "json":
        logging.captureWarnings(True)
        for handler in logging.getLogger().handlers:
            handler.setFormatter(json_formatter(process))
