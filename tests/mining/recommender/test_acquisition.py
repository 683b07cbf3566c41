"""The choice of experiments, on made-up scores in which one region of descriptions is best."""

from dataclasses import replace
from itertools import islice

import numpy as np
import pytest

from dmkb.mining.recommender.acquisition import Acquisition, expected_improvement

DATASETS, WORKFLOWS = 30, 200
PLACES = np.linspace(0, 1, WORKFLOWS)


def described():
    kernel = np.exp(-((PLACES[:, None] - PLACES) ** 2) / 0.02)
    variances, vectors = np.linalg.eigh(kernel)
    return vectors[:, -20:] * np.sqrt(variances[-20:])


def choice(known, seconds=1.0, **more):
    random = np.random.default_rng(0)
    levels = random.uniform(0.6, 0.9, (DATASETS, 1))
    scores = levels - 0.3 * np.abs(PLACES - 0.7) + random.normal(0, 0.005, known.shape)
    costs = np.broadcast_to(seconds, known.shape)
    return Acquisition(np.where(known, scores, np.nan), described(), costs, ~known, random, **more)


@pytest.fixture
def known():
    return np.tile(np.arange(WORKFLOWS) % 17 == 0, (DATASETS, 1))


def test_expected_improvement_is_the_mean_of_the_draws():
    draws = np.random.default_rng(0).normal(0.5, 2, 1_000_000)
    found = expected_improvement(np.array(0.5), np.array(2.0), np.array(1.5))
    assert found == pytest.approx(np.maximum(draws - 1.5, 0).mean(), abs=0.003)


def test_the_first_choice_is_near_the_best_and_the_next_is_unlike_it(known):
    cells = list(islice(choice(known).for_advice(), 40))
    first, second = dict.fromkeys(column for _, column in cells)
    assert abs(PLACES[first] - 0.7) < 0.06
    assert abs(first - second) > 5
    assert len(set(cells)) == 40


def test_a_workflow_that_is_chosen_again_gets_three_times_its_datasets(known):
    known[:7, 140] = True
    cells = [cell for cell in choice(known).for_advice() if cell[1] == 140]
    assert len(cells) == 21
    assert not any(known[cell] for cell in cells)


def test_a_slow_workflow_gives_way_to_its_quick_neighbor(known):
    _, first = next(choice(known).for_advice())
    _, other = next(choice(known, np.where(np.arange(WORKFLOWS) == first, 9, 1)).for_advice())
    assert 0 < abs(other - first) < 5


def test_a_few_disasters_do_not_make_quick_poor_workflows_promising(known):
    usual = choice(known, np.where(PLACES < 0.4, 1, 50))
    is_disaster = known & (np.random.default_rng(1).random(known.shape) < 0.1)
    _, first = next(replace(usual, merits=usual.merits - 2 * is_disaster).for_advice())
    assert abs(PLACES[first] - 0.7) < 0.1


def test_a_new_dataset_gets_five_that_ran_elsewhere_and_may_run_on_it(known):
    known[3] = False
    cells = list(choice(known, may_run=lambda cell: cell[1] != 0).for_new_datasets())
    assert cells[0] == (3, 136)
    assert [(row, known[0, column], column > 0) for row, column in cells] == [(3, True, True)] * 5


def test_without_any_result_every_workflow_gets_its_turn():
    nothing = choice(np.zeros((DATASETS, WORKFLOWS), dtype=bool))
    assert len({column for _, column in nothing.for_advice()}) == WORKFLOWS
