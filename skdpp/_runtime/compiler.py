"""The one way that hot loops are compiled."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

import numba
import numpy as np

from skdpp._runtime.cache import PackageCache
from skdpp._runtime.collector import collector_paused

Function = TypeVar("Function", bound=Callable[..., Any])

# Sums may be reordered so that they vectorise; NaN and infinity keep their meaning.
_OPTIONS = {
    "error_model": "numpy",
    "fastmath": {"contract", "reassoc"},
    "no_cfunc_wrapper": True,
}

# Numba compiles a callee again for each width of integer and each literal value that
# it is passed. These casts keep it to one version.
any_integer: Callable[[Any], int] = np.intp  # type: ignore[assignment]
any_flag: Callable[[Any], bool] = np.bool_  # type: ignore[assignment]
# An unsigned index needs no check for a negative value.
unsigned: Callable[[Any], int] = np.uint32  # type: ignore[assignment]


def jit(function: Function, **options: Any) -> Function:
    """Compile on first use, release the GIL, and cache on disk where possible."""
    compiled = numba.njit(nogil=True, **_OPTIONS, **options)(function)
    compiled.compile = collector_paused()(compiled.compile)  # A tenth faster.
    with suppress(RuntimeError):  # No writable folder: compile in each process.
        compiled._cache = PackageCache(function)
    return compiled


def jit_in_place(function: Function) -> Function:
    """`jit` for a loop that allocates nothing.

    It counts no references, so views are free and threads share arrays at no cost.
    """
    return jit(function, _nrt=False)


def subroutine(function: Function) -> Function:
    """Compile a piece that allocates nothing and that only compiled code calls."""
    return numba.njit(_nrt=False, no_cpython_wrapper=True, **_OPTIONS)(function)


def inline(function: Function) -> Function:
    """A `subroutine` so small that a call would cost more than its work."""
    options = {"_nrt": False, "no_cpython_wrapper": True, "forceinline": True}
    return numba.njit(**options, **_OPTIONS)(function)


def paste(function: Function) -> Function:
    """A piece with one or two callers, compiled as a part of each.

    The optimiser goes over a subroutine again at every level that calls it, so this
    shortens the first run.
    """
    return numba.njit(inline="always", **_OPTIONS)(function)


def with_fixed_types(loop: Any) -> Callable[..., None]:
    """``loop``, for contiguous arguments whose types are always the first call's.

    Numba's look-up of the types of nested tuples takes a quarter of one cart's time.
    """
    compiled = None

    def call(*args: Any) -> None:
        nonlocal compiled
        compiled = compiled or loop.compile(tuple(map(numba.typeof, args)))
        compiled(*args)

    return call
