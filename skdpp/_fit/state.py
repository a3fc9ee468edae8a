"""All that one fit hands to the next."""

from typing import Any, NamedTuple

import numpy as np

from skdpp._data.baskets import Baskets
from skdpp._fit.data import WeightedBaskets
from skdpp._fit.optimiser import Moments
from skdpp._fit.popularity import Popularity
from skdpp._kernel.kernel import Kernel


class FitState(NamedTuple):
    """A learned kernel, and what it takes to go on learning it.

    No fit changes the state that it resumes, so one that fails costs nothing.
    """

    traits: np.ndarray  # (n_items, K)
    log_qualities: np.ndarray  # (n_items, n_missions)
    log_weights: np.ndarray  # (n_missions,)
    popularity: Popularity
    reservoir: WeightedBaskets  # A bounded sample of the baskets so far.
    moments: Moments | None  # Kept only after a chunk,
    n_steps: int  # with the number of steps behind them.
    losses: list[float]
    converged: bool

    def memory(self) -> dict[str, Any]:
        """What an estimator's public attributes leave out, as arrays and builtins."""
        return {
            "popularity": self.popularity._asdict(),
            "reservoir": {
                **self.reservoir.baskets._asdict(),
                "weights": self.reservoir.weights,
            },
            "moments": self.moments and self.moments._asdict(),
            "n_steps": self.n_steps,
        }

    @classmethod
    def restore(
        cls,
        kernel: Kernel,
        memory: dict[str, Any],
        losses: list[float],
        converged: bool,
    ) -> "FitState":
        log_qualities = kernel.log_diagonal.astype(np.float32)
        log_qualities += np.log(kernel.free_gains, dtype=np.float32)[:, None]
        return cls(
            traits=kernel.traits,
            log_qualities=log_qualities,
            log_weights=kernel.log_weights,
            popularity=stored_popularity(memory, kernel.n_items),
            reservoir=_checked_reservoir(kernel.n_items, **memory["reservoir"]),
            moments=memory["moments"] and Moments(**memory["moments"]),
            n_steps=memory["n_steps"],
            losses=losses,
            converged=converged,
        )


def stored_popularity(memory: dict[str, Any], n_items: int) -> Popularity:
    popularity = Popularity(**memory["popularity"])
    if popularity.counts.shape != (n_items,):
        raise ValueError("The fitted attributes disagree on the number of items.")
    return popularity


def _checked_reservoir(
    n_items: int, starts: np.ndarray, items: np.ndarray, weights: np.ndarray
) -> WeightedBaskets:
    """Compiled code will index by these arrays, and a stored model may be damaged."""
    baskets = Baskets(np.array(starts, np.int64), np.array(items, np.int32))
    if not (
        len(starts) == len(weights) + 1
        and (starts[0], starts[-1]) == (0, len(items))
        and (baskets.sizes >= 0).all()
        and ((baskets.items >= 0) & (baskets.items < n_items)).all()
    ):
        raise ValueError("The stored model is damaged: its baskets are malformed.")
    return WeightedBaskets(baskets, np.array(weights, np.float64))


def memory_of_format_1(census: tuple[Any, ...], stream: dict[str, Any]) -> Any:
    """Release 0.1.0 kept no baskets, and had moments for the affinities too."""
    moments = None
    if stream:
        traits, item_bias, _, *missions = stream["moments"]
        columns = (table[..., 0] for table in (item_bias, *missions))
        moments = Moments(traits, *columns)._asdict()
    return {
        "popularity": Popularity(*census)._asdict(),
        "reservoir": {
            "starts": np.zeros(1, np.int64),
            "items": np.zeros(0, np.int32),
            "weights": np.zeros(0),
        },
        "moments": moments,
        "n_steps": stream.get("n_steps", 0),
    }
