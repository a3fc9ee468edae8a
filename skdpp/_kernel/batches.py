"""Long compiled runs, cut so that Python sees Ctrl-C between the pieces."""

from collections.abc import Iterator

# Multiply-adds in one compiled call: some hundredths of a second.
_BATCH_WORK = 100_000_000


def batches(n_tasks: int, work_per_task: int) -> Iterator[tuple[int, int]]:
    """Cover ``range(n_tasks)`` with ``(start, stop)`` pairs of bounded work."""
    length = max(1, _BATCH_WORK // (work_per_task + 500))
    for start in range(0, n_tasks, length):
        yield start, min(start + length, n_tasks)
