"""Takes a model's training rows and new rows, from a file or from memory."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import chain, pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dmkb.loaders.tables.datasets import Reading, read_data, read_dataset, without_totals
from dmkb.loaders.tables.formats import copy_options, read_grid
from dmkb.loaders.tables.frames import as_frame, grid_of_classes, grid_with_index, was_read
from dmkb.loaders.tables.gene_tables import transposed
from dmkb.loaders.tables.grid import Grid
from dmkb.loaders.tables.parts import read_parts
from dmkb.loaders.tables.reader import Reader, are_numbered, placeholders
from dmkb.values.errors import DmkbError, warn
from dmkb.values.read_options import ReadOptions, names_in

_Parts = Iterator[tuple[Grid, bool]]


def is_path(data: Any) -> bool:
    return isinstance(data, str | os.PathLike)


def training_rows(X: Any, y: Any, options: ReadOptions) -> tuple[Reading, Reader]:
    """Read labelled rows as the options say, without inferring anything more."""
    if isinstance(y, str):
        options, y = replace(options, target=y), None
    if is_path(X):
        if y is not None:
            raise DmkbError("For a file, y names the target's column. A second file is labels=.")
        # A store's copy has only the columns that were used, and says itself how to read them.
        own = replace(copy_options(X) or options, task=options.task)
        found = read_dataset(X, own, infer=False)
    else:
        frame = as_frame(X)
        own = _for_data(options, frame, grid_with_index(frame.iloc[:0], "The data"), y)
        found = read_data(X if isinstance(X, np.ndarray | list) else frame, y, own, infer=False)
    return found, fitted_reader(found, X, y, options)


def fitted_reader(found: Reading, X: Any, y: Any, options: ReadOptions) -> Reader:
    """Keep how X and y were read, and the order of their columns if new rows may go by it."""
    if is_path(X):
        names = {*found.table.feature_names, found.target, *options.columns}
        columns = placeholders(len(names)) if names == set(placeholders(len(names))) else ()
    else:
        header = grid_with_index(as_frame(X).iloc[:0], "The data")
        is_turned = found.options.samples_in_columns
        columns = () if is_turned else tuple(header.names[header.index_width :])
    target = found.target if y is None else options.target or found.target
    return Reader.of(found.table, found.readings, options, columns, target)


def _for_data(options: ReadOptions, frame: pd.DataFrame, header: Grid, y: Any) -> ReadOptions:
    """Leave out what the user has done already, such as taking out the target or a column."""
    given = None if y is None else grid_of_classes(y)
    if given is not None:
        # A table of samples in columns may have one column more, which names the features.
        fits_columns = frame.shape[1] - len(given.lines) in (0, 1)
        is_turned = options.samples_in_columns and fits_columns and not was_read(frame)
        target = None if is_turned else options.target or _own_column(y, frame)
        ignore = options.ignore if target is None else (*options.ignore, target)
        options = replace(
            options, target=None, labels=None, ignore=ignore, samples_in_columns=is_turned
        )
    if options.samples_in_columns or options.labels:
        return options

    def is_there(name: str | None) -> bool:
        return name is not None and header.find(name) is not None

    return replace(
        options,
        ignore=tuple(filter(is_there, options.ignore)),
        nominal=tuple(
            it for it in options.nominal if is_there(it) or (given and it in given.names)
        ),
        groups=tuple(filter(is_there, names_in(options.groups))),
        time=tuple(filter(is_there, names_in(options.time))),
        keep=tuple(filter(is_there, options.keep)),
    )


def _own_column(y: Any, frame: pd.DataFrame) -> str | None:
    """Name the column that y was taken from, if it is still among the features."""
    is_there = isinstance(y, pd.Series) and y.name in frame and y.equals(frame[y.name])
    return str(y.name) if is_there else None


def new_rows(reader: Reader, data: Any) -> Grid:
    """Return cells with a row for each sample, and the training rows' names for their columns."""
    if not is_path(data):
        return _with_rows(_of_data(reader, data))

    def whole(path: Any, options: ReadOptions, *, has_header: bool = False) -> Iterator[Grid]:
        yield read_grid(path, options, has_header=has_header)

    return _with_rows(next(_of_file(reader, data, _layouts(reader.options), whole))[0])


def new_parts(reader: Reader, path: Path, layout: ReadOptions) -> Iterator[tuple[Grid, bool]]:
    """Yield a file's `new_rows` a part at a time, each with whether it is the last.

    `layout` has what the user states of this very file.
    """
    stated = layout.to_json()
    layouts = dict.fromkeys(replace(it, **stated) for it in _layouts(reader.options))
    reader = replace(reader, options=replace(reader.options, **stated))
    parts = _of_file(reader, path, layouts, read_parts)
    first, is_last = next(parts)
    yield _with_rows(first), is_last
    yield from parts


def _with_rows(grid: Grid) -> Grid:
    if not len(grid.lines):
        raise DmkbError(f"{grid.source} has no rows of data.")
    return grid


def _of_data(reader: Reader, data: Any) -> Grid:
    is_row = isinstance(data, pd.Series) and (
        len(reader.feature_names) > 1 or reader.feature_names[0] in data.index
    )
    if is_row or (isinstance(data, Mapping) and not any(map(np.ndim, data.values()))):
        data = pd.DataFrame([dict(data)])
    # Numbers in an array of objects must not be read as text, with its decimal marks.
    frame = as_frame(data).infer_objects()
    grid = grid_with_index(frame, "The data")
    is_bare = are_numbered(grid.names[grid.index_width :])
    if reader.options.samples_in_columns:
        count = len(reader.feature_names)
        if is_bare and (len(frame) == count or frame.shape[1] != count):
            grid = transposed(grid_with_index(frame, "The data", always=True), ())[0]
            is_bare = are_numbered(grid.names[1:])
        elif not is_bare:
            grid = _upright(reader, grid)
    is_strange = not reader.is_named and not _has_any_feature(reader, grid)
    return reader.named(grid) if is_bare or is_strange else grid


def _of_file(
    reader: Reader, path: Any, layouts: Iterable[ReadOptions], read: Callable[..., Iterator[Grid]]
) -> _Parts:
    """Take the first way of reading the file in which it has the features."""
    errors: list[DmkbError] = []
    read_as: list[tuple[Grid, _Parts]] = []
    for options in layouts:
        parts = _tidied(reader, read(path, options, has_header=not options.samples_in_columns))
        try:
            first = next(parts)
        except DmkbError as error:
            errors.append(error)
            continue
        read_as.append((first[0], chain([first], parts)))
        if None not in reader.find(first[0]):
            return read_as[-1][1]
    if near := [parts for grid, parts in read_as if _has_any_feature(reader, grid)]:
        return near[0]
    if not read_as:
        raise errors[0]
    if reader.is_named and reader.options.header_line != 0:
        return read_as[0][1]
    has_no_header = reader.options.header_line == 0 or not are_numbered(reader.columns)
    options = replace(reader.options, header_line=0 if has_no_header else None)
    pairs = pairwise(chain(read(path, options), [None]))
    return ((reader.named(grid), after is None) for grid, after in pairs if grid)


def _tidied(reader: Reader, grids: Iterator[Grid]) -> _Parts:
    grid = _without_dashes(next(grids))
    for following in grids:
        yield grid, False
        grid = following
    yield _upright(reader, _without_sums(reader, grid)), True


def _layouts(options: ReadOptions) -> Iterator[ReadOptions]:
    """A new file may be laid out like the training file, or plainly."""
    plain = ReadOptions(samples_in_columns=options.samples_in_columns)
    # Other encodings take any bytes, so UTF-8 gets the first chance to refuse them.
    usual = replace(options, encoding=None)
    special = options.sheet or options.separator or options.header_line is not None
    yield from dict.fromkeys([usual, options, plain if special else usual])


def _without_dashes(grid: Grid) -> Grid:
    """Drop a line of dashes under the header, which stands for no units."""
    if grid.stored is not None or len(grid.lines) < 2 or not set(_row(grid, 0)) <= {"", "-"}:
        return grid
    return grid.only_rows(np.arange(1, len(grid.lines)))


def _without_sums(reader: Reader, grid: Grid) -> Grid:
    """Drop a spreadsheet's totals, but not a last row whose rating is "average"."""
    shorter = without_totals(grid) if len(grid.lines) else grid
    if len(shorter.lines) == len(grid.lines):
        return grid
    last = _row(grid, -1)
    known = {name for it in reader.readings.values() for name in it.categories}
    is_labelled = (at := grid.find(reader.target)) is not None and last[at].isalpha()
    if is_labelled or known.intersection(last):
        return grid
    for warning in shorter.warnings[len(grid.warnings) :]:
        warn(f"{grid.source}: {warning}")
    return shorter


def _row(grid: Grid, row: int) -> list[str]:
    return list(grid.cells.take(grid.row_starts[row] + grid.column_starts).to_pylist())


def _upright(reader: Reader, grid: Grid) -> Grid:
    is_turned = grid.index_height or reader.options.samples_in_columns
    if not is_turned or None not in reader.find(grid):
        return grid
    return transposed(grid, reader.options.ignore)[0]


def _has_any_feature(reader: Reader, grid: Grid) -> bool:
    return any(position is not None for position in reader.find(grid))
