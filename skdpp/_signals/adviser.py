"""From customers and times to the extras of each cart."""

import threading

import numpy as np
from scipy import sparse

from skdpp._data.baskets import Baskets
from skdpp._ranking.context import Extras
from skdpp._runtime.compiler import with_fixed_types
from skdpp._runtime.threads import map_chunks, spans
from skdpp._signals import trend
from skdpp._signals.history import Histories, Sheet
from skdpp._signals.network import Examples, Network
from skdpp._signals.shortlist import (
    GUESS,
    N_FEATURES,
    N_SLOTS,
    N_TRENDING,
    REST,
    Links,
    Sources,
    Visits,
    fill_shortlists,
    spread_values,
)

_CHUNK_CARTS = 128


class Adviser:
    """Shortlists items for carts, and values them. Many threads may share one."""

    def __init__(
        self,
        histories: Histories,
        pair_weights: sparse.csr_matrix,
        partners: sparse.csr_matrix,
        trends: list[np.ndarray],
        network: Network,
    ) -> None:
        self.histories, self._network = histories, network
        self._n_items = n_items = pair_weights.shape[0]
        tables = np.array(trends, np.float32)
        if (partners.shape, tables.shape[1:]) != (
            (n_items, n_items),
            (n_items, trend.N_COLUMNS),
        ):
            raise ValueError("The fitted attributes disagree on the number of items.")
        trending = np.argsort(-tables[:, :, trend.RECENT_SHARE], kind="stable")
        self._sources = Sources(
            histories,
            Links.strongest(pair_weights),
            Links.strongest(partners),
            tables,
            trending[:, :N_TRENDING].copy(),
        )
        self._row_limits = REST + np.minimum(histories.n_purchases, n_items)
        self._rooms = threading.local()
        self._fill_one = with_fixed_types(fill_shortlists)

    def extras(self, carts: Baskets, visits: Visits) -> Extras:
        extras, features = self._shortlist(carts, visits)
        spread_values(extras.rows, self._network.extras(features), extras.values)
        return extras

    def examples(
        self,
        carts: Baskets,
        visits: Visits,
        rests: Baskets,
        bases: np.ndarray,
        n_jobs: int | None,
    ) -> Examples:
        """What a network learns from. ``bases`` has an entry for each of ``rests``."""
        n_carts, sizes = carts.n_baskets, rests.sizes
        features = np.empty((n_carts, N_FEATURES, N_SLOTS), np.float32)
        guesses, hits, slot_bases = np.zeros((3, n_carts, N_SLOTS), np.float32)

        def describe(span: slice) -> None:
            (listed, shares), features[span] = self._shortlist(
                carts.view(span), visits.view(span)
            )
            slots = listed.starts[:-1, None] + np.arange(REST)
            is_filled = np.column_stack([listed.items[slots] >= 0, listed.sizes > REST])
            guesses[span] = features[span, GUESS] * is_filled
            shares[slots] = 1
            entries, found = _match(listed, rests.view(span), self._n_items)
            rows = np.searchsorted(listed.starts, entries, side="right") - 1
            cells = rows + span.start, np.minimum(entries - listed.starts[rows], REST)
            weights = 1 / sizes[cells[0]]
            logs = np.log(bases[rests.entries(span)][found] / (shares[entries] + 1e-20))
            np.add.at(hits, cells, weights)
            np.add.at(slot_bases, cells, weights * logs)

        map_chunks(describe, spans(n_carts, _CHUNK_CARTS), n_jobs)
        # The items that share the last slot are given their geometric mean.
        slot_bases = np.exp(slot_bases / np.maximum(hits, 1e-20))
        totals = (sizes > 0).astype(np.float32)
        return Examples(features, guesses, hits, slot_bases, totals)

    def _shortlist(self, carts: Baskets, visits: Visits) -> tuple[Extras, np.ndarray]:
        if not hasattr(self._rooms, "sheet"):
            self._rooms.sheet = Sheet.empty(self._n_items)
        limit = sum(self._row_limits[visits.customers].tolist())
        listed = Baskets(
            np.zeros(len(carts.starts), np.int64), np.empty(limit, np.int32)
        )
        shares = np.empty(limit, np.float32)
        features = np.empty((carts.n_baskets, N_FEATURES, N_SLOTS), np.float32)
        fill = self._fill_one if carts.n_baskets == 1 else fill_shortlists
        fill(self._sources, self._rooms.sheet, carts, visits, listed, shares, features)
        return Extras(listed, shares), features


def _match(listed: Baskets, rests: Baskets, n_items: int) -> tuple[np.ndarray, ...]:
    """The entries of ``listed`` and of ``rests`` that are the same row and item."""
    firsts = np.arange(rests.n_baskets) * (n_items + 1)
    # The last key is never hit, and bounds the search. A rest's items are sorted.
    wanted = np.append(firsts.repeat(rests.sizes) + rests.items, 2**62)
    in_any_rest = np.zeros(n_items + 1, bool)  # The spare end is for padding.
    in_any_rest[rests.items] = True
    entries = np.flatnonzero(in_any_rest[listed.items[: listed.starts[-1]]])
    keys = firsts.repeat(listed.sizes)[entries] + listed.items[entries]
    found = np.searchsorted(wanted, keys)
    is_hit = wanted[found] == keys
    return entries[is_hit], found[is_hit]
