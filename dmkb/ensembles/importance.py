"""The features that an ensemble relies on: permutation importance on held-out rows."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable
from dataclasses import replace

import numpy as np

from dmkb.validation.optimism import ranks
from dmkb.values.arrays import Flags, Floats, Integers
from dmkb.values.table import Table

# At most so many rows of a fold, and of further folds until there are enough.
_ROWS, _ENOUGH_ROWS = 400, 60
_MOST_FEATURES = 60
# One prediction has a fixed cost, so the time is checked only after so many rows or cells.
_BATCH_ROWS, _BATCH_CELLS = 4_000, 4_000_000


def importances(
    folds: Iterable[tuple[Callable[[Table], Floats], Flags]], table: Table, deadline: float
) -> dict[str, float]:
    """Return by how much shuffling a feature raises the squared error, as a share of a constant's.

    Each of the `folds` has a model's output, and marks the rows that it did not learn from. The
    features most associated with the target are checked first, and no more after `deadline`.
    """
    random, parts, count = np.random.default_rng(0), [], 0
    for output, unseen in folds:
        parts.append((output, random.permutation(np.flatnonzero(unseen))[:_ROWS]))
        if (count := count + len(parts[-1][1])) >= _ENOUGH_ROWS:
            break
    constant = _truth(table, random.permutation(len(table.labels))[: 10 * _ROWS]).var(axis=0).sum()

    def errors(output: Callable[[Table], Floats], rows: Integers, shuffled: list[int]) -> Floats:
        """Return the summed error of the rows as they are, and then with each feature shuffled."""
        versions = np.tile(table.features[rows], (len(shuffled) + 1, 1, 1))
        for version, position in zip(versions[1:], shuffled, strict=True):
            version[:, position] = random.choice(table.features[:, position], len(rows))
        said, truth = (
            output(replace(table, features=np.vstack(list(versions)))),
            _truth(table, rows),
        )
        return np.asarray(((said.reshape(-1, *truth.shape) - truth) ** 2).sum(axis=(1, 2)))

    order = _by_association(table, random)[:_MOST_FEATURES].tolist()
    size = max(min(_BATCH_ROWS, _BATCH_CELLS // table.features.shape[1]) // count, 2)
    found: dict[str, float] = {}
    while order and (not found or time.monotonic() < deadline):
        batch, order = order[:size], order[size:]
        total = np.sum([errors(*part, batch) for part in parts], axis=0) / (count * constant or 1)
        found |= zip(
            [table.feature_names[at] for at in batch], (total[1:] - total[0]).tolist(), strict=True
        )
    return dict(sorted(found.items(), key=lambda pair: -pair[1]))


def _truth(table: Table, rows: Integers) -> Floats:
    labels = table.labels[rows]
    return np.eye(len(table.class_names))[labels] if table.class_names else labels[:, None]


def _by_association(table: Table, random: np.random.Generator) -> Integers:
    """Order the features by how far their ranks go with the target, and nominal ones first."""
    rows = random.permutation(len(table.labels))[: 5 * _ROWS]
    features, truth = ranks(table.features[rows]), _truth(table, rows)
    covariances = (features - features.mean(axis=0)).T @ (truth - truth.mean(axis=0))
    strengths = (covariances**2).sum(axis=1) / (features.var(axis=0) + 1e-12)
    is_few = len(table.categories) < _MOST_FEATURES // 2
    return np.lexsort((-strengths, ~(table.nominal & is_few)))
