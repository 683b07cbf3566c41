"""Which missing experiments should most improve later advice.

Advice leans on a workflow only where it was measured, and on many datasets. So a workflow is chosen
as a whole, by its expected improvement on the best known scores, and the chosen ones race: each
gets a few datasets, and several times as many whenever it is chosen again.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import numpy as np
from scipy.stats import norm, rankdata

from dmkb.mining.recommender.completion import complete
from dmkb.mining.recommender.regret import PLACES
from dmkb.mining.recommender.scenarios import greedy_cover
from dmkb.values.arrays import Flags, Floats

# A dataset's row and a workflow's column.
Cell = tuple[int, int]

# A chosen workflow gets so many datasets, or so many times those that it has.
_FIRST_DATASETS, _GROWTH = 20, 3
# Until so many workflows have results, they say too little of the others, and chance decides.
_LEAST_WORKFLOWS = 10
# A workflow loses this power of its similarity to each one that is chosen with it.
_SIMILARITY_POWER = 4
# Its promise falls with this power of its cost. With more, quick and poor ones take the time.
_COST_POWER = 0.25


@dataclass(frozen=True, eq=False)
class Acquisition:
    """One round's choices. The matrices are datasets by workflows."""

    # NaN is unknown. A dataset need not have any.
    merits: Floats
    descriptions: Floats
    # The expected processor times, and the experiments that are there to choose.
    seconds: Floats
    is_open: Flags
    random: np.random.Generator
    # A last check of an open cell, which is too slow to make of all.
    may_run: Callable[[Cell], bool] = lambda _: True

    def for_advice(self) -> Iterator[Cell]:
        """Yield the cells of each workflow in turn, the most promising for its cost first."""
        values, described = self.promise.copy(), self.descriptions
        left = np.asarray(self.is_open.any(axis=0))
        lengths = np.maximum((described**2).sum(axis=1), np.finfo(float).tiny)
        while left.any():
            column = int(np.argmax(np.where(left, values, -np.inf)))
            left[column] = False
            count = max(_FIRST_DATASETS, _GROWTH * int(self._known[:, column].sum()))
            if cells := list(islice(self.cells_of(column), count)):
                yield from cells
                similarity = np.clip(described @ described[column] / lengths[column], 0, 1)
                values *= 1 - similarity**_SIMILARITY_POWER

    def for_new_datasets(self) -> Iterator[Cell]:
        """Give the first of the portfolio to each dataset that has fewer results than a list."""
        lacking = max(PLACES) - self._known.sum(axis=1)
        rows = np.flatnonzero((lacking > 0) & self.is_open.any(axis=1))
        order = self.portfolio(np.ones(len(lacking), dtype=bool)) if len(rows) else []
        for row in rows.tolist():
            yield from islice(self._runnable((row, column) for column in order), lacking[row])

    def cells_of(self, column: int, among: Flags | bool = True) -> Iterator[Cell]:
        """Yield a workflow's open cells in a random order that favours the quick ones."""
        rows = np.flatnonzero(self.is_open[:, column] & among)
        keys = self.random.exponential(size=len(rows)) * np.sqrt(self.seconds[rows, column])
        return self._runnable((row, column) for row in rows[np.argsort(keys)].tolist())

    def portfolio(self, among: Flags) -> list[int]:
        """Order the workflows that ran on some datasets, each the best complement to the last."""
        rows = among & self._known.any(axis=1)
        if not rows.any():
            return []
        regrets = np.maximum(_best(self.merits[rows]) - self._completed_merits[rows], 0)
        ran = np.asarray(self._known[rows].any(axis=0))
        return greedy_cover(regrets, np.full(len(regrets), 1 / len(regrets)), ran, len(ran))

    @cached_property
    def promise(self) -> Floats:
        """Each workflow's mean expected improvement, lowered by its mean cost."""
        counts = np.maximum(self.is_open.sum(axis=0), 1)
        if self._known.any(axis=0).sum() < _LEAST_WORKFLOWS:
            gains = self.random.random(len(counts))
        else:
            scores = normal_scores(self.merits)
            improvements = expected_improvement(*self._completed(scores), _best(scores))
            gains = (np.nan_to_num(improvements) * self.is_open).sum(axis=0) / counts
        costs = (self.seconds * self.is_open).sum(axis=0) / counts
        return np.asarray(gains / np.where(costs > 0, costs, np.inf) ** _COST_POWER)

    @cached_property
    def _known(self) -> Flags:
        return ~np.isnan(self.merits)

    @cached_property
    def _completed_merits(self) -> Floats:
        return self._completed(self.merits)[0]

    def _completed(self, values: Floats) -> tuple[Floats, Floats]:
        """Fill the gaps, with standard errors. Both are NaN for a dataset without any result."""
        means, errors = np.full((2, *values.shape), np.nan)
        rows = self._known.any(axis=1)
        means[rows], errors[rows] = complete(values[rows], self.descriptions)
        return means, errors

    def _runnable(self, cells: Iterable[Cell]) -> Iterator[Cell]:
        return (cell for cell in cells if self.is_open[cell] and self.may_run(cell))


def _best(values: Floats) -> Floats:
    return np.asarray(np.fmax.reduce(values, axis=1, keepdims=True))


def normal_scores(merits: Floats) -> Floats:
    """Replace each dataset's merits by the normal quantiles of their ranks.

    Merits have a long tail of disasters. Taken for normal, they would make it seem that any
    workflow may be as far above the others as those are below.

    >>> normal_scores(np.array([[0.9, np.nan, 0.1, 0.89]])).round(2).tolist()
    [[0.97, nan, -0.97, 0.0]]
    """
    counts = (~np.isnan(merits)).sum(axis=1, keepdims=True)
    return np.asarray(norm.ppf((rankdata(merits, axis=1, nan_policy="omit") - 0.5) / counts))


def expected_improvement(means: Floats, errors: Floats, best: Floats) -> Floats:
    """Return E[max(x - best, 0)] for normal x.

    >>> expected_improvement(np.array([0.0, 3.0]), np.array([1.0, 0.0]), np.zeros(2)).round(4)
    array([0.3989, 3.    ])
    """
    errors = np.maximum(errors, 1e-12)
    z = (means - best) / errors
    return np.asarray(errors * (z * norm.cdf(z) + norm.pdf(z)))
