"""The ranks that any estimator gives to held-out items."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline

from skdpp._data.baskets import Baskets
from skdpp._data.matrices import check_baskets
from skdpp._estimators.completer import Completer
from skdpp._estimators.encoder import BasketEncoder
from skdpp._runtime.threads import spans

_CHUNK_CELLS = 2**21  # Scores asked of an outside estimator at a time.


class Ranks(NamedTuple):
    """One entry for each known held-out item; unknown ones weigh in as misses."""

    ahead: np.ndarray
    tied: np.ndarray
    n_candidates: np.ndarray
    percents: np.ndarray  # The entry's part of 100.

    @classmethod
    def measure(
        cls,
        baskets: Baskets,
        n_unknown: np.ndarray | int,
        n_items: int,
        count: Callable[[Baskets], np.ndarray],
    ) -> "Ranks":
        """``count`` gives the numbers of items ahead of and tied with each entry."""
        full_sizes = baskets.sizes + n_unknown
        rows = np.flatnonzero(full_sizes > 1)
        if not len(rows):
            raise ValueError(
                "No basket has two items or more, so no item can be held out."
            )
        baskets = baskets.take(rows)
        sizes, (ahead, tied) = baskets.sizes, count(baskets).T
        percents = 100 / (len(rows) * full_sizes[rows])
        return cls(
            ahead, tied, np.repeat(n_items - sizes + 1, sizes), percents.repeat(sizes)
        )

    def mean_percentile(self) -> float:
        return self._mean(1 - (self.ahead + self.tied / 2) / self.n_candidates)

    def precision(self, k: int) -> float:
        return self._mean(np.clip((k - self.ahead) / (self.tied + 1), 0, 1))

    def _mean(self, credits: np.ndarray) -> float:
        return min(float(np.sum(self.percents * credits)), 100.0)


def rank_held_out_items(estimator: Any, X: Any) -> Ranks:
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

    if hasattr(estimator, "_rank_held_out_items"):
        return estimator._rank_held_out_items(X)
    method = getattr(getattr(estimator, "decision_function", None), "__func__", None)
    if method is Completer.decision_function:
        ranker = estimator._ranker
        return Ranks.measure(
            check_baskets(estimator, X),
            n_unknown,
            ranker.n_items,
            lambda baskets: ranker.held_out_ranks(baskets, estimator.n_jobs),
        )
    if not hasattr(estimator, "decision_function"):
        raise ValueError(
            f"{type(estimator).__name__} has no decision_function to rank items with."
        )
    shape = BaseEstimator()
    baskets = check_baskets(shape, X, reset=True)
    return Ranks.measure(
        baskets,
        n_unknown,
        shape.n_features_in_,
        lambda kept: _count_by_decision_function(
            estimator, kept, X, shape.n_features_in_
        ),
    )


def _unwrap(step: Any) -> Any:
    if isinstance(step, FrozenEstimator):
        return _unwrap(step.estimator)
    return _unwrap(step.best_estimator_) if hasattr(step, "best_estimator_") else step


def _takes_labels(step: Any) -> bool:
    step = _unwrap(step)
    if isinstance(step, Pipeline):
        return any(_takes_labels(inner) for _, inner in step.steps)
    return isinstance(step, BasketEncoder) or hasattr(step, "_rank_held_out_items")


def _count_by_decision_function(
    estimator: Any, baskets: Baskets, like: Any, n_items: int
) -> np.ndarray:
    owners = np.repeat(np.arange(baskets.n_baskets), baskets.sizes)
    counts = np.empty((len(owners), 2))
    for entries in spans(len(owners), _CHUNK_CELLS // n_items):
        targets, whole = baskets.items[entries], baskets.take(owners[entries])
        rows, sizes = np.arange(len(targets)), whole.sizes
        contexts = Baskets(
            whole.starts - np.arange(len(whole.starts)),
            whole.items[whole.items != targets.repeat(sizes)],
        )
        scores = _decide(estimator, contexts.to_matrix(n_items), like)
        bars = scores[rows, targets]
        scores[rows.repeat(sizes), whole.items] = 0
        if np.isnan(bars).any() or np.isnan(scores).any():
            raise ValueError(f"{type(estimator).__name__}.decision_function gave NaN.")
        scores[rows.repeat(sizes), whole.items] = np.nan
        counts[entries, 0] = np.count_nonzero(scores > bars[:, None], axis=1)
        counts[entries, 1] = np.count_nonzero(scores == bars[:, None], axis=1)
    return counts


def _decide(estimator: Any, contexts: sparse.csr_matrix, like: Any) -> np.ndarray:
    """Ask in the user's own container, which the estimator is known to take."""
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
    return scores.astype(np.promote_types(scores.dtype, np.float32))
