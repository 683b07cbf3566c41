"""The schedule adds what complements the ensemble, on the datasets that behave like this one."""

import numpy as np
import pytest
from pyoxigraph import NamedNode
from scipy.optimize import minimize

from dmkb.graph.records.ensembles import Disagreement, disagreement_quads, read_disagreements
from dmkb.graph.store import Change, EmbeddedStore
from dmkb.mining.ensembling.products import best_weights, disagreements_of, products_of
from dmkb.mining.ensembling.schedule import Schedule
from dmkb.values.identity import named_iri


def products(*residuals):
    stacked = np.array(residuals, dtype=float)
    return stacked @ stacked.T / 10


def schedule(*scenarios, priors=None):
    count = len(scenarios[0])
    return Schedule(
        np.array(scenarios), np.ones(len(scenarios)), np.array(priors or [1e-6] * count)
    )


def choice(of, errors, costs=None):
    count = len(of.priors)
    among = ~np.isin(np.arange(count), list(errors))
    return of.choose(list(errors), errors, among, np.array(costs or [0.01] * count))


def test_the_best_weights_are_those_of_a_constrained_solver():
    residuals = np.random.default_rng(0).normal(size=(5, 40)) + np.random.default_rng(1).normal(
        size=40
    )
    known = products(*residuals)
    one = {"type": "eq", "fun": lambda it: it.sum() - 1}
    best = minimize(
        lambda it: it @ known @ it, np.full(5, 0.2), bounds=[(0, 1)] * 5, constraints=one
    )
    (found,) = best_weights(known[None])
    assert found @ known @ found == pytest.approx(best.fun, rel=0.01)


def test_a_weaker_workflow_that_errs_elsewhere_comes_before_a_near_copy():
    of = schedule(products([1, 0, 0], [1, 0.1, 0], [0, 0, 1.3], [2, 0, 2], [3, 0, 3]))
    assert choice(of, {}).column == 0
    assert choice(of, {0: 0.1}).column == 2


def test_what_does_not_fit_in_the_time_is_not_chosen():
    of = schedule(products([1, 0], [1.2, 0], [2, 0], [3, 0], [3, 0]))
    assert choice(of, {}, [1.1, 0.5, 0.1, 0.1, 0.1]).column == 1
    assert choice(of, {}, [2.0] * 5) is None


def test_the_tries_tell_which_datasets_this_one_is_like():
    """The columns are a tree, a line, a better tree and a better line."""
    of_trees = products([1, 0, 0], [2, 2, 0], [0.7, 0, 0], [2, 1.5, 0])
    of_lines = products([2, 2, 0], [1, 0, 0], [2, 1.5, 0], [0.7, 0, 0])
    of = schedule(of_trees, of_lines)
    after = [choice(of, errors) for errors in ({0: 0.1, 1: 0.8}, {0: 0.8, 1: 0.1})]
    assert [(it.column, it.witness) for it in after] == [(2, 0), (3, 1)]


def test_a_workflow_that_no_dataset_knows_goes_by_its_prior():
    known = np.full((3, 3), np.nan)
    known[:2, :2] = products([1, 0], [1.1, 0])
    found = choice(schedule(known, priors=[1e-6, 1e-6, 0.01]), {0: 0.1})
    assert (found.column, found.witness) == (2, None)


def test_the_products_to_expect_are_the_scenarios_mean():
    one, other = products([1, 0], [0, 2], [1, 1]), products([2, 0], [2, 1], [1, 0])
    found = schedule(one, other).products_among([1, 0, 1], {})
    assert found == pytest.approx((one + other)[np.ix_([1, 0, 1], [1, 0, 1])] / 2, abs=0.002)


def test_a_wild_workflow_counts_as_a_constant_and_an_unknown_one_as_middling():
    known = np.full((4, 4), np.nan)
    known[:3, :3] = products([1, 0, 0], [0, 2, 0], [0, 0, 1e3])
    found = schedule(known).products_among([0, 1, 2, 3], {})
    assert found.diagonal() == pytest.approx([0.1, 0.4, 1, 0.4], abs=0.002)
    assert schedule(known).products_among([3], {}) is None


def test_the_stored_disagreement_gives_an_ensemble_s_error():
    random = np.random.default_rng(0)
    residuals = 0.05 * random.normal(size=(4, 10)) + random.normal(size=10)
    known, iris = products(*residuals), [named_iri("workflow", it) for it in "abcd"]
    store, dataset = EmbeddedStore.in_memory(), named_iri("dataset", "d")
    stated = Disagreement(iris, np.diag(known), disagreements_of(known))
    store.write(Change(add=disagreement_quads(dataset, stated, NamedNode("urn:graph"))))
    found = read_disagreements(store, [dataset])[dataset]
    weights = np.array([0.1, 0.2, 0.3, 0.4])
    error = weights @ products_of(found.errors, found.differences) @ weights
    assert found.workflows == iris
    assert error == pytest.approx(np.square(weights @ residuals).mean(), rel=1e-4)
