"""Reading and measuring a dataset without a store."""

from __future__ import annotations

import os
from collections.abc import Iterable
from dataclasses import asdict, replace
from typing import Any, Literal, overload

import numpy as np
import pandas as pd

from dmkb.loaders.tables import datasets
from dmkb.loaders.tables.features import read_features
from dmkb.loaders.tables.formats import read_grid
from dmkb.loaders.tables.frames import noted_frame
from dmkb.loaders.tables.gene_tables import transposed
from dmkb.loaders.tables.grid import listed
from dmkb.loaders.tables.reader import Reader
from dmkb.measures import measure_table
from dmkb.measures.catalog import checked_names, choose
from dmkb.measures.views import Options
from dmkb.values.errors import DmkbError, warn
from dmkb.values.read_options import NONE, ReadOptions, names_in
from dmkb.values.table import Table

__all__ = ["characterize", "choose", "read_dataset"]


def characterize(
    X: Any,
    y: Any = None,
    measures: str | Iterable[str] = "all",
    *,
    seed: int = 0,
    folds: int = 10,
    cross_validate: bool = True,
    normalize: bool = True,
    **reading: Any,
) -> pd.Series[float]:
    """Measure a DataFrame, an array or a file, and return the values by name.

    A measure that is undefined for the data is NaN, and `attrs["absent"]` says why.
    `attrs["sampled"]` gives the rows behind each measure that was taken on a sample.

    Args:
        X: The features, or the path of a file.
        y: The target, or the name of the column that holds it.
        measures: Sets (paper, simple, statistical, information, complexity, model, landmarking,
            all), single measures, or both. A set gives the measures of the table's task.
        seed: Fixes the samples and the folds.
        folds: The landmarkers' number of folds. For regression, larger tables get fewer.
        cross_validate: False scores the landmarkers on their training rows.
        normalize: False leaves the nearest neighbour's distances in the features' own units.
        **reading: The reading options, such as `ignore`.

    >>> found = characterize([[0], [1], [10], [11]], ["a", "a", "b", "b"], measures="paper")
    >>> found[["class_entropy", "boundary_fraction"]].tolist()
    [1.0, 0.5]
    """
    # Before the reading, which may take a while.
    asked = checked_names(measures)
    options = Options(seed, folds, cross_validate, normalize)
    read = _read(X, y, reading)
    read.warn()
    names = [measure.name for measure in choose(asked, read.table.task)]
    if read.table.class_names:
        _warn_of_lone_rows(read.table)
    found = measure_table(read.table, names, **asdict(options))
    values = pd.Series(dict(found.values), index=pd.Index(names, name="measure"), dtype=float)
    values.attrs = {
        "description": str(read),
        "target": read.target,
        "dropped_rows": read.dropped_rows,
        "absent": dict(found.absent),
        "sampled": dict(found.sampled),
        "settings": dict(found.settings),
    }
    return values


def _read(X: Any, y: Any, reading: dict[str, Any]) -> datasets.Reading:
    if not isinstance(X, str | os.PathLike):
        return datasets.read_data(X, y, ReadOptions.from_json(reading))
    if y is not None and not isinstance(y, str):
        raise DmkbError("For a file, y names the column of classes. A second file is labels=PATH.")
    return datasets.read_dataset(
        X, ReadOptions.from_json(reading if y is None else reading | {"target": y})
    )


def _warn_of_lone_rows(table: Table) -> None:
    if lone := [table.class_names[at] for at in np.flatnonzero(np.bincount(table.labels) == 1)]:
        subject = "class {} has" if len(lone) == 1 else "classes {} each have"
        warn(
            f"The {subject.format(listed(lone))} only one row. Such a row counts as an error "
            "wherever it is held out, and is left out of max_fisher_ratio and intra_inter_ratio."
        )


@overload
def read_dataset(
    path: str | os.PathLike[str], *, target: Literal[False], **reading: Any
) -> tuple[pd.DataFrame, None]: ...
@overload
def read_dataset(
    path: str | os.PathLike[str], *, target: str | None = None, **reading: Any
) -> tuple[pd.DataFrame, pd.Series[Any]]: ...
def read_dataset(
    path: str | os.PathLike[str], *, target: str | Literal[False] | None = None, **reading: Any
) -> tuple[pd.DataFrame, pd.Series[Any] | None]:
    """Return a file's features, with nominal ones as categories, and its target.

    Classes are text, and the target of a regression is numbers. No column is left out unasked.

    Args:
        path: The file, in any of the table formats.
        target: The target's column, or False if the file has none. None then stands in its place.
        **reading: The other reading options, such as `ignore`.
    """
    if target is False:
        return _read_unlabelled(path, ReadOptions.from_json(reading)), None
    options = ReadOptions.from_json(reading | {"target": target})
    unsplit = replace(options, groups=options.groups or NONE, time=options.time or NONE)
    found = datasets.read_dataset(path, unsplit, infer=options.task is None)
    if found.options.ignore != options.ignore:
        found = datasets.read_dataset(path, replace(options, task=found.options.task), infer=False)
    found.warn()
    table = found.table
    y = np.array(table.class_names)[table.labels] if table.class_names else table.labels
    return noted_frame(table, found.readings), pd.Series(y, name=found.target)


def _read_unlabelled(path: str | os.PathLike[str], options: ReadOptions) -> pd.DataFrame:
    grid, ignore = datasets.without_totals(read_grid(path, options)), options.ignore
    if options.samples_in_columns or grid.index_height:
        grid, ignore = transposed(grid, ignore)
    groups = set(names_in(options.groups)) - {NONE, *options.keep, *names_in(options.time)}
    unused = [grid.position(name, "to leave out") for name in (*ignore, *groups)]
    columns = np.delete(np.arange(len(grid.header)), [*range(grid.index_width), *unused])
    nominal = {grid.position(name, "to read as nominal") for name in options.nominal}
    features = read_features(grid, columns, nominal, options)
    for warning in (*grid.warnings, *features.warnings):
        warn(warning)
    table = Reader(features.names, features.readings).table_of(features.values)
    return noted_frame(table, features.readings)
