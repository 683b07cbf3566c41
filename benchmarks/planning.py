"""Whether planned workflows run, and what planning adds to the time of advice.

    python benchmarks/planning.py run DATA plans.jsonl
    python benchmarks/planning.py speed DATA

`run` draws plans with tuned settings over the datasets of both tasks, and fits each on the first
fold of a sample of the rows. A fit that passes the time limit counts as a failure. It goes on from
what the results file holds.
"""

import argparse
import json
import signal
import statistics
import tempfile
import time
from collections import Counter, defaultdict
from contextlib import closing
from dataclasses import replace
from functools import cache
from pathlib import Path
from random import Random

from threadpoolctl import threadpool_limits

from dmkb import KnowledgeGraph
from dmkb.experiments.fitting import Fitter
from dmkb.experiments.results import FoldResult
from dmkb.experiments.stopwatch import Stopwatch
from dmkb.graph.records.operators import read_operators
from dmkb.graph.store.opening import open_store
from dmkb.loaders.tables.datasets import read_dataset
from dmkb.loaders.tables.manifests import read_manifest
from dmkb.planning.data import DataState
from dmkb.services.planning.spaces import Planning
from dmkb.validation.folds import usual_protocol
from dmkb.values.task import CLASSIFICATION, LOG_LOSS
from dmkb.workflows.building import Builder

COLLECTIONS = ("tabular", "microarray", "large", "regression")
TIMED = ("tabular/credit-g.arff", "tabular/hepatitis.arff", "microarray/colon_alon.csv.xz")


def draws(folder, count):
    """Deal the numbers of the plans to the datasets in turn, so a smaller count is a prefix."""
    entries = [it for name in COLLECTIONS for it in read_manifest(folder / name / "manifest.csv")]
    Random(0).shuffle(entries)
    return [(entry, range(at, count, len(entries))) for at, entry in enumerate(entries)]


def fitted_within(seconds, fitter, workflow):
    too_long = f"It took more than {seconds} CPU s."

    def stop(*_):
        raise TimeoutError(too_long)

    signal.signal(signal.SIGPROF, stop)
    signal.setitimer(signal.ITIMER_PROF, seconds)
    try:
        return fitter.run(workflow, 0)
    except KeyboardInterrupt:  # CatBoost turns any signal into this.
        if signal.getitimer(signal.ITIMER_PROF)[0]:
            raise
        return FoldResult(0, seconds, failure=f"TimeoutError: {too_long}")
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)


def sample_of(entry, rows):
    """A sample takes whole groups, and validation needs two of them."""
    table = read_dataset(entry.path, replace(entry.options, max_rows=rows)).table
    groups = table.split.groups
    return table if groups is None or groups.max() > 0 else sample_of(entry, 2 * rows)


def outcomes(planning, entry, numbers, args):
    table = sample_of(entry, args.rows)
    fitter = Fitter(planning.builder, table, usual_protocol(table), Stopwatch())
    data = DataState.of_table(table)
    planner = cache(lambda judged: planning.planner(data.judged_by(LOG_LOSS) if judged else data))
    for number in numbers:
        random = Random(f"{args.seed} {number}")
        needs_probabilities = table.task == CLASSIFICATION and random.random() < 0.5
        workflow = planner(needs_probabilities).sample(random)
        result = fitted_within(args.time_limit, fitter, workflow)
        failure = result.failure
        if not failure and needs_probabilities and not result.prediction.are_probabilities:
            failure = "It gave no probabilities."
        yield {
            "number": number,
            "dataset": entry.name,
            "task": table.task.name,
            "workflow": workflow.label,
            "operators": sorted({step.operator for step in workflow.body.walk()}),
            "seconds": round(result.seconds, 2),
            "failure": failure,
        }


def run(store, args):
    lines = args.results.read_text("utf-8").splitlines() if args.results.exists() else []
    done = {it["number"]: it for it in map(json.loads, lines)}
    planning = Planning(store, Builder(read_operators(store)))
    with args.results.open("a", encoding="utf-8") as file:
        for entry, numbers in draws(args.data, args.count):
            if missing := [it for it in numbers if it not in done]:
                for outcome in outcomes(planning, entry, missing, args):
                    done[outcome["number"]] = outcome
                    print(json.dumps(outcome), file=file, flush=True)
    report([it for number, it in sorted(done.items()) if number < args.count])


def report(results):
    failed = [it for it in results if it["failure"]]
    for it in failed:
        print(f"{it['number']} on {it['dataset']}: {it['workflow']}\n    {it['failure']}")
    print(
        f"{len(results) - len(failed):,} of {len(results):,} ran "
        f"({1 - len(failed) / len(results):.1%}): {dict(Counter(it['task'] for it in results))}, "
        f"on {len({it['dataset'] for it in results})} datasets, "
        f"with {len({name for it in results for name in it['operators']})} operators, "
        f"in {sum(it['seconds'] for it in results):,.0f} CPU s."
    )


def speed(store, args):
    graph = KnowledgeGraph(store)
    for name in TIMED:
        graph.recommend(args.data / name)  # This fits the meta-model that has not seen it.
        seconds = defaultdict(list)
        for space in (None, "planned") * 3:
            start = time.process_time()
            graph.recommend(args.data / name, space=space)
            seconds[space].append(time.process_time() - start)
        usual, planned = map(statistics.median, seconds.values())
        print(f"{name}: {usual:.1f} CPU s, and {planned - usual:.1f} more if planned.")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("what", choices=["run", "speed"])
    parser.add_argument("data", type=Path, help="the folder of the collections")
    parser.add_argument("results", type=Path, nargs="?", default=Path("plans.jsonl"))
    parser.add_argument("--count", type=int, default=1000, help="plans (default: %(default)s)")
    parser.add_argument("--seed", type=int, default=0, help="of the draws (default: %(default)s)")
    parser.add_argument("--rows", type=int, default=150, help="of a sample (default: %(default)s)")
    parser.add_argument("--time-limit", type=int, default=60, help="CPU s (default: %(default)s)")
    args = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as folder,
        threadpool_limits(1),
        closing(open_store(Path(folder) / "store", starter=args.what == "speed")) as store,
    ):
        {"run": run, "speed": speed}[args.what](store, args)


if __name__ == "__main__":
    main()
