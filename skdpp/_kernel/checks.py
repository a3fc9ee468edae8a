"""Checks of embeddings, kernels and values per item."""

from collections.abc import Iterator, Set
from itertools import chain
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import check_array

from skdpp._data.baskets import Baskets
from skdpp._data.matrices import check_sparse_structure
from skdpp._kernel.decompositions import EPSILON, to_dense
from skdpp._kernel.spectrum import round_off_allowance

_FLOATS = (np.float64, np.float32)


def check_matrix(name: str, matrix: Any) -> Any:
    """A float32 or float64 array or canonical CSR matrix, which may yet hold NaN."""
    if sparse.issparse(matrix):
        matrix = check_sparse_structure(matrix, name)
    elif type(matrix) is np.ndarray and matrix.ndim == 2 and matrix.dtype in _FLOATS:
        return matrix  # scikit-learn's check takes longer than a small draw.
    try:
        matrix = check_array(
            matrix,
            accept_sparse="csr",
            dtype=_FLOATS,
            ensure_all_finite=False,
            ensure_min_samples=0,
            ensure_min_features=0,
        )
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be a 2-D array of numbers. {error}") from None
    if sparse.issparse(matrix) and not matrix.has_canonical_format:
        matrix = matrix.copy()
        matrix.sum_duplicates()
    return matrix


def check_finite(name: str, array: Any) -> None:
    """Refuse NaN and infinity."""
    entries = array.data if sparse.issparse(array) else array.ravel("K")
    with np.errstate(all="ignore"):  # One fast product settles it, unless it overflows.
        if not np.isfinite(entries @ entries) and not np.isfinite(entries).all():
            raise ValueError(f"{name} must be finite, but holds NaN or infinity.")


def check_factors(name: str, matrix: Any) -> tuple[Any, float]:
    """A finite float64 matrix, and the relative round-off of the type it came in."""
    matrix = check_matrix(name, matrix)
    check_finite(name, matrix)
    precision = EPSILON if matrix.dtype == np.float64 else 2.0**-23
    return matrix.astype(np.float64, copy=False), precision


def check_kernel(kernel: Any) -> tuple[np.ndarray, float]:
    """As `check_factors`, for a dense matrix that is symmetric up to round-off."""
    given = kernel
    kernel, precision = check_factors("kernel", given)
    if not sparse.issparse(given) and np.asarray(given).dtype == np.float16:
        precision = float(np.finfo(np.float16).eps)
    if kernel.shape[0] != kernel.shape[1]:
        raise ValueError(
            f"kernel must be square; got shape {kernel.shape}. Pass a matrix with one "
            "row of features per item as embeddings."
        )
    kernel = to_dense(kernel)
    peak = max(kernel.max(initial=0.0), -kernel.min(initial=0.0))
    with np.errstate(over="ignore"):
        asymmetry = (kernel - kernel.T).max(initial=0.0)
    if asymmetry > round_off_allowance(precision) * peak:
        raise ValueError(
            "kernel must be symmetric, but it differs from its transpose by "
            f"{asymmetry:.3g}."
        )
    return kernel, precision


def check_items(name: str, items: Any, n_items: int) -> np.ndarray:
    """A flat collection of item numbers, as an array in the order given."""
    array = np.asarray(list(items) if isinstance(items, Set | Iterator) else items)
    if array.ndim != 1 or (array.size and array.dtype.kind not in "iu"):
        raise ValueError(
            f"{name} must be a flat list of integer item numbers; got shape "
            f"{array.shape} and type {array.dtype}."
        )
    outside = array[(array < 0) | (array >= n_items)]
    if outside.size:
        raise ValueError(
            f"{name} holds item {outside[0]}, but the items are 0 to {n_items - 1}."
        )
    return array.astype(np.int64, copy=False)


def check_subsets(subsets: Any, n_items: int) -> Baskets:
    """Collections of distinct item numbers."""
    if isinstance(subsets, np.ndarray) and subsets.ndim == 2:
        sizes, flat = np.full(len(subsets), subsets.shape[1]), subsets.ravel()
    else:
        try:
            listed = [s.tolist() if type(s) is np.ndarray else s for s in subsets]
            sizes = np.fromiter(map(len, listed), np.int64)
        except TypeError:
            raise ValueError(
                "subsets must be a list of lists of item numbers. For one subset, pass "
                "[subset]."
            ) from None
        flat = np.array(list(chain.from_iterable(listed)))
    checked = Baskets.of_sizes(sizes)
    checked.items[:] = check_items("Each subset", flat, n_items)
    keys = np.sort(np.arange(len(sizes)).repeat(sizes) * n_items + checked.items)
    if len(repeats := keys[1:][keys[1:] == keys[:-1]]):
        row, item = divmod(int(repeats[0]), n_items)
        raise ValueError(
            f"Subset {row} holds item {item} twice. Pass item numbers, not indicators."
        )
    return checked


def check_per_item(name: str, values: Any, n_items: int) -> np.ndarray:
    """One finite float64 for each item."""
    try:
        array = np.asarray(values)
        if array.dtype.kind == "c":
            raise TypeError("Complex numbers have no order.")
        array = array.astype(np.float64, copy=False)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must hold real numbers. {error}") from None
    if array.shape != (n_items,):
        raise ValueError(
            f"{name} must have one value per item, shape ({n_items},); got shape "
            f"{array.shape}."
        )
    check_finite(name, array)
    return array


def check_item_weights(name: str, values: Any, n_items: int) -> np.ndarray:
    """As `check_per_item`, for values that multiply probabilities."""
    weights = check_per_item(name, values, n_items)
    if (weights < 0).any():
        raise ValueError(f"{name} must not be negative; got {weights.min():.3g}.")
    return weights
