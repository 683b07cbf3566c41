"""`dmkb fit` as scikit-learn estimators."""

from __future__ import annotations

import os
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, is_classifier
from sklearn.utils import Tags, check_array, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from dmkb.services.fitting.job import fit
from dmkb.services.fitting.request import Request
from dmkb.services.fitting.stores import visiting
from dmkb.values.arrays import Floats
from dmkb.values.errors import DmkbError, warn
from dmkb.values.limits import DEFAULT_FIT_SECONDS
from dmkb.values.progress import unwatched
from dmkb.values.read_options import ReadOptions
from dmkb.values.selection import Names, listed
from dmkb.values.task import CLASSIFICATION, REGRESSION


class InputError(DmkbError, ValueError):
    """dmkb's own error, of the type that scikit-learn's users catch."""


class _Auto(BaseEstimator):  # type: ignore[misc]
    def __init__(
        self,
        seconds: float = DEFAULT_FIT_SECONDS,
        *,
        metric: str | None = None,
        store: str | os.PathLike[str] | None = None,
        random_state: Any = 0,
        with_classes: Names = None,
        without_classes: Names = None,
        tries: int | None = None,
        jobs: int | None = None,
        allow: Iterable[str] | str = (),
        leave_out: Names = None,
        reading: dict[str, Any] | None = None,
    ) -> None:
        self.seconds = seconds
        self.metric = metric
        self.store = store
        self.random_state = random_state
        self.with_classes = with_classes
        self.without_classes = without_classes
        self.tries = tries
        self.jobs = jobs
        self.allow = allow
        self.leave_out = leave_out
        self.reading = reading

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        inputs = tags.input_tags
        inputs.allow_nan = inputs.sparse = inputs.string = True
        return tags

    def fit(self, X: Any, y: Any) -> Self:
        """Fit the best ensemble that the time allows to the rows `X` and their target `y`."""
        started = time.monotonic()
        task = CLASSIFICATION if is_classifier(self) else REGRESSION
        X, y = self._rows(X, reset=True), self._target(y)
        is_seed = isinstance(self.random_state, int | np.integer)
        seed = (
            self.random_state if is_seed else check_random_state(self.random_state).randint(2**31)
        )
        with _as_value_errors():
            request = Request(
                self.seconds,
                self.metric,
                with_classes=listed(self.with_classes),
                without_classes=listed(self.without_classes),
                tries=self.tries,
                jobs=self.jobs,
                allow=self.allow,
                leave_out=listed(self.leave_out),
                seed=seed,
                records=False,
            )
            options = ReadOptions.from_json({**(self.reading or {}), "task": task.name})
            if not (self.reading or isinstance(X, pd.DataFrame)):
                # Whoever makes an array has chosen its features.
                options = replace(options, keep=tuple(map(str, range(X.shape[1]))))
            visit = visiting(self.store)
            self.report_ = fit(visit, X, y, None, options, request, unwatched, started)
        for note in self.report_._identifier_notes:
            warn(note)
        if task == CLASSIFICATION:
            self.classes_ = self.report_.model.classes_
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        """Return the label that is best by the metric, or the number, for each row of `X`."""
        return self._ask("predict", X)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to the file at `path`, for `dmkb.load_model` and `dmkb predict`."""
        check_is_fitted(self, "report_")
        self.report_.model.save(path)

    def _ask(self, method: str, X: Any) -> NDArray[Any]:
        check_is_fitted(self, "report_")
        with _as_value_errors():
            return np.asarray(getattr(self.report_.model, method)(self._rows(X, reset=False)))

    def _rows(self, X: Any, reset: bool) -> Any:
        """Check an array as scikit-learn does. The reader matches a frame's columns by name."""
        if isinstance(X, pd.DataFrame):
            return validate_data(self, X, skip_check_array=True) if reset else X
        if not reset and hasattr(self, "feature_names_in_") and isinstance(X, str | os.PathLike):
            return X
        checks = {"accept_sparse": "csr", "dtype": None, "ensure_all_finite": False}
        return validate_data(self, X, reset=reset, ensure_min_samples=1 + reset, **checks)

    def _target(self, y: Any) -> Any:
        if y is None:
            name = type(self).__name__
            raise ValueError(f"{name} requires y to be passed, but the target y is None.")
        if isinstance(y, pd.Series):
            return y
        y = column_or_1d(y, warn=True)
        check_array(y, ensure_2d=False, dtype=None, input_name="y")
        if is_classifier(self) and y.dtype.kind == "f":
            check_classification_targets(y)
        return y


class AutoClassifier(ClassifierMixin, _Auto):  # type: ignore[misc]
    """Fits an ensemble of the workflows that the store's experiments speak for, as `dmkb fit` does.

    It only reads the store, so cross-validating it learns nothing from its own earlier folds.

    Args:
        seconds: How long `fit` may take, on the clock.
        metric: What `predict` is to be best by; by default accuracy, or balanced accuracy where
            one class dominates.
        store: A folder or a URL; by default `DMKB_STORE`, or else the user's own store.
        random_state: Seeds the folds and the learners.
        with_classes: Only workflows with an algorithm of each of these ontology classes.
        without_classes: No workflow with an algorithm of any of these.
        tries: Tries at most so many workflows, and the same ones whenever the time allows.
        jobs: The number of worker processes; by default one a core.
        allow: The packages besides scikit-learn whose estimators may run.
        leave_out: Learns nothing from the experiments on these datasets or studies.
        reading: The reading options, such as `{"groups": "patient"}`.

    Attributes:
        report_: What `KnowledgeGraph.fit` returns: the estimate, the members and the leaderboard.
        classes_: The labels, sorted, as the columns of `predict_proba` are.
    """

    def predict_proba(self, X: Any) -> Floats:
        """Return the calibrated probability of each class in `classes_`, for each row of `X`."""
        return self._ask("predict_proba", X)


class AutoRegressor(RegressorMixin, _Auto):  # type: ignore[misc]
    """`AutoClassifier` for a numeric target, with the same parameters.

    Those are `seconds`, `metric` (by default RMSE), `store`, `random_state`, `with_classes`,
    `without_classes`, `tries`, `jobs`, `allow`, `leave_out` and `reading`.
    """

    def predict_interval(self, X: Any) -> Floats:
        """Return the low and the high end of a 90% interval, for each row of `X`."""
        return self._ask("predict_interval", X)


@contextmanager
def _as_value_errors() -> Iterator[None]:
    try:
        yield
    except DmkbError as error:
        raise InputError(str(error)) from None
