"""The timing rule: a median of several runs, beside a peer in the same run."""

import statistics
import time
import tracemalloc
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

Call = Callable[[], Any]


@dataclass
class Row:
    """One public call, timed beside its peer. Seconds are per call."""

    call: str
    data: str
    seconds: float
    peer: str
    peer_seconds: float
    target: float | None
    peak_mb: float

    @property
    def ratio(self) -> float:
        return self.peer_seconds / self.seconds


def median_seconds(call: Call, budget: float = 0.15) -> float:
    """Median time of 3 runs or more; a call of over 10 s runs once."""
    times: list[float] = []
    while len(times) < 3 or (sum(times) < budget and len(times) < 1000):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
        if times[-1] > 10:
            break
    return statistics.median(times)


def peak_megabytes(call: Call) -> float:
    """Peak of what one call allocates through Python and NumPy."""
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def compare(
    name: str,
    data: str,
    ours: Call,
    peer_name: str,
    peer: Call | float,
    *,
    target: float | None = 2.0,
    peer_scale: float = 1.0,
) -> Row:
    """Time ``ours`` and ``peer``, which may be seconds already measured in this run.

    A slow peer may do a part of the job: ``peer_scale`` is the whole over that part.
    """
    peak = peak_megabytes(ours)  # Also the warm-up that compiles.
    seconds = median_seconds(ours)
    peer_seconds = (median_seconds(peer) if callable(peer) else peer) * peer_scale
    return Row(name, data, seconds, peer_name, peer_seconds, target, peak)
