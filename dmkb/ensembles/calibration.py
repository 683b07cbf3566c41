"""Probabilities that mean what they say, the decision that follows from them, and intervals."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from dmkb.values.arrays import Flags, Floats, Integers
from dmkb.values.task import BALANCED_ACCURACY, F1, Metric

# The share of new rows that a regression's interval is to hold.
COVERAGE = 0.9
# A forest's probability of 0 means less than one in so many.
_LEAST_PROBABILITY = 1e-4
# The weights, in rows, of the beliefs that probabilities need no scaling and no class an offset.
_SCALE_PRIOR, _OFFSET_PRIOR = 2.0, 4.0
# No calibration may turn a member's order of the rows into ties, or reverse it.
_SCALES = (0.02, 50.0)
_MOST_CELLS = 100_000
# A class of fewer rows must be told from the others, at the 1% level, before it is favoured.
_FEW_ROWS, _SIGNIFICANT = 10, 2.33
# Intervals follow the size of the prediction in up to so many steps, each of enough rows.
_MOST_LEVELS, _ROWS_A_LEVEL = 8, 250


@dataclass(frozen=True, eq=False)
class Scaling:
    """Temperature scaling, with an offset for each class. For two classes this is Platt's."""

    scale: float
    offsets: Floats
    of_probabilities: bool

    @classmethod
    def fit(cls, scores: Floats, labels: Integers, of_probabilities: bool = True) -> Scaling:
        """Learn from held-out scores, rows by classes."""
        step = -(-scores.size // _MOST_CELLS)
        logits, labels = _logits(scores[::step], of_probabilities), labels[::step]
        rows, classes = logits.shape
        # As Platt does, doubt one row, or classes that happen to be separated would be certain.
        targets = (np.eye(classes)[labels] * rows + 1 / classes) / (rows + 1)
        # Decision values have no natural scale, so nothing is believed of them.
        priors = np.array([_SCALE_PRIOR, *[_OFFSET_PRIOR] * classes])
        priors *= 1 if of_probabilities else 0.02
        start = np.array([1.0, *[0.0] * classes])

        def loss(values: Floats) -> tuple[float, Floats]:
            logs = log_softmax(values[0] * logits + values[1:], axis=1)
            errors, pull = np.exp(logs) - targets, priors * (values - start)
            slope = np.array([(errors * logits).sum(), *errors.sum(axis=0)]) + pull
            return (pull @ (values - start) / 2 - (targets * logs).sum()) / rows, slope / rows

        bounds = [_SCALES, *[(None, None)] * classes]
        found = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-6).x
        return cls(float(found[0]), found[1:], of_probabilities)

    def apply(self, scores: Floats) -> Floats:
        logits = _logits(scores, self.of_probabilities)
        return np.asarray(softmax(self.scale * logits + self.offsets, axis=1))


def _logits(scores: Floats, are_probabilities: bool) -> Floats:
    if are_probabilities:
        return np.log(scores + _LEAST_PROBABILITY)
    # A class that a fold never saw has the score minus infinity.
    lowest = np.where(np.isfinite(scores), scores, np.inf).min(axis=1, keepdims=True)
    return np.asarray(np.maximum(scores, lowest))


def decision_weights(probabilities: Floats, labels: Integers, metric: Metric) -> Floats:
    """Return the factors on calibrated probabilities whose largest product is best by the metric.

    >>> labels = np.repeat([0, 1], [30, 10])
    >>> decision_weights(np.full((40, 2), 0.5), labels, BALANCED_ACCURACY).round(2).tolist()
    [0.25, 0.75]
    """
    classes = probabilities.shape[1]
    sizes = np.maximum(np.bincount(labels, minlength=classes), 1)
    weights = np.ones(classes)
    if metric == BALANCED_ACCURACY:
        weights = 1 / sizes
    elif metric == F1:
        # The best threshold is half of the best F1 (Lipton, Elkan and Naryanaswamy, 2014). Taking
        # the F1 that the probabilities expect leaves nothing to the luck of the labels.
        found = np.cumsum(-np.sort(-probabilities, axis=0), axis=0)
        thresholds = (found / (found[-1] + np.arange(1, len(found) + 1)[:, None])).max(axis=0)
        if classes == 2:
            rare = int(sizes[1] <= sizes[0])
            thresholds[1 - rare] = 1 - thresholds[rare]
        weights = 1 / thresholds
    if (is_stray := _are_stray(probabilities, labels)).any() and not is_stray.all():
        weights[is_stray] = np.minimum(weights[is_stray], weights[~is_stray].max())
    return np.asarray(weights / weights.sum())


def _are_stray(probabilities: Floats, labels: Integers) -> Flags:
    """Mark the classes of a few rows that are not told from the others, such as a mistyped one.

    Weighed by its rarity, such a class would be predicted for a large share of all rows.
    """
    sizes = np.bincount(labels, minlength=probabilities.shape[1])
    is_stray = sizes < _FEW_ROWS
    for code in np.flatnonzero(is_stray & (sizes > 0)):
        column, is_own = probabilities[:, code], labels == code
        if not is_own.all():
            # This is Mann and Whitney's test.
            area = np.mean(column[is_own, None] > column[~is_own])
            is_stray[code] = (area - 0.5) * np.sqrt(12 * sizes[code]) < _SIGNIFICANT
    return np.asarray(is_stray)


@dataclass(frozen=True, eq=False)
class Intervals:
    """Conformal intervals, whose width follows the size of the prediction."""

    # Typical predictions, and for each the residuals at the two ends.
    levels: Floats
    ends: Floats
    # A target that was never negative is not expected to be.
    floor: float

    @classmethod
    def fit(cls, predictions: Floats, target: Floats) -> Intervals:
        """Learn from held-out predictions."""
        count = int(np.clip(len(target) // _ROWS_A_LEVEL, 1, _MOST_LEVELS))
        parts = np.array_split(np.argsort(predictions, kind="stable"), count)
        ends = []
        for part in parts:
            residuals = np.sort(target[part] - predictions[part])
            outside = max(int((len(part) + 1) * (1 - COVERAGE) / 2 + 1e-9), 1)
            ends.append((residuals[outside - 1], residuals[-outside]))
        levels = np.array([np.median(predictions[part]) for part in parts])
        return cls(levels, np.array(ends), 0.0 if target.min() >= 0 else -np.inf)

    def around(self, predictions: Floats) -> Floats:
        """Return each row's low and high end."""
        low, high = (predictions + np.interp(predictions, self.levels, it) for it in self.ends.T)
        low = np.minimum(np.maximum(low, self.floor), predictions)
        return np.column_stack([low, np.maximum(high, predictions)])
