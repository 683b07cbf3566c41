"""Computes the measures that were asked for, and records how."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import asdict, replace

import numpy as np

from dmkb.measures import (
    complexity,
    information,
    landmarking,
    model,
    regression_complexity,
    regression_landmarking,
    simple,
    statistical,
    target,
)
from dmkb.measures.catalog import choose
from dmkb.measures.views import Options, Outcome, Outcomes, TableViews, Undefined
from dmkb.values.dataset import Characteristics
from dmkb.values.table import Table
from dmkb.values.version import software_versions

# Each function, with the names of the measures that it computes together.
Functions = dict[Callable[[TableViews], Outcomes], str]

ON_ALL_ROWS: Functions = {
    simple.size: "n_instances n_features points_per_dimension",
    simple.classes: "n_classes majority_class_fraction minority_class_fraction class_entropy",
    simple.composition: """n_numeric_features n_nominal_features nominal_feature_fraction
        binary_feature_fraction constant_feature_fraction missing_value_fraction
        incomplete_instance_fraction""",
    statistical.shape: "mean_absolute_skewness mean_kurtosis",
    statistical.outliers: "outlier_measure outlier_feature_fraction",
    statistical.relevance: """mean_explained_variance max_explained_variance
        informative_feature_fraction""",
    information.information: """normalized_class_entropy mean_feature_entropy mean_joint_entropy
        mean_mutual_information max_mutual_information equivalent_features noise_signal_ratio""",
    complexity.overlap: """max_fisher_ratio overlap_volume overlap_volume_per_feature
        mean_feature_overlap max_feature_efficiency""",
    target.spread: """target_distinct_fraction target_mode_fraction target_is_positive
        target_standard_deviation target_absolute_deviation""",
    target.shape: "target_skewness target_kurtosis target_outlier_fraction",
}
_LANDMARKERS: Functions = {
    landmarking.naive_bayes: "naive_bayes_accuracy",
    landmarking.linear_discriminant: "linear_discriminant_accuracy",
    landmarking.nearest_neighbor: "nearest_neighbor_accuracy",
    landmarking.decision_nodes: """best_node_accuracy random_node_accuracy worst_node_accuracy
        average_node_accuracy""",
    regression_landmarking.nearest_neighbors: "nearest_neighbors_r2",
    regression_landmarking.fitted_models: """linear_r2 additive_r2 kernel_r2 best_node_r2
        boosted_trees_r2 nonlinearity_gain interaction_gain smoothness_gain
        useful_feature_fraction""",
}
ON_THE_SAMPLE: Functions = {
    statistical.correlation: """mean_absolute_correlation first_component_variance
        effective_dimension main_component_fraction""",
    statistical.discriminants: """first_canonical_correlation second_canonical_correlation
        first_discriminant_fraction wilks_lambda""",
    statistical.covariance_homogeneity: "sd_ratio",
    complexity.linear_separability: "linear_error_distance linear_error linear_nonlinearity",
    complexity.neighborhood: """boundary_fraction intra_inter_ratio nearest_neighbor_error
        adherence_fraction""",
    complexity.neighbor_nonlinearity: "nearest_neighbor_nonlinearity",
    model.tree_shape: """tree_nodes tree_leaves tree_leaves_per_instance tree_height tree_width
        tree_shortest_branch tree_mean_branch tree_branch_deviation tree_largest_leaf_fraction
        tree_used_feature_fraction tree_max_feature_uses""",
    target.information: "mean_target_information max_target_information",
    regression_complexity.rank_correlation: "max_rank_correlation mean_rank_correlation",
    regression_complexity.linearity: "linear_absolute_residual linear_squared_residual",
    regression_complexity.smoothness: """output_distribution input_distribution
        nearest_neighbor_squared_error""",
    **_LANDMARKERS,
}


def measure_table(
    table: Table,
    measures: str | Iterable[str] = "all",
    *,
    seed: int = 0,
    folds: int = 10,
    cross_validate: bool = True,
    normalize: bool = True,
) -> Characteristics:
    """Compute the named sets and measures of the table's task, in the ontology's order.

    `seed` decides every draw. `folds`, `cross_validate` and `normalize` concern the landmarkers.
    """
    names = [measure.name for measure in choose(measures, table.task)]
    # Measures guide the choice of a workflow, which the rows that judge it must not do.
    views = TableViews(table.without_test_rows(), Options(seed, folds, cross_validate, normalize))
    # Workflows read the calendar in a date, so the landmarkers that foretell their scores do too.
    dated = replace(views, table=views.table.with_calendar()) if table.dates else views
    outcomes: dict[str, Outcome] = {}
    for compute, computed in (ON_ALL_ROWS | ON_THE_SAMPLE).items():
        if not set(names).isdisjoint(computed.split()):
            try:
                outcomes |= compute(dated if compute in _LANDMARKERS else views)
            except Undefined as reason:
                outcomes |= dict.fromkeys(computed.split(), reason)
    values, absent = {}, {}
    for name in names:
        if isinstance(outcome := outcomes[name], Undefined):
            absent[name] = str(outcome)
        else:
            values[name] = np.asarray(outcome).item()
    settings = asdict(views.options) | {
        "most_overlap_class_pairs": complexity.OVERLAP_PAIRS,
        "most_linear_class_pairs": complexity.LINEAR_PAIRS,
        "wide_feature_pairs": statistical.FEATURE_PAIRS,
        "software": software_versions(),
    }
    return Characteristics(values, absent, _sampled(views, values), settings=settings)


def _sampled(views: TableViews, measured: Collection[str]) -> dict[str, int]:
    """Return the rows behind each measure that did not read them all."""
    read: dict[str, int] = {}
    for compute, computed in ON_THE_SAMPLE.items():
        is_smoothness = compute is regression_complexity.smoothness
        most = regression_complexity.SMOOTHNESS_ROWS if is_smoothness else None
        read |= {it: len(views.sample_rows[:most]) for it in computed.split() if it in measured}
    return {name: rows for name, rows in read.items() if rows < views.whole.n_rows}
