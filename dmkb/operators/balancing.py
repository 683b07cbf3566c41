"""Decisions that treat every class as equally common."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin, MetaEstimatorMixin, clone
from sklearn.utils.validation import check_is_fitted

from dmkb.operators.wrapping import EstimatorWrapper
from dmkb.values.arrays import Floats, Integers

# Weighed by its rarity, a class of fewer rows would take a large share of all predictions.
_FEW_ROWS = 5


class BalancedPriorClassifier(ClassifierMixin, MetaEstimatorMixin, EstimatorWrapper):  # type: ignore[misc]
    """Divide a classifier's probabilities by the classes' shares of the training rows.

    If the probabilities are right, its decisions have the highest balanced accuracy. For two
    classes it moves the threshold from one half to the share of the class. Beside two larger
    classes, one of under five rows may be a mistyped label, and counts as the smallest of those.

    `estimator` is a classifier with `predict_proba`.

    >>> from sklearn.dummy import DummyClassifier
    >>> model = BalancedPriorClassifier(DummyClassifier()).fit([[0]] * 4, ["a", "a", "a", "b"])
    >>> model.predict_proba([[0]]).tolist()
    [[0.5, 0.5]]
    """

    def fit(self, X: Any, y: Any) -> Self:
        """Fit the classifier, and count the classes."""
        self.estimator_ = clone(self.estimator).fit(X, y)
        self.classes_, self.class_sizes_ = np.unique(np.asarray(y), return_counts=True)
        return self

    def predict_proba(self, X: Any) -> Floats:
        """Return the probabilities that would hold if the classes were equally common."""
        check_is_fitted(self)
        return balanced(self.estimator_.predict_proba(X), self.class_sizes_)

    def predict(self, X: Any) -> NDArray[Any]:
        """Return each row's class."""
        most_probable = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[most_probable])


def balanced(probabilities: Floats, class_sizes: Integers) -> Floats:
    larger = class_sizes[class_sizes >= _FEW_ROWS]
    odds = probabilities / (class_sizes.clip(min=larger.min()) if len(larger) > 1 else class_sizes)
    return np.asarray(odds / odds.sum(axis=1, keepdims=True))
