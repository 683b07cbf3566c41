"""Whether plans make better advice, and how soon a described learner finds its place.

    python benchmarks/planned_advice.py regret DATA OUT.jsonl
    python benchmarks/planned_advice.py placing DATA

`regret` asks for five workflows with and without `--space planned`, for a sample of the starter
datasets with their studies held out, and runs those that have no score. It can be stopped and given
again. `placing` describes a learner in two lines, and sets its place after `dmkb run --seconds 120`
beside that after a run on all the ordinary tables. It needs an idle machine.
"""

import argparse
import json
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import starter
from growing import locate_files
from recommending import Starter

from dmkb import KnowledgeGraph
from dmkb.experiments.runner import Runner
from dmkb.graph.records.experiments import read_experiments
from dmkb.graph.records.operators import read_operators
from dmkb.graph.records.workflows import read_workflows
from dmkb.loaders.tables.datasets import read_dataset
from dmkb.mining.recommender.meta_model import MetaModel
from dmkb.mining.recommender.regret import PLACES
from dmkb.mining.resampling import mean_over_studies
from dmkb.values.task import REGRESSION
from dmkb.workflows.building import Builder

SPACES = {"default": None, "planned": "planned"}
PLACING_SECONDS = 120
# A weak, a middling and a strong learner, each said only to be a classifier.
LEARNERS = (
    "sklearn.neighbors.NearestCentroid",
    "sklearn.linear_model.RidgeClassifierCV",
    "sklearn.ensemble.ExtraTreesClassifier",
)
TWO_LINES = """@prefix dmop: <http://www.e-lico.eu/ontologies/dmo/DMOP/DMOP.owl#> .
<urn:example:Mine> a dmop:ClassificationModelingAlgorithm ;
    <http://www.w3.org/2000/01/rdf-schema#label> "Mine" ; <urn:dmkb:term:pythonClass> "{}" ."""


def listed_scores(graph, runner, collection, entry):
    """Give each space's first five scores: accuracies, or the logarithms of RMSE, negated."""
    store = graph._store
    table = read_dataset(entry.path, entry.options, infer=collection.infer).table
    metric = table.task.metrics[0].name
    advice = {
        name: graph.recommend(entry.name, space=space, metric=metric).recommendations
        for name, space in SPACES.items()
    }
    about = {"task": table.task.name, "never run": sum(it.never_run for it in advice["planned"])}
    labelled = graph.workflows().set_index("label")["iri"]
    # A plan that is a known workflow but for idle steps would score the same.
    lists = {
        name: [
            labelled[it.stand_in] if it.stand_in and not it.never_run else it.workflow for it in own
        ]
        for name, own in advice.items()
    }
    if lists["default"] == lists["planned"]:
        return about | {name: [0.0] * len(own) for name, own in lists.items()}
    ran = {it.workflow: it for it in read_experiments(store, runner.protocol(table), [table.iri])}
    missing = {iri for own in lists.values() for iri in own} - ran.keys()
    outcomes = runner.cross_validate(table, read_workflows(store, missing).values())
    ran |= {it.workflow.iri: it.experiment for it in outcomes}
    scores = {iri: it.scores.get(metric, np.nan) for iri, it in ran.items()}
    if table.task == REGRESSION:
        scores = {iri: -np.log(it) for iri, it in scores.items()}
    worst = np.nanmin(list(scores.values()))
    return about | {
        name: [float(np.nan_to_num(scores[iri], nan=worst)) for iri in own]
        for name, own in lists.items()
    }


def regret(args):
    args.out.touch()
    done = {json.loads(line)["dataset"] for line in args.out.read_text().splitlines()}
    sample = [
        it for it in starter.entries(args.data, ["*"])[: args.count] if it[1].name not in done
    ]
    with tempfile.TemporaryDirectory() as folder, KnowledgeGraph(folder) as graph:
        locate_files(graph._store, sample)
        builder = Builder(read_operators(graph._store), seed=starter.SEED)
        with Runner(builder, folds=starter.protocol_of, time_limit=starter.TIME_LIMIT) as runner:
            for collection, entry in sample:
                found = listed_scores(graph, runner, collection, entry)
                with args.out.open("a") as file:
                    names = {"dataset": entry.name, "study": entry.study}
                    print(json.dumps(names | found), file=file)
    for task, own in pd.read_json(args.out, lines=True).groupby("task"):
        default, planned = (
            np.maximum.accumulate(own[name].tolist(), axis=1)[:, np.subtract(PLACES, 1)]
            for name in SPACES
        )
        lead = mean_over_studies((planned - default).mean(axis=1), own["study"].to_numpy())
        print(
            f"{task}: on {len(own)} datasets the planned list leads by {lead:+.4f}, "
            f"with {own['never run'].sum()} workflows that never ran."
        )


def places(graph, workflow):
    """Give a workflow's place in each ordinary table's ranking, as a share of its length."""
    known = Starter(graph._store)
    cases, rows = known.cases, known.kinds == "tabular"
    column, count = known.workflows.index(workflow), len(known.workflows)
    predictions = MetaModel.fit(cases).predict(cases.characteristics[rows], cases.outlines[rows])
    orders = (it.scenarios.order(np.ones(count, dtype=bool), count) for it in predictions)
    return np.array([order.index(column) / count for order in orders])


def placing(args):
    for learner in LEARNERS:
        with tempfile.TemporaryDirectory() as folder, KnowledgeGraph(f"{folder}/store") as graph:
            tables = starter.entries(args.data, ["tabular"])
            locate_files(graph._store, tables)
            (path := Path(folder, "mine.ttl")).write_text(TWO_LINES.format(learner))
            graph.load_algorithms(path)
            graph.run(seconds=PLACING_SECONDS)
            listed = graph.workflows()
            own = listed[listed["label"].str.contains("Mine")].nlargest(1, "experiments").iloc[0]
            workflow = read_workflows(graph._store, [own["iri"]])[own["iri"]]
            soon = places(graph, workflow)
            graph.run([graph.estimator(own["iri"])], [entry.name for _, entry in tables])
            whole = places(graph, workflow)
        apart = np.abs(soon - whole)
        print(
            f"{learner}: after {own['experiments']} of {len(tables)} tables its mean place is "
            f"{soon.mean():.2f}, and after all {whole.mean():.2f}. They are {apart.mean():.2f} "
            f"apart on average, and within a tenth on {np.mean(apart <= 0.1):.0%} of the tables.",
            flush=True,
        )


def main():
    steps = {it.__name__: it for it in (regret, placing)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("what", choices=steps)
    parser.add_argument("data", type=Path, help="the folder that holds the collections")
    parser.add_argument("out", type=Path, nargs="?", default=Path("planned.jsonl"))
    parser.add_argument("--count", type=int, default=60, help="datasets for `regret`")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    steps[args.what](args)


if __name__ == "__main__":
    main()
