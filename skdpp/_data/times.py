"""Times of any usual type, as datetimes and as days."""

from collections.abc import Collection
from datetime import UTC, date, datetime, timedelta
from numbers import Real
from typing import Any

import numpy as np

from skdpp._data.labels import as_builtin, is_missing

EPOCH = datetime(1970, 1, 1)
ZONED_EPOCH = EPOCH.replace(tzinfo=UTC)
DAY = timedelta(days=1)

# A number is a Unix time if some unit puts it between 1995 and 2100. No date written
# as digits, such as 20240131, and no count of days lies there.
_UNIX_SECONDS = 7.9e8, 4.1e9
_TICKS_PER_SECOND = 1, 10**3, 10**6, 10**9

MIXED_ZONES = (
    "Some times have a zone and others have none, so they cannot be compared. "
    "Give every time a zone, or none."
)


def to_datetime(value: Any) -> datetime | None:
    """Give a plain datetime, in UTC if ``value`` is zoned, or None if it is missing."""
    if type(value) is datetime:
        return value if value.tzinfo is None else value.astimezone(UTC)
    time = as_builtin(value)
    if is_missing(time):
        return None
    try:
        return to_datetime(_convert(time))
    except (ValueError, OverflowError):
        raise ValueError(
            f"Cannot read {value!r:.60} as a time. Pass a datetime, a date, a Unix "
            "time, or ISO text such as '2024-01-31 18:30'."
        ) from None


def _convert(time: Any) -> datetime:
    if isinstance(time, datetime):  # A subclass, such as pandas.Timestamp.
        return datetime.combine(time.date(), time.timetz())
    if isinstance(time, date):
        return datetime(time.year, time.month, time.day)
    if isinstance(time, str):
        return datetime.fromisoformat(time.strip())
    if isinstance(time, np.datetime64):
        return EPOCH + timedelta(microseconds=time.astype("M8[us]").astype("i8").item())
    if isinstance(time, Real):
        for ticks in _TICKS_PER_SECOND:
            if _UNIX_SECONDS[0] <= (seconds := float(time) / ticks) <= _UNIX_SECONDS[1]:
                return ZONED_EPOCH + timedelta(seconds=seconds)
    raise ValueError


def to_day(time: datetime) -> float:
    """Give the days since 1970."""
    return (time - (EPOCH if time.tzinfo is None else ZONED_EPOCH)) / DAY


def to_days(times: Collection[datetime | None]) -> tuple[np.ndarray, bool]:
    """Give the days since 1970, NaN for None, and whether the times are zoned."""
    kinds = {time.tzinfo is not None for time in times if time}
    if len(kinds) > 1:
        raise ValueError(MIXED_ZONES)
    days = (to_day(time) if time else np.nan for time in times)
    return np.fromiter(days, np.float64, len(times)), True in kinds
