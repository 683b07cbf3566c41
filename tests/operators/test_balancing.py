import numpy as np
import pytest
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score

from dmkb.operators import BalancedPriorClassifier

X, Y = make_classification(4000, 10, weights=[0.93], random_state=0)
TRAIN, TEST = slice(1000), slice(1000, None)


def predicted(labels):
    return BalancedPriorClassifier(LogisticRegression()).fit(X[TRAIN], labels).predict(X[TEST])


@pytest.mark.parametrize("mistyped", [1, 4])
def test_a_mistyped_label_takes_no_share_of_the_predictions(mistyped):
    labels = Y[TRAIN].copy()
    labels[np.flatnonzero(labels == 0)[:mistyped]] = 2
    assert np.mean(predicted(labels) == predicted(Y[TRAIN])) > 0.98


def test_the_rarer_of_two_classes_is_favoured_however_few_its_rows():
    rows = np.append(np.flatnonzero(Y[TRAIN] == 0), np.flatnonzero(Y[TRAIN] == 1)[:4])
    model = BalancedPriorClassifier(LogisticRegression()).fit(X[rows], Y[rows])
    by_threshold = model.estimator_.predict_proba(X[TEST])[:, 1] > 4 / len(rows)
    assert (model.predict(X[TEST]) == by_threshold).all()
    assert balanced_accuracy_score(Y[TEST], by_threshold) > 0.6
