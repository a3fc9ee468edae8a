"""Determinantal point processes for scikit-learn."""

from skdpp import baselines, datasets, metrics, model_selection, plot, sampling
from skdpp._data.orders import Order
from skdpp._estimators.encoder import BasketEncoder
from skdpp._estimators.mixture import MixtureDPP
from skdpp._estimators.nystroem import DPPNystroem
from skdpp._estimators.recommender import BasketRecommender
from skdpp._estimators.rules import RuledRecommender
from skdpp._estimators.select_k import SelectKDiverse
from skdpp._estimators.single import NCEDPP, ContrastiveDPP, LowRankDPP
from skdpp._estimators.zonotope import ZonotopeSampler
from skdpp._kernel.dpp import DPP
from skdpp._runtime.model_file import load

__all__ = [
    "DPP",
    "NCEDPP",
    "BasketEncoder",
    "BasketRecommender",
    "ContrastiveDPP",
    "DPPNystroem",
    "LowRankDPP",
    "MixtureDPP",
    "Order",
    "RuledRecommender",
    "SelectKDiverse",
    "ZonotopeSampler",
    "baselines",
    "datasets",
    "load",
    "metrics",
    "model_selection",
    "plot",
    "sampling",
]
__version__ = "0.2.0"
