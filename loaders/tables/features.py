"""Decides what each column holds (numbers, dates or names) and makes the feature matrix."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dmkb.loaders.tables import dates
from dmkb.loaders.tables.columns import (
    ColumnReading,
    check_markers,
    name_markers,
    spellings,
)
from dmkb.loaders.tables.grid import STORED, Factor, Grid, Meaning, listed, probe
from dmkb.loaders.tables.numerals import (
    NUMBER_MARKERS,
    PANDAS_MARKERS,
    USUAL_MARKERS,
    amount_in,
    decimal_mark,
    is_numeral,
    matches,
    numbers_in,
    respelled,
)
from dmkb.values import limits
from dmkb.values.arrays import Flags, Floats, Integers
from dmkb.values.options import option
from dmkb.values.read_options import ReadOptions

# Stands for the rare values of a column that has too many.
POOLED = "(other)"
# A column with no more distinct numbers than this may be a scale such as 2, 3, 4, "5 or more".
_FEW_NUMBERS = 10
# Wider tables, such as those of genes, hold measurements and no codes.
_MOST_CODED_COLUMNS = 2_000
# A fraction, a time or a month, in a form that cannot be read.
_QUANTITY = re.compile(r"(?:\W{0,3}|np\.float\d+\()[-+]?(?:\d+[.,:]\d|\d{4}-\d\d\b)")
# Squares of larger numbers overflow. Programs write the largest double for infinity.
_LARGEST = 1e150

# Each takes the columns' names, the options that name them, and an example from the first.
_WARNINGS = {
    "infinite": "Infinite values count as missing, in {columns}.",
    "unit": "Numbers were read without their unit ({example}) in {columns}. "
    "To keep such values as names, pass {nominal}.",
    "negative": "Values like {example} were read as negative numbers in {columns}.",
    "unread": "Values like {example} cannot be read as numbers or dates, so they count as names "
    "in {columns}. Write them as plain numbers, or pass {nominal} if that is right.",
    "text row": "There is text ({example}) in the row of {columns}, so it counts as a nominal "
    "feature. Pass {nominal} if that is right, or leave it out with {ignore}.",
    "mixed": "Numbers are mixed with text ({example}) in {columns}, so the values count as "
    "names. Pass {nominal} if that is right, or name the text with {missing}.",
    "pooled": "There are too many distinct values in {columns}, as in identifiers or free "
    f"text, so the rare ones count as one, {POOLED!r}. Leave such a column out with {{ignore}}.",
    "respelled": "Spellings like {example} count as one number in {columns}. "
    "If they are different codes, pass {nominal}.",
}


@dataclass
class Features:
    values: Floats
    names: tuple[str, ...]
    # By position, how the features that are no plain numbers were read.
    readings: dict[int, ColumnReading] = field(default_factory=dict)
    # For each word that was taken for a missing value unasked, its number of cells by column.
    missing: defaultdict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    # For each kind of warning, the columns that earn it, each with an example.
    flagged: defaultdict[str, dict[str, str]] = field(default_factory=lambda: defaultdict(dict))

    @property
    def categories(self) -> dict[int, tuple[str, ...]]:
        return {index: it.categories for index, it in self.readings.items() if it.categories}

    @property
    def warnings(self) -> list[str]:
        missing = [
            f"{word!r} was taken for a missing value in {cells.total():,} of the cells, in "
            f"{listed(list(cells))}. If it is a value, pass {option('not_missing', word)}, "
            f"and {option('nominal')} for a column of numbers."
            for word, cells in sorted(self.missing.items())
        ]
        return missing + [
            _WARNINGS[kind].format(
                columns=listed(list(examples)),
                example=next(iter(examples.values())),
                nominal=option("nominal", list(examples)[:5]),
                ignore=option("ignore", list(examples)[:5]),
                missing=option("missing"),
            )
            for kind, examples in self.flagged.items()
        ]

    def flag(self, kind: str, column: str, *examples: str) -> None:
        self.flagged[kind].setdefault(column, listed(examples))


def read_features(
    grid: Grid, columns: Integers, nominal: set[int], options: ReadOptions
) -> Features:
    """Read `columns`, of which those in `nominal` hold names whatever they look like."""
    is_open = ~np.isin(columns, list(nominal | grid.declared))
    markers = options.markers(NUMBER_MARKERS)
    values, numeric, marks = numbers_in(grid, columns[is_open], markers, options.decimal)
    is_numeric = is_open.copy()
    is_numeric[is_open] = numeric
    if not is_open.all():
        values, numbers = np.empty((len(grid.lines), len(columns))), values
        values[:, is_open] = numbers
    features = Features(values, tuple(grid.names[position] for position in columns.tolist()))
    is_text = grid.column_starts[columns] != STORED
    at = np.flatnonzero(is_open).tolist()
    meanings = {at[index]: Meaning("numbers", decimal=mark) for index, mark in marks.items()}
    for index in np.flatnonzero(is_numeric & ~is_text).tolist():
        if (meaning := grid.meanings.get(columns[index])) and meaning.kind != "names":
            meanings[index] = meaning
    for index, meaning in meanings.items():
        features.readings[index] = ColumnReading(missing=markers, **meaning._asdict())
    _count_missing(features, grid, columns, is_text & is_numeric, options)
    # A word that marks the gaps among numbers does so among names too.
    known = {*features.missing, *options.missing}
    others = np.flatnonzero(~is_numeric)
    for index, factor in zip(others.tolist(), grid.factors(columns[others]), strict=True):
        inference = _TypeInference(grid, int(columns[index]), factor, options, features)
        with grid.locating(inference.position):
            reading = inference.as_numbers() if is_open[index] else None
            features.readings[index] = reading or inference.as_names(known, not is_open[index])
            values[:, index] = features.readings[index].apply(factor)
    _count_missing(features, grid, columns, ~is_numeric, options)
    if len(columns) <= _MOST_CODED_COLUMNS:
        is_bare = is_text & is_numeric & ~np.isin(columns, list(grid.measured))
        _check_spellings(features, grid, columns, is_bare, options)
    infinite = are_infinite(values)
    for index in np.flatnonzero(infinite.any(axis=0)).tolist():
        features.flag("infinite", features.names[index])
    values[infinite] = np.nan
    return features


def are_infinite(values: Floats) -> Flags:
    return (values > _LARGEST) | (values < -_LARGEST)


def _count_missing(
    features: Features, grid: Grid, columns: Integers, chosen: Flags, options: ReadOptions
) -> None:
    unasked = sorted(NUMBER_MARKERS - {"", *options.missing})
    indices = np.flatnonzero(chosen & np.isnan(features.values).any(axis=0))
    for batch in grid.batches(len(indices)):
        at, rows = np.nonzero(np.isnan(features.values[:, indices[batch]]).T)
        owners = indices[batch][at]
        cells = grid.cells.take(grid.row_starts[rows] + grid.column_starts[columns[owners]])
        found = pc.index_in(cells, pa.array(unasked, cells.type)).fill_null(-1).to_numpy()
        for marker in np.unique(found[found >= 0]):
            for index, count in zip(
                *np.unique(owners[found == marker], return_counts=True), strict=True
            ):
                features.missing[unasked[marker]][features.names[index]] = int(count)


def _check_spellings(
    features: Features, grid: Grid, columns: Integers, chosen: Flags, options: ReadOptions
) -> None:
    for index in np.flatnonzero(chosen).tolist():
        name, position = features.names[index], int(columns[index])
        cells = grid.text(columns[[index]])
        for rows in respelled(features.values[:, index], pc.binary_length(cells).to_numpy()):
            short, long = (cells[row].as_py() for row in rows)
            # Versions and sections count on from 1.9 to 1.10, and have no 1.05 or -1.5.
            are_codes = (short.isdigit() and long.isdigit()) or (
                (short[-2:], long[-3:]) == (".1", ".10")
                and not matches(cells, r"-\d.*|.*\.0[1-9].*").any()
            )
            if are_codes and options.decimal != ".":
                raise grid.fault(
                    rows[1],
                    position,
                    f"holds both {long!r} and {short!r}. Pass {option('nominal', name)} if they "
                    f"are different codes, or {option('decimal', '.')} if they are one number.",
                )
            if (
                are_codes
                or "e" in (short + long).lower()
                or ("." in short and long.startswith(short))
            ):
                features.flag("respelled", name, short, long)


@dataclass
class _TypeInference:
    """Decides how to read a column that does not hold plain numbers alone."""

    grid: Grid
    position: int
    factor: Factor
    options: ReadOptions
    features: Features

    def as_numbers(self) -> ColumnReading | None:
        """Read dates, times or amounts. Return None if the values are names."""
        missing = self.options.markers(NUMBER_MARKERS)
        # NA may be a region in one column, and still mark the gaps in another's measurements.
        if len(self.factor.names) > _FEW_NUMBERS + len(self.options.not_missing):
            missing |= USUAL_MARKERS
        factor = self.factor.without(missing)
        cells, some = factor.names, probe(factor.names)
        if dates.are_dates(cells):
            order = dates.date_order(cells, self.options.date_order)
            return ColumnReading("dates", missing, date_order=order)
        if dates.are_times(cells):
            return ColumnReading("times", missing, unit=dates.short_time_unit(cells))
        if any(map(amount_in, some)):
            if reading := self._as_amounts(factor, missing):
                return reading
            self._check_mixture(factor)
        elif len(cells) > _FEW_NUMBERS and all(map(_QUANTITY.match, some)):
            self._flag("unread", some[0])
        elif self.grid.unit == "column" and some:
            self._flag("text row", some[0])
        return None

    def as_names(self, known_markers: set[str], are_names: bool) -> ColumnReading:
        missing = name_markers(self.grid, self.position, self.options)
        check_markers(self.factor, missing - known_markers)
        factor = self.factor.without(missing)
        named = spellings(factor.names, are_names=are_names)
        factor = factor.renamed(named.__getitem__)
        # Many algorithms make a column of each value, so their number is bounded.
        if len(factor.names) > limits.MAX_CATEGORIES:
            self._flag("pooled", "")
            least = np.sort(factor.counts)[-limits.MAX_CATEGORIES]
            common = {factor.names[code] for code in np.flatnonzero(factor.counts > least)}
            named = {cell: name if name in common else POOLED for cell, name in named.items()}
        changed = {cell: name for cell, name in named.items() if cell != name}
        categories = tuple(sorted(set(named.values())))
        return ColumnReading(
            "names",
            missing,
            categories=categories,
            spellings=changed,
            nan_name=self._nan_name(factor),
        )

    def _nan_name(self, factor: Factor) -> str:
        if self.grid.stored is not None:
            return self.grid.meanings.get(self.position, Meaning("names")).nan_name
        counts = {"": len(factor.codes) - factor.counts.sum()}
        for name in sorted(PANDAS_MARKERS.intersection(factor.names)):
            counts[name] = factor.counts[factor.names.index(name)]
        return max(counts, key=counts.__getitem__)

    def _as_amounts(self, factor: Factor, missing: frozenset[str]) -> ColumnReading | None:
        amounts = list(filter(None, map(amount_in, factor.names)))
        units = {amount.unit for amount in amounts} - {""}
        if len(amounts) < len(factor.names) or len(units) > 1 or any(it.is_bound for it in amounts):
            return None
        if unit := "".join(units):
            is_bare = np.array([not amount.unit for amount in amounts])
            # Beside 40%, a bare 0.4 may mean either.
            is_ambiguous = unit == "%" and any(not it.unit and it.numeral != "0" for it in amounts)
            if is_ambiguous or factor.counts[is_bare].sum() >= factor.counts.sum() / 2:
                return None
            self._flag("unit", unit)
        elif negative := [name for name in factor.names if not is_numeral(name)]:
            self._flag("negative", negative[0])
        numerals = {cell: it.numeral for cell, it in zip(factor.names, amounts, strict=True)}
        decimal = self.options.decimal or decimal_mark(numerals)
        return ColumnReading("amounts", missing, unit, decimal)

    def _check_mixture(self, factor: Factor) -> None:
        """A numeric column must not turn nominal in silence."""
        is_number = np.array([is_numeral(name) for name in factor.names])
        is_measure = np.array([amount_in(name) is not None for name in factor.names])
        share = factor.counts[is_number].sum() / factor.counts.sum()
        row = factor.first_row(~is_number)
        stray = factor.names[factor.codes[row]]
        if share >= 0.9 and is_number.sum() > _FEW_NUMBERS:
            name = self.grid.names[self.position]
            on_top = row == 0 and self.grid.unit != "column" and self.grid.stored is None
            header = (
                f" If this is the header, pass {option('header_line', int(self.grid.lines[0]))}."
            )
            raise self.grid.fault(
                row,
                self.position,
                f"holds numbers, but also {stray!r:.60}. Correct it, or pass "
                f"{option('missing', stray[:60])} if it stands for a missing value, "
                f"{option('nominal', name)} if the values are names, "
                f"or {option('ignore', name)}.{header if on_top else ''}",
            )
        many = is_measure.sum() > _FEW_NUMBERS or is_number.sum() > 1
        if share >= 0.5 or is_number.sum() > _FEW_NUMBERS or (many and is_measure.mean() > 0.5):
            self._flag("mixed", stray)

    def _flag(self, kind: str, example: str) -> None:
        self.features.flag(kind, self.grid.names[self.position], example)
