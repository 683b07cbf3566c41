"""`dmkb fit` beside AutoGluon, FLAML and CatBoost, each with the same seconds on an idle machine.

    python3 -m venv peers && peers/bin/pip install torch 'autogluon.tabular[all]' 'flaml[automl]'
    python benchmarks/automl.py DATA automl.jsonl --peers peers/bin/python

Each table is split once, 75% to 25%, by subject where it has subjects. Every side is a process of
its own, and is timed from when its libraries are imported and the frame is read. Results are added
to the output as they come, so the command can be stopped and given again.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import log_loss, roc_auc_score, root_mean_squared_error

from dmkb import KnowledgeGraph

SAMPLE, OF_THOSE_LONGER = 30, 12
HELD_SHARE, RESAMPLES = 0.25, 200
# A side that takes this many times its seconds is stopped, and is not compared on that table.
PATIENCE = 10
OURS = ("dmkb", "dmkb without boosting", "dmkb with a fixed list", "dmkb with plans")
PEERS = ("AutoGluon", "FLAML", "CatBoost")
LONGER = "AutoGluon best"


def tables(data: Path, others: bool) -> list[dict]:
    """Return the seeded sample, or the other tables, on which designs may be tried."""
    parts = [
        pd.read_csv(data / it / "manifest.csv").assign(folder=str(data / it))
        for it in ("large", "regression")
    ]
    listed = pd.concat(parts).sort_values("name")
    drawn = listed.iloc[np.random.default_rng(0).permutation(len(listed))]
    return (drawn[SAMPLE:] if others else drawn[:SAMPLE]).to_dict("records")


def split(entry: dict) -> tuple[pd.DataFrame, pd.DataFrame, np.ndarray]:
    """Return the training rows, the test rows, and the test rows' subjects."""
    frame = pd.read_csv(Path(entry["folder"], entry["file"])).dropna(subset=entry["target"])
    has_subjects = isinstance(entry["groups"], str)
    units = pd.factorize(frame[entry["groups"]])[0] if has_subjects else np.arange(len(frame))
    order = np.random.default_rng(0).permutation(units.max() + 1)
    is_held = np.isin(units, order[: round(HELD_SHARE * len(order))])
    return frame[~is_held], frame[is_held], np.unique_inverse(units[is_held])[1]


def error_of(truth: pd.Series, said: pd.DataFrame, weights=None) -> float:
    """1 - ROC AUC for two classes, log loss for more, and RMSE."""
    if said.shape[1] == 1:
        return root_mean_squared_error(truth, said.iloc[:, 0], sample_weight=weights)
    codes = said.columns.get_indexer(truth.astype(str))
    if said.shape[1] == 2:
        return 1 - roc_auc_score(codes, said.iloc[:, 1], sample_weight=weights)
    shares = said.div(said.sum(axis=1), axis=0)
    return log_loss(codes, shares, labels=range(said.shape[1]), sample_weight=weights)


def measure(entry: dict, side: str, python: str, seconds: float, folder: Path, known: bool) -> dict:
    train, test, units = split(entry)
    target, classes = entry["target"], entry["classes"]
    train.to_parquet(folder / "train.parquet", index=False)
    test.drop(columns=target).to_parquet(folder / "test.parquet", index=False)
    metric = "rmse" if pd.isna(classes) else "roc_auc" if classes == 2 else "log_loss"
    job = {"side": side, "target": target, "metric": metric, "seconds": seconds}
    job["leave_out"] = entry["study"] if known else None
    program = [python, str(Path(__file__).with_name("automl_sides.py")), json.dumps(job)]
    found, limit = {"table": entry["name"], "side": side, "metric": metric}, PATIENCE * seconds
    try:
        ran = subprocess.run(program, cwd=folder, capture_output=True, text=True, timeout=limit)
    except subprocess.TimeoutExpired:
        return found | {"failure": f"It was stopped after {limit:g} s."}
    if ran.returncode:
        return found | {"failure": ran.stderr.strip().splitlines()[-1]}
    said, random = pd.read_parquet(folder / "said.parquet"), np.random.default_rng(0)
    found |= json.loads((folder / "about.json").read_text())
    found["error"] = error_of(test[target], said)
    if "estimate" in found:
        count = units.max() + 1
        draws = (
            np.bincount(random.integers(count, size=count), minlength=count)
            for _ in range(RESAMPLES)
        )
        noise = np.nanstd([error_of(test[target], said, it[units]) for it in draws])
        value, low, high = found["estimate"]
        true = 1 - found["error"] if metric == "roc_auc" else found["error"]
        margin = (high if true > value else low) - value
        found["held"] = bool(abs(true - value) <= np.hypot(margin, 1.96 * noise))
    return found


def summary(results: pd.DataFrame) -> str:
    errors = results.pivot(index="table", columns="side", values="error")
    rows = []
    for ours in errors.columns.intersection(OURS):
        for other in errors.columns.difference(OURS if ours != OURS[0] else [ours]):
            ratios = (errors[ours] / errors[other]).dropna()
            wins = f"{(ratios < 1).sum()} of {len(ratios)}"
            rows.append((ours, other, wins, ratios.median(), np.exp(np.log(ratios).mean())))
    columns = ["side", "against", "lower error", "median ratio", "geometric mean"]
    times = results.groupby("side")["seconds"].agg(["median", "max"]).round(1)
    held = results.query("side == 'dmkb'").get("held", pd.Series()).dropna()
    failures = results.dropna(subset="failure") if "failure" in results else results[:0]
    return "\n\n".join(
        [
            errors.map("{:.4g}".format).to_string(),
            pd.DataFrame(rows, columns=columns).round(3).to_string(index=False),
            f"Seconds:\n{times}",
            f"The estimate holds the test score on {held.sum():.0f} of {len(held)} tables.",
            *(f"{it.side} failed on {it.table}: {it.failure}" for it in failures.itertuples()),
        ]
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the folder that holds the collections")
    parser.add_argument("output", type=Path)
    parser.add_argument("--peers", help="the Python that has the peers; without it, only dmkb runs")
    parser.add_argument("--sides", nargs="+", default=[*OURS, *PEERS, LONGER])
    parser.add_argument("--seconds", type=float, default=30)
    parser.add_argument("--others", action="store_true", help="the tables outside the sample")
    parser.add_argument("--only", nargs="+", help="tables, by name")
    args = parser.parse_args()
    args.output.touch()
    done = {
        (it["table"], it["side"]) for it in map(json.loads, args.output.read_text().splitlines())
    }
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        KnowledgeGraph(folder / "empty", starter=False).close()
        with KnowledgeGraph(folder / "store") as graph:
            studies = set(graph.datasets()["study"])
        for place, entry in enumerate(tables(args.data.resolve(), args.others)):
            for side in args.sides if entry["name"] in (args.only or [entry["name"]]) else ():
                python = sys.executable if side in OURS else args.peers
                is_wanted = python and (side != LONGER or place < OF_THOSE_LONGER)
                if is_wanted and (entry["name"], side) not in done:
                    seconds = args.seconds * (4 if side == LONGER else 1)
                    found = measure(
                        entry,
                        side,
                        str(Path(python).absolute()),
                        seconds,
                        folder,
                        entry["study"] in studies,
                    )
                    with args.output.open("a") as file:
                        print(json.dumps(found), file=file)
    print(summary(pd.read_json(args.output, lines=True)))


if __name__ == "__main__":
    main()
