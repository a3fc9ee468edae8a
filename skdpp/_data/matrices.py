"""Checks of basket matrices and column lists."""

import math
from copy import copy
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import check_array
from sklearn.utils.validation import validate_data

from skdpp._data.baskets import Baskets
from skdpp._data.labels import read_labels
from skdpp._runtime.compiler import jit_in_place

_PLAIN = np.ndarray, sparse.csr_matrix, sparse.csr_array
_SMALLEST = math.ulp(0.0)


def check_baskets(
    estimator: Any, X: Any, *, reset: bool = False, name: str = "X"
) -> Baskets:
    """Read a (n_baskets, n_items) matrix in which a positive entry means present.

    ``reset`` records the number and names of the columns on ``estimator``; otherwise
    they must match those recorded.
    """
    baskets = _read_if_plain(X)
    if baskets is not None and not (
        reset
        or X.shape[1] != estimator.n_features_in_
        or hasattr(estimator, "feature_names_in_")
    ):
        return baskets  # scikit-learn's check takes longer than a recommendation.
    if not sparse.issparse(X):
        X = _refuse_labels(X, name)
    if len(X.shape) == 2:
        try:
            validate_data(estimator, X, reset=reset, skip_check_array=True)
        except ValueError as error:
            raise ValueError(str(error).replace("X has", f"{name} has", 1)) from None
    return baskets or _convert(estimator, X, name)


def _refuse_labels(X: Any, name: str) -> Any:
    """Give an array or frame, unless it holds text or baskets of unequal length."""
    try:
        X = X if hasattr(X, "shape") else np.asarray(X)
        corner = np.asarray(X.head(1) if hasattr(X, "head") else X).flat[:1].tolist()
        if not (
            corner
            and isinstance(corner[0], str | bytes | list | tuple | set | np.ndarray)
        ):
            return X
    except ValueError:  # NumPy refuses ragged lists.
        pass
    raise ValueError(
        f"{name} must be a numeric matrix with one column per item. For lists of item "
        "labels, use BasketEncoder or BasketRecommender."
    )


def _read_if_plain(X: Any) -> Baskets | None:
    """Read a valid array, or a well-formed CSR matrix with sorted, positive entries."""
    if not isinstance(X, _PLAIN) or X.ndim != 2 or X.dtype.kind not in "biuf":
        return None
    n_baskets, n_items = X.shape
    if not (n_baskets and 0 < n_items < 2**31):
        return None
    if isinstance(X, np.ndarray):
        return (
            _read_dense(X) if type(X) is np.ndarray and _lie_in(X, 0, np.inf) else None
        )
    data, items = X.data, X.indices
    if len(X.indptr) != n_baskets + 1 or data.shape != items.shape:
        return None
    if not _lie_in(data, _SMALLEST, np.inf):
        return None
    if items.dtype != np.int32 and not _lie_in(items, 0, n_items):
        return None
    baskets = Baskets(X.indptr.astype(np.int64), items.astype(np.int32))
    return baskets if _is_canonical(*baskets, n_items) else None


def _lie_in(values: np.ndarray, low: float, high: float) -> bool:
    """Whether ``low <= value < high`` throughout; never so for NaN."""
    if values.size < 64:  # Each call to NumPy costs as much as that many comparisons.
        return all(low <= value < high for value in values.ravel().tolist())
    return low <= values.min().item() and values.max().item() < high


def _read_dense(X: np.ndarray) -> Baskets:
    cells, n_items = np.flatnonzero(X != 0), X.shape[1]
    starts = cells.searchsorted(n_items * np.arange(len(X) + 1))
    return Baskets(starts.astype(np.int64), (cells % n_items).astype(np.int32))


@jit_in_place
def _is_canonical(starts: np.ndarray, items: np.ndarray, n_items: int) -> bool:
    if starts[0] != 0 or starts[-1] != len(items):
        return False
    for basket in range(len(starts) - 1):
        if not starts[basket] <= starts[basket + 1] <= len(items):
            return False
        previous = -1
        for position in range(starts[basket], starts[basket + 1]):
            if not previous < items[position] < n_items:
                return False
            previous = items[position]
    return True


def _convert(estimator: Any, X: Any, name: str) -> Baskets:
    if hasattr(getattr(X, "sparse", None), "to_coo") and X.ndim == 2:
        X = _from_sparse_frame(X)
    if sparse.issparse(X):
        X = check_sparse_structure(X, name)
    X = check_array(X, accept_sparse=["csr", "coo"], input_name=name)
    values = X.data if sparse.issparse(X) else X
    if values.size and values.min() < 0:
        raise ValueError(
            f"Negative values in data passed to {type(estimator).__name__} as {name}: "
            "a positive entry means present, and 0 absent."
        )
    if X.shape[1] >= 2**31:
        raise ValueError(f"{name} has {X.shape[1]:,} columns; the limit is 2**31 - 1.")
    if not sparse.issparse(X):
        return _read_dense(X)
    present = sparse.csr_matrix(X.astype(bool))
    present.sum_duplicates()
    present.eliminate_zeros()
    return Baskets.of_matrix(present)


def _from_sparse_frame(frame: Any) -> Any:
    # pandas drops the fill value on the way to SciPy, even when it is not zero.
    if any(dtype.fill_value != 0 for dtype in frame.dtypes):
        raise ValueError(
            "A sparse data frame must have 0 or False as its fill value, not NaN or "
            "another value. Convert it with frame.fillna(0), or pass a SciPy matrix."
        )
    return frame.sparse.to_coo()


def check_sparse_structure(X: Any, name: str) -> Any:
    """Refuse indices that would make SciPy's own conversions read out of bounds."""
    try:
        if X.format == "coo":
            return type(X)((X.data, X.coords), shape=X.shape)
        if X.format == "dia":
            X = type(X)((X.data, X.offsets), shape=X.shape)
        if X.format == "lil":
            sizes = list(map(len, X.rows))
            if len(sizes) != X.shape[0] or sizes != list(map(len, X.data)):
                raise ValueError("its rows and data differ in length")
        checked = copy(X) if hasattr(X, "check_format") else X.tocsr()
        checked.check_format(full_check=True)
        if (np.diff(checked.indptr) < 0).any():
            raise ValueError("indptr must not decrease")
    except ValueError as error:
        raise ValueError(f"{name} is a malformed sparse matrix: {error}.") from None
    return checked


def check_columns(name: str, columns: Any, n_items: int) -> np.ndarray:
    """Sorted, distinct column numbers, from anything that `read_labels` takes."""
    array = columns
    is_plain = (
        type(array) is np.ndarray and array.ndim == 1 and array.dtype.kind in "iu"
    )
    if not is_plain or len(array) == n_items:  # That may be a mask of 0s and 1s.
        numbers = read_labels(name, columns, range(n_items))
        if not {int}.issuperset(map(type, numbers)):
            raise ValueError(
                f"{name} must be a flat list of integer column numbers; got "
                f"{numbers[:5]!r:.60}."
            )
        array = np.array(numbers)
    outside = array[(array < 0) | (array >= n_items)]
    if outside.size:
        raise ValueError(
            f"{name} holds column {outside[0]}, but the columns are 0 to {n_items - 1}."
        )
    return np.unique(array.astype(np.int32))
