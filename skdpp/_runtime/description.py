"""An estimator as JSON and plain arrays, from which only listed types are rebuilt.

JSON's own scalars stand for themselves. Any other value is ``[kind, content]``.
"""

from collections.abc import Callable, Iterator
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from fractions import Fraction
from importlib import import_module
from typing import Any, NamedTuple
from uuid import UUID

import numpy as np
from scipy import sparse

from skdpp._runtime.storage import StoredEstimator


class _Scalar(NamedTuple):
    write: Callable[[Any], Any]
    read: Callable[[Any], Any]


_SCALARS: dict[type, _Scalar] = {
    int: _Scalar(hex, lambda text: int(text, 16)),
    float: _Scalar(float.hex, float.fromhex),
    complex: _Scalar(complex.__repr__, complex),
    str: _Scalar(str.__str__, str),
    bytes: _Scalar(bytes.hex, bytes.fromhex),
    Decimal: _Scalar(str, Decimal),
    Fraction: _Scalar(Fraction.as_integer_ratio, lambda ratio: Fraction(*ratio)),
    UUID: _Scalar(str, UUID),
    datetime: _Scalar(datetime.isoformat, datetime.fromisoformat),
    date: _Scalar(date.isoformat, date.fromisoformat),
    time: _Scalar(time.isoformat, time.fromisoformat),
    timedelta: _Scalar(
        lambda span: span // timedelta.resolution,
        lambda count: count * timedelta.resolution,
    ),
}
_READERS = {kind.__name__: scalar.read for kind, scalar in _SCALARS.items()}
_COLLECTIONS = {kind.__name__: kind for kind in (list, tuple, set, frozenset)}
_MATRICES = {kind.__name__: kind for kind in (sparse.csr_matrix, sparse.csr_array)}
_BITS = "MT19937", "PCG64", "PCG64DXSM", "Philox", "SFC64"
_ESTIMATOR_HOMES = "skdpp", "skdpp.baselines"
_SCORE_FUNCTIONS = {
    *("chi2", "f_classif", "f_regression", "r_regression"),
    *("mutual_info_classif", "mutual_info_regression"),
}
_JSON_SCALARS = {str, float, bool, type(None)}


class Describer:
    """Describes values, and gathers their plain ``arrays`` in the order met."""

    def __init__(self) -> None:
        self.arrays: list[np.ndarray] = []
        self._shared: list[Any] = []  # Kept alive, so that their ids stay their own.
        self._numbers: dict[int, int] = {}

    def describe(self, value: Any) -> Any:
        kind = type(value)
        if kind in _JSON_SCALARS or (kind is int and value.bit_length() <= 64):
            return value
        if not isinstance(value, np.ndarray | StoredEstimator):
            return self._describe_value(value)
        if id(value) in self._numbers:
            return ["same", self._numbers[id(value)]]
        content = self._describe_value(value)
        self._numbers[id(value)] = len(self._shared)
        self._shared.append(value)
        return ["shared", content]

    def _describe_all(self, kind: str, values: Any) -> list[Any]:
        return [kind, list(map(self.describe, values))]

    def _describe_value(self, value: Any) -> list[Any]:
        kind = type(value)
        if isinstance(value, np.ndarray) and value.dtype == object:
            return self._describe_all("objects", [value.shape, *value.flat])
        if isinstance(value, np.ndarray) and not value.dtype.hasobject:
            self.arrays.append(value)
            return ["array", None]
        if isinstance(value, np.generic) and value.dtype.kind in "biufcmM":
            return ["number", [value.dtype.str, value.tobytes().hex()]]
        if isinstance(value, dict):
            return self._describe_all("dict", value.items())
        if kind in _MATRICES.values():
            parts = (value.data, value.indices, value.indptr), value.shape
            return self._describe_all(kind.__name__, parts)
        if kind is np.random.RandomState:
            return self._describe_all("RandomState", [value.get_state(legacy=False)])
        if kind is np.random.Generator:
            return self._describe_all("Generator", [value.bit_generator.state])
        if kind is _estimator_class(kind.__module__, kind.__name__):
            state = value.__getstate__()
            state.pop("_metadata_request", None)  # It concerns a search, not the model.
            parts = kind.__module__, kind.__name__, state  # type: ignore[assignment]
            return self._describe_all("estimator", parts)
        if value is _score_function(getattr(value, "__name__", "")):
            return ["function", [value.__name__]]
        # A subclass, such as a named tuple, comes back as an equal plain value.
        for base in kind.__mro__:
            if base in _COLLECTIONS.values():
                return self._describe_all(base.__name__, value)
            if scalar := _SCALARS.get(base):
                content = scalar.write(value)
                if kind is base or scalar.read(content) == value:
                    return [base.__name__, content]
        raise TypeError(
            f"A model file holds data only, and no {kind.__name__} such as "
            f"{value!r:.80}. Use plain labels and skdpp's own classes, or use pickle."
        )


class Builder:
    """Rebuilds what a `Describer` described, from its arrays in the same order."""

    def __init__(self, arrays: Iterator[np.ndarray]) -> None:
        self._arrays = arrays
        self._shared: list[Any] = []

    def build(self, description: Any) -> Any:
        if type(description) is not list:
            return description
        kind, content = description
        if kind in _READERS:
            return _READERS[kind](content)
        if kind == "array":
            return next(self._arrays)
        if kind == "shared":
            self._shared.append(self.build(content))
            return self._shared[-1]
        if kind == "same":
            return self._shared[content]
        return _assemble(kind, list(map(self.build, content)))


def _assemble(kind: str, parts: list[Any]) -> Any:
    if kind in _COLLECTIONS:
        return _COLLECTIONS[kind](parts)
    match kind, parts:
        case "dict", _:
            return dict(parts)
        case "objects", [shape, *values]:
            return np.fromiter(values, object, len(values)).reshape(shape)
        case "number", [dtype, digits]:
            return np.frombuffer(bytes.fromhex(digits), dtype)[0]
        case _, [arrays, shape] if kind in _MATRICES:
            return _MATRICES[kind](arrays, shape)
        case "Generator", [state]:
            return np.random.Generator(_bit_generator(state))
        case "RandomState", [state]:
            generator = np.random.RandomState(_bit_generator(state))
            generator.set_state(state)
            return generator
        case "function", [name] if function := _score_function(name):
            return function
        case "estimator", [home, name, state] if cls := _estimator_class(home, name):
            estimator = cls.__new__(cls)
            estimator.__setstate__(state)
            return estimator
    raise ValueError(f"unknown {kind} {parts[:2]!r:.80}")


def _estimator_class(home: str, name: str) -> type[StoredEstimator] | None:
    if home in _ESTIMATOR_HOMES and name in import_module(home).__all__:
        found = getattr(import_module(home), name)
        if isinstance(found, type) and issubclass(found, StoredEstimator):
            return found
    return None


def _score_function(name: str) -> Any:
    if name in _SCORE_FUNCTIONS:
        return getattr(import_module("sklearn.feature_selection"), name)
    return None


def _bit_generator(state: dict[str, Any]) -> np.random.BitGenerator:
    # NumPy reads its buffers at these positions without a check.
    positions = state["state"].get("pos", 0), state.get("buffer_pos", 0)
    if (
        state["bit_generator"] not in _BITS
        or min(positions) < 0
        or max(positions) > 624
    ):
        raise ValueError("unknown random state")
    bits = getattr(np.random, state["bit_generator"])()
    bits.state = state
    return bits
