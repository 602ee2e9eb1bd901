"""Compiled loops. Importing this module costs a quarter of a second, so import it late."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

F = TypeVar("F", bound=Callable[..., Any])

# Everything in fast maths except the promise of no NaN or infinity, which checks must still see.
_FAST_MATH = {"reassoc", "contract", "arcp", "nsz", "afn"}


def kernel(function: F) -> F:
    """Compile a loop with numba on first use, and keep the machine code on disk."""
    return cast(F, numba.njit(function, cache=True, fastmath=_FAST_MATH, error_model="numpy"))
