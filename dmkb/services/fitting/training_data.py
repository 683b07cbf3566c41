"""The rows that a fit learns from, and how new ones are to be read."""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dmkb.graph.store import Store
from dmkb.graph.store.copies import copy_name
from dmkb.loaders.tables.datasets import read_dataset
from dmkb.loaders.tables.grid import listed
from dmkb.loaders.tables.manifests import Entry
from dmkb.loaders.tables.reader import Reader, Rows
from dmkb.loaders.tables.sampling import recoded, sampled_rows
from dmkb.models.labels import own_labels, true_values
from dmkb.models.rows import fitted_reader, new_rows
from dmkb.services.dataset_files import file_location, is_settled, own_options, read_values
from dmkb.services.registering import GivenDataset
from dmkb.values.arrays import Floats
from dmkb.values.dataset import Dataset
from dmkb.values.errors import DmkbError, NotFoundError, warn
from dmkb.values.read_options import ReadOptions
from dmkb.values.table import Table
from dmkb.values.words import counted


@dataclass(frozen=True, eq=False)
class LabelledRows:
    """A test file. It is read before the fit, so that a fault in it costs no time."""

    rows: Rows
    # NaN where a row has none. A class that training lacks has the code after the last.
    target: Floats

    @classmethod
    def read(cls, path: str, reader: Reader, classes: tuple[str, ...]) -> LabelledRows:
        grid = new_rows(reader, path)
        target = true_values(reader, classes, path, None, grid)
        if not (count := int(np.count_nonzero(~np.isnan(target)))):
            raise DmkbError(f"None of the rows of {path} has a target.")
        if others := int(np.count_nonzero(target < 0)) if classes else 0:
            complaint = f"{counted(others, 'row')} of {path} with a class that training lacks"
            if others == count:
                raise DmkbError(f"There are {complaint}. Spell them as {listed(classes)}.")
            warn(f"The model gets wrong the {complaint}.")
            target = np.where(target < 0, len(classes), target)
        return cls(reader.read_checked(grid, reader.options.decimal), target)


@dataclass(frozen=True, eq=False)
class TrainingData:
    # As the store is to know it.
    given: GivenDataset
    # The same rows in the reader's codes, of which a sample may lack some.
    table: Table
    reader: Reader
    # The user's own label for each class.
    labels: NDArray[Any] | None
    max_rows: int | None
    sample_seed: int
    test: LabelledRows | None

    @classmethod
    def read(cls, data: Any, y: Any, name: str | None, options: ReadOptions) -> TrainingData:
        if isinstance(y, str):
            options, y = replace(options, target=y), None
        whole = replace(options, max_rows=None, sample_seed=0, test=None)
        given = GivenDataset.read(data, y, name, whole)
        found = given.reading
        labels = own_labels(found, data, y) if found.table.class_names else None
        reader = fitted_reader(found, data, y, found.options)
        classes = found.table.class_names
        test = LabelledRows.read(options.test, reader, classes) if options.test else None
        return cls(given, found.table, reader, labels, options.max_rows, options.sample_seed, test)

    @classmethod
    def stored(cls, store: Store, dataset: Dataset) -> TrainingData:
        """Read a dataset's file, or the store's copy of it, as it was read when it was loaded."""
        table, location = read_values(store, dataset)
        if location is None:
            raise NotFoundError(f"The store has no file for {dataset.name!r}. Give its rows.")
        stated = ReadOptions.from_json(location.options)
        if not copy_name(location.path):
            return cls.read(
                location.path, None, dataset.name, replace(stated, infer=not is_settled(location))
            )
        is_test, table = table.split.is_test, table.without_test_rows()
        found, path = (
            replace(read_dataset(location.path, stated, infer=False), table=table),
            Path(location.path),
        )
        own = own_options(table, location)
        labels = own_labels(found, path, None) if table.class_names else None
        entry = Entry(dataset.name, path, dataset.study, own)
        given = GivenDataset(entry, found, location if is_test is None else None)
        return cls(given, table, fitted_reader(found, path, None, own), labels, None, 0, None)

    def sampled(self, rows: int) -> TrainingData:
        """Return the data as if it had been read with this many rows at most."""
        given, whole = self.given, self.table
        if rows >= len(whole.labels):
            return self
        table = whole.only(sampled_rows(whole, rows, self.sample_seed))
        reading = replace(
            given.reading, table=recoded(table), sample_of=whole.iri, full_rows=len(whole.labels)
        )
        # A sample of the store's copy gets a copy of its own.
        has_file = given.location and not copy_name(given.location.path)
        options = replace(given.reading.options, max_rows=rows, sample_seed=self.sample_seed)
        stated = file_location(given.entry.path, options) if has_file else None
        return replace(self, given=replace(given, reading=reading, location=stated), table=table)
