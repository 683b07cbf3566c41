"""Bringing in experiments and workflows from elsewhere, and taking them out again."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from dmkb.graph.records import imports
from dmkb.graph.records.datasets import read_characteristics, read_datasets
from dmkb.graph.records.imported_steps import shipped_operators
from dmkb.graph.records.operators import read_operators
from dmkb.graph.store import Store
from dmkb.loaders.results.formats import Origin, Source
from dmkb.loaders.results.records import ImportOptions, Records, dataset_called
from dmkb.loaders.results.scikit_learn import read_estimator, task_of
from dmkb.loaders.tables.datasets import read_data
from dmkb.loaders.workflows.rapidminer import process_files, read_process
from dmkb.services.importing.reports import ImportReport
from dmkb.services.importing.writing import ImportWriter
from dmkb.services.spaces import load_space
from dmkb.values.errors import DmkbError, warn
from dmkb.values.operator import Operator
from dmkb.values.progress import Progress, unwatched
from dmkb.values.read_options import ReadOptions
from dmkb.values.task import CLASSIFICATION, Task
from dmkb.values.workflow import Workflow
from dmkb.workflows.building import Builder

__all__ = ["ImportOptions"]


def load_results(
    store: Store, location: Any, options: ImportOptions, progress: Progress
) -> ImportReport:
    source, operators = Source(location, options), read_operators(store)
    records, origin = source.read(operators, shipped_operators(store))
    writer = ImportWriter(store, operators, records, options, origin, source.settings())
    return writer.write(progress)


def record(
    store: Store,
    estimator: Any,
    scores: Any,
    X: Any,
    y: Any,
    metric: str | None,
    cv: Any,
    label: str | None,
    options: ImportOptions,
) -> ImportReport:
    operators = read_operators(store)
    records = read_estimator(estimator, scores, operators, metric, cv, label)
    records = _with_dataset(store, records, X, y, options.dataset, task_of(estimator, records))
    options, origin = replace(options, match_names=X is None), Origin("Python", "recorded")
    return ImportWriter(store, operators, records, options, origin, grows=True).write(unwatched)


def _with_dataset(
    store: Store, records: Records, X: Any, y: Any, name: str | None, task: Task | None
) -> Records:
    from dmkb.measures import measure_table

    if (X is None) != (y is None) or (X is None and not name):
        raise DmkbError("Say which dataset the scores are from: give X and y, or dataset=NAME.")
    dataset, characteristics = (
        replace(dataset_called(name or ""), task=task or CLASSIFICATION),
        None,
    )
    if X is not None:
        reading = read_data(X, y, ReadOptions(task=task.name if task else None))
        iri = reading.table.iri
        known = read_datasets(store, [iri]).get(iri)
        name = name or (known.name if known else f"dataset-{iri[-6:]}")
        dataset = replace(dataset_called(name), iri=iri, task=reading.table.task)
        if not read_characteristics(store, [iri]):
            characteristics = measure_table(reading.table)
    return replace(
        records,
        datasets={dataset.name: dataset},
        characteristics={} if characteristics is None else {dataset.name: characteristics},
        experiments=[replace(it, dataset=dataset.name) for it in records.experiments],
    )


def load_workflows(
    store: Store,
    files: str | os.PathLike[str] | Iterable[str | os.PathLike[str]],
    name: str | None,
    allow: Iterable[str] | str,
) -> ImportReport:
    paths = [Path(it) for it in ([files] if isinstance(files, str | os.PathLike) else files)]
    if not paths:
        raise DmkbError("Give at least one file of workflows.")
    operators = read_operators(store)
    records = _read_workflows(paths, operators, allow)
    common = Path(os.path.commonpath([path.resolve() for path in paths]))
    origin = Origin(str(common), common.name if common.is_dir() else common.stem)
    options = ImportOptions(name=name)
    return ImportWriter(store, operators, records, options, origin, grows=True).write(unwatched)


def _read_workflows(
    paths: list[Path], operators: Mapping[str, Operator], allow: Iterable[str] | str
) -> Records:
    workflows: dict[str, Workflow] = {}
    formats = set()
    for path in (file for it in paths for file in (process_files(it) if it.is_dir() else [it])):
        if path.suffix.lower() == ".toml":
            form, found = "space", load_space(path, Builder(operators, allow)).workflows
        else:
            form, found = "RapidMiner", (read_process(path),)
        formats.add(form)
        for workflow in found:
            first = workflows.setdefault(workflow.iri, workflow)
            if first.label != workflow.label:
                warn(f"{workflow.label!r} is the same workflow as {first.label!r}.")
    return Records(" and ".join(sorted(formats)), workflows)


def list_imports(store: Store) -> pd.DataFrame:
    rows = []
    for record in imports.read_imports(store).values():
        entries = imports.read_entries(store, record)
        counts = (len(imports.of_kind(kind, entries)) for kind in ("dataset", "workflow"))
        experiments = imports.count_experiments(store, record)
        rows.append((record.name, record.format, experiments, *counts, record.source))
    columns = ["name", "format", "experiments", "datasets", "workflows", "source"]
    return pd.DataFrame(rows, columns=columns)
