"""A store with both tasks under several of dmkb's own protocols.

In regression, the error of a tree is 1.5 times that of a linear model, whatever the unit.
"""

import shutil

import numpy as np
import pandas as pd
import pytest
import rdflib

from dmkb import KnowledgeGraph, plots
from dmkb.graph.records.datasets import dataset_change, find_dataset
from dmkb.graph.records.experiments import experiment_change, read_experiments
from dmkb.graph.records.operators import read_operators
from dmkb.graph.records.results import read_results
from dmkb.graph.records.workflows import space_change
from dmkb.plots.score_map import read_score_map
from dmkb.services.mining import read_examples
from dmkb.services.spaces import load_space
from dmkb.values.dataset import Characteristics, Dataset
from dmkb.values.errors import DmkbError
from dmkb.values.experiment import FORWARD_VALIDATION, TEST_FILE, Experiment, Protocol
from dmkb.values.identity import content_iri
from dmkb.values.selection import OUR_PROTOCOLS, Selection
from dmkb.values.task import REGRESSION
from dmkb.workflows.building import Builder

SPACES = {
    "classes": 'steps = [["InfoGainSelector", "ReliefFSelector"], ["GaussianNB", "SVC"]]',
    "numbers": 'steps = [["StandardScaler", "MinMaxScaler"], ["Ridge", "DecisionTreeRegressor"]]',
}
TEN, FIVE = Protocol(), Protocol(folds=5)
FORWARD, HELD = Protocol(FORWARD_VALIDATION, 5), Protocol(TEST_FILE, 1)
PROTOCOLS = [TEN, TEN, TEN, FIVE, FIVE, FORWARD, FORWARD, HELD]
UNITS = [1, 25_000, 0.0002, 1, 40, 1, 7, 1]


def add_prices(store, at, workflows, unit):
    dataset = Dataset(content_iri("dataset", "price", at), f"price_{at}", f"p{at}", task=REGRESSION)
    sizes = {"n_instances": 100 + at, "n_features": 5, "target_skewness": at / 10}
    measures = Characteristics(sizes | {"target_standard_deviation": 2.0 * unit})
    protocol, noise, experiments = PROTOCOLS[at], np.random.default_rng(at), []
    for workflow in workflows:
        folds = noise.uniform(0.99, 1.01, protocol.folds) * (1.5 if "Tree" in workflow.label else 1)
        rmse = np.sqrt(np.mean(folds**2))
        scores = {"rmse": rmse * unit, "r2": 1 - rmse**2 / 4}
        by_fold = {"rmse": tuple(folds * unit)}
        experiments.append(Experiment(dataset.iri, workflow.iri, protocol, scores, by_fold))
    store.write(dataset_change(store, dataset, measures), experiment_change(store, experiments))


def add_classes(store, name, workflows, protocol, best=0.9):
    dataset = Dataset(content_iri("dataset", name), name, name)
    measures = Characteristics({"n_instances": 20, "n_features": 3000, "n_classes": 2})
    experiments = [
        Experiment(dataset.iri, it.iri, protocol, {"accuracy": best - 0.2 * ("Info" in it.label)})
        for it in workflows
    ]
    store.write(dataset_change(store, dataset, measures), experiment_change(store, experiments))


def space(store, name):
    return load_space(SPACES[name], Builder(read_operators(store))).workflows


def fill(path):
    with KnowledgeGraph(path) as graph:
        store = graph._store
        classes, numbers = space(store, "classes"), space(store, "numbers")
        for name, workflows in {"classes": classes, "paper": classes, "numbers": numbers}.items():
            store.write(space_change(store, name, workflows))
        for at, unit in enumerate(UNITS):
            add_prices(store, at, numbers, unit)
        for name, protocol in {"small": TEN, "tiny": TEN, "large": FIVE}.items():
            add_classes(store, name, classes, protocol)
        add_classes(store, "small", classes[1:], FIVE, best=0.5)
        misplaced = Experiment(
            find_dataset(store, "price_1").iri, classes[0].iri, TEN, failure="no"
        )
        store.write(experiment_change(store, [misplaced]))


@pytest.fixture(scope="module")
def original(built_once, new_store):
    return built_once("both-tasks", lambda path: fill(shutil.move(new_store(), path)))


@pytest.fixture
def graph(original, copied):
    with KnowledgeGraph(copied(original)) as graph:
        yield graph


@pytest.mark.parametrize(
    ("given", "metric", "datasets"),
    [
        ({}, "accuracy", 3),
        ({"task": "regression"}, "rmse", 8),
        ({"metric": "R squared"}, "r2", 8),
        ({"metric": "neg_root_mean_squared_error"}, "rmse", 8),
        ({"spaces": "numbers"}, "rmse", 8),
        ({"datasets": "price_[01]"}, "rmse", 2),
        ({"datasets": ["price_1", "small"]}, "accuracy", 1),
        ({"leave_out": ["small", "tiny", "large"]}, "rmse", 8),
        ({"protocol": "forward"}, "rmse", 2),
        ({"protocol": "stratified", "task": "regression"}, "rmse", 5),
    ],
)
def test_the_task_follows_from_the_selection(graph, given, metric, datasets):
    results = read_results(graph._store, Selection.of(**given))
    assert (results.metric.name, len(results.datasets)) == (metric, datasets)
    assert {"price" in it.name for it in results.datasets.values()} == {metric != "accuracy"}
    if metric == "accuracy":
        assert not results.failed.any(axis=None)


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"task": "clustering"}, "classification or regression"),
        ({"task": "regression", "metric": "accuracy"}, "of regression, which has no accuracy"),
        ({"task": "regression", "spaces": "classes"}, "No selected regression experiment"),
        ({"metric": "rmse", "datasets": "small"}, "of classification, which has no rmse"),
    ],
)
def test_choices_of_different_tasks_are_refused(graph, given, cause):
    with pytest.raises(DmkbError, match=cause):
        graph.mine(**given)


def test_a_pooled_job_is_recorded_and_repeated_under_all_its_protocols(graph):
    job = graph.mine(task="regression").job
    assert (job.name, job.task, job.protocol) == ("all-regression", "regression", OUR_PROTOCOLS)
    assert job.protocols == tuple(sorted(it.label for it in {*PROTOCOLS}))
    assert sorted(job.comparisons.values()) == [1, 7]
    again = graph.mine(**job.settings).job
    assert (again.name, again.datasets) == (job.name, 8)
    assert graph.findings(verify=True).job.stale is None
    scored = graph.query("SELECT ?e { ?score kg:scoreOf ?e . ?e a dmop:DM-Experiment }")
    assert len(scored) == 32


def test_a_dataset_under_a_new_protocol_makes_only_the_pooled_job_stale(graph):
    pooled, single = graph.mine().job, graph.mine(protocol="10 folds").job
    assert (pooled.name, pooled.datasets, single.datasets) == ("all", 3, 2)
    assert graph.mine(**single.settings).job.name == single.name != pooled.name
    add_classes(graph._store, "dated", space(graph._store, "classes"), FORWARD)
    jobs = graph.mining_jobs(verify=True)
    assert list(jobs["name"][jobs["stale"].notna()]) == ["all"]


def test_the_unit_of_a_target_changes_nothing(graph):
    def findings():
        found = graph.mine(task="regression")
        examples = read_examples(graph._store, Selection(task="regression"), "leaves")
        regrets = read_score_map(graph._store, Selection(task="regression")).behind
        return found.tree, graph.patterns(), examples.inputs.measures, regrets

    before = findings()
    add_prices(graph._store, 0, space(graph._store, "numbers"), 1000)
    after = findings()
    assert after[0] == before[0]
    for ours, theirs in zip(after[1:], before[1:], strict=True):
        pd.testing.assert_frame_equal(ours, theirs)
    # The error is 1.5 times the least, which makes a regret of (1 - 1 / 1.5²) / 2.
    assert after[1]["score_effect"].max() == pytest.approx(0.278, abs=0.01)
    assert graph.findings().job.effect_unit == "relative error"
    assert "target_skewness" in after[2]


def test_for_regression_the_r2_is_predicted(graph):
    found = graph.evaluate_accuracy(task="regression", datasets="price_[0-4]")
    assert (found.task, found.metric, found.protocol) == ("regression", "r2", OUR_PROTOCOLS)
    assert found.errors["rmse"].max() < 0.02
    with pytest.raises(DmkbError, match="own target's units"):
        graph.evaluate_accuracy(metric="rmse")


def test_labels_of_regression_are_evaluated_outside_the_paper_s_space(graph):
    found = graph.evaluate_labels(task="regression", folds=2, datasets="price_[0-3]")
    assert (found.task, found.metric, found.experiments) == ("regression", "rmse", 16)


def test_the_heat_map_links_each_dataset_under_its_own_protocol(graph):
    scores = read_score_map(graph._store, Selection(task="regression"))
    stored = {
        it.iri for protocol in {*PROTOCOLS} for it in read_experiments(graph._store, protocol)
    }
    linked = scores.results_of(scores.standings().index[0])["experiment"]
    assert len(stored & set(linked)) == 8
    assert scores.best.max() == pytest.approx(25_000, rel=0.01)
    assert "relative error" in plots.heat_map(graph, task="regression").axes[0].get_title("left")


def test_the_questions_answer_for_regression(graph):
    best = graph.query("best-on-dataset", dataset="price_1")
    assert list(best["metric"]) == ["rmse"] * 4
    assert list(best["score"]) == sorted(best["score"])
    ridge = best["workflow"][0]
    assert len(graph.query("workflow-results", workflow=ridge)) == 8
    means = graph.query("space-ranking", space="numbers").groupby("protocol").first()
    assert list(means["meanR2"]) == pytest.approx([0.75] * 4, abs=0.01)
    assert means["meanAccuracy"].isna().all()
    described = graph.describe_workflow(ridge)
    ranks = graph.query("algorithm-rank", algorithm=described.steps[-1].algorithms[0])
    assert ranks[["rank", "among"]].to_numpy().tolist() == [[1, 4]] * 8
    assert list(ranks["r2"]) == pytest.approx([0.75] * 8, abs=0.02)
    assert ranks["accuracy"].isna().all()
    assert {it.datasets for it in described.scores if it.metric == "rmse"} == {1}


def test_a_dataset_under_two_protocols_counts_once_under_the_fuller(graph):
    [row] = graph.query("multivariate-or-univariate", classifier="dmop:DM-Algorithm").to_numpy()
    assert list(row) == pytest.approx([3, 0.9, 0.7, 3, 0])


def test_an_export_gives_each_task_only_its_metrics(graph, tmp_path):
    graph.export(tmp_path / "runs.ttl", "experiments")
    rows = (
        rdflib.Graph()
        .parse(tmp_path / "runs.ttl")
        .query(
            """SELECT ?dataset ?metric { [] mls:defines/mls:definedOn/rdfs:label ?dataset ;
        mls:hasPart [ a mls:EvaluationMeasure ; rdfs:label ?metric ] }"""
        )
    )
    found = {("price" in dataset, str(metric)) for dataset, metric in rows}
    assert found == {(True, "rmse"), (True, "r2"), (False, "accuracy")}


def test_only_a_score_outside_its_metric_s_range_is_a_fault(graph):
    store = graph._store
    assert not list(store.rows("check/impossible-scores"))
    [first, *_] = read_experiments(store, FORWARD)
    wrong = Experiment(first.dataset, first.workflow, FORWARD, {"rmse": -1.0})
    store.write(experiment_change(store, [wrong]))
    assert list(store.rows("check/impossible-scores")) == [(wrong.iri,)]
