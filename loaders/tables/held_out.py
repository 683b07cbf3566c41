"""Puts the rows of a test file below those that models learn from."""

from dataclasses import replace

import numpy as np

from dmkb.loaders.tables.grid import Factor, Grid, listed
from dmkb.loaders.tables.reader import Reader
from dmkb.loaders.tables.roles import Reading
from dmkb.loaders.tables.targets import TargetColumn
from dmkb.values.errors import DmkbError
from dmkb.values.table import Table
from dmkb.values.words import counted


def with_test_rows(reading: Reading, grid: Grid, is_nominal: bool) -> Reading:
    """Read `grid` as the table's own rows were read. `is_nominal` says so of their target."""
    table, options, warnings = reading.table, reading.options, list(grid.warnings)
    position = grid.position(reading.target, "that holds the target, which test rows need")
    target = TargetColumn(grid, position, is_nominal, options)
    if table.class_names:
        classes = target.classes()
        rows = np.flatnonzero(classes.codes >= 0)
    else:
        numbers = target.quantities(f"{grid.source}: the target {target.name!r}")
        rows = np.flatnonzero(~np.isnan(numbers))
    if not len(rows):
        raise DmkbError(f"{grid.source} has no row with a target.")
    if dropped := len(grid.lines) - len(rows):
        warnings.append(f"Left out {counted(dropped, 'row')} of {grid.source} without a target.")
    if table.class_names:
        table = _with_classes(table, classes.only(rows), grid.source, warnings)
    else:
        table = replace(table, labels=np.append(table.labels, numbers[rows]))
    reader = Reader.of(reading.table, reading.readings, options)
    read = reader.read_checked(grid.only_rows(rows), options.decimal)
    split, count = table.split, len(rows)
    if split.groups is not None:
        alone = split.groups.max() + 1 + np.arange(count)
        split = replace(split, groups=np.append(split.groups, alone))
    if split.times is not None:
        split = replace(split, times=np.append(split.times, [split.times.max() + 1] * count))
    split = replace(split, is_test=np.arange(len(table.labels)) >= len(table.features))
    table = replace(table, features=np.vstack([table.features, read.features]), split=split)
    note = f"The last {counted(count, 'row')} came from {grid.source}, and only they are held out."
    return replace(
        reading,
        table=table,
        notes=(*reading.notes, note),
        warnings=(*reading.warnings, *warnings),
    )


def _with_classes(table: Table, classes: Factor, source: str, warnings: list[str]) -> Table:
    known = table.class_names
    unseen = [name for name in classes.names if name not in known]
    if len(unseen) == len(classes.names):
        raise DmkbError(
            f"{source} has the classes {listed(unseen)}, but the training rows have "
            f"{listed(known)}. Spell them alike."
        )
    if unseen:
        warnings.append(
            f"No training row has the class {listed(unseen)} of {source}, so every model gets "
            "those rows wrong."
        )
    both = Factor.of(np.append(table.labels, classes.codes + len(known)), known + classes.names)
    return replace(table, labels=both.codes, class_names=both.names)
