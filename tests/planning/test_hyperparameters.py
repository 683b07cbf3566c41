"""The described hyperparameters, against their operators' own declarations."""

from collections import Counter
from random import Random

import pytest
from knowledge_fixtures import graph, store, turtle  # noqa: F401

from dmkb.graph.records.planning import read_hyperparameters
from dmkb.values.errors import DmkbError
from dmkb.values.planning.hyperparameters import Hyperparameter
from dmkb.values.workflow import Step
from dmkb.workflows.parameters import defaults_of
from dmkb.workflows.permissions import imported
from dmkb.workflows.validity import check_parameters


@pytest.fixture(scope="module")
def described(known):
    return read_hyperparameters(known)


def test_a_description_is_read_whole(described):
    cost, gamma, kernel = described["sklearn.svm.SVC"]
    assert cost == Hyperparameter("C", "real", "capacity", 0.03, 100, is_log=True, default=1.0)
    assert (kernel.kind, kernel.role, kernel.usual) == ("choice", "structure", ("rbf", "linear"))
    assert (gamma.is_active({}), gamma.is_active({"kernel": "linear"})) == (True, False)


def test_each_operator_accepts_the_ends_of_its_ranges_and_has_the_stated_defaults(
    planning, described
):
    assert len(described) > 50
    for name, hyperparameters in described.items():
        for it in hyperparameters:
            for value in (*it.choices, *it.usual, it.at(0), it.at(1)):
                check_parameters(planning.builder.step_estimator(Step.of(name, {it.key: value})))
            if it.default is not None:
                default = defaults_of(imported(name))[it.key]
                assert it.default == (list(default) if isinstance(default, tuple) else default)
            assert it.role


@pytest.mark.slow
def test_a_user_describes_hyperparameters_and_a_wrong_range_is_refused(graph, store, turtle):  # noqa: F811
    def load(lowest):
        text = f"""my:Grove a kg:RandomForestAlgorithm ; rdfs:label "Grove" ;
            kg:pythonClass "lab.Grove" ;
            kg:hasHyperparameter kg:LeafRows , [ dmop:hasParameterKey "trees" ;
                kg:valueType kg:WholeNumber ; kg:lowest {lowest} ; kg:highest 500 ;
                kg:onScale kg:LogScale ] ."""
        graph.load_algorithms(turtle(text), name="grove.ttl")

    with pytest.raises(DmkbError, match="above 0 on a log scale"):
        load(0)
    load(9.2)
    leaves, trees = read_hyperparameters(store)["lab.Grove"]
    assert leaves.key == "min_samples_leaf"
    assert trees == Hyperparameter("trees", "integer", None, 10, 500, is_log=True)


def test_draws_are_even_on_their_scale():
    random = Random(0)
    depth = Hyperparameter("depth", "integer", low=1, high=4)
    counts = Counter(depth.draw(random) for _ in range(4000))
    assert counts == pytest.approx(dict.fromkeys([1, 2, 3, 4], 1000), rel=0.1)
    rate = Hyperparameter("rate", "real", low=1e-4, high=1, is_log=True)
    assert sum(rate.draw(random) < 0.01 for _ in range(4000)) == pytest.approx(2000, rel=0.05)


@pytest.mark.parametrize(
    ("features", "usual", "high"), [(5000, (10, 50, 200), 2000), (60, (10, 50), 59), (8, (4,), 7)]
)
def test_a_range_is_narrowed_to_the_table(described, features, usual, high):
    (kept,) = described["sklearn.feature_selection.SelectKBest"]
    narrowed = kept.within(rows=100, features=features)
    assert (narrowed.usual, narrowed.high) == (usual, high)
