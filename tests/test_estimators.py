"""`AutoClassifier` and `AutoRegressor` behave as scikit-learn's own estimators do."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from filelock import FileLock
from sklearn.datasets import load_wine
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from dmkb import AutoClassifier, AutoRegressor, DmkbWarning, KnowledgeGraph, load_model
from dmkb.graph.store import folder
from dmkb.services.fitting import budget

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::dmkb.DmkbWarning")]

QUICK = {"seconds": 4, "tries": 1, "with_classes": "interpretable"}
X, Y = load_wine(return_X_y=True, as_frame=True)


@pytest.fixture(scope="module")
def store(new_store):
    return str(new_store(starter=True))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("estimator", [AutoClassifier, AutoRegressor])
def test_scikit_learn_s_checks_pass(estimator, store, monkeypatch):
    monkeypatch.setattr(budget, "_FOLDS", [(2, 1)])
    with KnowledgeGraph(store):  # Opening it for each of a hundred fits would take longer.
        results = check_estimator(estimator(store=store, **QUICK), on_fail=None)
    assert len(results) > 45
    assert [it["check_name"] for it in results if it["status"] == "failed"] == []


def test_cross_validation_in_a_pipeline_leaves_the_store_as_it_was(store):
    with KnowledgeGraph(store) as graph:
        before = graph.contents()
        model = make_pipeline(StandardScaler(), AutoClassifier(store=store, **QUICK))
        assert cross_val_score(model, X, Y, cv=3).min() > 0.9
        assert graph.contents() == before


def test_several_fit_at_once_and_each_as_it_would_alone(store):
    def fit(target):
        return AutoRegressor(store=store, **QUICK).fit(X.drop(columns=target), X[target]).predict(X)

    targets = ["alcohol", "proline", "hue"]
    with ThreadPoolExecutor(3) as threads:
        together = list(threads.map(fit, targets))
    np.testing.assert_allclose(together, [*map(fit, targets)])


def test_a_frame_s_own_labels_come_back_also_from_a_file_and_a_pickle(store, tmp_path):
    frame = X.assign(cellar=np.where(X["ash"] > 2.3, "damp", None))
    labels = Y.map({0: "b", 1: "a", 2: "c"}).astype("category")
    model = AutoClassifier(store=store, **QUICK).fit(frame, labels)
    model.save(tmp_path / "wine.dmkb")
    assert model.classes_.tolist() == ["a", "b", "c"]
    assert model.score(frame[frame.columns[::-1]], labels) > 0.95
    for copy in (load_model(tmp_path / "wine.dmkb"), pickle.loads(pickle.dumps(model))):
        np.testing.assert_allclose(copy.predict_proba(frame), model.predict_proba(frame))


def test_a_served_store_is_read_through_its_server(starter_path, serving, monkeypatch):
    monkeypatch.setattr(folder, "_PATIENCE_SECONDS", 0)
    with serving(starter_path), pytest.MonkeyPatch.context() as patch:
        patch.setattr("dmkb.services.fitting.job.shipped_store", None)
        assert AutoClassifier(store=starter_path, **QUICK).fit(X, Y).score(X, Y) > 0.95


def test_a_locked_store_stops_no_fit(store_path, monkeypatch):
    monkeypatch.setattr(folder, "_PATIENCE_SECONDS", 0)
    with (
        FileLock(store_path / "lock"),
        pytest.warns(DmkbWarning, match="starter experiments alone"),
    ):
        model = AutoClassifier(store=store_path, **QUICK).fit(X, Y)
    assert "such as" in model.report_.members[0].reason


def test_a_column_that_counts_the_rows_stays_in_an_array_and_is_spoken_of_in_a_frame(store):
    rows = np.column_stack([np.arange(len(X)), X["ash"]])
    model, target = AutoRegressor(store=store, **QUICK), rows[:, 0] * 0.37
    assert model.fit(rows, target).score(rows, target) > 0.9
    with pytest.warns(DmkbWarning, match="'id' .* no feature"):
        model.fit(X.assign(id=rows[:, 0].astype(int)), X["hue"].to_numpy() ** 2)
