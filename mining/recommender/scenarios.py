"""From the ways in which workflows may compare on a dataset to the order in which to try them."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from dmkb.values.arrays import Flags, Floats, Integers

# Past this many places there is no regret left to cover, and the mean decides.
_COMPLEMENTARY_PLACES = 25
# The weight of a workflow's own mean beside what it adds, enough to break ties.
_TIE_BREAK = 1e-3
# What is left of a workflow's gain for each tier that it stands lower.
_DEMOTION = 1e-9
# A workflow is listed only after all those of a lower tier.
SUITED, OUT_OF_RANGE, TOO_SLOW = range(3)


@dataclass(frozen=True, eq=False)
class Scenarios:
    """How the workflows may compare on a dataset, and so the order in which to try them."""

    # Scenarios by workflows: how far each falls short of the best, and what that costs.
    regrets: Floats
    losses: Floats
    weights: Floats
    # For each workflow, the variance that comes of experiments that were never run.
    imputation_variance: Floats
    tiers: Integers
    _orders: dict[tuple[bytes, int], list[int]] = field(default_factory=dict, init=False)

    @cached_property
    def mean(self) -> Floats:
        return self.weights @ self.regrets

    @cached_property
    def mean_root(self) -> Floats:
        """The mean square root of each workflow's regret, which no disaster dominates."""
        return self.weights @ np.sqrt(self.regrets)

    @cached_property
    def variance(self) -> Floats:
        return self.weights @ (self.regrets - self.mean) ** 2 + self.imputation_variance

    def order(self, candidates: Flags, count: int) -> list[int]:
        """Rank workflows so that each is the best complement to those before it."""
        # The portfolio is asked the same for every held-out dataset.
        if (key := (candidates.tobytes(), count)) not in self._orders:
            order = self._orders[key] = []
            for tier in np.unique(self.tiers[candidates]):
                among = candidates & (self.tiers == tier)
                order += greedy_cover(self.losses, self.weights, among, count - len(order))
        return self._orders[key]

    def gains(self, tried: list[int]) -> Floats:
        """How much loss each workflow is expected to remove, beyond what `tried` reach."""
        least = (self.losses[:, tried].min(axis=1) if tried else self.losses.max(axis=1))[:, None]
        means = self.weights @ self.losses
        gains = self.weights @ np.maximum(least - self.losses, 0)
        gains += _TIE_BREAK * (means.max() - means + _TIE_BREAK)
        return np.asarray(gains * _DEMOTION**self.tiers)


def greedy_cover(losses: Floats, weights: Floats, candidates: Flags, count: int) -> list[int]:
    """Choose columns one by one, each lowering most the weighted mean of the rows' least loss.

    >>> losses = np.array([[0.0, 0.1, 0.9], [0.5, 0.5, 0.0]])
    >>> greedy_cover(losses, np.array([0.5, 0.5]), np.ones(3, dtype=bool), 2)
    [0, 2]
    """
    means = np.where(candidates, weights @ losses, np.inf)
    count = min(count, int(candidates.sum()))
    least = np.full((len(losses), 1), np.inf)
    chosen: list[int] = []
    for _ in range(min(count, _COMPLEMENTARY_PLACES)):
        best = int(np.argmin(weights @ np.minimum(losses, least) + _TIE_BREAK * means))
        chosen.append(best)
        means[best] = np.inf
        least = np.minimum(least, losses[:, [best]])
    return chosen + [int(at) for at in np.argsort(means, kind="stable")[: count - len(chosen)]]
