"""How often each item has been bought, in a size that does not grow with the data."""

from typing import NamedTuple

import numpy as np
from scipy.special import logit

SKETCH_SIZE = 256
_SKETCH_MARGIN = 1.25  # Four standard errors, so that new data counts in full.
_SMOOTHING_SHARE = 0.05  # Of all purchases, the most that smoothing may add.


def pseudo_count(counts: np.ndarray) -> float:
    """1, or less in a catalogue that dwarfs the data."""
    return min(1.0, _SMOOTHING_SHARE * max(counts.sum(), 1.0) / len(counts))


def smoothed_frequencies(counts: np.ndarray, n_baskets: float) -> np.ndarray:
    """P(item in basket) by add-one smoothing, so strictly between 0 and 1."""
    added = pseudo_count(counts)
    return np.minimum((counts + added) / (n_baskets + 2 * added), 1 - 1e-12)


class Popularity(NamedTuple):
    counts: np.ndarray  # Baskets that hold each item.
    n_baskets: float
    n_distinct: int  # Distinct baskets within each chunk, summed over the chunks.
    sketch: np.ndarray  # The smallest hashes, whose spacing counts distinct baskets.

    def after(self, past: "Popularity") -> "Popularity":
        """These counts, and those of a ``past`` whose catalogue may be shorter."""
        return Popularity(
            self.counts + self._aligned(past),
            self.n_baskets + past.n_baskets,
            self.n_distinct + past.n_distinct,
            np.union1d(self.sketch, past.sketch)[:SKETCH_SIZE],
        )

    def novelty(self, past: "Popularity") -> float:
        """From 0 if these baskets are like the past ones, to 1 if they share no item.

        For the two vectors of frequencies it is ``|p - q|^2 / (|p|^2 + |q|^2)``, less
        what sampling alone would give.
        """
        p, q = self.counts / self.n_baskets, self._aligned(past) / past.n_baskets
        noise = p @ (1 - p) / self.n_baskets + q @ (1 - q) / past.n_baskets
        distance = max((p - q) @ (p - q) - noise, 0.0)
        return distance / (distance + 2 * p @ q) if distance else 0.0

    def dispersion(self, part: "Popularity") -> float:
        """Chi-square per item of a part's counts: about 1 if it is like the whole."""
        expected = self.counts * (part.n_baskets / self.n_baskets)
        ratio = np.square(part.counts - expected).sum() / max(expected.sum(), 1.0)
        return max(ratio * part.n_distinct / part.n_baskets, 1.0)

    def _aligned(self, past: "Popularity") -> np.ndarray:
        return np.pad(past.counts, (0, len(self.counts) - len(past.counts)))

    @property
    def first_time_share(self) -> float:
        """The share of the baskets that were not further passes over one stream."""
        estimate = float(len(self.sketch))
        if len(self.sketch) == SKETCH_SIZE:
            estimate *= 2.0**64 / float(self.sketch[-1])
        return min(_SKETCH_MARGIN * estimate / self.n_distinct, 1.0)

    @property
    def sample_size(self) -> float:
        return self.n_baskets * self.first_time_share

    @property
    def frequencies(self) -> np.ndarray:
        return smoothed_frequencies(
            self.counts * self.first_time_share, self.sample_size
        )

    def prices(self, alpha: float) -> np.ndarray:
        """The popularity penalty on a unit of each item's quality.

        It shrinks with the smoothing, or it would take a long tail's whole mass away.
        """
        alpha *= pseudo_count(self.counts * self.first_time_share)
        return alpha / (self.frequencies * self.sample_size)

    def base_log_qualities(self, alpha: float) -> np.ndarray:
        """The penalised optimum for independent items; exact while they are rare."""
        return logit(self.frequencies) - np.log1p(self.prices(alpha))
