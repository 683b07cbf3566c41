"""The meta-model: from a dataset's characteristics to each workflow's score, and an order to try.

Each known dataset is one scenario of how the workflows will compare on a new one. The portfolio
takes all as equally likely. Tailoring favours the similar ones, and corrects them for how they
still differ. It is used only where it predicts held-out studies better than the portfolio.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import astuple, dataclass, replace
from functools import cached_property
from statistics import NormalDist

import numpy as np

from dmkb.mining.kernels import fit_ridge, rbf_kernel, squared_distances
from dmkb.mining.recommender.cases import CaseBase
from dmkb.mining.recommender.completion import ceilings, complete, from_descriptions
from dmkb.mining.recommender.datasets import (
    Features,
    features,
    forest_similarity,
    grow_forest,
    loss_profiles,
    relevance,
    standardized,
)
from dmkb.mining.recommender.levels import guides, is_anchored, scores_of, shortfalls
from dmkb.mining.recommender.outlines import Outlines, blank_outlines
from dmkb.mining.recommender.regret import PLACES, mean_regret
from dmkb.mining.recommender.running_times import RunningTimes
from dmkb.mining.recommender.scenarios import OUT_OF_RANGE, SUITED, TOO_SLOW, Scenarios
from dmkb.mining.recommender.sizes import out_of_range, ranges
from dmkb.mining.resampling import ratio_over_studies, study_codes, study_folds
from dmkb.values.arrays import Flags, Floats
from dmkb.values.results import Scale
from dmkb.values.task import Metric

COVERAGE = 0.8
_TAILS = ((1 - COVERAGE) / 2, (1 + COVERAGE) / 2)
_NORMAL_QUANTILES = np.array([NormalDist().inv_cdf(tail) for tail in _TAILS])

# Tailoring takes this power of a regret for its loss, so that often coming near the best counts
# for more than one large gain.
_LOSS_POWER = 0.5
_TREES = 200
# The weight that all datasets keep, so that the list hedges even where the forest is sure.
_COMMON_WEIGHT = 0.25
_LOSS_NOISE = 1.0
# How much of the regression's difference between two datasets is applied to a scenario.
_SHIFT = 0.5

# A known dataset on which none of the workflows that suit the new one ran keeps this much weight.
_LEAST_RELEVANCE = 0.02

_BEST_NOISE = 0.3
# The prior variance of the best landmarker's slope: so large that nothing shrinks it.
_SLOPE_VARIANCE = 100
# A predicted best score's error is judged by known datasets within about this share of the ranking.
_BANDWIDTH = 0.15
# Part of that error is the luck of the sample, so its square grows with this power of how few the
# rows are, below so many.
_ROWS_POWER, _MANY_ROWS = 0.3, 1000
# The scores' whole variance counts as this much of a dataset, which matters in very small stores.
_PRIOR_DATASETS = 0.1

# The variance that is added to a level whose unit is of another kind than the known datasets'.
_OTHER_UNIT_VARIANCE = 0.25**2

# With fewer studies, neither a gain over the portfolio nor an interval can be validated.
LEAST_STUDIES = 10
_FOLDS = 5
# Validation grows a forest for each fold, so these are smaller than the one that advises.
_TREES_A_FOLD = 40
# One-sided, at 5%.
_SIGNIFICANT = NormalDist().inv_cdf(0.95)


@dataclass(frozen=True, eq=False)
class MetaModel:
    """A fitted model is plain numbers and arrays, so it can be kept without a pickle."""

    metric: Metric
    # The known datasets by measures, each landmarker's sign, and each dataset's weight.
    characteristics: Floats
    signs: Floats
    weights: Floats
    outlines: Outlines
    # Datasets by workflows: the shortfall from the best score, and its variance where estimated.
    regrets: Floats
    variances: Floats
    # The sizes on which each workflow ran, and the regrets that were estimated far outside them.
    ranges: Floats
    is_far_fetched: Flags
    times: RunningTimes | None
    # The regression of a dataset's best level, with its residuals on held-out studies.
    best: Floats
    best_coefficients: Floats
    best_residuals: Floats
    score_variance: float
    # Tailoring: the similarity of datasets, and the regression of each workflow's loss.
    forest: Floats
    relevance: Floats
    loss_coefficients: Floats
    loss_residuals: Floats
    # The levels' range, and the distance past which a dataset is unlike the known ones.
    bounds: Floats
    outlier_distance: float
    # What validation found: the ends of an interval in standard errors, whether to tailor, and
    # the share of the portfolio's regret that tailoring removed, with the ends of its 95% interval.
    # Those are NaN if it was not tried.
    quantiles: Floats
    is_tailored: bool
    gain: Floats

    @classmethod
    def fit(cls, cases: CaseBase) -> MetaModel:
        """Learn from the cases, and validate on held-out studies if there are enough."""
        scores, errors = complete(cases.scores, cases.descriptions)
        times = RunningTimes.fit(
            cases.seconds, cases.failed, cases.outlines, cases.pair_costs, cases.descriptions
        )
        if cases.study_count < LEAST_STUDIES:
            return replace(_fit_unvalidated(cases, scores, errors, trees=0), times=times)
        quantiles, is_tailored, gain = _validated(cases, scores, errors)
        model = _fit_unvalidated(cases, scores, errors, _TREES if is_tailored else 0)
        return replace(model, quantiles=quantiles, gain=gain, times=times)

    def extended(self, cases: CaseBase) -> MetaModel:
        """Add the further workflows of `cases`, which never ran, without fitting again.

        As in a gap, no estimate wins. Of hundreds of plans, some would be placed too high by luck.
        """
        known, run = self.regrets.shape[1], np.asarray(cases.known.any(axis=0))
        new, errors = from_descriptions(
            self.regrets[:, run[:known]], cases.descriptions[run], cases.descriptions[known:]
        )
        new = np.maximum(new, cases.best - ceilings(cases.scores))
        kernel = _loss_kernel(self._known, self._known, self.relevance)
        loss = fit_ridge(kernel, new**_LOSS_POWER, cases.studies, _LOSS_NOISE)
        return replace(
            self,
            regrets=np.hstack([self.regrets, new]),
            variances=np.hstack([self.variances, errors**2]),
            ranges=np.pad(self.ranges, ((0, new.shape[1]), (0, 0)), constant_values=np.nan),
            is_far_fetched=np.pad(self.is_far_fetched, ((0, 0), (0, new.shape[1]))),
            times=self.times and self.times.extended(cases.descriptions, cases.pair_costs, run),
            loss_coefficients=np.hstack([self.loss_coefficients, loss.coefficients]),
            loss_residuals=np.hstack([self.loss_residuals, loss.residuals]),
        )

    def predict(
        self, characteristics: Floats, outlines: Outlines | None = None
    ) -> Iterator[Prediction]:
        """Yield a prediction for each row of characteristics, in which NaN is an absent measure."""
        outlines = blank_outlines(len(characteristics)) if outlines is None else outlines
        new = features(characteristics, self.characteristics, self.signs)
        distances = _distances(new, self._known)
        kernel = _best_kernel(new, self._known, self.metric, outlines, self.outlines)
        bests = self.best.mean() + kernel @ self.best_coefficients[:, 0]
        outside = out_of_range(outlines, self.ranges)
        seconds = self.times.expected(outlines) if self.times else np.full(outside.shape, np.nan)
        scenarios = self._tailored(new) if self.is_tailored else [self.portfolio] * len(bests)
        for at, general in enumerate(scenarios):
            own, outline = self._for_size(general, outside[at], seconds[at]), outlines[[at]]
            means = bests[at] - shortfalls(own.mean, self.metric)
            errors = np.sqrt(self._best_variance(bests[at], outline) + own.variance)
            low, high = means + np.outer(self.quantiles, errors)
            levels = np.clip([means, np.minimum(low, means), np.maximum(high, means)], *self.bounds)
            scores, low, high = scores_of(levels, self.metric, outline)
            yield Prediction(
                own,
                means,
                errors,
                scores,
                low,
                high,
                seconds=seconds[at],
                similarity=own.weights if self.is_tailored else np.exp(-4 * distances[at] ** 2),
                distances=distances[at],
            )

    @cached_property
    def portfolio(self) -> Scenarios:
        weights = np.full(len(self.regrets), 1 / len(self.regrets))
        return self._scenarios(self.regrets, self.regrets, weights)

    @property
    def loss_power(self) -> float:
        """The power of a regret that its scenarios take for the loss."""
        return _LOSS_POWER if self.is_tailored else 1

    @cached_property
    def _known(self) -> Features:
        return features(self.characteristics, self.characteristics, self.signs)

    def _tailored(self, new: Features) -> Iterator[Scenarios]:
        known, losses = self._known, self.regrets**_LOSS_POWER
        kernel = _loss_kernel(new, known, self.relevance)
        predicted = losses.mean(axis=0) + kernel @ self.loss_coefficients
        anchors = losses - _SHIFT * (losses - self.loss_residuals)
        similarity = forest_similarity(self.forest, new.ranks, known.ranks, self.weights)
        for expected, shares in zip(predicted, similarity, strict=True):
            weights = (1 - _COMMON_WEIGHT) * shares + _COMMON_WEIGHT * self.weights
            shifted = np.maximum(anchors + _SHIFT * expected, 0)
            yield self._scenarios(shifted ** (1 / _LOSS_POWER), shifted, weights)

    def _scenarios(self, regrets: Floats, losses: Floats, weights: Floats) -> Scenarios:
        tiers = np.full(regrets.shape[1], SUITED)
        return Scenarios(regrets, losses, weights, weights @ self.variances, tiers)

    def _for_size(self, scenarios: Scenarios, outside: Flags, seconds: Floats) -> Scenarios:
        """Put last the workflows that do not suit the size, and hear most where the others ran."""
        is_slow = self.times.out_of_proportion(seconds, ~outside) if self.times else False
        tiers = np.where(is_slow, TOO_SLOW, np.where(outside, OUT_OF_RANGE, SUITED))
        if not (tiers.any() or self.is_far_fetched.any()):
            return scenarios
        measured = 1 - self.is_far_fetched[:, ~outside].mean(axis=1)
        weights = scenarios.weights * np.maximum(measured, _LEAST_RELEVANCE)
        weights /= weights.sum()
        return replace(
            scenarios, weights=weights, imputation_variance=weights @ self.variances, tiers=tiers
        )

    def _best_variance(self, best: float, outline: Outlines) -> float:
        """Judge a predicted best level by the residuals of datasets predicted about as high."""
        residuals = self.best_residuals[:, 0]
        held_out = self.best[:, 0] - residuals
        ranks = np.argsort(np.argsort(held_out)) / len(held_out)
        near = np.exp(-(((ranks - np.mean(held_out < best)) / _BANDWIDTH) ** 2))
        rows = np.minimum(self.outlines["rows"], _MANY_ROWS) / np.minimum(
            outline["rows"], _MANY_ROWS
        )
        squares = residuals**2 * np.nan_to_num(rows, nan=1) ** _ROWS_POWER
        prior = _PRIOR_DATASETS * self.score_variance
        variance = float((near @ squares + prior) / (near.sum() + _PRIOR_DATASETS))
        is_alike = is_anchored(self.metric, outline) == is_anchored(self.metric, self.outlines)
        is_relative = Scale.of(self.metric).is_relative
        return variance + (_OTHER_UNIT_VARIANCE if is_relative and not is_alike else 0)


@dataclass(frozen=True, eq=False)
class Prediction:
    """What to expect on one dataset. Higher scores are better."""

    scenarios: Scenarios
    # For each workflow: the expected level and its standard error, before calibration.
    means: Floats
    errors: Floats
    # The same as an oriented score, with its interval, within the metric's range.
    scores: Floats
    low: Floats
    high: Floats
    # The processor time over all folds, or NaN.
    seconds: Floats
    # For each known dataset: how much it counts, and how far its characteristics are.
    similarity: Floats
    distances: Floats


def _fit_unvalidated(cases: CaseBase, scores: Floats, errors: Floats, trees: int) -> MetaModel:
    """Fit on completed scores. Without trees, it is the portfolio."""
    signs, weights = _signs(cases), cases.weights
    known = features(cases.characteristics, cases.characteristics, signs)
    regrets = np.maximum(cases.best - _capped(cases, scores), 0)
    levels, outlines = np.nanmax(cases.levels, axis=1, keepdims=True), cases.outlines
    kernel = _best_kernel(known, known, cases.metric, outlines, outlines)
    best = fit_ridge(kernel, levels, cases.studies, _BEST_NOISE)
    sizes = ranges(outlines, cases.known & ~cases.failed)
    losses = regrets**_LOSS_POWER
    # Workflows that never ran are left out, so that asking about one changes no other.
    profiles = loss_profiles(losses[:, cases.known.any(axis=0)])
    relevances = relevance(known.ranks, profiles, weights**2 / (weights @ weights))
    kernel = _loss_kernel(known, known, relevances)
    loss = fit_ridge(kernel, losses, cases.studies, _LOSS_NOISE)
    apart = np.where(cases.studies[:, None] == cases.studies, np.inf, _distances(known, known))
    return MetaModel(
        metric=cases.metric,
        outlines=outlines,
        characteristics=cases.characteristics,
        signs=signs,
        weights=weights,
        regrets=regrets,
        variances=errors**2,
        ranges=sizes,
        is_far_fetched=out_of_range(outlines, sizes) & ~cases.known,
        times=None,
        best=levels,
        best_coefficients=best.coefficients,
        best_residuals=best.residuals,
        score_variance=float(np.nanvar(cases.levels)),
        forest=grow_forest(known.ranks, profiles, weights, trees),
        relevance=relevances,
        loss_coefficients=loss.coefficients,
        loss_residuals=loss.residuals,
        bounds=np.array(_natural_bounds(cases)),
        outlier_distance=np.quantile(apart.min(axis=1), 0.99) if cases.study_count > 1 else np.inf,
        quantiles=_NORMAL_QUANTILES,
        is_tailored=trees > 0,
        gain=np.full(3, np.nan),
    )


def _signs(cases: CaseBase) -> Floats:
    """Imported landmarkers may be error rates, which fall as the best score rises."""
    if np.isfinite(cases.outlines["landmarker"]).any():
        return cases.landmarkers.astype(float)
    is_measured = np.isfinite(cases.characteristics).any(axis=0)
    values = cases.characteristics[:, cases.landmarkers & is_measured]
    trend = np.nansum((values - np.nanmean(values, axis=0)) * (cases.best - cases.best.mean()))
    return np.where(cases.landmarkers, -1.0 if trend < 0 else 1.0, 0.0)


def _capped(cases: CaseBase, values: Floats) -> Floats:
    """Keep estimates from winning: a cover would seek out the gaps that were filled too high."""
    is_gap = ~cases.known & cases.known.any(axis=0)
    return np.where(is_gap, np.minimum(values, ceilings(cases.scores)), values)


def _best_kernel(
    new: Features, known: Features, metric: Metric, outlines: Outlines, known_outlines: Outlines
) -> Floats:
    theirs = guides(metric, known_outlines)
    lines = standardized(guides(metric, outlines), theirs) @ standardized(theirs, theirs).T
    similar = rbf_kernel(new.ranks, known.ranks, 0.5 / max(known.ranks.shape[1], 1))
    return 1 + _SLOPE_VARIANCE * new.top @ known.top.T + lines + similar


def _loss_kernel(new: Features, known: Features, weights: Floats) -> Floats:
    # The linear part carries on where a landmarker leads by more than on any known dataset.
    return 1 + rbf_kernel(new.ranks, known.ranks, weights) + new.gaps @ known.gaps.T


def _distances(new: Features, known: Features) -> Floats:
    """Return the root mean square distance from each new dataset to each known one."""
    return np.sqrt(squared_distances(new.ranks, known.ranks) / max(known.ranks.shape[1], 1))


def _natural_bounds(cases: CaseBase) -> tuple[float, float]:
    """Guess the levels' range: a rate stays a rate, and a loss keeps its sign."""
    if Scale.of(cases.metric).is_relative:
        return -np.inf, np.inf
    least, most = np.nanmin(cases.scores), np.nanmax(cases.scores)
    if least >= 0:
        return 0.0, 1.0 if most <= 1 else np.inf
    return -np.inf, 0.0 if most <= 0 else np.inf


def _validated(cases: CaseBase, scores: Floats, errors: Floats) -> tuple[Floats, bool, Floats]:
    """Try both methods on held-out studies, and return `quantiles`, `is_tailored` and `gain`."""
    can_tailor = bool(np.isfinite(cases.characteristics).any())
    # The first index is whether the method tailors.
    regrets, squares = np.zeros((2, 2, len(scores)))
    residuals: tuple[list[float], list[float]] = [], []
    for fold in study_folds(cases.studies, _FOLDS):
        trees = _TREES_A_FOLD if can_tailor else 0
        model = _fit_unvalidated(cases.rows(~fold), scores[~fold], errors[~fold], trees)
        for side in range(1 + can_tailor):
            method = replace(model, is_tailored=bool(side))
            predictions = method.predict(cases.characteristics[fold], cases.outlines[fold])
            for row, prediction in zip(np.flatnonzero(fold).tolist(), predictions, strict=True):
                regrets[side, row], squares[side, row], own = _judged(prediction, cases, row)
                residuals[side].extend(own)
    share = ratio_over_studies(regrets[0] - regrets[1], regrets[0], cases.studies)
    gain = np.array(astuple(share)) if can_tailor else np.full(3, np.nan)
    studies = study_codes(cases.studies)
    saved = np.bincount(studies, squares[0] - squares[1]) / np.bincount(studies)
    # Regret is too noisy to decide by, so the squared error must fall significantly over studies.
    margin = _SIGNIFICANT * saved.std(ddof=1) / np.sqrt(len(saved))
    is_tailored = can_tailor and bool(saved.mean() > margin)
    chosen = residuals[is_tailored]
    return np.quantile(chosen, _TAILS) if chosen else _NORMAL_QUANTILES, is_tailored, gain


def _judged(prediction: Prediction, cases: CaseBase, row: int) -> tuple[float, float, Floats]:
    """Return the regret, a squared error, and the listed workflows' standardised residuals.

    The error is in how the workflows compare, however high the dataset's scores are.
    """
    scores, known, errors = cases.scores[row], cases.known[row], prediction.errors
    order = prediction.scenarios.order(known, max(PLACES))
    roots = np.sqrt(np.nanmax(scores) - scores[known])
    ran = [at for at in order if not cases.failed[row, at] and errors[at] > 0]
    return (
        mean_regret(scores, order),
        float(np.var(roots - prediction.scenarios.mean_root[known])),
        (cases.levels[row] - prediction.means)[ran] / errors[ran],
    )
