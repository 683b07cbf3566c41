"""A builder that knows the shipped operators and some awkward ones, and small tables."""

import numpy as np
import pytest

from dmkb.graph.records.operators import read_operators
from dmkb.graph.store.opening import open_store
from dmkb.loaders.tables.datasets import read_data
from dmkb.values.operator import Operator
from dmkb.workflows.building import Builder

AWKWARD = "Chatty Crashing InPlace Leaky Open Pairwise Sleeping Hungry Spy Stuck ThreadCounter"


@pytest.fixture(scope="session")
def operators(new_store):
    store = open_store(new_store(), starter=False)
    shipped = read_operators(store)
    store.close()
    paths = {name: f"awkward.{name}" for name in AWKWARD.split()}
    return shipped | {path: Operator(path, name, path) for name, path in paths.items()}


@pytest.fixture(scope="session")
def builder(operators):
    return Builder(operators, allow="awkward")


@pytest.fixture(scope="session")
def numeric_table():
    """45 rows of three overlapping classes, by 14 features."""
    labels = np.arange(45) % 3
    features = np.random.default_rng(0).normal(size=(45, 14))
    features[:, :4] += labels[:, None] * 0.8
    return read_data(features, [f"class {code}" for code in labels]).table


@pytest.fixture(scope="session")
def mixed_table(numeric_table):
    """The same with a nominal feature, missing values, and a class of one row."""
    frame = numeric_table.frame().set_axis([f"x{at}" for at in range(14)], axis=1)
    frame["colour"] = np.where(frame["x0"] > 1, "red", np.where(frame["x1"] > 1, "blue", "grey"))
    frame.loc[::7, ["x2", "colour"]] = np.nan
    classes = ["a lone row", *(f"class {code}" for code in numeric_table.labels[1:])]
    return read_data(frame, classes).table
