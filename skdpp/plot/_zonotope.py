"""A zonotope in the plane, with its tiles and a walk across them."""

from typing import TYPE_CHECKING, Any, Self

import numpy as np

from skdpp._data.parameters import check_integer
from skdpp._estimators.zonotope import ZonotopeSampler, start_walk
from skdpp.plot._display import Display, draw_line, draw_name, show_legend
from skdpp.plot._models import find_item_names, find_model

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_ITEMS = 100  # There is a tile for every pair.
_SMALLEST_NAMED_TILE = 0.015  # As a share of the whole area.
_UNIT_SQUARE = np.array([[0, 0], [1, 0], [1, 1], [0, 1]])


class ZonotopeDisplay(Display):
    """A two-dimensional zonotope, its tiles, and the path of a walk.

    Each tile is the parallelogram of a pair of items, and the walk draws the pair whose
    tile it stands on.

    Parameters
    ----------
    corners : array-like of shape (n_tiles, 4, 2)
        The corners of each tile, in order around it.
    item_names : array-like of shape (n_tiles, 2)
        The two items of each tile.
    probabilities : array-like of shape (n_tiles,)
        The share of its time that the walk spends on each tile, in the long run.
    path : array-like of shape (n_steps + 1, 2)
        The walk's start, and its point after each step.

    Attributes
    ----------
    tiles_ : matplotlib PolyCollection
        The tiles, coloured by probability.
    texts_ : list of matplotlib Text
        The names on the tiles that have room for them.
    line_ : matplotlib Line2D
        The path.
    ax_ : matplotlib Axes
        The axes drawn on.
    figure_ : matplotlib Figure
        Their figure.

    Examples
    --------
    >>> from skdpp.plot import ZonotopeDisplay
    >>> square = [[0, 0], [1, 0], [1, 1], [0, 1]]
    >>> display = ZonotopeDisplay([square], [["a", "b"]], [1.0], [[0.2, 0.3]])
    >>> display.plot().texts_[0].get_text()
    'a, b'
    """

    def __init__(
        self, corners: Any, item_names: Any, probabilities: Any, path: Any
    ) -> None:
        self.corners = corners
        self.item_names = item_names
        self.probabilities = probabilities
        self.path = path

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        *,
        n_steps: int = 20,
        item_names: Any = None,
        random_state: Any = None,
        ax: "Axes | None" = None,
    ) -> Self:
        """Run a new chain of a fitted sampler, and draw it on its tiling.

        The zonotope is that of the sampler's ``components_``, on which it walks: the
        whitened columns, which give every pair the probability that ``X`` does.

        Parameters
        ----------
        estimator : estimator
            A fitted :class:`~skdpp.ZonotopeSampler` that selects 2 of at most 100
            items, or a Pipeline that ends in one.
        n_steps : int, default=20
            The steps to draw. A rejected step stays where it is.
        item_names : list of shape (n_items,), default=None
            A name for each column. None takes those of the encoder or the data frame,
            or else the column numbers.
        random_state : int, RandomState or Generator, default=None
            Decides the tiling and the walk. None uses the sampler's own.
        ax : matplotlib Axes, default=None
            Where to draw. None makes a new figure.

        Returns
        -------
        display : ZonotopeDisplay
            The drawn display.

        Examples
        --------
        >>> from skdpp import ZonotopeSampler
        >>> from skdpp.plot import ZonotopeDisplay
        >>> sampler = ZonotopeSampler(random_state=0).fit([[1, 0, 1], [0, 1, 2]])
        >>> ZonotopeDisplay.from_estimator(sampler).probabilities.round(2)
        array([0.17, 0.67, 0.17])
        """
        n_steps = check_integer("n_steps", n_steps, 0)
        sampler = find_model(estimator, ZonotopeSampler, "a ZonotopeSampler")
        names, vectors = find_item_names(estimator, item_names), sampler.components_.T
        if sampler.n_components_ != 2 or len(vectors) > _MOST_ITEMS:
            raise ValueError(
                f"Only a sampler with n_components=2 and at most {_MOST_ITEMS} items "
                f"can be drawn; this selects {sampler.n_components_} of {len(vectors)}."
            )
        walk = start_walk(sampler, random_state)
        pairs, origins = map(np.array, zip(*walk.tiles(), strict=True))
        corners = origins[:, None] + _UNIT_SQUARE @ vectors[pairs]
        odds = _areas(corners) ** walk.volume_power
        path = [walk.point]
        for _ in range(n_steps):
            walk.run(1)
            path.append(walk.point)
        return cls(corners, names[pairs], odds / odds.sum(), np.array(path)).plot(ax)

    def plot(self, ax: "Axes | None" = None, **line_kwargs: Any) -> Self:
        """Draw the tiles and the path.

        Parameters
        ----------
        ax : matplotlib Axes, default=None
            Where to draw. None makes a new figure.
        **line_kwargs : dict
            Passed to matplotlib's ``plot``, for the path.

        Returns
        -------
        display : ZonotopeDisplay
            This display.

        Examples
        --------
        >>> from skdpp import ZonotopeSampler
        >>> from skdpp.plot import ZonotopeDisplay
        >>> sampler = ZonotopeSampler(random_state=0).fit([[1, 0, 1], [0, 1, 2]])
        >>> ZonotopeDisplay.from_estimator(sampler).plot(color="red").line_.get_color()
        'red'
        """
        ax = self._use_axes(ax, (6.4, 5.2))
        from matplotlib.collections import PolyCollection

        corners, (x, y) = np.asarray(self.corners), np.transpose(self.path)
        self.tiles_ = PolyCollection(
            list(corners), cmap="Blues", alpha=0.6, edgecolors="0.3", linewidths=0.6
        )
        self.tiles_.set(array=self.probabilities, clim=(0, max(self.probabilities)))
        ax.add_collection(self.tiles_)
        areas, centres = _areas(corners), corners.mean(axis=1)
        smallest = _SMALLEST_NAMED_TILE * areas.sum()
        self.texts_ = [
            draw_name(ax, centre[0], centre[1], ", ".join(map(str, pair)))
            for centre, pair, area in zip(centres, self.item_names, areas, strict=True)
            if area >= smallest
        ]
        self.line_ = draw_line(
            ax, x, y, line_kwargs, color="C1", marker=".", label="Walk"
        )
        ax.plot(x[0], y[0], "*", color=self.line_.get_color(), ms=14, label="Start")
        ax.set(aspect="equal", xticks=[], yticks=[], frame_on=False)
        show_legend(ax)
        ax.figure.colorbar(self.tiles_, ax=ax, shrink=0.8, label="Chance of the pair")
        return self


def _areas(corners: np.ndarray) -> np.ndarray:
    """The area of each parallelogram, from the two sides at its first corner."""
    return np.abs(np.linalg.det(corners[:, [1, 3]] - corners[:, :1]))
