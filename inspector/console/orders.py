"""What the console asks of the process that makes a version, and what it hears back."""

from pathlib import Path
from typing import Literal, Self

from pydantic import Field, model_validator

from acquisition.models import Model
from inspector.choices import Method
from inspector.config import LineConfig
from inspector.recipe.library import Version
from inspector.recipe.zones_file import MOST_ZONES, UsersZone


class Teach(Model):
    """From the job's uploaded design, from prints of the running web, or from both."""

    task: Literal["teach"] = "teach"
    from_design: bool = False
    from_web: bool = False
    method: Method | None = None
    comparison_only: bool = False

    @model_validator(mode="after")
    def _has_a_source(self) -> Self:
        if not (self.from_design or self.from_web):
            raise ValueError("teach from the design, the web, or both")
        return self


class Adjust(Model):
    task: Literal["adjust"] = "adjust"
    version: int
    false_alarms: float = Field(ge=1e-3, le=1e6)
    min_size_mm: float = Field(default=0, ge=0, le=10)
    zones: list[UsersZone] = Field(max_length=MOST_ZONES)


class Retrain(Model):
    """From the job's labelled defects."""

    task: Literal["retrain"] = "retrain"
    version: int


class Order(Model):
    config: LineConfig
    request: Teach | Adjust | Retrain = Field(discriminator="task")
    job: int
    version: int
    who: str
    running: str | None  # the hash of the recipe whose print is moving under the cameras
    scratch: Path


class News(Model):
    step: str = ""
    share: float | None = None
    error: str | None = None
    version: Version | None = None
