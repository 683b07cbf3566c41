"""Taking things out of a store."""

import shutil
from collections.abc import Iterable
from dataclasses import dataclass

from dmkb.experiments.cache import PredictionCache
from dmkb.graph.records.advice import forgetting_change
from dmkb.graph.records.datasets import find_datasets, read_datasets
from dmkb.graph.records.imports import read_imports, remove_import
from dmkb.graph.records.knowledge import description_names
from dmkb.graph.records.mining_jobs import read_jobs
from dmkb.graph.records.removal import removal_change
from dmkb.graph.store import Store
from dmkb.graph.store.copies import copies_of, models_of
from dmkb.services import algorithms, mining
from dmkb.values.errors import DmkbError, NotFoundError, suggestion
from dmkb.values.options import option

_NOUNS = {
    "import": "import",
    "descriptions": "description file",
    "job": "mining job",
    "dataset": "dataset",
}


@dataclass(frozen=True)
class Removed:
    kind: str
    names: tuple[str, ...]
    experiments: int = 0

    def __str__(self) -> str:
        noun = _NOUNS[self.kind] + "s" * (len(self.names) > 1)
        along = f", with {self.experiments:,} experiments" if self.experiments else ""
        stale = " What was mined from them is marked as stale." if self.experiments else ""
        return f"Removed the {noun} {', '.join(self.names)}{along}.{stale}"


def remove(store: Store, name: str, kind: str | None) -> Removed:
    kind = kind or _kind_of(store, name)
    match kind:
        case "import":
            return Removed(kind, (name,), _remove_import(store, name))
        case "descriptions":
            algorithms.remove_descriptions(store, name)
        case "job":
            mining.remove_job(store, name)
        case "dataset":
            return _remove_datasets(store, name)
        case _:
            raise DmkbError(f"{kind!r} is no kind. Choose from: {', '.join(_NOUNS)}.")
    return Removed(kind, (name,))


def removable(store: Store) -> dict[str, list[str]]:
    names: dict[str, Iterable[str]] = {
        "import": read_imports(store),
        "descriptions": description_names(store),
        "job": (job.name for job in read_jobs(store)),
        "dataset": (dataset.name for dataset in read_datasets(store).values()),
    }
    return {kind: sorted(found) for kind, found in names.items()}


def _kind_of(store: Store, name: str) -> str:
    named = removable(store)
    kinds = [kind for kind, names in named.items() if name in names]
    if len(kinds) > 1:
        choices = " or ".join(option("kind", kind) for kind in kinds)
        raise DmkbError(f"{name!r} names several things. Add {choices}.")
    if not kinds:
        nearest = suggestion(name, (it for names in named.values() for it in names))
        raise NotFoundError(f"Nothing is called {name!r}.{nearest} `dmkb remove` lists names.")
    return kinds[0]


def _remove_import(store: Store, name: str) -> int:
    """Take out an import with what only it needed, and count its experiments."""
    known = read_imports(store)
    if name not in known:
        has = f" It has: {', '.join(known)}." if known else ""
        raise NotFoundError(f"The store has no import {name!r}.{suggestion(name, known) or has}")
    return remove_import(store, known[name])


def _remove_datasets(store: Store, name: str) -> Removed:
    datasets = find_datasets(store, [name], studies=True)
    # A study may have the name of one of its datasets.
    datasets = [dataset for dataset in datasets if dataset.name == name] or datasets
    change, experiments = removal_change(store, datasets)
    store.write(change, forgetting_change(store, [it.iri for it in datasets]))
    if store.folder is not None:
        for path in copies_of(store.folder, [dataset.iri for dataset in datasets]):
            path.unlink()
        for dataset in datasets:
            shutil.rmtree(models_of(store.folder, dataset.iri), ignore_errors=True)
    for dataset in datasets:
        PredictionCache.of_store(store.folder).forget(dataset.iri)
    return Removed("dataset", tuple(dataset.name for dataset in datasets), experiments)
