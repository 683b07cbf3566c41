"""Weights, calibration, thresholds and intervals, on predictions whose truth is known."""

from itertools import product

import numpy as np
import pytest
from scipy.special import expit, softmax
from sklearn.metrics import balanced_accuracy_score, f1_score

from dmkb.ensembles.calibration import Intervals, Scaling, decision_weights
from dmkb.ensembles.importance import importances
from dmkb.ensembles.selection import Blend, cross_fitted, greedy_weights
from dmkb.validation.metrics import HeldOut
from dmkb.values.table import Table
from dmkb.values.task import ACCURACY, BALANCED_ACCURACY, F1, MAE, RMSE

random = np.random.default_rng


def binary(chances):
    return np.column_stack([1 - chances, chances])


def test_independent_errors_are_weighted_by_their_precision():
    noise = random(0).normal(size=(3, 20_000)) * np.array([[1], [2], [30]])
    blend = Blend.fit(list(noise), np.zeros(20_000), RMSE, is_single=False)
    assert blend.weights == pytest.approx([0.8, 0.2, 0], abs=0.04)
    assert Blend.fit(list(noise), np.zeros(20_000), RMSE, True).weights.tolist() == [1, 0, 0]


def test_greedy_weights_come_near_the_best_of_a_grid():
    terms = random(1).normal(size=(3, 300)) + random(2).normal(size=300)
    grid = [np.array(it) / 20 for it in product(range(21), repeat=3) if sum(it) == 20]
    best = min(np.square(it @ terms).mean() for it in grid)
    found = greedy_weights(terms, np.square, np.ones(300))
    assert np.square(found @ terms).mean() < 1.005 * best


@pytest.mark.parametrize("rows", [20, 20_000])
def test_similar_datasets_weigh_as_a_hundred_rows(rows):
    """The errors are 2 and 1 here, and 1 to 3 elsewhere. Weights go by the pooled precision."""
    outputs = [np.resize([1, -1], rows) * 2**0.5, np.resize([1.0, 1, -1, -1], rows)]
    blend = Blend.fit(outputs, np.zeros(rows), RMSE, False, np.diag([0.1, 0.3]))
    pooled = np.array([2 * rows + 100 / 3, rows + 100])
    assert blend.weights[1] == pytest.approx(pooled[0] / pooled.sum(), abs=0.04)


def test_a_member_that_is_plainly_best_stays_so_whatever_it_did_elsewhere():
    outputs = list(random(0).normal(size=(2, 30)) * np.array([[1], [0.01]]))
    blend = Blend.fit(outputs, np.zeros(30), RMSE, False, np.diag([1e-6, 1.0]))
    assert blend.weights.tolist() == [0, 1]


def test_the_absolute_error_forgives_a_rare_blunder():
    steady, erratic = np.ones(1000), np.where(np.arange(1000) < 10, 100.0, 0)
    led = [Blend.fit([steady, erratic], np.zeros(1000), it, False) for it in (RMSE, MAE)]
    assert [it.weights.argmax() for it in led] == [0, 1]


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("as_probabilities", [True, False])
def test_overconfident_scores_are_brought_back_to_the_truth(classes, as_probabilities):
    logits = random(0).normal(size=(20_000, classes))
    truth = softmax(logits, axis=1)
    labels = (random(1).random((20_000, 1)) > truth.cumsum(axis=1)).sum(axis=1)
    scores = 1.7 * logits + 0.5 * np.arange(classes)
    scores = softmax(scores, axis=1) if as_probabilities else scores
    calibrated = Scaling.fit(scores, labels, as_probabilities).apply(scores)
    assert np.abs(calibrated - truth).mean() < 0.01


def test_a_few_separated_rows_give_no_certainty():
    labels = np.arange(12) % 2
    scores = binary(labels * 1.0)
    assert 0.85 < Scaling.fit(scores, labels).apply(scores).max() < 0.99


@pytest.mark.parametrize(
    ("metric", "scorer"), [(F1, f1_score), (BALANCED_ACCURACY, balanced_accuracy_score)]
)
def test_the_threshold_is_the_best_for_the_metric(metric, scorer):
    chances = expit(random(0).normal(-3, 1.5, 40_000))
    labels = (random(1).random(40_000) < chances).astype(int)
    said = (binary(chances) * decision_weights(binary(chances), labels, metric)).argmax(axis=1)
    best = max(scorer(labels, chances > it) for it in np.linspace(0.02, 0.6, 15))
    assert scorer(labels, said) > best - 0.004 > scorer(labels, chances > 0.5)


def test_intervals_hold_nine_rows_in_ten_at_every_level():
    def rows(seed):
        level = random(seed).uniform(1, 20, 20_000)
        return level, level * random(seed + 9).lognormal(0, 0.4, 20_000)

    level, target = rows(1)
    low, high = Intervals.fit(*rows(0)).around(level).T
    inside = (low <= target) & (target <= high)
    assert [inside[level < 7].mean(), inside[level > 14].mean()] == pytest.approx(
        [0.9, 0.9], abs=0.025
    )


def test_the_luck_of_choosing_among_many_is_not_in_the_estimate():
    chosen, honest = [], []
    for seed in range(8):
        labels = np.arange(60) % 2
        outputs = [binary(expit(random([seed, it]).normal(size=60))) for it in range(40)]
        held = HeldOut.of(labels, np.arange(60) // 12)
        blend = Blend.fit(outputs, labels, ACCURACY, False)
        chosen.append(held.score(ACCURACY, blend.predictions(blend.output(outputs))))
        honest.append(held.score(ACCURACY, cross_fitted(outputs, held, None, ACCURACY, False)))
    assert np.mean(chosen) > 0.63
    assert np.mean(honest) == pytest.approx(0.5, abs=0.06)


def test_a_hold_out_is_cut_between_groups_to_judge_the_weights():
    """Each member knows one subject by heart, and nothing of another."""
    groups = np.arange(200) // 20
    labels = groups % 2
    outputs = [binary(expit(9 * (groups == it) * (2 * labels - 1))) for it in range(10)]
    held = HeldOut.of(labels, np.zeros(200, int))
    apart, mixed = (cross_fitted(outputs, held, it, ACCURACY, False) for it in (groups, None))
    assert held.score(ACCURACY, apart) <= 0.5 < 0.8 < held.score(ACCURACY, mixed)


def test_shuffling_a_feature_adds_twice_the_variance_that_it_explains():
    features = random(0).normal(size=(3000, 3))
    weights = np.array([0.0, 0.6, 0.8])
    table = Table(features, features @ weights, ("idle", "lesser", "greater"), ())
    found = importances([(lambda it: it.features @ weights, np.ones(3000, bool))], table, 0.0)
    assert list(found) == ["greater", "lesser", "idle"]
    assert list(found.values()) == pytest.approx([2 * 0.64, 2 * 0.36, 0], rel=0.2)


@pytest.mark.parametrize("metric", [BALANCED_ACCURACY, F1])
def test_a_few_rows_are_favoured_only_if_they_are_told_apart(metric):
    labels = np.repeat([0, 1, 2], [1700, 296, 4])
    blind = softmax(np.log([0.85, 0.148, 0.002]) + random(0).normal(0, 0.5, (2000, 3)), axis=1)
    said = (blind * decision_weights(blind, labels, metric)).argmax(axis=1)
    assert np.count_nonzero(said == 2) == 0
    seeing = blind.copy()
    seeing[-4:] = [0.8, 0.1, 0.1]
    assert (seeing * decision_weights(seeing, labels, metric)).argmax(axis=1)[-1] == 2
