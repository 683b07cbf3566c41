"""Estimates for the experiments that nobody ran, from those that ran and from the descriptions.

A value is its dataset's level, plus its workflow's effect, plus an interaction that is spanned by
the workflows' descriptions. A workflow without any result is placed by its description alone.
"""

from __future__ import annotations

import numpy as np

from dmkb.values.arrays import Flags, Floats

# The interaction uses so many of the principal components of the descriptions.
_COMPONENTS = 32
# The share of a workflow's results that its description is taken not to explain.
_UNEXPLAINED = 0.1
# Advice takes no estimate for higher than this quantile of its dataset's known values.
_HIGHEST_ESTIMATE = 0.75


def complete(values: Floats, descriptions: Floats) -> tuple[Floats, Floats]:
    """Fill the NaNs of a datasets-by-workflows matrix, each row of which has a value.

    Return it with the standard error of each value, which is 0 where it was known.
    """
    known = ~np.isnan(values)
    run = known.any(axis=0)
    filled, errors = values.copy(), np.zeros_like(values)
    if not known[:, run].all():
        filled[:, run], errors[:, run] = _fill_gaps(values[:, run], descriptions[run])
    if not run.all():
        filled[:, ~run], errors[:, ~run] = from_descriptions(
            filled[:, run], descriptions[run], descriptions[~run]
        )
    return filled, errors


def ceilings(values: Floats) -> Floats:
    """Return, as a column, the most that an estimate may count for on each dataset."""
    return np.asarray(np.nanquantile(values, _HIGHEST_ESTIMATE, axis=1, keepdims=True))


def _fill_gaps(values: Floats, descriptions: Floats) -> tuple[Floats, Floats]:
    known = ~np.isnan(values)
    additive = _levels_and_effects(values, known)
    interaction = np.where(known, values - additive, 0.0)
    spread = np.sqrt((interaction**2).sum() / known.sum())
    if spread == 0:
        return np.where(known, values, additive), np.zeros_like(values)
    centred = descriptions - descriptions.mean(axis=0)
    components = centred @ np.linalg.eigh(centred.T @ centred)[1][:, -_COMPONENTS:]
    estimate = _regress_rows(
        interaction, known, np.column_stack([components, np.ones(len(centred))])
    )
    # Halfway, in variance, between the fit on known values and knowing no interaction at all.
    misfit = np.mean((interaction - estimate)[known] ** 2)
    errors = np.sqrt((misfit + spread**2) / 2)
    return np.where(known, values, additive + estimate), np.where(known, 0.0, errors)


def _levels_and_effects(values: Floats, known: Flags) -> Floats:
    """Fit level plus effect by alternating means. A rarely run workflow's effect is shrunk."""
    counts = known.sum(axis=0)
    effects = np.zeros(values.shape[1])
    for _ in range(10):
        levels = np.nanmean(values - effects, axis=1, keepdims=True)
        effects = np.nansum(values - levels, axis=0) / (counts + 1)
    return np.asarray(levels + effects)


def _regress_rows(values: Floats, known: Flags, loadings: Floats) -> Floats:
    """Fit each row's known values by ridge regression on the loadings."""
    grams = np.stack([loadings[mask].T @ loadings[mask] for mask in known])
    factors = np.linalg.solve(grams + np.eye(loadings.shape[1]), (values @ loadings)[:, :, None])
    return np.asarray(factors[:, :, 0] @ loadings.T)


def from_descriptions(values: Floats, described: Floats, new: Floats) -> tuple[Floats, Floats]:
    """Predict new columns by a Gaussian process over descriptions, one for each row."""
    levels = values.mean(axis=1, keepdims=True)
    centred = values - levels
    inverse = np.linalg.inv(described.T @ described + _UNEXPLAINED * np.eye(described.shape[1]))
    coefficients = centred @ described @ inverse
    # The variance of each row's process, by maximum likelihood.
    variances = np.mean(centred * (centred - coefficients @ described.T), axis=1) / _UNEXPLAINED
    novelty = 1 - (new**2).sum(axis=1) + _UNEXPLAINED * (1 + ((new @ inverse) * new).sum(axis=1))
    return levels + coefficients @ new.T, np.sqrt(np.maximum(np.outer(variances, novelty), 0))
