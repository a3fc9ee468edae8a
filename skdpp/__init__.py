"""Determinantal point processes for scikit-learn."""

from skdpp import baselines, datasets, metrics, plot, sampling
from skdpp._estimators.mixture import MixtureDPP
from skdpp._estimators.recommender import BasketRecommender
from skdpp._estimators.single import NCEDPP, ContrastiveDPP, LowRankDPP
from skdpp._estimators.zonotope import ZonotopeSampler
from skdpp._input.encoder import BasketEncoder

__all__ = [
    "NCEDPP",
    "BasketEncoder",
    "BasketRecommender",
    "ContrastiveDPP",
    "LowRankDPP",
    "MixtureDPP",
    "ZonotopeSampler",
    "baselines",
    "datasets",
    "metrics",
    "plot",
    "sampling",
]
__version__ = "0.1.0"
