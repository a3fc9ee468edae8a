"""A recommender under a shop's rules."""

from collections.abc import Callable
from typing import Any

import numpy as np

from skdpp._data.labels import as_builtin, is_missing, read_labels
from skdpp._data.parameters import HUGE, check_flag, check_integer, check_real
from skdpp._data.vocabulary import Vocabulary
from skdpp._estimators.serving import Serving
from skdpp._estimators.storefront import Storefront
from skdpp._ranking.tables import NO_GROUP, Rules


class RuledRecommender(Serving):
    """A recommender's serving methods, under rules.

    :meth:`BasketRecommender.with_rules` makes one. It follows that recommender through
    later updates.

    Attributes
    ----------
    recommender : BasketRecommender
        The model, which the rules leave unchanged.
    items_ : ndarray of shape (n_items,), dtype=object
        Its items.

    Examples
    --------
    >>> from skdpp import BasketRecommender
    >>> model = BasketRecommender().fit([["tea", "milk"], ["tea", "milk", "jam"]])
    >>> model.with_rules(exclude=["milk"]).predict([["tea"]])
    array(['jam'], dtype=object)
    """

    __module__ = "skdpp"

    def __init__(self, recommender: Any, rules: dict[str, Any]) -> None:
        self.recommender, known = recommender, storefront_of(recommender).items
        check_flag("new_only", rules["new_only"])
        if (rules["groups"] is None) != (rules["max_per_group"] is None):
            raise ValueError("Pass groups and max_per_group together.")
        self._rules = dict(rules)
        for name in "candidates", "exclude":
            if rules[name] is not None:
                self._rules[name] = list(read_labels(name, rules[name], known))
        self._rules["boost"] = _read_mapping("boost", rules["boost"], _check_boost)
        self._rules["groups"] = _read_mapping("groups", rules["groups"], _as_category)
        caps = rules["max_per_group"]
        if hasattr(caps, "items"):
            self._rules["max_per_group"] = _read_mapping(
                "max_per_group", caps, _check_cap
            )
        elif caps is not None:
            check_integer("max_per_group", caps, 1)
        self._prepared: tuple[Storefront, Storefront] | None = None
        self._storefront  # noqa: B018  # Prepared now, so that no call pays for it.

    @property
    def items_(self) -> np.ndarray:
        return self.recommender.items_

    @property
    def n_jobs(self) -> int | None:  # type: ignore[override]
        return self.recommender.n_jobs

    @property
    def _storefront(self) -> Storefront:
        plain, prepared = storefront_of(self.recommender), self._prepared
        if prepared is None or prepared[0] is not plain:
            prepared = self._prepared = plain, _apply(plain, **self._rules)
        return prepared[1]

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_prepared": None}


def storefront_of(recommender: Serving) -> Storefront:
    return recommender._storefront


def _read_mapping(
    name: str, mapping: Any, read: Callable[[Any, Any], Any]
) -> dict[Any, Any]:
    if mapping is None:
        return {}
    if not hasattr(mapping, "items") or hasattr(mapping, "columns"):
        raise ValueError(
            f"{name} must be a dict, or a pandas Series with the keys as its index; "
            f"got {type(mapping).__name__}."
        )
    return {as_builtin(key): read(key, value) for key, value in mapping.items()}


def _check_boost(item: Any, factor: Any) -> float:
    return check_real(f"boost[{item!r}]", factor, 1 / HUGE, HUGE)


def _check_cap(category: Any, cap: Any) -> int:
    return check_integer(f"max_per_group[{category!r}]", cap, 0)


def _as_category(item: Any, category: Any) -> Any:
    if isinstance(category, list | set | dict | np.ndarray):
        raise ValueError(f"groups[{item!r}] must be one category; got {category!r}.")
    return None if is_missing(category) or category == "" else as_builtin(category)


def _apply(
    shop: Storefront,
    *,
    candidates: list[Any] | None,
    exclude: list[Any] | None,
    boost: dict[Any, float],
    groups: dict[Any, Any],
    max_per_group: int | dict[Any, int] | None,
    new_only: bool,
) -> Storefront:
    n_items = len(shop.items)

    def by_item(labels: Any, values: Any, default: Any) -> np.ndarray:
        table = np.full(n_items + 1, default)  # Unknown labels fill the spare end.
        table[shop.items.find_all(labels)] = values
        return table[:-1]

    allowed = by_item(exclude or [], False, True)
    if candidates is not None:
        allowed &= by_item(candidates, True, False)
    categories = Vocabulary(set(groups.values()) - {None})
    limits = np.full(len(categories) + 1, n_items)
    if isinstance(max_per_group, dict):
        limits[categories.find_all(max_per_group)] = list(max_per_group.values())
    elif max_per_group:
        limits[:] = max_per_group
    numbers = by_item(groups, categories.find_all(groups.values()), NO_GROUP)
    caps = np.where(numbers == NO_GROUP, n_items, limits[numbers])
    boosts = by_item(boost, list(boost.values()), 1.0)
    rules = Rules(allowed & (caps > 0), boosts, numbers, caps)
    ranker = shop.ranker.with_rules(rules)
    return shop._replace(ranker=ranker, rules=rules, new_only=bool(new_only))
