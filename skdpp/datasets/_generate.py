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
HABIT_SHARE = 0.7  # A known customer's choices that follow their own taste.
_SCRAMBLE = 0x2545F4914F6CDD1D  # An odd multiplier that mixes bits upwards.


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
    shop, rng = Shop(n_items, n_missions, mean_picks), make_rng(random_state)
    missions = shop.draw_missions(n_baskets, rng)
    baskets = []
    with collector_paused():
        for first in range(0, n_baskets, BLOCK_SIZE):
            baskets += shop.fill(missions[first : first + BLOCK_SIZE], rng)
    return (baskets, shop.truth(missions)) if return_truth else baskets


class Shop:
    """Item i is in group i // GROUP_SIZE, and group g is in mission g % n_missions."""

    def __init__(self, n_items: int, n_missions: int | None, mean_picks: float) -> None:
        self.n_items = check_integer("n_items", n_items, 1)
        self.mean_picks = check_real("mean_picks", mean_picks, 1, 1000)
        if n_missions is None:
            n_missions = min(max(n_items // ITEMS_PER_MISSION, 1), 100)
        self.n_missions = check_integer("n_missions", n_missions, 1)
        self.n_groups = -(-self.n_items // GROUP_SIZE)
        if n_missions > self.n_groups:
            raise ValueError(
                f"n_missions={n_missions} is too many for n_items={n_items}: each "
                f"mission needs a group of {GROUP_SIZE} items. Use at most "
                f"{self.n_groups}."
            )
        self.mission_names, catalogue = name_catalogue(self.n_items, self.n_missions)
        self.labels = object_array(catalogue)

    def draw_missions(self, n: int, rng: np.random.Generator) -> np.ndarray:
        return draw_ranks(np.full(n, self.n_missions), 10, rng)

    def fill(
        self,
        missions: np.ndarray,
        rng: np.random.Generator,
        tastes: np.ndarray | None = None,
    ) -> list[list[str]]:
        """One basket for each of ``missions``.

        A taste is a random integer from which a shopper's favourites follow, so that
        they need no table. A shopper whose taste is 0 has none.
        """
        n_items, n_missions, n_groups = self.n_items, self.n_missions, self.n_groups
        n_picks = 1 + rng.poisson(self.mean_picks - 1, len(missions))
        basket = np.repeat(np.arange(len(missions)), n_picks)

        mission = missions[basket]
        strays = rng.random(len(basket)) < STRAY_SHARE
        mission[strays] = rng.integers(n_missions, size=strays.sum())
        n_choices = -((mission - n_groups) // n_missions)
        rank = draw_ranks(n_choices, 4, rng)
        if tastes is not None:
            shift = tastes[basket] * (rng.random(len(rank)) < HABIT_SHARE)
            rank = (rank + shift) % n_choices
        group = mission + n_missions * rank

        # Sort by group before choosing in it, so that the pick that stays is unbiased.
        keys = np.sort(basket * n_groups + group)
        keys = keys[
            starts_of_runs(keys) | (rng.random(len(keys)) < SECOND_SUBSTITUTE_SHARE)
        ]
        basket, group = np.divmod(keys, n_groups)
        choice = rng.choice(GROUP_SIZE, len(keys), p=SHARES_IN_GROUP)
        if tastes is not None:
            taste = tastes[basket]
            is_loyal = (taste > 0) & (rng.random(len(keys)) < HABIT_SHARE)
            favourite = (taste ^ group) * _SCRAMBLE >> 32
            choice = np.where(is_loyal, favourite % GROUP_SIZE, choice)
        item = np.minimum(group * GROUP_SIZE + choice, n_items - 1)

        keys = np.sort(basket * n_items + item)
        basket, item = np.divmod(keys[starts_of_runs(keys)], n_items)
        return to_lists(offsets(np.bincount(basket)), item, self.labels)

    def truth(self, basket_missions: np.ndarray) -> Bunch:
        items = self.labels.tolist()
        groups = [items[i : i + GROUP_SIZE] for i in range(0, len(items), GROUP_SIZE)]
        return Bunch(
            catalogue=items,
            substitutes=groups,
            missions=[
                [item for group in groups[mission :: self.n_missions] for item in group]
                for mission in range(self.n_missions)
            ],
            mission_names=self.mission_names,
            basket_missions=basket_missions,
        )


def draw_ranks(
    n_choices: np.ndarray, flatness: float, rng: np.random.Generator
) -> np.ndarray:
    """Draw ranks below ``n_choices``, in rough proportion to 1 / (rank + flatness)."""
    ranks = flatness * ((1 + n_choices / flatness) ** rng.random(len(n_choices)) - 1)
    return np.minimum(ranks.astype(np.int64), n_choices - 1)
