"""What does the recommender's advice come to, beyond `dmkb evaluate ranking`?

    python benchmarks/recommending.py {figures,tries,nested,sparse,never-run,speed} [--store DIR]
    python benchmarks/recommending.py ship

Each holds out whole studies of the starter experiments, and tells their collections by the
manifests in `../shared/data`. Brackets hold 95% intervals over studies. `ship` measures nothing: it
writes the meta-model that is shipped with the starter experiments.
"""

import argparse
import csv
import hashlib
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import spearmanr
from threadpoolctl import threadpool_limits

from dmkb import KnowledgeGraph
from dmkb.experiments.fitting import Fitter
from dmkb.experiments.stopwatch import Stopwatch
from dmkb.graph.records.experiments import read_experiments
from dmkb.graph.records.operators import read_operators
from dmkb.graph.records.results import read_meta_dataset, read_results, read_seconds
from dmkb.graph.records.workflows import read_spaces
from dmkb.graph.store.opening import open_store
from dmkb.loaders.tables.datasets import ReadOptions, read_dataset
from dmkb.loaders.tables.manifests import read_manifest
from dmkb.measures import measure_table
from dmkb.mining.evaluation.ranking import default_columns, hold_out
from dmkb.mining.recommender.cases import comparable_measures, describe_cases
from dmkb.mining.recommender.descriptions import describe_workflows
from dmkb.mining.recommender.meta_model import MetaModel
from dmkb.mining.recommender.outlines import outline
from dmkb.mining.recommender.regret import PLACES, mean_regret
from dmkb.mining.resampling import (
    bootstrap_weights,
    mean_over_studies,
    ratio_over_studies,
    study_folds,
    with_interval,
)
from dmkb.services.meta_models import SHIPPED
from dmkb.validation.folds import assign_folds
from dmkb.values.errors import NotFoundError
from dmkb.values.experiment import Protocol
from dmkb.values.results import NoExperimentsError
from dmkb.values.selection import Selection
from dmkb.values.task import OUR_METRICS, TASKS
from dmkb.workflows.building import Builder

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
DEFAULTS = {
    "microarray": "StandardScaler → SVC(kernel=linear)",
    "tabular": "RandomForestClassifier",
}
COLLECTIONS = ("microarray", "tabular", "large", "regression")
SEEDS = range(3)
TRIES = 5
OUTER, INNER = Protocol(folds=5), Protocol(folds=3)


def collections():
    """Give each reference dataset's collection, by its name."""
    found = {}
    for kind in COLLECTIONS:
        with (DATA / kind / "manifest.csv").open(encoding="utf-8") as file:
            found |= {row["name"]: kind for row in csv.DictReader(file)}
    return found


class Starter:
    def __init__(self, store, metric="accuracy"):
        self.store = store
        results = read_results(store, Selection(metric))
        self.inputs = replace(
            read_meta_dataset(store, results), seconds=read_seconds(store, results)
        )
        self.cases = describe_cases(self.inputs, describe_workflows(self.inputs))
        self.workflows, self.datasets = self.inputs.workflows, list(results.datasets.values())
        self.general = results.scores.columns.isin(read_spaces(store).get("general", []))
        kinds = collections()
        self.kinds = np.array([kinds.get(dataset.name, "other") for dataset in self.datasets])

    def default(self, row):
        return [it.label for it in self.workflows].index(DEFAULTS[self.kinds[row]])

    def groups(self):
        """Mark the datasets of each collection, and then all of them."""
        groups = {kind: self.kinds == kind for kind in COLLECTIONS if kind in self.kinds}
        return groups | ({"all": np.ones(len(self.kinds), dtype=bool)} if len(groups) > 1 else {})

    def models(self):
        """Give each small dataset's row a meta-model that has not seen its study."""
        models = {}
        for part in study_folds(self.cases.studies, 10):
            rows = np.flatnonzero(part & np.isin(self.kinds, list(DEFAULTS)))
            models |= dict.fromkeys(rows, MetaModel.fit(self.cases.rows(~part)))
        return dict(sorted(models.items()))

    def report(self, figures, *, by_kind=False):
        """Print the mean of each figure. `figures` has a dictionary of them for each row."""
        groups = defaultdict(list)
        for row in figures:
            groups[self.kinds[row] if by_kind else "all"].append(row)
        for group, rows in sorted(groups.items()):
            print(f"{group}: {len(rows)} datasets")
            for name in figures[rows[0]]:
                values = [figures[row][name] for row in rows]
                print(f"  {name:<36}{mean_over_studies(values, self.cases.studies[rows]):.4f}")


def figures(store, args):
    """For each metric: regret, coverage and the first recommendation beside the defaults.

    A task's usual metric gets several splits of the studies into folds, and the running times.
    """
    for metric in OUR_METRICS:
        if args.metric and metric.name not in args.metric:
            continue
        try:
            starter = Starter(store, metric.name)
        except (NotFoundError, NoExperimentsError):
            print(f"{metric.name}: no experiments")
            continue
        is_usual = metric in (task.metrics[0] for task in TASKS.values())
        splits = [hold_out(starter.cases, seed=it) for it in range(args.splits if is_usual else 1)]
        for name, among in starter.groups().items():
            print(f"{metric.name}, {name}: {among.sum()} datasets")
            lines = [*regret_lines(splits, among), *default_lines(starter, splits, among)]
            lines += time_lines(starter.cases, splits[0], among) if is_usual else []
            print(*(f"  {what:<56}{figure}" for what, figure in lines), sep="\n", flush=True)


def regret_lines(splits, among):
    places, studies = np.subtract(PLACES, 1), splits[0].studies[among]
    ours, theirs = (
        np.mean([it.regrets[method][among][:, places] for it in splits], axis=0)
        for method in ("dmkb", "portfolio")
    )
    for name, regrets in (("dmkb", ours), ("the portfolio", theirs)):
        yield f"regret of {name} at 1, 3, 5", " ".join(f"{it:.4f}" for it in regrets.mean(axis=0))
    saved = ratio_over_studies((theirs - ours).mean(axis=1), theirs.mean(axis=1), studies)
    each = ", ".join(f"{it.gain(among).value:.1%}" for it in splits)
    yield "regret saved", f"{saved:.1%}; by split {each}"
    covered = np.mean([it.covered[among] for it in splits], axis=0)
    yield "inside the 80% intervals", f"{mean_over_studies(covered, studies):.1%}"


def default_lines(starter, splits, among):
    """A rate's error is 1 less the rate, and that of R² the root of this."""
    cases, scale = starter.cases, starter.inputs.results.scale
    errors = starter.inputs.results.metric.higher_is_better - cases.oriented
    errors = scale.errors(cases.oriented) if scale.is_relative else errors
    for name, column in default_columns(starter.inputs, cases.known[among]).items():
        rows = np.flatnonzero(among & cases.known[:, column] & ~cases.failed[:, column])
        ours = np.mean([errors[rows, it.first[rows]] for it in splits], axis=0)
        theirs, studies = errors[rows, column], cases.studies[rows]
        ratios = np.divide(ours, theirs, out=np.where(ours > 0, np.inf, 1.0), where=theirs > 0)
        drawn = [np.median(ratios.repeat(it)) for it in bootstrap_weights(studies).astype(int)]
        record = f"{(ours < theirs).sum()} lower, {(ours > theirs).sum()} higher of {len(rows)}"
        median = with_interval(np.median(ratios), np.minimum(drawn, 1e9))
        yield f"first's error over {name}'s, median", f"{median:.3f}; {record}"
        if not scale.is_relative:
            yield f"first's lead over {name}", f"{mean_over_studies(theirs - ours, studies):+.4f}"


def time_lines(cases, held_out, among):
    """An experiment that was cut short is a miss if it had taken twice the expected time."""
    ratios, failed = (held_out.seconds / cases.seconds)[among], cases.failed[among]
    judged = np.isfinite(ratios) & ~(failed & (ratios >= 0.5))
    close = judged & (ratios >= 0.5) & (ratios <= 2)
    share = ratio_over_studies(close.sum(axis=1), judged.sum(axis=1), cases.studies[among])
    yield "times within a factor of two", f"{share:.1%}"
    # This takes out how fast the machine was when a dataset's times were recorded.
    apart = np.abs(np.log(ratios / np.nanmedian(ratios, axis=1, keepdims=True)))
    yield "the same, given the dataset's median", f"{np.mean(apart[judged] <= np.log(2)):.1%}"


def listed(model, measures, outlines, candidates):
    (prediction,) = model.predict(np.array([measures]), outlines)
    return prediction.scenarios.order(candidates, TRIES)


def beside_default(scores):
    """Average the outer folds' scores of the default, the first choice and the best of five."""
    default, first, winner = np.mean(scores, axis=0)
    leads = {"lead of the first": first - default, "lead of the best of five": winner - default}
    return {"default": default, "first": first, "best of five": winner, **leads}


def tries(starter, _):
    """The winner of nine stored folds, scored on the tenth."""
    cases, folds = starter.cases, defaultdict(dict)
    for one in read_experiments(starter.store, starter.inputs.results.protocol):
        folds[one.dataset][one.workflow] = one.fold_scores.get("accuracy")
    leads = {}
    for row, model in starter.models().items():
        ran = cases.known[row] & ~cases.failed[row]
        tried = listed(model, cases.characteristics[row], cases.outlines[[row]], ran)
        own = folds[starter.datasets[row].iri]
        by_fold = np.array([own.get(it.iri) or [np.nan] * 10 for it in starter.workflows])
        outer = []
        for fold, held_out in enumerate(by_fold.T):
            winner = max(tried, key=np.delete(by_fold, fold, 1).mean(axis=1).__getitem__)
            outer.append(held_out[[starter.default(row), tried[0], winner]])
        leads[row] = beside_default(outer)
    starter.report(leads, by_kind=True)


class Validation:
    """Scores workflows on a table's folds, sharing their fitted steps."""

    def __init__(self, starter, builder, table, protocol):
        self.workflows, self.labels = starter.workflows, table.labels
        self.folds = assign_folds(table, protocol).of_row
        self.fitter = Fitter(builder, table, protocol, Stopwatch())

    def on_fold(self, column, fold):
        prediction = self.fitter.run(self.workflows[column], fold).prediction
        return np.mean(prediction.values == self.labels[self.folds == fold]) if prediction else 0.0

    def score(self, column):
        return np.mean([self.on_fold(column, fold) for fold in np.unique(self.folds)])


def nested_scores(starter, builder, model, row, table):
    outer = Validation(starter, builder, table, OUTER)
    for fold in range(OUTER.folds):
        training = rows_of(table, outer.folds != fold)
        values = measure_table(training).values
        measures = [values.get(name, np.nan) for name in comparable_measures(starter.inputs)]
        tried = listed(
            model, measures, outline(values, INNER, []), np.ones(len(starter.workflows), dtype=bool)
        )
        winner = max(tried, key=Validation(starter, builder, training, INNER).score)
        chosen = [starter.default(row), tried[0], winner]
        yield [outer.on_fold(column, fold) for column in chosen]


def rows_of(table, chosen):
    part = table.only(np.flatnonzero(chosen))
    classes, labels = np.unique(part.labels, return_inverse=True)
    return replace(part, labels=labels, class_names=tuple(part.class_names[at] for at in classes))


def sample(kind, count):
    """Take datasets in an order of which any start is a fair sample."""
    entries = read_manifest(DATA / kind / "manifest.csv", ReadOptions(max_rows=1000))
    return sorted(entries, key=lambda it: hashlib.sha256(it.name.encode()).digest())[:count]


def nested(starter, args):
    """Measure, rank, try five and pick the winner, all inside each outer fold's training rows."""
    builder, models = Builder(read_operators(starter.store)), starter.models()
    rows = {dataset.name: row for row, dataset in enumerate(starter.datasets)}
    figures = {}
    for entry in (*sample("microarray", args.genes), *sample("tabular", args.tables)):
        row, table = rows[entry.name], read_dataset(entry.path, entry.options).table
        scores = nested_scores(starter, builder, models[row], row, table)
        figures[row] = beside_default(list(scores))
        print(entry.name, *(f"{it:.4f}" for it in figures[row].values()), file=sys.stderr)
    starter.report(figures, by_kind=True)


def sparse(starter, _):
    """Regret over k = 1, 3 and 5 when only some of the past experiments were run."""
    random, cases = np.random.default_rng(0), starter.cases
    figures = defaultdict(dict)
    for share in (1, 0.5, 0.2, 0.1):
        kept = random.random(cases.scores.shape) < share
        thin = replace(cases, scores=np.where(kept, cases.scores, np.nan))
        for part in study_folds(cases.studies, 10):
            model = MetaModel.fit(thin.rows(~part & thin.known.any(axis=1)))
            predictions = model.predict(cases.characteristics[part], cases.outlines[part])
            for row, prediction in zip(np.flatnonzero(part), predictions, strict=True):
                for name, own in (("dmkb", prediction.scenarios), ("portfolio", model.portfolio)):
                    order = own.order(cases.known[row], max(PLACES))
                    figures[row][f"{name}, {share:.0%} run"] = mean_regret(cases.scores[row], order)
    starter.report(figures)


def never_run(starter, _):
    """Rank a fifth of `general` at a time on unseen studies, with its experiments hidden."""
    cases, columns = starter.cases, np.flatnonzero(starter.general)
    found = defaultdict(list)
    for hidden in np.array_split(np.random.default_rng(0).permutation(columns), 5):
        is_hidden = np.isin(np.arange(len(starter.workflows)), hidden)
        blind = replace(cases, scores=np.where(is_hidden, np.nan, cases.scores))
        for part in study_folds(cases.studies, 5):
            model = MetaModel.fit(blind.rows(~part & blind.known.any(axis=1)))
            predictions = model.predict(cases.characteristics[part], cases.outlines[part])
            for row, prediction in zip(np.flatnonzero(part), predictions, strict=True):
                if cases.known[row, hidden].all():
                    found[row].append(judged(prediction, cases.scores[row], is_hidden))
    names = ("regret of the first", "regret of a random one", "rank correlation", "coverage")
    means = {row: np.nanmean(own, axis=0) for row, own in found.items()}
    starter.report({row: dict(zip(names, own, strict=True)) for row, own in means.items()})


def judged(prediction, scores, among):
    predicted, low, high = (
        part[among] for part in (prediction.scores, prediction.low, prediction.high)
    )
    first, own = scores[prediction.scenarios.order(among, 1)[0]], scores[among]
    varies = np.ptp(own) > 0 and np.ptp(predicted) > 0
    correlation = spearmanr(predicted, own).statistic if varies else 0.0
    inside = (low <= own) & (own <= high)
    return own.max() - first, own.max() - own.mean(), correlation, inside.mean()


def speed(store):
    """Whole commands on new tables, beside starting Python with pandas and scikit-learn."""
    command = Path(sys.executable).with_name("dmkb")

    def timed(name, *arguments):
        start, used = time.monotonic(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        subprocess.run(arguments, check=True, capture_output=True)
        used = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - used
        print(f"{name:<36}{time.monotonic() - start:5.1f} s on the clock {used:5.1f} s of CPU")

    with tempfile.TemporaryDirectory() as folder:
        for seed in range(4):
            made_up(seed).to_csv(file := Path(folder) / f"{seed}.csv", index=False)
            name = "dmkb recommend" + ("" if seed else ", the first")
            timed(name, command, "recommend", file, "--store", store)
            imports = "import pandas, sklearn.ensemble"
            timed(imports, sys.executable, "-c", imports)


def made_up(seed, threshold=0.0):
    """Make a table of 500 rows. Without a threshold to cut it at, the target is a number."""
    points = np.random.default_rng(seed).normal(size=(500, 10))
    target = points[:, 0] + points[:, 1] * points[:, 2]
    target = target if threshold is None else np.where(target > threshold, "high", "low")
    return pd.DataFrame(points).add_prefix("x").assign(target=target)


def ship():
    """Keep what a new store computes for even classes, for a dominant one, and for a number."""
    shutil.rmtree(SHIPPED, ignore_errors=True)
    with tempfile.TemporaryDirectory() as folder, KnowledgeGraph(folder) as graph:
        for threshold in (0.0, 1.5, None):
            with suppress(NoExperimentsError):
                print("Fitted for", graph.recommend(made_up(0, threshold)).metric)
        shutil.copytree(Path(folder) / "cache" / SHIPPED.name, SHIPPED)


def main():
    studies = {"tries": tries, "nested": nested, "sparse": sparse, "never-run": never_run}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("what", choices=["figures", *studies, "speed", "ship"])
    parser.add_argument("--store", help="a store with the starter experiments (default: a new one)")
    parser.add_argument("--metric", action="append", help="only this one for `figures`")
    parser.add_argument("--splits", type=int, default=len(SEEDS), help="for `figures`")
    parser.add_argument("--genes", type=int, help="gene-expression datasets for `nested`")
    parser.add_argument("--tables", type=int, help="tables for `nested`, at about 45 s each")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, threadpool_limits(1):
        path = args.store or str(Path(folder) / "store")
        if args.what == "ship":
            ship()
        elif args.what == "speed":
            speed(path)
        else:
            with closing(open_store(path)) as store:
                if args.what == "figures":
                    figures(store, args)
                else:
                    studies[args.what](Starter(store), args)


if __name__ == "__main__":
    main()
