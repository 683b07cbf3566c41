"""A DataFrame's columns as one matrix of numbers, in which nominal values are codes.

A code is a position among the values seen in training. Any other value gets the code after the
last, and a missing value is NaN.
"""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import xlogy

from dmkb.values.arrays import Flags, Floats, Integers

# For each nominal column's position, its values in the order of their codes.
Categories = Mapping[int, tuple[Hashable, ...]]

_BOOLEAN = (False, True)
_ROWS_AT_ONCE = 2048


def find_categories(frame: pd.DataFrame) -> Categories:
    """Return the values that occur in each category, string and boolean column."""
    categories: dict[int, tuple[Hashable, ...]] = {}
    for position, dtype in enumerate(frame.dtypes.tolist()):
        if dtype.kind == "b":
            categories[position] = _BOOLEAN
        elif isinstance(dtype, np.dtypes.ObjectDType) and _holds_numbers(frame, position):
            continue
        elif dtype.kind in "OSU":
            codes, values = _factorize(frame, position)
            present = np.flatnonzero(np.bincount(codes + 1)[1:])
            categories[position] = tuple(sorted((values[code] for code in present), key=str))
        elif dtype.kind not in "iuf":
            raise ValueError(
                f"Column {frame.columns[position]!r} holds {dtype}; "
                "expected numbers, categories, strings or booleans."
            )
    return categories


def encode_frame(frame: pd.DataFrame, categories: Categories) -> Floats:
    """Return the frame as rows by columns, with codes for its nominal values."""
    if not categories:
        return frame.to_numpy(dtype=np.float64, na_value=np.nan)
    columns = np.empty(frame.shape[::-1])
    numeric, boolean = [], []
    for position, dtype in enumerate(frame.dtypes.tolist()):
        if position not in categories:
            numeric.append(position)
        elif isinstance(dtype, np.dtypes.BoolDType) and categories[position] == _BOOLEAN:
            boolean.append(position)
        else:
            columns[position] = _codes(frame, position, categories[position])
    # pandas is slow a column at a time, and these may be thousands.
    if numeric:
        columns[numeric] = frame.iloc[:, numeric].to_numpy(dtype=np.float64, na_value=np.nan).T
    if boolean:
        columns[boolean] = frame.iloc[:, boolean].to_numpy().T
    return columns.T


def row_blocks(rows: NDArray[Any]) -> list[NDArray[Any]]:
    """Return views of a few rows each, so that work on a long table does not copy it whole."""
    return np.split(rows, range(_ROWS_AT_ONCE, len(rows), _ROWS_AT_ONCE))


def numeric_mask(n_features: int, categories: Categories) -> Flags:
    """Return, for each column, whether it is numeric."""
    numeric = np.ones(n_features, dtype=np.bool_)
    numeric[list(categories)] = False
    return numeric


def count_codes(column: Floats, n_values: int) -> Integers:
    """Return how often each value of a nominal column occurs."""
    return np.bincount(column[~np.isnan(column)].astype(np.int64), minlength=n_values)


def count_by_class(column: Floats, n_values: int, labels: Integers, n_classes: int) -> Integers:
    """Return a nominal column's counts as values by classes, without its missing values."""
    known = ~np.isnan(column)
    cells = column[known].astype(np.int64) * n_classes + labels[known]
    return np.bincount(cells, minlength=n_values * n_classes).reshape(n_values, n_classes)


def n_log_n(largest: int) -> Floats:
    """Return n log2 n for every count up to `largest`. Entropies are sums of these."""
    counts = np.arange(largest + 1.0)
    return np.asarray(xlogy(counts, counts) / np.log(2))


def _holds_numbers(frame: pd.DataFrame, position: int) -> bool:
    kind = pd.api.types.infer_dtype(frame.iloc[:, position])
    return kind in {"integer", "floating", "mixed-integer-float", "decimal"}


def _codes(frame: pd.DataFrame, position: int, known: tuple[Hashable, ...]) -> Floats:
    codes, values = _factorize(frame, position)
    code_of = {value: code for code, value in enumerate(known)}
    # pandas codes a missing value as -1, which picks the last entry.
    recoded = np.array([*(code_of.get(value, len(known)) for value in values), np.nan])
    return recoded[codes]


def _factorize(frame: pd.DataFrame, position: int) -> tuple[Integers, list[Any]]:
    column = frame[frame.columns[position]].array
    if isinstance(column, pd.Categorical):
        return column.codes.astype(np.int64), column.categories.tolist()
    codes, values = column.factorize()
    return codes, values.tolist()
