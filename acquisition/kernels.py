"""Compiled loops over pixels."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np

F = np.float32  # a plain number would turn a compiled loop to double precision

FunctionT = TypeVar("FunctionT", bound=Callable[..., Any])


def kernel(function: FunctionT) -> FunctionT:
    """Compiled on first use and kept on disk. It releases the GIL, and does not check its indices."""
    vector_maths = {"reassoc", "contract", "arcp", "nsz"}  # but a NaN stays one
    return cast(FunctionT, numba.njit(nogil=True, cache=True, fastmath=vector_maths, error_model="numpy")(function))
