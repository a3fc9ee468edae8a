"""What keeps a fitted model whole: versioned state and all-or-nothing fits."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Generic, TypeVar

from sklearn.base import BaseEstimator

FORMAT_VERSION = 2

Table = TypeVar("Table")


class derived(Generic[Table]):
    """A property of a `StoredEstimator`, kept until a fitted attribute is assigned."""

    def __init__(self, compute: Callable[[Any], Table]) -> None:
        self._compute = compute

    def __get__(self, estimator: Any, owner: type | None = None) -> Table:
        if estimator is None:
            return self  # type: ignore[return-value]
        tables = estimator.__dict__.get("_derived", {})
        if self not in tables:
            tables[self] = self._compute(estimator)
        return tables[self]


class StoredEstimator(BaseEstimator):
    """An estimator whose stored form is arrays, builtins and a format version.

    Lookup tables that follow from the fitted attributes live in ``_derived``. They
    are never stored, so their layout is free to change.
    """

    _derived: dict[Any, Any]

    def __setattr__(self, name: str, value: Any) -> None:
        super().__setattr__(name, value)
        if name.endswith("_"):
            self._derived = {}

    def __getstate__(self) -> dict[str, Any]:
        state = {**self.__dict__, "_format_version": FORMAT_VERSION}
        if "_derived" in state:
            state["_derived"] = {}
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = dict(state)
        version = state.pop("_format_version")
        if version > FORMAT_VERSION:
            raise ValueError(
                f"This {type(self).__name__} was stored in format {version}, but this "
                f"skdpp reads formats up to {FORMAT_VERSION}. Upgrade skdpp."
            )
        if version == 1:
            self._upgrade_format_1(state)
        self.__dict__.update(state)

    def _upgrade_format_1(self, state: dict[str, Any]) -> None:
        """Rewrite, in place, the attributes that release 0.1.0 stored."""

    @contextmanager
    def _all_or_nothing(self) -> Iterator[None]:
        """Undo every assignment to ``self`` if the block fails or is interrupted."""
        before = dict(self.__dict__)
        try:
            yield
        except BaseException:
            self.__dict__ = before
            raise
