"""How fast is the space `paper`, beside the pipelines that a user would make without dmkb?

    python benchmarks/engine.py DATA/microarray/leukemia_golub.csv.xz

All sides get the same folds and the same number of one-thread worker processes. Each first runs on
a few columns, so that its workers have started and its code is compiled. The last line times a
whole `run` instead: starting workers, reading the file and storing the experiments.
"""

import argparse
import tempfile
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
from joblib import cpu_count, parallel_config
from sklearn.feature_selection import RFE, SelectKBest, chi2, mutual_info_classif
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import PredefinedSplit, cross_validate
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.svm import SVC, LinearSVC
from sklearn.tree import DecisionTreeClassifier
from skrebate import ReliefF
from threadpoolctl import threadpool_limits

from dmkb import KnowledgeGraph
from dmkb.experiments.runner import Runner
from dmkb.graph.records.operators import read_operators
from dmkb.graph.store.opening import open_store
from dmkb.loaders.tables.datasets import read_dataset
from dmkb.services.spaces import load_space
from dmkb.validation.folds import assign_folds
from dmkb.values.experiment import Protocol
from dmkb.values.table import Table
from dmkb.workflows.building import Builder

# In the order of the space. Where scikit-learn lacks the algorithm, the peer has the nearest one.
SELECTORS = {
    # Estimated from nearest neighbours, not counted on discretised values.
    "information gain": [
        StandardScaler(),
        SelectKBest(partial(mutual_info_classif, random_state=0), k=10),
    ],
    # Of the values scaled to their range, which it takes as counts.
    "chi-square": [MinMaxScaler(), SelectKBest(chi2, k=10), StandardScaler()],
    "ReliefF": [StandardScaler(), ReliefF(n_features_to_select=10, n_neighbors=10)],
    # Ten rounds that each drop a tenth of all features, where dmkb halves and then drops singly.
    "SVM-RFE": [
        StandardScaler(),
        RFE(LinearSVC(random_state=0), n_features_to_select=10, step=0.1),
    ],
}
CLASSIFIERS = {
    "1-NN": KNeighborsClassifier(1),
    # Neither tree is pruned, which saves the peer time.
    "C4.5": DecisionTreeClassifier(criterion="entropy", min_samples_leaf=2, random_state=0),
    "CART": DecisionTreeClassifier(min_samples_leaf=2, random_state=0),
    "naive Bayes": GaussianNB(),
    "logistic": LogisticRegression(),
    "linear SVM": SVC(kernel="linear"),
    "RBF SVM": SVC(gamma=0.1),
}
WARMING_COLUMNS = 20
REPEATS = 3


@dataclass
class Timing:
    processor: float
    wall: float
    accuracies: list[float] | None


def processor_seconds() -> float:
    """Sum the time of this process and of all that it started, living or not."""
    processes = [psutil.Process(), *psutil.Process().children(recursive=True)]
    return sum(sum(process.cpu_times()[:4]) for process in processes)


def timed(work: Callable[[], list[float] | None]) -> Timing:
    processor, wall = processor_seconds(), time.perf_counter()
    accuracies = work()
    return Timing(processor_seconds() - processor, time.perf_counter() - wall, accuracies)


def median(timings: Iterable[Timing]) -> Timing:
    timings = list(timings)
    processor, wall = np.median([(one.processor, one.wall) for one in timings], axis=0)
    return Timing(processor, wall, timings[0].accuracies)


def narrowed(table: Table, columns: int | None) -> Table:
    return replace(
        table,
        features=table.features[:, :columns].copy(),
        feature_names=table.feature_names[:columns],
    )


def peer_pipelines(cache: Path) -> list:
    return [
        make_pipeline(SimpleImputer(), *selection, classifier, memory=str(cache))
        for selection in SELECTORS.values()
        for classifier in CLASSIFIERS.values()
    ]


def time_scikit_learn(estimators: list, table: Table, jobs: int) -> Timing:
    folds = assign_folds(table, Protocol()).of_row

    def accuracies(rows: np.ndarray, estimators: list) -> list[float]:
        settings = {"cv": PredefinedSplit(folds), "n_jobs": jobs, "error_score": "raise"}
        results = (cross_validate(one, rows, table.labels, **settings) for one in estimators)
        return [np.average(result["test_score"], weights=np.bincount(folds)) for result in results]

    with parallel_config("loky", inner_max_num_threads=1), threadpool_limits(1):
        # Every eighth meets each selector, and the first seven are all the classifiers.
        accuracies(narrowed(table, WARMING_COLUMNS).features, estimators[:7] + estimators[8::8])
        return timed(lambda: accuracies(table.features, estimators))


def time_engine(runner: Runner, workflows: list, table: Table) -> Timing:
    def accuracies(table: Table) -> list[float]:
        return [
            one.experiment.scores["accuracy"] for one in runner.cross_validate(table, workflows)
        ]

    accuracies(narrowed(table, WARMING_COLUMNS))  # This also makes it forget the steps it fitted.
    return timed(lambda: accuracies(table))


def time_whole_run(store: Path, table: Table, jobs: int) -> Timing:
    path = store.with_suffix(".csv")
    table.frame().assign(label=table.labels).to_csv(path, index=False)
    with KnowledgeGraph(store, starter=False) as graph:
        graph.load_dataset(path, measures="simple")

        def run() -> None:
            assert graph.run("paper", jobs=jobs).ran == len(SELECTORS) * len(CLASSIFIERS)

        return timed(run)


def show_accuracies(timing: Timing) -> None:
    grid = np.reshape(timing.accuracies, (len(SELECTORS), len(CLASSIFIERS)))
    print(pd.DataFrame(grid, list(SELECTORS), list(CLASSIFIERS)).round(3).to_string())
    print(f"mean accuracy {grid.mean():.3f}", flush=True)


def show_times(name: str, timing: Timing, others: dict[str, Timing]) -> None:
    print(f"\n{name}: {timing.processor:.2f} CPU s, {timing.wall:.2f} s on the clock", flush=True)
    for other_name, other in others.items():
        processor, wall = other.processor / timing.processor, other.wall / timing.wall
        print(f"  {processor:.1f} times less CPU than {other_name}, and {wall:.1f} times faster")


def compare(table: Table, jobs: int, scratch: Path) -> None:
    store = open_store(scratch / "store", starter=False)
    builder = Builder(read_operators(store))
    store.close()
    workflows = list(load_space("paper", builder).workflows)

    peer = time_scikit_learn(peer_pipelines(scratch / "memory"), table, jobs)
    show_times("The peer: scikit-learn and skrebate", peer, {})
    show_accuracies(peer)
    alone = time_scikit_learn([builder.estimator(one) for one in workflows], table, jobs)
    show_times("cross_validate on dmkb's operators", alone, {"the peer": peer})

    others = {"the peer": peer, "cross_validate": alone}
    with Runner(builder, jobs=jobs) as runner:
        engine = median(time_engine(runner, workflows, table) for _ in range(REPEATS))
    show_times("dmkb", engine, others)
    show_accuracies(engine)
    show_times("dmkb, a whole run", time_whole_run(scratch / "run", table, jobs), others)
    assert np.allclose(alone.accuracies, engine.accuracies), "Sharing steps changed a result."


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("file", type=Path, help="a dataset whose features are all numbers")
    parser.add_argument("--columns", type=int, help="use only so many features")
    parser.add_argument("--jobs", type=int, default=cpu_count(), help="default: one a core")
    args = parser.parse_args()
    table = narrowed(read_dataset(args.file).table, args.columns)
    print(f"{args.file.name}: {table.features.shape}, {args.jobs} worker processes", flush=True)
    with tempfile.TemporaryDirectory() as scratch:
        compare(table, args.jobs, Path(scratch))


if __name__ == "__main__":
    main()
