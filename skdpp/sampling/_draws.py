"""Exact draws in one call."""

from typing import Any

import numpy as np

from skdpp._data.parameters import check_integer, make_rng
from skdpp._kernel.checks import check_factors
from skdpp._kernel.dpp import sample_once
from skdpp._kernel.projection import draw_projection
from skdpp._kernel.spectrum import leading_eigenvectors


def sample_dpp(
    embeddings: Any = None,
    *,
    kernel: Any = None,
    quality: Any = None,
    size: int | None = None,
    n_samples: int = 1,
    random_state: Any = None,
) -> list[np.ndarray]:
    """Draw exact, independent subsets from a determinantal point process.

    A subset A has probability proportional to ``det(L[A, A]) * prod(quality[A])``,
    where L is ``kernel`` or ``embeddings @ embeddings.T``. Similar items seldom
    appear together.

    Parameters
    ----------
    embeddings : array-like or sparse of shape (n_items, n_features), default=None
        One row per item. Longer rows are drawn more often. With few features this is
        much faster than the same ``kernel``.
    kernel : array-like or sparse of shape (n_items, n_items), default=None
        The matrix L, in place of ``embeddings``: symmetric and positive
        semi-definite, up to round-off.
    quality : array-like of shape (n_items,), default=None
        A factor >= 0 on the probability of every subset that holds the item.
    size : int, default=None
        The number of items in each draw (a k-DPP), at most the rank of L. With None
        the size is random, and grows with the scale of L.
    n_samples : int, default=1
        The number of draws. They share one eigendecomposition, so one call for many is
        far faster than many calls.
    random_state : int, RandomState or Generator, default=None
        Pass an int for the same draws on every call.

    Returns
    -------
    subsets : list of ndarray
        ``n_samples`` arrays of item numbers, each in rising order.

    See Also
    --------
    skdpp.DPP : Keep the decomposition, for more draws, probabilities and conditions.
    sample_projection_dpp : Draw as many items as the rank, whatever the scale.
    select_diverse : Choose one good subset, without randomness.

    Examples
    --------
    Items 0 and 1 are alike, so no pair holds both.

    >>> from skdpp.sampling import sample_dpp
    >>> embeddings = [[1, 0], [1, 0], [0, 1]]
    >>> pairs = sample_dpp(embeddings, size=2, n_samples=100, random_state=0)
    >>> sorted({tuple(pair.tolist()) for pair in pairs})
    [(0, 2), (1, 2)]
    """
    if (embeddings is None) == (kernel is None):
        raise ValueError("Pass exactly one of embeddings and kernel.")
    arguments = {"embeddings": embeddings} if kernel is None else {"kernel": kernel}
    return sample_once({**arguments, "quality": quality}, n_samples, size, random_state)


def sample_projection_dpp(
    embeddings: Any,
    *,
    n_components: int | None = None,
    n_samples: int = 1,
    random_state: Any = None,
) -> np.ndarray:
    """Draw bases among the rows, exactly, in proportion to their squared volume.

    This is the DPP whose marginal kernel projects on the top left singular vectors of
    ``embeddings``. :class:`~skdpp.ZonotopeSampler` reaches the same law, more slowly,
    by a random walk.

    Parameters
    ----------
    embeddings : array-like or sparse of shape (n_items, n_features)
        One row per item.
    n_components : int, default=None
        The number of singular vectors, and so of items in each draw. None takes the
        numerical rank.
    n_samples : int, default=1
        The number of independent draws.
    random_state : int, RandomState or Generator, default=None
        Pass an int for the same draws on every call.

    Returns
    -------
    subsets : ndarray of shape (n_samples, n_components)
        Item numbers, rising along each row.

    See Also
    --------
    sample_dpp : Draw subsets of any size.

    Examples
    --------
    The bases among a graph's edges are its spanning trees. A triangle has three.

    >>> import numpy as np
    >>> from skdpp.sampling import sample_projection_dpp
    >>> edges = [[1, -1, 0], [0, 1, -1], [-1, 0, 1]]
    >>> trees = sample_projection_dpp(edges, n_samples=100, random_state=0)
    >>> np.unique(trees, axis=0)
    array([[0, 1],
           [0, 2],
           [1, 2]])
    """
    if n_components is not None:
        n_components = check_integer("n_components", n_components, 1)
    n_samples = check_integer("n_samples", n_samples, 0)
    rng = make_rng(random_state)
    factors, precision = check_factors("embeddings", embeddings)
    vectors = leading_eigenvectors(factors, n_components, precision)
    return draw_projection(vectors, n_samples, rng)
