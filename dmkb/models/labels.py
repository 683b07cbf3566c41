"""The user's own labels for a table's classes, which the table knows only as text."""

import io
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from dmkb.loaders.tables.columns import ColumnReading
from dmkb.loaders.tables.datasets import Reading
from dmkb.loaders.tables.files import inner_name
from dmkb.loaders.tables.formats import copy_options, read_grid
from dmkb.loaders.tables.frames import aligned, as_frame, grid_of_classes, grid_with_index
from dmkb.loaders.tables.grid import Grid
from dmkb.loaders.tables.reader import Reader, read_names
from dmkb.loaders.tables.targets import TargetColumn
from dmkb.models.rows import is_path
from dmkb.values.arrays import Floats, Integers
from dmkb.values.errors import DmkbError
from dmkb.values.read_options import ReadOptions

# These formats say whether a column holds numbers or text.
_TYPED = (".parquet", ".arff")


def own_labels(found: Reading, X: Any, y: Any) -> NDArray[Any]:
    """Return a label for each of the classes that were read from X and y, in their order."""
    names, options = found.table.class_names, found.options
    if y is not None and not isinstance(y, str):
        return _among(pd.DataFrame(y).iloc[:, 0], names, options)
    if not (is_path(X) or options.labels or options.samples_in_columns):
        frame = as_frame(X)
        header = grid_with_index(frame.iloc[:0], "The data")
        at = header.position(found.target, "to take as the target") - header.index_width
        column = frame.iloc[:, at] if at >= 0 else frame.index.to_frame().iloc[:, at]
        return _among(column, names, options)
    labels = _as_pandas_reads(names)
    path = options.labels or X
    is_typed = is_path(path) and inner_name(Path(path)).lower().endswith(_TYPED)
    # A store's copy holds any classes as text.
    if labels.dtype != object and is_typed and not copy_options(path):
        grid = read_grid(path, ReadOptions(encoding=options.encoding))
        if grid.find(found.target) in grid.declared:
            return np.array(names, dtype=object)
    return labels


def label_order(labels: NDArray[Any]) -> Integers:
    """Sort the user's labels. Codes follow the order of the text, in which 10 comes before 9."""
    return np.argsort(labels.astype(str) if labels.dtype == object else labels)


def true_values(reader: Reader, names: tuple[str, ...], X: Any, y: Any, grid: Grid) -> Floats:
    """Return the target of the rows in X's `grid`: numbers, or the `class_codes` of `names`."""
    options, count = reader.options, len(grid.lines)
    if y is None or isinstance(y, str):
        position = grid.position(y or reader.target, "to take as the target")
    else:
        if isinstance(X, pd.DataFrame) and isinstance(y, pd.DataFrame | pd.Series):
            y = aligned(y, X.columns if grid.unit == "column" else X.index)
        grid, position = grid_of_classes(y), 0
    if len(grid.lines) != count:
        raise DmkbError(f"X has {count:,} rows, but y has {len(grid.lines):,}.")
    if names:
        return class_codes(names, grid, position, options)
    if (numbers := TargetColumn(grid, position, False, options).numbers()) is None:
        raise DmkbError(f"The target {grid.names[position]!r} must hold numbers.")
    return numbers


def class_codes(names: tuple[str, ...], grid: Grid, position: int, options: ReadOptions) -> Floats:
    """Return each row's class: NaN where it has none, and -1 for another than those named."""
    reading = ColumnReading("names", options.markers().difference(names), categories=names)
    with grid.locating(position):
        codes, unseen = read_names(reading, grid.column(position), grid, position)
    return np.where(unseen.codes >= 0, -1, codes)


def _among(column: "pd.Series[Any]", names: tuple[str, ...], options: ReadOptions) -> NDArray[Any]:
    distinct = column.dropna().drop_duplicates()
    codes = class_codes(names, grid_of_classes(distinct), 0, options)
    is_class = codes >= 0
    chosen = distinct[is_class].iloc[np.unique(codes[is_class], return_index=True)[1]]
    if isinstance(chosen.dtype, pd.CategoricalDtype):
        chosen = chosen.astype(chosen.dtype.categories.dtype)
    return chosen.infer_objects().to_numpy()


def _as_pandas_reads(names: tuple[str, ...]) -> NDArray[Any]:
    """Keep the text where pandas would make two classes one, as it does 7 and 007.

    >>> _as_pandas_reads(("false", "true")), _as_pandas_reads(("007", "7"))
    (array([False,  True]), array(['007', '7'], dtype=object))
    """
    text = io.StringIO(pd.Series(names).to_csv(index=False))
    typed = pd.read_csv(text, na_filter=False).iloc[:, 0]
    is_faithful = typed.dtype.kind in "biuf" and typed.nunique() == len(names)
    return typed.to_numpy() if is_faithful else np.array(names, dtype=object)
