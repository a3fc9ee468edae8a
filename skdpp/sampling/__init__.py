"""Draw diverse subsets at random, or choose one greedily. Items are rows."""

from skdpp.sampling._draws import sample_dpp, sample_projection_dpp
from skdpp.sampling._selection import select_diverse

__all__ = ["sample_dpp", "sample_projection_dpp", "select_diverse"]
