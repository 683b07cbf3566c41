"""`planned` and templates as the space of a recommendation or a run, and what cannot run."""

import numpy as np
import pytest
from knowledge_fixtures import turtle  # noqa: F401
from places import ROOT
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC

from dmkb import KnowledgeGraph
from dmkb.graph.records.taxonomy import read_realized
from dmkb.mining.recommender.ranking import Question
from dmkb.services.meta_models import rank, read_experience
from dmkb.services.spaces import plain_workflow
from dmkb.values.errors import DmkbError, DmkbWarning
from dmkb.values.experiment import Protocol
from dmkb.values.selection import Selection

TWO_LINES = """
my:Centroids a dmop:ClassificationModelingAlgorithm ; rdfs:label "Centroids" ;
    kg:pythonClass "sklearn.neighbors.NearestCentroid" .
my:TopTenth a dmop:FeatureSelectionAlgorithm ; rdfs:label "TopTenth" ;
    kg:pythonClass "sklearn.feature_selection.SelectPercentile" .
my:Absent a kg:RandomForestAlgorithm ; rdfs:label "Absent" ; kg:pythonClass "absent.Forest" .
"""


@pytest.fixture
def raw(make_table):
    table = make_table("line", 99).assign(colour=np.tile(["red", "green", "blue", "red"], 20))
    table.loc[::9, "x0"] = np.nan
    return table[[*table.columns.drop("label"), "label"]]


def test_the_command_ranks_plans_and_says_why(dmkb, store, ring_file):
    command = "recommend", ring_file, "--space", "planned", "--store", store
    advice = dmkb(*command, "--top", 500, "--json").json
    entries = advice["recommendations"]
    # Rings are told by neighbors, which have run, so no guess from a description overtakes them.
    assert entries[0]["label"].startswith("KNeighborsClassifier")
    assert sum(it["never_run"] for it in entries) > 50
    assert len({it["workflow"] for it in entries}) == len(entries)
    assert all(step["reason"] for it in entries for step in it["steps"])
    assert not any("Imputer" in it["label"] or "Encoder" in it["label"] for it in entries)
    text = dmkb(*command, "--with", "kernel learner", "--without", "linear").out
    assert "Why each step is there:" in text
    assert "kernel=linear" not in text


def test_two_lines_put_a_learner_and_a_selector_into_plans_that_run(graph, turtle, raw, tmp_path):  # noqa: F811
    (tmp_path / "mine.ttl").write_bytes(turtle(TWO_LINES))
    graph.load_algorithms(tmp_path / "mine.ttl")
    advice = graph.recommend(raw, space="planned", with_classes=["Centroids", "TopTenth"], tries=2)
    assert [it.failure for it in advice.trial.attempts] == [None, None]
    for entry in advice.recommendations:
        reasons = {step.operator: step.reason for step in entry.steps}
        assert all("you described" in reasons[it] for it in ("TopTenth", "Centroids"))
    assert any(it.startswith("No plan has Forest. absent.Forest is in") for it in advice.notes)


def test_a_template_is_completed_for_the_table(graph, raw):
    space = ROOT / "examples" / "template.toml"
    entries = graph.recommend(raw, space=space, top=500).recommendations
    plans = {tuple(step.operator.rpartition(".")[2] for step in it.steps) for it in entries}
    assert ("ReliefFSelector", "NaiveBayesClassifier") in plans
    prepared = "MeanModeImputer", "NominalEncoder", "StandardScaler"
    assert (*prepared, "CFSSelector", "LogisticRegression") in plans
    assert {"InfoGainSelector", "KNeighborsClassifier"}.isdisjoint(set().union(*plans))
    assert all("kernel=linear" in it.label for it in entries if "→ SVC" in it.label)


@pytest.mark.parametrize("word", ["classifier", "Learner"])
def test_a_template_may_ask_for_any_learner_at_all(graph, ring_file, word):
    advice = graph.recommend(ring_file, space=f'steps = ["any {word}"]', top=500)
    learners = {it.steps[-1].operator.rpartition(".")[2] for it in advice.recommendations}
    assert {"SVC", "C45Classifier", "GaussianNB"} < learners
    assert "Ridge" not in learners


def test_a_run_plans_for_each_dataset_and_resumes(store_path, raw, make_table):
    space = 'name = "mine"\nsteps = ["imputation task", {operator = "SVC", C = 10}]'
    with KnowledgeGraph(store_path) as graph:
        graph.load_dataset(raw, name="raw", measures="simple")
        graph.load_dataset(
            make_table("ring", 0).assign(x0=lambda it: it["x0"] * 9), name="ring", measures="simple"
        )
        report = graph.run(space, folds=2, jobs=0)
        assert (report.ran, report.failed) == (4, 0)  # Three imputers, and none.
        assert "plan: StandardScaler → SVC(C=10)" in graph.workflows("mine")["label"].tolist()
        assert graph.run(space, "ring", folds=2, jobs=0).skipped == 1

        def stop(done, total):
            raise KeyboardInterrupt(total)

        with pytest.raises(KeyboardInterrupt) as stopped:
            graph.run("planned", "raw", folds=2, jobs=0, progress=stop)
        assert stopped.value.args[0] == len(graph.workflows("planned")) > 20


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        ('"any wizardry"', "No class of algorithms and no task is called 'wizardry'"),
        ('{operator = "any forest", max_depth = 2}', "takes no parameters"),
        ('"any forest", "any scaling"', "The planner finds no workflow like"),
        ('{operator = "VotingClassifier", estimators = ["any forest", "SVC"]}', "Name an operator"),
    ],
)
def test_a_wrong_template_is_refused(graph, ring_file, steps, message):
    with pytest.raises(DmkbError, match=message):
        graph.recommend(ring_file, space=f"steps = [{steps}]")


def test_a_workflow_that_would_fail_is_told_beforehand(graph, raw):
    missing = "Put MeanModeImputer and NominalEncoder before SVC"
    with pytest.raises(DmkbError, match=missing):
        graph.recommend(raw, space=[SVC()], run=True)
    advice = graph.recommend(raw, space='steps = [["SVC", "C45Classifier"]]')
    assert [it.label for it in advice.recommendations] == ["C45Classifier"]
    assert any(missing in it for it in advice.notes)
    with pytest.warns(DmkbWarning, match=f"'SVC' cannot run on .*{missing}") as warned:
        assert graph.run([SVC(), SVC(C=2.0)], advice.name, folds=2, jobs=0).failed == 2
    assert len(warned) == 1


def test_what_cannot_scale_is_neither_ranked_nor_tried(graph, make_table):
    graph.run([SVC()], folds=4, jobs=0)
    graph.load_dataset(make_table("ring", 1, rows=10_001), name="large", measures="simple")
    advice = graph.recommend("large", top=9)
    assert "SVC" not in [it.label for it in advice.recommendations]
    assert any("SVC is feasible up to 10,000 rows" in it for it in advice.notes)
    trial = graph.recommend("large", space=[SVC(), LogisticRegression()], tries=2).trial
    assert [it.label for it in trial.attempts] == ["LogisticRegression"]


def test_extending_a_model_equals_fitting_it_again_but_for_the_cap(graph):
    store, new = graph._store, [plain_workflow("sklearn.linear_model.LogisticRegression")]
    experience = read_experience(store, Selection())
    question = Question(*[experience.measures.iloc[0].dropna().to_dict()] * 2, Protocol(), {})
    refitted = rank(store, experience, question, new)
    extended = rank(store, experience, question).extended(new, read_realized(store, new))
    regrets = refitted.model.regrets
    floor = np.quantile(regrets[:, :-1], 0.25, axis=1)
    assert extended.model.regrets[:, -1] == pytest.approx(np.maximum(regrets[:, -1], floor))
    assert extended.seconds == pytest.approx(refitted.seconds)
    assert (extended.descriptions.contains == refitted.descriptions.contains).all()
