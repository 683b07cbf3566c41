"""Writing a store, or a part of it for other tools, to a file."""

from __future__ import annotations

import os
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, cast

import pyoxigraph
from pyoxigraph import RdfFormat, Triple

from dmkb.graph.answers import spreadsheet_cell
from dmkb.graph.records.datasets import read_characteristics, read_datasets
from dmkb.graph.sparql import shipped
from dmkb.graph.store import Store
from dmkb.graph.store.dumps import Counted, exporting, uncompressed_suffix, write_dump
from dmkb.graph.vocabulary import PREFIXES
from dmkb.values.dataset import OURS
from dmkb.values.errors import DmkbError
from dmkb.values.options import option

if TYPE_CHECKING:
    import pandas as pd  # A backup does without it.

EXPORTS = ("store", "experiments", "meta-features", "scores")
_EXPORT_BY_SUFFIX = {".csv": "meta-features", ".parquet": "meta-features"}
_OTHER_FORMATS = (".tsv", ".xls", ".xlsx", ".arff", ".json", ".trig", ".zip", ".zst", ".7z")
RDF_SYNTAXES = {
    ".ttl": RdfFormat.TURTLE,
    ".nt": RdfFormat.N_TRIPLES,
    ".rdf": RdfFormat.RDF_XML,
    ".jsonld": RdfFormat.JSON_LD,
}
_ML_SCHEMA_PARTS = ("datasets", "tasks", "implementations", "runs", "evaluations")
_NAMES, _IRIS = ["dataset", "study", "workflow", "protocol"], ["dataset_iri", "workflow_iri"]


def export(store: Store, path: str | os.PathLike[str], what: str | None) -> int:
    path = Path(path)
    suffix = uncompressed_suffix(path)
    what = what or _EXPORT_BY_SUFFIX.get(suffix, "store")
    if what not in EXPORTS:
        raise DmkbError(f"{what!r} cannot be exported. Choose from: {', '.join(EXPORTS)}.")
    if path.is_file() and suffix != ".nq" and _is_needed(store, path.resolve()):
        raise DmkbError(
            f"The store needs {path}, which the export would replace. Name another file."
        )
    if what == "experiments":
        return _write_ml_schema(store, path)
    if what != "store":
        return _write_table(store, path, what)
    if suffix in (*RDF_SYNTAXES, *_EXPORT_BY_SUFFIX, *_OTHER_FORMATS):
        raise DmkbError(
            f"A whole store is exported as N-Quads, not as {suffix}. Name the file .nq, "
            f"with .gz, .xz or .bz2 to compress it. For tables or other RDF, see {option('what')}."
        )
    with exporting(path) as output:
        return write_dump(store.dump(), output)


def _is_needed(store: Store, path: Path) -> bool:
    """Say whether a file is one of the store's own, or holds a dataset's values or labels."""
    locations = (it for dataset in read_datasets(store).values() for it in dataset.locations)
    files = (file for it in locations for file in (it.path, it.options.get("labels", it.path)))
    return store.folder in path.parents or any(path == Path(file).resolve() for file in files)


def _write_ml_schema(store: Store, path: Path) -> int:
    """Write the experiments in the vocabulary of W3C ML-Schema, and count the triples."""
    syntax = RDF_SYNTAXES.get(uncompressed_suffix(path))
    if syntax is None:
        raise DmkbError(f"{path} names no RDF syntax. End it in: {', '.join(RDF_SYNTAXES)}.")
    parts = (
        cast(Iterator[Triple], store.query(shipped(f"export/{part}.rq")))
        for part in _ML_SCHEMA_PARTS
    )
    triples = Counted(chain.from_iterable(parts))
    with exporting(path) as output:
        pyoxigraph.serialize(triples, output, syntax, prefixes=PREFIXES)
    return triples.count


def _write_table(store: Store, path: Path, what: str) -> int:
    suffix = uncompressed_suffix(path)
    if suffix not in (".csv", ".parquet"):
        raise DmkbError(f"{path} names no table format. End it in .csv or .parquet.")
    frame = _score_table(store) if what == "scores" else _meta_feature_table(store)
    with exporting(path) as output:
        if suffix == ".parquet":
            output.write(frame.to_parquet(index=False))
        else:
            text = frame.select_dtypes(exclude="number")
            frame[text.columns] = text.map(spreadsheet_cell)
            frame.rename(columns=spreadsheet_cell).to_csv(output, index=False, mode="wb")
    return len(frame)


def _meta_feature_table(store: Store) -> pd.DataFrame:
    """Return a row a dataset. A measure made elsewhere is named `origin:name`."""
    import pandas as pd

    datasets = read_datasets(store)
    rows: dict[str, dict[str, float]] = {iri: {} for iri in datasets}
    for origin in (OURS, *(origin for (origin,) in store.rows("tables/origins"))):
        prefix = "" if origin == OURS else f"{origin}:"
        for iri, found in read_characteristics(store, origin=origin).items():
            rows[iri].update((prefix + name, value) for name, value in sorted(found.values.items()))
    names = [(dataset.name, dataset.study, iri) for iri, dataset in datasets.items()]
    described = pd.DataFrame(names, columns=["dataset", "study", "dataset_iri"], dtype=str)
    return pd.concat([described, pd.DataFrame(list(rows.values()), dtype=float)], axis="columns")


def _score_table(store: Store) -> pd.DataFrame:
    """Return a row for each experiment and metric."""
    import pandas as pd

    scored = pd.DataFrame(store.rows("export/scored"), columns=["experiment", *_NAMES, *_IRIS])
    scores = pd.DataFrame(store.rows("export/scores"), columns=["experiment", "metric", "score"])
    frame = scored.merge(scores, on="experiment")[[*_NAMES, "metric", "score", *_IRIS]]
    return frame.sort_values(["protocol", "dataset", "workflow", "metric"], ignore_index=True)
