"""Names that users choose between. Free of heavy imports, so that `--help` is quick."""

from typing import Literal

BackboneName = Literal["vgg19", "vgg16"]
EngineName = Literal["auto", "int8", "fp32", "cuda"]
Method = Literal["texture"]

DEFAULT_PATCHES = 64  # to teach the texture model from; half of them are held out for its thresholds
