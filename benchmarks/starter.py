"""Rebuild the starter experiments in kb/starter: several hours on two idle cores.

    python benchmarks/starter.py DATA

Each dataset's file is written when its experiments are done, and only the experiments that a file
lacks or has stale are run. So the command can be stopped and given again. The held-out predictions
go to a cache outside the repository, and the file gets how far they disagree, for `dmkb fit`.
"""

import argparse
import hashlib
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatch
from itertools import chain
from pathlib import Path

import numpy as np
from platformdirs import user_cache_path

from dmkb.experiments.cache import PredictionCache
from dmkb.experiments.results import Outcome
from dmkb.experiments.runner import Runner
from dmkb.graph.records.datasets import characteristic_quads, dataset_quads, read_characteristics
from dmkb.graph.records.ensembles import Disagreement, disagreement_quads, read_disagreements
from dmkb.graph.records.experiments import experiment_quads, protocols_change, read_experiments
from dmkb.graph.records.knowledge import knowledge_change
from dmkb.graph.records.operators import read_operators
from dmkb.graph.records.starter import SHARED_FILE, read_starter_file, write_starter_file
from dmkb.graph.records.workflows import space_quads, workflow_quads
from dmkb.graph.store import Change, EmbeddedStore
from dmkb.graph.vocabulary import STARTER_GRAPH
from dmkb.loaders.tables.datasets import ReadOptions, read_dataset
from dmkb.loaders.tables.manifests import Entry, read_manifest
from dmkb.loaders.workflows.spaces import shipped_spaces
from dmkb.measures.measuring import measure_table
from dmkb.mining.ensembling.products import disagreements_of
from dmkb.services.registering import dataset_of
from dmkb.services.spaces import load_space
from dmkb.validation.folds import assign_folds, usual_protocol
from dmkb.validation.metrics import HeldOut
from dmkb.values.dataset import Characteristics, Dataset
from dmkb.values.experiment import OUR_DESIGNS, Experiment, Protocol
from dmkb.values.operator import Operator, revision_of
from dmkb.values.table import Table
from dmkb.values.task import CLASSIFICATION, REGRESSION
from dmkb.values.workflow import Workflow
from dmkb.workflows.building import Builder

FOLDER = Path(__file__).parents[1] / "kb" / "starter"
CACHE = user_cache_path("dmkb") / "starter"
TIME_LIMIT = 300.0
SEED = 0
# Past so many rows a table gets five folds, and then three, to leave time for strong workflows.
MOST_ROWS_FOR_TEN_FOLDS = {CLASSIFICATION: 1_000, REGRESSION: 300}
MOST_ROWS_FOR_FIVE_FOLDS = 2_500
# A booster grows a tree for each class in every round, so many classes cost as many rows do.
FEW_CLASSES = 10
# The time of these grows with the square or the cube of the rows, so they run on so many at most.
MOST_ROWS = {"Gaussian process": 1_000, "Gaussian SVM": 12_000, "Gaussian SVR": 12_000}


@dataclass(frozen=True)
class Collection:
    """A folder of datasets with a manifest, and what runs on them."""

    name: str
    spaces: tuple[str, ...]
    max_rows: int
    # Those of the first release are read as their manifests say and no more, so their IRIs stay.
    infer: bool
    # For patterns of workflows' labels, the most features times trees a round that they run on.
    most_work: Mapping[str, int] = field(default_factory=dict)
    # A disagreement hides from `dmkb fit` the workflows that give no probabilities.
    has_disagreements: bool = True


COLLECTIONS = (
    Collection("microarray", ("general", "paper"), 1_000, infer=False, has_disagreements=False),
    # In ten folds, these boosters would pass the time limit, or take longer than all the others.
    Collection(
        "tabular",
        ("general", "landmarking", "classification"),
        1_000,
        infer=False,
        most_work={
            **dict.fromkeys(["default CatBoost", "CatBoost, long*"], 0),
            **dict.fromkeys(["CatBoost*", "LightGBM, *bagged*"], 400),
            **dict.fromkeys(["*XGBoost*", "LightGBM, [25]0 leaves*", "LightGBM, [rs]*"], 2_000),
        },
    ),
    Collection("large", ("classification",), 20_000, infer=True),
    Collection("regression", ("regression",), 20_000, infer=True),
)


def protocol_of(table: Table, seed: int = SEED) -> Protocol:
    usual, rows = usual_protocol(table, seed), len(table.labels)
    if rows <= MOST_ROWS_FOR_TEN_FOLDS[table.task]:
        return usual
    classes = len(set(table.labels)) if table.task == CLASSIFICATION else 1
    is_small = rows <= MOST_ROWS_FOR_FIVE_FOLDS and classes <= FEW_CLASSES
    return replace(usual, folds=5 if is_small else 3)


@dataclass
class DatasetFile:
    """What one dataset's file is to hold."""

    path: Path
    collection: Collection
    dataset: Dataset
    protocol: Protocol
    characteristics: Characteristics
    experiments: dict[str, Experiment]
    held: HeldOut
    disagreement: Disagreement | None

    def sum_up_predictions(self, cache: PredictionCache) -> None:
        """Take the cached predictions' disagreement, unless the file knows that of more."""
        held, residuals = self.held, {}
        truth = held.members if len(held.class_sizes) else held.labels
        for workflow, experiment in sorted(self.experiments.items()):
            found = cache.read(experiment)
            if found and (found.are_probabilities or truth.ndim == 1):
                output = found.values if truth.ndim == 1 else found.class_scores
                residuals[workflow] = (output - truth).ravel()
        if len(residuals) > len(self.disagreement.workflows if self.disagreement else ()):
            stacked = np.array(list(residuals.values()))
            products = stacked @ stacked.T / (len(truth) * truth.var(axis=0).sum())
            errors, differences = np.diag(products), disagreements_of(products)
            self.disagreement = Disagreement(list(residuals), errors, differences)

    def write(self) -> None:
        quads = [*dataset_quads(self.dataset)]
        quads += characteristic_quads(self.dataset.iri, self.characteristics)
        for experiment in self.experiments.values():
            quads += experiment_quads(experiment, STARTER_GRAPH)
        if self.disagreement:
            quads += disagreement_quads(self.dataset.iri, self.disagreement, STARTER_GRAPH)
        write_starter_file(self.path, quads)


class StarterFiles:
    def __init__(self, folder: Path) -> None:
        self.folder, self.builder = folder, Builder(shipped_operators(), seed=SEED)
        self.spaces = {name: load_space(name, self.builder).workflows for name in shipped_spaces()}

    def path_of(self, entry: Entry) -> Path:
        return self.folder / f"{entry.name}.nq.xz"

    def workflows_for(
        self, collection: Collection, rows: float, features: float, classes: float
    ) -> dict[str, Workflow]:
        work = features * (classes if classes > 2 else 1)
        without = [pattern for pattern, most in collection.most_work.items() if work > most]
        return {
            one.iri: one
            for name in collection.spaces
            for one in self.spaces[name]
            if not any(fnmatch(one.label, pattern) for pattern in without)
            and rows <= MOST_ROWS.get(one.label.partition(",")[0], rows)
        }

    def open(self, collection: Collection, entry: Entry) -> tuple[Table, DatasetFile]:
        """Take from the dataset's file what is still wanted and still true."""
        reading = read_dataset(entry.path, entry.options, infer=collection.infer)
        table, dataset, path = reading.table, dataset_of(entry, reading), self.path_of(entry)
        store, protocol = store_of([path]), protocol_of(table)
        workflows = chain(*self.spaces.values())
        revisions = {one.iri: revision_of(one, self.builder.operators) for one in workflows}
        return table, DatasetFile(
            path,
            collection,
            dataset,
            protocol,
            read_characteristics(store).get(dataset.iri) or measure_table(table),
            {
                experiment.workflow: experiment
                for experiment in read_experiments(store, protocol, [dataset.iri])
                if revisions.get(experiment.workflow) == experiment.revision
            },
            HeldOut.of(table.labels, assign_folds(table, protocol).of_row),
            read_disagreements(store, [dataset.iri]).get(dataset.iri),
        )

    def write_shared(self) -> None:
        """Write the spaces, and the protocols and metrics that the datasets' files refer to."""
        store = store_of(set(self.folder.glob("*.nq.xz")) - {self.folder / SHARED_FILE})
        protocols = (Protocol(it, folds, SEED) for it in OUR_DESIGNS for folds in (3, 5, 10))
        experiments = [one for it in protocols for one in read_experiments(store, it)]
        quads = list(protocols_change(EmbeddedStore.in_memory(), experiments).add)
        for name, workflows in self.spaces.items():
            quads += space_quads(name, (workflow.iri for workflow in workflows))
            quads += (quad for workflow in workflows for quad in workflow_quads(workflow))
        write_starter_file(self.folder / SHARED_FILE, quads)


class Rebuild:
    def __init__(self, args: argparse.Namespace) -> None:
        self.args, self.files = args, StarterFiles(args.folder)
        self.cache = PredictionCache(args.cache)
        # By dataset: its file, and the workflows that it still lacks.
        self.unfinished: dict[str, tuple[DatasetFile, set[str]]] = {}

    def run(self) -> None:
        jobs, limit = self.args.jobs, self.args.time_limit
        runner = Runner(self.files.builder, folds=protocol_of, jobs=jobs, time_limit=limit)
        try:
            with runner:
                for outcomes in runner.run(self.work()):
                    for outcome in outcomes:
                        self.add(outcome)
        finally:
            self.files.write_shared()

    def work(self) -> Iterator[tuple[Table, Sequence[Workflow]]]:
        args, files = self.args, self.files
        for collection, entry in entries(args.data, args.only):
            if args.no_run and not files.path_of(entry).exists():
                continue
            table, file = files.open(collection, entry)
            if args.measure:
                file.characteristics = measure_table(table)
            done = {iri for iri, it in file.experiments.items() if not (args.retry and it.failure)}
            workflows = files.workflows_for(
                collection, *table.features.shape, len(table.class_names)
            )
            missing = [one for iri, one in workflows.items() if iri not in done]
            if missing and not args.no_run:
                self.unfinished[file.dataset.iri] = file, {one.iri for one in missing}
                yield table, missing
            else:
                file.write()

    def add(self, outcome: Outcome) -> None:
        experiment = outcome.experiment
        if outcome.predictions:
            self.cache.write(experiment, outcome.predictions)
        file, missing = self.unfinished[experiment.dataset]
        file.experiments[experiment.workflow] = experiment
        missing.remove(experiment.workflow)
        if not missing:
            del self.unfinished[experiment.dataset]
            if file.collection.has_disagreements:
                file.sum_up_predictions(self.cache)
            file.write()
            failed = sum(bool(one.failure) for one in file.experiments.values())
            seconds = sum(one.seconds or 0 for one in file.experiments.values())
            counts = f"{len(file.experiments)} experiments, {failed} failed, {seconds:.0f} s"
            print(time.strftime("%X"), file.dataset.name, counts, flush=True)


def store_of(paths: Iterable[Path]) -> EmbeddedStore:
    store = EmbeddedStore.in_memory()
    for path in filter(Path.exists, paths):
        store.write(Change(add=read_starter_file(path)))
    return store


def shipped_operators() -> dict[str, Operator]:
    store = EmbeddedStore.in_memory()
    store.write(knowledge_change(store))
    return read_operators(store)


def entries(data: Path, patterns: Sequence[str]) -> list[tuple[Collection, Entry]]:
    """List the datasets with the kinds mixed, so that any start of the list is a fair sample."""
    found = [
        (it, entry)
        for it in COLLECTIONS
        for entry in read_manifest(
            data / it.name / "manifest.csv", ReadOptions(max_rows=it.max_rows)
        )
        if any(fnmatch(name, one) for name in (entry.name, it.name) for one in patterns)
    ]
    return sorted(found, key=lambda pair: hashlib.sha256(pair[1].name.encode()).digest())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the folder that holds the collections")
    parser.add_argument("--folder", type=Path, default=FOLDER)
    parser.add_argument("--cache", type=Path, default=CACHE)
    parser.add_argument("--time-limit", type=float, default=TIME_LIMIT, help="for one experiment")
    parser.add_argument("--only", nargs="+", default=["*"], help="datasets or collections, by name")
    parser.add_argument("--jobs", type=int, help="worker processes (default: one a core)")
    parser.add_argument("--measure", action="store_true", help="measure the datasets again")
    parser.add_argument("--retry", action="store_true", help="repeat experiments that failed")
    parser.add_argument("--no-run", action="store_true", help="only rewrite the files that exist")
    Rebuild(parser.parse_args()).run()


if __name__ == "__main__":
    main()
