"""Parses dates, months, quarters and weeks into days since 1970, and names their periods."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from alstab.arrays import Array
from alstab.data.options import DATE_ORDERS
from alstab.data.table import TEXT, matches, to_floats

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = rf"(?:{'|'.join(_MONTHS)})[a-z]{{0,6}}\.?"
_YEAR = r"(?P<year>\d{4}|\d\d)"
_YEAR_FIRST = r"(?P<year>\d{4})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)"
_SPELLED_OUT = (
    rf"(?P<day>\d\d?)\.?[ -](?P<month>{_MONTH})[ -]{_YEAR}",
    rf"(?P<month>{_MONTH}) (?P<day>\d\d?),? {_YEAR}",
)
# A short year goes only with slashes: 1.2.10 is a version, and 10-11-12 could be anything.
_BETWEEN = r"(?:/|[-.](?=\d\d?[-.]\d{4}))"
_BY_ORDER = {
    "day-first": rf"(?P<day>\d\d?){_BETWEEN}(?P<month>\d\d?)[-/.]{_YEAR}",
    "month-first": rf"(?P<month>\d\d?){_BETWEEN}(?P<day>\d\d?)[-/.]{_YEAR}",
}
_TIME = (
    r"(?:(?:T|,? )(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d(?:\.\d+)?))?"
    r" ?(?P<half>[ap]m)?(?:Z|UTC|(?P<zone>[+-]\d\d):?(?P<zone_minute>\d\d)?)?)?"
)
_DATE_PATTERNS = {
    order: [re.compile(day + _TIME, re.IGNORECASE) for day in (_YEAR_FIRST, *_SPELLED_OUT, form)]
    for order, form in _BY_ORDER.items()
}
_DATE_LIKE = rf"(?i)^(?:\d{{1,4}}[-/.]\d\d?[-/.]\d|\d\d?\.?[ -]{_MONTH}[ -]\d|{_MONTH} \d\d?,? \d)"
_ISO = r"^(?:19|20)\d\d-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d{1,6})?)?)?$"
_ZONE = r"(?i):\d\d(?:\.\d+)? ?(?:[ap]m)?(?:Z|UTC|(?P<hours>[+-]\d\d):?(?P<minutes>\d\d)?)$"
_LONG_YEAR = r"(?:19|20)\d\d"
_PERIOD = rf"(?i)^(?:{_LONG_YEAR}[-/ ]?[qw]?\d\d?|(?:q?\d\d?|{_MONTH})[-/. ]\d{{2,4}})$"
_MONTH_AS_NUMBER = r"^\d\d?\.(?:19|20)\d\d?$"  # as a number, 10.2020 loses its last zero
_MONTH_FORMATS = ("%Y-%m", "%m-%Y", "%b-%Y", "%B-%Y", "%b-%y", "%B-%y")
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
DAYS_IN_A_YEAR = 365.2425
_SERIAL_START = -25_569  # the day from which a spreadsheet counts
# Serial numbers, Unix seconds and milliseconds: their range up to about 2060, how many make a
# day, and the day of their zero.
_NUMERIC_DATES = (
    ((20_000, 60_000), 1, _SERIAL_START),
    ((1e9, 3e9), 86_400, 0),
    ((1e12, 3e12), 864e5, 0),
)
_PERIOD_NAMES = {
    "day": "%Y-%m-%d",
    "week": "%G-W%V",
    "month": "%Y-%m",
    "quarter": "%Y-Q",
    "year": "%Y",
}


def epoch_days(moments: NDArray[np.datetime64]) -> NDArray[np.float64]:
    """Convert datetime64 values to days since 1970, with NaN for NaT."""
    return np.asarray((moments - np.datetime64(0, "us")) / np.timedelta64(1, "D"))


def may_be_dates(texts: pa.Array) -> bool:
    """Return whether most of the first 1,000 known cells look roughly like dates."""
    first = texts.drop_null()[:1000].cast(TEXT)
    return bool(2 * matches(first, _DATE_LIKE).sum() > len(first))


def looks_like_date(text: str) -> bool:
    """Return whether one cell is a valid date, with the day or the month first."""
    return any(_parse_date(text, order) is not None for order in DATE_ORDERS)


def detect_date_order(texts: pa.Array) -> str | None:
    """Return "day-first" or "month-first" if that order makes more of the cells valid dates."""
    if not depends_on_order(texts):
        return None
    days = pc.replace_substring_regex(texts, r"(?:T|,? )\d\d?:\d\d.*", "")  # few are distinct
    unread = [np.isnan(parse_dates(days, order)).sum() for order in DATE_ORDERS]
    return None if unread[0] == unread[1] else DATE_ORDERS[int(np.argmin(unread))]


def parse_periods(texts: pa.Array, *, is_time: bool) -> NDArray[np.float64] | None:
    """Return the first day of each month, quarter or week, or None unless all cells are such.

    All the cells must have one format. Unless this is the time column, 1.2024 is a number and only
    01.2024 is a month.
    """
    first = texts[:1000].cast(TEXT)
    if pc.match_substring_regex(first, _PERIOD).false_count or texts.null_count == len(texts):
        return None
    coded = texts.cast(TEXT).dictionary_encode()
    names = pd.Series(coded.dictionary.to_pylist()).str.upper()
    if names.str.match(_MONTH_AS_NUMBER).all() and (is_time or names.str.startswith("0").any()):
        names = names.str.replace(r"\.(\d{3})$", r".\g<1>0", regex=True).str.replace(".", "-")
    names = names.str.replace("[/ ]", "-", regex=True)
    quarters = names.str.replace(r"^(Q\d)-(\d{4})$", r"\2-\1", regex=True)
    if quarters.str.fullmatch(rf"{_LONG_YEAR}-?Q[1-4]").all():
        names = pd.Series(pd.PeriodIndex(quarters, freq="Q").to_timestamp().strftime("%Y-%m"))
    weeks = names.str.replace("-?W", "-W", regex=True) + "-1"
    for candidates, form in (*((names, form) for form in _MONTH_FORMATS), (weeks, "%G-W%V-%u")):
        days = _parse_by_format(candidates, form)
        if ((days > -30_000) & (days < 50_000)).all():  # 1888 to 2106
            return np.asarray(np.append(days, np.nan)[coded.indices.fill_null(-1).to_numpy()])
    return None


def parse_dates(texts: pa.Array, order: str, first_year: int = 1969) -> NDArray[np.float64]:
    """Return each cell's days since 1970, or NaN. A time without a zone is taken as UTC.

    A two-digit year lies in the hundred years from `first_year`.
    """
    if pc.match_substring_regex(texts, _ISO).false_count == 0:
        with suppress(pa.ArrowInvalid):  # such as 30 February
            return epoch_days(texts.cast(pa.timestamp("us")).to_numpy(zero_copy_only=False))
    coded = texts.dictionary_encode()
    days = [_parse_date(text, order, first_year) for text in coded.dictionary.to_pylist()]
    return to_floats(pa.array(days, pa.float64()).take(coded.indices))


def numbers_to_days(numbers: NDArray[np.float64]) -> NDArray[np.float64] | None:
    """Return days since 1970 if all the numbers are dates in one convention, or else None.

    The conventions are 2024, 202403, 20240301, a spreadsheet's serial number, and Unix time.
    """
    low, high = numbers.min(), numbers.max()
    for (least, most), per_day, start in _NUMERIC_DATES:
        if least <= low and high < most:
            return numbers / per_day + start
    distinct, places = np.unique(numbers, return_inverse=True)
    for form, scale in (("%Y", 1), ("%Y%m", 100), ("%Y%m%d", 10_000)):
        if 1900 * scale <= low and high < 2100 * scale and (distinct % 1 == 0).all():
            days = _parse_by_format(pd.Series(distinct.astype(np.int64).astype(str)), form)
            return None if np.isnan(days).any() else days[places]
    return None


def has_zone(texts: pa.Array) -> bool:
    """Return whether any of the first 1,000 known cells has a time zone."""
    return bool(matches(texts.drop_null()[:1000], _ZONE).any())


def zone_offsets(texts: pa.Array) -> NDArray[np.float64]:
    """Return how far each cell's time zone is ahead of UTC, in days."""
    hours, minutes = (
        pd.to_numeric(part.to_pandas(), errors="coerce").fillna(0).to_numpy(np.float64)
        for part in pc.extract_regex(texts, _ZONE).flatten()
    )
    return np.asarray((hours + np.copysign(minutes, hours) / 60) / 24)


def depends_on_order(texts: pa.Array) -> bool:
    """Return whether any cell is like 01/02/2024, where the day or the month could be first."""
    return bool(matches(texts, r"^\d\d?[-/.]\d").any())


def period_names(days: Array, every: str) -> Array:
    """Name the day, ISO week, month, quarter or year that each time lies in.

    `days` is (rows,) of days since 1970. The result is (rows,) of texts that sort in order of time.
    """
    distinct, places = np.unique(np.floor(days.round(9)), return_inverse=True)
    dates = pd.DatetimeIndex(distinct.astype("M8[D]"))
    names = dates.strftime(_PERIOD_NAMES[every])
    if every == "quarter":
        names += dates.quarter.astype(str)
    return np.asarray(names.to_numpy(object)[places])


def _parse_date(text: str, order: str, first_year: int = 1969) -> float | None:
    found = next(filter(None, (form.fullmatch(text) for form in _DATE_PATTERNS[order])), None)
    if found is None:
        return None
    part = found.groupdict("0")
    year, month, hour = int(part["year"]), part["month"].lower(), int(part["hour"])
    if len(part["year"]) == 2:
        year = first_year + (year - first_year) % 100
    if found["half"]:
        hour = hour % 12 + (12 if part["half"].lower() == "pm" else 0)
    zone = timedelta(hours=abs(int(part["zone"])), minutes=int(part["zone_minute"]))
    try:
        number = int(month) if month.isdigit() else _MONTHS.index(month[:3]) + 1
        moment = datetime(year, number, int(part["day"]), hour, int(part["minute"]), tzinfo=UTC)
    except ValueError:
        return None
    elapsed = moment - _EPOCH + timedelta(seconds=float(part["second"]))
    return (elapsed + (zone if part["zone"].startswith("-") else -zone)) / timedelta(days=1)


def _parse_by_format(texts: "pd.Series[str]", form: str) -> NDArray[np.float64]:
    moments = pd.to_datetime(texts, format=form, errors="coerce")
    if "%y" in form:
        is_future = moments.dt.year > date.today().year
        moments = moments.mask(is_future, moments - pd.DateOffset(years=100))
    return epoch_days(moments.to_numpy("M8[us]"))
