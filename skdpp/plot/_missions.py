"""The items that mark out each mission of a mixture."""

from typing import TYPE_CHECKING, Any, Self

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform
from sklearn.metrics.pairwise import cosine_distances

from skdpp._data.parameters import check_integer, check_real
from skdpp._estimators.mixture import MixtureDPP, mission_merits
from skdpp.plot._display import PLAIN_TEXT, Display, draw_name, wrap_name
from skdpp.plot._models import find_item_names, find_model

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_LUMA = 0.3, 0.59, 0.11  # How bright red, green and blue look.
_DARK = 0.55  # Up to this brightness, a cell needs white text.


class MissionsDisplay(Display):
    """A table of shopping missions: a row for each, with its most telling items.

    Parameters
    ----------
    item_names : array-like of shape (n_missions, k)
        Each mission's items, the most telling first.
    probabilities : array-like of shape (n_missions, k)
        The probability that a basket of the mission holds the item.
    weights : array-like of shape (n_missions,)
        Each mission's share of all baskets.

    Attributes
    ----------
    image_ : matplotlib QuadMesh
        The cells, coloured by probability.
    texts_ : list of matplotlib Text
        The names, row by row.
    ax_ : matplotlib Axes
        The axes drawn on.
    figure_ : matplotlib Figure
        Their figure.

    Examples
    --------
    >>> from skdpp.plot import MissionsDisplay
    >>> display = MissionsDisplay([["tea", "milk"]], [[0.9, 0.6]], [1.0]).plot()
    >>> [text.get_text() for text in display.texts_]
    ['tea', 'milk']
    """

    def __init__(self, item_names: Any, probabilities: Any, weights: Any) -> None:
        self.item_names = item_names
        self.probabilities = probabilities
        self.weights = weights

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        *,
        n_missions: int = 10,
        k: int = 6,
        merge_above: float = 0.2,
        item_names: Any = None,
        ax: "Axes | None" = None,
    ) -> Self:
        """Draw the largest distinct missions of a fitted mixture.

        A mixture holds near-copies of a mission, above all if it pools several panels.
        They are merged into one row, which has their total weight.

        Parameters
        ----------
        estimator : estimator
            A fitted :class:`~skdpp.MixtureDPP`, or a Pipeline, search or recommender
            that holds one.
        n_missions : int, default=10
            The most rows to draw.
        k : int, default=6
            The items in each row, ordered as by :meth:`skdpp.MixtureDPP.mission_items`.
        merge_above : float, default=0.2
            Missions are merged if the cosine of their departures from the average
            basket is above this. Raise it for finer missions; 1 merges only exact
            copies.
        item_names : list of shape (n_items,), default=None
            A name for each column. None takes those of the encoder or the data frame,
            or else the column numbers.
        ax : matplotlib Axes, default=None
            Where to draw. None makes a new figure.

        Returns
        -------
        display : MissionsDisplay
            The drawn display.

        Examples
        --------
        >>> from skdpp import BasketRecommender
        >>> from skdpp.plot import MissionsDisplay
        >>> baskets = [["pasta", "pesto"]] * 300 + [["tea", "milk"]] * 100
        >>> model = BasketRecommender(random_state=0).fit(baskets)
        >>> display = MissionsDisplay.from_estimator(model, n_missions=2, k=2)
        >>> [sorted(row) for row in display.item_names]
        [['pasta', 'pesto'], ['milk', 'tea']]
        """
        n_missions = check_integer("n_missions", n_missions, 1)
        k = check_integer("k", k, 1)
        merge_above = check_real("merge_above", merge_above, 0, 1)
        mixture = find_model(estimator, MixtureDPP, "the missions of a MixtureDPP")
        names = find_item_names(estimator, item_names)

        marginals = mixture.mission_marginals()
        usual = mixture.weights_ @ marginals
        # On this scale a staple that is in every mission does not make them all alike.
        groups = _group_alike((marginals - usual) / np.sqrt(usual), merge_above)
        weights = np.bincount(groups, mixture.weights_)
        shares = (groups == np.arange(len(weights))[:, None]) * mixture.weights_
        merged = shares @ marginals / weights[:, None]
        largest = np.argsort(-weights, kind="stable")[:n_missions]
        top = np.argsort(-mission_merits(merged, weights)[largest], kind="stable")[
            :, :k
        ]
        probabilities = np.take_along_axis(merged[largest], top, axis=1)
        return cls(names[top], probabilities, weights[largest]).plot(ax)

    def plot(self, ax: "Axes | None" = None, *, cmap: Any = "Blues") -> Self:
        """Draw the table.

        Parameters
        ----------
        ax : matplotlib Axes, default=None
            Where to draw. None makes a new figure.
        cmap : str or matplotlib Colormap, default="Blues"
            The colours of the cells.

        Returns
        -------
        display : MissionsDisplay
            This display.

        Examples
        --------
        >>> from skdpp.plot import MissionsDisplay
        >>> display = MissionsDisplay([["tea", "milk"]], [[0.9, 0.6]], [1.0])
        >>> display.plot(cmap="Greens").image_.get_cmap().name
        'Greens'
        """
        probabilities = np.asarray(self.probabilities)
        n_missions, k = probabilities.shape
        ax = self._use_axes(ax, (1.8 + 1.15 * k, max(0.8 + 0.45 * n_missions, 2.6)))
        self.image_ = ax.pcolormesh(
            probabilities, cmap=cmap, vmin=0, edgecolors="white", linewidth=2
        )
        brightness = self.image_.to_rgba(probabilities)[..., :3] @ _LUMA
        self.texts_ = [
            draw_name(
                ax,
                place + 0.5,
                row + 0.5,
                wrap_name(self.item_names[row][place]),
                color="black" if brightness[row, place] > _DARK else "white",
                fontsize="small",
            )
            for row, place in np.ndindex(n_missions, k)
        ]
        shares = [f"{weight:.1%}" for weight in self.weights]
        ax.set_yticks(np.arange(n_missions) + 0.5, shares, **PLAIN_TEXT)
        ax.set(xticks=[], xlabel="Items, the most telling first", frame_on=False)
        ax.set(ylim=(n_missions, 0), ylabel="Missions, by share of baskets")
        ax.tick_params(length=0)
        ax.figure.colorbar(self.image_, ax=ax, label="Chance of being in the basket")
        return self


def _group_alike(profiles: np.ndarray, min_cosine: float) -> np.ndarray:
    """Number the rows from 0, with one number for those that point the same way."""
    if len(profiles) == 1:
        return np.zeros(1, dtype=int)
    tree = linkage(squareform(cosine_distances(profiles), checks=False), "average")
    return fcluster(tree, 1 - min_cosine, "distance") - 1
