"""The ranks that any estimator gives to held-out items."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline

from skdpp._data.baskets import Baskets
from skdpp._data.carts import draw_carts
from skdpp._data.encoding import Encoded
from skdpp._data.matrices import check_baskets
from skdpp._data.parameters import make_rng
from skdpp._data.weights import check_weights
from skdpp._estimators.completer import Completer
from skdpp._estimators.encoder import BasketEncoder
from skdpp._estimators.rules import RuledRecommender
from skdpp._ranking.by_scores import ScoreRanker

# Holding out each item of a basket in turn takes the square of its size.
MAX_HELD_OUT_SIZE = 8000


class Ranks(NamedTuple):
    """One entry for each known held-out item; unknown ones weigh in as misses."""

    ahead: np.ndarray
    tied: np.ndarray
    n_candidates: np.ndarray
    owners: np.ndarray  # Each entry's basket.
    n_held_out: np.ndarray  # For each basket; 0 if it is skipped.
    weights: np.ndarray  # For each basket; 0 if it is skipped.

    def percentiles(self) -> np.ndarray:
        return self._per_basket(1 - (self.ahead + self.tied / 2) / self.n_candidates)

    def precisions(self, k: int) -> np.ndarray:
        return self._per_basket(np.clip((k - self.ahead) / (self.tied + 1), 0, 1))

    def mean_percentile(self) -> float:
        return self._mean(self.percentiles())

    def precision(self, k: int) -> float:
        return self._mean(self.precisions(k))

    def _per_basket(self, credits: np.ndarray) -> np.ndarray:
        sums = np.bincount(self.owners, credits, len(self.weights))
        return 100 * sums / np.where(self.n_held_out, self.n_held_out, np.nan)

    def _mean(self, figures: np.ndarray) -> float:
        return min(float(np.nansum(self.weights * figures) / self.weights.sum()), 100.0)


class _Trial(NamedTuple):
    """Test baskets in a model's own columns, and the way to ask it for ranks."""

    orders: Encoded
    n_items: int
    count_rivals: Callable[[Encoded, Baskets | None], np.ndarray]


def check_missing(missing: Any) -> None:
    if not isinstance(missing, str) or missing not in ("any", "one"):
        raise ValueError(f"missing must be 'any' or 'one'; got {missing!r}.")


def rank_held_out_items(
    estimator: Any,
    X: Any,
    *,
    missing: str = "one",
    sample_weight: Any = None,
    random_state: Any = 0,
) -> Ranks:
    """Hold out each item in turn, or the rest of one cart drawn from each basket."""
    check_missing(missing)
    rng = make_rng(random_state)
    orders, n_items, count_rivals = _prepare(estimator, X)
    full_sizes = orders.baskets.sizes + orders.n_unknown
    _check_test_data(orders.baskets, full_sizes, missing)
    weights = check_weights(sample_weight, len(full_sizes)) * (full_sizes > 1)
    rows = np.flatnonzero(weights)
    if not len(rows):
        raise ValueError("Every basket of two items or more has a sample_weight of 0.")
    orders, n_held_out = orders.take(rows), np.zeros(len(weights))
    if missing == "one":
        counts = count_rivals(orders, None)
        sizes, n_held_out[rows] = orders.baskets.sizes, full_sizes[rows]
        cart_sizes = sizes - 1
    else:
        drawn = draw_carts(orders.baskets, orders.n_unknown, rng)
        carts = orders._replace(baskets=drawn.carts, n_unknown=drawn.n_unknown_in_carts)
        counts = count_rivals(carts, drawn.rests)
        sizes, n_held_out[rows] = drawn.rests.sizes, drawn.rest_sizes
        cart_sizes = drawn.carts.sizes
    return Ranks(
        ahead=counts[:, 0],
        tied=counts[:, 1],
        n_candidates=np.repeat(n_items - cart_sizes, sizes),
        owners=rows.repeat(sizes),
        n_held_out=n_held_out,
        weights=weights,
    )


def count_rivals(
    ranker: Any, n_jobs: int | None, carts: Encoded, rests: Baskets | None
) -> np.ndarray:
    """(n_entries, 2): the items ahead of, and tied with, each held-out item."""
    if rests is None:
        return ranker.held_out_ranks(carts.baskets, n_jobs)
    return ranker.rest_ranks(carts.baskets, rests, n_jobs)


def _check_test_data(known: Baskets, full_sizes: np.ndarray, missing: str) -> None:
    if full_sizes.max(initial=0) < 2:
        raise ValueError("No basket has two items or more, so no item can be held out.")
    if not len(known.items):
        raise ValueError(
            "The model knows none of the items in the test baskets. Are they labelled "
            "as the training baskets were, by the same ids or names?"
        )
    if missing == "one" and known.sizes.max() > MAX_HELD_OUT_SIZE:
        raise ValueError(
            f"Basket {known.sizes.argmax()} has {known.sizes.max():,} items; with "
            f"missing='one' the limit is {MAX_HELD_OUT_SIZE:,}. Use missing='any'."
        )


def _prepare(estimator: Any, X: Any) -> _Trial:
    """Look through searches and pipelines for the encoder and the model."""
    n_unknown: np.ndarray | int = 0
    while True:
        estimator = _unwrap(estimator)
        if isinstance(estimator, Pipeline) and len(estimator) == 1:
            estimator = estimator[0]
        elif isinstance(estimator, Pipeline) and _takes_labels(estimator):
            step, estimator = _unwrap(estimator[0]), estimator[1:]
            if isinstance(step, BasketEncoder):
                starts, items, n_unknown = step._encode(X)
                X = Baskets(starts, items).to_matrix(len(step.items_), np.float32)
            elif step not in (None, "passthrough"):
                X = step.transform(X)
        else:
            break

    if isinstance(estimator, RuledRecommender):
        raise ValueError("Ranks take no rules. Evaluate the view's recommender.")
    if hasattr(estimator, "_count_rivals"):
        orders = estimator._encode(X)
        return _Trial(orders, len(estimator.items_), estimator._count_rivals)
    if not hasattr(estimator, "decision_function"):
        raise ValueError(
            f"{type(estimator).__name__} has no decision_function to rank items with."
        )
    method = getattr(estimator.decision_function, "__func__", None)
    if method is Completer.decision_function:
        ranker, n_jobs = estimator._ranker, estimator.n_jobs
        baskets = check_baskets(estimator, X)
    else:
        shape = BaseEstimator()
        baskets = check_baskets(shape, X, reset=True)
        decide = partial(_decide, estimator, X, shape.n_features_in_)
        ranker, n_jobs = ScoreRanker(decide, shape.n_features_in_), 1
    n_unknown = np.broadcast_to(n_unknown, baskets.n_baskets)
    orders = Encoded(baskets, n_unknown)
    return _Trial(orders, ranker.n_items, partial(count_rivals, ranker, n_jobs))


def _unwrap(step: Any) -> Any:
    if isinstance(step, FrozenEstimator):
        return _unwrap(step.estimator)
    return _unwrap(step.best_estimator_) if hasattr(step, "best_estimator_") else step


def _takes_labels(step: Any) -> bool:
    step = _unwrap(step)
    if isinstance(step, Pipeline):
        return any(_takes_labels(inner) for _, inner in step.steps)
    return isinstance(step, BasketEncoder) or hasattr(step, "_count_rivals")


def _decide(
    estimator: Any, like: Any, n_items: int, carts: Baskets, rows: np.ndarray
) -> np.ndarray:
    """Ask in the user's own container, which the estimator is known to take."""
    contexts = carts.to_matrix(n_items)
    if sparse.issparse(like):
        asked = (
            sparse.csr_array(contexts) if isinstance(like, sparse.sparray) else contexts
        )
    elif hasattr(like, "columns"):
        asked = type(like)(dict(zip(like.columns, contexts.toarray().T, strict=True)))
    else:
        asked = contexts.toarray()
    scores = estimator.decision_function(asked)
    scores = scores.toarray() if sparse.issparse(scores) else np.asarray(scores)
    if scores.shape != contexts.shape:
        raise ValueError(
            f"{type(estimator).__name__}.decision_function must give a score for each "
            f"basket and item, of shape {contexts.shape}; got {scores.shape}. To drop "
            "rare items, use min_frequency rather than a feature selector."
        )
    scores = scores.astype(np.promote_types(scores.dtype, np.float32))
    scores[contexts.nonzero()] = 0  # A cart's own items may score anything.
    if np.isnan(scores).any():
        raise ValueError(f"{type(estimator).__name__}.decision_function gave NaN.")
    return scores
