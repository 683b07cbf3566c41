"""How one column's cells become numbers or codes, and which spellings mean the same or nothing.

A `ColumnReading` is decided once from a column's cells, and can then be applied to any cells.
"""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from dmkb.loaders.tables import dates
from dmkb.loaders.tables.grid import CellError, Factor, Grid, Kind, Meaning
from dmkb.loaders.tables.numerals import (
    PLAIN,
    SPREADSHEET_ERRORS,
    USUAL_MARKERS,
    amount_in,
    missing_codes,
    numbers_in,
)
from dmkb.values.arrays import Floats
from dmkb.values.options import option
from dmkb.values.read_options import ReadOptions

_WHOLE = re.compile(r"-?[0-9]+|-?(?:0|[1-9][0-9]{0,14})(?:,00?|\.0*)")
_CODE = re.compile(r"(?!(?:YES|NO|TRUE|FALSE|MALE)$)[A-Z]{2,5}")


@dataclass(frozen=True)
class ColumnReading:
    # Numbers have a reading only to keep their decimal mark.
    kind: Kind
    # The words that stand for no value.
    missing: frozenset[str]
    # The unit of amounts, or that of the first number in a time like 58:10.
    unit: str = ""
    decimal: str = "."
    date_order: str = ""
    # The names in the order of their codes, and the name that each spelling stands for.
    categories: tuple[str, ...] = ()
    spellings: Mapping[str, str] = field(default_factory=dict)
    # The name, such as "None", that a NaN most likely was if pandas read the file.
    nan_name: str = ""

    @property
    def meaning(self) -> Meaning:
        return Meaning(self.kind, self.unit, self.decimal, self.date_order, self.nan_name)

    def apply(self, factor: Factor) -> Floats:
        """Return each row's number or code. An unknown name is NaN, and other misfits raise."""
        factor = factor.without(self.missing)
        cells = factor.names
        if self.kind == "names":
            codes = {name: float(code) for code, name in enumerate(self.categories)}
            named = (self.spellings.get(cell, cell) for cell in cells)
            return factor.spread(np.array([codes.get(name, np.nan) for name in named]))
        if self.kind == "dates":
            values, example = dates.date_days(cells, self.date_order), "2024-01-31"
        elif self.kind == "times":
            values, example = dates.time_days(cells, self.unit), "14:30:00"
        else:
            values, example = self._amounts(cells), f"12.5{self.unit}"
        if np.isnan(values).any():
            cell = cells[factor.codes[factor.first_row(np.isnan(values))]]
            raise CellError(
                cell,
                f"holds {self.kind}, but {cell!r:.60} is not one like the others. "
                f"Write them all as {example}, or leave the column out with {option('ignore')}.",
            )
        if self.kind == "amounts":  # The code -999 is missing with a unit too.
            values[np.isin(values, missing_codes(self.missing))] = np.nan
        return factor.spread(values)

    def _amounts(self, cells: Sequence[str]) -> Floats:
        amounts = map(amount_in, cells)
        bare = ([it.numeral if it and it.unit in ("", self.unit) else ""] for it in amounts)
        grid = Grid.of_rows("", [""], enumerate(bare), "")
        return numbers_in(grid, np.array([0]), frozenset({""}), self.decimal).values[:, 0]


def spelled_alike(factor: Factor, *, are_names: bool = False) -> Factor:
    return factor.renamed(spellings(factor.names, are_names=are_names).__getitem__)


def spellings(cells: Sequence[str], *, are_names: bool = False) -> dict[str, str]:
    """Give truth values and whole numbers the one spelling that they have in every format.

    TRUE and true, or 1 and 1.0, become one, unless the cells are known to be names.

    >>> spellings(["1.0", "1", "007", "7"]), spellings(["1.1", "1.10"])
    ({'1.0': '1', '1': '1', '007': '007', '7': '7'}, {'1.1': '1.1', '1.10': '1.10'})
    """
    written = {cell: cell for cell in cells}
    if all(cell.lower() in ("true", "false") for cell in cells):
        alike, may_merge = {cell: cell.lower() for cell in cells}, not are_names
    elif all(map(_WHOLE.fullmatch, cells)):
        alike = {cell: _number_name(cell) for cell in cells}
        fractions = {cell.lstrip("-0123456789") for cell in cells}
        may_merge = not are_names and (fractions <= {"", ".0"} or fractions <= {"", ",0"})
    elif all(re.fullmatch(PLAIN, cell) for cell in cells):
        # Codes follow the order of the names, so +1 must sort as 1 does in another format.
        alike, may_merge = {cell: _number_name(cell) for cell in cells}, False
        if sorted(cells) == sorted(cells, key=alike.__getitem__):
            return written
    else:
        # A name that was pasted with a no-break space is the one that was typed.
        typed = {it: it.replace("\xa0", " ") for it in cells if "\xa0" in it and not are_names}
        return written | {cell: name for cell, name in typed.items() if name in written}
    return alike if may_merge or len(set(alike.values())) == len(cells) else written


def _number_name(text: str) -> str:
    # Digits alone stay as they are: 007 is a code, and a long one has no exact double.
    if text.removeprefix("-").isdigit():
        return text
    return repr(float(text.replace(",", ".")) + 0.0).removesuffix(".0")


def check_markers(factor: Factor, markers: frozenset[str]) -> None:
    """Refuse a marker that looks like the names around it, as NA does among EU and APAC."""
    names = factor.without(markers).names
    for marker, is_alike in (("NA", _CODE.fullmatch), ("?", re.compile(r"[^\w\s+-]").fullmatch)):
        if marker in markers and marker in factor.names:
            peers = list(filter(is_alike, names))
            if len(peers) > len(names) / 2:
                raise CellError(
                    marker,
                    f"holds {marker!r} among names like {peers[0]!r}. "
                    f"Pass {option('not_missing', marker)} if it is one of them, "
                    f"or {option('missing', marker)} if it is no value.",
                )


def name_markers(grid: Grid, position: int, options: ReadOptions) -> frozenset[str]:
    """Return what stands for no value among names. A typed format has its own way to say so."""
    if position in grid.declared:
        return options.markers()
    return options.markers(USUAL_MARKERS if grid.stored is None else {"?", *SPREADSHEET_ERRORS})
