"""`dmkb fit` on very wide tables and on a very long one, on an idle machine.

    python benchmarks/fitting.py genes DATA/microarray genes.jsonl
    python benchmarks/fitting.py million

`genes` sets it against a linear SVM and the first recommendation in nested cross-validation, with
the dataset's study left out of the store. It can be stopped and given again. `million` follows the
memory of the commands and their workers.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
import warnings
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
from scipy.stats import t
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import dmkb
from dmkb.loaders.tables.datasets import ReadOptions, read_dataset
from dmkb.loaders.tables.manifests import read_manifest
from dmkb.operators import MeanModeImputer
from dmkb.validation.folds import make_folds

OUTER_FOLDS, GENE_SECONDS = 3, 15
ROWS, COLUMNS, MILLION_SECONDS = 1_000_000, 50, 300


def genes(args: argparse.Namespace) -> None:
    args.output.touch()
    done = {json.loads(line)["study"] for line in args.output.read_text().splitlines()}
    # One dataset of each study, since the others share its rows.
    entries = {it.study: it for it in read_manifest(args.data / "manifest.csv", ReadOptions())}
    with tempfile.TemporaryDirectory() as folder, dmkb.KnowledgeGraph(folder) as graph:
        for entry in (it for study, it in entries.items() if study not in done):
            line = json.dumps({"study": entry.study, **nested(entry, graph, folder)})
            with args.output.open("a") as file:
                print(line, file=file)
    table = pd.read_json(args.output, lines=True).set_index("study")
    print(table.mean().round(3).to_string())
    for peer in table.columns.drop("fit"):
        leads = 100 * (table["fit"] - table[peer])
        low, high = t.interval(0.95, len(leads) - 1, leads.mean(), leads.sem())
        counts = f"ahead on {(leads > 0).sum()} and behind on {(leads < 0).sum()} of {len(leads)}"
        print(f"Over the {peer}: {leads.mean():+.1f} points ({low:+.1f} to {high:+.1f}), {counts}.")


def nested(entry, graph: dmkb.KnowledgeGraph, store: str) -> dict[str, float]:
    table = read_dataset(entry.path, entry.options, infer=False).table
    X, y = table.features, table.labels
    # The measures behind this advice saw all rows, which can only flatter it.
    first = graph.recommend(entry.name, top=1, metric="accuracy").recommendations[0].workflow
    models = {
        "fit": dmkb.AutoClassifier(
            GENE_SECONDS, metric="accuracy", store=store, leave_out=entry.study
        ),
        "linear SVM": make_pipeline(MeanModeImputer(), StandardScaler(), SVC(kernel="linear")),
        "first recommendation": graph.estimator(first),
    }
    folds, right = make_folds(y, table.split, OUTER_FOLDS, 1), dict.fromkeys(models, 0.0)
    for fold in range(folds.count):
        train, test = folds.train(fold), folds.test(fold)
        for name, model in models.items():
            right[name] += (model.fit(X[train], y[train]).predict(X[test]) == y[test]).sum() / len(
                y
            )
    return right


def million(args: argparse.Namespace) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for file, rows, seed in (("train", ROWS, 0), ("new", ROWS // 10, 1)):
            write_rows(folder / f"{file}.csv", rows, seed)
        store = ["--store", str(folder / "store")]
        watched(folder, "init", *store)
        print(watched(folder, "fit", "train.csv", "--seconds", str(MILLION_SECONDS), *store))
        for file in ("train", "new"):
            print(watched(folder, "predict", "train.dmkb", f"{file}.csv", "--output", "said.csv"))
        said, truth = pd.read_csv(folder / "said.csv"), pd.read_csv(folder / "new.csv")["class"]
        print(f"Accuracy on the new rows: {(said['prediction'] == truth).mean():.3f}")


def write_rows(path: Path, count: int, seed: int) -> None:
    """Forty-five numbers and five names, of which a few interact."""
    random = np.random.default_rng(seed)
    for start in range(0, count, 100_000):
        X = random.normal(size=(100_000, COLUMNS - 5)).round(4)
        names = random.integers(12, size=(100_000, 5))
        signal = X[:, 0] * X[:, 1] + np.sin(2 * X[:, 2]) + X[:, 3:13].mean(axis=1) + names[:, 0] % 3
        frame = pd.DataFrame(X).add_prefix("x")
        frame[[f"kind{it}" for it in range(5)]] = np.array([f"k{it}" for it in "abcdefghijkl"])[
            names
        ]
        frame["class"] = np.where(signal + random.logistic(0, 0.3, 100_000) > 1, "yes", "no")
        frame.to_csv(path, index=False, mode="a", header=not start)


def watched(folder: Path, *arguments: str) -> str:
    """Run a command, and give its output, its time, and the most memory that its processes held."""
    started, peak = time.monotonic(), 0
    with tempfile.TemporaryFile("w+") as output:
        process = psutil.Popen(
            [sys.executable, "-m", "dmkb", *arguments], cwd=folder, stdout=output
        )
        while process.poll() is None:
            with suppress(psutil.Error):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(it.memory_info().rss for it in family))
            time.sleep(0.1)
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, arguments)
        output.seek(0)
        return f"{output.read()}{time.monotonic() - started:.0f} s and {peak / 1e9:.2f} GB\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    commands = parser.add_subparsers(required=True)
    wide = commands.add_parser("genes")
    wide.add_argument("data", type=Path, help="a folder of tables with a manifest")
    wide.add_argument("output", type=Path)
    wide.set_defaults(run=genes)
    commands.add_parser("million").set_defaults(run=million)
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    args.run(args)


if __name__ == "__main__":
    main()
