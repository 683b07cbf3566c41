"""From a table to a model. Fits are bounded by their tries, so that none depends on the clock."""

import re
import warnings
from itertools import count
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMRegressor
from places import ROOT
from sklearn.datasets import make_friedman1
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import balanced_accuracy_score, root_mean_squared_error
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

from dmkb import DmkbError, DmkbWarning, KnowledgeGraph, load_model, plots
from dmkb.ensembles.race import Race
from dmkb.operators import BoosterRegressor, MeanModeImputer, NominalEncoder
from dmkb.services.fitting import budget

pytestmark = pytest.mark.slow

CASES = ROOT / "tests/cases"
HERE = {"jobs": 0, "seconds": 600}


@pytest.fixture(scope="module")
def graph(new_store):
    with KnowledgeGraph(new_store(starter=True)) as opened:
        yield opened


def prepared(learner):
    return make_pipeline(MeanModeImputer(), NominalEncoder(), learner)


def rare(rows, seed):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.normal(size=(rows, 3)), columns=["signal", "noise", "more noise"])
    chances = 1 / (1 + np.exp(3 - 2 * frame["signal"]))
    return frame.assign(ill=np.where(random.random(rows) < chances, "yes", "no")), chances


def fitted(graph, data, y=None, **options):
    with warnings.catch_warnings(action="ignore", category=DmkbWarning):
        return graph.fit(data, y, **HERE | options)


@pytest.fixture(scope="module")
def of_classes(graph):
    space = [LogisticRegression(), LinearSVC(), GaussianNB(), MultinomialNB()]
    return fitted(graph, rare(1200, 0)[0], space=space, tries=4, name="rare")


def test_a_rare_class_is_found_and_its_probabilities_are_true(of_classes):
    new, chances = rare(20_000, 1)
    true = balanced_accuracy_score(new["ill"], of_classes.model.predict(new))
    assert of_classes.metric == "balanced_accuracy"
    assert true > 0.75
    assert of_classes.estimate.low < true < of_classes.estimate.high
    assert np.abs(of_classes.model.predict_proba(new)[:, 1] - chances).mean() < 0.02
    assert next(iter(of_classes.importances)) == "signal"
    assert (of_classes.baseline, of_classes.beats_baseline) == (0.5, True)


def test_a_failure_stands_on_the_leaderboard_and_stops_nothing(of_classes):
    *scored, failed = of_classes.leaderboard
    assert (failed.label, failed.score) == ("MultinomialNB", None)
    assert "Negative values" in failed.failure
    assert [it.score for it in scored] == sorted((it.score for it in scored), reverse=True)
    assert sum(it.weight for it in of_classes.members) == pytest.approx(1)


def test_the_tries_and_the_ensemble_are_in_the_graph(graph, of_classes):
    members = graph.query("fitted-ensembles").query("dataset == 'rare'")
    assert members["weight"].tolist() == pytest.approx([it.weight for it in of_classes.members])
    tried = graph.query(
        """SELECT ?label ?failure { ?fit kg:fittedOn/rdfs:label "rare" ; kg:tried ?run .
           ?run dmop:executes/rdfs:label ?label . OPTIONAL { ?run kg:failure ?failure } }"""
    )
    assert set(tried["label"]) == {it.label for it in of_classes.leaderboard}
    assert tried["failure"].count() == 1


def test_a_try_scores_what_the_same_experiment_does_in_a_run(store_path):
    X, y = make_friedman1(200, random_state=0)
    space = [make_pipeline(MeanModeImputer(), Ridge()), ExtraTreesRegressor(5)]
    scores = "SELECT ?run ?rmse { ?run metric:rmse ?rmse } ORDER BY ?run"
    with KnowledgeGraph(store_path) as graph:
        fitted(graph, X, y, space=space, tries=2, name="friedman")
        of_fit = graph.query(scores)
        assert graph.query("ASK { ?fit kg:winner/kg:usesAlgorithm/a kg:EnsembleLearner }")
        assert graph.check() == []
        graph.remove("friedman")
        assert not graph.query("ASK { { ?it a kg:Fit } UNION { ?it a kg:EnsembleMember } }")
        graph.load_dataset(X, y, name="friedman", measures="simple")
        graph.run(space, jobs=0)
        assert len(of_fit) == 2
        pd.testing.assert_frame_equal(graph.query(scores), of_fit)


def test_the_graph_s_own_choice_beats_a_forest_and_gives_intervals(graph):
    X, y = make_friedman1(5_400, noise=1, random_state=0)
    found = fitted(graph, X[:400], y[:400], tries=3, seconds=12, leave_out="friedman")
    forest = ExtraTreesRegressor(random_state=0).fit(X[:400], y[:400]).predict(X[400:])
    error = root_mean_squared_error(y[400:], found.model.predict(X[400:]))
    low, high = found.model.predict_interval(X[400:]).T
    assert error < root_mean_squared_error(y[400:], forest)
    assert 0.85 < np.mean((low <= y[400:]) & (y[400:] <= high)) < 0.97
    assert set(list(found.importances)[:5]) == set("01234")
    assert "similar datasets, such as" in found.members[0].reason
    assert [it.get_title() for it in plots.errors(found).axes] == ["Errors", "Calibration"]


def test_rows_of_one_subject_promise_nothing(graph):
    space = [prepared(KNeighborsClassifier(1)), prepared(LogisticRegression())]
    found = fitted(graph, CASES / "validation/repeated-id.csv", space=space, tries=2)
    assert "kept together" in found.validation
    assert not found.beats_baseline
    assert "Nothing beats guessing" in str(found)


def test_a_leak_is_named(graph):
    found = fitted(graph, CASES / "validation/leak.csv", space=[prepared(GaussianNB())], tries=1)
    assert "'cancel_date' and 'refund' give the target away" in str(found)


def test_a_model_of_ordered_rows_has_learnt_from_the_latest(graph, tmp_path):
    days = np.arange(300)
    frame = pd.DataFrame(
        {"day": days, "x": days % 7 / 7, "y": np.where(days < 290, 0.0, 50.0) + days % 7}
    )
    space = [ExtraTreesRegressor(10)]
    found = fitted(
        graph, frame, "y", time="day", keep="day", task="regression", space=space, tries=1
    )
    assert found.validation.startswith("Validated forward by 'day'")
    assert found.model.predict(frame[-3:]).min() > 45


def test_a_test_file_gives_the_estimate_and_teaches_nothing(graph, tmp_path):
    train, test = rare(400, 2)[0], rare(300, 3)[0]
    test = test.assign(signal=-test["signal"])
    test.to_csv(path := tmp_path / "test.csv", index=False)
    found = fitted(graph, train, space=[LogisticRegression()], tries=1, test=path)
    true = balanced_accuracy_score(test["ill"], found.model.predict(test))
    assert found.validation == "Validated on the test file's 300 rows."
    assert found.estimate.value == pytest.approx(true)
    assert true < 0.35


def test_one_readable_model_is_written_out_with_its_cost(graph):
    X = np.random.default_rng(0).normal(size=(300, 2))
    frame = pd.DataFrame({"across": X[:, 0], "up": X[:, 1], "y": np.sin(3 * X[:, 0]) * X[:, 1]})
    found = fitted(graph, frame, "y", tries=2, seconds=120, with_classes="interpretable")
    assert [len(it) for it in found.model.estimators] == [1]
    assert "Nystroem" not in found.members[0].label
    assert found.ruled_out.score < found.leaderboard[0].score
    assert "What the filters cost" in str(found)


def test_a_tree_is_written_as_the_model_decides(graph):
    space, rows = [prepared(DecisionTreeClassifier(max_depth=1))], rare(2000, 0)[0]
    rows["signal"] += 2 * rows.pop("noise")
    found = fitted(graph, rows, space=space, tries=1, without_classes="ensemble")
    cut, *classes = re.findall(r"signal <= (\S+)|class: (\w+)", found.rules)
    by_rules = np.where(rows["signal"] <= float(cut[0]), classes[0][1], classes[1][1])
    tree = found.model.estimators[0][0][-1]
    assert np.mean(by_rules == found.model.predict(rows)) > 0.999
    assert [it[1] for it in classes] == ["no", "yes"]
    assert tree.tree_.value[:, 0, 1].max() < 0.5  # Its own majority is "no" in every leaf.


def test_a_test_file_is_read_first_and_a_new_class_in_it_counts_as_wrong(graph, tmp_path):
    train, test = rare(400, 2)[0], rare(300, 3)[0]
    options = {"space": [LogisticRegression()], "tries": 1, "metric": "accuracy"}
    with pytest.raises(DmkbError, match="absent"):
        fitted(graph, train, test=tmp_path / "absent.csv", progress=pytest.fail, **options)
    test.loc[:149, "ill"] = "perhaps"
    test.to_csv(path := tmp_path / "test.csv", index=False)
    with pytest.warns(DmkbWarning, match="gets wrong the 150 rows"):
        found = graph.fit(train, test=path, **HERE | options)
    assert found.estimate.value == pytest.approx(np.mean(found.model.predict(test) == test["ill"]))
    assert found.recalls["(another)"] == 0
    assert plots.errors(found).axes


def test_a_model_replaces_only_a_model(graph, of_classes, tmp_path):
    rare(100, 0)[0].to_csv(path := tmp_path / "rows.csv", index=False)
    before = path.read_bytes()
    for save in (of_classes.model.save, lambda it: fitted(graph, it, output=it)):
        with pytest.raises(DmkbError, match="which is no model"):
            save(path)
    assert path.read_bytes() == before
    for _ in range(2):
        of_classes.model.save(tmp_path / "model.dmkb")


def test_too_little_time_takes_a_sample_and_a_hold_out_and_says_so(graph, tmp_path):
    frame = rare(40_000, 0)[0].assign(kind=["rare"] + ["a", "b", "c"] * 13_333)
    frame.to_csv(path := tmp_path / "long.csv", index=False)
    space = [prepared(LogisticRegression())]
    found = fitted(graph, path, target="ill", infer=False, space=space, tries=1, seconds=0.01)
    assert found.validation == "Validated on 125 held-out rows."
    assert "a sample of 1,000 of the 40,000 rows" in " ".join(found.notes)
    assert balanced_accuracy_score(frame["ill"], found.model.predict(frame)) > 0.75
    assert graph.describe_dataset("long").measures["n_instances"] == 1_000


@pytest.mark.parametrize("folds", [3, 12])
def test_an_interruption_leaves_a_model_of_what_had_finished(graph, folds):
    calls = count()

    def interrupt(done, total):
        if next(calls) == folds:
            raise KeyboardInterrupt

    space = [LogisticRegression(), GaussianNB()]
    found = fitted(graph, rare(500, 4)[0], space=space, tries=2, progress=interrupt)
    assert len(found.members) == 1
    assert len(found.model.estimators[0]) == min(folds, 10)
    assert found.beats_baseline
    assert "interrupted" in found.notes[0]


def test_no_try_starts_after_the_time_is_up(graph, monkeypatch):
    """On a clock that moves a second with each fold."""
    now, collect = [0.0], Race.collect

    def slowly(race, deadline):
        now[0] += 1
        collect(race, deadline)

    monkeypatch.setattr("time.monotonic", lambda: now[0])
    monkeypatch.setattr(Race, "collect", slowly)
    monkeypatch.setattr(budget, "_REPEATABLE_CELLS", 0)
    space = [LogisticRegression(C=it) for it in range(1, 30)]
    found = fitted(graph, rare(200, 0)[0], space=space, seconds=40)
    assert 36 <= found.seconds <= 40
    assert 3 <= sum(it.score is not None for it in found.leaderboard) <= 10


def test_an_endless_learner_gives_a_model_and_is_no_experiment(graph):
    X, y = make_friedman1(1_000, random_state=0)
    endless = BoosterRegressor(LGBMRegressor(n_estimators=10**8, verbose=-1), patience=None)
    found = fitted(graph, X, y, space=[endless], seconds=3, name="endless")
    new, truth = make_friedman1(1_000, random_state=1)
    assert root_mean_squared_error(truth, found.model.predict(new)) < truth.std() / 2
    assert "learning was cut short" in " ".join(found.notes)
    assert graph.datasets().set_index("name").loc["endless", "experiments"] == 0


def test_spare_time_tunes_the_leaders(graph):
    """Pure noise is best predicted by more neighbors than any shipped workflow takes."""
    X = np.random.default_rng(0).normal(size=(120, 3))
    found = fitted(graph, X[:, 1:], X[:, 0], tries=8, with_classes="KNeighborsRegressor")
    tuned = [it for it in found.leaderboard if ", tuned to " in it.label]
    plain = [it for it in found.leaderboard if it not in tuned]
    assert len(tuned) == 6
    assert min(it.score for it in tuned) < min(it.score for it in plain)


def test_a_described_learner_takes_part(starter_path, tmp_path):
    (path := tmp_path / "spreading.ttl").write_text(
        """@prefix kg: <urn:dmkb:term:> .
        <urn:example:mine> <http://www.w3.org/2000/01/rdf-schema#label> "mine" ;
            kg:pythonClass "sklearn.semi_supervised.LabelSpreading" ;
            a <http://www.e-lico.eu/ontologies/dmo/DMOP/DMOP.owl#KNearestNeighborAlgorithm> ."""
    )
    with KnowledgeGraph(starter_path) as graph:
        graph.load_algorithms(path)
        found = fitted(graph, rare(200, 0)[0], tries=4, seconds=6)
    assert "StandardScaler → mine" in [it.label for it in found.leaderboard]


def test_a_plan_does_what_no_known_workflow_does_and_takes_gaps_in_new_rows(graph):
    rows, options = rare(300, 0)[0], {"with_classes": "discretization", "tries": 2}
    with pytest.raises(DmkbError, match=r"None of the .* workflows is with 'discretization'"):
        fitted(graph, rows, **options)
    found = fitted(graph, rows, space="planned", **options)
    assert all("Discretizer" in it.label for it in found.members)
    new = rare(500, 1)[0].assign(noise=np.nan)
    assert balanced_accuracy_score(new["ill"], found.model.predict(new)) > 0.65


def test_a_template_is_completed_for_the_table(graph):
    rows = rare(200, 0)[0].assign(ward=["east", "west", None, "east"] * 50)
    found = fitted(graph, rows, space='steps = ["any naive Bayes"]', tries=3)
    assert len(found.leaderboard) == 3
    assert all("NB" in it.label or "Bayes" in it.label for it in found.leaderboard)
    assert [it.failure for it in found.leaderboard] == [None] * 3


def test_a_scheduler_gives_the_model_that_this_process_does(graph, scheduler):
    rows, options = rare(200, 0)[0], {"space": [LogisticRegression(), GaussianNB()], "tries": 2}
    remote = fitted(graph, rows, scheduler=scheduler, **options)
    own = fitted(graph, rows, **options)
    np.testing.assert_allclose(remote.model.predict_proba(rows), own.model.predict_proba(rows))


def test_the_commands_go_from_a_file_to_predictions(dmkb, store_path, tmp_path, monkeypatch):
    """In worker processes, and from a store that has no experiments."""
    monkeypatch.chdir(tmp_path)
    train, new = CASES / "predicting/flags-train.csv", CASES / "predicting/flags-new.csv"
    options = "--store", store_path, "--tries", 2, "--with", "linear", "--plot", "errors.svg"
    found = dmkb("fit", train, *options, "--json").json
    assert found["estimate"]["low"] <= found["estimate"]["value"] <= found["estimate"]["high"]
    assert found["estimate"]["value"] > found["baseline"] + 0.2
    assert {"workflow", "weight"} <= found["members"][0].keys()
    assert "Calibration" in Path("errors.svg").read_text()
    assert dmkb("predict", found["output"], new, "--output", "out.csv").status == 0
    written, model = pd.read_csv("out.csv"), load_model("flags-train.dmkb")
    assert written["prediction"].tolist() == model.predict(pd.read_csv(new)).tolist()
    assert list(written)[1:] == [f"probability_{it}" for it in model.class_names]


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"seconds": 0}, "seconds must be a positive number"),
        ({"metric": "rmse"}, "taken for classification, whose metrics are accuracy"),
        ({"output": "no/such/model.dmkb"}, "cannot be saved"),
        ({"with_classes": "linnear"}, "Did you mean"),
        ({"space": 'steps = ["any regressor"]'}, "The planner finds no workflow like"),
        ({"space": [MultinomialNB()]}, "Every workflow that was tried failed. MultinomialNB"),
    ],
)
def test_a_fit_that_cannot_be_made_says_why(graph, options, complaint):
    with pytest.raises(DmkbError, match=complaint):
        fitted(graph, rare(100, 0)[0], **options)
