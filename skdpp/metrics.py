"""How well a model completes baskets.

Items of each basket are held out, and ranked among all the items that the model is
not shown. Figures are averaged within a basket, then over baskets, and are in percent.
:func:`evaluate_completion` and the scorers can be passed as ``scoring=``.
"""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, Self, TypeVar

import numpy as np
from sklearn.utils.metadata_routing import MetadataRequest

from skdpp._data.parameters import check_integer
from skdpp._estimators.held_out import check_missing, rank_held_out_items

__all__ = [
    "evaluate_completion",
    "evaluate_each_basket",
    "make_mpr_scorer",
    "make_precision_at_k_scorer",
    "mpr_scorer",
]

_Function = TypeVar("_Function", bound=Callable[..., Any])


class _Scorer(partial[Any]):
    """A function with the methods by which searches learn that it takes weights."""

    _weight_request: bool | str | None = True

    def set_score_request(self, *, sample_weight: bool | str | None) -> Self:
        self._weight_request = sample_weight
        return self

    def get_metadata_routing(self) -> MetadataRequest:
        request = MetadataRequest(owner=self.func.__name__)
        request.score.add_request(param="sample_weight", alias=self._weight_request)
        return request

    def _accept_sample_weight(self) -> bool:
        return True


def _as_scorer(function: _Function) -> _Function:
    """Lend a function `_Scorer`'s methods. All share it, so a request gives a copy."""
    scorer = _Scorer(function)
    vars(function).update(
        set_score_request=lambda **asked: _Scorer(function).set_score_request(**asked),
        get_metadata_routing=scorer.get_metadata_routing,
        _accept_sample_weight=scorer._accept_sample_weight,
    )
    return function


@_as_scorer
def evaluate_completion(
    estimator: Any,
    X: Any,
    y: None = None,
    *,
    ks: Iterable[int] = (1, 5, 10, 20),
    missing: str = "one",
    random_state: Any = 0,
    sample_weight: Any = None,
) -> dict[str, float]:
    """Give the mean percentile rank and the precision at each ``k``, in one pass.

    Ties share the credit. Baskets of fewer than two items are skipped. A held-out item
    that the model does not know counts as a miss; if it knows no item, that is an
    error. An order keeps its customer and time.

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
    missing : {"one", "any"}, default="one"
        "one" holds out each item in turn, from baskets of up to 8,000 items. "any"
        draws one part-filled cart from each basket, and holds out all the rest.
    random_state : int, RandomState or Generator, default=0
        Draws the carts. Models that know the same items get the same ones.
    sample_weight : array-like of shape (n_baskets,), default=None
        How much each basket counts in the mean.

    Returns
    -------
    scores : dict
        ``"mpr"``: 100 is perfect and about 50 is chance. ``"p@k"``: how often a
        held-out item is among the best ``k``.

    Examples
    --------
    >>> from skdpp.baselines import CooccurrenceBaseline
    >>> from skdpp.metrics import evaluate_completion
    >>> X = [[1, 1, 0, 0], [0, 0, 1, 1]]
    >>> evaluate_completion(CooccurrenceBaseline().fit(X), X, ks=[1])
    {'mpr': 100.0, 'p@1': 100.0}
    """
    lengths = _check_lengths(ks)
    ranks = rank_held_out_items(
        estimator,
        X,
        missing=missing,
        random_state=random_state,
        sample_weight=sample_weight,
    )
    return {"mpr": ranks.mean_percentile()} | {
        f"p@{k}": ranks.precision(k) for k in lengths
    }


def evaluate_each_basket(
    estimator: Any,
    X: Any,
    *,
    ks: Iterable[int] = (1, 5, 10, 20),
    missing: str = "one",
    random_state: Any = 0,
) -> dict[str, np.ndarray]:
    """Give the figures that :func:`evaluate_completion` averages.

    Two models' figures pair up basket by basket, for an interval on their difference.

    Parameters
    ----------
    estimator : estimator
        As in :func:`evaluate_completion`.
    X : matrix of shape (n_baskets, n_items), or baskets of labels
        The test baskets.
    ks : iterable of int, default=(1, 5, 10, 20)
        The lengths of list at which to measure precision.
    missing : {"one", "any"}, default="one"
        As in :func:`evaluate_completion`.
    random_state : int, RandomState or Generator, default=0
        Draws the carts.

    Returns
    -------
    scores : dict of ndarrays of shape (n_baskets,)
        ``"mpr"`` and each ``"p@k"``; NaN for a basket of fewer than two items.

    Examples
    --------
    >>> from skdpp.baselines import PopularityBaseline
    >>> from skdpp.metrics import evaluate_each_basket
    >>> X = [[1, 1, 0], [1, 1, 0], [1, 0, 1], [1, 0, 0]]
    >>> evaluate_each_basket(PopularityBaseline().fit(X), X)["p@1"]
    array([100., 100.,  50.,  nan])
    """
    lengths = _check_lengths(ks)
    ranks = rank_held_out_items(
        estimator, X, missing=missing, random_state=random_state
    )
    return {"mpr": ranks.percentiles()} | {
        f"p@{k}": ranks.precisions(k) for k in lengths
    }


@_as_scorer
def mpr_scorer(
    estimator: Any,
    X: Any,
    y: None = None,
    *,
    missing: str = "one",
    random_state: Any = 0,
    sample_weight: Any = None,
) -> float:
    """Give the mean percentile rank of held-out items: 100 is perfect.

    Parameters
    ----------
    estimator : estimator
        As in :func:`evaluate_completion`.
    X : matrix of shape (n_baskets, n_items), or baskets of labels
        The test baskets.
    y : None
        Ignored.
    missing : {"one", "any"}, default="one"
        As in :func:`evaluate_completion`. :func:`make_mpr_scorer` sets it for a search.
    random_state : int, RandomState or Generator, default=0
        Draws the carts.
    sample_weight : array-like of shape (n_baskets,), default=None
        How much each basket counts in the mean.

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
    return evaluate_completion(
        estimator,
        X,
        ks=(),
        missing=missing,
        random_state=random_state,
        sample_weight=sample_weight,
    )["mpr"]


def make_mpr_scorer(
    *, missing: str = "one", random_state: Any = 0
) -> Callable[..., float]:
    """Make a scorer of the mean percentile rank.

    Parameters
    ----------
    missing : {"one", "any"}, default="one"
        As in :func:`evaluate_completion`.
    random_state : int, RandomState or Generator, default=0
        Draws the carts. With an integer, each candidate of a search gets the same.

    Returns
    -------
    scorer : callable
        ``scorer(estimator, X, y=None, sample_weight=None)`` gives a percentage.

    Examples
    --------
    >>> from skdpp.baselines import CooccurrenceBaseline
    >>> from skdpp.metrics import make_mpr_scorer
    >>> X = [[1, 1, 0, 0], [0, 0, 1, 1]]
    >>> make_mpr_scorer(missing="any")(CooccurrenceBaseline().fit(X), X)
    100.0
    """
    check_missing(missing)
    return _Scorer(mpr_scorer, missing=missing, random_state=random_state)


def make_precision_at_k_scorer(
    k: int, *, missing: str = "one", random_state: Any = 0
) -> Callable[..., float]:
    """Make a scorer of how often a held-out item is among the best ``k``.

    Parameters
    ----------
    k : int
        The length of the list.
    missing : {"one", "any"}, default="one"
        As in :func:`evaluate_completion`.
    random_state : int, RandomState or Generator, default=0
        Draws the carts. With an integer, each candidate of a search gets the same.

    Returns
    -------
    scorer : callable
        ``scorer(estimator, X, y=None, sample_weight=None)`` gives a percentage.

    Examples
    --------
    >>> from skdpp.baselines import CooccurrenceBaseline
    >>> from skdpp.metrics import make_precision_at_k_scorer
    >>> X = [[1, 1, 0, 0], [0, 0, 1, 1]]
    >>> make_precision_at_k_scorer(1)(CooccurrenceBaseline().fit(X), X)
    100.0
    """
    check_missing(missing)
    k = check_integer("k", k, 1)
    return _Scorer(_precision_at_k, k=k, missing=missing, random_state=random_state)


# Stored searches refer to this function by name.
def _precision_at_k(
    estimator: Any,
    X: Any,
    y: None = None,
    *,
    k: int,
    sample_weight: Any = None,
    **protocol: Any,
) -> float:
    ranks = rank_held_out_items(estimator, X, sample_weight=sample_weight, **protocol)
    return ranks.precision(k)


def _check_lengths(ks: Any) -> list[int]:
    if not isinstance(ks, Iterable):
        raise ValueError(f"ks must be a list of integers; got {ks!r}.")
    return [check_integer("Each of ks", k, 1) for k in ks]
