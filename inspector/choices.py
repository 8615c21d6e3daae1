"""Names that users choose between. Free of heavy imports, so that `--help` is quick."""

from typing import Literal

BackboneName = Literal["vgg19", "vgg16"]
EngineName = Literal["auto", "int8", "fp32", "cuda"]
Method = Literal["cascade", "texture"]
Role = Literal["viewer", "operator", "engineer"]  # each may do all that those before it may

DEFAULT_PATCHES = 64  # to teach the texture model from; half of them are held out for its thresholds
DEFAULT_UM_PER_PX = 43.0
DEFAULT_FALSE_ALARMS = 1.0  # in 1,000 m², which is ten minutes of a 2 m web at 50 m/min
