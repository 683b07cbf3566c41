"""`run` for some seconds, on the store of lines and rings."""

import numpy as np
import pytest
from knowledge_fixtures import turtle  # noqa: F401
from sklearn.ensemble import BaggingClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from dmkb import KnowledgeGraph
from dmkb.services.running import timed
from dmkb.services.running.agenda import NEW_DATASETS, OPEN_QUESTIONS, OWN_OPERATORS
from dmkb.values.errors import DmkbError

CENTROIDS = """my:Centroids a dmop:ClassificationModelingAlgorithm ; rdfs:label "Centroids" ;
    kg:pythonClass "sklearn.neighbors.NearestCentroid" ."""
QUICK = 'name = "quick"\nsteps = [["none", {operator = "SelectKBest", k = 3}], "GaussianNB"]'


class Enough(Exception):
    pass


def runs_of(graph, label):
    query = f"""SELECT ?name ?folds {{ ?run dmop:executes/rdfs:label ?label ; metric:accuracy [] ;
        dmop:hasInput/rdfs:label ?name ; kg:protocol/kg:folds ?folds .
        FILTER (CONTAINS(?label, "{label}")) }}"""
    return graph.query(query)


def run_until(graph, is_enough, **options):
    """Leave the clock out of it: stop once the store has what the test waits for."""

    def stop(done, total):
        if is_enough():
            raise Enough

    with pytest.raises(Enough):
        graph.run(seconds=90, jobs=0, progress=stop, **options)


def test_a_space_is_run_where_it_suits_in_the_datasets_own_folds_and_only_once(graph):
    report = graph.run(QUICK, seconds=90, jobs=0)
    # Rings have two features, of which three cannot be selected.
    assert (report.ran, report.failed, report.is_complete) == (21, 0, True)
    assert set(runs_of(graph, "SelectKBest")["name"].str[:4]) == {"line"}
    assert set(runs_of(graph, "GaussianNB")["folds"]) == {4}
    again = graph.run(QUICK, seconds=90, jobs=0)
    assert (again.ran, again.skipped) == (0, 21)
    assert graph.run(QUICK, "ring1", seconds=90, folds=2, jobs=0).ran == 1
    assert graph.run(QUICK, "ring1", seconds=90, folds=2, jobs=0).ran == 0


def test_a_described_learner_runs_everywhere_in_one_plan(graph, turtle, make_table, tmp_path):  # noqa: F811
    (tmp_path / "mine.ttl").write_bytes(turtle(CENTROIDS))
    graph.load_algorithms(tmp_path / "mine.ttl")
    raw = make_table("line", 99).assign(colour=np.tile(["red", "green"], 40))
    raw.loc[::9, "x0"] = np.nan
    graph.load_dataset(raw, "label", name="raw")
    run_until(graph, lambda: len(runs_of(graph, "Centroid")) == 15, without_classes="ensemble")
    planned = graph.workflows("planned").set_index("label")["experiments"]
    assert planned.filter(like="Centroid").tolist() == [15]
    # The workflows without an imputer would fail on it, so they neither ran nor are advised.
    assert not graph.query("ASK { ?run kg:failure [] }")
    advice = graph.recommend("raw", top=99)
    assert "LogisticRegression" not in [it.label for it in advice.recommendations]
    assert not next(it for it in advice.recommendations if "Centroid" in it.label).never_run


def test_an_open_question_is_settled(graph):
    graph.run([make_pipeline(StandardScaler(), GaussianNB())], folds=4, jobs=0)

    def is_open():
        asked = (run for it in graph.mine().open_questions for run in it.runs)
        return any("StandardScaler → GaussianNB” without" in run.label for run in asked)

    assert is_open()
    options = {"with_classes": "GaussianNB"}
    run_until(graph, lambda: len(runs_of(graph, "without its step")) == 14, **options)
    assert not is_open()


def test_the_command_stops_and_says_why_it_ran_what(dmkb, store, ring_file):
    command = "run", ring_file, "--seconds", 4, "--jobs", 0, "--with", "lazy", "--store", store
    report = dmkb(*command, "--json").json
    assert not report["is_complete"]
    assert sum(report["purposes"].values()) == report["ran"] + report["failed"]
    assert set(report["purposes"]).isdisjoint([OPEN_QUESTIONS, OWN_OPERATORS])


def test_an_empty_store_starts_from_nothing(store_path, make_table):
    with KnowledgeGraph(store_path) as graph:
        graph.load_dataset(make_table("line", 0).drop(columns="label"), name="numbers")
        space = 'steps = [["Ridge", "KNeighborsRegressor"]]'
        report = graph.run(space, seconds=90, folds=2, jobs=0)
        assert (report.ran, report.is_complete) == (2, True)
        assert NEW_DATASETS not in report.purposes


def test_what_only_the_values_rule_out_is_not_run(store_path, make_table):
    """The measures tell that neither target is positive, but not which goes below 0."""
    signed = make_table("line", 0).drop(columns="label")
    with KnowledgeGraph(store_path) as graph:
        graph.load_dataset(signed, name="signed")
        graph.load_dataset(signed.clip(lower=0), name="from zero")
        report = graph.run('steps = ["PoissonRegressor"]', seconds=90, folds=2, jobs=0)
    assert (report.ran, report.failed, report.is_complete) == (1, 0, True)


def test_a_scheduler_runs_what_is_chosen_and_a_second_run_goes_on(graph, scheduler):
    assert graph.run(QUICK, "line[02]", seconds=90, scheduler=scheduler).ran == 4
    again = graph.run(QUICK, "line[024]", seconds=90, scheduler=scheduler)
    assert (again.ran, again.skipped, again.is_complete) == (2, 4, True)


def test_classes_narrow_a_whole_run_and_an_ensemble_is_not_interpretable(graph):
    tree = DecisionTreeClassifier(max_depth=2)
    space = [tree, BaggingClassifier(tree, n_estimators=2)]
    assert graph.run(space, "ring1", with_classes="interpretable", folds=2, jobs=0).ran == 1
    assert graph.workflows().set_index("label")["experiments"].filter(like="Bagging").sum() == 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "Say what to run"),
        ({"seconds": 0}, "positive number"),
        ({"seconds": 5, "folds": 1}, "at least 2 folds"),
        ({"seconds": 5, "with_classes": "lazy", "without_classes": "lazy"}, "no workflow with"),
    ],
)
def test_what_cannot_be_run_is_refused(graph, options, message):
    with pytest.raises(DmkbError, match=message):
        graph.run(jobs=0, **options)


def test_datasets_without_files_are_refused_with_the_remedy(dmkb, starter_path):
    assert "dmkb load datasets" in dmkb("run", "--seconds", 5, "--store", starter_path).err


def test_a_workflow_that_is_far_slower_than_expected_holds_up_no_other(graph, monkeypatch):
    monkeypatch.setattr(timed, "_ROUNDS", 200)
    slow = '{operator = "BaggingClassifier", n_estimators = 1000000}'
    report = graph.run(f'steps = [[{slow}, "GaussianNB"]]', "ring[13]", seconds=100, jobs=1)
    assert (report.failed, report.is_complete) == (0, False)
    assert len(runs_of(graph, "GaussianNB")) == report.ran == 2


def test_a_workflow_that_passes_the_limit_waits_for_the_next_round(graph, monkeypatch):
    choose, failures_by_round = timed._Rounds._choose, []

    def counting(rounds, *arguments):
        failures_by_round.append(len(rounds._saver.failures))
        if len(failures_by_round) == 2:
            raise Enough
        return choose(rounds, *arguments)

    monkeypatch.setattr(timed._Rounds, "_choose", counting)
    with pytest.raises(Enough):
        graph.run('steps = ["SVC"]', seconds=900, jobs=0, time_limit=1e-6)
    # Of the 14 datasets, one more is always kept ready.
    assert failures_by_round == [0, 2]


def test_a_failure_counts_as_done_until_the_limit_is_higher(graph):
    def counts(limit):
        report = graph.run('steps = ["SVC"]', "ring1", seconds=90, jobs=0, time_limit=limit)
        return report.ran, report.failed, report.failed_before

    assert [counts(1e-6), counts(1e-6), counts(60)] == [(0, 1, 0), (0, 0, 1), (1, 0, 0)]
