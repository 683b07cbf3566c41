"""What a fitted estimator says of rows, in one form whatever methods it has."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from threading import RLock
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn import config_context
from sklearn.compose import TransformedTargetRegressor
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler
from sklearn.svm import SVC, NuSVC

from dmkb.experiments.inputs import Form
from dmkb.experiments.results import FoldPrediction, class_scores
from dmkb.operators.base import Classifier
from dmkb.validation.metrics import Predictions
from dmkb.values.arrays import Integers

# The filters of warnings, the global seed and the limits on threads belong to the whole process.
_GLOBALS = RLock()
# An ordinary target has at least this deviation, and its mean within so many of them of zero.
_LEAST_SPREAD, _MOST_OFFSET = 1e-5, 1e4


@dataclass(frozen=True, eq=False)
class FittedWorkflow:
    """A workflow's estimator, fitted on some of a table's rows."""

    estimator: Any
    form: Form
    # The table's codes of the classes that it saw, and knows by their positions here.
    classes: Integers | None

    def predict(self, rows: Any, class_count: int) -> Predictions:
        found = prediction(self.estimator, rows, self.classes)
        return Predictions(
            found.values, class_scores([found], class_count), found.are_probabilities
        )


def steadied(estimator: Any, target: NDArray[Any]) -> Any:
    """Give a regressor a tiny or far-off target in ordinary numbers. Any other stays as it is.

    Boosters hold a target in single precision, and trees make no split below a fixed variance.
    """
    spread = target.std() if target.dtype.kind == "f" else 0
    if spread and abs(target.mean()) > _MOST_OFFSET * spread:
        scaler = MinMaxScaler((1, 2))
    elif 0 < spread < _LEAST_SPREAD:
        scaler = MaxAbsScaler()  # It keeps zero where it is, as a logarithm needs.
    else:
        return estimator
    return TransformedTargetRegressor(estimator, transformer=scaler, check_inverse=False)


def prediction(estimator: Any, rows: Any, classes: Integers | None) -> FoldPrediction:
    """Predict rows by a classifier that knows `classes` by their positions, or by a regressor."""
    name, count = type(estimator).__name__, rows.shape[0]
    if classes is None:
        values = np.asarray(estimator.predict(protected(rows)), dtype=np.float64)
        if not np.isfinite(values).all():
            raise ValueError(f"{name} predicted values that are not numbers.")
        return FoldPrediction(values.reshape(count))
    last = estimator[-1] if isinstance(estimator, Pipeline) else estimator
    if isinstance(last, Classifier):  # It predicts its most probable class, so one call will do.
        probabilities = estimator.predict_proba(protected(rows))
        return FoldPrediction(classes[probabilities.argmax(axis=1)], classes, probabilities, True)
    columns = np.asarray(estimator.predict(protected(rows))).reshape(count)
    if not np.isin(columns, np.arange(len(classes))).all():
        raise ValueError(f"{name} predicted values that are not classes.")
    labels = classes[columns := columns.astype(np.int64)]
    if hasattr(estimator, "predict_proba"):
        return FoldPrediction(labels, classes, estimator.predict_proba(protected(rows)), True)
    if hasattr(estimator, "decision_function"):
        return FoldPrediction(
            labels, classes, _decision_values(estimator, protected(rows), columns)
        )
    return FoldPrediction(labels, classes)


def _decision_values(classifier: Any, rows: Any, predicted: Integers) -> Any:
    """Return `decision_function` with a column for each class, or None if it means otherwise.

    Its shape does not tell: three classes are also three pairs. `predicted` has each row's column.
    """
    last = _last_estimator(classifier)
    if isinstance(last, SVC | NuSVC):
        last.decision_function_shape = "ovr"  # It is read only here, and changes no prediction.
        return classifier.decision_function(rows)
    scores = np.asarray(classifier.decision_function(rows))
    if scores.ndim == 1:
        return scores
    if scores.ndim > 2 or scores.shape[1] <= predicted.max():
        return None
    is_highest = np.isclose(scores[np.arange(len(scores)), predicted], scores.max(axis=1))
    return scores if is_highest.all() else None


def _last_estimator(classifier: Any) -> Any:
    """Return the fitted part that a pipeline, search, stack or wrapper passes its calls to."""
    if isinstance(classifier, Pipeline):
        return _last_estimator(classifier[-1])
    for name in ("best_estimator_", "final_estimator_", "estimator_"):
        if hasattr(classifier, name):
            return _last_estimator(getattr(classifier, name))
    return classifier


def protected(rows: Any) -> Any:
    """Copy shared rows that cannot be made read-only: a frame or a sparse matrix."""
    return rows if isinstance(rows, np.ndarray) and not rows.flags.writeable else rows.copy()


@contextmanager
def quietly() -> Iterator[None]:
    # The builder has checked the parameters. A solver's complaints show in its score.
    with (
        _GLOBALS,
        warnings.catch_warnings(action="ignore"),
        config_context(skip_parameter_validation=True),
    ):
        yield


@contextmanager
def globally_seeded(seed: int) -> Iterator[None]:
    """Seed what has no `random_state` to set, such as the eigensolver of `Isomap`."""
    state = np.random.get_state()
    np.random.seed(seed)
    try:
        yield
    finally:
        np.random.set_state(state)
