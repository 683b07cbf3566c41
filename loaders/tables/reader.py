"""Reads new rows as a table's own rows were read: nothing is decided a second time.

New rows have often been through pandas or a spreadsheet, which make True of "true", 7 of "007", a
timestamp of a date and NaN of "None". Each is taken for the value that it was.
"""

from __future__ import annotations

import re
import unicodedata
from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np

from dmkb.loaders.tables import dates
from dmkb.loaders.tables.columns import ColumnReading
from dmkb.loaders.tables.features import POOLED, are_infinite
from dmkb.loaders.tables.grid import STORED, CellError, Factor, Grid, listed
from dmkb.loaders.tables.numerals import (
    NUMBER_MARKERS,
    PANDAS_MARKERS,
    PLAIN,
    USUAL_MARKERS,
    amount_in,
    numbers_in,
    shown_mark,
)
from dmkb.values.arrays import Floats, Integers
from dmkb.values.errors import DmkbError, NotFoundError, suggestion, warn
from dmkb.values.read_options import DEFAULTS, ReadOptions
from dmkb.values.table import Table

# A bare number is a date as spreadsheets count days, from 1927 to 2173. 2024 and 240131 are not.
_FIRST_DAY, _LAST_DAY = 10_000, 100_000
# Unseen values that are less likely than this are the wrong column, or another spelling.
_UNLIKELY = 0.01
# Longer numbers are identifiers, which a double does not tell apart.
_EXACT_DIGITS = 15
_NUMBER = re.compile(rf"{PLAIN}|-?\d+,\d\d?")
_TRUTH = {"false": 0.0, "true": 1.0}


@dataclass(frozen=True, eq=False)
class Rows:
    """New rows in the form of `Table.features`. An unseen name is NaN there."""

    features: Floats
    # By position, the names that training did not see. Other rows have no value in it.
    unseen: Mapping[int, Factor]


@dataclass(frozen=True)
class Reader:
    """What was decided about a table's columns. It is plain data, and holds no row.

    >>> from dmkb.loaders.tables.datasets import read_data
    >>> from dmkb.loaders.tables.frames import as_frame, grid_of_frame
    >>> found = read_data({"price": ["$5", "$7"], "code": ["007", "010"]}, [0, 1], infer=False)
    >>> new = grid_of_frame(as_frame({"code": [10], "id": [1], "price": ["$1,200"]}), "The data")
    >>> Reader.of(found.table, found.readings).read(new).features.tolist()
    [[1200.0, 1.0]]
    """

    feature_names: tuple[str, ...]
    # By position, how the features that are no plain numbers were read.
    readings: Mapping[int, ColumnReading]
    # For each nominal feature, how many training rows had each of its names.
    counts: Mapping[int, tuple[int, ...]] = field(default_factory=dict)
    # The features that had no value, and so teach nothing.
    blank: tuple[int, ...] = ()
    options: ReadOptions = DEFAULTS
    # All the columns in their order, and the target's name, for rows that come without names.
    columns: tuple[str, ...] = ()
    target: str = ""

    @classmethod
    def of(
        cls,
        table: Table,
        readings: Mapping[int, ColumnReading],
        options: ReadOptions = DEFAULTS,
        columns: Sequence[str] = (),
        target: str = "",
    ) -> Reader:
        """Keep the decisions that gave a table, which must be whole and not a sample."""
        is_stated = ~np.isnan(table.features)
        counts = {
            at: tuple(np.bincount(table.features[is_stated[:, at], at].astype(np.int64)).tolist())
            for at in table.categories
        }
        blank = tuple(np.flatnonzero(~is_stated.any(axis=0)).tolist())
        return cls(table.feature_names, readings, counts, blank, options, tuple(columns), target)

    def to_json(self) -> dict[str, Any]:
        """Return the reader as JSON values."""
        return vars(self) | {
            "readings": [
                [at, asdict(it) | {"missing": sorted(it.missing)}]
                for at, it in self.readings.items()
            ],
            "counts": list(self.counts.items()),
            "options": self.options.to_json(),
        }

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Reader:
        """Undo `to_json`."""

        def reading(it: dict[str, Any]) -> ColumnReading:
            missing, categories = frozenset(it["missing"]), tuple(it["categories"])
            return replace(ColumnReading(**it), missing=missing, categories=categories)

        return cls(
            tuple(data["feature_names"]),
            {at: reading(it) for at, it in data["readings"]},
            {at: tuple(it) for at, it in data["counts"]},
            tuple(data["blank"]),
            ReadOptions.from_json(data["options"]),
            tuple(data["columns"]),
            data["target"],
        )

    @property
    def is_named(self) -> bool:
        """Whether the columns had names of their own, as those of an array do not."""
        columns = self.columns or self.feature_names
        return not are_numbered(columns) and columns != placeholders(len(columns))

    def table_of(self, features: Floats) -> Table:
        """Return unlabelled rows with the training table's columns."""
        categories = {at: it.categories for at, it in self.readings.items() if it.categories}
        dated = tuple(sorted(at for at, it in self.readings.items() if it.kind == "dates"))
        labels = np.zeros(len(features), dtype=np.int64)
        return Table(features, labels, self.feature_names, (), categories, dates=dated)

    def find(self, grid: Grid) -> list[int | None]:
        """Return each feature's column: that of its name, in any case if only one has it."""
        exact = {name: position for position, name in enumerate(grid.names)}
        found = [exact.get(name) for name in self.feature_names]
        if None not in found:
            return found
        alike = defaultdict(list)
        for name in exact.keys() - {*self.feature_names, self.target, *self.options.columns}:
            alike[name.casefold()].append(exact[name])
        for at, name in enumerate(self.feature_names):
            if found[at] is None and len(alike[name.casefold()]) == 1:
                found[at] = alike[name.casefold()].pop()
        return found

    def named(self, grid: Grid) -> Grid:
        """Name a grid's columns by their order: as all that there were, or the features alone."""
        unlabelled = tuple(name for name in self.columns if name != self.target)
        width = len(grid.header) - grid.index_width
        for names in (self.feature_names, unlabelled, self.columns):
            if len(names) == width:
                return replace(grid, header=[""] * grid.index_width + list(names))
        raise DmkbError(
            f"{grid.source} has {width:,} columns, which are matched by their order, but the "
            f"model has {len(self.feature_names):,} features: {listed(self.feature_names)}."
        )

    def read(self, grid: Grid, decimal: str | None = None) -> Rows:
        """Read every row of a grid, which may be any part of a file. Other columns do not count.

        `decimal` is the mark that the user states for these rows. Without it, that of the training
        rows holds where the cells do not show theirs.
        """
        columns = self._columns_in(grid)
        features = np.full((len(grid.lines), len(columns)), np.nan)
        others = self._read_numbers(grid, columns, features, decimal)
        unseen = {}
        for at, factor in zip(others.tolist(), grid.factors(columns[others]), strict=True):
            with grid.locating(position := int(columns[at])):
                if at in self.counts:
                    features[:, at], names = read_names(self.readings[at], factor, grid, position)
                    if names.names:
                        unseen[at] = names
                else:
                    features[:, at] = self._read_quantities(at, factor, decimal)
        features[are_infinite(features)] = np.nan
        for at, reading in self.readings.items():
            if reading.unit == "%":
                _check_percentages(features[:, at], grid, int(columns[at]))
        return Rows(features, unseen)

    def read_checked(self, grid: Grid, decimal: str | None = None) -> Rows:
        """Read all the new rows at once, and refuse a column that holds only unseen names."""
        rows = self.read(grid, decimal)
        self.check(rows, grid.source)
        return rows

    def check(self, rows: Rows, source: str) -> None:
        """Refuse a column of nothing but unseen names, unless training gives cause to expect it."""
        for at, unseen in rows.unseen.items():
            counts, count = np.array(self.counts[at]), int(unseen.counts.sum())
            # Good and Turing: a name is new about as often as one occurred only once.
            chance = np.count_nonzero(counts == 1) / counts.sum()
            is_expected = chance >= 1 / 2 or chance**count >= _UNLIKELY
            if is_expected or not np.isnan(rows.features[:, at]).all():
                continue
            complaint = (
                f"{source}: column {self.feature_names[at]!r} holds only values that the model has "
                f"never seen, such as {listed(unseen.names, 3)}. It knows "
                f"{listed(self.readings[at].categories)}."
            )
            if count > 1:
                raise DmkbError(
                    f"{complaint} Spell them as in the training rows, or empty the column to "
                    "predict without it."
                )
            warn(f"{complaint} The value counts as unknown.")

    def _columns_in(self, grid: Grid) -> Integers:
        found = self.find(grid)
        if absent := [it for it, at in zip(self.feature_names, found, strict=True) if at is None]:
            taken = set(found)
            unused = [name for at, name in enumerate(grid.names) if at not in taken]
            advice = suggestion(absent[0], unused) or f" Its columns are {listed(grid.names, 12)}."
            raise NotFoundError(
                f"{grid.source} has no column{'s' * (len(absent) > 1)} {listed(absent)}, "
                f"which the training rows had.{advice}"
            )
        return np.array(found, dtype=np.int64)

    def _read_numbers(
        self, grid: Grid, columns: Integers, features: Floats, decimal: str | None
    ) -> Integers:
        """Fill in the columns that are mere numbers, in batches, and return the others."""
        is_stored = grid.column_starts[columns] == STORED
        is_left = np.ones(len(columns), dtype=bool)
        is_left[list(self.blank)] = False
        by_mark = defaultdict(list)
        for at in np.flatnonzero(is_left).tolist():
            reading = self.readings.get(at)
            if reading is None or reading.kind == "numbers":
                by_mark[reading.decimal if reading else None].append(at)
            elif reading.kind != "names" and is_stored[at]:
                _check_stored(reading, grid, int(columns[at]))
                by_mark[None].append(at)
        markers = self.options.markers(NUMBER_MARKERS) | USUAL_MARKERS
        for mark, chosen in by_mark.items():
            numbers = numbers_in(grid, columns[chosen], markers, decimal, mark)
            features[:, chosen], is_left[chosen] = numbers.values, ~numbers.numeric
        return np.flatnonzero(is_left)

    def _read_quantities(self, at: int, factor: Factor, decimal: str | None) -> Floats:
        """Read text as the dates, times, amounts or numbers that the feature holds."""
        reading = self.readings.get(at) or ColumnReading("numbers", frozenset())
        missing = reading.missing | self.options.markers(NUMBER_MARKERS) | USUAL_MARKERS
        reading, cells = replace(reading, missing=missing), factor.without(missing).names
        if reading.kind == "numbers":
            factor = factor.renamed(lambda it: str(_TRUTH.get(it.lower(), it)))
            for cell in cells:
                if cell.lower() not in _TRUTH and ((it := amount_in(cell)) is None or it.unit):
                    raise CellError(
                        cell,
                        f"held plain numbers in the training rows, but holds {cell!r:.60}. "
                        "Correct it, or leave the cell empty.",
                    )
            reading = replace(reading, kind="amounts")
        elif reading.kind == "dates" and all(map(_is_day, cells)):
            reading = replace(reading, kind="amounts")
        elif reading.kind == "dates" and np.isnan(dates.date_days(cells, reading.date_order)).any():
            # These dates are spelled in another way, and must settle their own order.
            reading = replace(reading, date_order=dates.date_order(cells, self.options.date_order))
        if reading.kind == "amounts":
            numerals = [it.numeral for it in map(amount_in, cells) if it]
            reading = replace(reading, decimal=decimal or shown_mark(numerals) or reading.decimal)
        return reading.apply(factor)


def are_numbered(names: Sequence[str]) -> bool:
    """Say whether these are the names that pandas gives an array's columns."""
    return all(name == str(position) for position, name in enumerate(names))


def placeholders(count: int) -> tuple[str, ...]:
    """Return the names of the columns of a file without a header."""
    return tuple(f"V{position + 1}" for position in range(count))


def _is_day(cell: str) -> bool:
    return bool(re.fullmatch(PLAIN, cell)) and _FIRST_DAY <= float(cell) <= _LAST_DAY


def _check_stored(reading: ColumnReading, grid: Grid, position: int) -> None:
    """Numbers stand for amounts without their unit, and for dates and times in days."""
    assert grid.stored is not None
    values, meaning = grid.stored[:, position], grid.meanings.get(position)
    if meaning and meaning.kind not in ("numbers", reading.kind):
        raise grid.fault(0, position, f"holds {meaning.kind}, but {reading.kind} in training.")
    if meaning and meaning.kind == "amounts" and meaning.unit not in ("", reading.unit):
        raise grid.fault(0, position, f"is in {meaning.unit}, but in {reading.unit} in training.")
    odd = (values < _FIRST_DAY) | (values > _LAST_DAY)
    if reading.kind == "dates" and not meaning and odd.any():
        raise grid.fault(
            int(odd.argmax()),
            position,
            f"holds dates, but {values[odd][0]:.0f} is none. Write them all as 2024-01-31.",
        )


def _check_percentages(values: Floats, grid: Grid, position: int) -> None:
    """A spreadsheet holds 12% as 0.12."""
    sizes = np.abs(np.nan_to_num(values))
    if not 0 < sizes.max(initial=0) <= 1 or position in grid.meanings:
        return
    if not any("%" in cell for cell in grid.column(position).names):
        value = values[row := int(sizes.argmax())]
        complaint = f"holds percentages, so {value:g} may be {value:g}% or {100 * value:g}%."
        raise grid.fault(row, position, f"{complaint} Write them with their sign.")


def read_names(
    reading: ColumnReading, factor: Factor, grid: Grid, position: int
) -> tuple[Floats, Factor]:
    """Return each row's code, and the names that are none of the known ones.

    Args:
        reading: How the training rows' names were read.
        factor: The new cells.
        grid: The table that they are in.
        position: Their column in it.
    """
    name_of = dict(zip(factor.names, _known_names(reading, factor, grid, position), strict=True))
    if POOLED in reading.categories:
        name_of = {cell: POOLED if name is None else name for cell, name in name_of.items()}
    known = factor.renamed(lambda cell: name_of[cell] or "")
    codes = replace(reading, missing=frozenset(), spellings={}).apply(known)
    meaning = grid.meanings.get(position)
    is_intact = grid.stored is None or meaning or reading.nan_name in factor.names
    if reading.nan_name in reading.categories and not is_intact:
        codes[factor.codes < 0] = reading.categories.index(reading.nan_name)
    return codes, factor.renamed(lambda cell: cell if name_of[cell] is None else "")


def _known_names(
    reading: ColumnReading, factor: Factor, grid: Grid, position: int
) -> Iterator[str | None]:
    """Yield the name that each cell stands for: "" for no value, and None for an unseen one."""
    exact = {name: name for name in reading.categories} | dict(reading.spellings)
    exact |= dict.fromkeys(reading.missing, "")
    are_numbers = grid.column_starts[position] == STORED
    if not are_numbers and all(cell in exact for cell in factor.names):
        yield from map(exact.__getitem__, factor.names)
        return
    alike = defaultdict(set)
    # "NA" is a marker, but "Na" may be sodium.
    spelled = [cell for cell, name in exact.items() if name or _NUMBER.fullmatch(cell)]
    for cell, key in zip(spelled, _keys(spelled, are_numbers), strict=True):
        alike[key].add(exact[cell])
    for cell, key in zip(factor.names, _keys(factor.names, are_numbers), strict=True):
        names = sorted(alike.get(key, ()))
        if are_numbers and len(names) > 1:
            raise CellError(
                cell,
                f"holds the number {cell}, which may be {listed(names)}. Give the file itself, or "
                "read the column as text.",
            )
        if cell in exact:
            yield exact[cell]
        elif cell in USUAL_MARKERS | PANDAS_MARKERS:
            yield ""
        else:
            yield names[0] if len(names) == 1 else None


def _keys(cells: Sequence[str], as_doubles: bool) -> list[Hashable]:
    """Return what is left of each name whatever its type, case, width, spacing or full stop."""
    keys: list[Hashable] = []
    for cell in cells:
        text = " ".join(unicodedata.normalize("NFKC", cell).strip('"').casefold().split())
        text = text.removesuffix(".") or text
        is_number = _NUMBER.fullmatch(text) and (as_doubles or len(text) <= _EXACT_DIGITS)
        keys.append(float(text.replace(",", ".")) if is_number else _TRUTH.get(text, text))
    if dates.are_dates(cells):
        with suppress(CellError):
            days = dates.date_days(cells, dates.date_order(cells, None)).tolist()
            return [key if np.isnan(day) else day for key, day in zip(keys, days, strict=True)]
    return keys
