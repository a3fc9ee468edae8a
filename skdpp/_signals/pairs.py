"""Pair lift: sparse item-to-item weights, and how much of them to blend in.

Each item is regressed on the few others that are seen with it most surprisingly often,
by ridge regression with weights of 0 or more. Regression shares the credit among
items that say the same thing, which counting cannot do.
"""

import numpy as np
from scipy import sparse
from scipy.optimize import minimize

from skdpp._data.baskets import Baskets
from skdpp._fit.data import TrainingSet
from skdpp._runtime.compiler import jit_in_place, subroutine
from skdpp._runtime.threads import Workers, spans_of_cost

_RIDGE = 10.0
_NOISE = 0.4  # Standard deviations taken off each surplus of pairs.
_SWEEPS = 15
# The logs of the blend's two coefficients, then its two exponents.
_USUAL_BLEND = np.array([-2.5, 1.0, 0.3, 0.5])


def fit_pair_weights(data: TrainingSet, n_jobs: int | None) -> sparse.csr_matrix:
    """weights[i, j]: how much more often ``j`` is in a basket when ``i`` is."""
    n_items, counts = data.n_items, data.census.counts
    index = Baskets.of_matrix(data.baskets.to_matrix(n_items, bool).tocsc())  # By item.
    source = data.baskets, data.weights, index, counts, data.census.n_baskets
    # Memory grows with the square of the number of predictors.
    width = min(48 if n_items <= 2**16 else 24, n_items)
    predictors = np.full((n_items, width), -1, np.int32)
    excess = np.zeros((n_items, width))
    chunks = spans_of_cost(
        index.starts + np.arange(n_items + 1), max(2**17, 4 * n_items)
    )

    def choose(rows: slice) -> None:
        room = np.zeros(n_items), np.zeros(n_items + 1, np.int32), np.zeros(width)
        _choose_predictors(
            source,
            rows.start,
            rows.stop,
            room,
            predictors,
            excess,
        )

    with Workers(n_jobs) as workers:
        workers.map(choose, chunks)
        slots = np.flatnonzero(predictors >= 0)
        # Its rows are the slots of `predictors` that each item fills.
        slots = slots[np.argsort(predictors.ravel()[slots], kind="stable")]
        uses = np.bincount(predictors.ravel()[slots], minlength=n_items)
        starts = np.append(0, uses.cumsum())
        covariances = np.empty((n_items, width * (width + 1) // 2), np.float32)

        def covary(rows: slice) -> None:
            room = np.zeros(n_items), np.zeros(n_items + 1, np.int32)
            _fill_covariances(
                source,
                rows.start,
                rows.stop,
                starts,
                slots,
                room,
                predictors,
                covariances,
            )

        def regress(rows: slice) -> None:
            _regress(predictors[rows], covariances[rows], excess[rows], weights[rows])

        weights = np.zeros_like(excess)
        workers.map(covary, chunks)
        workers.map(regress, chunks)
    matrix = sparse.csr_matrix(
        (weights.ravel()[slots].astype(np.float32), slots // width, starts),
        shape=(n_items, n_items),
    )
    matrix.eliminate_zeros()
    return matrix


@subroutine
def _count_partners(
    source: tuple, item: int, together: np.ndarray, partners: np.ndarray
) -> int:
    """Add up how often each item is seen with ``item``; return how many are."""
    baskets, weights, index = source[0], source[1], source[2]
    n_partners = 0
    for row in index.items[index.starts[item] : index.starts[item + 1]]:
        for partner in baskets.items[baskets.starts[row] : baskets.starts[row + 1]]:
            partners[n_partners] = partner
            n_partners += together[partner] == 0.0
            together[partner] += weights[row]
    return n_partners


@jit_in_place
def _choose_predictors(
    source: tuple,
    first: int,
    last: int,
    room: tuple,
    predictors: np.ndarray,
    excess: np.ndarray,
) -> None:
    """Keep the partners that would each, alone, lower the squared error most."""
    counts, n_baskets = source[3], source[4]
    together, partners, merits = room
    for item in range(first, last):
        merits[:] = 0.0
        for partner in partners[: _count_partners(source, item, together, partners)]:
            expected = counts[item] * counts[partner] / n_baskets
            surplus = together[partner] - expected - _NOISE * np.sqrt(expected + 1.0)
            merit = surplus / np.sqrt(counts[partner] + _RIDGE)
            together[partner] = 0.0
            if partner == item or merit <= merits[-1]:
                continue
            slot = len(merits) - 1
            while slot and merits[slot - 1] < merit:
                merits[slot] = merits[slot - 1]
                predictors[item, slot] = predictors[item, slot - 1]
                excess[item, slot] = excess[item, slot - 1]
                slot -= 1
            merits[slot], predictors[item, slot], excess[item, slot] = (
                merit,
                partner,
                surplus,
            )


@jit_in_place
def _fill_covariances(
    source: tuple,
    first: int,
    last: int,
    starts: np.ndarray,
    slots: np.ndarray,
    room: tuple,
    predictors: np.ndarray,
    out: np.ndarray,
) -> None:
    """The lower triangle of the scatter matrix of each item's predictors.

    One item's pair counts are in memory at a time; it writes its row of every
    triangle in which it is a predictor.
    """
    counts, n_baskets = source[3], source[4]
    together, partners = room
    for item in range(first, last):
        n_partners = _count_partners(source, item, together, partners)
        for use in slots[starts[item] : starts[item + 1]]:
            target, slot = use // predictors.shape[1], use % predictors.shape[1]
            for earlier in range(slot + 1):
                other = predictors[target, earlier]
                expected = counts[item] * counts[other] / n_baskets
                out[target, slot * (slot + 1) // 2 + earlier] = (
                    together[other] - expected
                )
        for partner in partners[:n_partners]:
            together[partner] = 0.0


@jit_in_place
def _regress(
    predictors: np.ndarray,
    covariances: np.ndarray,
    excess: np.ndarray,
    weights: np.ndarray,
) -> None:
    """Coordinate descent; ``excess`` becomes the part that is still unexplained."""
    for target in range(len(predictors)):
        size = 0
        for predictor in predictors[target]:
            size += predictor >= 0
        triangle, left, own = covariances[target], excess[target], weights[target]
        for _ in range(_SWEEPS):
            largest = 0.0
            for slot in range(size):
                row = slot * (slot + 1) // 2
                step = (left[slot] - _RIDGE * own[slot]) / (
                    triangle[row + slot] + _RIDGE
                )
                step = max(step, -own[slot])
                if step:
                    own[slot] += step
                    largest = max(largest, abs(step))
                    for other in range(slot):
                        left[other] -= step * triangle[row + other]
                    for other in range(slot, size):
                        left[other] -= step * triangle[other * (other + 1) // 2 + slot]
            if largest < 1e-4:
                break


def fit_blend(terms: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, float]:
    """The blend under which held-out items are likeliest, and their mean log-loss.

    ``terms`` come from `Ranker.held_out_terms`, for baskets of ``sizes``. A weak pull
    to a usual blend decides where there are few baskets or none.
    """
    weights = np.repeat(1 / sizes, sizes)
    log_sizes = np.log(np.repeat(sizes - 1, sizes))
    own_lifts, all_lifts = np.array([terms[:, 1], terms[:, 1] ** 2]), terms[:, 2:].T

    def loss(blend: np.ndarray) -> tuple[float, np.ndarray]:
        factors = np.exp(blend[:2, None] - blend[2:, None] * log_sizes)
        own, total = factors * own_lifts, factors * all_lifts
        own_sum, total_sum = terms[:, 0] + own.sum(axis=0), 1 + total.sum(axis=0)
        slopes, gap = (
            (total / total_sum - own / own_sum) * weights,
            blend - _USUAL_BLEND,
        )
        gradient = np.append(slopes.sum(axis=1), -slopes @ log_sizes) + 0.5 * gap
        return weights @ np.log(total_sum / own_sum) + 0.25 * gap @ gap, gradient

    bounds = [(-12, 8)] * 2 + [(-1, 2)] * 2
    best = minimize(loss, _USUAL_BLEND, jac=True, method="L-BFGS-B", bounds=bounds)
    return np.append(np.exp(best.x[:2]), best.x[2:]), best.fun / max(len(sizes), 1)
