"""Validated models, and reading them from TOML files."""

import os
import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Protocol, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationError, ValidationInfo

from acquisition.errors import InputError, naming_the_file


class Model(BaseModel):
    """Immutable, and refuses unknown keys, NaN and infinity."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


ModelT = TypeVar("ModelT", bound=BaseModel)


def _beside_the_file(path: Path, info: ValidationInfo) -> Path:
    folder: Path = (info.context or {}).get("folder", Path())
    return folder / os.path.expanduser(path)  # noqa: PTH111 - pathlib raises for an unknown user


# A relative path in a file means the same from any working directory.
FilePath = Annotated[Path, AfterValidator(_beside_the_file)]


class _Invalid(Protocol):
    def errors(self) -> Sequence[Any]: ...


def explain(error: _Invalid) -> str:
    """All of pydantic's complaints on one line."""
    complaints = []
    for problem in error.errors():
        key = ".".join(map(str, problem["loc"]))
        cause = "unknown key" if problem["type"] == "extra_forbidden" else problem["msg"].removeprefix("Value error, ")
        complaints.append(f"{key}: {cause}" if key else cause)
    return "; ".join(complaints)


def read_toml(path: Path, model: type[ModelT]) -> ModelT:
    try:
        with naming_the_file(path):
            content = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        return model.model_validate(content, context={"folder": path.absolute().parent})
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: not UTF-8 text; save it as UTF-8") from error
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path}: not valid TOML: {error}") from error
    except ValidationError as error:
        raise InputError(f"{path}: {explain(error)}") from error
