"""How often a held-out item is recommended, as the list grows."""

from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from skdpp._data.parameters import check_integer
from skdpp.metrics import evaluate_completion
from skdpp.plot._display import Display, draw_line, show_legend
from skdpp.plot._models import unwrap

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_KS = (1, 2, 3, 5, 10, 15, 20)


class PrecisionAtKDisplay(Display):
    """Precision against the length of the list, for one model or several.

    Parameters
    ----------
    ks : array-like of shape (n_ks,)
        The lengths of list.
    precisions : dict from str to array-like of shape (n_ks,)
        Each model's name, and its precision at each length, in percent.

    Attributes
    ----------
    lines_ : list of matplotlib Line2D
        One curve for each model.
    ax_ : matplotlib Axes
        The axes drawn on.
    figure_ : matplotlib Figure
        Their figure.

    See Also
    --------
    skdpp.metrics.evaluate_completion : The figures that are drawn.

    Examples
    --------
    >>> from skdpp.plot import PrecisionAtKDisplay
    >>> display = PrecisionAtKDisplay([1, 5], {"old": [9, 30], "new": [12, 41]})
    >>> len(display.plot().lines_)
    2
    """

    def __init__(self, ks: Any, precisions: Mapping[str, Any]) -> None:
        self.ks = ks
        self.precisions = precisions

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: Any,
        *,
        ks: Iterable[int] = _KS,
        name: str | None = None,
        ax: "Axes | None" = None,
        **line_kwargs: Any,
    ) -> Self:
        """Measure one model on test baskets, and draw its curve.

        Parameters
        ----------
        estimator : estimator
            A fitted learner, baseline, recommender, Pipeline or search.
        X : matrix of shape (n_baskets, n_items), or baskets of labels
            The test baskets, in the form that ``estimator`` takes.
        ks : iterable of int, default=(1, 2, 3, 5, 10, 15, 20)
            The lengths of list.
        name : str, default=None
            The curve's name in the legend. None is the model's class.
        ax : matplotlib Axes, default=None
            Where to draw. None makes a new figure.
        **line_kwargs : dict
            Passed to matplotlib's ``plot``.

        Returns
        -------
        display : PrecisionAtKDisplay
            The drawn display.

        Examples
        --------
        >>> from skdpp.baselines import CooccurrenceBaseline
        >>> from skdpp.plot import PrecisionAtKDisplay
        >>> X = [[1, 1, 0, 0], [0, 0, 1, 1]]
        >>> model = CooccurrenceBaseline().fit(X)
        >>> PrecisionAtKDisplay.from_estimator(model, X, ks=[1, 2]).precisions
        {'CooccurrenceBaseline': array([100., 100.])}
        """
        name = type(unwrap(estimator)[-1]).__name__ if name is None else name
        return cls.from_estimators({name: estimator}, X, ks=ks, ax=ax, **line_kwargs)

    @classmethod
    def from_estimators(
        cls,
        estimators: Mapping[str, Any],
        X: Any,
        *,
        ks: Iterable[int] = _KS,
        ax: "Axes | None" = None,
        **line_kwargs: Any,
    ) -> Self:
        """Measure several models on the same test baskets, and draw their curves.

        Parameters
        ----------
        estimators : dict from str to estimator
            Fitted models, under their names for the legend.
        X : matrix of shape (n_baskets, n_items), or baskets of labels
            The test baskets, in a form that every model takes.
        ks : iterable of int, default=(1, 2, 3, 5, 10, 15, 20)
            The lengths of list.
        ax : matplotlib Axes, default=None
            Where to draw. None makes a new figure.
        **line_kwargs : dict
            Passed to matplotlib's ``plot``.

        Returns
        -------
        display : PrecisionAtKDisplay
            The drawn display.

        Examples
        --------
        >>> from skdpp.baselines import CooccurrenceBaseline, PopularityBaseline
        >>> from skdpp.plot import PrecisionAtKDisplay
        >>> X = [[1, 1, 0, 0], [0, 0, 1, 1]]
        >>> models = {
        ...     "pairs": CooccurrenceBaseline().fit(X),
        ...     "popular": PopularityBaseline().fit(X),
        ... }
        >>> PrecisionAtKDisplay.from_estimators(models, X, ks=[1]).precisions
        {'pairs': array([100.]), 'popular': array([33.3...])}
        """
        if not isinstance(estimators, Mapping) or not estimators:
            raise ValueError(
                "estimators must be a dict from names to fitted models, with at least "
                f"one entry; got {estimators!r}."
            )
        given = ks if isinstance(ks, Iterable) else ()
        lengths = sorted({check_integer("Each of ks", k, 1) for k in given})
        if not lengths:
            raise ValueError(f"ks must be a list of one or more integers; got {ks!r}.")
        if isinstance(X, Iterator):  # The first model would use it up.
            X = list(X)
        precisions = {}
        for name, estimator in estimators.items():
            scores = evaluate_completion(estimator, X, ks=lengths)
            precisions[name] = np.array([scores[f"p@{k}"] for k in lengths])
        return cls(np.array(lengths), precisions).plot(ax, **line_kwargs)

    def plot(self, ax: "Axes | None" = None, **line_kwargs: Any) -> Self:
        """Draw the curves.

        Parameters
        ----------
        ax : matplotlib Axes, default=None
            Where to draw. None makes a new figure.
        **line_kwargs : dict
            Passed to matplotlib's ``plot``.

        Returns
        -------
        display : PrecisionAtKDisplay
            This display.

        Examples
        --------
        >>> from skdpp.plot import PrecisionAtKDisplay
        >>> display = PrecisionAtKDisplay([1, 5], {"model": [12, 41]})
        >>> display.plot(linestyle="--").lines_[0].get_linestyle()
        '--'
        """
        ax = self._use_axes(ax)
        self.lines_ = [
            draw_line(ax, self.ks, precisions, line_kwargs, marker="o", label=str(name))
            for name, precisions in self.precisions.items()
        ]
        ax.set(xlabel="Items recommended, k", ylabel="Precision at k, in percent")
        ax.locator_params("x", integer=True, steps=[1, 2, 5, 10])
        show_legend(ax)
        return self
