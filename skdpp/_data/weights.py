"""The one rule that turns ``sample_weight`` into numbers of baskets."""

from typing import Any

import numpy as np
from sklearn.utils import check_array

from skdpp._data.baskets import Baskets

_MAX_WEIGHT = 1e100  # Sums of weights stay finite.
_MAX_BASKETS = 1e10  # The most that one row of a stream may count for.
# An item's say in the unit is its weighted count to this power: nearly the same for
# every item, yet none for an item whose weight vanishes.
_SAY_OF_COUNT = 0.2
# The unit is a geometric mean between these quantiles, since a median would jump.
_QUANTILES = 0.3, 0.6


def check_weights(sample_weight: Any, n_baskets: int) -> np.ndarray:
    """Weights that are finite, not negative, and not all 0."""
    if sample_weight is None:
        return np.ones(n_baskets)
    if np.isscalar(sample_weight):
        sample_weight = np.full(n_baskets, sample_weight)
    weights = check_array(
        sample_weight, ensure_2d=False, dtype=np.float64, input_name="sample_weight"
    )
    if weights.shape != (n_baskets,):
        raise ValueError(
            f"sample_weight has shape {weights.shape}; expected ({n_baskets},)."
        )
    if weights.min() < 0 or not weights.any():
        raise ValueError(
            "sample_weight must not be negative, and must not be all zero weights."
        )
    if weights.max() > _MAX_WEIGHT:
        raise ValueError(
            f"sample_weight must be at most {_MAX_WEIGHT:g}; scale it down."
        )
    return weights


def unit_of_weight(sample_weight: Any, baskets: Baskets) -> float:
    """The weight that counts as one basket: that of a typical item's typical purchase.

    The unit sets how much the penalties matter, and they act on the many rare items.
    Where weights are counts of distinct baskets, those items lie in baskets of weight
    1. Where they are order values, the unit is near the value of a large order.
    """
    weights = check_weights(sample_weight, baskets.n_baskets)
    largest = float(weights.max())
    if sample_weight is None:
        return largest
    shares = weights / largest
    matrix = baskets.to_matrix(baskets.items.max(initial=0) + 1)
    counts = np.maximum(shares @ matrix, np.finfo(float).tiny)
    says = shares * (matrix @ counts ** (_SAY_OF_COUNT - 1))
    rows = np.flatnonzero(says)
    if not len(rows):
        return largest
    rows = rows[np.argsort(shares[rows])]
    quantiles = np.append(0, says[rows].cumsum()) / says.sum()
    parts = np.diff(quantiles.clip(*_QUANTILES))
    # Measured from one of the weights, equal weights give their own value exactly.
    middle = weights[rows[parts.argmax()]]
    logs = np.log(weights[rows]) - np.log(middle)
    return float(middle * np.exp(np.average(logs, weights=parts)))


def relative_weights(
    sample_weight: Any, baskets: Baskets, unit: float | None = None
) -> np.ndarray:
    """Weights as numbers of baskets. A stream passes its first chunk's ``unit``."""
    weights = check_weights(sample_weight, baskets.n_baskets)
    unit = unit or unit_of_weight(sample_weight, baskets)
    if weights.max() > _MAX_BASKETS * unit:
        raise ValueError(
            f"sample_weight is over {_MAX_BASKETS:g} times the weight of a typical "
            f"basket, {unit:g}. Give every chunk its weights in the same unit."
        )
    return weights / unit
