"""Generated baskets, with a structure that a model can be checked against."""

from typing import Any

import numpy as np
from sklearn.utils import Bunch

from skdpp._data.parameters import check_integer, check_real, make_rng
from skdpp._data.ragged import (
    BLOCK_SIZE,
    collector_paused,
    object_array,
    offsets,
    starts_of_runs,
    to_lists,
)
from skdpp.datasets._catalogue import GROUP_SIZE, ITEMS_PER_MISSION, name_catalogue

STRAY_SHARE = 0.12  # Picks that come from a mission other than the basket's own.
SECOND_SUBSTITUTE_SHARE = 0.02  # Picks that stay although a substitute is there.
SHARES_IN_GROUP = (0.45, 0.33, 0.22)


def make_baskets(
    n_baskets: int = 10_000,
    *,
    n_items: int = 180,
    n_missions: int | None = None,
    mean_picks: float = 6.0,
    random_state: Any = None,
    return_truth: bool = False,
) -> Any:
    """Generate shopping baskets with planted missions and substitutes.

    The baskets are generated, not observed. Items come in groups of three
    substitutes, such as three kinds of pasta, and each group belongs to one shopping
    mission, such as a pasta dinner. A shopper draws a mission and picks mostly from
    its groups. So the items of a mission attract each other, while substitutes rarely
    share a basket.

    Parameters
    ----------
    n_baskets : int, default=10_000
        The number of baskets. None is empty.
    n_items : int, default=180
        The size of the catalogue. Names come again with a number once they run out.
        A rare item may be in no basket.
    n_missions : int, default=None
        The number of missions. By default one for every 18 items, and at most 100.
    mean_picks : float, default=6.0
        The mean number of picks for a basket. Baskets are smaller than this, since a
        second pick from a group is nearly always put back.
    random_state : int, RandomState or Generator, default=None
        Pass an integer to get the same baskets at every call.
    return_truth : bool, default=False
        Whether to give the planted structure too.

    Returns
    -------
    baskets : list of lists of str
        The names of each basket's items.
    truth : Bunch
        Only with ``return_truth=True``. ``catalogue`` lists every item,
        ``substitutes`` the items of each group, and ``missions`` the items of each
        mission. ``mission_names`` names the missions, and ``basket_missions`` is an
        array with the index of each basket's mission.

    Examples
    --------
    >>> from skdpp.datasets import make_baskets
    >>> baskets, truth = make_baskets(500, random_state=0, return_truth=True)
    >>> len(baskets)
    500
    >>> truth.mission_names[0], truth.substitutes[0]
    ('pasta dinner', ['spaghetti', 'penne', 'fusilli'])
    """
    n_baskets = check_integer("n_baskets", n_baskets, 1)
    n_items = check_integer("n_items", n_items, 1)
    mean_picks = check_real("mean_picks", mean_picks, 1, 1000)
    if n_missions is None:
        n_missions = min(max(n_items // ITEMS_PER_MISSION, 1), 100)
    n_missions = check_integer("n_missions", n_missions, 1)
    n_groups = -(-n_items // GROUP_SIZE)
    if n_missions > n_groups:
        raise ValueError(
            f"n_missions={n_missions} is too many for n_items={n_items}: each mission "
            f"needs a group of {GROUP_SIZE} items. Use at most {n_groups}."
        )

    rng = make_rng(random_state)
    mission_names, catalogue = name_catalogue(n_items, n_missions)
    labels = object_array(catalogue)
    basket_missions = _draw_ranks(np.full(n_baskets, n_missions), 10, rng)
    baskets = []
    with collector_paused():
        for first in range(0, n_baskets, BLOCK_SIZE):
            missions = basket_missions[first : first + BLOCK_SIZE]
            indptr, items = _shop(missions, n_items, n_missions, mean_picks, rng)
            baskets += to_lists(indptr, items, labels)
    if not return_truth:
        return baskets

    groups = [catalogue[i : i + GROUP_SIZE] for i in range(0, n_items, GROUP_SIZE)]
    return baskets, Bunch(
        catalogue=catalogue,
        substitutes=groups,
        missions=[
            [item for group in groups[mission::n_missions] for item in group]
            for mission in range(n_missions)
        ],
        mission_names=mission_names,
        basket_missions=basket_missions,
    )


def _draw_ranks(
    n_choices: np.ndarray, flatness: float, rng: np.random.Generator
) -> np.ndarray:
    """Draw ranks below ``n_choices``, in rough proportion to 1 / (rank + flatness)."""
    ranks = flatness * ((1 + n_choices / flatness) ** rng.random(len(n_choices)) - 1)
    return np.minimum(ranks.astype(np.int64), n_choices - 1)


def _shop(
    missions: np.ndarray,
    n_items: int,
    n_missions: int,
    mean_picks: float,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray]:
    """Fill one basket for each of ``missions``; give CSR ``indptr`` and ``indices``.

    Item i is in group i // GROUP_SIZE, and group g is in mission g % n_missions.
    """
    n_groups = -(-n_items // GROUP_SIZE)
    n_picks = 1 + rng.poisson(mean_picks - 1, len(missions))
    basket = np.repeat(np.arange(len(missions)), n_picks)

    mission = missions[basket]
    strays = rng.random(len(basket)) < STRAY_SHARE
    mission[strays] = rng.integers(n_missions, size=strays.sum())
    n_choices = -((mission - n_groups) // n_missions)
    group = mission + n_missions * _draw_ranks(n_choices, 4, rng)

    # Sort by group before choosing within it, so that the pick that stays is unbiased.
    keys = np.sort(basket * n_groups + group)
    keys = keys[
        starts_of_runs(keys) | (rng.random(len(keys)) < SECOND_SUBSTITUTE_SHARE)
    ]
    basket, group = np.divmod(keys, n_groups)
    choice = rng.choice(GROUP_SIZE, len(keys), p=SHARES_IN_GROUP)
    item = np.minimum(group * GROUP_SIZE + choice, n_items - 1)

    keys = np.sort(basket * n_items + item)
    basket, item = np.divmod(keys[starts_of_runs(keys)], n_items)
    return offsets(np.bincount(basket)), item
