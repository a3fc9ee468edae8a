"""A column of times, as people write them."""

import re
from collections.abc import Callable, Iterable
from datetime import UTC, datetime, timedelta
from typing import Any

from skdpp._data.times import to_datetime
from skdpp.datasets._errors import ReadError

_ISO = re.compile(r"\d{4}-\d\d-\d\d|\d{8}T")
_UTC = re.compile(r" ?(UTC|GMT)$| (UTC|GMT)(?=[+-])")
_CLOCK = re.compile(
    r"([ T,]+)\d\d?:\d\d(:\d\d)?(\.\d+)?(\s?[AaPp][Mm])?( ?(?:Z|[+-]\d\d:?\d\d))?$"
)
_SHEET_EPOCH = datetime(1899, 12, 30)
_SHEET_DAYS = 25_569, 73_051  # 1970 to 2099: other numbers are no spreadsheet's dates.
_FORMATS = [
    *(
        mark.join(f"%{field}" for field in fields)
        for fields in ("Ymd", "dmY", "mdY", "dmy", "mdy", "dbY", "dby", "dBY", "bdY")
        for mark in "/-. "
    ),
    *("%y-%m-%d", "%Y%m%d", "%b %d, %Y", "%B %d, %Y", "%B %d %Y", "%a, %d %b %Y"),
    "spreadsheet",
]


def read_times(
    values: Iterable[Any], time_format: str | None, name: Callable[[Any], str]
) -> dict[Any, datetime]:
    """Read distinct values. One format must fit all the text that is not ISO 8601."""
    formats = [time_format] if time_format else _FORMATS
    times, readings = {}, {}
    for value in values:
        plain, text = _read_plain(value), str(value).removesuffix(".0")
        is_text = isinstance(value, str | int | float)
        tried = formats if (time_format and is_text) or not plain else []
        if fits := {form: time for form in tried if (time := _read_as(text, form))}:
            formats, readings[value] = list(fits), fits
        elif plain:
            times[value] = plain
        else:
            like = f" like {formats[0]!r}" if len(formats) < len(_FORMATS) else ""
            cause = f"{name(value)} cannot be read as a time{like}."
            raise ReadError(f"{cause} Mend it, or give the column's time format.")
    for value, fits in readings.items():
        times[value], *others = {fits[form] for form in formats}
        if others:
            raise ReadError(
                f"{name(value)} leaves day and month in doubt, as the column does.",
                [{"time_format": form} for form in formats],
            )
    if len(kinds := {time.tzinfo: value for value, time in times.items()}) > 1:
        raise ReadError(f"{name(kinds[UTC])} has a zone, unlike {kinds[None]!r}.")
    return times


def _read_plain(value: Any) -> datetime | None:
    """Read what needs no format: a date, ISO 8601 or a Unix time."""
    try:
        is_other_text = isinstance(value, str) and not _ISO.match(value)
        return to_datetime(float(value) if is_other_text else value)
    except ValueError:
        return None


def _read_as(text: str, form: str) -> datetime | None:
    """Read text in one format. A format with no hour lets any usual clock follow."""
    try:
        if form == "spreadsheet":
            days = float(text.replace(",", "."))
            time = _SHEET_EPOCH + timedelta(seconds=round(days * 86_400))
            return time if _SHEET_DAYS[0] <= days < _SHEET_DAYS[1] else None
        if form == "%Y%m%d" and not re.match(r"\d{8}\b", text):
            return None
        if not re.search("%[HIXc]", form):
            text = _UTC.sub(lambda zone: "Z" if zone[1] else " ", text)
            form += _clock_format(text)
        return to_datetime(datetime.strptime(text, form))
    except (ValueError, OverflowError, re.error):
        return None


def _clock_format(text: str) -> str:
    if not (clock := _CLOCK.search(text)):
        return ""
    gap, seconds, fraction, half, zone = clock.groups("")
    return (
        f"{gap}{'%I' if half else '%H'}:%M{seconds and ':%S'}{fraction and '.%f'}"
        f"{half and half[:-2] + '%p'}{zone and ' ' * zone.startswith(' ') + '%z'}"
    )
