"""Sharing steps changes no result, and nothing is fitted on held-out rows."""

import warnings
from dataclasses import replace

import numpy as np
import pytest
from sklearn.datasets import make_friedman1
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import PredefinedSplit, cross_validate
from sklearn.preprocessing import label_binarize

from dmkb import Model
from dmkb.experiments import fitting
from dmkb.experiments.runner import Runner
from dmkb.loaders.tables.datasets import read_data, read_dataset
from dmkb.operators import ReliefFSelector
from dmkb.services.spaces import load_space
from dmkb.validation.folds import assign_folds

SPACE = """
parts.small_forest = {operator = "RandomForestClassifier", n_estimators = 3}
parts.selected.steps = [{operator = "SelectKBest", k = 3}, "LogisticRegression"]
parts.selectors = [
    "none",
    {operator = "SelectKBest", k = [3, 99]},
    {operator = "ReliefFSelector", k = [2, 0.5, 99]},
    {operator = "PCA", n_components = 2},
]
[[workflows]]
steps = ["MeanModeImputer", "NominalEncoder", "selectors", ["LogisticRegression", "SVC"]]
[[workflows]]
steps = ["MeanModeImputer", "NominalEncoder", [
    "small_forest",
    {operator = "VotingClassifier", estimators = ["selected", "small_forest", "SVC"]},
    {operator = "VotingClassifier", estimators = ["selected", "small_forest"], voting = "soft", weights = [[1, 3]]},
]]
[[workflows]]
steps = [{operator = "InfoGainSelector", k = [3, 99]}, "C45Classifier"]
"""  # noqa: E501


def run(space, table, builder, folds=3):
    with Runner(builder, folds=folds, jobs=0) as runner:
        return runner.cross_validate(table, load_space(space, builder).workflows)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["numeric_table", "mixed_table"])
def test_results_equal_those_of_each_estimator_alone(name, builder, request):
    table = request.getfixturevalue(name)
    rows = table.frame() if table.categories else table.features
    for outcome in run(SPACE, table, builder):
        assert outcome.experiment.failure is None
        folds = assign_folds(table, outcome.experiment.protocol).of_row
        for held in (folds == fold for fold in range(3)):
            with warnings.catch_warnings(action="ignore"):
                alone = builder.estimator(outcome.workflow).fit(rows[~held], table.labels[~held])
            assert alone.predict(rows[held]).tolist() == outcome.predictions.values[held].tolist()
            if hasattr(alone, "predict_proba"):
                shared = outcome.predictions.class_scores[held][:, alone.classes_]
                assert alone.predict_proba(rows[held]).tolist() == shared.tolist()


def test_an_experiment_records_what_scikit_learn_measures(builder, numeric_table):
    table = replace(numeric_table, labels=numeric_table.labels % 2)
    (outcome,) = run('steps = ["SVC"]', table, builder)
    experiment = outcome.experiment
    split = PredefinedSplit(assign_folds(table, experiment.protocol).of_row)
    names = ["accuracy", "balanced_accuracy", "roc_auc"]
    expected = cross_validate(
        builder.estimator(outcome.workflow), table.features, table.labels, cv=split, scoring=names
    )
    assert set(experiment.scores) == {*names, "f1"}  # It gives no probabilities.
    for name in names:
        assert experiment.fold_scores[name] == pytest.approx(expected[f"test_{name}"], abs=1e-6)
        # The folds are equal in size and in their classes, so pooling is averaging.
        assert experiment.scores[name] == pytest.approx(expected[f"test_{name}"].mean())
    correct = np.unpackbits(np.frombuffer(experiment.correct_rows, np.uint8), count=45)
    assert correct.tolist() == (outcome.predictions.values == table.labels).tolist()


@pytest.mark.parametrize("classes", [2, 3, 4])
@pytest.mark.parametrize(
    "step",
    [
        '"svm"',
        '{operator = "NuSVC", decision_function_shape = "SHAPE"}',
        '{operator = "GridSearchCV", estimator = "scaled", param_grid.svc__C = [1, 9], cv = 2}',
        '{operator = "GridSearchCV", estimator = "SVC", cv = 2,'
        ' param_grid.decision_function_shape = ["SHAPE"]}',
        '{operator = "StackingClassifier", estimators = ["GaussianNB"], final_estimator = "svm"}',
        '{operator = "RFE", estimator = "svm", n_features_to_select = 12}',
    ],
)
def test_the_auc_is_that_of_classes_and_never_of_their_pairs(step, classes, builder, numeric_table):
    space = f"""
    parts.svm = {{operator = "SVC", kernel = "linear", decision_function_shape = "SHAPE"}}
    parts.scaled.steps = ["StandardScaler", "svm"]
    steps = [{step}]"""
    labels = np.arange(45) % classes
    table = replace(numeric_table, labels=labels, features=numeric_table.features + labels[:, None])
    (outcome,) = run(space.replace("SHAPE", "ovo"), table, builder)
    (by_class,) = load_space(space.replace("SHAPE", "ovr"), builder).workflows
    areas = []
    for train, test in PredefinedSplit(
        assign_folds(table, outcome.experiment.protocol).of_row
    ).split():
        fitted = builder.estimator(by_class).fit(table.features[train], labels[train])
        scores = fitted.decision_function(table.features[test])
        areas.append(roc_auc_score(label_binarize(labels[test], classes=range(classes)), scores))
    assert outcome.experiment.scores["roc_auc"] == pytest.approx(np.mean(areas))


def test_scores_that_contradict_the_predictions_give_no_auc(builder, numeric_table):
    pairwise, ridge = run('steps = [["Pairwise", "RidgeClassifier"]]', numeric_table, builder)
    assert list(pairwise.experiment.scores) == ["accuracy", "balanced_accuracy", "f1"]
    assert "roc_auc" in ridge.experiment.scores


@pytest.fixture
def spied():
    from awkward import Spy

    Spy.fitted_on.clear()
    return Spy.fitted_on


def test_a_shared_step_is_fitted_once_a_fold_on_training_rows(builder, numeric_table, spied):
    outcomes = run(
        'steps = ["Spy", ["PCA", "none"], ["SVC", "GaussianNB"]]', numeric_table, builder
    )
    folds = assign_folds(numeric_table, outcomes[0].experiment.protocol).of_row
    assert spied == [set(numeric_table.features[folds != fold, 0]) for fold in range(3)]


def test_one_ranking_serves_every_size(builder, numeric_table, monkeypatch):
    fits, fit = [], ReliefFSelector.fit
    monkeypatch.setattr(ReliefFSelector, "fit", lambda *given: fits.append(1) or fit(*given))
    run('steps = [{operator = "ReliefFSelector", k = [1, 2, 5]}, "SVC"]', numeric_table, builder)
    assert len(fits) == 3


def test_a_table_too_large_to_keep_gives_the_same(builder, numeric_table, spied, monkeypatch):
    space = 'steps = ["Spy", "StandardScaler", ["SVC", "GaussianNB"]]'
    expected = [
        outcome.predictions.class_scores.tolist() for outcome in run(space, numeric_table, builder)
    ]
    monkeypatch.setattr(fitting, "_CACHE_BYTES", 1)
    outcomes = run(space, numeric_table, builder)
    assert [outcome.predictions.class_scores.tolist() for outcome in outcomes] == expected
    assert len(spied) == 2 * 3


def test_a_step_that_writes_to_its_input_harms_no_other(builder, numeric_table):
    (alone,) = run('steps = ["StandardScaler", "SVC"]', numeric_table, builder)
    space = 'steps = ["StandardScaler", ["InPlace", "none"], "SVC"]'
    _, after = run(space, numeric_table, builder)
    assert after.predictions.class_scores.tolist() == alone.predictions.class_scores.tolist()


def test_a_failure_is_recorded_with_its_reason_and_the_rest_go_on(builder, numeric_table):
    failed, passed = run('steps = [["MultinomialNB", "GaussianNB"]]', numeric_table, builder)
    assert failed.experiment.failure.startswith("ValueError: Negative values")
    assert not failed.experiment.scores
    assert passed.experiment.scores["accuracy"] > 0.4


@pytest.mark.slow
def test_the_papers_workflows_score_at_chance_on_shuffled_labels(builder, shared):
    table = read_dataset(shared / "data/microarray/colon_alon.csv.xz").table

    def mean_score(labels):
        outcomes = run("paper", replace(table, labels=labels), builder, folds=5)
        return np.mean([outcome.experiment.scores["balanced_accuracy"] for outcome in outcomes])

    # One workflow's score on 62 rows has a standard error of 0.066. Selecting the genes before
    # splitting the rows would give about 0.75.
    assert mean_score(np.random.default_rng(0).permutation(table.labels)) == pytest.approx(
        0.5, abs=0.1
    )
    assert mean_score(table.labels) > 0.7


@pytest.mark.parametrize(("scale", "shift"), [(1e-9, 0), (1, 1e8)])
def test_a_tiny_or_far_off_target_is_learnt_as_an_ordinary_one(builder, scale, shift):
    X, y = make_friedman1(300, random_state=0)
    steps = '[[{operator = "ExtraTreesRegressor", n_estimators = 30}, "LGBMRegressor"]]'
    workflows = load_space(f"steps = {steps}", builder).workflows
    with Runner(builder, folds=3, jobs=0) as runner:
        plain, moved = (
            [it.experiment.scores["r2"] for it in runner.cross_validate(table, workflows)]
            for table in (read_data(X, it).table for it in (y, y * scale + shift))
        )
    assert moved == pytest.approx(plain, abs=0.02)
    model = Model(ExtraTreesRegressor(5)).fit(X, y * scale + shift)
    assert model.score(X, y * scale + shift) > 0.99
