"""An estimator with the reading of a table as its first step."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from dataclasses import fields, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, clone
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils import ClassifierTags, RegressorTags, Tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from dmkb.experiments.estimators import globally_seeded, steadied
from dmkb.experiments.inputs import form_for, rows_in
from dmkb.loaders.tables.grid import Grid
from dmkb.loaders.tables.reader import Rows
from dmkb.models.labels import label_order, own_labels, true_values
from dmkb.models.rows import new_rows, training_rows
from dmkb.models.unknown import averaged
from dmkb.validation.inner import respecting
from dmkb.values.arrays import Floats, Integers
from dmkb.values.errors import DmkbError
from dmkb.values.options import option
from dmkb.values.read_options import ReadOptions
from dmkb.values.task import REGRESSION
from dmkb.workflows.validity import task_of

# These choose rows for validation, and a model learns from all that it is given.
FOR_VALIDATION = ("max_rows", "sample_seed", "test")


def _estimator_has(method: str) -> Callable[[Model], bool]:
    return lambda model: hasattr(getattr(model, "estimator_", model.estimator), method)


class Model(BaseEstimator):  # type: ignore[misc]
    """A scikit-learn estimator that is fitted on, and predicts, rows as you have them.

    Fitting decides what each column holds, as when dmkb reads a dataset, and new rows are read by
    those decisions. Rows come as a file's path, a DataFrame, an array, a sparse matrix or a list.

    Args:
        estimator: A classifier or a regressor, which gets the rows as in dmkb's experiments.
        seed: Fixes the folds inside the estimator, and whatever it has no `random_state` for.
        **reading: The reading options, such as `target`, `ignore` and `groups`.

    Attributes:
        estimator_: The fitted estimator, whose classes are numbered from 0.
        classes_: A classifier's labels, sorted, as the columns of `predict_proba` are.
        feature_names_in_: The columns that new rows must have, if they had names.
        n_features_in_: Their number.

    >>> import pandas as pd
    >>> from sklearn.tree import DecisionTreeClassifier
    >>> rows = pd.DataFrame({"price": ["$5", "$6", "$1,250.00"], "sold": [True, True, False]})
    >>> model = Model(DecisionTreeClassifier(), target="sold").fit(rows)
    >>> model.predict(pd.DataFrame({"price": ["$900", "$7"]}))
    array([False,  True])
    """

    def __init__(self, estimator: Any, *, seed: int = 0, **reading: Any) -> None:
        self.estimator = estimator
        self.seed = seed
        self._reading = reading

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the parameters, with the reading options that were given."""
        return {**super().get_params(deep), **self._reading}

    def set_params(self, **params: Any) -> Self:
        """Set parameters, which may be any of the reading options."""
        reading = params.keys() & {field.name for field in fields(ReadOptions)}
        self._reading = self._reading | {name: params.pop(name) for name in sorted(reading)}
        super().set_params(**params)
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        if self._is_regressor:
            tags.estimator_type, tags.regressor_tags = "regressor", RegressorTags()
        else:
            tags.estimator_type, tags.classifier_tags = "classifier", ClassifierTags()
        inputs = tags.input_tags
        inputs.allow_nan = inputs.sparse = inputs.string = inputs.categorical = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "estimator_")

    @property
    def _is_regressor(self) -> bool:
        return task_of(self.estimator) == REGRESSION

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn from all the rows that have a target.

        Args:
            X: The rows, or the path of their file.
            y: The target's values, or its column's name. By default that column is `target`.
        """
        found, reader = training_rows(X, y, self._options())
        table = found.table
        estimator = respecting(clone(self.estimator), table.labels, table.split, self.seed)
        form, estimator = form_for(estimator, table), steadied(estimator, table.labels)
        # Its complaints, such as of a k above the number of features, were part of its score.
        with warnings.catch_warnings(action="ignore"), globally_seeded(self.seed):
            estimator.fit(rows_in(form, table), table.labels)
        self.estimator_, self._reader, self._form = estimator, reader, form
        self.n_features_in_ = len(reader.feature_names)
        for stale in ("feature_names_in_", "classes_"):
            self.__dict__.pop(stale, None)
        if reader.is_named:
            self.feature_names_in_ = np.array(reader.feature_names, dtype=object)
        self._class_names = table.class_names
        if table.class_names:
            self._labels = own_labels(found, X, y)
            self._order = label_order(self._labels)
            self.classes_ = self._labels[self._order]
        return self

    def _options(self) -> ReadOptions:
        options, task = ReadOptions.from_json(self._reading), task_of(self.estimator).name
        for name in options.to_json().keys() & FOR_VALIDATION:
            raise DmkbError(f"A model learns from all its rows, so it takes no {option(name)}.")
        if options.task not in (None, task):
            raise DmkbError(f"The estimator is for {task}, and not for {options.task}.")
        return replace(options, task=task)

    def predict(self, X: Any) -> NDArray[Any]:
        """Return each row's label, or its number in a regression.

        Args:
            X: The rows, or the path of their file. Columns are matched by name, if they have one.
        """
        rows = self._read(self._grid(X))
        return self._numbers(rows) if self._is_regressor else self._labels[self._codes(rows)]

    @available_if(_estimator_has("predict_proba"))  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Floats:
        """Return each row's probability of each class in `classes_`.

        Args:
            X: As for `predict`.
        """
        return self._output("predict_proba", self._read(self._grid(X)))[:, self._order]

    @available_if(_estimator_has("decision_function"))  # type: ignore[untyped-decorator]
    def decision_function(self, X: Any) -> Floats:
        """Return each row's score for each class in `classes_`, or for the second of two.

        Args:
            X: As for `predict`.
        """
        scores = self._output("decision_function", self._read(self._grid(X)))
        if scores.ndim == 1:
            return -scores if self._order[0] else scores
        return scores if self._scores_pairs else scores[:, self._order]

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Return the accuracy, or R² in a regression, on the rows that have a target.

        Args:
            X: As for `predict`.
            y: The target's values, or its column's name. By default it is the column it was.
            sample_weight: Each row's weight.
        """
        grid = self._grid(X)
        rows, truth = self._read(grid), true_values(self._reader, self._class_names, X, y, grid)
        if not (known := ~np.isnan(truth)).any():
            raise DmkbError("None of the rows has a target.")
        weights = None if sample_weight is None else np.asarray(sample_weight)[known]
        if self._is_regressor:
            return float(r2_score(truth[known], self._numbers(rows)[known], sample_weight=weights))
        return float(accuracy_score(truth[known], self._codes(rows)[known], sample_weight=weights))

    def _grid(self, X: Any) -> Grid:
        check_is_fitted(self)
        return new_rows(self._reader, X)

    def _read(self, grid: Grid) -> Rows:
        return self._reader.read_checked(grid)

    def _call(self, method: str, features: Floats) -> Any:
        given = rows_in(self._form, self._reader.table_of(features))
        with warnings.catch_warnings(action="ignore"):
            return getattr(self.estimator_, method)(given)

    def _output(self, method: str, rows: Rows) -> Floats:
        return averaged(lambda features: self._call(method, features), rows, self._reader.counts)

    def _numbers(self, rows: Rows) -> Floats:
        return self._output("predict", rows).reshape(len(rows.features))

    def _codes(self, rows: Rows) -> Integers:
        """Where an unseen name leaves several classes open, take the one that scores highest."""

        def vote(features: Floats) -> Any:
            codes = np.reshape(self._call("predict", features), (len(features), 1))
            return codes == np.arange(len(self._labels))

        scores = votes = averaged(vote, rows, self._reader.counts)
        if (np.count_nonzero(votes, axis=1) > 1).any():
            if hasattr(self, "predict_proba"):
                scores = self._output("predict_proba", rows)
            elif hasattr(self, "decision_function") and not self._scores_pairs:
                scores = self._output("decision_function", rows)
                scores = np.column_stack([-scores, scores]) if scores.ndim == 1 else scores
        return np.asarray(np.where(votes > 0, scores, -np.inf).argmax(axis=1))

    @property
    def _scores_pairs(self) -> bool:
        """Whether `decision_function` has a column for each pair of classes, as an SVM's may."""
        parameters = self.estimator_.get_params().items()
        is_set = any(key.endswith("function_shape") and it == "ovo" for key, it in parameters)
        return is_set and len(self._labels) > 2
