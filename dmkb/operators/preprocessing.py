"""Missing values replaced by a mean or mode, and nominal columns by indicator columns."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import OneToOneFeatureMixin, TransformerMixin

from dmkb.operators.base import Operator, check_count
from dmkb.operators.columns import Categories, count_codes
from dmkb.values.arrays import Floats, Integers

_NEVER_SEEN = "missing"
MAX_CATEGORIES = 32


class MeanModeImputer(OneToOneFeatureMixin, TransformerMixin, Operator):  # type: ignore[misc]
    """Fill numeric columns with their mean, and nominal ones with their most frequent value.

    A DataFrame stays a DataFrame, with its nominal columns nominal. No column is dropped: one
    with no value in training is filled with 0, or with "missing" if it is nominal.

    >>> frame = pd.DataFrame({"age": [20, None, 40], "sex": ["f", "f", None]})
    >>> MeanModeImputer().fit_transform(frame).to_numpy().tolist()
    [[20.0, 'f'], [30.0, 'f'], [40.0, 'f']]
    """

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn each column's mean or mode."""
        values = self._learn_features(X)
        self._fills = typical_values(values, self.categories_)
        return self

    def transform(self, X: Any) -> Any:
        """Return a copy of X without missing values."""
        values = self._read_features(X)
        if not (isinstance(X, pd.DataFrame) or self.categories_):
            complete = filled(values, self._fills)
            return values.copy() if complete is values else complete
        frame = pd.DataFrame(X).copy()
        for position in np.flatnonzero(np.isnan(values).any(axis=0)).tolist():
            column: Any
            if position in self.categories_:
                column = _with_mode(frame.iloc[:, position], self._mode(position))
            else:
                column = filled(values[:, position], self._fills[position])
            frame.isetitem(position, column)
        return frame

    def _mode(self, position: int) -> Hashable:
        seen = self.categories_[position]
        return seen[int(self._fills[position])] if seen else _NEVER_SEEN


def typical_values(values: Floats, categories: Categories) -> Floats:
    """Return each column's mean, or the code of its mode; 0 where it has no value."""
    typical: Floats = values.mean(axis=0)
    incomplete = np.flatnonzero(np.isnan(typical))
    if incomplete.size:
        columns = values[:, incomplete]
        # Measured from the lowest value, a constant column's mean is exactly that constant.
        low = np.nan_to_num(np.fmin.reduce(columns, axis=0))
        n_known = np.maximum((~np.isnan(columns)).sum(axis=0), 1)
        typical[incomplete] = low + np.nansum(columns - low, axis=0) / n_known
    for position, seen in categories.items():
        typical[position] = count_codes(values[:, position], max(len(seen), 1)).argmax()
    return typical


def filled(values: Floats, fills: Floats) -> Floats:
    """Return the values with `fills` for missing ones: the same array if none is missing."""
    missing = np.isnan(values)
    return np.where(missing, fills, values) if missing.any() else values


def imputed(values: Floats, categories: Categories) -> Floats:
    """Return the values filled with their own means and modes."""
    return filled(values, typical_values(values, categories)) if np.isnan(values).any() else values


def _with_mode(column: "pd.Series[Any]", mode: Any) -> Any:
    if not isinstance(column.dtype, pd.CategoricalDtype):
        # A column of nothing but NaN is numeric to pandas, and would refuse a string.
        return (column.astype(object) if column.dtype.kind == "f" else column).fillna(mode)
    if mode not in column.cat.categories:
        column = column.cat.add_categories([mode])
    return column.array.fillna(mode)


class NominalEncoder(TransformerMixin, Operator):  # type: ignore[misc]
    """Replace each nominal column, in its place, by a 0/1 column for each of its values.

    Numbers pass unchanged, and the result is an array. A two-valued column gives one column. Only
    a column's `max_categories` most frequent values get one; rarer, unseen and missing values
    are 0 in all.

    >>> import pandas as pd
    >>> frame = pd.DataFrame({"age": [1, 2, 3], "sex": list("fmf"), "eye": list("abc")})
    >>> NominalEncoder().fit(frame).get_feature_names_out().tolist()
    ['age', 'sex=m', 'eye=a', 'eye=b', 'eye=c']
    """

    def __init__(self, max_categories: int = MAX_CATEGORIES) -> None:
        self.max_categories = max_categories

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn which values get a column."""
        values = self._learn_features(X)
        self._indicators = Indicators.of(values, self.categories_, self.max_categories)
        return self

    def transform(self, X: Any) -> Floats:
        """Return X as an array of numbers."""
        values = self._read_features(X)
        return self._indicators.expand(values) if self.categories_ else values.copy()

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """Return the columns' names, with `column=value` for an indicator."""
        names = OneToOneFeatureMixin.get_feature_names_out(self, input_features)
        return np.array(self._indicators.names(names, self.categories_), dtype=object)

    def _validate_params(self) -> None:
        check_count("max_categories", self.max_categories)


@dataclass(frozen=True)
class Indicators:
    """How columns of codes expand into indicator columns."""

    # For each nominal column, the codes that get an indicator.
    codes: Mapping[int, Integers]
    # For each column of the result, the column that it comes from.
    sources: Integers

    @classmethod
    def of(cls, values: Floats, categories: Categories, limit: int = MAX_CATEGORIES) -> Self:
        """Choose the indicators for training rows."""
        codes = {
            position: _frequent_codes(values[:, position], len(seen), limit)
            for position, seen in categories.items()
        }
        widths = np.ones(values.shape[1], dtype=np.int64)
        widths[list(codes)] = [len(kept) for kept in codes.values()]
        return cls(codes, np.repeat(np.arange(values.shape[1]), widths))

    def expand(self, values: Floats) -> Floats:
        """Return the values with indicators for codes: the same array if none is nominal."""
        if not self.codes:
            return values
        expanded = values.take(self.sources, axis=1)
        for position, kept in self.codes.items():
            expanded[:, self._span(position)] = values[:, position, None] == kept
        return expanded

    def with_gaps(self, values: Floats, categories: Categories) -> Floats:
        """Do as `expand`, with NaN in all indicators of a missing or unseen value."""
        expanded = self.expand(values)
        for position, seen in categories.items():
            unknown = ~(values[:, position] < len(seen))
            expanded[unknown, self._span(position)] = np.nan
        return expanded

    def names(self, names: Any, categories: Categories) -> list[str]:
        """Name the expanded columns, given the names of the original ones."""
        expanded = []
        for position, name in enumerate(names):
            if seen := categories.get(position):
                expanded += [f"{name}={seen[code]}" for code in self.codes[position]]
            else:
                expanded.append(name)
        return expanded

    def _span(self, position: int) -> slice:
        return slice(*np.searchsorted(self.sources, [position, position + 1]))


def _frequent_codes(column: Floats, n_values: int, limit: int) -> Integers:
    if n_values <= 2:
        # A column with no value keeps one indicator too, of a code that never occurs.
        return np.array([n_values - 1])
    return np.sort(np.argsort(-count_codes(column, n_values), kind="stable")[:limit])
