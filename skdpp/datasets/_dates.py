"""A column of times, as people write them."""

import re
from datetime import datetime, timedelta
from typing import Any

from skdpp._data.times import to_datetime
from skdpp.datasets._columns import CellError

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


def read_times(values: list[Any], time_format: str | None) -> list[datetime]:
    """Read distinct values. One format must fit all the text that is not ISO 8601."""
    formats = [time_format] if time_format else _FORMATS
    times: list[datetime] = []
    doubts = []
    for value in values:
        needs_format = time_format and isinstance(value, str | int | float)
        if not needs_format and (time := _read_plain(value)):
            times.append(time)
            continue
        text = str(value).removesuffix(".0")
        readings = {form: time for form in formats if (time := _read_as(text, form))}
        if not readings and _ISO.match(text) and (time := _read_plain(text)):
            times.append(time)  # A workbook's own date, among dates that are text.
            continue
        if not readings:
            like = f" like {formats[0]!r}" if len(formats) < len(_FORMATS) else ""
            raise CellError(value, f"cannot be read as a time{like}.")
        formats = list(readings)
        if len(set(readings.values())) > 1:
            doubts.append((len(times), readings))
        times.append(readings[formats[0]])

    for position, readings in doubts:
        times[position] = readings[formats[0]]
        if len({readings[form] for form in formats}) > 1:
            raise CellError(
                values[position],
                "leaves day and month in doubt, as does the whole column.",
                [{"time_format": form} for form in formats],
            )
    for value, time in zip(values, times, strict=True):
        if (time.tzinfo is None) != (times[0].tzinfo is None):
            cause = f"cannot be compared with {values[0]!r}: only one has a time zone."
            raise CellError(value, cause)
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
