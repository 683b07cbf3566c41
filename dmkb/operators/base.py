"""What the operators share: how they read features and labels, and check their parameters."""

from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import Tags, check_array, check_consistent_length, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from dmkb.operators.columns import Categories, encode_frame, find_categories
from dmkb.values.arrays import Floats, Integers
from dmkb.values.folds import stratified_folds


class Operator(BaseEstimator):  # type: ignore[misc]
    """An estimator that takes missing values, and nominal columns in a DataFrame."""

    categories_: Categories
    n_features_in_: int

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _validate_params(self) -> None:
        """Raise ValueError for a bad parameter. It needs no data, and every fit begins with it."""

    def _learn_features(self, X: Any) -> Floats:
        """Note the columns of training rows, and return their values, which may be X itself."""
        self._validate_params()
        if isinstance(X, pd.DataFrame):
            validate_data(self, X, skip_check_array=True)
            self.categories_ = find_categories(X)
            return _checked(encode_frame(X, self.categories_))
        self.categories_ = {}
        if _is_plain(X) and not hasattr(self, "feature_names_in_"):
            self.n_features_in_ = X.shape[1]
            return _checked(X)
        return self._validated(X, reset=True)

    def _read_features(self, X: Any) -> Floats:
        """Return the values of rows with the training rows' columns, which may be X itself."""
        self._check_fitted()
        if isinstance(X, pd.DataFrame) or self.categories_:
            validate_data(self, X, skip_check_array=True, reset=False)
            return _checked(encode_frame(pd.DataFrame(X), self.categories_))
        same_width = _is_plain(X) and X.shape[1] == self.n_features_in_
        if same_width and not hasattr(self, "feature_names_in_"):
            return _checked(X)
        return self._validated(X, reset=False)

    def _learn_examples(self, X: Any, y: Any) -> tuple[Floats, Integers, NDArray[Any]]:
        """Return the training rows' values, their classes as codes, and the classes."""
        self._check_given(y)
        values = self._learn_features(X)
        if not (type(y) is np.ndarray and y.shape == (len(values),) and y.dtype.kind in "biu"):
            y = _validated_labels(y, values)
        classes, labels = np.unique(y, return_inverse=True)
        return values, labels, classes

    def _learn_numbers(self, X: Any, y: Any) -> tuple[Floats, Floats]:
        """Return the training rows' values, and their numeric target."""
        self._check_given(y)
        values = self._learn_features(X)
        target = check_array(y, ensure_2d=False, dtype=np.float64, input_name="y")
        check_consistent_length(values, target)
        return values, column_or_1d(target, warn=True)

    def _check_given(self, y: Any) -> None:
        if y is None:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None."
            )

    def _validated(self, X: Any, reset: bool) -> Floats:
        values = validate_data(self, X, reset=reset, ensure_all_finite="allow-nan")
        return np.asarray(values, dtype=np.float64)

    def _check_fitted(self) -> None:
        if not hasattr(self, "categories_"):
            check_is_fitted(self, "categories_")


class Classifier(ClassifierMixin, Operator):  # type: ignore[misc]
    """A classifier that predicts its most probable class, and the first of equals."""

    classes_: NDArray[Any]

    def predict_proba(self, X: Any) -> Floats:
        """Return each row's probability of each class in `classes_`."""
        return self._probabilities(self._read_features(X))

    def predict(self, X: Any) -> NDArray[Any]:
        """Return each row's class."""
        most_probable = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[most_probable])

    def _probabilities(self, values: Floats) -> Floats:
        raise NotImplementedError


class Regressor(RegressorMixin, Operator):  # type: ignore[misc]
    """A regressor of one numeric target."""

    def predict(self, X: Any) -> Floats:
        """Return each row's predicted number."""
        return self._predictions(self._read_features(X))

    def _predictions(self, values: Floats) -> Floats:
        raise NotImplementedError


def check_count(name: str, value: object, least: int = 1) -> None:
    """Refuse a parameter that is not a whole number of at least `least`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise ValueError(f"{name} must be a whole number of at least {least}, not {value!r}.")


def check_splitting(cv: object) -> None:
    """Refuse a `cv` that is neither a number of folds nor a scikit-learn splitter."""
    if not hasattr(cv, "get_n_splits"):
        check_count("cv", cv, least=2)


def splits(cv: Any, labels: NDArray[Any], random: Any) -> list[tuple[Integers, Integers]]:
    """Return the training and the held-out rows of each fold of a `cv` parameter.

    A number stands for so many stratified folds, which `random` shuffles. Labels that are floats
    are a numeric target, whose strata are runs of neighbouring values.
    """
    if hasattr(cv, "get_n_splits"):
        return list(cv.split(np.empty((len(labels), 0)), labels))
    order = random.permutation(len(labels))
    if labels.dtype.kind == "f":
        ranked = order[np.argsort(labels[order], kind="stable")]
        labels = np.argsort(ranked) // cv
        order = random.permutation(len(labels))
    folds = stratified_folds(labels, cv, order)
    return [
        (np.flatnonzero(folds != fold), np.flatnonzero(folds == fold))
        for fold in range(folds.max() + 1)
    ]


def holdouts(
    cv: Any, labels: NDArray[Any], count: int, random_state: Any
) -> list[tuple[Integers, Integers]]:
    """Return up to `count` splits for stopping early, in each of which every class trains.

    A table too small to hold anything out gives none.

    >>> [held.tolist() for _, held in holdouts(3, np.array([0, 0, 1]), 3, 0)]
    [[1], [0]]
    """
    usable = []
    for train, held in splits(cv, labels, check_random_state(random_state)):
        if labels.dtype.kind != "f":
            # Forward in time, a class may also come only after the rows that are held out.
            is_known = np.isin(labels, labels[train])
            train, held = np.union1d(train, np.flatnonzero(~is_known)), held[is_known[held]]
        if len(train) and len(held):
            usable.append((train, held))
    return usable[:count]


def check_positive(name: str, value: object, up_to: float) -> None:
    """Refuse a parameter that is not a number above 0 and at most `up_to`."""
    if not is_within(value, 0, up_to):
        raise ValueError(f"{name} must be a number above 0 and at most {up_to:,}, not {value!r}.")


def is_within(value: object, above: float, up_to: float) -> bool:
    """Return whether a parameter is a number above one bound and at most another."""
    return isinstance(value, Real) and not isinstance(value, bool) and above < float(value) <= up_to


def _is_plain(X: Any) -> bool:
    """Return whether X needs no conversion. Checking costs more than many a fit here."""
    return type(X) is np.ndarray and X.ndim == 2 and X.dtype == np.float64 and X.size > 0


def _checked(values: Floats) -> Floats:
    if values.size == 0:
        raise ValueError(f"X has shape {values.shape}; at least one row and column are needed.")
    if np.isinf(values).any():
        raise ValueError("Input X contains infinity; use NaN for a missing value.")
    return values


def _validated_labels(y: Any, values: Floats) -> NDArray[Any]:
    labels: NDArray[Any] = column_or_1d(y, warn=True)
    check_consistent_length(values, labels)
    if pd.isna(labels).any() or (labels.dtype.kind == "f" and np.isinf(labels).any()):
        raise ValueError("Input y contains NaN or infinity; every row needs a class.")
    check_classification_targets(labels)
    return labels
