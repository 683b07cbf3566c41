"""The network's gradient, and what it learns."""

import numpy as np
import pytest
from scipy.optimize import approx_fprime
from sklearn.datasets import make_friedman1
from sklearn.model_selection import PredefinedSplit

from dmkb.operators import NetworkClassifier, NetworkRegressor
from dmkb.operators.deadline import hurried
from dmkb.operators.network import Perceptron


@pytest.mark.parametrize("waved", [[], [0, 2]])
def test_the_gradient_is_that_of_finite_differences(waved):
    random = np.random.RandomState(0)
    net = Perceptron([3, 4, 4, 2], np.array(waved, dtype=int), len(waved), random)
    rows, point = random.normal(size=(5, 3)), random.normal(size=net.vector.size) / 2

    def loss(vector):
        net.vector = vector
        return (net.forward(rows)[0] ** 2).sum() / 2

    expected = approx_fprime(point, loss)
    net.vector = point
    np.testing.assert_allclose(net.gradient(*net.forward(rows)), expected, atol=1e-5)


def test_a_smooth_function_is_learnt_in_any_unit_and_despite_an_outlier():
    X, y = make_friedman1(900, n_features=5, random_state=0)
    X, y = X * [1e-6, 1, 1e6, 1, 1], 1e9 + 1e3 * y
    X[0, 1] = 1e12
    assert NetworkRegressor(width=32).fit(X[:600], y[:600]).score(X[600:], y[600:]) > 0.97


def test_it_stops_on_the_rows_that_cv_holds_out():
    X = np.tile([0.0, 1.0], 100)[:, None]
    cv = PredefinedSplit([-1] * 140 + [0] * 60)
    agreeing, contradicting = X[:, 0], np.r_[X[:140, 0], 1 - X[140:, 0]]
    model = NetworkClassifier(width=8, depth=1, cv=cv)
    assert model.fit(X, agreeing).predict_proba([[1.0]])[0, 1] > 0.95
    assert model.fit(X, contradicting).predict_proba([[1.0]])[0, 1] < 0.85


def test_past_a_deadline_one_member_keeps_its_first_epoch():
    X = np.random.default_rng(0).normal(size=(600, 3))
    model = NetworkRegressor(width=16, n_members=3)
    whole = model.fit(X, X[:, 0]).score(X, X[:, 0])
    with hurried(-1) as deadline:
        model.fit(X, X[:, 0])
    assert deadline.has_cut
    assert len(model.members_) == 1
    assert 0 < model.score(X, X[:, 0]) < whole
