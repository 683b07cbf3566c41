"""How good the recommendations are on held-out studies, beside the baselines."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from dmkb.mining.kernels import one_thread
from dmkb.mining.recommender.cases import CaseBase, describe_cases
from dmkb.mining.recommender.descriptions import describe_workflows
from dmkb.mining.recommender.meta_model import MetaModel, Prediction
from dmkb.mining.recommender.regret import PLACES, regret_curve
from dmkb.mining.resampling import mean_over_studies, ratio_over_studies, study_folds
from dmkb.values.arrays import Flags, Floats, Integers
from dmkb.values.progress import Progress, unwatched
from dmkb.values.results import Estimate, MetaDataset, Scale
from dmkb.values.selection import label_of_protocols

METHODS = ("random", "average_rank", "nearest_datasets", "portfolio", "dmkb")
CURVE_LENGTH = 10
# What people use when they do not ask, by the labels of the space `general`. So is any workflow
# whose label has the prefix.
_DEFAULT_PREFIX = "default "
_DEFAULTS = {
    "linear_svm": "StandardScaler → SVC(kernel=linear)",
    "random_forest": "RandomForestClassifier",
}


@dataclass(frozen=True)
class FirstChoice:
    """The first recommendation on one group of datasets, beside what one would use unasked."""

    # The datasets are those on which just these spaces ran, and every default has a score.
    spaces: tuple[str, ...]
    datasets: int
    # As in `RankingEvaluation`.
    gain: Estimate
    # The mean score of the first recommendation and of each default, and by how much the first
    # recommendation is ahead of each. Unless the metric is a rate, these are merits.
    score: float
    defaults: Mapping[str, float]
    leads: Mapping[str, Estimate]


@dataclass(frozen=True, eq=False)
class RankingEvaluation:
    metric: str
    protocol: str
    # What regrets and leads are differences of: the metric itself, if that is a rate.
    regret_unit: str
    datasets: int
    studies: int
    workflows: int
    folds: int
    # In how many of the folds the training part supported more than the portfolio.
    tailored_folds: int
    # Each method's mean regret at 1, 3 and 5.
    regret: Mapping[str, Mapping[str, float]]
    # The share of the portfolio's regret, averaged over those three, that dmkb removes.
    gain: Estimate
    # The share of the first five recommendations whose 80% interval holds the measured score.
    coverage: Estimate
    first_choices: tuple[FirstChoice, ...]
    # A row for each `method` and `k` up to 10: `regret`, with its 95% interval `low` to `high`.
    curves: pd.DataFrame


@dataclass(frozen=True, eq=False)
class HeldOut:
    """What happened on each dataset while its study was held out."""

    # For each method, datasets by k.
    regrets: Mapping[str, Floats]
    covered: Floats
    # The column of the first recommendation, and datasets by workflows of expected seconds.
    first: Integers
    seconds: Floats
    studies: NDArray[np.str_]
    folds: int
    tailored_folds: int

    def regret(self) -> dict[str, dict[str, float]]:
        return {
            method: {str(k): float(regrets[:, k - 1].mean()) for k in PLACES}
            for method, regrets in self.regrets.items()
        }

    def curves(self) -> pd.DataFrame:
        rows = [
            (method, k, *vars(mean_over_studies(column, self.studies)).values())
            for method, regrets in self.regrets.items()
            for k, column in enumerate(regrets.T, start=1)
        ]
        return pd.DataFrame(rows, columns=["method", "k", "regret", "low", "high"])

    def gain(self, among: Flags) -> Estimate:
        ours, theirs = (
            self.regrets[method][among][:, np.subtract(PLACES, 1)].mean(axis=1)
            for method in ("dmkb", "portfolio")
        )
        return ratio_over_studies(theirs - ours, theirs, self.studies[among])

    def mean(self, values: Floats, among: Flags) -> Estimate:
        return mean_over_studies(values[among], self.studies[among])


def evaluate_ranking(
    inputs: MetaDataset,
    spaces: Mapping[str, Sequence[str]],
    folds: int,
    seed: int,
    progress: Progress,
) -> RankingEvaluation:
    cases, results = describe_cases(inputs, describe_workflows(inputs)), inputs.results
    held_out = hold_out(cases, folds, seed, progress)
    everywhere = np.ones(len(cases.scores), dtype=bool)
    return RankingEvaluation(
        metric=results.metric.name,
        protocol=label_of_protocols(results.protocols),
        regret_unit=results.scale.regret_unit or results.metric.name,
        datasets=len(cases.scores),
        studies=cases.study_count,
        workflows=len(inputs.workflows),
        folds=held_out.folds,
        tailored_folds=held_out.tailored_folds,
        regret=held_out.regret(),
        gain=held_out.gain(everywhere),
        coverage=held_out.mean(held_out.covered, everywhere),
        first_choices=tuple(_first_choices(inputs, cases, spaces, held_out)),
        curves=held_out.curves(),
    )


def _first_choices(
    inputs: MetaDataset, cases: CaseBase, spaces: Mapping[str, Sequence[str]], held_out: HeldOut
) -> Iterator[FirstChoice]:
    sign = inputs.results.sign if inputs.results.scale is Scale.RATE else 1
    first = cases.scores[np.arange(len(cases.scores)), held_out.first]
    ran = _spaces_run(inputs.results.scores.columns, cases.known, spaces)
    for kind in sorted(set(ran)):
        group = np.array([each == kind for each in ran])
        defaults = default_columns(inputs, cases.known[group])
        # A failure stands as the worst score, so a default that ran out of time would seem poor.
        among = group & (cases.known & ~cases.failed)[:, list(defaults.values())].all(axis=1)
        if not (defaults and among.any()):
            continue
        scores = {name: cases.scores[:, at] for name, at in defaults.items()}
        yield FirstChoice(
            spaces=kind,
            datasets=int(among.sum()),
            gain=held_out.gain(among),
            score=sign * float(first[among].mean()),
            defaults={name: sign * float(it[among].mean()) for name, it in scores.items()},
            leads={name: held_out.mean(first - it, among) for name, it in scores.items()},
        )


def default_columns(inputs: MetaDataset, known: Flags) -> dict[str, int]:
    """Find the defaults that ran on most of some datasets, by names such as `random_forest`."""
    usual = {it.label: at for at, it in enumerate(inputs.workflows) if known[:, at].mean() > 0.5}
    return {name: usual[label] for name, label in _DEFAULTS.items() if label in usual} | {
        label.removeprefix(_DEFAULT_PREFIX).casefold().replace(" ", "_"): at
        for label, at in sorted(usual.items())
        if label.startswith(_DEFAULT_PREFIX)
    }


def _spaces_run(
    columns: pd.Index[str], known: Flags, spaces: Mapping[str, Sequence[str]]
) -> list[tuple[str, ...]]:
    """For each dataset, name the spaces of which most workflows ran on it."""
    ran = {
        name: 2 * known[:, columns.isin(members)].sum(axis=1) > len(members)
        for name, members in spaces.items()
    }
    return [tuple(name for name in ran if ran[name][row]) for row in range(len(known))]


@one_thread()
def hold_out(
    cases: CaseBase, folds: int = 10, seed: int = 0, progress: Progress = unwatched
) -> HeldOut:
    """Rank for each fold's datasets with all else learnt from the other folds.

    Every method chooses among the workflows that were run on the held-out dataset, and learns
    nothing else from which those are.
    """
    parts = study_folds(cases.studies, folds, seed)
    regrets = {method: np.empty((len(cases.scores), CURVE_LENGTH)) for method in METHODS}
    covered, first = np.empty(len(cases.scores)), np.empty(len(cases.scores), dtype=np.intp)
    seconds = np.empty(cases.scores.shape)
    tailored = 0
    for done, part in enumerate(parts):
        progress(done, len(parts))
        model = MetaModel.fit(cases.rows(~part))
        tailored += model.is_tailored
        average = by_average_rank(model.regrets)
        predictions = model.predict(cases.characteristics[part], cases.outlines[part])
        for row, prediction in zip(np.flatnonzero(part), predictions, strict=True):
            scores, known, oriented = cases.scores[row], cases.known[row], cases.oriented[row]
            orders = _orders(model, prediction, average, known)
            regrets["random"][row] = random_regrets(scores, CURVE_LENGTH)
            for method, order in orders.items():
                regrets[method][row] = regret_curve(scores, order, CURVE_LENGTH)
            inside = (prediction.low <= oriented) & (oriented <= prediction.high)
            covered[row] = inside[orders["dmkb"][: max(PLACES)]].mean()
            first[row], seconds[row] = orders["dmkb"][0], prediction.seconds
    return HeldOut(
        regrets, covered, first, seconds, cases.studies.astype(str), len(parts), tailored
    )


def _orders(
    model: MetaModel, prediction: Prediction, average: list[int], known: Flags
) -> dict[str, list[int]]:
    distances = prediction.distances
    return {
        "average_rank": [at for at in average if known[at]],
        "nearest_datasets": nearest_winners(model.regrets, distances, known, CURVE_LENGTH),
        "portfolio": model.portfolio.order(known, CURVE_LENGTH),
        "dmkb": prediction.scenarios.order(known, CURVE_LENGTH),
    }


def random_regrets(scores: Floats, length: int) -> Floats:
    """For k from 1 to `length`, the exact expected regret of k workflows drawn at random.

    >>> random_regrets(np.array([1.0, 0.7, 0.4]), 3).round(2).tolist()
    [0.3, 0.1, 0.0]
    """
    falling = np.sort(scores[~np.isnan(scores)])[::-1]
    count, places = len(falling), np.arange(1, len(falling))
    # The chance that none of the draws so far is among the best `places`.
    missed = np.ones(count - 1)
    regrets = []
    for drawn in range(length):
        missed = missed * np.maximum(count - places - drawn, 0) / max(count - drawn, 1)
        regrets.append(missed @ -np.diff(falling))
    return np.array(regrets)


def by_average_rank(regrets: Floats) -> list[int]:
    """Order all workflows by their mean rank over the datasets."""
    means = pd.DataFrame(regrets).rank(axis="columns").mean().to_numpy()
    return [int(at) for at in np.argsort(means, kind="stable")]


def nearest_winners(regrets: Floats, distances: Floats, candidates: Flags, count: int) -> list[int]:
    """Take from each dataset, the nearest first, its best workflow that is not yet taken."""
    left = candidates.copy()
    chosen = []
    for row in np.resize(np.argsort(distances, kind="stable"), min(count, int(left.sum()))):
        winner = int(np.argmin(np.where(left, regrets[row], np.inf)))
        chosen.append(winner)
        left[winner] = False
    return chosen
