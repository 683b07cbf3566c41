"""The three boosters behind one operator."""

import pickle

import numpy as np
import pandas as pd
import pytest
from catboost import CatBoostClassifier, CatBoostRegressor
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn.base import clone
from sklearn.model_selection import PredefinedSplit, TimeSeriesSplit
from xgboost import XGBClassifier, XGBRegressor

from dmkb.operators import BoosterClassifier, BoosterRegressor
from dmkb.operators.deadline import hurried

LIBRARIES = {
    "lightgbm": (LGBMClassifier, LGBMRegressor, {"n_jobs": 1, "verbose": -1}),
    "xgboost": (XGBClassifier, XGBRegressor, {"n_jobs": 1, "max_depth": 3}),
    "catboost": (
        CatBoostClassifier,
        CatBoostRegressor,
        {"thread_count": 1, "verbose": False, "allow_writing_files": False, "depth": 2},
    ),
}


@pytest.fixture(params=LIBRARIES)
def boosters(request):
    *classes, settings = LIBRARIES[request.param]
    return [cls(n_estimators=25, learning_rate=0.5, **settings) for cls in classes]


def test_names_gaps_and_odd_headers_are_taken_as_they_are(boosters):
    frame = pd.DataFrame({'eye [a], "b": <c>': ["blue", "green", None] * 80})
    frame["größe {}"] = [1.0] * 120 + [np.nan] * 120
    y = frame.iloc[:, 0].fillna("unknown") + frame.iloc[:, 1].astype(float).isna().astype(str)
    model = BoosterClassifier(boosters[0]).fit(frame, y)
    assert model.predict(frame).tolist() == y.tolist()
    unseen, missing = (frame.assign(**{frame.columns[0]: it}) for it in ("red", None))
    np.testing.assert_array_equal(model.predict_proba(unseen), model.predict_proba(missing))


def test_without_patience_it_is_the_librarys_own_model(boosters):
    X = np.random.default_rng(0).normal(size=(200, 3))
    y = 1000 * (X[:, 0] + X[:, 1] ** 2)
    ours = BoosterRegressor(boosters[1], patience=None).fit(X, y).predict(X)
    np.testing.assert_allclose(ours, clone(boosters[1]).fit(X, y).predict(X), rtol=1e-4)


@pytest.mark.parametrize("patience", [None, 50])
def test_past_a_deadline_it_is_the_model_of_its_first_rounds(boosters, patience):
    X = np.random.default_rng(0).normal(size=(400, 3))
    y = X[:, 0] + X[:, 1] ** 2
    with hurried(-1) as deadline:
        cut = BoosterRegressor(boosters[1], patience, n_members=3).fit(X, y)
    short = BoosterRegressor(clone(boosters[1]).set_params(n_estimators=5), patience, refit=False)
    assert deadline.has_cut
    np.testing.assert_allclose(
        pickle.loads(pickle.dumps(cut)).predict(X), short.fit(X, y).predict(X)
    )


def test_a_distant_deadline_changes_nothing(boosters):
    X = np.random.default_rng(0).normal(size=(400, 3))
    model = BoosterRegressor(boosters[1], n_members=2)
    with hurried(3600) as deadline:
        ours = model.fit(X, X[:, 0]).predict(X)
    assert not deadline.has_cut
    np.testing.assert_array_equal(ours, model.fit(X, X[:, 0]).predict(X))


def test_the_unit_of_the_target_does_not_matter(boosters):
    X = np.linspace(0, 1, 200)[:, None]
    assert BoosterRegressor(boosters[1]).fit(X, 1e-7 * X[:, 0]).score(X, 1e-7 * X[:, 0]) > 0.95


@pytest.mark.parametrize("refit", [False, True])
def test_it_stops_on_the_rows_that_cv_holds_out(boosters, refit):
    # The last rows contradict the others, so the first round is the best on them.
    X = np.tile([0.0, 1.0], 100)[:, None]
    y = np.r_[X[:180, 0], 1 - X[180:, 0]]
    model = BoosterRegressor(boosters[1], cv=PredefinedSplit([-1] * 180 + [0] * 20), refit=refit)
    low, high = model.fit(X, y).predict([[0.0], [1.0]])
    assert high - low == pytest.approx(0.5 * (0.8 if refit else 1), abs=0.03)


@pytest.mark.parametrize(
    ("X", "y"),
    [
        ([[1.0]], [0]),
        ([[1.0], [2.0]], [0, 1]),
        ([[1.0], [2.0], [3.0]], [0, 0, 1]),
        ([[1.0], [1.0], [np.nan], [1.0], [1.0]], [0, 0, 1, 1, 2]),
        (np.arange(12.0)[:, None] * [1e-100, 1e100], [0] * 10 + [1, 2]),
        (np.ones((6, 2)), [0, 1] * 3),
        (pd.DataFrame({"id": list("abcdef"), "none": pd.Categorical([None] * 6)}), [0, 1] * 3),
    ],
)
def test_tiny_tables_and_classes_of_one_row_give_a_result(boosters, X, y):
    classifier = BoosterClassifier(boosters[0], n_members=2, refit=False).fit(X, y)
    assert classifier.predict_proba(X).shape == (len(y), len(set(y)))
    assert np.isfinite(BoosterRegressor(boosters[1]).fit(X, y).predict(X)).all()


def test_a_booster_of_the_other_task_is_refused(boosters):
    with pytest.raises(ValueError, match="must be a classifier of LightGBM"):
        BoosterClassifier(boosters[1]).fit([[0.0], [1.0]], [0, 1])


def test_every_member_knows_a_class_that_comes_only_late_in_time(boosters):
    y = np.r_[np.tile([0, 2], 90), [1] * 20]
    X = y[:, None] + np.random.default_rng(0).normal(0, 0.1, (200, 1))
    model = BoosterClassifier(boosters[0], cv=TimeSeriesSplit(3), n_members=3, refit=False)
    assert model.fit(X, y).predict_proba(X).shape == (200, 3)
