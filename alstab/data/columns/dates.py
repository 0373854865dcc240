"""Columns of dates, as days since 1970."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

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
_FORMS = {
    order: [re.compile(day + _TIME, re.IGNORECASE) for day in (_YEAR_FIRST, *_SPELLED_OUT, form)]
    for order, form in _BY_ORDER.items()
}
_ROUGHLY = rf"(?i)^(?:\d{{1,4}}[-/.]\d\d?[-/.]\d|\d\d?\.?[ -]{_MONTH}[ -]\d|{_MONTH} \d\d?,? \d)"
_ISO = r"^(?:19|20)\d\d-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d{1,6})?)?)?$"
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
FIRST_SHORT_YEAR = 1969  # as POSIX has it
DAYS_IN_A_YEAR = 365.2425

ORDERS = tuple(_BY_ORDER)


def may_be_dates(texts: pa.Array) -> bool:
    known = len(texts) - texts.null_count
    return bool(2 * pc.match_substring_regex(texts, _ROUGHLY).true_count > known)


def looks_like_date(text: str) -> bool:
    return any(_days(text, order) is not None for order in ORDERS)


def evident_order(texts: pa.Array) -> str | None:
    """The order under which more of the cells are dates."""
    if not has_order(texts):
        return None
    days = pc.replace_substring_regex(texts, r"(?:T|,? )\d\d?:\d\d.*", "")  # few are distinct
    unread = [np.isnan(parse_dates(days, order)).sum() for order in ORDERS]
    return None if unread[0] == unread[1] else ORDERS[int(np.argmin(unread))]


def parse_dates(
    texts: pa.Array, order: str, first_year: int = FIRST_SHORT_YEAR
) -> NDArray[np.float64]:
    """Each cell's days since 1970, or NaN. A time without a zone is taken as UTC."""
    if pc.match_substring_regex(texts, _ISO).false_count == 0:
        with suppress(pa.ArrowInvalid):  # such as 30 February
            elapsed = texts.cast(pa.timestamp("us")).to_numpy(zero_copy_only=False)
            return np.asarray((elapsed - np.datetime64(0, "us")) / np.timedelta64(1, "D"))
    coded = texts.dictionary_encode()
    days = pa.array(
        [_days(text, order, first_year) for text in coded.dictionary.to_pylist()], pa.float64()
    )
    return np.array(days.take(coded.indices).to_numpy(zero_copy_only=False))


def has_zone(texts: pa.Array) -> bool:
    zone = r"(?i):\d\d(?:\.\d+)? ?(?:[ap]m)?(?:Z|UTC|[+-]\d\d:?(?:\d\d)?)$"
    return bool(pc.match_substring_regex(texts.drop_null()[:1000], zone).true_count)


def has_order(texts: pa.Array) -> bool:
    """Whether any cell is of the kind, like 01/02/2024, whose meaning depends on the order."""
    return bool(pc.match_substring_regex(texts, r"^\d\d?[-/.]\d").true_count)


def _days(text: str, order: str, first_year: int = FIRST_SHORT_YEAR) -> float | None:
    found = next(filter(None, (form.fullmatch(text) for form in _FORMS[order])), None)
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
