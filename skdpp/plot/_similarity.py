"""A map on which the items that replace each other lie together."""

import math
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist
from sklearn.manifold import TSNE
from sklearn.preprocessing import minmax_scale

from skdpp._data.parameters import check_integer
from skdpp._estimators.learner import Learner, kernel_of
from skdpp._kernel.inclusion import substitution
from skdpp.plot._display import Display, draw_name, wrap_name
from skdpp.plot._models import find_item_names, find_model

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_ITEMS = 300  # More names cannot be read, and their pairs cost memory.
_FAINTEST_LINK = 0.2  # As a share of the strongest.
_SUBSTITUTES_EACH = 2


class ItemSimilarityDisplay(Display):
    """A map of items, with a link between those that replace each other.

    To a DPP, similar items are those that keep each other out of a basket. A link is
    wider the more they do, and those under a fifth of the strongest are left out.
    Linked items are placed together; long distances mean nothing.

    Parameters
    ----------
    positions : array-like of shape (n_shown, 2)
        Where each item is drawn.
    similarity : array-like of shape (n_shown, n_shown)
        The strength of each link, from 0 to 1.
    item_names : array-like of shape (n_shown,)
        The items' names.

    Attributes
    ----------
    links_ : list of matplotlib Line2D
        The links.
    texts_ : list of matplotlib Text
        The names.
    ax_ : matplotlib Axes
        The axes drawn on.
    figure_ : matplotlib Figure
        Their figure.

    See Also
    --------
    skdpp.BasketRecommender.substitutes : The items bought in place of one item.

    Examples
    --------
    >>> from skdpp.plot import ItemSimilarityDisplay
    >>> positions, similarity = [[0, 0], [1, 1]], [[0, 0.4], [0.4, 0]]
    >>> display = ItemSimilarityDisplay(positions, similarity, ["tea", "coffee"])
    >>> len(display.plot().links_)
    1
    """

    def __init__(self, positions: Any, similarity: Any, item_names: Any) -> None:
        self.positions = positions
        self.similarity = similarity
        self.item_names = item_names

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        *,
        items: Any = None,
        max_items: int = 36,
        item_names: Any = None,
        ax: "Axes | None" = None,
    ) -> Self:
        """Map the popular items of a fitted DPP and their substitutes, or chosen ones.

        Only the pairs among the items shown are kept, so any catalogue will do.

        Parameters
        ----------
        estimator : estimator
            A fitted learner, or a Pipeline, search or recommender that holds one.
        items : list, default=None
            The names of the items to show, at most 300; column numbers if the items
            have no names. None takes the most popular, each with its two closest.
        max_items : int, default=36
            How many to show if ``items`` is None, at most 300.
        item_names : list of shape (n_items,), default=None
            A name for each column. None takes those of the encoder or the data frame,
            or else the column numbers.
        ax : matplotlib Axes, default=None
            Where to draw. None makes a new figure.

        Returns
        -------
        display : ItemSimilarityDisplay
            The drawn display.

        Examples
        --------
        >>> from skdpp import BasketRecommender, LowRankDPP
        >>> from skdpp.plot import ItemSimilarityDisplay
        >>> baskets = [["tea", "jam"], ["coffee", "jam"], ["tea"], ["coffee"]] * 50
        >>> model = BasketRecommender(LowRankDPP(), random_state=0).fit(baskets)
        >>> items = ["tea", "jam", "coffee"]
        >>> display = ItemSimilarityDisplay.from_estimator(model, items=items)
        >>> items[display.similarity[0].argmax()]
        'coffee'
        """
        max_items = check_integer("max_items", max_items, 1)
        learner = find_model(estimator, Learner, "a DPP learned from baskets")
        names, frequencies = find_item_names(estimator, item_names), learner.marginals()
        chosen = None if items is None else _columns_of(items, names)
        n_shown = min(max_items, len(names)) if chosen is None else len(chosen)
        if n_shown > _MOST_ITEMS:
            raise ValueError(
                f"A map holds at most {_MOST_ITEMS} items; got {n_shown}. Lower "
                "max_items, or pass fewer items."
            )
        similarity_to = partial(
            substitution, kernel_of(learner), frequencies=frequencies
        )
        shown = chosen or _popular_with_substitutes(frequencies, similarity_to, n_shown)
        similarity = np.array([similarity_to(item)[shown] for item in shown])
        return cls(_lay_out(similarity), similarity, names[shown]).plot(ax)

    def plot(self, ax: "Axes | None" = None, *, color: Any = "C0") -> Self:
        """Draw the map.

        Parameters
        ----------
        ax : matplotlib Axes, default=None
            Where to draw. None makes a new figure.
        color : matplotlib colour, default="C0"
            The colour of the links.

        Returns
        -------
        display : ItemSimilarityDisplay
            This display.

        Examples
        --------
        >>> from skdpp.plot import ItemSimilarityDisplay
        >>> display = ItemSimilarityDisplay([[0, 0]], [[0]], ["tea"])
        >>> display.plot().texts_[0].get_text()
        'tea'
        """
        positions, similarity = np.asarray(self.positions), np.triu(self.similarity, 1)
        side = max(_grid_side(len(positions)), 4)
        names = [wrap_name(name) for name in self.item_names]
        n_lines = max(name.count("\n") for name in names) + 1
        ax = self._use_axes(ax, (1.45 * side, (0.7 + 0.25 * n_lines) * side))
        strengths = similarity / (similarity.max() or 1)
        self.links_ = []
        for pair in np.argwhere(strengths >= _FAINTEST_LINK):
            strength = strengths[tuple(pair)]
            self.links_ += ax.plot(
                *positions[pair].T, color=color, linewidth=5 * strength, alpha=0.7
            )
        box = {"boxstyle": "round", "facecolor": "white", "edgecolor": "0.75"}
        self.texts_ = [
            draw_name(ax, x, y, name, bbox=box, color="black", fontsize="small")
            for (x, y), name in zip(positions, names, strict=True)
        ]
        ax.update_datalim(positions)  # Text does not count towards the limits.
        ax.margins(0.1, 0.06)
        ax.set(xticks=[], yticks=[], frame_on=False)
        ax.set_xlabel(f"Links join substitutes; the widest is {similarity.max():.2g}")
        return self


def _popular_with_substitutes(
    frequencies: np.ndarray, similarity_to: Callable[[int], np.ndarray], n_shown: int
) -> list[int]:
    """Best sellers rarely replace each other, so each brings its closest items."""
    shown: list[int] = []
    for item in np.argsort(-frequencies, kind="stable")[:n_shown].tolist():
        similarity = similarity_to(item)
        closest = np.argsort(-similarity, kind="stable")[:_SUBSTITUTES_EACH]
        linked = closest[similarity[closest] > _FAINTEST_LINK * similarity.max()]
        shown += [new for new in (item, *linked.tolist()) if new not in shown]
        if len(shown) >= n_shown:
            break
    return shown[:n_shown]


def _columns_of(items: Any, names: np.ndarray) -> list[int]:
    is_list = np.iterable(items) and not isinstance(items, str)
    wanted = list(dict.fromkeys(map(str, items))) if is_list else []
    if not wanted:
        raise ValueError(f"items must be a list of one or more items; got {items!r}.")
    column_of = {name: column for column, name in enumerate(names)}
    if unknown := [name for name in wanted if name not in column_of]:
        raise ValueError(f"items has names that the model lacks: {unknown[:5]}.")
    return [column_of[name] for name in wanted]


def _grid_side(n_items: int) -> int:
    return math.ceil(math.sqrt(n_items))


def _lay_out(similarity: np.ndarray) -> np.ndarray:
    """Embed the items in the plane, then give each a cell, so that no names overlap."""
    n_items = len(similarity)
    points = np.zeros((n_items, 2))
    if n_items > 3 and similarity.any():
        embedding = TSNE(
            metric="precomputed",
            perplexity=3,
            init="random",
            learning_rate=10,
            method="exact",
            random_state=0,
        )
        distances = (1 - similarity / similarity.max()) * (1 - np.eye(n_items))
        points = minmax_scale(embedding.fit_transform(distances))
    # Cells are wide and low, like names, and rows are staggered so that links show.
    side = _grid_side(n_items)
    rows, columns = np.indices((2 * side, side)).reshape(2, -1)
    cells = minmax_scale(np.column_stack([columns + rows % 2 / 2, rows]))
    return cells[linear_sum_assignment(cdist(points, cells, "sqeuclidean"))[1]]
