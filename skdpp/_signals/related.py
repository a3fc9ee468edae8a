"""Complements and substitutes, from the training orders.

Complements share more baskets than chance can explain. Substitutes are bought in the
same company, or by the same customers, and are not complements.
"""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd, row_norms

from skdpp._data.baskets import Baskets
from skdpp._data.ragged import offsets
from skdpp._kernel.kernel import Kernel
from skdpp._kernel.mixture_draws import draw_baskets
from skdpp._runtime.storage import derived
from skdpp._runtime.threads import (
    map_chunks,
    single_threaded_blas,
    spans,
    spans_of_cost,
)
from skdpp._signals import related_loops as loops
from skdpp._signals.related_counts import Incidence
from skdpp._signals.related_loops import HINT, Block, Likeness, Lists

_MARGIN = 1.0  # Proof is this much more evidence than the log of the catalogue's size.
_COMPANY_POWER = 0.75
_HALF_TRUSTED = 50  # A companion in this many orders has half its weight.
_COMPANY_PRIOR = 30.0  # Added to a row's squared length, so that mere hints stay short.
_OWN_WEIGHT = 0.7
_MOST_KEEPERS = 300  # A companion links only the items that it weighs most for.
_N_LANDMARKS, _N_STYLES, _N_EXEMPLARS = 512, 32, 2048
_N_TASTES, _HALF_KNOWN = 64, 10
_MOST_DRAWS, _LEAST_PAIR_WEIGHT = 200_000, 0.1


class RelatedItems:
    """Tables of related items, each built at its first use.

    ``customers`` has -1 for a guest. The rows of `complements` and `substitutes` are
    stored best first, so their columns must never be sorted.
    """

    def __init__(
        self,
        baskets: Baskets,
        weights: np.ndarray,
        customers: np.ndarray,
        n_items: int,
        n_jobs: int | None = None,
    ) -> None:
        self._source = baskets, weights, customers, n_items
        self._n_items, self._n_jobs = n_items, n_jobs
        self._derived: dict[Any, Any] = {}

    @classmethod
    def of_model(
        cls,
        kernel: Kernel,
        pair_weights: sparse.csr_matrix,
        n_baskets: float,
        n_jobs: int | None = None,
    ) -> Self:
        """For a model that kept no orders: as many drawn from it stand in for them."""
        rng, n_items = np.random.default_rng(0), kernel.n_items
        n_draws = min(int(n_baskets) + 1, _MOST_DRAWS)
        drawn = draw_baskets(kernel, n_draws, None, np.zeros(0, np.int32), rng)
        matrix = drawn.to_matrix(n_items, bool)
        # The pair weights add what the kernel misses, as far as they are not noise.
        added = matrix @ pair_weights.multiply(pair_weights > _LEAST_PAIR_WEIGHT)
        added.data = rng.random(added.nnz) < added.data
        baskets = Baskets.of_matrix(matrix + added)
        return cls(baskets, np.ones(n_draws), np.full(n_draws, -1), n_items, n_jobs)

    @derived
    def complements(self) -> sparse.csr_matrix:
        """``p log(lift)``, where p is the share of the row's buyers who add it."""
        return self._lists(loops.list_partners, self._orders, self._proof, True)

    @derived
    def substitutes(self) -> sparse.csr_matrix:
        """Likeness less the tendency to be bought together, from 0 to 1."""
        orders, customers = self._orders, self._shared_customers
        kept_by = self._company.tocsc()
        for companion in np.flatnonzero(np.diff(kept_by.indptr) > _MOST_KEEPERS):
            weights = kept_by.data[slice(*kept_by.indptr[companion : companion + 2])]
            weights[np.argpartition(-weights, _MOST_KEEPERS)[_MOST_KEEPERS:]] = 0
        kept_by.eliminate_zeros()
        by_item = orders.by_item.to_matrix(orders.rows.n_baskets, bool)
        likeness = Likeness(
            Lists.of_matrix(self._company),
            Lists.of_matrix(kept_by),
            Lists.of_matrix(customers),
            _lengths(customers, HINT),
            self.styles,
            by_item @ np.log(orders.rows.sizes) / orders.by_item.sizes.clip(1),
            self._have_proof(self._companions) | self._have_proof(customers),
        )
        return self._lists(loops.list_substitutes, orders, likeness, self._proof)

    @derived
    def substitute_lists(self) -> Lists:
        return Lists.of_matrix(self.substitutes)

    @derived
    def _company(self) -> sparse.csr_matrix:
        """Each item's companions, as a row of length under 1."""
        company = self._companions.sorted_indices()
        n_orders = self._orders.by_item.sizes[company.indices]
        trust = n_orders / (n_orders + _HALF_TRUSTED)
        company.data = (company.data - HINT) ** _COMPANY_POWER * trust
        company.data /= _lengths(company, _COMPANY_PRIOR).repeat(company.getnnz(axis=1))
        return company

    @derived
    def _shared_customers(self) -> sparse.csr_matrix:
        """The evidence that more customers buy both items than chance would give."""
        return self._lists(loops.list_shared_customers, self._orders.by_customer())

    @derived
    def traits(self) -> Lists:
        """Unit rows of company, then shared customers, each with the item itself.

        So two items overlap if they have partners in common, or are partners.
        """
        parts = [
            normalize(part + sparse.diags(_OWN_WEIGHT * (part.getnnz(axis=1) > 0)))
            for part in (self._company, normalize(self._shared_customers))
        ]
        return Lists.of_matrix(normalize(sparse.hstack(parts, format="csr")))

    @derived
    def styles(self) -> np.ndarray:
        """Unit rows: how each item's orders lean to or from the commonest items.

        Unlike company, they use surpluses too slight to be listed, and deficits.
        """
        orders, n_items = self._orders, self._n_items
        ranked = np.argsort(-orders.totals, kind="stable")
        landmarks = ranked[:_N_LANDMARKS]
        by_item = orders.by_item.to_matrix(orders.rows.n_baskets, bool)
        weighted = by_item[landmarks].multiply(orders.weights).T.tocsr()

        def leanings(span: slice) -> np.ndarray:
            items = ranked[span]
            counts = (by_item[items] @ weighted).astype(np.float32).toarray()
            chance = orders.profiles[items] @ orders.profiles[landmarks].T
            # A count's root has about the same noise, whatever its mean.
            leaning = np.sqrt(counts + 0.5) - np.sqrt(chance + 0.5)
            np.fill_diagonal(leaning[:, span.start :], 0)
            return leaning

        with single_threaded_blas():
            exemplars = normalize(leanings(slice(0, _N_EXEMPLARS)))
            exemplars -= (mean := exemplars.mean(axis=0))
            axes = np.linalg.eigh(exemplars.T @ exemplars)[1][:, -_N_STYLES:]
            parts = map_chunks(
                lambda span: normalize((normalize(leanings(span)) - mean) @ axes),
                spans(n_items, _N_EXEMPLARS),
                self._n_jobs,
            )
        return np.concatenate(parts)[np.argsort(ranked)]

    @derived
    def tastes(self) -> np.ndarray:
        """Unit rows, or zeros: where each item's customers lie among all customers."""
        orders, n_items = self._orders, self._n_items
        known = np.flatnonzero(orders.buyers >= 0)
        if not len(known):
            return np.zeros((n_items, 0), np.float32)
        counts = orders.purchases(known, np.float32).log1p()
        # Heavy buyers and best sellers would otherwise take every axis.
        by_customer, by_item = np.ravel(counts.sum(1)), np.ravel(counts.sum(0))
        counts = sparse.diags((by_customer + 1) ** -0.5) @ counts
        counts = counts @ sparse.diags((by_item + _HALF_KNOWN) ** -0.25)
        with single_threaded_blas():
            _, sizes, axes = randomized_svd(counts, _N_TASTES, n_iter=2, random_state=0)
        axes[0] = 0  # The first axis is mere popularity.
        return np.ascontiguousarray(normalize(axes.T * np.sqrt(sizes)))

    @derived
    def _orders(self) -> Incidence:
        return Incidence.of_orders(*self._source)

    @derived
    def _proof(self) -> float:
        """Evidence that chance gives to any partner of an item only rarely."""
        return float(np.log(np.count_nonzero(self._orders.totals) + 1)) + _MARGIN

    @derived
    def _companions(self) -> sparse.csr_matrix:
        return self._lists(loops.list_partners, self._orders, HINT, False)

    def _have_proof(self, evidence: sparse.csr_matrix) -> np.ndarray:
        firsts = np.append(evidence.data, 0)[evidence.indptr[:-1]]
        return (firsts > self._proof) & (np.diff(evidence.indptr) > 0)

    def _lists(
        self, fill: Callable[..., None], data: Incidence, *more: Any
    ) -> sparse.csr_matrix:
        n_items = self._n_items

        def run(items: slice) -> tuple[np.ndarray, ...]:
            block = Block.of(items, n_items)
            fill(block, data, *more)
            listed = block.scores > 0
            return listed.sum(axis=1), block.partners[listed], block.scores[listed]

        costs = data.by_item.starts + loops.LONGEST_LIST * np.arange(n_items + 1)
        chunks = spans_of_cost(costs, max(2**17, 4 * n_items))
        parts = zip(*map_chunks(run, chunks, self._n_jobs), strict=True)
        sizes, partners, scores = map(np.concatenate, parts)
        return sparse.csr_matrix((scores, partners, offsets(sizes)), (n_items, n_items))


def _lengths(matrix: sparse.csr_matrix, prior: float) -> np.ndarray:
    return np.sqrt(row_norms(matrix, squared=True) + prior)
