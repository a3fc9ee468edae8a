"""The training loss, epoch by epoch."""

from typing import TYPE_CHECKING, Any, Self

import numpy as np

from skdpp._estimators.learner import Learner
from skdpp.plot._display import Display, draw_line, show_legend
from skdpp.plot._models import find_model

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class LearningCurveDisplay(Display):
    """A learner's training loss after each epoch.

    Each objective has a loss of its own, so compare only learners of one kind.

    Parameters
    ----------
    losses : array-like of shape (n_epochs,)
        The loss of each epoch.
    name : str, default=None
        The curve's name in the legend.

    Attributes
    ----------
    line_ : matplotlib Line2D
        The curve.
    ax_ : matplotlib Axes
        The axes drawn on.
    figure_ : matplotlib Figure
        Their figure.

    Examples
    --------
    >>> from skdpp.plot import LearningCurveDisplay
    >>> LearningCurveDisplay([9.0, 7.5, 7.2]).plot().ax_.get_xlabel()
    'Epoch'
    """

    def __init__(self, losses: Any, *, name: str | None = None) -> None:
        self.losses = losses
        self.name = name

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        *,
        name: str | None = None,
        ax: "Axes | None" = None,
        **line_kwargs: Any,
    ) -> Self:
        """Draw the ``loss_curve_`` of a fitted learner.

        Parameters
        ----------
        estimator : estimator
            A fitted learner, or a Pipeline, search or recommender that holds one.
        name : str, default=None
            The curve's name in the legend. None is the learner's class.
        ax : matplotlib Axes, default=None
            Where to draw. None makes a new figure.
        **line_kwargs : dict
            Passed to matplotlib's ``plot``.

        Returns
        -------
        display : LearningCurveDisplay
            The drawn display.

        Examples
        --------
        >>> from skdpp import LowRankDPP
        >>> from skdpp.plot import LearningCurveDisplay
        >>> model = LowRankDPP(random_state=0).fit([[1, 0, 1], [0, 1, 1]] * 50)
        >>> len(LearningCurveDisplay.from_estimator(model).losses) == model.n_iter_
        True
        """
        learner = find_model(estimator, Learner, "a DPP learned from baskets")
        name = type(learner).__name__ if name is None else name
        return cls(np.array(learner.loss_curve_), name=name).plot(ax, **line_kwargs)

    def plot(self, ax: "Axes | None" = None, **line_kwargs: Any) -> Self:
        """Draw the curve.

        Parameters
        ----------
        ax : matplotlib Axes, default=None
            Where to draw. None makes a new figure.
        **line_kwargs : dict
            Passed to matplotlib's ``plot``.

        Returns
        -------
        display : LearningCurveDisplay
            This display.

        Examples
        --------
        >>> from skdpp.plot import LearningCurveDisplay
        >>> LearningCurveDisplay([9.0, 7.5]).plot(color="red").line_.get_color()
        'red'
        """
        ax = self._use_axes(ax)
        epochs = np.arange(1, len(self.losses) + 1)
        self.line_ = draw_line(
            ax, epochs, self.losses, line_kwargs, marker=".", label=self.name
        )
        ax.set(xlabel="Epoch", ylabel="Training loss")
        ax.locator_params("x", integer=True)
        show_legend(ax)
        return self
