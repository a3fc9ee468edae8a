"""Checks of scalar arguments and of the size of a request."""

from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

MAX_RESULT_BYTES = 2**32
HUGE = 1e12  # The bound on a number that need only be finite.


def check_integer(name: str, value: Any, minimum: int) -> int:
    """Return ``value`` as an int, or raise a ValueError that names it."""
    is_integer = type(value) is int or (
        isinstance(value, Integral) and not isinstance(value, bool)
    )
    if not is_integer or not minimum <= value < 2**63:
        raise ValueError(f"{name} must be an integer >= {minimum}; got {value!r}.")
    return int(value)


def check_real(name: str, value: Any, minimum: float, maximum: float) -> float:
    """Return ``value`` as a float, or raise a ValueError that names it."""
    if not isinstance(value, Real) or not minimum <= float(value) <= maximum:
        raise ValueError(
            f"{name} must be a number from {minimum} to {maximum}; got {value!r}."
        )
    return float(value)


def check_flag(name: str, value: Any) -> None:
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{name} must be True or False; got {value!r}.")


def check_n_jobs(n_jobs: Any) -> None:
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise ValueError(
            f"n_jobs must be None or an integer other than 0; got {n_jobs!r}."
        )


def check_result_size(shape: tuple[int, int], remedy: str, itemsize: int = 8) -> None:
    """Refuse a dense array of more than ``MAX_RESULT_BYTES`` before it is made."""
    n_bytes = int(shape[0]) * int(shape[1]) * itemsize
    if n_bytes > MAX_RESULT_BYTES:
        raise ValueError(
            f"An array of {shape[0]:,} by {shape[1]:,} would take "
            f"{n_bytes / 2**30:,.1f} GiB; the limit is {MAX_RESULT_BYTES // 2**30} "
            f"GiB. {remedy}"
        )


def make_rng(random_state: Any) -> np.random.Generator:
    """Give a private generator, which compiled code can use without a lock."""
    if isinstance(random_state, np.random.Generator):
        return np.random.default_rng(random_state.integers(2**63))
    if isinstance(random_state, Integral) and int(random_state) >= 0:
        return np.random.default_rng(int(random_state))
    if random_state is None or isinstance(random_state, np.random.RandomState):
        seed = check_random_state(random_state).randint(2**63, dtype=np.uint64)
        return np.random.default_rng(seed)
    raise ValueError(
        "random_state must be None, an integer >= 0, a RandomState or a Generator; "
        f"got {random_state!r}."
    )
