"""Read, generate and download baskets."""

from skdpp.datasets._generate import make_baskets

__all__ = ["make_baskets"]
