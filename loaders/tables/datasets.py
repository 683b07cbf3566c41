"""Reads a dataset, from a file or from memory, into the table that everything else works on.

`formats` or `frames` first gives a `Grid` of cells. `roles` then picks the target and the groups,
and `features` turns the other columns into numbers. `inference` settles what the options leave
open.
"""

import os
import re
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from dmkb.loaders.tables.formats import read_grid
from dmkb.loaders.tables.frames import aligned, as_frame, grid_of_classes, grid_with_index
from dmkb.loaders.tables.gene_tables import transposed
from dmkb.loaders.tables.grid import Grid
from dmkb.loaders.tables.held_out import with_test_rows
from dmkb.loaders.tables.inference import read_inferring
from dmkb.loaders.tables.label_files import Labels, match_labels
from dmkb.loaders.tables.roles import Reading, Roles
from dmkb.loaders.tables.sampling import sample
from dmkb.values.errors import DmkbError
from dmkb.values.options import option
from dmkb.values.read_options import DEFAULTS, ReadOptions

__all__ = ["ReadOptions", "Reading", "read_data", "read_dataset"]

_TOTAL = re.compile(r"(?i)(grand )?(totals?|sum|average|mean|median):?")
# A row of totals says so in one of its first cells.
_TOTAL_COLUMNS = 5


def read_dataset(
    path: str | os.PathLike[str], options: ReadOptions = DEFAULTS, *, infer: bool = True
) -> Reading:
    """Read a CSV, TSV, ARFF, Parquet or Excel file.

    Args:
        path: The file, which may be compressed.
        options: What the user said about it.
        infer: Whether to work out the task, the split and the identifiers where `options` leave
            them open. Without it, the target holds classes, and rows are independent.
    """
    reading = _read(read_grid(path, options), options, infer)
    # Arrow and the C library would each keep the memory of the cells, twice that of the table.
    pa.default_memory_pool().release_unused()
    pa.system_memory_pool().release_unused()
    return reading


def read_data(
    X: Any, y: Any = None, options: ReadOptions = DEFAULTS, *, infer: bool = True
) -> Reading:
    """Read data that is in memory.

    Args:
        X: A DataFrame, an array, a sparse matrix or a list of rows.
        y: The classes, or the name of the column that holds them.
        options: What the user said about the data.
        infer: As for `read_dataset`.

    >>> print(read_data([[1.5, "red"], [2.5, "blue"]], ["yes", "no"]))
    2 rows, 2 features, 2 classes. The target is 'y' (given as y).
    """
    frame = as_frame(X)
    # An array has no column that names its features.
    is_bare = options.samples_in_columns and isinstance(frame.columns, pd.RangeIndex)
    grid = grid_with_index(frame, "The data", always=is_bare)
    if isinstance(X, np.ndarray | list):  # Their columns have no types of their own.
        grid = replace(grid, declared=frozenset())
    if y is None or isinstance(y, str):
        return _read(grid, options if y is None else replace(options, target=y), infer)
    if options.target or options.labels:
        raise DmkbError("Give the classes once: as y, as the target column or as a labels file.")
    if isinstance(X, pd.DataFrame | pd.Series) and isinstance(y, pd.DataFrame | pd.Series):
        y = aligned(y, frame.columns if options.samples_in_columns else frame.index)
    return _read(grid, options, infer, grid_of_classes(y))


def _read(grid: Grid, options: ReadOptions, infer: bool, given: Grid | None = None) -> Reading:
    if not len(grid.lines) or not len(grid.header):
        raise DmkbError(f"{grid.source} has no rows of data.")
    grid = without_totals(grid)
    asked = options
    if options.samples_in_columns or grid.index_height:
        grid, ignore = transposed(grid, options.ignore)
        options = replace(options, ignore=ignore, samples_in_columns=True)
    labels = match_labels(grid, options.labels, options) if options.labels else None
    if given is not None:
        if len(given.lines) != len(grid.lines):
            raise DmkbError(f"X has {len(grid.lines):,} rows, but y has {len(given.lines):,}.")
        labels = Labels(given, np.arange(len(given.lines)))
    roles = Roles(grid, labels, options, "given as y" if given else None)
    reading = read_inferring(roles) if infer and options.infer else roles.read()
    if options.samples_in_columns:
        turned = asked.samples_in_columns
        settled = replace(reading.options, ignore=asked.ignore, samples_in_columns=turned)
        reading = replace(reading, options=settled)
    training_rows = len(reading.table.labels)
    if options.test:
        test = _test_grid(options.test, replace(options, target=reading.target, sheet=None))
        reading = with_test_rows(reading, test, roles.target.is_nominal)
    if options.max_rows is None or training_rows <= options.max_rows:
        return reading
    table = reading.table
    drawn = sample(table, options.max_rows, options.sample_seed)
    return replace(reading, table=drawn, sample_of=table.iri, full_rows=len(table.labels))


def _test_grid(path: str, options: ReadOptions) -> Grid:
    if options.labels:
        raise DmkbError(
            f"{option('test')} needs both files to hold their own target, without "
            f"{option('labels')}."
        )
    grid = read_grid(path, options)
    if not len(grid.lines):
        raise DmkbError(f"{grid.source} has no rows of data.")
    grid = without_totals(grid)
    return transposed(grid, ())[0] if options.samples_in_columns else grid


def without_totals(grid: Grid) -> Grid:
    """Drop the last rows if they sum up the others, as in spreadsheets."""
    last = len(grid.lines) - 1
    if grid.stored is not None or grid.declared or not last:
        return grid
    for position in range(min(len(grid.header), _TOTAL_COLUMNS)):
        title = grid.cells[grid.row_starts[last] + grid.column_starts[position]].as_py()
        if _TOTAL.fullmatch(title) and grid.text(np.array([position])).index(title).as_py() == last:
            warning = f"The row {title!r} on {grid.unit} {grid.lines[last]} was left out."
            return without_totals(grid.only_rows(np.arange(last))).warned(warning)
    return grid
