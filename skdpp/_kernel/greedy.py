"""Greedy maximisation of merit plus log-determinant: the package's one such routine."""

from typing import Any, NamedTuple

import numpy as np

from skdpp._data.parameters import check_result_size
from skdpp._kernel.batches import batches
from skdpp._kernel.checks import check_finite
from skdpp._kernel.greedy_loop import CANDIDATE, SEARCH, Queries, Tally, take_steps
from skdpp._kernel.greedy_merits import standardise
from skdpp._kernel.greedy_rows import LOOKUP, PRODUCT, RBF, Rows
from skdpp._kernel.greedy_span import Span
from skdpp._runtime.vectors import aligned_zeros

_FORMS = {"rows": PRODUCT, "rbf": RBF, "kernel": LOOKUP}
# A residual this small is round-off, in that precision: the item lies in the span.
_SPANNED = {np.float32: 1e-5, np.float64: 1e-10}
_NO_LIMIT = 2**62
_SHORT_SORT = 500


class Selection(NamedTuple):
    """Picks in order, (k,) or (n_queries, k). Slots left empty hold -1 and -inf."""

    items: np.ndarray
    gains: np.ndarray


def select_greedily(
    matrix: Any,
    k: int,
    *,
    form: str = "rows",
    diagonal: Any = None,
    offsets: Any = None,
    gamma: float = 1.0,
    normalises: bool = True,
    merits: Any = None,
    weight: float = 1.0,
    standardises: bool = False,
    given: Any = None,
    excluded: Any = None,
    groups: Any = None,
    caps: Any = None,
    window: int | None = None,
    restarts: bool = True,
) -> Selection:
    """Pick ``k`` items, each adding most to ``sum(merits[A]) + weight * log det L[A]``.

    Ties go to the higher merit, then to the lower number. In a batch, each array of
    values per item, and ``given``, has a row for each query or is shared by all.

    Parameters
    ----------
    matrix : float32 or float64 array, or canonical CSR matrix
        (n_items, n_features), or (n_queries, n_items, n_features) for a batch.
    k : int
        The number of picks, besides the given items.
    form : {"rows", "rbf", "kernel"}
        L is ``matrix @ matrix.T + diag(diagonal)``; or exp(-gamma * squared distance
        between rows); or ``matrix`` itself, which is dense, finite and symmetric.
    offsets : (n_items,)
        For rows, ``outer(offsets, offsets)`` is taken from L. It centres sparse rows.
    normalises : bool
        Whether L is first scaled to a unit diagonal, as in cosine similarity.
    merits : (n_items,), default zeros
        An item of merit -inf is never picked. None may be NaN or +inf.
    weight : float
        At 0, items come in order of merit, and only caps and exclusions apply.
    standardises : bool
        Whether ``merits`` are relevances, to be replaced by ``1 - weight`` times their
        z-scores. Masks such as -1e9 then come after all other items.
    given : (n_given,) of int
        Items that count as the first picks, and are not returned. -1 is padding.
    excluded : (n_items,) of bool
        Items that are never picked.
    groups, caps : (n_items,) of int, and (n_groups,) of int
        At most ``caps[g]`` items of group ``g``, given ones included.
    window : int, at least 1
        Compare a pick with only this many picks before it.
    restarts : bool
        What to do once every pick would make the determinant 0. False stops. True
        begins a new round, in which earlier picks repel only their near copies; exact
        copies wait until nothing else is left, and zero rows until after those.

    Examples
    --------
    The greedy mode of a DPP, then two carts of three candidates in two groups:

    >>> rows = np.array([[2.0, 0], [3, 0], [0, 1]])
    >>> select_greedily(rows, 3, normalises=False, restarts=False).items
    array([ 1,  2, -1])
    >>> merits = [[0, -1, -2], [-1, 0, -np.inf]]
    >>> kernels = np.stack([np.eye(3)] * 2)
    >>> options = {"merits": merits, "groups": [0, 0, 1], "caps": [1, 1]}
    >>> select_greedily(kernels, 2, form="kernel", **options).items
    array([[ 0,  2],
           [ 1, -1]])
    """
    n_items, n_features = matrix.shape[-2:]
    shape = (len(matrix) if matrix.ndim == 3 else 1, n_items)
    if form == "kernel" and (n_items != n_features or not _is_dense(matrix)):
        raise ValueError(f"A kernel must be dense and square; got {matrix.shape}.")
    caps = np.array([_NO_LIMIT] if groups is None else caps, np.int64, ndmin=1)
    n_given = 0 if given is None else np.shape(given)[-1]
    queries = Queries(
        *_rank(merits, excluded, shape, 1 - weight if standardises else None),
        diagonal=_per_query(diagonal, shape, np.float64),
        offsets=_per_query(offsets, shape, np.float64),
        groups=_indices("groups", groups, shape, 0, len(caps)),
        given=_indices("given", given, (shape[0], n_given), -1, n_items),
        chosen=np.full((shape[0], k), -1),
        gains=np.full((shape[0], k), -np.inf),
    )
    n_steps = n_given + k
    slides = window is not None and window < n_steps - 1
    is_plain = form == "rows" and diagonal is None and offsets is None
    search = np.zeros(1, SEARCH)
    search[0] = (
        *(_FORMS[form], gamma, weight, _SPANNED[matrix.dtype.type]),
        rank := n_features if is_plain else _NO_LIMIT,
        reach := window if window and slides else _NO_LIMIT,
        *(normalises, restarts, 0, 0, 0, 0, 0),
    )
    max_axes = min(n_steps, n_items, rank, reach) if weight else 0
    span = _empty_span(matrix, max_axes, keeps_axes=is_plain and not slides)
    rows = _read_rows(matrix)
    if form == "rbf":
        check_finite("embeddings", rows.values)
    if n_items and not _run(rows, span, queries, caps, search):
        check_finite("embeddings", rows.values)
        rows = _rescale(rows, queries, 0 if normalises else weight)
        _run(rows, span, queries, caps, search)
    if matrix.ndim == 3:
        return Selection(queries.chosen, queries.gains)
    return Selection(queries.chosen[0], queries.gains[0])


def lies_in(array: np.ndarray, start: float, stop: float) -> bool:
    """Whether start <= array < stop. A short array's argmin is quicker than its min."""
    return not array.size or (
        start <= array.item(array.argmin()) and array.item(array.argmax()) < stop
    )


def _is_dense(matrix: Any) -> bool:
    return isinstance(matrix, np.ndarray)


def _per_query(values: Any, shape: tuple[int, int], dtype: Any) -> np.ndarray:
    """A private copy with a row for each query; for None, it has no columns."""
    if values is None:
        return np.empty((shape[0], 0), dtype)
    array = np.empty(shape, dtype)
    array[:] = values
    return array


def _indices(
    name: str, values: Any, shape: tuple[int, int], start: int, stop: int
) -> np.ndarray:
    array = _per_query(values, shape, np.int64)
    if not lies_in(array, start, stop):
        raise ValueError(f"{name} must hold numbers from 0 to {stop - 1}.")
    return array


def _rank(
    scores: Any, excluded: Any, shape: tuple[int, int], z_factor: float | None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each query's items by falling score, then their merits and their tiers."""
    merits = _per_query(0.0 if scores is None else scores, shape, np.float64)
    if excluded is not None:
        np.copyto(merits, -np.inf, where=excluded)
    # The stable sort is several times slower, but a short one beats a search for ties.
    is_stable = merits.size < _SHORT_SORT or _has_ties(merits)
    order = (-merits).argsort(kind="stable" if is_stable else None)
    tiers = np.zeros(shape, np.int8)
    if z_factor is not None:
        standardise(order, float(z_factor), merits, tiers)
    return order, merits, tiers


def _has_ties(values: np.ndarray) -> bool:
    ranked = np.sort(values)
    return bool((ranked[:, 1:] == ranked[:, :-1]).any())


def _empty_span(matrix: Any, max_axes: int, keeps_axes: bool) -> Span:
    n_items, n_features = matrix.shape[-2:]
    axes = heights = None
    if keeps_axes:
        remedy = "Lower k, or reduce the number of dimensions first."
        check_result_size((max_axes, n_features), remedy)
        axes = aligned_zeros((max_axes, n_features), matrix.dtype)
    else:
        check_result_size((n_items, max_axes), "Lower k, or set a short window.")
        heights = np.empty((n_items, max_axes))
    return Span(axes, heights, np.empty(max_axes, np.int64), np.empty((max_axes, 2)))


def _read_rows(matrix: Any) -> Rows:
    if _is_dense(matrix):
        n_rows = matrix.shape[-2] * (len(matrix) if matrix.ndim == 3 else 1)
        return Rows(matrix.ravel(), None, np.arange(n_rows + 1) * matrix.shape[-1])
    columns, starts = matrix.indices.astype(np.int64), matrix.indptr.astype(np.int64)
    return Rows(matrix.data[: starts[-1]], columns, starts)


def _rescale(rows: Rows, queries: Queries, weight: float) -> Rows:
    """Bring each row's largest entry to 1, and move its scale into its merit."""
    lengths, peaks = np.diff(rows.starts), np.zeros(queries.merits.shape)
    filled = np.flatnonzero(lengths)
    peaks.flat[filled] = np.maximum.reduceat(np.abs(rows.values), rows.starts[filled])
    if queries.diagonal.size:
        peaks = np.maximum(peaks, np.sqrt(queries.diagonal))
    peaks[peaks == 0] = 1
    if queries.diagonal.size:
        queries.diagonal[:] = queries.diagonal / peaks / peaks
    if queries.offsets.size:
        queries.offsets[:] /= peaks
    queries.merits[:] += 2 * weight * np.log(peaks)
    values = rows.values / peaks.ravel().repeat(lengths)
    return rows._replace(values=values.astype(rows.values.dtype, copy=False))


def _run(
    rows: Rows, span: Span, queries: Queries, caps: np.ndarray, search: np.ndarray
) -> bool:
    """Take every step, in pieces that let Ctrl-C through; False as in `take_steps`."""
    n_queries, n_items = queries.order.shape
    n_steps = queries.given.shape[1] + queries.chosen.shape[1]
    tally = Tally(
        np.empty(n_items, np.int64), np.empty(n_items, np.int64), caps, caps.copy()
    )
    state = rows, span, queries, tally, search, np.empty(n_items, CANDIDATE)
    work = len(rows.values) // max(n_queries, 1) + n_items
    work += span.heights.size if span.axes is None else 4 * span.axes.size
    return all(
        take_steps(*state, *piece) for piece in batches(n_queries * n_steps, work)
    )
