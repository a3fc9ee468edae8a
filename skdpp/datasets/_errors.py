"""A refusal that carries its remedies as data."""

from collections.abc import Callable, Iterable
from typing import Any

Arguments = dict[str, Any]

# These turn the test of the result off. They mend nothing.
AS_IT_STANDS: list[Arguments] = [{"layout": "lines"}, {"layout": "long"}]


class ReadError(ValueError):
    """A file or table is ambiguous, damaged, or not what the arguments say.

    Parameters
    ----------
    cause : str
        What is wrong. Kept as the attribute ``cause``.
    advice : list of dict, default=()
        Alternatives, the likeliest first: each holds arguments to add to the call. It
        is empty if the data must be mended. Kept as the attribute ``advice``.

    Examples
    --------
    >>> from skdpp.datasets import ReadError
    >>> print(ReadError("Line 1 is a title.", [{"skip_rows": 1}]))
    Line 1 is a title. Pass skip_rows=1.
    """

    __module__ = "skdpp.datasets"

    def __init__(self, cause: str, advice: Iterable[Arguments] = ()) -> None:
        super().__init__(cause)
        self.cause, self.advice = cause, list(advice)

    def __str__(self) -> str:
        return explain(self, _as_call)


def explain(error: ReadError, spell: Callable[[Arguments], str]) -> str:
    """Give the cause, and the advice as ``spell`` writes arguments."""
    text, opening = error.cause, "Pass"
    for arguments in error.advice:
        if arguments in AS_IT_STANDS:
            opening = "Only if it is right as it stands, pass"
        text, opening = f"{text} {opening} {spell(arguments)}.", "Or pass"
    return text


def _as_call(arguments: Arguments) -> str:
    return ", ".join(f"{name}={value!r}" for name, value in arguments.items())
