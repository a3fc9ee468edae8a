"""How well a model completes baskets.

Each item of each basket is held out in turn, and ranked among all the items that are
not in the rest of the basket. Figures are averaged within a basket, then over
baskets, and are in percent. Every function here can be passed as ``scoring=``.
"""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from skdpp._data.parameters import check_integer
from skdpp._estimators.held_out import rank_held_out_items

__all__ = ["evaluate_completion", "make_precision_at_k_scorer", "mpr_scorer"]


def evaluate_completion(
    estimator: Any, X: Any, y: None = None, *, ks: Iterable[int] = (1, 5, 10, 20)
) -> dict[str, float]:
    """Give the mean percentile rank and the precision at each ``k``, in one pass.

    Ties share the credit. Baskets of fewer than two items are skipped. A held-out item
    that the encoder does not know counts as a miss.

    Parameters
    ----------
    estimator : estimator
        A fitted learner, baseline, recommender, Pipeline or search, or anything whose
        ``decision_function`` scores every item for each row of a basket matrix.
    X : matrix of shape (n_baskets, n_items), or baskets of labels
        The test baskets, in the form that ``estimator`` takes.
    y : None
        Ignored.
    ks : iterable of int, default=(1, 5, 10, 20)
        The lengths of list at which to measure precision.

    Returns
    -------
    scores : dict
        ``"mpr"``: 100 is perfect and about 50 is chance. ``"p@k"``: how often the
        held-out item is among the best ``k``.

    Examples
    --------
    >>> from skdpp.baselines import CooccurrenceBaseline
    >>> from skdpp.metrics import evaluate_completion
    >>> X = [[1, 1, 0, 0], [0, 0, 1, 1]]
    >>> evaluate_completion(CooccurrenceBaseline().fit(X), X, ks=[1])
    {'mpr': 100.0, 'p@1': 100.0}
    """
    if not isinstance(ks, Iterable):
        raise ValueError(f"ks must be a list of integers; got {ks!r}.")
    lengths = [check_integer("Each of ks", k, 1) for k in ks]
    ranks = rank_held_out_items(estimator, X)
    return {"mpr": ranks.mean_percentile()} | {
        f"p@{k}": ranks.precision(k) for k in lengths
    }


def mpr_scorer(estimator: Any, X: Any, y: None = None) -> float:
    """Give the mean percentile rank of held-out items: 100 is perfect.

    Parameters
    ----------
    estimator : estimator
        As in :func:`evaluate_completion`.
    X : matrix of shape (n_baskets, n_items), or baskets of labels
        The test baskets.
    y : None
        Ignored.

    Returns
    -------
    mpr : float
        In percent.

    Examples
    --------
    >>> from skdpp.baselines import CooccurrenceBaseline
    >>> from skdpp.metrics import mpr_scorer
    >>> X = [[1, 1, 0, 0], [0, 0, 1, 1]]
    >>> mpr_scorer(CooccurrenceBaseline().fit(X), X)
    100.0
    """
    return rank_held_out_items(estimator, X).mean_percentile()


def make_precision_at_k_scorer(k: int) -> Callable[..., float]:
    """Make a scorer of how often a held-out item is among the best ``k``.

    Parameters
    ----------
    k : int
        The length of the list.

    Returns
    -------
    scorer : callable
        ``scorer(estimator, X, y=None)`` gives a percentage.

    Examples
    --------
    >>> from skdpp.baselines import CooccurrenceBaseline
    >>> from skdpp.metrics import make_precision_at_k_scorer
    >>> X = [[1, 1, 0, 0], [0, 0, 1, 1]]
    >>> make_precision_at_k_scorer(1)(CooccurrenceBaseline().fit(X), X)
    100.0
    """
    # Stored searches refer to `_precision_at_k` by name.
    return partial(_precision_at_k, k=check_integer("k", k, 1))


def _precision_at_k(estimator: Any, X: Any, y: None = None, *, k: int) -> float:
    return rank_held_out_items(estimator, X).precision(k)
