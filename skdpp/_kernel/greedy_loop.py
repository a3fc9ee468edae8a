"""The steps of greedy selection, with lazy updates.

A candidate's gain is its merit plus the log of its residual: the share of its squared
norm outside the span of the picks. Residuals fall as the span grows, so an old gain
bounds the new one, and a candidate is brought up to date only while it might still win.
"""

from typing import Any, NamedTuple

import numpy as np

from skdpp._kernel.greedy_rows import LOOKUP, PRODUCT, Rows, dot, similarity
from skdpp._kernel.greedy_span import Span, add_axis, drop_first_pivot, update_residual
from skdpp._runtime.compiler import jit_in_place, paste, subroutine

# Above this similarity to a pick of an earlier round, an item is a near copy of it.
NEAR_COPY = 0.99

# A candidate's place is its position in the order of falling score.
CANDIDATE = np.dtype(
    [
        ("merit", "f8"),
        ("bound", "f8"),  # No less than its gain.
        ("residual", "f8"),
        ("scale", "f8"),  # 1 / sqrt(L[i, i]), or 0 for a zero row.
        ("novelty", "f8"),  # Its residual beside its nearest near copy, else 1.
        ("offset", "f8"),
        ("row", "i8"),
        ("item", "i4"),
        ("group", "i4"),
        ("n_axes_seen", "i4"),
        ("n_compared", "i4"),  # The picks that its novelty accounts for.
        ("nearest", "i4"),  # The pick that sets its novelty.
        ("tier", "i1"),
        ("is_open", "?"),
        ("is_picked", "?"),
    ],
    align=True,
)
# The settings of a search, then its progress through the current query.
SEARCH = np.dtype(
    [
        ("form", "i8"),
        ("gamma", "f8"),
        ("weight", "f8"),
        ("spanned", "f8"),  # A residual this small is round-off.
        ("rank", "i8"),  # This many axes span every item.
        ("window", "i8"),
        ("normalises", "?"),
        ("restarts", "?"),
        ("n_picks", "i8"),  # Given items count as picks.
        ("n_in_span", "i8"),  # The span is that of picks[span_start:n_in_span].
        ("span_start", "i8"),
        ("memory_start", "i8"),  # Picks before this have no near copies.
        ("n_axes", "i8"),
    ],
    align=True,
)


class Queries(NamedTuple):
    """Arrays with a row for each query. One that is not needed has no columns."""

    order: np.ndarray
    merits: np.ndarray
    tiers: np.ndarray
    diagonal: np.ndarray
    offsets: np.ndarray
    groups: np.ndarray
    given: np.ndarray
    chosen: np.ndarray
    gains: np.ndarray


class Tally(NamedTuple):
    picks: np.ndarray  # Their places, in order.
    places: np.ndarray  # The place of each item.
    caps: np.ndarray
    room: np.ndarray  # What is left of each group's cap.


@jit_in_place
def take_steps(
    rows: Rows,
    span: Span,
    queries: Queries,
    tally: Tally,
    searches: np.ndarray,
    candidates: np.ndarray,
    start: int,
    stop: int,
) -> bool:
    """Take some of all queries' steps: one for each given item, then for each pick.

    Return False if a row holds NaN, or is too large or too small to square.
    """
    search, n_given = searches[0], queries.given.shape[1]
    n_steps = n_given + queries.chosen.shape[1]
    for task in range(start, stop):
        query, slot = task // n_steps, task % n_steps - n_given
        is_given = slot < 0
        if slot == -n_given:
            if not _begin(rows, queries, query, tally, search, candidates):
                return False
            _restart(search, candidates, search.n_picks)
        given = queries.given[query, slot + n_given] if is_given else -1
        if is_given and (given < 0 or candidates[tally.places[given]].is_picked):
            continue
        place, gain = _next_pick(rows, span, tally, search, candidates, is_given)
        if is_given:
            place = tally.places[given]
        elif place < 0:
            continue
        else:
            queries.chosen[query, slot] = candidates[place].item
            queries.gains[query, slot] = gain
        pick = candidates[place]
        pick.is_open, pick.is_picked, pick.bound = False, True, -np.inf
        tally.room[pick.group] -= 1
        tally.picks[search.n_picks] = place
        search.n_picks += 1
    return True


@subroutine
def _begin(
    rows: Rows,
    queries: Queries,
    query: int,
    tally: Tally,
    search: Any,
    candidates: np.ndarray,
) -> bool:
    """Set out a query's candidates. Its rows are read in the order they are stored."""
    search.n_picks = search.memory_start = 0
    for place in range(len(candidates)):
        tally.places[queries.order[query, place]] = place
    for item in range(len(candidates)):
        candidate = candidates[tally.places[item]]
        candidate.item, candidate.row = item, query * len(candidates) + item
        row = rows.values[rows.starts[candidate.row] : rows.starts[candidate.row + 1]]
        norm = np.float64(row[item]) if search.form == LOOKUP else 1.0
        candidate.offset = queries.offsets[query, item] if queries.offsets.size else 0.0
        if search.form == PRODUCT:
            norm = queries.diagonal[query, item] if queries.diagonal.size else 0.0
            norm += (
                dot(row, None, 0, len(row), row) - candidate.offset * candidate.offset
            )
            if not 1e-20 < norm < 1e20:
                for value in row:
                    if value != 0:
                        return False
        candidate.scale = 1 / np.sqrt(norm) if norm > 0 else 0.0
        candidate.merit = queries.merits[query, item]
        candidate.is_open, candidate.is_picked = candidate.merit > -np.inf, False
        if not search.normalises and norm > 0:
            candidate.merit += search.weight * np.log(norm)
        candidate.tier = queries.tiers[query, item]
        candidate.group = queries.groups[query, item] if queries.groups.size else 0
        tally.room[candidate.group] = tally.caps[candidate.group]
        candidate.novelty, candidate.n_compared, candidate.nearest = 1.0, 0, 0
    return True


@subroutine
def _restart(search: Any, candidates: np.ndarray, span_start: int) -> None:
    """Empty the span. It will grow again from ``picks[span_start]``."""
    search.span_start = search.n_in_span = span_start
    search.n_axes = 0
    for place in range(len(candidates)):
        candidate = candidates[place]
        candidate.n_axes_seen = 0
        candidate.residual = 1.0 if candidate.scale > 0 else 0.0
        candidate.bound = candidate.merit if candidate.is_open else -np.inf


@paste
def _next_pick(
    rows: Rows,
    span: Span,
    tally: Tally,
    search: Any,
    candidates: np.ndarray,
    takes_any: bool,
) -> tuple[int, float]:
    """The place and gain of the best candidate; the place is -1 if there is none.

    Before a given item, ``takes_any`` begins a new round just where a pick would.
    """
    first = 0
    while first < len(candidates) and not (
        candidates[first].is_open and tally.room[candidates[first].group] > 0
    ):
        first += 1
    if first == len(candidates):
        return -1, -np.inf
    if search.weight == 0:
        return first, candidates[first].merit
    _follow_picks(rows, span, span.axes, span.heights, tally.picks, search, candidates)
    for attempt in range(3):
        if attempt == 1:  # The span holds every candidate: begin a new round.
            _restart(search, candidates, search.n_picks)
        elif attempt == 2:  # Only copies of earlier picks are left.
            search.memory_start = search.n_picks
        best, gain = _find_best(rows, span, tally, search, candidates, first, takes_any)
        if best >= 0 or not search.restarts:
            return best, gain
    return first, -np.inf  # Only zero rows are left.


@subroutine
def _follow_picks(
    rows: Rows,
    span: Span,
    axes: Any,
    heights: Any,
    picks: np.ndarray,
    search: Any,
    candidates: np.ndarray,
) -> None:
    """Make the span that of this round's picks, as far back as the window reaches."""
    if heights is not None:  # noqa: SIM102, as Numba prunes only a test on its own.
        if search.n_picks - search.span_start > search.window:
            search.span_start += 1
            if search.n_axes == search.window:
                drop_first_pivot(span, search, candidates)
            else:  # A given item that added no direction may add one now.
                _restart(search, candidates, search.span_start)
    for place in picks[search.n_in_span : search.n_picks]:
        pick, n_axes = candidates[place], search.n_axes
        update_residual(rows, axes, heights, span.pivots, search, candidates, place)
        if pick.residual > search.spanned and n_axes < len(span.pivots):
            if axes is not None:
                start, stop = rows.starts[pick.row], rows.starts[pick.row + 1]
                add_axis(rows.values, rows.columns, start, stop, axes, n_axes)
            if heights is not None:
                heights[place, n_axes] = np.sqrt(pick.residual)
            span.pivots[n_axes] = place
            search.n_axes += 1
        pick.n_axes_seen = 0  # So that it is not turned as a candidate too.
    search.n_in_span = search.n_picks


@subroutine
def _find_best(
    rows: Rows,
    span: Span,
    tally: Tally,
    search: Any,
    candidates: np.ndarray,
    first: int,
    takes_any: bool,
) -> tuple[int, float]:
    """The largest finite gain in the tier of ``candidates[first]``, and its place."""
    axes, heights, pivots, _ = span
    best, best_gain, tier = -1, -np.inf, candidates[first].tier
    oldest = max(search.memory_start, search.n_picks - search.window)
    for place in range(first, len(candidates) if search.n_axes < search.rank else 0):
        candidate = candidates[place]
        if candidate.tier != tier or (
            search.normalises and candidate.merit <= best_gain
        ):
            break
        if candidate.bound <= best_gain or tally.room[candidate.group] <= 0:
            continue
        update_residual(rows, axes, heights, pivots, search, candidates, place)
        gain = -np.inf
        if candidate.residual > search.spanned:
            gain = candidate.merit + search.weight * np.log(candidate.residual)
        candidate.bound = gain
        if gain > best_gain and oldest < search.span_start:
            novelty = _novelty(rows, tally.picks, search, candidates, place, oldest)
            is_copy = novelty <= search.spanned
            gain += -np.inf if is_copy else search.weight * np.log(novelty)
        if gain > best_gain:
            best, best_gain = place, gain
            if takes_any:
                break
    return best, best_gain


@subroutine
def _novelty(
    rows: Rows,
    picks: np.ndarray,
    search: Any,
    candidates: np.ndarray,
    place: int,
    oldest: int,
) -> float:
    """1 - s ** 2 for the nearest near copy in ``picks[oldest:span_start]``, else 1."""
    candidate = candidates[place]
    if candidate.novelty < 1 and candidate.nearest < oldest:
        candidate.novelty, candidate.n_compared = 1.0, 0
    for position in range(max(candidate.n_compared, oldest), search.span_start):
        shared = similarity(rows, search, candidate, candidates[picks[position]])
        if shared > NEAR_COPY and 1 - shared * shared <= candidate.novelty:
            candidate.novelty, candidate.nearest = 1 - shared * shared, position
    candidate.n_compared = search.span_start
    return candidate.novelty
