"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from inspector.choices import BackboneName, EngineName, Method

Config = Annotated[Path, Argument(metavar="CONFIG", help="The line's TOML file.", show_default=False)]
MethodOption = Annotated[Method | None, Option("--method", help="How prints are judged.")]
Backbone = Annotated[BackboneName | None, Option(help="Without it: vgg19, or vgg16 if the hub refuses that.")]
Weights = Annotated[
    Path | None, Option(metavar="FILE", help="VGG weights (.pth or .safetensors) instead of the hub's.")
]
Engine = Annotated[EngineName, Option(help="What runs VGG; auto takes the fastest that this machine has.")]
