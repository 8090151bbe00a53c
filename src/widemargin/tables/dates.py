"""Dates and times as people write them."""

import re
import warnings
from collections.abc import Sequence

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from widemargin.arrays import Array

_CLOCK = r"\d{1,2}:\d\d(:\d\d([.,]\d+)?)?( ?[ap]m)?"
_TIME = rf"(,?[ T]+{_CLOCK} ?(Z|UTC|GMT|[+-]\d\d(:?\d\d)?)?)?"
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_DAY = r"\d{1,2}(st|nd|rd|th)?"
# Only these can be read in two ways. Short years with dots must be padded, unlike version 1.2.10.
_NUMERIC = r"\d{1,2}[/-]\d{1,2}[/-](\d\d){1,2}|\d{1,2}\.\d{1,2}\.\d{4}|\d\d\.\d\d\.\d\d"
_EITHER_ORDER = re.compile(f"({_NUMERIC}){_TIME}", re.IGNORECASE)
_ONE_ORDER = re.compile(
    rf"([12]\d{{3}}[/.-]\d{{1,2}}[/.-]\d{{1,2}}|(19|20)\d\d-(0\d|1[012])"
    rf"|([a-z]{{3,9}},? )?({_DAY}[ ./-]+{_MONTH},?[ /-]+(\d\d){{1,2}}"
    rf"|{_MONTH} ({_DAY},? )?\d{{4}})){_TIME}",
    re.IGNORECASE,
)
_TIME_OF_DAY = re.compile(r"(\d{1,3}):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?( ?[ap]m)?", re.IGNORECASE)
_SERIAL = re.compile(r"[1-7][0-9]{4}([.,][0-9]+)?")  # a spreadsheet's days, from 1927 to 2119
_SERIAL_ZERO = np.datetime64("1899-12-30")
NO_DATE = np.datetime64("NaT", "us")


def is_date(text: str) -> bool:
    return bool(_ONE_ORDER.fullmatch(text) or _EITHER_ORDER.fullmatch(text))


def read_hours(text: str) -> float:
    """Return a time of day, or a duration such as 1:30:00, in hours; or NaN."""
    if not (parts := _TIME_OF_DAY.fullmatch(text)):
        return np.nan
    hours = int(parts[1])
    if parts[4]:
        hours = hours % 12 + 12 * ("p" in parts[4].lower())
    return hours + int(parts[2]) / 60 + float(parts[3] or 0) / 3600


def read_dates(texts: Sequence[str]) -> tuple[Array, Array]:
    """Return the dates if the day comes first, and if the month does; NaT where impossible.

    Times with an offset become UTC.
    """
    cells = np.asarray(texts, object)
    day_first = np.full(len(cells), NO_DATE)
    if len(cells) and _ONE_ORDER.fullmatch(cells[0]):
        day_first = _parse(cells, "ISO8601")
    rest = np.flatnonzero(np.isnat(day_first))
    plain = [row for row in rest if _ONE_ORDER.fullmatch(cells[row])]
    day_first[plain] = _parse_alike(cells[plain])
    serial = [row for row in rest if _SERIAL.fullmatch(cells[row])]
    seconds = [round(86400 * float(cells[row].replace(",", "."))) for row in serial]
    day_first[serial] = _SERIAL_ZERO + np.array(seconds, "timedelta64[s]")
    month_first = day_first.copy()
    if either := [row for row in rest if _EITHER_ORDER.fullmatch(cells[row])]:
        day_first[either] = _parse_alike([_year_first(cells[row], 1, 0) for row in either])
        month_first[either] = _parse_alike([_year_first(cells[row], 0, 1) for row in either])
        dotted = [row for row in either if "." in cells[row][:3]]  # nobody writes 12.31.2024
        month_first[dotted] = day_first[dotted]
    return day_first, month_first


def _year_first(text: str, month: int, day: int) -> str:
    parts = re.split(r"[/.-]|(?=,?[ T])", text, maxsplit=3)
    year = int(parts[2])
    if len(parts[2]) == 2:  # POSIX's rule, which does not change with today's date
        year += 1900 if year >= 69 else 2000
    if int(parts[month]) > 12:
        return ""
    return f"{year:04}-{parts[month]:0>2}-{parts[day]:0>2}{''.join(parts[3:])}"


def _parse_alike(cells: Sequence[str] | Array) -> Array:
    """Try the first cell's format on all, since one at a time is a hundred times slower."""
    cells = np.asarray(cells, object)
    with warnings.catch_warnings(action="ignore"):  # pandas' advice on the order of day and month
        layout = guess_datetime_format(next(filter(None, cells), "2000-01-01")) or "ISO8601"
        dates = _parse(cells, layout)
        rest = np.isnat(dates) & (cells != "")
        dates[rest] = _parse(cells[rest], "mixed")
    return dates


def _parse(cells: Array, layout: str) -> Array:
    dates = pd.to_datetime(cells, format=layout, errors="coerce", utc=True, cache=False)
    return np.array(dates.tz_localize(None), NO_DATE.dtype)
