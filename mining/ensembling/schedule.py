"""Chooses the workflow that should improve the ensemble most for its time.

Each known dataset is a scenario of how the workflows will combine on the new one, as in TabRepo
(Salinas and Erickson, 2024). At first, those of a similar size count most. Every try is then a
landmarker: the scenarios in which the tried workflows compare as they do here gain weight.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from dmkb.mining.ensembling.products import additions, best_weights, usual_products
from dmkb.mining.recommender.outlines import Outlines
from dmkb.values.arrays import Flags, Floats

# Two datasets are one unit apart when their sizes differ by these, in logarithms or shares.
_ROWS_SCALE, _FEATURES_SCALE, _CLASSES_SCALE, _NOMINAL_SCALE = 1.5, 1.5, 1.0, 0.7
# The same for the root of the least error, and of how far a workflow is behind the best.
_LEVEL_SCALE, _LAG_SCALE = 0.3, 0.2
# Errors below this share of a constant's count as alike.
_LEAST_ERROR = 1e-3
# A scenario that has none of the tried workflows keeps this much of its weight.
_LEAST_OVERLAP = 0.3
# A workflow's prior gain weighs as much as this share of all scenarios.
_PRIOR_WEIGHT = 0.1
# Often adding something counts for more than one large gain.
_GAIN_POWER = 0.5
# A try is charged this share of the time left besides its own, for what its models cost later.
_OVERHEAD = 0.01


@dataclass(frozen=True, eq=False)
class Choice:
    column: int
    # The share of the ensemble's error that it is expected to remove.
    gain: float
    # The scenario that speaks for it most, if any does.
    witness: int | None


@dataclass(frozen=True, eq=False)
class Schedule:
    # Datasets by workflows by workflows, with NaN for a workflow that did not run there.
    products: Floats
    # How much each dataset counts before anything was tried.
    similarity: Floats
    # For each workflow, the gain to expect where no dataset speaks of it.
    priors: Floats

    def choose(
        self,
        begun: Sequence[int],
        errors: Mapping[int, float],
        among: Flags,
        costs: Floats,
    ) -> Choice | None:
        """Choose the next workflow, unless none fits in the time.

        Args:
            begun: The workflows that have run or are running, and so may be in the ensemble.
            errors: The errors of those that have run.
            among: Those that may be chosen.
            costs: Each workflow's time, as a share of the time that is left.
        """
        if not (fitting := among & (costs <= 1)).any():
            return None
        expected, support = self._expected(begun, errors)
        best = int(np.where(fitting, expected / (costs + _OVERHEAD), -1).argmax())
        witness = int(support[:, best].argmax()) if support[:, best].any() else None
        return Choice(best, float(expected[best]), witness)

    def first_gains(self) -> Floats:
        """Return what each workflow is expected to gain, alone, over a middling one."""
        return self._expected([], {})[0]

    def products_among(self, members: Sequence[int], errors: Mapping[int, float]) -> Floats | None:
        """Return the products to expect of some workflows' residuals, if any scenario has one.

        `errors` are as in `choose`. Where a workflow did not run, it counts as a middling one.
        """
        weights, known = self._weights(errors, members), self._errors[:, members]
        total = np.zeros((len(members), len(members)))
        for at in np.flatnonzero(np.isfinite(known).any(axis=1)):
            guessed = usual_products(np.nan_to_num(known[at], nan=np.nanmedian(known[at])))
            own = self.products[at][np.ix_(members, members)]
            own = np.where(np.isnan(own), guessed, own) + _LEAST_ERROR
            # One dataset on which a workflow ran wild must not bar it, so none trails a constant.
            excess = np.sqrt(np.maximum(own.diagonal(), 1))
            total += weights[at] * own / np.outer(excess, excess)
        return total if total.any() else None

    def _expected(self, begun: Sequence[int], errors: Mapping[int, float]) -> tuple[Floats, Floats]:
        """Return each workflow's gain, and what each scenario adds to it."""
        weights, gains = self._weights(errors, begun), self._gains(begun) ** _GAIN_POWER
        support = weights[:, None] * np.nan_to_num(gains)
        total = support.sum(axis=0) + _PRIOR_WEIGHT * self.priors**_GAIN_POWER
        return (total / (weights @ np.isfinite(gains) + _PRIOR_WEIGHT)) ** (
            1 / _GAIN_POWER
        ), support

    @property
    def _errors(self) -> Floats:
        return np.asarray(np.einsum("dww->dw", self.products))

    def _gains(self, begun: Sequence[int]) -> Floats:
        """Return the share of the ensemble's error that each workflow removes in each scenario."""
        errors, members = self._errors, list(begun)
        if not len(errors):
            return errors
        # A first try is set against a middling workflow, and unknown members are taken for good.
        current = np.nanquantile(errors, 0.05 if members else 0.5, axis=1)
        removed = np.maximum(current[:, None] - errors, 0)
        if (has := np.isfinite(errors[:, members]).any(axis=1)).any():
            rows = self.products[:, members][has]
            weights = best_weights(rows[:, :, members])
            overlaps = np.einsum("dvw,dv->dw", np.nan_to_num(rows), weights)
            current[has] = (overlaps[:, members] * weights).sum(axis=1)
            removed[has] = additions(current[has], overlaps, errors[has])[1]
        return np.asarray(np.maximum(removed, 0) / (current[:, None] + _LEAST_ERROR))

    def _weights(self, errors: Mapping[int, float], begun: Sequence[int]) -> Floats:
        weights = self.similarity.copy()
        if begun:
            weights *= np.isfinite(self._errors[:, list(begun)]).mean(axis=1) + _LEAST_OVERLAP
        if errors:
            weights *= _kernel(_unlikeness([*errors.values()], self._errors[:, list(errors)]))
        return np.asarray(weights / (weights.sum() or 1))


def size_similarity(new: Outlines, known: Outlines) -> Floats:
    """Weigh the known datasets by how near their sizes are. An unknown size is a unit away."""

    def placed(outlines: Outlines) -> Floats:
        return np.column_stack(
            [
                np.log(outlines["rows"]) / _ROWS_SCALE,
                np.log(np.maximum(outlines["features"], 1)) / _FEATURES_SCALE,
                np.log(np.fmax(outlines["classes"], 2)) / _CLASSES_SCALE,
                outlines["nominal_share"] / _NOMINAL_SCALE,
            ]
        )

    return _kernel(np.nan_to_num((placed(known) - placed(new)) ** 2, nan=1).sum(axis=1))


def _unlikeness(here: Sequence[float], there: Floats) -> Floats:
    """Return the squared distance of each scenario, by the errors of the same workflows."""
    is_known = np.isfinite(there)
    both = np.where(is_known, [np.broadcast_to(here, there.shape), there], np.inf) + _LEAST_ERROR
    least = np.minimum(both.min(axis=2, keepdims=True), 1)
    lags = np.sqrt(np.where(is_known, np.log(both / least), 0))
    of_lags = ((lags[0] - lags[1]) ** 2).sum(axis=1) / np.maximum(is_known.sum(axis=1), 1)
    of_level = (np.sqrt(least[0]) - np.sqrt(least[1]))[:, 0] ** 2
    distances = of_lags / _LAG_SCALE**2 + of_level / _LEVEL_SCALE**2
    return np.asarray(np.where(is_known.any(axis=1), distances, 1.0))


def _kernel(squared_distances: Floats) -> Floats:
    """Student's, whose long tail leaves some weight to all."""
    return np.asarray((1 + squared_distances / 2) ** -2.0)
