"""The one way that hot loops are compiled."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def jit(function: Function) -> Function:
    """Compile on first use, release the GIL, and cache on disk where possible.

    Sums may be reordered so that they vectorise; NaN and infinity keep their meaning.
    """
    compiled = numba.njit(
        nogil=True,
        error_model="numpy",
        fastmath={"contract", "reassoc"},
        no_cfunc_wrapper=True,
    )(function)
    with suppress(RuntimeError):  # No writable folder: compile in each process.
        compiled.enable_caching()
    return compiled
