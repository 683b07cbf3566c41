"""Grow the starter experiments with `dmkb run --seconds`, and measure what that gains.

    python benchmarks/growing.py grow ../shared/data STORE --seconds 7200
    python benchmarks/growing.py ship ../shared/data STORE
    python benchmarks/growing.py figures ../shared/data STORE

`grow` tells a store where the starter datasets' files are, mines it for open questions, and lets
dmkb choose. Give it again to go on. `ship` adds what ran to kb/starter. `figures` sets the regret
of the store's experiments beside that of the written spaces alone, on held-out studies.
"""

import argparse
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import numpy as np
import starter
from recommending import SEEDS, Starter
from threadpoolctl import threadpool_limits

from dmkb import KnowledgeGraph
from dmkb.experiments.cache import PredictionCache
from dmkb.graph.records.datasets import dataset_change, read_datasets
from dmkb.graph.records.experiments import read_experiments
from dmkb.graph.records.workflows import read_workflows
from dmkb.graph.store.opening import open_store
from dmkb.loaders.tables.datasets import read_dataset
from dmkb.mining.recommender.meta_model import MetaModel
from dmkb.mining.recommender.regret import PLACES, mean_regret
from dmkb.mining.resampling import ratio_over_studies, study_folds
from dmkb.services.dataset_files import file_location
from dmkb.services.registering import dataset_of
from dmkb.services.running import timed
from dmkb.services.running.saving import Saver
from dmkb.values.task import TASKS


class CachingSaver(Saver):
    """Also keeps the held-out predictions, so that `dmkb fit` can learn of the new workflows."""

    def _save(self):
        for outcome in self._unsaved:
            if outcome.predictions:
                PredictionCache(starter.CACHE).write(outcome.experiment, outcome.predictions)
        super()._save()


def grow(args):
    with KnowledgeGraph(args.store) as graph:
        store = graph._store
        located = {it.name for it in read_datasets(store).values() if it.location}
        for collection, entry in starter.entries(args.data, ["*"]):
            if entry.name not in located:
                reading = read_dataset(entry.path, entry.options, infer=collection.infer)
                dataset = dataset_of(entry, reading, file_location(entry.path, reading.options))
                store.write(dataset_change(store, dataset, None))
        for task in TASKS:
            graph.mine(task=task)
        with patch.object(timed, "Saver", CachingSaver):
            print(graph.run(seconds=args.seconds, time_limit=starter.TIME_LIMIT))


def ship(args):
    shipped = starter.StarterFiles(args.folder)
    written = {it.iri for workflows in shipped.spaces.values() for it in workflows}
    with closing(open_store(args.store)) as store:
        for collection, entry in starter.entries(args.data, ["*"]):
            _, file = shipped.open(collection, entry)
            ran = read_experiments(store, file.protocol, [file.dataset.iri])
            if new := {it.workflow: it for it in ran if it.workflow not in file.experiments}:
                shipped.grown += read_workflows(store, new.keys() - written).values()
                written |= new.keys()
                file.experiments |= new
                file.sum_up_predictions(PredictionCache(starter.CACHE))
                file.write()
    shipped.write_shared()


def held_out_regrets(cases, allowed):
    """Learn and choose among the `allowed` cells, and judge against the best of all."""
    seen = replace(
        cases,
        scores=np.where(allowed, cases.scores, np.nan),
        failed=cases.failed & allowed,
        oriented=np.where(allowed, cases.oriented, np.nan),
        seconds=np.where(allowed, cases.seconds, np.nan),
    )
    found = np.empty((len(SEEDS), len(cases.scores)))
    for seed in SEEDS:
        for fold in study_folds(cases.studies, 10, seed):
            model = MetaModel.fit(seen.rows(~fold))
            predictions = model.predict(cases.characteristics[fold], cases.outlines[fold])
            for row, prediction in zip(np.flatnonzero(fold), predictions, strict=True):
                order = prediction.scenarios.order(seen.known[row], max(PLACES))
                found[seed, row] = mean_regret(cases.scores[row], order)
    return found.mean(axis=0)


def figures(args):
    shipped = starter.StarterFiles(args.folder)
    collections = {it.name: it for it in starter.COLLECTIONS}
    with closing(open_store(args.store)) as store, threadpool_limits(1):
        for task in TASKS.values():
            known = Starter(store, task.metrics[0].name)
            cases = known.cases
            asked = (
                shipped.workflows_for(collections[kind], rows)
                for kind, rows in zip(known.kinds, cases.outlines["rows"], strict=True)
            )
            written = np.array([[it.iri in own for it in known.workflows] for own in asked])
            added = cases.known & ~written
            print(f"{task.name}: {added.sum()} experiments of {added.any(axis=0).sum()} workflows")
            before, after = (held_out_regrets(cases, it) for it in (written, cases.known))
            for name, among in known.groups().items():
                old, new = before[among], after[among]
                saved = ratio_over_studies(old - new, old, cases.studies[among])
                print(f"  {name:<12}{old.mean():.4f} to {new.mean():.4f}  saved {saved:.1%}")


def main():
    steps = {it.__name__: it for it in (grow, ship, figures)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("what", choices=steps)
    parser.add_argument("data", type=Path, help="the folder that holds the collections")
    parser.add_argument("store", help="made with the starter experiments if it is not there")
    parser.add_argument("--seconds", type=float, default=7200)
    parser.add_argument("--folder", type=Path, default=starter.FOLDER)
    args = parser.parse_args()
    steps[args.what](args)


if __name__ == "__main__":
    main()
