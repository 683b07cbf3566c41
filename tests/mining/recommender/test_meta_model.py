from dataclasses import replace

import numpy as np
import pytest

from dmkb.mining.recommender.cases import CaseBase
from dmkb.mining.recommender.meta_model import MetaModel
from dmkb.mining.recommender.scenarios import greedy_cover

EVERY = np.ones(6, dtype=bool)


def ranked(model, measures, count):
    (prediction,) = model.predict(np.array([measures]))
    return prediction.scenarios.order(EVERY, count)


@pytest.fixture(scope="module")
def model(world):
    return MetaModel.fit(world())


@pytest.mark.parametrize(("first_measure", "winner"), [(0.9, 0), (0.1, 2)])
def test_the_first_place_follows_the_characteristics(model, first_measure, winner):
    assert model.is_tailored
    assert ranked(model, [first_measure, 0.5, 0.5, 0.5], 1) == [winner]


def test_a_twin_does_not_take_the_place_of_a_complement(model):
    assert ranked(model, [0.9, 0.5, 0.5, 0.5], 2) == [0, 2]


def test_the_predicted_score_follows_a_landmarker(model):
    for landmark in (0.1, 0.9):
        (prediction,) = model.predict(np.array([[0.9, landmark, 0.5, 0.5]]))
        predicted, low, high = prediction.scores, prediction.low, prediction.high
        assert predicted[0] == pytest.approx(0.7 + 0.2 * landmark, abs=0.03)
        assert (low < predicted).all()
        assert (predicted < high).all()


@pytest.mark.parametrize(("datasets", "informative"), [(60, False), (6, True), (1, True)])
def test_without_support_for_more_the_portfolio_is_used(world, datasets, informative):
    model = MetaModel.fit(world(datasets, informative=informative))
    assert not model.is_tailored
    assert ranked(model, [0.9, 0.5, 0.5, 0.5], 6) == ranked(model, [0.1, 0.2, 0.3, 0.4], 6)


def test_better_predictions_are_used_though_the_winner_is_always_the_same(world):
    cases = world()
    cases.scores[:, 5] += 0.3
    model = MetaModel.fit(cases)
    assert (model.is_tailored, model.gain[0]) == (True, 0)
    high, low = model.predict(np.array([[0.9, 0.5, 0.5, 0.5], [0.1, 0.5, 0.5, 0.5]]))
    assert high.scores[0] > high.scores[2]
    assert low.scores[0] < low.scores[2]


def test_landmarkers_that_are_error_rates_predict_as_well(world):
    cases = world()
    errors = np.where(cases.landmarkers, 1 - cases.characteristics, cases.characteristics)
    (prediction,) = MetaModel.fit(replace(cases, characteristics=errors)).predict(
        np.full((1, 4), 0.9)
    )
    assert prediction.scores[0] == pytest.approx(0.72, abs=0.03)


def test_an_estimate_never_beats_what_was_measured(world):
    cases = world()
    cases.scores[::3, 0] = np.nan  # Its twin, which ran, wins on many of these.
    regrets = MetaModel.fit(cases).regrets
    assert regrets[::3, 1].min() == 0
    assert regrets[::3, 0].min() > 0


def test_a_sparse_matrix_still_finds_the_winners(world):
    cases = world(120)
    hidden = np.random.default_rng(1).permuted(np.tile(np.arange(6) < 2, (120, 1)), axis=1)
    model = MetaModel.fit(replace(cases, scores=np.where(hidden, np.nan, cases.scores)))
    assert ranked(model, [0.9, 0.5, 0.5, 0.5], 1) in ([0], [1])
    assert ranked(model, [0.1, 0.5, 0.5, 0.5], 1) == [2]


@pytest.mark.parametrize(("failed", "first"), [(True, 1), (False, 0)])
def test_a_failure_counts_against_a_workflow_and_a_gap_does_not(failed, first):
    scores = np.array([[0.9, 0.8, 0.5], [0.9, 0.8, 0.5], [np.nan, 0.8, 0.5]])
    nothing = np.empty((3, 0)), np.empty(0, dtype=bool)
    cases = CaseBase.of(scores, np.isnan(scores) & failed, *nothing, np.arange(3), np.eye(3))
    (prediction,) = MetaModel.fit(cases).predict(np.empty((1, 0)))
    assert prediction.scenarios.order(np.ones(3, dtype=bool), 1) == [first]


def test_each_greedy_choice_is_the_best_addition_by_brute_force():
    losses, weights = np.random.default_rng(0).uniform(size=(9, 6)), np.arange(9) / 36
    allowed = np.arange(6) != 3
    order = greedy_cover(losses, weights, allowed, 99)
    assert sorted(order) == [0, 1, 2, 4, 5]
    for k in range(3):
        costs = {at: weights @ losses[:, [*order[:k], at]].min(axis=1) for at in order[k:]}
        assert order[k] == min(costs, key=costs.get)


def test_a_dataset_outside_every_cluster_is_unlike_any(world):
    cases = world(40)
    along = np.linspace(0, 1, 40)[:, None] + np.zeros(4)
    cases = replace(cases, characteristics=along, landmarkers=np.zeros(4, dtype=bool))
    model = MetaModel.fit(cases)
    inside, outside = model.predict(np.array([np.full(4, 0.5), [0.0, 1.0, 0.0, 1.0]]))
    assert inside.distances.min() <= model.outlier_distance < outside.distances.min()
