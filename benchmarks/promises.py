"""Is the score that dmkb promises the score that people get?

    python benchmarks/promises.py DATA/large promises.jsonl

A quarter of each table is held back. dmkb gets the rest as a file, with nothing but the target's
name, and its printed code then predicts the held-back rows as `pandas.read_csv` gives them.
scikit-learn scores those. Each table's line is added to the output as it ends, so the command can
be stopped and given again.
"""

import argparse
import json
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import accuracy_score, balanced_accuracy_score

from dmkb import DmkbWarning, KnowledgeGraph

HELD_SHARE = 0.25
RESAMPLES = 200
SCORERS = {"accuracy": accuracy_score, "balanced_accuracy": balanced_accuracy_score}
# What each table's nature demands, as settled before any result was seen. The rest go at random.
BY_TIME = {"storms": "year", "bird-strikes": "date"}
BY_SUBJECT = {"german-panel": "id"}
# A third of its rows are there twice.
BY_COPIES = {"employee-turnover"}


def units_of(name: str, cells: pd.DataFrame) -> np.ndarray:
    """Number the rows so that those which are not independent share a number."""
    if name in BY_SUBJECT:
        return cells.groupby(BY_SUBJECT[name]).ngroup().to_numpy()
    if name == "storms":
        return cells.groupby(["name", "year"]).ngroup().to_numpy()
    if name in BY_COPIES:
        return cells.groupby(list(cells)).ngroup().to_numpy()
    return np.arange(len(cells))


def held_back(name: str, cells: pd.DataFrame, units: np.ndarray) -> np.ndarray:
    if name in BY_TIME:
        times = pd.to_datetime(cells[BY_TIME[name]], format="mixed")
        return (times > times.quantile(1 - HELD_SHARE)).to_numpy()
    return (np.random.default_rng(0).random(units.max() + 1) < HELD_SHARE)[units]


def noise(scorer, truth: np.ndarray, said: np.ndarray, units: np.ndarray) -> float:
    """Return the standard error of the held-back rows' own score."""
    units, random = np.unique_inverse(units)[1], np.random.default_rng(0)
    count = units.max() + 1
    draws = (
        np.bincount(random.integers(count, size=count), minlength=count) for _ in range(RESAMPLES)
    )
    with warnings.catch_warnings(action="ignore"):  # A resample may lack a rare class.
        return float(np.nanstd([scorer(truth, said, sample_weight=it[units]) for it in draws]))


def measure(entry: dict, data: Path, graph: KnowledgeGraph, folder: Path, jobs: int | None) -> dict:
    name, target = entry["name"], entry["target"]
    cells = pd.read_csv(data / entry["file"], dtype=str, keep_default_na=False)
    units = units_of(name, cells)
    is_held = held_back(name, cells, units)
    train, test = folder / f"{name}-train.csv", folder / f"{name}-test.csv"
    cells[~is_held].to_csv(train, index=False)
    cells[is_held].to_csv(test, index=False)

    known = entry["study"] in set(graph.datasets()["study"])
    leave_out = entry["study"] if known else None
    advice = graph.recommend(train, target=target, run=True, leave_out=leave_out, jobs=jobs)
    trial, names = advice.trial, {}
    exec(trial.code, names)
    new = pd.read_csv(test)
    predicted = names["model"].predict(new.drop(columns=target))
    truth, said = np.split(pd.factorize(np.r_[new[target].to_numpy(), predicted])[0], 2)

    scorer, promised = SCORERS[advice.metric], trial.corrected
    with warnings.catch_warnings(action="ignore"):
        true = float(scorer(truth, said))
    error = noise(scorer, truth, said, units[is_held])
    margin = abs((promised.high if true > promised.value else promised.low) - promised.value)
    return {
        "table": name,
        "metric": advice.metric,
        "promised": promised.value,
        "low": promised.low,
        "high": promised.high,
        "true": true,
        "noise": error,
        "baseline": trial.baseline,
        "inside": promised.low <= true <= promised.high,
        "held": bool(abs(true - promised.value) <= np.hypot(margin, 1.96 * error)),
        "winner": trial.label,
        "validation": trial.validation,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="a folder of tables with a manifest")
    parser.add_argument("output", type=Path)
    parser.add_argument("--jobs", type=int, help="worker processes (default: one a core)")
    args = parser.parse_args()
    warnings.simplefilter("ignore", DmkbWarning)
    args.output.touch()
    done = {json.loads(line)["table"] for line in args.output.read_text().splitlines()}
    entries = pd.read_csv(args.data / "manifest.csv").sort_values("rows").to_dict("records")
    with tempfile.TemporaryDirectory() as folder, KnowledgeGraph(Path(folder, "store")) as graph:
        for entry in (it for it in entries if it["name"] not in done):
            line = json.dumps(measure(entry, args.data, graph, Path(folder), args.jobs))
            with args.output.open("a") as file:
                print(line, file=file)
    table = pd.read_json(args.output, lines=True).set_index("table")
    print(table.drop(columns="winner").round(3).to_string())
    print(
        f"Of {len(table)} intervals, {table['held'].sum()} hold the true score, allowing for its "
        f"noise, and {table['inside'].sum()} without."
    )


if __name__ == "__main__":
    main()
