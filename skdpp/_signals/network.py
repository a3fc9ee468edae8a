"""A small network from the features of a shortlisted item to its extra probability.

With ``x`` the logs of the features, ``log extra = v . relu(W x) + w . x``. It starts at
the rough guess, and a penalty holds it there where carts are few. An item's
probability is ``(base + extra) / (1 + sum of extras)``.
"""

import math
from typing import NamedTuple

import numpy as np

from skdpp._signals.shortlist import GUESS, N_FEATURES

_N_HIDDEN = 15
_BATCH, _EPOCHS, _MIN_STEPS = 64, 8, 120
_LEARNING_RATE, _DECAYS = 0.025, (0.9, 0.99)
# The penalty on each squared weight is 1 beside the loss summed over the carts. With
# fewer carts than this, which repeat a few orders, it grows fast.
_FEW_CARTS = 1600
_MIN_SPREAD = 0.2  # A feature that hardly varies is not blown up.
# Later orders differ from those rehearsed, so the logs are drawn toward the middle.
_TEMPER, _MIDDLING_EXTRA = 0.95, 0.01
# The last unit is the linear part.
_FLOORS = np.append(np.zeros(_N_HIDDEN), -np.inf).astype(np.float32)[:, None]


class Network(NamedTuple):
    # The range of each log in training: nothing is extrapolated.
    lows: np.ndarray
    highs: np.ndarray
    weights: np.ndarray  # (n_units, N_FEATURES)
    outputs: np.ndarray  # (n_units,)

    @classmethod
    def untrained(cls) -> "Network":
        weights = np.zeros((_N_HIDDEN + 1, N_FEATURES), np.float32)
        weights[-1, GUESS] = 1
        highs = np.full((N_FEATURES, 1), np.inf, np.float32)
        return cls(-highs, highs, weights, weights[:, GUESS].copy())

    def extras(self, features: np.ndarray) -> np.ndarray:
        """(n_carts, n_slots). It overwrites ``features``."""
        logs = np.log(features, out=features)
        np.minimum(np.maximum(logs, self.lows, out=logs), self.highs, out=logs)
        return np.exp(self.outputs @ _units(self.weights, logs))


class Examples(NamedTuple):
    """Carts whose rests are known. The middle three are (n_carts, n_slots)."""

    features: np.ndarray
    guesses: np.ndarray  # 0 in an empty slot.
    hits: np.ndarray  # The slot's share of the rest.
    bases: np.ndarray  # Its probability without extras, where it is hit.
    totals: np.ndarray  # (n_carts,): the share of the rest that is known items.


def _units(weights: np.ndarray, inputs: np.ndarray) -> np.ndarray:
    units = weights @ inputs
    return np.maximum(units, _FLOORS, out=units)


def network_loss(
    weights: np.ndarray, outputs: np.ndarray, batch: Examples
) -> tuple[float, np.ndarray, np.ndarray]:
    """The mean log-loss, and its gradients. The guess is an offset here."""
    units = _units(weights, batch.features)
    extras = batch.guesses * np.exp(np.minimum(outputs @ units, 30))
    norms, scores = 1 + extras.sum(axis=1), batch.bases + extras + 1e-20
    loss = batch.totals @ np.log(norms) - np.vdot(batch.hits, np.log(scores))
    slopes = ((batch.totals / norms)[:, None] - batch.hits / scores) * extras
    slopes /= len(norms)
    on_outputs = (units @ slopes[:, :, None]).sum(axis=0)[:, 0]
    np.multiply(units > _FLOORS, slopes[:, None], out=units)
    on_weights = (units @ batch.features.transpose(0, 2, 1)).sum(axis=0)
    return loss / len(norms), on_weights * outputs[:, None], on_outputs


def fit_network(examples: Examples, rng: np.random.Generator) -> Network:
    """Adam with a fading step. It overwrites the features."""
    n_carts, is_filled = len(examples.totals), examples.guesses > 0
    if not is_filled.any():
        return Network.untrained()
    logs = np.log(examples.features, out=examples.features)
    lows, highs = logs.min(axis=0).min(axis=1), logs.max(axis=0).max(axis=1)
    some = slice(None, None, max(n_carts // 1000, 1))
    sample = logs[some].transpose(0, 2, 1)[is_filled[some] | ~is_filled[some].any()]
    means, spreads = sample.mean(axis=0), np.maximum(sample.std(axis=0), _MIN_SPREAD)
    means[-1], spreads[-1] = 0, 1  # The bias.
    logs -= means[:, None]
    logs /= spreads[:, None]

    table = np.zeros((_N_HIDDEN + 1, N_FEATURES + 1), np.float32)
    table[:-1] = rng.normal(scale=0.1, size=table[:-1].shape)
    weights, outputs = table[:, :-1], table[:, -1]
    mean, square = np.zeros((2, *table.shape), np.float32)
    penalty = (1 + (_FEW_CARTS / n_carts) ** 2) / n_carts
    n_batches = math.ceil(n_carts / _BATCH)
    n_epochs = max(_EPOCHS, math.ceil(_MIN_STEPS / n_batches))
    decks = (
        np.array_split(rng.permutation(n_carts), n_batches) for _ in range(n_epochs)
    )
    for step, rows in enumerate((rows for deck in decks for rows in deck), start=1):
        outputs[-1] = 1
        batch = Examples(*(part[rows] for part in examples))
        gradient = np.column_stack(
            network_loss(weights.copy(), outputs.copy(), batch)[1:]
        )
        gradient += 2 * penalty * table
        mean += (1 - _DECAYS[0]) * (gradient - mean)
        square += (1 - _DECAYS[1]) * (gradient**2 - square)
        rate = _LEARNING_RATE * (1 - step / (n_epochs * n_batches))
        rate *= math.sqrt(1 - _DECAYS[1] ** step) / (1 - _DECAYS[0] ** step)
        table -= rate * mean / (np.sqrt(square) + 1e-8)
    outputs[-1] = 1

    weights = weights / spreads
    weights[:, -1] -= weights @ means
    weights[-1, GUESS] += 1
    weights[-1, -1] += (1 / _TEMPER - 1) * math.log(_MIDDLING_EXTRA)
    return Network(lows[:, None], highs[:, None], weights, _TEMPER * outputs)
