"""Greedy selection of relevant, diverse rows."""

import sys
from collections import defaultdict
from collections.abc import Iterator, Mapping, Set
from itertools import count, zip_longest
from typing import Any

import numpy as np

from skdpp._data.labels import is_missing
from skdpp._data.parameters import (
    check_flag,
    check_integer,
    check_real,
    check_result_size,
)
from skdpp._kernel.checks import check_finite, check_matrix
from skdpp._kernel.decompositions import to_dense
from skdpp._kernel.greedy import lies_in, select_greedily

_FORMS = {"cosine": "rows", "rbf": "rbf", "precomputed": "kernel"}
# The share by which round-off, even in float16, may bend a matrix of similarities.
_SLACK = 2e-3


def select_diverse(
    embeddings: Any,
    k: int,
    *,
    relevance: Any = None,
    diversity: float = 0.5,
    metric: str = "cosine",
    gamma: float | None = None,
    given: Any = None,
    exclude: Any = None,
    groups: Any = None,
    max_per_group: int | Mapping[Any, int] | None = None,
    window: int | None = None,
    return_gains: bool = False,
) -> Any:
    """Choose items that are relevant and unlike each other, best first.

    Each pick is the item that adds most to
    ``(1 - diversity) * sum(z[A]) + diversity * log(det(S[A, A]))``, where z is the
    standardised relevance and S the similarity. See :ref:`selection`.

    Parameters
    ----------
    embeddings : array-like or sparse of shape (n_items, n_features)
        One row per item; a frame's column of vectors will do. A 3-D array is a batch
        of queries: ``relevance``, ``given``, ``exclude`` and ``groups`` then have a row
        for each, or one that all share.
    k : int
        The number of items to choose; all that are allowed, if there are fewer. Once
        the picks span every row that is left, the next ones are kept diverse among
        themselves, and away from copies of earlier picks. Zero rows come last.
    relevance : array-like of shape (n_items,), default=None
        Higher is better, on any scale. None makes all items equally relevant. Items
        masked by a score such as -1e9 come after all others, and change nothing in
        their order. A score of -inf excludes its item.
    diversity : float, default=0.5
        From 0, the top ``k`` by relevance, to 1, where relevance only breaks ties.
    metric : {"cosine", "rbf", "precomputed"}, default="cosine"
        The cosine of two rows; ``exp(-gamma * distance ** 2)``; or ``embeddings``
        itself, a positive semi-definite matrix of shape (n_items, n_items).
    gamma : float, default=None
        For ``metric="rbf"``. None is ``1 / n_features``.
    given : array-like of int or bool, default=None
        Items already shown, oldest first. They repel and count toward their groups'
        caps, and are not returned. -1 is padding.
    exclude : array-like of int or bool, default=None
        Items to leave out, as if they were not there. -1 is padding.
    groups : array-like of shape (n_items,), default=None
        A label for each item, such as its source or brand. None or NaN is no group.
    max_per_group : int or dict, default=None
        The most items of any one group, or a cap for each group that has one.
    window : int, default=None
        Compare a pick with only this many items before it, as in a long feed. Even a
        copy of an item that has left the window may be chosen.
    return_gains : bool, default=False
        Whether to return ``gains`` too.

    Returns
    -------
    chosen : ndarray of shape (n_chosen,) or (n_queries, k)
        Distinct item numbers in the order of choice, so that a smaller ``k`` gives the
        start of the same list. A batch is padded with -1.
    gains : ndarray of the same shape
        What each pick added to the objective; -inf for padding and for a zero row.

    See Also
    --------
    sample_dpp : Draw diverse subsets at random.

    Examples
    --------
    >>> from skdpp.sampling import select_diverse
    >>> embeddings = [[1, 0], [1, 0.1], [0, 1]]
    >>> select_diverse(embeddings, 2, relevance=[0.9, 0.8, 0.5])
    array([0, 2])
    >>> select_diverse(embeddings, 2, relevance=[0.9, 0.8, 0.5], diversity=0)
    array([0, 1])
    >>> select_diverse(embeddings, 3, given=[2], groups=list("aab"), max_per_group=1)
    array([0])
    """
    k = check_integer("k", k, 0)
    check_flag("return_gains", return_gains)
    if metric not in tuple(_FORMS):
        raise ValueError(f"metric must be one of {list(_FORMS)}; got {metric!r}.")
    if gamma is not None and metric != "rbf":
        raise ValueError(f"gamma is for metric='rbf', but metric is {metric!r}.")
    matrix = _read_embeddings(embeddings, metric)
    shape, is_batch = matrix.shape[:-1], matrix.ndim == 3
    if gamma is None:
        gamma = 1 / max(matrix.shape[-1], 1)
    else:
        gamma = check_real("gamma", gamma, 0, sys.float_info.max)
    codes, caps = _read_groups(groups, max_per_group, shape)
    chosen, gains = select_greedily(
        matrix,
        min(k, shape[-1]),
        form=_FORMS[metric],
        gamma=gamma,
        normalises=metric != "precomputed",
        merits=_read_relevance(relevance, shape),
        weight=check_real("diversity", diversity, 0, 1),
        standardises=True,
        given=_read_items("given", given, shape),
        excluded=_as_mask(_read_items("exclude", exclude, shape), shape[-1]),
        groups=codes,
        caps=caps,
        window=None if window is None else check_integer("window", window, 1),
    )
    if is_batch and k > shape[-1]:
        check_result_size((len(chosen), k), "Lower k.")
        padding = (0, 0), (0, k - shape[-1])
        chosen = np.pad(chosen, padding, constant_values=-1)
        gains = np.pad(gains, padding, constant_values=-np.inf)
    elif not is_batch and len(chosen) and chosen[-1] < 0:
        chosen, gains = chosen[chosen >= 0], gains[chosen >= 0]
    return (chosen, gains) if return_gains else chosen


def _read_embeddings(embeddings: Any, metric: str) -> Any:
    if hasattr(embeddings, "__array__") and len(np.shape(embeddings)) == 1:
        embeddings = list(np.asarray(embeddings))  # A frame's column of vectors.
    if isinstance(embeddings, list | tuple):
        try:
            # A search that finds nothing gives an empty list.
            embeddings = np.asarray(embeddings) if embeddings else np.empty((0, 0))
        except ValueError:
            raise ValueError(
                "embeddings must have rows of one length, and a batch as many rows for "
                "each query. Pad the short queries, and exclude the padding."
            ) from None
    if getattr(embeddings, "ndim", 2) == 3:
        batch = np.asarray(embeddings)
        rows = batch.reshape(batch.shape[0] * batch.shape[1], batch.shape[2])
        matrix = check_matrix("embeddings", rows).reshape(batch.shape)
    else:
        matrix = check_matrix("embeddings", embeddings)
    if metric == "precomputed":
        return _check_similarities(matrix)
    return matrix


def _check_similarities(matrix: Any) -> np.ndarray:
    if matrix.shape[-2] != matrix.shape[-1]:
        raise ValueError(
            "With metric='precomputed', embeddings must be a square matrix of "
            f"similarities; got shape {matrix.shape}."
        )
    matrix = to_dense(matrix)
    check_finite("embeddings", matrix)
    # No entry of a positive semi-definite matrix exceeds its largest diagonal entry.
    diagonal = matrix.diagonal(axis1=-2, axis2=-1)
    peak = diagonal.max(initial=0)
    if (diagonal < 0).any() or matrix.max(initial=0) > (1 + _SLACK) * peak:
        raise ValueError(
            "With metric='precomputed', embeddings must hold similarities, which are "
            "largest on the diagonal. Turn distances d into np.exp(-d ** 2)."
        )
    if (matrix - matrix.swapaxes(-2, -1)).max(initial=0) > _SLACK * peak:
        raise ValueError("With metric='precomputed', embeddings must be symmetric.")
    return matrix


def _check_shape(name: str, array: np.ndarray, shape: tuple[int, ...]) -> None:
    if array.shape not in (shape, shape[-1:]):
        raise ValueError(
            f"{name} must have one value per item, shape {shape}; got shape "
            f"{array.shape}."
        )


def _read_relevance(relevance: Any, shape: tuple[int, ...]) -> np.ndarray | None:
    if relevance is None:
        return None
    try:
        array = np.asarray(relevance)
        if array.dtype.kind == "c":
            raise TypeError("Complex numbers have no order.")
        array = array.astype(np.float64, copy=False)
    except (TypeError, ValueError) as error:
        raise ValueError(f"relevance must hold real numbers. {error}") from None
    _check_shape("relevance", array, shape)
    if not lies_in(array, -np.inf, np.inf):
        raise ValueError("relevance must not hold NaN or positive infinity.")
    return array


def _read_items(name: str, items: Any, shape: tuple[int, ...]) -> np.ndarray | None:
    """Item numbers, padded with -1, from numbers, a mask, or a list for each query."""
    if items is None:
        return None
    items = _as_sequence(items)
    if len(shape) > 1 and isinstance(items, list | tuple):
        items = [_as_sequence(row) for row in items]
    try:
        array = np.asarray(items)
    except ValueError:  # Lists of several lengths.
        array = np.array(list(zip_longest(*items, fillvalue=-1))).T
    if array.dtype == bool and array.ndim:
        _check_shape(name, array, shape)
        numbers = np.argsort(~array, kind="stable")
        numbers[~np.take_along_axis(array, numbers, -1)] = -1
        return numbers[..., : array.sum(axis=-1).max(initial=0)]
    if not array.ndim or array.shape[:-1] not in ((), shape[:-1]):
        raise ValueError(
            f"{name} must be a list of items, or in a batch one list for each query; "
            f"got shape {array.shape}."
        )
    if array.size and not (array.dtype.kind in "iu" and lies_in(array, -1, shape[-1])):
        raise ValueError(
            f"{name} must hold row numbers of embeddings, from 0 to {shape[-1] - 1}, "
            "or be a boolean mask."
        )
    return array.astype(np.int64, copy=False)


def _as_sequence(items: Any) -> Any:
    """NumPy would read a set or an iterator as one object."""
    if isinstance(items, set | frozenset):
        return sorted(items)
    return list(items) if isinstance(items, Set | Iterator) else items


def _as_mask(items: np.ndarray | None, n_items: int) -> np.ndarray | None:
    if items is None:
        return None
    mask = np.zeros((*items.shape[:-1], n_items + 1), bool)  # Padding marks the last.
    mask[items if items.ndim == 1 else (np.arange(len(items))[:, None], items)] = True
    return mask[..., :-1]


def _read_groups(groups: Any, max_per_group: Any, shape: tuple[int, ...]) -> Any:
    """Each item's group as a number, and each group's cap."""
    if (groups is None) != (max_per_group is None):
        raise ValueError("groups and max_per_group must be given together.")
    if groups is None:
        return None, None
    # As objects, 1 and "1" stay apart and NaN does not become text.
    labels = np.asarray(groups, dtype=None if hasattr(groups, "dtype") else object)
    _check_shape("groups", labels, shape)
    flat = labels.ravel()
    if flat.dtype.kind in "iu" and flat.size and lies_in(flat, 0, flat.size):
        names: Any = range(flat.item(flat.argmax()) + 1)
        codes = flat
    else:
        numbers: dict[Any, int] = defaultdict(count().__next__)
        try:
            codes = np.fromiter(map(numbers.__getitem__, flat.tolist()), np.int64)
        except TypeError as error:
            raise ValueError(f"groups must hold one label per item: {error}.") from None
        names = list(numbers)
    if isinstance(max_per_group, Mapping):
        limits = {
            name: check_integer(f"max_per_group[{name!r}]", cap, 0)
            for name, cap in max_per_group.items()
        }
        caps = [limits.get(name, shape[-1]) for name in names]
    else:
        cap = check_integer("max_per_group", max_per_group, 0)
        caps = [cap] * len(names)
        if not isinstance(names, range):
            caps = [shape[-1] if is_missing(name) else cap for name in names]
    return codes.reshape(labels.shape), caps
