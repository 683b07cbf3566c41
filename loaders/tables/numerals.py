"""Numbers as people write them, to the nearest doubles, for whole batches of columns at once."""

import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dmkb.loaders.tables.grid import STORED, CellError, Grid
from dmkb.values.arrays import Flags, Floats, Integers
from dmkb.values.options import option

SPREADSHEET_ERRORS = ("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!")
# What stands for a missing value in any feature.
USUAL_MARKERS = frozenset(
    {"", "?", "NA", "N/A", "n/a", "<NA>", "NaN", "nan", "NULL", "null", *SPREADSHEET_ERRORS}
)
# Among names these are names too, but among numbers they stand for a missing one.
NUMBER_MARKERS = USUAL_MARKERS | {
    *("None", "none", "NONE", "na", "Na", "n.a.", "Nan", "NAN", "Null", "missing", "\\N"),
    *(".", "-", "--", "\N{EN DASH}", "\N{EM DASH}"),
}

# The words among these that `pandas.read_csv` turns into NaN, and dmkb may keep as names.
PANDAS_MARKERS = frozenset({"None", "NA", "N/A", "n/a", "NULL", "null", "NaN", "nan"})

# These patterns are read by Python's engine and by Arrow's.
_EXPONENT = "(?:[eE][-+]?[0-9]+)?"
_SIGN = "[-+\N{MINUS SIGN}]?"
_GAPS = " '\xa0\u2009\u202f\u2019"
PLAIN = rf"[-+]?(?:(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+){_EXPONENT}|[iI]nf(?:inity)?|INF)"
_SPELLINGS = {
    mark: rf"{_SIGN}(?:(?:[0-9]+|[1-9][0-9]{{0,2}}(?:[{other}{_GAPS}][0-9]{{3}})+)"
    rf"(?:[{mark}][0-9]+)?|[{mark}][0-9]+){_EXPONENT}"
    for mark, other in (".,", ",.")
}
NUMERAL = "|".join([PLAIN, *_SPELLINGS.values()])
_NUMERAL = re.compile(NUMERAL)

_SYMBOLS = "$€£¥₹₩₽₺"
_CURRENCY = rf"[A-Z]{{0,2}}[{_SYMBOLS}]|(?:USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD)(?=\s)"
_UNIT = rf"[%‰°{_SYMBOLS}]?(?:[^\W\d_][\w/]{{0,11}})?"
# Excel's accounting format shows zero as a dash.
_AMOUNT = re.compile(rf"({_CURRENCY}|[<>~]|)\s*({NUMERAL}|-)\s*({_UNIT})")
_NEGATIVES = (
    re.compile(r"([^()\d]*)\(([^()\d]*\d[^()]*)\)([^()\d]*)"),
    re.compile(rf"[-\N{{MINUS SIGN}}]\s?((?:{_CURRENCY}).*)"),
    re.compile(r"(.*\d)-"),
)
_PROBE_STEP = 100


class Amount(NamedTuple):
    numeral: str
    unit: str

    @property
    def is_bound(self) -> bool:
        """Say whether this is a value like <0.5, for which no one number can stand."""
        return self.unit.startswith(("<", ">", "~"))


def amount_in(text: str) -> Amount | None:
    """Part the number from its unit, or return None if the text is no amount.

    >>> amount_in("($1,200.50)"), amount_in("12,5 %")
    (Amount(numeral='-1,200.50', unit='$'), Amount(numeral='12,5', unit='%'))
    """
    negative = next(filter(None, (form.fullmatch(text) for form in _NEGATIVES)), None)
    parts = _AMOUNT.fullmatch("".join(negative.groups()).strip() if negative else text)
    if parts is None:
        return None
    before, numeral, after = parts.groups()
    if numeral == "-":
        is_money = any(symbol in before + after for symbol in _SYMBOLS)
        return Amount("0", before + after) if is_money else None
    if negative and numeral[0] in "+-\N{MINUS SIGN}":
        return None
    return Amount(f"-{numeral}" if negative else numeral, before + after)


def is_numeral(text: str) -> bool:
    """Say whether the text is a number, with either decimal mark.

    >>> [is_numeral(text) for text in ("1e-3", "1.234,5", "1.2.3")]
    [True, True, False]
    """
    return _NUMERAL.fullmatch(text) is not None


def matches(cells: pa.Array, pattern: str) -> Flags:
    return np.array(pc.match_substring_regex(cells, f"^(?:{pattern})$"), dtype=bool)


class Numbers(NamedTuple):
    # Rows by columns.
    values: Floats
    # Which columns hold nothing else.
    numeric: Flags
    # Unless all are written plainly, the decimal mark of each column for which that is known.
    marks: dict[int, str]


def numbers_in(
    grid: Grid,
    columns: Integers,
    markers: frozenset[str],
    decimal: str | None,
    usual: str | None = None,
) -> Numbers:
    """Read columns as numbers. `usual` is the decimal mark of cells that do not show theirs."""
    is_text = grid.column_starts[columns] != STORED
    if grid.stored is None:
        values = np.empty((len(grid.lines), len(columns)))
    else:
        values = grid.stored.take(columns, axis=1)
    numeric = np.ones(len(columns), dtype=bool)
    text = np.flatnonzero(is_text)
    is_localized = "," in (decimal, usual)
    for batch in grid.batches(len(text)):
        parsed, numeric[text[batch]], other = _numeric_columns(grid, columns[text[batch]], markers)
        values[:, text[batch]] = parsed.T
        is_localized |= other
    marks = {}
    if is_localized and (localized := np.flatnonzero(is_text & numeric)).size:
        plain = values[:, localized]
        values[:, localized], taken = _localized(grid, columns[localized], plain, decimal, usual)
        marks = {index: it for index, it in zip(localized.tolist(), taken, strict=True) if it}
    if codes := missing_codes(markers):
        values[np.isin(values, codes)] = np.nan
    return Numbers(values, numeric, marks)


def plain_numbers(cells: pa.Array) -> Floats:
    """Return the numbers that match `PLAIN`, and NaN for the other cells."""
    # Arrow's cast is quicker than the pattern, but slow to fail, and has more words for infinity.
    if matches(cells[::_PROBE_STEP], PLAIN).all():
        with suppress(pa.ArrowInvalid):
            values = np.array(cells.cast(pa.float64()))
            if np.isfinite(values).all():
                return values
    return _parsed(cells, PLAIN)


def missing_codes(markers: frozenset[str]) -> list[float]:
    return [float(marker) for marker in markers if re.fullmatch(PLAIN, marker)]


def respelled(numbers: Floats, lengths: Integers) -> Integers:
    """Return the pairs of rows that spell one number, such as 7 and 007, the shorter first."""
    numbers = np.ascontiguousarray(numbers)
    order = np.argsort(numbers)
    ranked = numbers[order]
    is_tie = ranked[1:] == ranked[:-1]
    # Sorting by length too is many times slower, and seldom needed.
    if (at := np.flatnonzero(is_tie & (np.diff(lengths[order]) != 0))).size:
        order = np.lexsort((lengths, numbers))
        at = np.flatnonzero(is_tie & (np.diff(lengths[order]) > 0))
    return np.column_stack([order[at], order[at + 1]])


def decimal_mark(numerals: Mapping[str, str]) -> str:
    """Return the decimal mark that some cells show. `numerals` has the numeral in each cell."""
    cells = pa.array(list(numerals.values()), pa.large_string())
    shown, fits_both = _marks_shown(cells)
    if len(shown) == 1:
        return shown
    # With no sign of a decimal comma, 1.234 is what it seems.
    if (doubtful := fits_both & matches(cells, ".*[.,].*" if shown else ".*,.*")).any():
        cell = list(numerals)[doubtful.argmax()]
        raise CellError(cell, _ambiguity(numerals[cell]))
    return "."


def shown_mark(numerals: Sequence[str]) -> str | None:
    """Return the decimal mark, if some numerals can be read with that one only.

    >>> shown_mark(["2.116", "4.23"]), shown_mark(["2.116", "7"])
    ('.', None)
    """
    shown, _ = _marks_shown(pa.array(numerals, pa.large_string()))
    return shown if len(shown) == 1 else None


def _marks_shown(cells: pa.Array) -> tuple[str, Flags]:
    """Return the marks that some cell cannot do without, and flag the cells that take either."""
    point, comma = (matches(cells, _SPELLINGS[mark]) for mark in ".,")
    return "." * bool((point & ~comma).any()) + "," * bool((comma & ~point).any()), point & comma


def _ambiguity(numeral: str) -> str:
    return (
        f"holds {numeral!r}, which may be {numeral.replace(',', '.')} or "
        f"{re.sub('[.,]', '', numeral)}. Name the decimal mark with "
        f"{option('decimal', '.')} or {option('decimal', ',')}"
    )


def _numeric_columns(
    grid: Grid, columns: Integers, markers: frozenset[str]
) -> tuple[Floats, Flags, bool]:
    """Also say which columns are numeric, and whether any of those uses another spelling."""
    shape = len(columns), len(grid.lines)
    cells = grid.text(columns)
    values = plain_numbers(cells)
    odd = np.isnan(values)
    odd[odd] = ~np.array(pc.is_in(cells.filter(odd), pa.array(sorted(markers), cells.type)))
    stray = odd.copy()
    stray[odd] = ~matches(cells.filter(odd), NUMERAL)
    numeric = ~np.asarray(stray.reshape(shape).any(axis=1))
    return values.reshape(shape), numeric, bool(odd.reshape(shape)[numeric].any())


def _localized(
    grid: Grid, columns: Integers, plain: Floats, decimal: str | None, usual: str | None
) -> tuple[Floats, list[str]]:
    """Read each cell with either mark, and give each column's. Only 1,234 has two readings."""
    point, comma = (_read_with(mark, grid, columns) for mark in ".,")
    only_point = ~np.isnan(point) & np.isnan(comma)
    only_comma = np.isnan(point) & ~np.isnan(comma)
    ambiguous = ~np.isnan(point) & ~np.isnan(comma) & (point != comma)
    if decimal is None:
        takes_point, takes_comma = _marks(only_point, only_comma)
        # Where commas part the cells and no number has one, a point is the decimal mark.
        has_comma = (np.isnan(plain) & ~np.isnan(comma)).any()
        if usual and (has_comma or grid.separator != ","):
            takes_comma |= ~takes_point & (usual == ",")
            takes_point = ~takes_comma
        # With no sign of a decimal comma anywhere, 1.234 is what it seems.
        unsettled = ambiguous & ~(takes_point | takes_comma)
        unsettled &= only_comma.any() | np.isnan(plain)
        for row, column in np.argwhere(unsettled)[:1]:
            written = grid.text(columns[[column]])[row].as_py()
            raise grid.fault(row, columns[column], _ambiguity(written))
    else:
        takes_comma = np.full(len(columns), decimal == ",")
        takes_point = ~takes_comma
    np.copyto(point, comma, where=only_comma | (ambiguous & takes_comma))
    np.copyto(point, plain, where=np.isnan(point))
    return point, np.select([takes_point, takes_comma], [".", ","], "").tolist()


def _marks(only_point: Flags, only_comma: Flags) -> tuple[Flags, Flags]:
    """A column takes the one mark that it shows, or else the one that the whole table shows."""
    shows_point, shows_comma = only_point.any(axis=0), only_comma.any(axis=0)
    silent = ~shows_point & ~shows_comma
    point = np.where(silent, shows_point.any(), shows_point)
    comma = np.where(silent, shows_comma.any(), shows_comma)
    return point & ~comma, comma & ~point


def _read_with(mark: str, grid: Grid, columns: Integers) -> Floats:
    def plainly(cells: pa.Array) -> pa.Array:
        cells = pc.replace_substring_regex(cells, f"[{_GAPS}{'.,'.replace(mark, '')}]", "")
        return pc.replace_substring(pc.replace_substring(cells, ",", "."), "\N{MINUS SIGN}", "-")

    values = np.empty((len(columns), len(grid.lines)))
    for batch in grid.batches(len(columns)):
        parsed = _parsed(grid.text(columns[batch]), _SPELLINGS[mark], plainly)
        values[batch] = parsed.reshape(values[batch].shape)
    return values.T


def _parsed(
    cells: pa.Array, pattern: str, plainly: Callable[[pa.Array], pa.Array] = lambda cells: cells
) -> Floats:
    fits = matches(cells, pattern)
    values = np.full(len(cells), np.nan)
    values[fits] = plainly(cells.filter(fits)).cast(pa.float64()).to_numpy()
    return values
