"""Simple models that a learner has to beat."""

from skdpp.baselines._counting import CooccurrenceBaseline, PopularityBaseline
from skdpp.baselines._ease import EASEBaseline
from skdpp.baselines._history import HistoryBaseline

__all__ = [
    "CooccurrenceBaseline",
    "EASEBaseline",
    "HistoryBaseline",
    "PopularityBaseline",
]
