"""Gives each column the role that the options state, and makes the table."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dmkb.loaders.tables.columns import ColumnReading, check_markers, name_markers, spelled_alike
from dmkb.loaders.tables.features import POOLED, Features, read_features
from dmkb.loaders.tables.grid import Factor, Grid, listed
from dmkb.loaders.tables.header import TARGET_NAMES
from dmkb.loaders.tables.label_files import Labels
from dmkb.loaders.tables.quality_checks import quality_warnings
from dmkb.loaders.tables.targets import TargetColumn, check_classes, class_warnings
from dmkb.validation.columns import Column, names_an_identifier
from dmkb.validation.copies import copy_groups
from dmkb.validation.times import sorts_by_time, time_codes
from dmkb.values.arrays import Flags, Floats, Integers
from dmkb.values.errors import DmkbError, warn
from dmkb.values.options import option
from dmkb.values.read_options import DEFAULTS, NONE, ReadOptions, names_in
from dmkb.values.table import Split, Table
from dmkb.values.task import REGRESSION, Task
from dmkb.values.words import counted

# Identifiers, subjects and times are looked for in a wide table's first and last columns, and in
# so many of the others that hold text or are named like an identifier.
_FIRST_COLUMNS, _LAST_COLUMNS, _OTHER_COLUMNS = 60, 10, 60
# Larger whole numbers do not all have a double of their own.
_EXACT_INTEGERS = 2**53

_LAST_COLUMN = "the last column"

# A column, and the grid that has it.
Place = tuple[Grid, int]


@dataclass(frozen=True)
class Reading:
    table: Table
    target: str
    # Why that column: "as asked", "by its name", "the last column" or "given as y".
    target_reason: str
    # How many rows had no target.
    dropped_rows: int = 0
    warnings: tuple[str, ...] = ()
    # By position in the table, how the features that are no plain numbers were read.
    readings: Mapping[int, ColumnReading] = field(default_factory=dict)
    # For a sample: the IRI of the whole table, and its number of rows.
    sample_of: str | None = None
    full_rows: int | None = None
    # The options with what was inferred filled in. They give this table without any inference.
    options: ReadOptions = DEFAULTS
    # What was decided and why, in sentences.
    notes: tuple[str, ...] = ()
    # Those of them that tell of a column that was left out unasked.
    identifier_notes: tuple[str, ...] = ()
    # Whether the data showed groups, copies or a time that the user had not named.
    is_split_inferred: bool = False

    @property
    def task(self) -> Task:
        return self.table.task

    def warn(self, name: str | None = None) -> None:
        """Issue the warnings, which reading only collects."""
        for warning in self.warnings:
            warn(f"{name}: {warning}" if name else warning)

    def __str__(self) -> str:
        rows, features = self.table.features.shape
        drawn = f" drawn from {self.full_rows:,}" if self.full_rows else ""
        classes = len(self.table.class_names)
        return (
            f"{rows:,} rows{drawn}, {features:,} features, "
            f"{f'{classes} classes' if classes else 'regression'}. "
            f"The target is {self.target!r} ({self.target_reason})."
        ) + "".join(f"\n  {note}" for note in self.notes)


class Roles:
    """Which columns are the target, the groups, the time and the features."""

    def __init__(
        self, grid: Grid, labels: Labels | None, options: ReadOptions, reason: str | None
    ) -> None:
        self._grid, self._labels, self.options, self._given = grid, labels, options, reason
        self._target_grid = labels.grid if labels else grid
        # The features last read, with their rows and columns.
        self._last: list[tuple[Integers, Integers, Features]] = []
        self._ignored = {self._locate(name, "to ignore") for name in options.ignore}
        self._nominal = {self._locate(name, "to read as nominal") for name in options.nominal}
        self._kept = {self._locate(name, "to keep") for name in options.keep}
        self._groups = self._split_columns(options.groups, "of groups")
        self._times = self._split_columns(options.time, "of times")
        self._keys = {(grid, position) for position in range(grid.index_width)}
        if labels and labels.key is not None and labels.data_key is not None:
            self._keys |= {(grid, labels.data_key), (labels.grid, labels.key)}
        asked = {*self._ignored, *self._groups, *self._times}
        self._unused = self._ignored | self._keys | ({*self._groups} - {*self._times, *self._kept})
        # What a GEO series says of each sample.
        self._metadata = grid.names[1 : grid.index_width] if grid.unit == "column" else []
        if self._metadata and not (labels or options.target):
            raise DmkbError(
                f"{grid.source} gives each sample's {listed(self._metadata, 20)}. "
                f"Name the one that holds the classes with {option('target')}, "
                f"or their file with {option('labels')}."
            )
        taken = _within(self._target_grid, asked | self._keys | self._kept)
        self._target, chosen = _choose_target(self._target_grid, options.target, taken)
        self._reason = reason or chosen
        self.is_target_guessed = self._reason == _LAST_COLUMN
        nominal = self._target_grid.declared | _within(self._target_grid, self._nominal)
        self.target = TargetColumn(
            self._target_grid, self._target, self._target in nominal, options
        )
        if (self._target_grid, self._target) in asked:
            raise DmkbError(
                f"The target {self.target.name!r} cannot also be ignored, or hold the groups or "
                "the time."
            )
        self._unused.add((self._target_grid, self._target))

    def with_options(self, options: ReadOptions) -> Roles:
        """Return other roles for the same cells, which do not read the same features again."""
        roles = Roles(self._grid, self._labels, options, self._given)
        roles._last = self._last
        return roles

    @property
    def kept_names(self) -> list[str]:
        return [owner.names[position] for owner, position in (*self._kept, *self._times)]

    def read(self) -> Reading:
        target, options = self.target, self.options
        self._feature_columns()
        described = f"{self._grid.source}: the target {target.name!r} ({self._reason})"
        if options.task != REGRESSION.name:
            every = self._of_samples(target.grid, target.classes())
            classes = every.only(np.flatnonzero(every.codes >= 0))
            are_classes = target.is_nominal or options.task is not None
            check_classes(classes, described, are_classes, self._advice())
            told = () if target.is_nominal else tuple(class_warnings(classes, target.name, options))
            return self._read(every.codes >= 0, classes.codes, classes.names, told)
        if (target.grid, target.position) in self._nominal:
            raise DmkbError(f"The target {target.name!r} cannot be nominal in a regression.")
        numbers = self._numbers_of_samples(target.grid, target.quantities(described))
        is_known = ~np.isnan(numbers)
        if len(np.unique(numbers[is_known])) < 2:
            raise DmkbError(f"{described} has fewer than two distinct numbers. {self._advice()}")
        return self._read(is_known, numbers[is_known], (), ())

    def _read(
        self, is_known: Flags, labels: NDArray[Any], classes: tuple[str, ...], told: tuple[str, ...]
    ) -> Reading:
        grid, options, name = self._grid, self.options, self.target.name
        rows = np.flatnonzero(is_known)
        features = self._features(rows)
        groups, group_warnings = self._read_groups(rows)
        times, time_warnings = self._read_times(rows)
        split = Split(groups, times, None, _title(self._groups), _title(self._times))
        dates = tuple(sorted(at for at, it in features.readings.items() if it.kind == "dates"))
        table = Table(
            features.values, labels, features.names, classes, features.categories, split, dates
        )
        if options.copies is not None:
            groups = copy_groups(table, options.copies, groups)
            table = replace(table, split=replace(split, groups=groups))
        found = (
            *grid.warnings,
            *self._duplicate_name_warnings(),
            *self._dropped_row_warnings(np.flatnonzero(~is_known)),
            *told,
            *group_warnings,
            *time_warnings,
            *features.warnings,
            *quality_warnings(table, name),
        )
        dropped = len(grid.lines) - len(rows)
        return Reading(
            table, name, self._reason, dropped, found, features.readings, options=options
        )

    def _features(self, rows: Integers) -> Features:
        columns = self._feature_columns()
        for last_rows, last_columns, features in self._last:
            if np.array_equal(rows, last_rows) and np.array_equal(columns, last_columns):
                return features
        nominal = _within(self._grid, self._nominal)
        features = read_features(self._grid.only_rows(rows), columns, nominal, self.options)
        self._last[:] = [(rows, columns, features)]
        return features

    def suspect_columns(self, reading: Reading) -> list[Column]:
        """Return the columns of the last reading that may be identifiers, subjects or times."""
        grid, table, (rows, places, _) = self._grid, reading.table, self._last[0]
        every = range(0 if self.options.samples_in_columns else len(places))
        others = [
            at
            for at in every[_FIRST_COLUMNS:-_LAST_COLUMNS]
            if at in reading.readings or names_an_identifier(table.feature_names[at])
        ]
        columns = []
        for at in sorted(
            {*every[:_FIRST_COLUMNS], *others[:_OTHER_COLUMNS], *every[-_LAST_COLUMNS:]}
        ):
            values, names = table.features[:, at].copy(), table.categories.get(at, ())
            column = Column(table.feature_names[at], values, names, at in table.dates)
            if POOLED in names or (column.is_whole and (np.abs(values) >= _EXACT_INTEGERS).any()):
                column = self._column((grid, int(places[at])), rows)
            columns.append(replace(column, position=at))
        unused = {*self._ignored, *self._keys}
        if self._labels:
            unused |= {(self._target_grid, at) for at in range(len(self._target_grid.header))}
        unused -= {*self._groups, (self._target_grid, self._target)}
        # An option could not name a column of the labels whose name the data has too.
        named = [it for it in unused if self._locate(it[0].names[it[1]], "") == it]
        named.sort(key=lambda it: (it[0] is not grid, it[1]))
        return [self._column(it, rows) for it in named[:_OTHER_COLUMNS]] + columns

    def _column(self, place: Place, rows: Integers, *, is_asked: bool = False) -> Column:
        """Read one column as numbers or dates if it can be, and otherwise with all its names."""
        owner, position = place
        name, nominal = owner.names[position], _within(owner, self._nominal)
        try:
            read = read_features(owner, np.array([position]), nominal, self.options)
        except DmkbError:  # It may have been ignored for that very reason.
            if is_asked:
                raise
        else:
            values, reading = (
                self._numbers_of_samples(owner, read.values[:, 0]),
                read.readings.get(0),
            )
            if not read.categories and (is_asked or not (np.abs(values) >= _EXACT_INTEGERS).any()):
                return Column(name, values[rows], (), bool(reading and reading.kind == "dates"))
        factor = owner.column(position).without(name_markers(owner, position, self.options))
        factor = self._of_samples(owner, factor).only(rows)
        return Column(name, np.where(factor.codes < 0, np.nan, factor.codes), factor.names)

    def _split_columns(self, names: str | tuple[str, ...] | None, purpose: str) -> list[Place]:
        known = (*self._grid.names, *self._target_grid.names)
        if isinstance(names, str) and names.lower() == NONE and names not in known:
            return []
        return [self._locate(name, purpose) for name in names_in(names)]

    def _read_times(self, rows: Integers) -> tuple[Integers | None, list[str]]:
        if not self._times:
            return None, []
        columns = [self._column(it, rows, is_asked=True) for it in self._times]
        source, title = self._grid.source, _title(self._times)
        for column in columns:
            if not sorts_by_time(column.names):
                raise DmkbError(
                    f"{source}: column {column.name!r} holds {listed(column.names, 2)}, which have "
                    "no order in time. Write them as numbers, or as dates such as 2024-01-31."
                )
        times = time_codes(columns)
        if times.max() == 0:
            raise DmkbError(f"{source}: folds need two times or more in column {title!r}.")
        undated = np.isnan(np.sum([it.values for it in columns], axis=0)).sum()
        warning = f"{title!r} has no value in {undated:,} of the rows. They count as the earliest."
        return times, [warning] if undated else []

    def _duplicate_name_warnings(self) -> Iterator[str]:
        header, names = self._target_grid.header, self._target_grid.names
        name = header[self._target]
        others = [names[j] for j, known in enumerate(header) if known == name and j != self._target]
        if others and name and not self.options.target:
            yield (
                f"Several columns are called {name!r}, and the target is {names[self._target]!r}. "
                f"The others go by {listed(others)}, for {option('target')} and {option('ignore')}."
            )

    def _advice(self) -> str:
        """Say where else the classes may be."""
        target, labels = option("target"), option("labels")
        advice = f"Name the column to predict with {target}."
        if self._metadata and not self._labels:
            return f"{advice} The samples have {listed(self._metadata, 20)}."
        if self._labels or self.options.target:
            return advice
        if self.options.samples_in_columns:
            return (
                f"Name the row that holds the classes with {target}, or their file with {labels}."
            )
        switch = option("samples_in_columns", True)
        return f"{advice} If each column is a sample, pass {switch} and {labels}."

    def _locate(self, name: str, purpose: str) -> Place:
        if self._grid.find(name) is None and (position := self._target_grid.find(name)) is not None:
            return self._target_grid, position
        return self._grid, self._grid.position(name, purpose)

    def _of_samples(self, owner: Grid, factor: Factor) -> Factor:
        """Put a column of the labels file in the order of the samples."""
        if self._labels is None or owner is self._grid:
            return factor
        return Factor(np.append(factor.codes, -1)[self._labels.rows], factor.names)

    def _numbers_of_samples(self, owner: Grid, numbers: Floats) -> Floats:
        if self._labels is None or owner is self._grid:
            return numbers
        return np.append(numbers, np.nan)[self._labels.rows]

    def _feature_columns(self) -> Integers:
        grid = self._grid
        columns = np.delete(np.arange(len(grid.header)), list(_within(grid, self._unused)))
        if not len(columns):
            separator = option("separator")
            advice = f" If its columns were not told apart, name the separator with {separator}."
            is_one_field = len(grid.header) == 1 and grid.unit == "line"
            raise DmkbError(f"{grid.source} has no features.{advice if is_one_field else ''}")
        return columns

    def _read_groups(self, rows: Integers) -> tuple[Integers | None, list[str]]:
        if not self._groups:
            return None, []
        parts = np.column_stack([self._group_names(it).only(rows).codes for it in self._groups])
        is_alone = (parts < 0).any(axis=1)
        codes, alone = np.empty(len(rows), dtype=np.int64), np.flatnonzero(is_alone)
        named, codes[~is_alone] = np.unique(parts[~is_alone], axis=0, return_inverse=True)
        codes[alone] = len(named) + np.arange(len(alone))
        (owner, position), name = self._groups[0], _title(self._groups)
        if not len(named) or codes.max() == 0:
            raise DmkbError(f"{owner.source}: folds need two groups or more in column {name!r}.")
        warning = (
            f"{name!r} has no value in {len(alone):,} of the rows. Each is a group of its own."
        )
        markers = self._markers(owner, position, rows[parts[:, 0] < 0])
        return codes, [warning + markers] if len(alone) else []

    def _group_names(self, place: Place) -> Factor:
        owner, position = place
        written, markers = owner.column(position), name_markers(owner, position, self.options)
        with owner.locating(position):
            check_markers(written, markers - set(self.options.missing))
        are_names = position in owner.declared or place in self._nominal
        return self._of_samples(owner, spelled_alike(written.without(markers), are_names=are_names))

    def _dropped_row_warnings(self, rows: Integers) -> Iterator[str]:
        if lines := self._grid.lines[rows].tolist():
            where = f"{self._grid.unit}{'s' * (len(rows) > 1)} {listed(lines)}"
            dropped = f"Left out {counted(len(rows), 'row')} without a target ({where})."
            yield dropped + self._markers(self._target_grid, self._target, rows)

    def _markers(self, owner: Grid, position: int, rows: Integers) -> str:
        """Count the words that were taken for a missing value in these rows, unasked."""
        factor = self._of_samples(owner, owner.column(position)).only(rows)
        return "".join(
            f" {word!r} stands in {count:,} of them. If it is a value, pass "
            f"{option('not_missing', word)}."
            for word, count in zip(factor.names, factor.counts, strict=True)
            if word not in self.options.missing
        )


def _title(columns: list[Place]) -> str | None:
    return " + ".join(owner.names[position] for owner, position in columns) or None


def _within(grid: Grid, columns: set[Place]) -> set[int]:
    return {position for owner, position in columns if owner is grid}


def _choose_target(grid: Grid, name: str | None, taken: Collection[int]) -> tuple[int, str]:
    """Return the target's position, which is none of those `taken`, and the reason for it."""
    if name is not None:
        return grid.position(name, "to take as the target"), "as asked"
    free = {known.casefold(): j for j, known in enumerate(grid.names) if j not in taken}
    if not free:
        raise DmkbError(f"{grid.source} has no column left to take as the target.")
    if usual := [free[known] for known in TARGET_NAMES if known in free]:
        return usual[0], "by its name"
    return max(free.values()), _LAST_COLUMN
