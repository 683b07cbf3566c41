"""DataFrames and arrays."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import compress
from typing import Any, get_args

import numpy as np
import pandas as pd
import pyarrow as pa

from dmkb.loaders.tables.columns import ColumnReading
from dmkb.loaders.tables.dates import days
from dmkb.loaders.tables.grid import STORED, Grid, Kind, Meaning, batches, check_size, trimmed
from dmkb.loaders.tables.numerals import PLAIN
from dmkb.values.arrays import Floats
from dmkb.values.errors import DmkbError
from dmkb.values.read_options import DATE_ORDERS, DECIMAL_MARKS
from dmkb.values.table import Table

# Larger whole numbers, which are identifiers, do not all have a double of their own.
_EXACT_INTEGERS = 2**53
# The key, in a DataFrame's `attrs`, of what its columns held in their file.
_NOTES = "dmkb"
# By the kind of a dtype.
_MEANINGS = {"M": Meaning("dates"), "m": Meaning("times", unit="hours")}


def as_frame(data: Any) -> pd.DataFrame:
    """Take a DataFrame, an array, a sparse matrix or a list of rows."""
    if isinstance(data, pd.DataFrame):
        return data
    if hasattr(data, "toarray"):
        check_size(data.shape[0], data.shape[1], "The data")
        data = data.toarray()
    if hasattr(data, "to_pandas"):
        return pd.DataFrame(data.to_pandas())
    wanted = "The data must be a DataFrame or an array of rows by features"
    if isinstance(data, np.ndarray) and data.ndim != 2 and not data.dtype.names:
        raise DmkbError(f"{wanted}, but its shape is {data.shape}.")
    try:
        return pd.DataFrame(data, copy=False)
    except (TypeError, ValueError) as error:
        raise DmkbError(f"{wanted}, not {type(data).__name__}: {error}") from error


def grid_with_index(frame: pd.DataFrame, source: str, *, always: bool = False) -> Grid:
    """Make the index the first columns, unless it only counts the rows.

    It is no feature, but it can name the samples, their groups or their classes.
    """
    if frame.index.names == [None] and pd.api.types.is_integer_dtype(frame.index) and not always:
        return grid_of_frame(frame, source)
    index = frame.index.set_names(range(frame.index.nlevels)).to_frame(index=False)
    # An index that is also a column leaves the name to that.
    names = [name if name and name not in frame.columns else "" for name in frame.index.names]
    whole = pd.concat([index.set_axis(names, axis=1), frame.reset_index(drop=True)], axis=1)
    whole.attrs = frame.attrs
    return replace(grid_of_frame(whole, source), index_width=len(names))


def grid_of_frame(frame: pd.DataFrame, source: str) -> Grid:
    height, width = frame.shape
    check_size(height, width, source)
    stored = np.full((height, width), np.nan)
    column_starts = np.full(width, STORED)
    text: list[pa.Array] = [trimmed([])]
    declared: list[int] = []
    meanings: dict[int, Meaning] = {}
    for dtype, positions in _by_dtype(frame).items():
        block = frame if len(positions) == width else frame.iloc[:, positions]
        if dtype.kind == "c":
            raise DmkbError(f"{source}: column {block.columns[0]!r} holds complex numbers.")
        if (numbers := _numbers(block, dtype)) is not None:
            stored[:, positions] = numbers
            if dtype.kind in _MEANINGS:
                meanings |= dict.fromkeys(positions, _MEANINGS[dtype.kind])
            continue
        column_starts[positions] = sum(map(len, text)) + np.arange(len(positions)) * height
        try:
            text += _text(block)
        except UnicodeError as error:
            raise DmkbError(f"{source} holds text that is not valid Unicode: {error}.") from error
        declared += compress(positions, (_holds_names(it) for _, it in block.items()))
    header = [_name(column) for column in frame.columns]
    rows = np.arange(height)
    cells = pa.concat_arrays(text)
    grid = Grid(source, header, rows + 1, "row", cells, rows, column_starts, stored)
    meanings |= _noted_meanings(frame, header, stored)
    return replace(grid, declared=frozenset(declared), meanings=meanings)


def noted_frame(table: Table, readings: Mapping[int, ColumnReading]) -> pd.DataFrame:
    """Return the features with a note of what they held, so that their model can take raw rows.

    The note is one text, since pandas copies `attrs` at every step, and writes them to Parquet.
    """
    frame, notes = table.frame(), {}
    for position, reading in readings.items():
        name, meaning = table.feature_names[position], reading.meaning
        span = (frame[name].min(), frame[name].max()) if meaning.kind == "dates" else None
        if meaning.kind != "names" or meaning.nan_name:
            notes[name] = meaning, span
    frame.attrs[_NOTES] = json.dumps(notes)
    return frame


def was_read(data: Any) -> bool:
    """Say whether these are features that dmkb read from a file, with a row for each sample."""
    return isinstance(data, pd.DataFrame) and _NOTES in data.attrs


def _noted_meanings(frame: pd.DataFrame, header: list[str], stored: Floats) -> dict[int, Meaning]:
    meanings = {}
    # A note may come from anybody's Parquet file.
    with suppress(ValueError, TypeError, LookupError, AttributeError):
        notes = json.loads(frame.attrs.get(_NOTES, "{}"))
        for position, note in enumerate(map(notes.get, header)):
            if note is None:
                continue
            meaning, span, values = Meaning(*map(str, note[0])), note[1], stored[:, position]  # type: ignore[arg-type]
            # Days that the user has since turned into weekdays or ages are no dates.
            has_changed = span and ((values < span[0]) | (values > span[1])).any()
            is_valid = meaning.kind in get_args(Kind) and meaning.decimal in DECIMAL_MARKS
            if is_valid and meaning.date_order in ("", *DATE_ORDERS) and not has_changed:
                meanings[position] = meaning
    return meanings


def _by_dtype(frame: pd.DataFrame) -> dict[Any, list[int]]:
    positions: dict[Any, list[int]] = {}
    any_categories = pd.CategoricalDtype()
    for position, dtype in enumerate(frame.dtypes):
        key = any_categories if isinstance(dtype, pd.CategoricalDtype) else dtype
        positions.setdefault(key, []).append(position)
    return positions


def _holds_names(column: pd.Series[Any]) -> bool:
    """Say whether the column's type makes names of what may look like numbers.

    pandas leaves dates, amounts and numbers with a stray mark as text of its default type, which
    therefore says nothing of them.
    """
    is_chosen = column.dtype.type is str and getattr(column.dtype, "na_value", None) is pd.NA
    if is_chosen or isinstance(column.dtype, pd.CategoricalDtype):
        return True
    if pd.api.types.infer_dtype(column) != "string":
        return False
    cells = column.dropna().unique().tolist()
    if not cells or not all(re.fullmatch(PLAIN, cell) for cell in cells):
        return False
    return all(map(str.isdigit, cells)) or len(set(map(float, cells))) < len(cells)


def _numbers(block: pd.DataFrame, dtype: Any) -> Floats | None:
    def each(convert: Callable[[Any], Any]) -> Floats:
        return np.column_stack([convert(column) for _, column in block.items()])

    if dtype.kind == "M":
        return each(lambda column: days(pd.DatetimeIndex(column)))
    if dtype.kind == "m":
        return each(lambda column: pd.TimedeltaIndex(column) / pd.Timedelta(days=1))
    if dtype.kind not in "iuf":
        return None
    numbers = block.to_numpy(np.float64, na_value=np.nan)
    if dtype.kind != "f":
        return None if (np.abs(numbers) >= _EXACT_INTEGERS).any() else numbers
    return _as_printed(numbers) if getattr(dtype, "itemsize", 8) == 4 else numbers


def _as_printed(singles: Floats) -> Floats:
    """Widen single precision through its shortest decimals, which a CSV file of it holds."""
    printed = pa.array(singles.astype(np.float32).ravel()).cast(pa.large_string())
    return np.asarray(printed.cast(pa.float64())).reshape(singles.shape)


def _text(block: pd.DataFrame) -> Iterator[pa.Array]:
    for batch in batches(*block.shape):
        values = block.iloc[:, batch].astype(object).to_numpy().T.ravel()
        cells = np.where(pd.isna(values), "", values).tolist()
        yield trimmed([cell if type(cell) is str else _name(cell) for cell in cells])


def _name(value: object) -> str:
    if isinstance(value, tuple):
        return " ".join(map(_name, value))
    # SciPy's ARFF reader gives bytes.
    return value.decode(errors="backslashreplace") if isinstance(value, bytes) else str(value)


def aligned(y: pd.Series[Any] | pd.DataFrame, samples: pd.Index[Any]) -> Any:
    """Put y in the order of X's index. Indexes that say nothing of each other leave it as it is."""
    ours, theirs = samples.to_flat_index(), y.index.to_flat_index()
    is_shared = ours.isin(theirs)
    if ours.equals(theirs) or not is_shared.any():
        return y
    counting = pd.RangeIndex(len(ours))
    # Such an index may have been reset after the rows were shuffled, or be the original one.
    may_be_reset = len(ours) == len(theirs) and (ours.equals(counting) or theirs.equals(counting))
    if is_shared.sum() == len(theirs) and ours.is_unique and theirs.is_unique:
        if may_be_reset:
            raise DmkbError(
                "X and y have the same index labels in different orders, and one index only "
                "counts the rows. Pass y.loc[X.index] to pair them by label, or y.to_numpy() to "
                "pair them by order."
            )
        return y.iloc[theirs.get_indexer(ours[is_shared])]
    if len(ours) != len(theirs) or may_be_reset:
        return y
    row = next(row for row, label in enumerate(ours) if label != theirs[row])
    raise DmkbError(
        f"Row {row + 1} has the index label {ours[row]} in X and {theirs[row]} in y, and the "
        "labels do not pair off. Give both one index, or pass y.to_numpy() to pair them by order."
    )


def grid_of_classes(y: Any) -> Grid:
    if not isinstance(y, pd.Series | pd.DataFrame):
        try:
            y = pd.DataFrame(y)
        except (TypeError, ValueError) as error:
            raise DmkbError(f"y must hold one class a row, not be {y!r:.60}.") from error
        y = y.rename(columns={0: "y"})
    frame = y.to_frame("y" if y.name is None else y.name) if isinstance(y, pd.Series) else y
    if frame.shape[1] != 1:
        raise DmkbError(f"y must hold one class a row, but it has {frame.shape[1]} columns.")
    return grid_of_frame(frame, "y")
