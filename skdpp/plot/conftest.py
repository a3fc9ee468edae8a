"""pytest's set-up for the examples in the displays' docstrings."""

from collections.abc import Iterator

import pytest


@pytest.fixture(autouse=True)
def offscreen_figures() -> Iterator[None]:
    pyplot = pytest.importorskip("matplotlib.pyplot")
    pyplot.switch_backend("agg")
    yield
    pyplot.close("all")
