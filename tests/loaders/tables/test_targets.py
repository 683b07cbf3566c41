import numpy as np
import pandas as pd
import pytest
from places import ROOT

from dmkb.loaders.tables.datasets import ReadOptions, read_data, read_dataset
from dmkb.values.errors import DmkbError


def with_target(cells):
    return "x;y\n" + "".join(f"{row % 3};{cell}\n" for row, cell in enumerate(cells))


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (range(100, 1600, 100), range(100, 1600, 100)),
        ([f"${n}.50" for n in range(12)] * 5, [n + 0.5 for n in range(12)] * 5),
        ([f"{n},25 kg" for n in range(12)], [n + 0.25 for n in range(12)]),
        (["1,5", "NA", "2,5", "-", "3,5", "", "inf"], [1.5, 2.5, 3.5]),
        (few := [0] * 50 + [1.2, 7.75, 30.1, 4.4, 90.05, 11.3], few),
    ],
)
def test_a_quantity_is_regression(read, cells, numbers):
    reading = read(with_target(cells))
    assert (reading.task.name, reading.table.class_names) == ("regression", ())
    assert reading.table.labels.tolist() == list(numbers)
    assert "regression" in str(reading)


def test_a_count_is_regression():
    assert read_dataset(ROOT / "tests/cases/validation/counts.csv").task.name == "regression"


def classes_about_centres(random, count):
    classes = random.integers(0, count, 20 * count)
    return random.normal(size=(count, 4))[classes] + random.normal(size=(len(classes), 4)), classes


def levels_of_a_feature(random, count):
    levels = random.integers(0, count, 20 * count)
    return random.normal(size=(len(levels), 4)) + levels[:, None] / count * [3, 1, 0, 0], levels


@pytest.mark.parametrize("count", [12, 30, 100])
@pytest.mark.parametrize(
    ("make", "task"),
    [(classes_about_centres, "classification"), (levels_of_a_feature, "regression")],
)
def test_whole_numbers_of_even_frequency_are_a_quantity_if_their_order_tells(make, task, count):
    assert read_data(*make(np.random.default_rng(count), count)).task.name == task


@pytest.mark.parametrize(
    ("cells", "options", "task"),
    [
        ([1, 2, 3, 4, 5] * 9, {}, "classification"),
        ([*range(15), "other"] * 9, {}, "classification"),
        (["1,000", "2,000", "3,000"] * 9, {}, "classification"),
        ([*range(300)] * 3, {}, "classification"),
        (np.random.default_rng(0).integers(0, 300, 900), {}, "regression"),
        ([1, 2, 3, 4, 5] * 9, {"task": "regression"}, "regression"),
        (np.linspace(0, 1, 30), {"task": "classification"}, "classification"),
        (np.linspace(0, 1, 30), {"nominal": "y"}, "classification"),
    ],
)
def test_the_task_goes_by_the_values_unless_the_user_names_it(read, cells, options, task):
    assert read(with_target(cells), **options).task.name == task


@pytest.mark.parametrize(
    ("cells", "options", "message"),
    [
        ("ab", {"task": "regression"}, "holds 'a', 'b', and regression needs numbers"),
        ([1, 1], {"task": "regression"}, "fewer than two distinct numbers"),
        ([1, 2], {"task": "regression", "nominal": "y"}, "cannot be nominal"),
        (range(30), {}, "the last column.*looks like an identifier"),
        ([1, 2], {"task": "ranking"}, "must be 'classification' or 'regression'"),
        ([*np.arange(30) / 4, "unknown"], {}, "holds numbers, but also 'unknown'"),
    ],
)
def test_what_is_no_regression_is_refused(read, cells, options, message):
    with pytest.raises(DmkbError, match=message):
        read(with_target(cells), **options)


def test_a_sample_spans_the_targets_range():
    numbers = np.random.default_rng(0).permutation(1000) / 10
    table = read_data(pd.DataFrame({"x": numbers % 7}), numbers, ReadOptions(max_rows=100)).table
    assert np.bincount((table.labels // 10).astype(int)).tolist() == [10] * 10
