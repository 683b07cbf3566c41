"""How near the expected times are to those that experiments take on this machine.

    python benchmarks/running_times.py DATA OUT.jsonl [--each 3]

A few starter experiments of each dataset are drawn at random and run again. The expected times
come from the other studies. The command can be stopped and given again.
"""

import argparse
import json
import tempfile
from contextlib import closing
from pathlib import Path
from random import Random

import numpy as np
import pandas as pd
import starter
from recommending import Starter

from dmkb.experiments.runner import Runner
from dmkb.graph.records.operators import read_operators
from dmkb.graph.store.opening import open_store
from dmkb.loaders.tables.datasets import read_dataset
from dmkb.mining.recommender.running_times import RunningTimes
from dmkb.mining.resampling import mean_over_studies, study_folds
from dmkb.values.task import TASKS
from dmkb.workflows.building import Builder


def drawn(store, each):
    """Yield a dataset's name and study with a workflow, and its expected and stored seconds."""
    for task in TASKS.values():
        known = Starter(store, task.metrics[0].name)
        cases = known.cases
        for fold in study_folds(cases.studies, 10):
            seen = cases.rows(~fold)
            times = RunningTimes.fit(
                seen.seconds, seen.failed, seen.outlines, seen.pair_costs, seen.descriptions
            )
            expected = times.expected(cases.outlines)
            for row in np.flatnonzero(fold):
                dataset, ran = known.datasets[row], np.flatnonzero(cases.known[row])
                for at in Random(dataset.name).sample(ran.tolist(), each):
                    record = {"dataset": dataset.name, "study": dataset.study, "task": task.name}
                    seconds = {"expected": expected[row, at], "stored": cases.seconds[row, at]}
                    yield known.workflows[at], record | seconds


def measure(store, args):
    done = {it["dataset"] for it in read_records(args.out)}
    sample, records = list(drawn(store, args.each)), {}

    def work():
        for collection, entry in starter.entries(args.data, ["*"]):
            own = {it: record for it, record in sample if record["dataset"] == entry.name}
            if own and entry.name not in done:
                table = read_dataset(entry.path, entry.options, infer=collection.infer).table
                records.update({(table.iri, it): record for it, record in own.items()})
                yield table, list(own)

    builder = Builder(read_operators(store), seed=starter.SEED)
    with (
        Runner(builder, folds=starter.protocol_of, time_limit=starter.TIME_LIMIT) as runner,
        args.out.open("a", buffering=1) as out,
    ):
        for it in (outcome for outcomes in runner.run(work()) for outcome in outcomes):
            taken = {"workflow": it.workflow.label, "taken": it.experiment.seconds}
            print(json.dumps(records[it.experiment.dataset, it.workflow] | taken), file=out)


def read_records(path):
    return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []


def report(records):
    for task, own in pd.DataFrame(records).groupby("task"):
        print(f"{task}: {len(own)} experiments")
        for name in ("expected", "stored"):
            ratios = own[name] / own.taken
            share = mean_over_studies(ratios.between(0.5, 2).to_numpy(float), own.study.to_numpy())
            print(f"  {name:<9} within a factor of two {share:.1%}, median {ratios.median():.2f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the folder that holds the collections")
    parser.add_argument("out", type=Path)
    parser.add_argument("--each", type=int, default=3, help="experiments a dataset")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, closing(open_store(folder)) as store:
        measure(store, args)
    report(read_records(args.out))


if __name__ == "__main__":
    main()
