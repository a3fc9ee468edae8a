"""What the displays share: their axes, and text that is drawn as it is written."""

import re
import textwrap
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.lines import Line2D
    from matplotlib.text import Text

# Names are the user's data: neither mathtext nor TeX may read them.
PLAIN_TEXT: dict[str, Any] = {"parse_math": False, "usetex": False}
_NO_NAME = re.compile(r"_child\d+|_nolegend_|")


class Display:
    """A picture on one set of axes."""

    def _use_axes(
        self, ax: "Axes | None", size: tuple[float, float] | None = None
    ) -> "Axes":
        """Record ``ax``, or else the axes of a new figure of ``size`` inches."""
        try:
            from matplotlib.axes import Axes
        except ImportError as error:
            raise ImportError(
                f"{type(self).__name__} needs matplotlib, which comes with the plot "
                'extra: pip install "skdpp[plot]".'
            ) from error
        if ax is None:
            from matplotlib import pyplot

            _, ax = pyplot.subplots(figsize=size, layout="constrained")
        elif not isinstance(ax, Axes):
            raise ValueError(f"ax must be None or one matplotlib Axes; got {ax!r}.")
        self.ax_, self.figure_ = ax, ax.figure
        return ax


def draw_line(
    ax: "Axes", x: Any, y: Any, overrides: dict[str, Any], **style: Any
) -> "Line2D":
    """Plot in ``style``, where the user's ``overrides``, aliases included, win."""
    from matplotlib.cbook import normalize_kwargs
    from matplotlib.lines import Line2D

    return ax.plot(x, y, **style | normalize_kwargs(overrides, Line2D))[0]


def draw_name(ax: "Axes", x: float, y: float, name: str, **style: Any) -> "Text":
    """Centre the user's text on a point."""
    return ax.text(x, y, name, ha="center", va="center", **style, **PLAIN_TEXT)


def show_legend(ax: "Axes") -> None:
    """List the named lines of ``ax``, those of earlier displays included."""
    # matplotlib labels an unnamed line "_child0", and would hide every other label
    # with a leading underscore too. So the texts are filled in afterwards.
    names = {line: str(line.get_label()) for line in ax.get_lines()}
    lines = [line for line, name in names.items() if not _NO_NAME.fullmatch(name)]
    if not lines:
        return
    legend = ax.legend(lines, ["name"] * len(lines))
    for text, line in zip(legend.get_texts(), lines, strict=True):
        text.set(text=names[line], **PLAIN_TEXT)


def wrap_name(name: Any, width: int = 16) -> str:
    """Fold a long name, so that it stays clear of its neighbours."""
    return textwrap.fill(str(name), width, max_lines=3, placeholder="...")
