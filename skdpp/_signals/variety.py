"""Lists without near-duplicates: greedy DPP selection among a cart's best items."""

from typing import NamedTuple

import numpy as np

from skdpp._data.parameters import check_result_size
from skdpp._kernel.greedy import select_greedily
from skdpp._runtime.compiler import inline, jit_in_place
from skdpp._runtime.threads import spans
from skdpp._signals.related import RelatedItems
from skdpp._signals.related_loops import LONGEST_LIST, Lists

# The parts of two items' squared similarity; benchmarks/related.py judges them.
_TRAITS, _HALF_TRAITS, _SUBSTITUTION, _TASTE, _STYLE = 0.45, 0.5, 0.45, 0.15, 0.035
_USUAL_SCORE = 0.04
_BLOCK_CELLS = 2**20


def n_candidates(k: int) -> int:
    """How many of a cart's best items to choose ``k`` from."""
    return k + min(3 * k + 10, 200)


def diversify(
    related: RelatedItems,
    columns: np.ndarray,
    scores: np.ndarray,
    k: int,
    diversity: float,
) -> tuple[np.ndarray, np.ndarray]:
    """Choose ``k`` of each cart's distinct candidates; give them and their scores.

    Candidates come best first, padded with -1; results are padded with -1 and NaN.
    """
    n_carts, width = columns.shape
    check_result_size((width, width), "Lower k, or set diversity to 0.")
    chosen, kept = (
        np.full((n_carts, k), -1, columns.dtype),
        np.full((n_carts, k), np.nan),
    )
    for carts in spans(n_carts if width else 0, _BLOCK_CELLS // (width**2 + 1)):
        pool, is_padding = columns[carts], columns[carts] < 0
        merits = np.where(is_padding, 0.0, scores[carts])
        # With one unit for most carts, lists vary most where it costs fewest hits.
        merits /= merits[:, :k].mean(axis=1, keepdims=True).clip(_USUAL_SCORE)
        places = select_greedily(
            similarities(related, pool),
            k,
            form="kernel",
            merits=(1 - diversity) * merits,
            weight=diversity,
            excluded=is_padding,
        ).items
        rows = np.arange(carts.start, carts.stop)[:, None]
        np.copyto(chosen[carts], columns[rows, places], where=places >= 0)
        np.copyto(kept[carts], scores[rows, places], where=places >= 0)
    return chosen, kept


def similarities(related: RelatedItems, columns: np.ndarray) -> np.ndarray:
    """(n_carts, n_candidates, n_candidates), from 0 to 1.

    A DPP repels by the square of a similarity, so each is the root of a sum that
    grows about as the chance that the two items are of one kind. The whole may be
    indefinite; greedy selection keeps to subsets with a positive determinant.
    """
    # Indexing refuses a column that is out of range.
    styles, tastes = related.styles[columns], related.tastes[columns]
    kernels = np.zeros((*columns.shape, columns.shape[1]))
    n_links = (2 * LONGEST_LIST + 2) * columns.shape[1] + 1
    _fill_similarities(
        np.ascontiguousarray(columns, np.intp),
        related.traits,
        related.substitute_lists,
        styles @ styles.transpose(0, 2, 1),
        tastes @ tastes.transpose(0, 2, 1),
        _Links(
            np.zeros(2 * len(related.styles), np.int32),
            np.empty(n_links, np.int32),
            np.empty(n_links, np.int32),
            np.empty(n_links),
        ),
        kernels,
    )
    return kernels


class _Links(NamedTuple):
    """For each trait, a chain of the candidates that have it. Link 0 ends a chain."""

    latest: np.ndarray  # By trait.
    previous: np.ndarray  # By link, as are the rest.
    places: np.ndarray
    values: np.ndarray


@jit_in_place
def _fill_similarities(
    columns: np.ndarray,
    traits: Lists,
    substitutes: Lists,
    styles: np.ndarray,
    tastes: np.ndarray,
    links: _Links,
    out: np.ndarray,
) -> None:
    for cart in range(len(columns)):
        size = 0
        while size < columns.shape[1] and columns[cart, size] >= 0:
            size += 1
        pool, kernel = columns[cart, :size], out[cart]
        _add_overlaps(pool, traits, links, kernel)
        for place in range(size):
            for other in range(place):
                overlap = kernel[place, other]
                kernel[place, other] = _TRAITS * overlap / (overlap + _HALF_TRAITS)
        _add_substitutes(pool, substitutes, links.latest, kernel)
        for place in range(len(kernel)):
            for other in range(place):
                style = _STYLE * ((1 + styles[cart, place, other]) / 2) ** 4
                taste = _TASTE * max(tastes[cart, place, other], 0.0) ** 2
                square = kernel[place, other] + kernel[other, place] + style + taste
                kernel[place, other] = kernel[other, place] = np.sqrt(square)
            kernel[place, place] = 1.0


@inline
def _add_overlaps(
    pool: np.ndarray, traits: Lists, links: _Links, kernel: np.ndarray
) -> None:
    """Add the products of the candidates' rows, below the diagonal."""
    n_links = 0
    for place, item in enumerate(pool):
        for entry in range(traits.starts[item], traits.starts[item + 1]):
            trait, value = traits.partners[entry], traits.scores[entry]
            link, n_links = links.latest[trait], n_links + 1
            links.previous[n_links], links.latest[trait] = link, n_links
            links.places[n_links], links.values[n_links] = place, value
            while link:
                kernel[place, links.places[link]] += value * links.values[link]
                link = links.previous[link]
    for item in pool:
        for trait in traits.partners[traits.starts[item] : traits.starts[item + 1]]:
            links.latest[trait] = 0


@inline
def _add_substitutes(
    pool: np.ndarray, substitutes: Lists, ranks: np.ndarray, kernel: np.ndarray
) -> None:
    """Add half of each one-way score. ``ranks`` is all 0, before and after."""
    for place, item in enumerate(pool):
        ranks[item] = place + 1
    for place, item in enumerate(pool):
        for entry in range(substitutes.starts[item], substitutes.starts[item + 1]):
            rank = ranks[substitutes.partners[entry]]
            if rank:
                score = np.sqrt(substitutes.scores[entry])
                kernel[place, rank - 1] += _SUBSTITUTION * score / 2
    for item in pool:
        ranks[item] = 0
