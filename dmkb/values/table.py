"""A dataset's values, in the one form that readers make and measures and experiments use."""

from __future__ import annotations

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from dmkb.values.arrays import Flags, Integers
from dmkb.values.experiment import CROSS_VALIDATION, FORWARD_VALIDATION, TEST_FILE
from dmkb.values.identity import content_iri
from dmkb.values.task import CLASSIFICATION, REGRESSION, Task

_SECONDS_A_DAY = 86_400
# Dates count days as spreadsheets do, in which this is 1 January 1970.
_UNIX_EPOCH = 25_569
# At a time, so that a long table is not copied whole.
_HASHED_CELLS = 1_000_000


@dataclass(frozen=True, eq=False)
class Split:
    """What ties rows together, and so decides how they are held out. By default nothing does."""

    # Rows with the same code, such as one patient's samples, stay on one side of every split.
    groups: Integers | None = None
    # Each row's place in time, which rows may share. Later rows are predicted from earlier ones.
    times: Integers | None = None
    # The rows that came from a test file. Only they are held out.
    is_test: Flags | None = None
    # The columns that these come from. Groups without one are copies of a row.
    group_column: str | None = None
    time_column: str | None = None

    @property
    def design(self) -> str:
        """The design of the protocols under which such rows are validated."""
        if self.is_test is not None:
            return TEST_FILE
        return CROSS_VALIDATION if self.times is None else FORWARD_VALIDATION

    def only(self, rows: Integers | Flags) -> Split:
        """Return the split of some rows, with its codes counted from 0 again."""

        def renumbered(codes: Integers | None) -> Integers | None:
            return None if codes is None else np.unique(codes[rows], return_inverse=True)[1]

        return replace(
            self,
            groups=renumbered(self.groups),
            times=renumbered(self.times),
            is_test=None if self.is_test is None else self.is_test[rows],
        )


@dataclass(frozen=True, eq=False)
class Table:
    """Labelled rows. Codes count from 0, in the sorted order of the names that occur."""

    # Rows by features. NaN is a missing value, and a nominal feature holds codes.
    features: NDArray[np.float64]
    # The codes of the classes, or for regression the target's own numbers, as floats.
    labels: NDArray[Any]
    feature_names: tuple[str, ...]
    class_names: tuple[str, ...]
    # For each nominal feature's position, the names of its values.
    categories: Mapping[int, tuple[str, ...]] = field(default_factory=dict)
    split: Split = Split()
    # The positions of the features that are dates.
    dates: tuple[int, ...] = ()

    @property
    def task(self) -> Task:
        return REGRESSION if self.labels.dtype.kind == "f" else CLASSIFICATION

    @cached_property
    def nominal(self) -> Flags:
        """For each feature, whether it is nominal."""
        return np.isin(np.arange(self.features.shape[1]), list(self.categories))

    @cached_property
    def iri(self) -> str:
        """The identity of the content and its split, whatever the format or the columns' names."""
        digest = hashlib.sha256()
        for block in np.array_split(self.features, self.features.size // _HASHED_CELLS + 1):
            # One bit pattern for every NaN, and for both zeros.
            values = np.where(np.isnan(block), np.nan, block + 0.0)
            digest.update(values.astype("<f8").tobytes())
        is_regression = self.task == REGRESSION
        for mark, column, dtype in (
            (b"regression" * is_regression, self.labels + 0, "<f8" if is_regression else "<i8"),
            (b"", self.split.groups, "<i8"),
            (b"times", self.split.times, "<i8"),
            (b"test", self.split.is_test, "<i8"),
        ):
            if column is not None:
                digest.update(mark + column.astype(dtype).tobytes())
        shape = self.features.shape
        return content_iri("dataset", shape, sorted(self.categories), digest.hexdigest())

    def only(self, rows: Integers) -> Table:
        """Return some of the rows. Their codes stay, though a name may then have no row."""
        if len(rows) == len(self.labels):
            return self
        split = self.split.only(rows)
        return replace(self, features=self.features[rows], labels=self.labels[rows], split=split)

    def without_test_rows(self) -> Table:
        if self.split.is_test is None:
            return self
        unmarked = replace(self, split=replace(self.split, is_test=None))
        return unmarked.only(np.flatnonzero(~self.split.is_test))

    def without(self, positions: Integers | list[int]) -> Table:
        """Return the table without some of its features."""
        kept = np.delete(np.arange(len(self.feature_names)), positions).tolist()
        moved = {old: new for new, old in enumerate(kept)}
        return replace(
            self,
            features=self.features[:, kept],
            feature_names=tuple(self.feature_names[old] for old in kept),
            categories={moved[old]: it for old, it in self.categories.items() if old in moved},
            dates=tuple(moved[old] for old in self.dates if old in moved),
        )

    def with_calendar(self) -> Table:
        """Return the table with each date's weekday and month as names, and its time of day."""
        added, names, categories = [], list(self.feature_names), dict(self.categories)
        for position in self.dates:
            days, time = np.divmod(self.features[:, position] - _UNIX_EPOCH, 1)
            months = np.nan_to_num(days).astype("datetime64[D]").astype("datetime64[M]")
            month = np.where(np.isnan(days), np.nan, months.astype(np.int64) % 12)
            for count in (7, 12):
                categories[len(names)] = tuple(f"{it:02}" for it in range(count))
                names.append(f"{names[position]}: one of {count}")
            names.append(f"{names[position]}: time")
            added += [days % 7, month, time]
        features = np.column_stack([self.features, *added])
        return replace(self, features=features, feature_names=tuple(names), categories=categories)

    def frame(self, *, with_dates: bool = False) -> pd.DataFrame:
        """Return the features with their names, nominal ones as pandas categories.

        Dates are numbers of days, unless `with_dates` asks for timestamps.
        """
        frame = pd.DataFrame(self.features, columns=list(self.feature_names))
        for position, names in self.categories.items():
            codes = np.nan_to_num(self.features[:, position], nan=-1).astype(np.int64)
            frame.isetitem(position, pd.Categorical.from_codes(codes, pd.Index(names)))
        for position in self.dates if with_dates else ():
            seconds = np.round((self.features[:, position] - _UNIX_EPOCH) * _SECONDS_A_DAY)
            frame.isetitem(position, seconds.astype("datetime64[s]"))
        return frame
