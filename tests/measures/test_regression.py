"""Holds the measures of regression to plain statements of their formulas, and to known cases."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial.distance import cdist
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import LinearRegression, RidgeCV
from sklearn.metrics import mutual_info_score, r2_score
from sklearn.neighbors import KNeighborsRegressor
from sklearn.tree import DecisionTreeRegressor

from dmkb.measures import measure_table, regression_complexity, views
from dmkb.measures.catalog import choose
from dmkb.values.table import Split, Table
from dmkb.values.task import REGRESSION

MEASURES = choose("all", REGRESSION)
FOLDS = 3


def table_of(features, target, nominal=(), **split):
    features = np.array(features, dtype=float).reshape(len(target), -1)
    categories = {at: tuple(map(str, range(int(np.nanmax(features[:, at])) + 1))) for at in nominal}
    names = tuple(f"x{at}" for at in range(features.shape[1]))
    return Table(features, np.array(target, dtype=float), names, (), categories, Split(**split))


def drawn(rows=240, numeric=3, decimals=12):
    """Draw a skewed target with a curve, an interaction and noise. The last feature is nominal."""
    random = np.random.default_rng(0)
    X, codes = random.normal(size=(rows, numeric)).round(decimals), random.integers(4, size=rows)
    y = np.exp(X[:, 0] / 2) + X[:, 1] * (codes % 2) + codes / 3 + random.normal(size=rows) / 3
    return table_of(np.column_stack([X, codes]), y.round(decimals), [numeric])


def measured(table, measures="all", **options):
    return measure_table(table, measures, **{"folds": FOLDS} | options).values


def assert_has(table, expected, **options):
    values = measured(table, list(expected), **options)
    assert {name: values[name] for name in expected} == pytest.approx(expected)


def folds_of(table):
    seen = views.TableViews(table, views.Options(folds=FOLDS))
    return [tuple(seen.sample_rows[rows] for rows in split) for split in seen.folds]


def r2(table, predict):
    folds = folds_of(table)
    truth = np.concatenate([table.labels[test] for _, test in folds])
    return r2_score(truth, np.concatenate([predict(*fold) for fold in folds]))


def bins_of(values, count):
    return np.floor((stats.rankdata(values, axis=0) - 0.5) * count / len(values))


def test_the_targets_shape():
    table = drawn(decimals=1)
    y = table.labels
    low, high = np.percentile(y, [25, 75])
    assert_has(
        table,
        {
            "target_distinct_fraction": len(set(y)) / len(y),
            "target_mode_fraction": stats.mode(y).count / len(y),
            "target_standard_deviation": np.std(y),
            "target_absolute_deviation": min(np.abs(y - constant).mean() for constant in y),
            "target_skewness": stats.skew(y),
            "target_kurtosis": stats.kurtosis(y, fisher=False),
            "target_outlier_fraction": np.mean(
                np.abs(y - (low + high) / 2).round(9) > round(2 * (high - low), 9)
            ),
        },
    )


@pytest.mark.parametrize(("least", "expected"), [(1e-9, 1), (0, 0), (-1, 0)])
def test_a_positive_target_has_no_zero(least, expected):
    assert_has(table_of([1, 2, 3], [least, 2, 3]), {"target_is_positive": expected})


def test_the_relevance_of_features():
    table = drawn(decimals=1)
    numeric, y = table.features[:, :3], table.labels
    correlations = [abs(stats.spearmanr(column, y).statistic) for column in numeric.T]
    bits, target = [], bins_of(y, 6)
    for column in [*bins_of(numeric, 6).T, table.features[:, 3]]:
        chance = (len(set(column)) - 1) * (len(set(target)) - 1) / (2 * len(y))
        bits.append(max(mutual_info_score(column, target) - chance, 0) / np.log(2))
    assert_has(
        table,
        {
            "max_rank_correlation": max(correlations),
            "mean_rank_correlation": np.mean(correlations),
            "max_target_information": max(bits),
            "mean_target_information": np.mean(bits),
        },
    )


def test_linearity_and_smoothness(encode):
    table = drawn()
    points, y = encode(table), stats.zscore(table.labels)
    residuals = y - LinearRegression().fit(points, y).predict(points)
    distances = cdist(points, points)
    one, other = minimum_spanning_tree(distances).nonzero()
    orders = np.argsort(y), views.TableViews(table, views.Options()).sample_rows
    by_target, by_chance = (distances[order[1:], order[:-1]].mean() for order in orders)
    assert_has(
        table,
        {
            "linear_absolute_residual": np.abs(residuals).mean(),
            "linear_squared_residual": np.square(residuals).mean(),
            "output_distribution": np.abs(y[one] - y[other]).mean(),
            "input_distribution": by_target / by_chance,
            "nearest_neighbor_squared_error": np.square(y - y[distances.argsort()[:, 1]]).mean(),
        },
    )


def ridge_on(columns, y, train, test):
    model = RidgeCV(len(train) * np.logspace(1, -6, 15))
    return model.fit(columns[train], y[train]).predict(columns[test])


def design(table):
    indicators = pd.get_dummies(table.features[:, -1])
    return np.hstack([stats.zscore(table.features[:, :-1]), indicators])


@pytest.mark.parametrize("shape", [(240, 3), (40, 70)], ids=["tall", "wide"])
def test_the_linear_landmarker_agrees_with_scikit_learns_ridge(shape):
    table = drawn(*shape)
    expected = r2(table, lambda *fold: ridge_on(design(table), table.labels, *fold))
    assert_has(table, {"linear_r2": expected})


@pytest.mark.parametrize("normalize", [True, False])
def test_the_neighbours_agree_with_scikit_learns_and_are_always_held_out(encode, normalize):
    table = drawn()
    points = encode(table)
    if not normalize:
        points[:, :3] = table.features[:, :3]

    def predict(train, test):
        return KNeighborsRegressor(5).fit(points[train], table.labels[train]).predict(points[test])

    expected = {"nearest_neighbors_r2": r2(table, predict)}
    assert_has(table, expected, normalize=normalize, cross_validate=False)


def test_the_trees_and_the_models_on_their_features_agree_with_scikit_learns():
    table = drawn(600)
    y, codes, used = table.labels, table.features[:, 3].astype(int), []
    predictions = {name: {} for name in ("best_node", "boosted_trees", "additive", "kernel")}
    for train, test in folds_of(table):
        residuals = pd.Series(y[train] - y[train].mean()).groupby(codes[train])
        means = (residuals.sum() / (residuals.size() + 5)).to_numpy()[codes]
        bins = np.column_stack(
            [bins_of(table.features[:, :3], 32), stats.rankdata(-means, "dense")]
        )
        stump = DecisionTreeRegressor(max_depth=1).fit(bins[train], y[train])
        trees = HistGradientBoostingRegressor(
            max_iter=20, max_depth=4, learning_rate=0.35, l2_regularization=20, min_samples_leaf=5
        ).fit(bins[train], y[train])
        # At a root, scikit-learn's gain includes what moving all rows together would gain.
        before = [y[train].mean(), *trees.staged_predict(bins[train])]
        for [tree], fitted in zip(trees._predictors, before, strict=False):
            tree.nodes["gain"][0] -= (y[train] - fitted).sum() ** 2 / (len(train) + 20)
        nodes = np.concatenate([tree.nodes for [tree] in trees._predictors])
        nodes = nodes[nodes["is_leaf"] == 0]
        shares = np.bincount(nodes["feature_idx"], nodes["gain"]) / nodes["gain"].sum()
        used.append(1 / np.square(shares).sum() / 4)
        scores = stats.zscore(np.column_stack([table.features[:, :3], means]))
        bends = [
            np.maximum(column - knot, 0)
            for column in scores.T[:3]
            for knot in np.percentile(column[train], [20, 40, 60, 80])
        ]
        near, weights = scores.clip(-3, 3), np.sqrt(shares) / np.sqrt(shares).sum()
        bumps = np.exp(-cdist(near, near[train[:100]], "sqeuclidean", w=weights) / 2)
        for name, columns in (("additive", np.transpose(bends)), ("kernel", bumps)):
            found = ridge_on(np.hstack([design(table), columns]), y, train, test)
            predictions[name][test[0]] = found.clip(y[train].min(), y[train].max())
        predictions["best_node"][test[0]] = stump.predict(bins[test])
        predictions["boosted_trees"][test[0]] = trees.predict(bins[test])
    expected = {
        f"{name}_r2": r2(table, lambda _, test, found=found: found[test[0]])
        for name, found in predictions.items()
    }
    assert_has(table, expected | {"useful_feature_fraction": np.mean(used)})


def test_a_gain_is_the_difference_of_two_errors_over_their_sum():
    values = measured(drawn(), "model,landmarking")
    line, additive, kernel, trees = (
        1 - values[f"{name}_r2"] for name in ("linear", "additive", "kernel", "boosted_trees")
    )
    for name, (before, after) in {
        "nonlinearity_gain": (line, min(additive, kernel, trees)),
        "interaction_gain": (min(line, additive), min(kernel, trees)),
        "smoothness_gain": (trees, kernel),
    }.items():
        assert values[name] == pytest.approx((before - after) / (before + after + 0.001))


@pytest.mark.parametrize(
    ("function", "high", "low"),
    [
        (lambda a, b: a + b, ["smoothness"], ["nonlinearity", "interaction"]),
        (lambda a, b: np.abs(a) + np.abs(b), ["nonlinearity"], ["interaction"]),
        (lambda a, b: a * b + a, ["nonlinearity", "interaction", "smoothness"], []),
        (lambda a, b: 2.0 * (a > 0) * (b > 0), ["nonlinearity", "interaction"], ["smoothness"]),
    ],
    ids=["linear", "additive", "product", "step"],
)
def test_the_gains_tell_what_kind_of_function_the_target_is(function, high, low):
    random = np.random.default_rng(0)
    X = random.normal(size=(800, 8))
    values = measured(table_of(X, function(*X.T[:2]) + random.normal(size=800) / 5), "model")
    assert all(values[f"{name}_gain"] > 0.2 for name in high)
    assert all(values[f"{name}_gain"] < 0.05 for name in low)
    assert values["useful_feature_fraction"] == pytest.approx(2 / 8, abs=0.05)


def test_noise_earns_no_landmarker_anything_unless_it_is_scored_on_its_training_rows():
    random = np.random.default_rng(0)
    noise = table_of(random.normal(size=(100, 1100)), random.normal(size=100))
    found = measure_table(noise, folds=FOLDS)
    assert max(value for name, value in found.values.items() if name.endswith("_r2")) < 0.05
    assert sorted(found.absent) == ["linear_absolute_residual", "linear_squared_residual"]
    assert measured(noise, "landmarking", cross_validate=False)["boosted_trees_r2"] > 0.8


@pytest.mark.parametrize(("scale", "shift"), [(1e12, 0), (1e-200, 0), (1e200, 0), (0.37, -1e4)])
def test_only_the_two_deviations_follow_the_targets_units(scale, shift):
    table = drawn(decimals=1)
    before, after = measured(table), measured(replace(table, labels=table.labels * scale + shift))
    in_units = [each.name for each in MEASURES if each.in_target_units]
    assert in_units == ["target_standard_deviation", "target_absolute_deviation"]
    after |= {name: after[name] / scale for name in in_units}
    assert after == pytest.approx(before, abs=1e-5)


def test_the_order_units_and_codes_of_features_do_not_matter():
    table = drawn()
    X = table.features
    other = table_of(np.column_stack([3 - X[:, 3], X[:, 2::-1] * 1e12 + 1e12]), table.labels, [0])
    assert measured(other) == pytest.approx(measured(table), abs=1e-5)


def test_a_group_is_held_out_whole():
    # Each group's rows are alike, and say nothing of another group's.
    random, groups = np.random.default_rng(0), np.arange(300) // 15
    rows = random.normal(size=(20, 4))[groups], random.normal(size=20)[groups]
    apart, together = (measured(table_of(*rows, groups=it), "landmarking") for it in (None, groups))
    for name in ("nearest_neighbors_r2", "boosted_trees_r2", "kernel_r2"):
        assert together[name] < 0.3 < 0.9 < apart[name]


def test_a_large_table_is_sampled_but_for_the_target_itself(monkeypatch):
    monkeypatch.setattr(views, "REGRESSION_SAMPLE_ROWS", 100)
    monkeypatch.setattr(views, "REGRESSION_TRAINING_ROWS", 300)
    monkeypatch.setattr(regression_complexity, "SMOOTHNESS_ROWS", 50)
    table = drawn()
    found = measure_table(table)
    assert (found.sampled["linear_r2"], found.sampled["output_distribution"]) == (100, 50)
    assert not [name for name in found.sampled if name.startswith("target_")]
    assert found.values["target_standard_deviation"] == pytest.approx(table.labels.std())
    assert len(views.TableViews(table, views.Options()).folds) == 4


def test_the_rare_values_of_a_nominal_feature_count_as_one():
    codes = np.concatenate([np.arange(124) // 4, np.arange(31, 107)])
    y = np.random.default_rng(0).normal(size=200) + codes % 2
    many, merged = (table_of(it, y, [0]) for it in (codes, codes.clip(max=31)))
    names = "linear_r2,linear_squared_residual,max_target_information"
    assert measured(many, names) == pytest.approx(measured(merged, names))


@pytest.mark.parametrize(
    ("table", "measure", "reason"),
    [
        (table_of([1, 2, 3], [5, 5, 5]), "linear_r2", "target is constant"),
        (table_of([1], [5]), "target_skewness", "target is constant"),
        (table_of([(5, np.nan)] * 3, [1, 2, 3]), "kernel_r2", "no feature varies"),
        (table_of([0, 1, 0], [1, 2, 3], [0]), "max_rank_correlation", "no numeric feature"),
        (table_of(np.eye(3), [1, 2, 4]), "linear_squared_residual", "fits any target"),
        (table_of([1, 2, 3], [1, 2, 4], groups=np.zeros(3, int)), "linear_r2", "one group"),
        (table_of([1, 2, 3], [1, 2, 4], times=np.zeros(3, int)), "linear_r2", "earlier"),
        (table_of([1, 2, 3, 4], [1, 2, 4, 4], times=np.arange(4)), "linear_r2", "held out"),
    ],
)
def test_an_undefined_measure_is_absent_with_its_reason(table, measure, reason):
    found = measure_table(table)
    assert reason in found.absent[measure]
    assert np.isfinite(list(found.values.values())).all()
    assert sorted([*found.values, *found.absent]) == sorted(each.name for each in MEASURES)


@pytest.mark.parametrize("seed", range(24))
def test_tiny_awkward_tables_give_values_within_their_ranges(seed):
    random = np.random.default_rng(seed)
    rows, width = random.integers(2, 7), random.integers(1, 6)
    features = random.choice([0, 1, 2, np.nan], size=(rows, width))
    features[0] = 0
    nominal = np.flatnonzero(random.random(width) < 0.4).tolist()
    split = {
        it: random.integers(4, size=rows) for it in ("groups", "times") if random.random() < 0.3
    }
    values = measured(table_of(features, random.choice([0, 0, 1, 1e12], rows), nominal, **split))
    for measure in MEASURES:
        words = measure.range.replace("any number", "-1e300 or more").split()
        low, high = float(words[0]), float(words[2]) if words[1] == "to" else 1e300
        assert low - 1e-9 <= values.get(measure.name, low) <= high, measure.name
        assert type(values.get(measure.name)) in (int if measure.is_count else float, type(None))


def test_the_landmarkers_see_a_date_s_weekday():
    days = pd.date_range("2024-01-01", periods=400)
    target = 10.0 * (days.day_of_week >= 5) + np.random.default_rng(0).normal(size=400)
    numbers = table_of((days - pd.Timestamp("1899-12-30")).days, target)
    plain, dated = (measure_table(it).values for it in (numbers, replace(numbers, dates=(0,))))
    assert plain["linear_r2"] < 0.1
    assert dated["linear_r2"] == pytest.approx(1 - 1 / target.var(), abs=0.02)
    assert dated["n_features"] == 1
