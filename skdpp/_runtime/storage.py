"""What keeps a fitted model whole: versioned state and all-or-nothing fits."""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Generic, TypeVar

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

FORMAT_VERSION = 2

Table = TypeVar("Table")


def check_format(subject: str, version: int) -> None:
    if version > FORMAT_VERSION:
        raise ValueError(
            f"{subject} was stored in the newer format {version}, but this skdpp "
            f"reads formats up to {FORMAT_VERSION}. Upgrade skdpp."
        )


class derived(Generic[Table]):
    """A property of a `StoredEstimator`, kept until a fitted attribute is assigned.

    Of the threads that ask for it first, one builds it and the others wait.
    """

    def __init__(self, compute: Callable[[Any], Table]) -> None:
        self._compute = compute

    def __get__(self, estimator: Any, owner: type | None = None) -> Table:
        if estimator is None:
            return self  # type: ignore[return-value]
        tables = estimator.__dict__.get("_derived", {})
        if self not in tables:
            # A forked child must not wait for a thread that only its parent has.
            with tables.setdefault((self, os.getpid()), threading.RLock()):
                if self not in tables:
                    tables[self] = self._compute(estimator)
        return tables[self]


class StoredEstimator(BaseEstimator):
    """An estimator whose stored form is arrays, builtins and a format version.

    Lookup tables that follow from the fitted attributes live in ``_derived``. They
    are never stored, so their layout is free to change. So that they cannot go stale,
    a fitted array or CSR matrix becomes a read-only copy when it is assigned. Numba
    compiles a second version for read-only arrays, so tables should copy them.
    """

    _derived: dict[Any, Any]

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the fitted model to a file of data only, for :func:`skdpp.load`.

        A save that fails or is interrupted leaves any earlier file as it was.

        Parameters
        ----------
        path : str or path-like
            The file to write or replace.

        Examples
        --------
        >>> import tempfile
        >>> import skdpp
        >>> model = skdpp.LowRankDPP(2).fit([[1, 0, 1], [0, 1, 1]] * 50)
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     model.save(f"{folder}/model.skdpp")
        ...     skdpp.load(f"{folder}/model.skdpp")
        LowRankDPP(n_components=2)
        """
        from skdpp._runtime.model_file import write  # That module builds on this one.

        check_is_fitted(self)
        write(self, path)

    def __setattr__(self, name: str, value: Any) -> None:
        if name.endswith("_"):
            super().__setattr__(name, _read_only(value, copy=True))
            self._derived = {}
        else:
            super().__setattr__(name, value)

    def __getstate__(self) -> dict[str, Any]:
        state = {**self.__dict__, "_format_version": FORMAT_VERSION}
        state.pop("_derived", None)
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = dict(state)
        version = state.pop("_format_version")
        check_format(f"This {type(self).__name__}", version)
        if version == 1:
            self._upgrade_format_1(state)
        for name, value in state.items():
            if name.endswith("_"):
                state[name] = _read_only(value, copy=False)
        self.__dict__.update(state, _derived={})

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


def _read_only(value: Any, *, copy: bool) -> Any:
    """Freeze an array or a CSR matrix; with ``copy``, its owner's stays writable."""
    if isinstance(value, np.ndarray):
        if copy and value.flags.writeable:
            value = value.copy(order="K")
        value.flags.writeable = False
    elif sparse.issparse(value) and value.format == "csr":
        value = type(value)((value.data, value.indices, value.indptr), value.shape)
        value.check_format()
        if (np.diff(value.indptr) < 0).any():  # SciPy skips this for an empty matrix.
            raise ValueError("indptr must be a non-decreasing sequence")
        if not value.has_canonical_format:  # SciPy would sort it in place when read.
            value, copy = value.copy(), False
            value.sum_duplicates()
        for part in "data", "indices", "indptr":
            setattr(value, part, _read_only(getattr(value, part), copy=copy))
    return value
