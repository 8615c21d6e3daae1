"""Options that several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from acquisition.errors import InputError
from inspector.choices import BackboneName, EngineName, Method

if TYPE_CHECKING:
    from inspector.config import LineConfig

Config = Annotated[Path, Argument(metavar="CONFIG", help="The line's TOML file.", show_default=False)]
MethodOption = Annotated[
    Method | None, Option("--method", help="Without it: cascade if there is a design, else texture.")
]
Backbone = Annotated[BackboneName | None, Option(help="Without it: vgg19, or vgg16 if the hub refuses that.")]
Weights = Annotated[
    Path | None, Option(metavar="FILE", help="VGG weights (.pth or .safetensors) instead of the hub's.")
]
Engine = Annotated[EngineName, Option(help="What runs VGG; auto takes the fastest that this machine has.")]


def check_output_file(path: Path) -> None:
    """Before the work whose result goes there."""
    if path.is_dir() or not path.parent.is_dir():
        raise InputError(f"{path}: give a file name in a folder that exists")


def load(path: Path, with_calibration: bool = True) -> "LineConfig":
    from inspector.config import load_config

    return load_config(path, with_calibration)
