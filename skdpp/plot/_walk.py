"""How quickly a zonotope walk forgets where it has been."""

import math
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from skdpp._data.parameters import check_integer
from skdpp._estimators.zonotope import ZonotopeSampler
from skdpp._zonotope.diagnostics import autocorrelations, effective_sample_size
from skdpp.plot._display import Display, draw_line, show_legend
from skdpp.plot._models import find_model

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_REACH = 1.2  # The longest lag, in units of the steps between draws.
_MOST_LAGS = 200


class WalkDiagnosticsDisplay(Display):
    """The autocorrelation of a walk's subsets, against the steps between them.

    It is their overlap, from 1 for equal subsets to 0 for independent ones. It should
    reach 0 before the dashed line, which is how far apart the sampler's draws are.

    Parameters
    ----------
    lags : array-like of shape (n_lags,)
        Numbers of steps.
    autocorrelation : array-like of shape (n_lags,)
        The autocorrelation at each.
    n_steps : int
        The length of the walk.
    effective_sample_size : float
        How many independent subsets it was worth.
    thinning : int
        The steps between the sampler's draws.
    name : str, default=None
        The walk's name in the legend.

    Attributes
    ----------
    line_ : matplotlib Line2D
        The curve.
    thinning_line_ : matplotlib Line2D
        The dashed line.
    ax_ : matplotlib Axes
        The axes drawn on.
    figure_ : matplotlib Figure
        Their figure.

    Examples
    --------
    >>> from skdpp.plot import WalkDiagnosticsDisplay
    >>> display = WalkDiagnosticsDisplay(
    ...     [0, 1, 2], [1, 0.3, 0.1], n_steps=900, effective_sample_size=500, thinning=2
    ... )
    >>> display.plot().line_.get_label()
    '900 steps are worth 500 draws'
    """

    def __init__(
        self,
        lags: Any,
        autocorrelation: Any,
        *,
        n_steps: int,
        effective_sample_size: float,
        thinning: int,
        name: str | None = None,
    ) -> None:
        self.lags = lags
        self.autocorrelation = autocorrelation
        self.n_steps = n_steps
        self.effective_sample_size = effective_sample_size
        self.thinning = thinning
        self.name = name

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        *,
        n_steps: int = 10_000,
        name: str | None = None,
        random_state: Any = None,
        ax: "Axes | None" = None,
        **line_kwargs: Any,
    ) -> Self:
        """Run a new chain of a fitted sampler, and draw its autocorrelation.

        Parameters
        ----------
        estimator : estimator
            A fitted :class:`~skdpp.ZonotopeSampler`, or a Pipeline that ends in one.
        n_steps : int, default=10_000
            The length of the chain. A longer one gives a smoother curve.
        name : str, default=None
            The walk's name in the legend.
        random_state : int, RandomState or Generator, default=None
            None uses the sampler's own ``random_state``.
        ax : matplotlib Axes, default=None
            Where to draw. None makes a new figure.
        **line_kwargs : dict
            Passed to matplotlib's ``plot``.

        Returns
        -------
        display : WalkDiagnosticsDisplay
            The drawn display.

        Examples
        --------
        >>> from skdpp import ZonotopeSampler
        >>> from skdpp.plot import WalkDiagnosticsDisplay
        >>> sampler = ZonotopeSampler(random_state=0).fit([[1, 0, 1, 2], [0, 1, 1, -1]])
        >>> display = WalkDiagnosticsDisplay.from_estimator(sampler)
        >>> bool(abs(display.autocorrelation[-1]) < 0.05)
        True
        """
        n_steps = check_integer("n_steps", n_steps, 2)
        sampler = find_model(estimator, ZonotopeSampler, "a ZonotopeSampler")
        states = sampler.walk(n_steps, random_state=random_state)
        longest = min(math.ceil(_REACH * sampler.n_steps_), n_steps // 2)
        lags = np.unique(np.linspace(0, longest, _MOST_LAGS).astype(int))
        display = cls(
            lags,
            np.fromiter(autocorrelations(states, lags), float),
            n_steps=n_steps,
            effective_sample_size=effective_sample_size(states),
            thinning=sampler.n_steps_,
            name=name,
        )
        return display.plot(ax, **line_kwargs)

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
        display : WalkDiagnosticsDisplay
            This display.

        Examples
        --------
        >>> from skdpp import ZonotopeSampler
        >>> from skdpp.plot import WalkDiagnosticsDisplay
        >>> sampler = ZonotopeSampler(random_state=0).fit([[1, 0, 1], [0, 1, 1]])
        >>> display = WalkDiagnosticsDisplay.from_estimator(sampler)
        >>> display.plot(color="red").thinning_line_.get_color()
        'red'
        """
        ax = self._use_axes(ax)
        label = (
            f"{self.n_steps:,} steps are worth {self.effective_sample_size:,.0f} draws"
        )
        if self.name is not None:
            label = f"{self.name}: {label}"
        ax.axhline(0, color="0.8", linewidth=1)
        self.line_ = draw_line(
            ax, self.lags, self.autocorrelation, line_kwargs, label=label
        )
        self.thinning_line_ = ax.axvline(
            self.thinning,
            ymax=0.5,
            color=self.line_.get_color(),
            linestyle="--",
            linewidth=1,
        )
        ax.set(
            xlabel="Steps apart (dashed: the steps between draws)",
            ylabel="Autocorrelation of subsets",
        )
        show_legend(ax)
        return self
