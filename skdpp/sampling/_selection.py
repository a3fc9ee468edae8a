"""Greedy selection of relevant, diverse rows."""

from typing import Any

import numpy as np

from skdpp._data.parameters import (
    check_integer,
    check_real,
)
from skdpp._kernel.checks import (
    check_finite,
    check_matrix,
    check_per_item,
)
from skdpp._kernel.greedy import rank_by, select_greedily


def select_diverse(
    embeddings: Any, k: int, *, relevance: Any = None, diversity: float = 0.5
) -> np.ndarray:
    """Choose items that are relevant and unlike each other, best first.

    Each pick is the item that adds most to
    ``(1 - diversity) * sum(z[A]) + diversity * log(det(S[A, A]))``, where z is the
    standardised relevance and S the cosine similarity.

    Parameters
    ----------
    embeddings : array-like or sparse of shape (n_items, n_features)
        One row per item. Only its direction matters.
    k : int
        The number of items to choose; all of them if there are fewer. Once the picks
        span every row that is left, the next ones are kept diverse among themselves.
        Zero rows come last.
    relevance : array-like of shape (n_items,), default=None
        Higher is better, on any scale. None makes all items equally relevant.
    diversity : float, default=0.5
        From 0, the top ``k`` by relevance, to 1, where relevance only breaks ties.

    Returns
    -------
    chosen : ndarray of shape (min(k, n_items),)
        Distinct item numbers in the order of choice, so that a smaller ``k`` gives the
        start of the same list.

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
    """
    diversity = check_real("diversity", diversity, 0, 1)
    embeddings = check_matrix("embeddings", embeddings)
    n_items = embeddings.shape[0]
    k = min(check_integer("k", k, 0), n_items)
    if relevance is None:
        relevance = np.zeros(n_items)
    relevance = check_per_item("relevance", relevance, n_items)
    if diversity == 0 or k == 0:
        check_finite("embeddings", embeddings)
        return rank_by(relevance)[:k]
    return select_greedily(embeddings, relevance, diversity, k)
