"""Weighs workflows by their held-out predictions: ensemble selection (Caruana and others, 2004)."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dmkb.ensembles.calibration import Scaling, decision_weights
from dmkb.validation.folds import make_folds
from dmkb.validation.metrics import HeldOut, Predictions
from dmkb.values.arrays import Floats, Integers
from dmkb.values.table import Split
from dmkb.values.task import MAE, REGRESSION, Metric

_ROUNDS = 25
# On few rows the best weights are much a matter of luck, so those of resamples are averaged.
_MOST_RESAMPLES, _RESAMPLED_ROWS = 12, 6_000
_MOST_ROWS = 30_000
# How the members did on similar datasets counts as much as so many held-out rows.
_PRIOR_ROWS = 100
# A lighter member would cost its full time at every prediction, and change little.
_LEAST_WEIGHT = 0.03
_PARTS = 5


@dataclass(frozen=True, eq=False)
class Blend:
    """How the members' outputs become the ensemble's. An output is probabilities, or numbers."""

    weights: Floats
    # For classes. A mixture is less sure than it could be, so it is calibrated in its turn.
    scaling: Scaling | None = None
    decision: Floats | None = None

    @classmethod
    def fit(
        cls,
        outputs: Sequence[Floats],
        labels: NDArray[Any],
        metric: Metric,
        is_single: bool,
        prior: Floats | None = None,
    ) -> Blend:
        """Learn from held-out outputs. With `is_single`, one member gets all the weight.

        `prior` has the mean products of the members' residuals on similar datasets.
        """
        weights = _weights(outputs, labels, metric, is_single, prior)
        if metric in REGRESSION.metrics:
            return cls(weights)
        mixed = cls(weights).output(outputs)
        scaling = Scaling.fit(mixed, labels)
        return cls(weights, scaling, decision_weights(scaling.apply(mixed), labels, metric))

    def output(self, outputs: Sequence[Floats]) -> Floats:
        pairs = zip(self.weights, outputs, strict=True)
        mixed = np.asarray(sum(weight * output for weight, output in pairs if weight))
        return self.scaling.apply(mixed) if self.scaling else mixed

    def predictions(self, output: Floats) -> Predictions:
        if self.decision is None:
            return Predictions(output)
        return Predictions((output * self.decision).argmax(axis=1), output, True)


def cross_fitted(
    outputs: Sequence[Floats],
    held: HeldOut,
    groups: Integers | None,
    metric: Metric,
    is_single: bool,
    prior: Floats | None = None,
) -> Predictions:
    """Predict each held-out row by a blend that was chosen without it or its group."""
    parts = held.folds * _PARTS // max(held.folds.max() + 1, _PARTS)
    if parts.max() < 2:
        units = len(parts if groups is None else np.unique(groups))
        parts = make_folds(held.labels, Split(groups), _PARTS, 0).of_row if units > 1 else parts
    values, scores = np.empty_like(held.labels), np.empty_like(outputs[0])
    for part in np.unique(parts):
        rows = parts == part
        others = rows if rows.all() else ~rows
        own = [it[others] for it in outputs]
        blend = Blend.fit(own, held.labels[others], metric, is_single, prior)
        scores[rows] = blend.output([it[rows] for it in outputs])
        values[rows] = blend.predictions(scores[rows]).values
    return Predictions(values) if scores.ndim == 1 else Predictions(values, scores, True)


def _weights(
    outputs: Sequence[Floats],
    labels: NDArray[Any],
    metric: Metric,
    is_single: bool,
    prior: Floats | None,
) -> Floats:
    """Classes are judged by log loss whatever the metric, since counts of errors are noisier."""
    rows = np.arange(0, len(labels), -(-len(labels) // _MOST_ROWS))
    loss: Callable[[Floats], Floats]
    if metric in REGRESSION.metrics:
        terms = np.array([it[rows] - labels[rows] for it in outputs])
        loss = np.abs if metric == MAE else np.square
    else:
        terms = np.array([it[rows, labels[rows]] for it in outputs]) + 1e-12
        loss = _negative_log
    if is_single:
        return np.asarray(np.eye(len(terms))[loss(terms).sum(axis=1).argmin()])
    count, random = min(_RESAMPLED_ROWS // len(rows), _MOST_RESAMPLES), np.random.default_rng(0)
    draws = [np.ones(len(rows)), *random.exponential(size=(count, len(rows)))]
    if prior is not None:
        # No prior row costs more than the best loss here, so a plainly best member stays so.
        prior = _PRIOR_ROWS * loss(terms).mean(axis=1).min() * prior / prior.max()
    weights = np.mean([greedy_weights(terms, loss, it, prior) for it in draws], axis=0)
    weights[weights < min(_LEAST_WEIGHT, weights.max())] = 0
    return np.asarray(weights / weights.sum())


def greedy_weights(
    terms: Floats, loss: Callable[[Floats], Floats], counts: Floats, prior: Floats | None = None
) -> Floats:
    """Add the member that lowers the loss most, again and again, and keep the best round.

    Args:
        terms: Members by rows. An ensemble's are the weighted mean of its members'.
        loss: Gives each term's loss.
        counts: How much each row counts.
        prior: Members by members. The weights w add w·prior·w to the loss.

    >>> greedy_weights(np.array([[1.0], [-3.0], [9.0]]), np.square, np.ones(1)).tolist()
    [0.75, 0.25, 0.0]
    """
    total, losses = np.zeros(terms.shape[1]), []
    chosen: list[int] = []
    for size in range(1, _ROUNDS + 1):
        added = loss((total + terms) / size) @ counts
        if prior is not None:
            weights = (np.bincount(chosen, minlength=len(terms)) + np.eye(len(terms))) / size
            added += (weights @ prior * weights).sum(axis=1)
        chosen.append(int(added.argmin()))
        losses.append(added.min())
        total += terms[chosen[-1]]
    best = chosen[: int(np.argmin(losses)) + 1]
    return np.bincount(best, minlength=len(terms)) / len(best)


def _negative_log(probabilities: Floats) -> Floats:
    return -np.log(probabilities)
