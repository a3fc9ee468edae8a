"""EASE: a ridge regression of each item on the others, in closed form."""

from functools import partial
from typing import Any

import numpy as np
from scipy import linalg, sparse

from skdpp._data.baskets import Baskets
from skdpp._data.carts import draw_carts
from skdpp._data.parameters import HUGE, check_integer, check_real, check_result_size
from skdpp._ranking.by_scores import ScoreRanker
from skdpp._runtime.threads import spans
from skdpp.baselines._counting import CountingBaseline

_ALPHAS = 1.0, 3.0, 10.0, 30.0, 100.0, 300.0, 1e3, 3e3, 1e4, 3e4, 1e5
_USUAL_ALPHA = 300.0  # For data that leaves nothing to tune on.
_MAX_TUNING_ITEMS, _MAX_VALIDATION, _VALIDATION_SHARE = 2500, 5000, 0.2
_MAX_CARTS_EACH = 8
_MAX_SINGLE_CONDITION = 1e4  # Past this, count / alpha needs double precision.
_GRAM_COLUMNS = 512  # Counted at a time, since sparse counts outgrow dense ones.
_TIE_BREAK = 1e-9  # The weight of popularity beside EASE's score.
_KNEE = 1e-4  # Scores below this are squeezed towards 0.


class EASEBaseline(CountingBaseline):
    """Steck's EASE: item-to-item weights of both signs, with a tuned ridge penalty.

    An item's score is the sum of the basket's rows of ``weights_``, and popularity
    breaks ties. To give shares that sum to 1, negative scores are squeezed, in their
    order, to just above 0.

    Parameters
    ----------
    alpha : float or "auto", default="auto"
        The penalty. "auto" tries 1, 3, 10, ... 100,000 on the 2,500 commonest items,
        and keeps the one with the best discounted gain (DCG) on carts drawn from a
        fifth of the training baskets, which it sets aside meanwhile. Half of the
        carts are part-filled, and half lack one item.
    max_items : int, default=7000
        Only this many of the commonest items get weights; the others score 0. The
        weights take ``4 * max_items**2`` bytes (200 MB), a fit up to three times that,
        and its time grows with the cube. Past 4 GiB, a fit is refused.
    n_jobs : int, default=None
        Threads for ranking; None is 1 and -1 is all.

    Attributes
    ----------
    alpha_ : float
        The penalty used.
    columns_ : ndarray of shape (n_weighted,)
        The items that have weights, in ascending order.
    weights_ : ndarray of shape (n_weighted, n_weighted), dtype=float32
        What the item of a row adds to the score of the item of a column.
    counts_ : ndarray of shape (n_items,)
        The number of baskets that hold each item.
    frequencies_ : ndarray of shape (n_items,)
        The probability of each item, with add-one smoothing.

    Examples
    --------
    >>> from skdpp.baselines import EASEBaseline
    >>> X = [[1, 1, 0, 0], [0, 0, 1, 1], [0, 0, 1, 1]]
    >>> EASEBaseline().fit(X).predict([[1, 0, 0, 0]])
    array([1])
    """

    __module__ = "skdpp.baselines"

    def __init__(
        self,
        alpha: float | str = "auto",
        *,
        max_items: int = 7000,
        n_jobs: int | None = None,
    ) -> None:
        self.alpha = alpha
        self.max_items = max_items
        self.n_jobs = n_jobs

    def _count(self, X: sparse.csr_matrix, weights: np.ndarray) -> None:
        super()._count(X, weights)
        max_items = check_integer("max_items", self.max_items, 1)
        commonest = np.argsort(-self.counts_, kind="stable")[:max_items]
        check_result_size((len(commonest),) * 2, "Lower max_items.")
        if self.alpha == "auto":
            self.alpha_ = _tune(X[:, commonest[:_MAX_TUNING_ITEMS]], weights)
        else:
            self.alpha_ = check_real('alpha, unless "auto",', self.alpha, 1e-3, HUGE)
        self.columns_ = np.sort(commonest)
        self.weights_ = _solve(_gram(X[:, self.columns_], weights), self.alpha_)

    def _make_ranker(self) -> Any:
        floor = _TIE_BREAK * self.frequencies_
        score = partial(_score, self.weights_, self.columns_, floor, _positive(floor))
        return ScoreRanker(score, len(floor))


def _gram(X: sparse.csr_matrix, weights: np.ndarray) -> np.ndarray:
    """X' diag(weights) X."""
    weighted, by_item = X.multiply(weights[:, None]).tocsr(), X.T.tocsr()
    gram = np.empty((X.shape[1],) * 2)
    for items in spans(len(gram), _GRAM_COLUMNS):
        (by_item[items] @ weighted).toarray(out=gram[items])
    return gram


def _solve(gram: np.ndarray, alpha: float) -> np.ndarray:
    """B = I - P / diag(P), where P = inv(gram + alpha I). It overwrites ``gram``."""
    if gram.diagonal().max() < _MAX_SINGLE_CONDITION * alpha:
        gram = gram.astype(np.float32)
    gram[np.diag_indices_from(gram)] += alpha
    factor = linalg.cholesky(gram.T, overwrite_a=True, check_finite=False)
    triangle = linalg.get_lapack_funcs("potri", [factor])(factor, overwrite_c=True)[0]
    weights = np.add(triangle, triangle.T, dtype=np.float32, order="C")
    weights /= -triangle.diagonal()
    np.fill_diagonal(weights, 0)
    return weights


def _tune(X: sparse.csr_matrix, weights: np.ndarray) -> float:
    rng = np.random.default_rng(0)
    usable = np.flatnonzero((np.diff(X.indptr) > 1) & (weights > 0))
    n_aside = min(int(_VALIDATION_SHARE * len(usable)), _MAX_VALIDATION)
    if not n_aside:
        return _USUAL_ALPHA
    # Small data gives several carts from each basket, to lower the noise.
    n_carts = min(_MAX_CARTS_EACH * n_aside, _MAX_VALIDATION)
    aside = np.resize(rng.choice(usable, n_aside, replace=False), n_carts)
    drawn = draw_carts(Baskets.of_matrix(X[aside]), 0, rng, share_lacking_one=0.5)
    says = np.repeat(weights[aside] / drawn.rest_sizes, drawn.rest_sizes)
    remaining = weights.copy()
    remaining[aside] = 0
    gram = _gram(X, remaining)

    def discounted_gain(alpha: float) -> float:
        B = _solve(gram.copy(), alpha)
        ranker = ScoreRanker(lambda c, _: c.to_matrix(len(B), np.float32) @ B, len(B))
        ahead, tied = ranker.rest_ranks(drawn.carts, drawn.rests, 1).T
        return float(says @ (1 / np.log2(2 + ahead + tied / 2)))

    return max(_ALPHAS, key=discounted_gain)


def _score(
    weights: np.ndarray,
    columns: np.ndarray,
    floor: np.ndarray,
    unweighted: np.ndarray,
    carts: Baskets,
    rows: np.ndarray,
) -> np.ndarray:
    scores = np.tile(unweighted, (carts.n_baskets, 1))
    sums = carts.to_matrix(len(floor), np.float32)[:, columns] @ weights
    scores[:, columns] = _positive(sums + floor[columns])
    return scores


def _positive(scores: np.ndarray) -> np.ndarray:
    """s + sqrt(s^2 + knee^2), which rises with s, without cancellation."""
    sizes = np.abs(scores) + np.sqrt(scores**2 + _KNEE**2)
    return np.divide(_KNEE**2, sizes, out=sizes, where=scores < 0)
