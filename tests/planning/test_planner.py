"""Listing, sampling, varying and trimming plans."""

import re
from dataclasses import replace
from itertools import islice
from random import Random

import pandas as pd
import pytest
from places import ROOT

from dmkb.experiments.fitting import Fitter
from dmkb.experiments.stopwatch import Stopwatch
from dmkb.graph.records.taxonomy import find_algorithms, read_algorithms_used
from dmkb.loaders.tables.datasets import read_data
from dmkb.planning.data import DataState
from dmkb.services.spaces import canonical, load_space
from dmkb.validation.folds import usual_protocol
from dmkb.values.errors import DmkbError
from dmkb.values.table import Split
from dmkb.values.task import LOG_LOSS

IMPUTERS = {"MeanModeImputer", "KNNImputer", "IterativeImputer"}
ENCODERS = {"NominalEncoder", "MixedEncoder", "DateEncoder"}


def names(workflow):
    return [step.operator.rpartition(".")[2] for step in workflow.body.walk()]


def plainest(planner):
    return {names(it)[-1]: names(it) for it in reversed(planner.plainest())}


@pytest.fixture
def written(planning):
    return lambda steps: load_space(f"steps = [{steps}]", planning.builder).workflows[0]


def test_each_learner_gets_what_it_needs_and_no_more(planner_for):
    clean, raw = plainest(planner_for("clean")), plainest(planner_for("raw"))
    assert clean["SVC"] == ["StandardScaler", "SVC"]
    assert clean["RandomForestClassifier"] == ["RandomForestClassifier"]
    assert clean["MultinomialNB"] == ["MinMaxScaler", "MultinomialNB"]
    assert raw["SVC"] == ["MeanModeImputer", "NominalEncoder", "StandardScaler", "SVC"]
    assert raw["RandomForestClassifier"] == ["NominalEncoder", "RandomForestClassifier"]
    assert raw["LGBMClassifier"] == ["BoosterClassifier", "LGBMClassifier"]
    assert not any("Regress" in name for name in raw.keys() - {"LogisticRegression"})


def test_the_target_and_the_metric_shape_the_plans(planning, planner_for, states):
    prices = [names(it) for it in planner_for("prices").plainest()]
    assert ["TransformedTargetRegressor", "SVR", "StandardScaler"] in [it[-3:] for it in prices]
    assert not any("Classifier" in name for plan in prices for name in plan)
    judged = plainest(planning.planner(states["clean"].judged_by(LOG_LOSS)))
    assert judged["SVC"] == ["StandardScaler", "CalibratedClassifierCV", "SVC"]
    assert judged["LogisticRegression"] == ["StandardScaler", "LogisticRegression"]


def test_a_large_table_gets_no_kernel_machine(planning, states):
    large = plainest(planning.planner(replace(states["clean"], rows=200_000)))
    assert {"LinearSVC", "LGBMClassifier", "LogisticRegression"} <= large.keys()
    assert large.keys().isdisjoint({"SVC", "GaussianProcessClassifier", "KNeighborsClassifier"})


def test_a_learner_that_cannot_take_the_width_gets_a_selection(planning, states):
    wide = plainest(planning.planner(replace(states["clean"], features=9000, most_features=9000)))
    assert wide["GradientBoostingClassifier"] == ["SelectKBest", "GradientBoostingClassifier"]


def test_no_plan_has_an_idle_step(planner_for, written):
    random = Random(0)
    for plan in (planner_for("clean").sample(random) for _ in range(100)):
        assert (IMPUTERS | ENCODERS | {"BalancedPriorClassifier"}).isdisjoint(names(plan))
        assert all(step.parameters.get("k", 10) < 11 for step in plan.body.steps)
    # These take gaps, and with nothing between them nothing else could need an imputer.
    near = planner_for("raw").neighbors(written('"NominalEncoder", "RandomForestClassifier"'))
    forests = [names(it) for it in near if "RandomForestClassifier" in names(it)]
    makers = {"SelectKBest", "PCA", "Nystroem", "KBinsDiscretizer", "SplineTransformer"}
    alone = [it for it in forests if {*makers, "PolynomialFeatures"}.isdisjoint(it)]
    assert len(alone) > 10
    assert [it for it in alone if not IMPUTERS.isdisjoint(it)] == []


@pytest.mark.slow
@pytest.mark.parametrize("name", ["raw", "prices"])
def test_drawn_plans_run(planning, planner_for, tables, name):
    table, random = tables[name], Random(0)
    fitter = Fitter(planning.builder, table, usual_protocol(table), Stopwatch())
    plans = (planner_for(name).sample(random) for _ in range(200))
    # The others take seconds, and `benchmarks/planning.py` runs those.
    quick = (it for it in plans if not re.search("Boost|Network|MLP|Forest|Extra|Wrap", it.label))
    failures = [(it.label, fitter.run(it, 0).failure) for it in islice(quick, 15)]
    assert [it for it in failures if it[1]] == []


@pytest.mark.parametrize("name", ["raw", "prices"])
def test_a_plan_is_spelt_as_its_estimator_would_be(planning, planner_for, name):
    planner, random = planner_for(name), Random(1)
    plans = [*planner.plainest(), *(planner.sample(random) for _ in range(25))]
    assert [it.label for it in plans if canonical(it, planning.builder) != it] == []


def test_a_calendar_is_encoded_for_a_learner_that_needs_numbers(planning, tables):
    frame = tables["clean"].frame().assign(day=pd.date_range("2020-01-01", periods=60))
    table = replace(read_data(frame, tables["clean"].labels).table, split=Split())
    plans = planning.planner(DataState.of_table(table)).plainest()
    plan = next(it for it in plans if names(it)[-1] == "LogisticRegression")
    assert names(plan)[:2] == ["DateEncoder", "NominalEncoder"]
    fitter = Fitter(planning.builder, table, usual_protocol(table), Stopwatch())
    assert fitter.run(plan, 0).failure is None


def test_a_seed_decides_the_sample(planner_for):
    one, same, other = (planner_for("raw").sample(Random(seed)) for seed in (1, 1, 2))
    assert one == same != other


def test_neighbors_differ_in_one_thing_and_in_what_that_needs(planner_for, written):
    start = written('"MeanModeImputer", "NominalEncoder", "StandardScaler", "SVC"')
    near = list(planner_for("raw").neighbors(start))
    assert len(near) == len({*near} - {start})
    for steps in (
        '"NominalEncoder", "RandomForestClassifier"',
        '"MeanModeImputer", "NominalEncoder", {operator = "MinMaxScaler", clip = true}, "SVC"',
        '"MeanModeImputer", "NominalEncoder", "StandardScaler", "SelectKBest", "SVC"',
        '"MeanModeImputer", "NominalEncoder", "StandardScaler", {operator = "SVC", C = 5.1}',
    ):
        assert written(steps) in near
    assert all("SVC" in names(it) for it in near if "SelectKBest" in names(it))
    assert set(planner_for("raw").neighbors(start, Random(0))) == set(near)


def test_a_known_workflow_loses_its_idle_steps_at_every_depth(planner_for, written):
    def vote(before, forest, logistic):
        members = f"{{steps = [{forest}]}}, {{steps = [{logistic}]}}"
        return written(f'{before}{{operator = "VotingClassifier", estimators = [{members}]}}')

    selecting, prepared = (
        '{operator = "SelectKBest", k = 200}',
        '"MeanModeImputer", "NominalEncoder", ',
    )
    members = '"RandomForestClassifier"', '"StandardScaler", "LogisticRegression"'
    whole = vote(prepared, f'"StandardScaler", {selecting}, {members[0]}', members[1])
    assert planner_for("clean").trimmed(whole) == vote("", *members)
    assert planner_for("raw").trimmed(whole) == vote(prepared, *members)
    assert planner_for("raw").trimmed(vote("", *members)) is None
    labelled = planner_for("clean").trimmed(replace(whole, label="vote")).label
    assert labelled.startswith("vote, without MeanModeImputer, NominalEncoder, ")


@pytest.mark.parametrize(
    "steps",
    [
        '"QuantileTransformer", "ShrinkageDiscriminant"',
        '"StandardScaler", {operator = "GridSearchCV", estimator = "SVC", param_grid.C = [1, 9]}',
        '"StandardScaler", "KMeans", "RandomForestClassifier"',
        '"StandardScaler", "PCA", "StandardScaler", "SVC"',
        '"StandardScaler", "Binarizer", "RandomForestClassifier"',
        '"StandardScaler", "Normalizer", "SVC"',
    ],
)
def test_a_scaler_that_changes_the_results_stays(planner_for, written, steps):
    workflow = written(steps)
    assert planner_for("clean").trimmed(workflow) is workflow


def completions(planning, state, steps):
    templates = planning.space(f"steps = [{steps}]").templates
    planner = planning.planner(state, workflows=templates)
    return planning.completed(templates, planner), planning.objections(templates, planner)


@pytest.mark.parametrize(
    ("name", "steps", "start"),
    [
        ("raw", '"SimpleImputer"', ["NominalEncoder", "SimpleImputer", "StandardScaler"]),
        ("clean", '"PCA", "StandardScaler"', ["PCA", "StandardScaler"]),
        ("clean", '"LinearDiscriminantAnalysis"', None),
        ("clean", '"any feature construction"', ["StandardScaler", "PCA"]),
    ],
)
def test_a_template_gets_the_repairs_that_its_named_steps_need(
    planning, tables, states, name, steps, start
):
    plans, _ = completions(planning, states[name], f'{steps}, "any logistic regression"')
    assert start is None or [*start, "LogisticRegression"] in map(names, plans)
    fitter = Fitter(planning.builder, tables[name], usual_protocol(tables[name]), Stopwatch())
    assert fitter.run(plans[0], 0).failure is None


@pytest.mark.parametrize(
    ("steps", "cause"),
    [
        ('{operator = "PCA", n_components = 50}, "any forest"', "n_components of 50 is too much"),
        ('"any feature selection"', "Its last step, and no other, must be a learner"),
    ],
)
def test_a_template_without_a_plan_is_told_why(planning, states, steps, cause):
    plans, (objection,) = completions(planning, states["clean"], steps)
    assert plans == []
    assert cause in objection


def test_an_imputer_of_numbers_follows_the_encoding(planning, states):
    plans = plainest(planning.planner(states["raw"], ["KNNImputer"]))
    assert plans["SVC"] == ["NominalEncoder", "KNNImputer", "StandardScaler", "SVC"]


def test_an_operator_s_own_name_does_not_mean_its_family(planning, states):
    family, own = (
        plainest(planning.planner(states["clean"], [name])).keys()
        for name in ("random forest", "RandomForestClassifier")
    )
    assert own == {"RandomForestClassifier"} < family


def test_each_step_says_why_it_is_there(planner_for, written):
    plan = written('"MeanModeImputer", "NominalEncoder", "StandardScaler", "SelectKBest", "SVC"')
    imputer, encoder, scaler, selector, learner = planner_for("raw").reasons(plan)
    assert imputer.reason == "SVC needs complete data, and 1 column has gaps."
    assert encoder.reason == "SVC needs numbers, and 3 columns are names."
    assert scaler.reason.startswith("SVC is sensitive to scale")
    assert selector.reason.endswith("It keeps 10 of up to 17 features.")
    assert (learner.operator, learner.step) == ("sklearn.svm.SVC", "SVC")


def test_classes_steer_every_way_of_planning(known, planning, states):
    wanted, unwanted = ["multivariate selection", "high-bias"], ["naive Bayes"]
    planner = planning.planner(states["raw"], wanted, unwanted)
    plans = planner.plainest()
    plans += [planner.sample(Random(seed)) for seed in range(20)]
    members, used = find_algorithms(known, wanted + unwanted), read_algorithms_used(known, plans)
    assert len(plans) > 25
    for plan in plans:
        assert [bool(used[plan.iri] & it) for it in members.values()] == [True, True, False]


def test_what_cannot_be_had_gives_no_plan(planning, states):
    planner = planning.planner(states["clean"], ["imputation"])
    assert planner.plainest() == []
    with pytest.raises(DmkbError, match="No valid workflow"):
        planner.sample(Random(0))


def test_a_table_of_one_feature_and_a_few_rows_has_plans(planning, states):
    tiny = replace(states["clean"], rows=6, features=1, most_features=1)
    plans = planning.planner(tiny).plainest()
    assert all(step.parameters.get("n_neighbors", 1) < 3 for it in plans for step in it.body.steps)
    assert any("n_neighbors" in it.label for it in plans)


def test_the_planner_names_no_operator(planning):
    labels = {it.label for it in planning.builder.operators.values() if it.python_class}
    folders = ROOT / "dmkb" / "planning", ROOT / "dmkb" / "services" / "planning"
    words = {
        word
        for it in folders
        for path in it.glob("*.py")
        for word in re.findall(r"\w+", path.read_text("utf-8"))
    }
    assert "Planner" in words
    assert words & labels == set()


@pytest.mark.parametrize(("name", "learner"), [("CatBoost", "CatBoostRegressor"), ("SVM", "SVR")])
def test_a_library_s_or_a_family_s_name_covers_its_regressor(planning, states, name, learner):
    plans = planning.planner(states["prices"], [name]).plainest()
    assert any(learner in names(it) for it in plans)
