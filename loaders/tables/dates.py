"""Dates and times as numbers of days. Dates count from the end of 1899, as in spreadsheets.

pandas parses them, but it guesses cell by cell. So what a cell leaves open (the order of day and
month, the century, hours or minutes) is settled for the whole column first, and written out.
"""

import re
from collections.abc import Iterable, Sequence
from datetime import date

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from dmkb.loaders.tables.grid import CellError, probe
from dmkb.values.arrays import Floats
from dmkb.values.options import option

_EPOCH = np.datetime64("1899-12-30", "us")
# These only keep from pandas what it would misread: "today", the version 1.2.10, the zone GMT+1.
_DATE = re.compile(
    r"(?:(?!\d\.\d+\.\d\d\b|\d\d\.\d\.\d\d\b)(\d\d?|\d{4})([-/.])(\d\d?)\2(\d\d?|\d{4})"
    r"|(?=.*(?:jan|feb|ma[ry]|apr|ju[nl]|aug|sep|oct|nov|dec))"
    r"(?P<day>(?:[a-z]+,? )?(?:\d\d?\W*[a-z ]{3,12}\W*|[a-z]+\W+\d\d?[a-z]*\W+))"
    r"(?P<year>\d\d|\d{4}))"
    r"(?P<time>,?[T ]+\d[\d:]*(?:(?<=:\d\d)\.\d+)?(?: ?[AP]M)?(?: ?(?:Z|UTC|GMT|[-+][\d:]+))?|)",
    re.IGNORECASE,
)
_TIME = re.compile(r"(?i)(?:-?\d{1,5} days?,? \+?)?\d{1,6}(?::[0-5]\d){1,2}(?:\.\d+)?(?: ?[AP]M)?")
_SHORT_TIME = re.compile(r"\d+:\d+")
# Where the year, the month and the day stand among the groups of _DATE.
_FIELDS = {"day-first": (4, 3, 1), "month-first": (4, 1, 3), "year-first": (1, 3, 4)}
# As in POSIX, 69 is 1969 and 68 is 2068.
_PIVOT = 69
_YEARS_AHEAD = 10
# A few values such as 1:10 and 1:20 may as well be ratios.
_MOST_RATIOS = 10


def spelled_date(count: float) -> str:
    """Undo `days`, to the millisecond.

    >>> spelled_date(45322), spelled_date(45322 + 10 / 24)
    ('2024-01-31', '2024-01-31 10:00:00')
    """
    moment = pd.Timestamp(_EPOCH + np.timedelta64(round(count * 86_400_000), "ms"))
    return str(moment).removesuffix(" 00:00:00")


def days(moments: pd.DatetimeIndex) -> Floats:
    """Count the days. A moment with a time zone counts in UTC.

    >>> days(pd.DatetimeIndex(["2024-01-31 12:00"]))
    array([45322.5])
    """
    naive = moments if moments.tz is None else moments.tz_convert(None)
    return np.asarray((naive.to_numpy("datetime64[us]") - _EPOCH) / np.timedelta64(1, "D"))


def are_dates(cells: Sequence[str]) -> bool:
    some = probe(cells)
    is_usual = sum(bool(_DATE.fullmatch(cell)) for cell in some) > len(some) / 2
    return is_usual and any(np.isfinite(date_days(some, order)).any() for order in _FIELDS)


def date_order(cells: Sequence[str], asked: str | None) -> str:
    """Return the order of day, month and year, or raise if the cells do not settle the dates.

    It is empty where no cell needs one.
    """
    # A date that starts with its full year leaves nothing open.
    found = (_DATE.fullmatch(cell) for cell in cells if not cell[:4].isdigit())
    dates = [it for it in found if it and len(it[1] or it["year"]) < 4]
    order = asked or _evident_order([it for it in dates if it[1]])
    years = {it[0]: it["year"] or it[_FIELDS[order][0]] for it in dates if _explicit(it, order)}
    check_century({cell: int(year) for cell, year in years.items() if len(year) == 2})
    return order if asked or any(it[1] for it in dates) else ""


def _evident_order(dates: list[re.Match[str]]) -> str:
    read = {order: [_explicit(it, order) for it in dates] for order in _FIELDS}
    order, rival = sorted(("day-first", "month-first"), key=lambda it: read[it].count(""))
    # Nobody writes the month first with points.
    is_open = read[order].count("") == read[rival].count("") and any(it[2] != "." for it in dates)
    # Any 24/01/31 could start with its year, so that counts only if it brings the years closer.
    if dates and all(read["year-first"]):
        first, last = ({it[field] for it in dates} for field in (1, 4))
        is_past = max(map(_full_year, first)) <= str(date.today().year)
        if (is_past and 2 * len(first) + 1 < len(last)) or not all(read[order]):
            rival, is_open = "year-first", True
    for written, one, other in zip(dates, read[order], read[rival], strict=True):
        if is_open and one != other:
            raise CellError(
                written[0],
                f"holds dates like {written[0]!r}, which can be read in two ways. "
                f"Pass {option('date_order', order)} or {option('date_order', rival)}.",
            )
    return order


def check_century(years: dict[str, int]) -> None:
    """Refuse two-digit years that would lie far ahead, or ahead while others lie before 2000."""
    ahead = 0 if max(years.values(), default=0) >= _PIVOT else _YEARS_AHEAD
    for cell, year in years.items():
        if date.today().year + ahead < 2000 + year < 2000 + _PIVOT:
            raise CellError(
                cell,
                f"holds {cell!r}, whose year may be 19{year} or 20{year}. Write the years "
                f"with four digits, or leave the column out with {option('ignore')}.",
            )


def date_days(cells: Iterable[str], order: str) -> Floats:
    """Return the days, with NaN for what is no date.

    >>> date_days(["31/01/24 12:00", "31 Jan 2024", "01/31/2024"], "day-first")
    array([45322.5, 45322. ,     nan])
    """
    found = list(map(_DATE.fullmatch, cells))
    # Days and times of day each repeat far more than moments do, so they are parsed apart.
    midnights = _moments([_explicit(it, order) if it else "" for it in found])
    return days(pd.DatetimeIndex(midnights + _clock([it["time"] if it else "" for it in found])))


def _moments(cells: list[str]) -> NDArray[np.datetime64]:
    codes, distinct = pd.factorize(np.array(cells, dtype=object))
    moments = pd.to_datetime(distinct, format="mixed", utc=True, errors="coerce")
    return moments.tz_convert(None).to_numpy("datetime64[us]")[codes]


def _clock(times: list[str]) -> NDArray[np.timedelta64]:
    """Return how long after midnight, in UTC, each time of day is."""
    return _moments([f"1899-12-30{time.removesuffix(' UTC')}" for time in times]) - _EPOCH


def _explicit(found: re.Match[str], order: str) -> str:
    """Spell a date so that it has one reading, or return "" if it has none in this order."""
    if found["day"]:
        return found["day"] + _full_year(found["year"])
    if not (order := "year-first" if len(found[1]) == 4 else order):
        return ""
    year, month, day = found.group(*_FIELDS[order])
    if len(year) == 1 or not (0 < int(month) <= 12 and 0 < int(day) <= 31):
        return ""
    return f"{_full_year(year)}-{month:0>2}-{day:0>2}"


def _full_year(year: str) -> str:
    return year if len(year) == 4 else f"{19 if int(year) >= _PIVOT else 20}{year}"


def are_times(cells: Sequence[str]) -> bool:
    are_ratios = len(cells) <= _MOST_RATIOS and all(map(_SHORT_TIME.fullmatch, cells))
    return not are_ratios and all(map(_TIME.fullmatch, cells))


def short_time_unit(cells: Sequence[str]) -> str:
    """Say whether the 58 of 58:10 counts "hours" or "minutes", or raise if the cells do not."""
    short = {cell: int(cell.partition(":")[0]) for cell in cells if _SHORT_TIME.fullmatch(cell)}
    others = [cell for cell in cells if cell not in short]
    if any(re.fullmatch(r"\d+:\d+\.\d+", cell) for cell in others):
        return "minutes"
    if not short or not others or any(cell[-1] in "mM" for cell in others):
        return "hours"
    longest, hours = max(short, key=short.__getitem__), time_days(others, "hours") * 24
    # A stopwatch shows the hours once there are any, and a clock may drop seconds that are 0.
    if 24 < short[longest] < 60 and ((hours >= 1) & (hours < 24)).all():
        return "minutes"
    if short[longest] <= hours.max() and all(cell[1] != ":" for cell in cells):
        return "hours"
    raise CellError(
        longest,
        f"holds {longest!r} beside {others[0]!r}, so it may be hours and minutes, or minutes and "
        f"seconds. Write every time as h:mm:ss, or leave the column out with {option('ignore')}.",
    )


def time_days(cells: Iterable[str], unit: str) -> Floats:
    """Return times of day or durations as days, with NaN for what is neither."""
    complete = "0:{}" if unit == "minutes" else "{}:00"
    text = [cell.lower() if _TIME.fullmatch(cell) else "" for cell in cells]
    timed = [complete.format(it) if it.count(":") == 1 else it for it in text]
    on_clock = np.array([it.endswith("m") for it in text], dtype=bool)
    spans = (
        pd.to_timedelta(np.where(on_clock, "", timed), errors="coerce").to_numpy().astype("m8[ns]")
    )
    spans[on_clock] = _clock([f" {it}" for it in text if it.endswith("m")])
    # A dataset's identity holds the last bit of each value, so the order of these steps is fixed.
    minute, second = np.timedelta64(1, "m"), np.timedelta64(1, "s")
    rest = spans % minute
    return np.asarray(((spans - rest) / second + rest / second) / 86_400)
