"""Sets of workflows, head to head and by their mean ranks.

Sides are compared within each dataset. A side's score there is the mean of its workflows, and never
their best, which would favour the side that has more.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from dmkb.mining.effects.conditions import find_split
from dmkb.mining.effects.differences import (
    SIGNIFICANCE,
    Difference,
    comparable_scores,
    mean_difference,
    study_means,
)
from dmkb.mining.resampling import study_codes
from dmkb.values.arrays import Floats, Integers
from dmkb.values.errors import DmkbError
from dmkb.values.findings.effects import Unit
from dmkb.values.results import MetaDataset
from dmkb.values.words import counted

# Means of equal scores differ in their last digits.
_DECIMALS = 10
# A time of 0 was too short for its clock.
_LEAST_SECONDS = 1e-3


@dataclass(frozen=True)
class Entrant:
    """What a name stands for."""

    name: str
    kind: Literal["workflow", "algorithm"]
    # By the IRI of each of its workflows: all that the workflow has besides the thing named.
    contexts: Mapping[str, Hashable]


@dataclass(frozen=True)
class Side:
    name: str
    kind: str
    # The labels of the workflows that were compared, by IRI.
    workflows: Mapping[str, str]
    # On how many datasets it has a score, and how many of its experiments failed.
    datasets: int
    failures: int
    # The median processor time of one of its workflows, on the datasets that were compared.
    seconds: float | None
    # From 1 for the best, over the studies on which every side has a score.
    mean_rank: float


@dataclass(frozen=True)
class Outcome:
    """The first two sides on one dataset."""

    dataset: str
    name: str
    study: str
    # Their mean scores, as the metric has them.
    scores: tuple[float, float]
    difference: float


@dataclass(frozen=True)
class Place:
    """A kind of dataset, on one side of a threshold at which the difference changes."""

    # What follows "on datasets", such as "with at most 200 rows".
    condition: str
    measure: str
    threshold: float
    difference: Difference
    # The side's name, if the interval leaves no doubt.
    ahead: str | None


@dataclass(frozen=True)
class Ranks:
    """Friedman's test that all sides are alike, and Nemenyi's for each pair (Demšar, 2006)."""

    datasets: int
    studies: int
    p_value: float | None
    # Two mean ranks that are further apart than this differ at the 5% level.
    critical_difference: float | None
    # The longest runs of sides, from better to worse, within which none is shown to differ.
    groups: tuple[tuple[str, ...], ...]


@dataclass(frozen=True, repr=False)
class Comparison:
    """All but `sides` and `ranks` is about the first two sides. Above 0, the first is better."""

    metric: str
    protocol: str
    unit: Unit
    sides: tuple[Side, ...]
    # Counts of datasets.
    wins: int
    ties: int
    losses: int
    difference: Difference
    # The side with a clear lead, unless the best workflows show that it is not the algorithm's.
    ahead: str | None
    # The same between each side's best workflow, as other studies chose it. None without a choice.
    best_difference: Difference | None
    # How many times as long the first takes as the second: a geometric mean over studies.
    time_ratio: float | None
    where: tuple[Place, ...]
    # From the first side's greatest lead to the second's.
    datasets: tuple[Outcome, ...]
    ranks: Ranks | None
    notes: tuple[str, ...]

    def __repr__(self) -> str:
        first, second = (side.name for side in self.sides[:2])
        record = f"wins {self.wins}, ties {self.ties} and loses {self.losses}"
        lead = self.unit.in_words(self.difference.value)
        return f"Against {second}, {first} {record} by {self.metric}: {lead} on average."

    def to_frame(self) -> pd.DataFrame:
        """Return the first two sides' scores and their difference, with a row for each dataset."""
        rows = [(it.name, it.study, *it.scores, it.difference) for it in self.datasets]
        columns = ["dataset", "study", *(side.name for side in self.sides[:2]), "difference"]
        return pd.DataFrame(rows, columns=columns)


def compare(
    inputs: MetaDataset, entrants: Sequence[Entrant], protocol: str, notes: Sequence[str] = ()
) -> Comparison:
    """Compare entrants that have no workflow in common."""
    results = inputs.results
    merits, unit = comparable_scores(results)
    everyone = _Contest.of(entrants, merits)
    pair = everyone if len(entrants) == 2 else _Contest.of(entrants[:2], merits)
    first, second = pair.means(merits).T
    differences = (first - second).round(_DECIMALS) + 0.0
    difference = mean_difference(differences, results.studies)
    names = [it.name for it in entrants]
    best = _best_difference(pair, merits, differences, results.studies)
    mean_ranks, ranks = _ranks(everyone.means(merits), results.studies, names)
    scores = pair.means(results.scores).tolist()
    outcomes = [
        Outcome(it.iri, it.name, it.study, (own[0], own[1]), lead)
        for it, own, lead in zip(
            results.datasets.values(), scores, differences.tolist(), strict=True
        )
        if not np.isnan(lead)
    ]
    return Comparison(
        metric=results.metric.name,
        protocol=protocol,
        unit=unit,
        sides=tuple(_sides(inputs, everyone, mean_ranks)),
        wins=int((differences > 0).sum()),
        ties=int((differences == 0).sum()),
        losses=int((differences < 0).sum()),
        difference=difference,
        ahead=None if _gainsays(best, difference, names) else _ahead(difference, names),
        best_difference=best,
        time_ratio=_time_ratio(pair, inputs),
        where=tuple(_where(differences, inputs, names)),
        datasets=tuple(sorted(outcomes, key=lambda it: (-it.difference, it.name))),
        ranks=ranks if len(entrants) > 2 else None,
        notes=(*notes, *everyone.notes(inputs)),
    )


@dataclass(frozen=True, eq=False)
class _Contest:
    entrants: Sequence[Entrant]
    # Workflows that meet one another: for each group, those of each side.
    groups: Sequence[Sequence[list[str]]]
    is_matched: bool
    # Datasets by workflows: whether there is a score.
    scored: pd.DataFrame

    @classmethod
    def of(cls, entrants: Sequence[Entrant], merits: pd.DataFrame) -> _Contest:
        """Let like meet like, so that a side gains nothing from the company that it keeps.

        That takes enough workflows that agree in all their other steps. Otherwise all meet all.
        """
        by_context: dict[Hashable, list[list[str]]] = defaultdict(lambda: [[] for _ in entrants])
        for at, entrant in enumerate(entrants):
            for iri, context in entrant.contexts.items():
                by_context[context][at].append(iri)
        matched = cls(entrants, list(filter(all, by_context.values())), True, merits.notna())
        pooled = cls(entrants, [[list(it.contexts) for it in entrants]], False, merits.notna())
        if not (met := pooled.datasets):
            counts = (f"{it.name} on {pooled.ran_on(it):,}" for it in entrants)
            raise DmkbError(
                f"No dataset has scores of all of these ({', '.join(counts)}), and scores on "
                "different datasets do not compare. `dmkb run` adds experiments."
            )
        kept = (2 * len(matched.members(at)) >= len(it.contexts) for at, it in enumerate(entrants))
        are_classes = all(it.kind == "algorithm" for it in entrants)
        return matched if are_classes and any(kept) and 2 * matched.datasets >= met else pooled

    @property
    def datasets(self) -> int:
        return int(np.isfinite(self.means(self.scored)[:, 0]).sum())

    def ran_on(self, entrant: Entrant) -> int:
        return int(self.scored[list(entrant.contexts)].any(axis="columns").sum())

    def members(self, side: int) -> list[str]:
        return [iri for group in self.groups for iri in group[side]]

    def means(self, values: pd.DataFrame) -> Floats:
        """Return datasets by sides. A group counts on a dataset if every side has a value in it."""
        known = values.where(self.scored).astype(float)
        shape = len(known), len(self.entrants)
        sums, counts = np.zeros(shape), np.zeros((len(known), 1))
        for group in self.groups:
            means = np.column_stack([known[own].mean(axis="columns") for own in group])
            is_whole = np.isfinite(means).all(axis=1, keepdims=True)
            sums, counts = sums + np.where(is_whole, means, 0), counts + is_whole
        return np.asarray(np.divide(sums, counts, out=np.full(shape, np.nan), where=counts > 0))

    def notes(self, inputs: MetaDataset) -> Iterator[str]:
        sizes = [len(self.members(at)) for at in range(len(self.entrants))]
        if max(sizes) > 1:
            yield "A side's score on a dataset is the mean of its workflows there."
        everything = [it.contexts for it in self.entrants]
        varies = len({context for own in everything for context in own.values()}) > 1
        if left := sum(map(len, everything)) - sum(sizes):
            yield (
                "Only workflows that agree in all other steps are compared, which leaves out "
                f"{left:,}."
            )
        elif varies and not self.is_matched and any(it.kind != "workflow" for it in self.entrants):
            yield "The sides' workflows differ in other steps too, which are part of the result."
        met = self.datasets
        for at, entrant in enumerate(self.entrants):
            if alone := self.ran_on(entrant) - met:
                yield f"{entrant.name} has {counted(alone, 'more dataset')}, left out here."
            if failures := int(inputs.results.failed[self.members(at)].sum().sum()):
                yield f"{entrant.name} failed in {counted(failures, 'experiment')}, left out here."


def _sides(inputs: MetaDataset, contest: _Contest, mean_ranks: Floats) -> Iterator[Side]:
    labels = {it.iri: it.label for it in inputs.workflows}
    seconds = pd.DataFrame(_seconds(contest, inputs)).median().tolist()
    for at, entrant in enumerate(contest.entrants):
        members = contest.members(at)
        yield Side(
            entrant.name,
            entrant.kind,
            {iri: labels[iri] for iri in members},
            contest.ran_on(entrant),
            int(inputs.results.failed[members].sum().sum()),
            None if np.isnan(seconds[at]) else seconds[at],
            float(mean_ranks[at]),
        )


def _seconds(contest: _Contest, inputs: MetaDataset) -> Floats:
    unknown = inputs.results.scores * np.nan
    return contest.means(unknown if inputs.seconds is None else inputs.seconds)


def _time_ratio(pair: _Contest, inputs: MetaDataset) -> float | None:
    first, second = np.log(np.maximum(_seconds(pair, inputs), _LEAST_SECONDS)).T
    mean = mean_difference(first - second, inputs.results.studies)
    return float(np.exp(mean.value)) if mean.datasets else None


def _ahead(difference: Difference, names: Sequence[str]) -> str | None:
    is_clear = difference.p_value is not None and difference.p_value < SIGNIFICANCE
    return names[difference.value < 0] if is_clear else None


def _gainsays(best: Difference | None, mean: Difference, names: Sequence[str]) -> bool:
    """Tell whether a side trails only by its weak workflows, of which it may just have more."""
    if best is None or best.low is None or best.high is None:
        return False
    return _ahead(best, names) != _ahead(mean, names) and not best.low <= mean.value <= best.high


def _where(differences: Floats, inputs: MetaDataset, names: Sequence[str]) -> Iterator[Place]:
    if split := find_split(differences, inputs.measures, inputs.results.studies):
        for side in split.at_most, split.above:
            ahead = _ahead(side.difference, names)
            yield Place(side.condition, split.measure, split.threshold, side.difference, ahead)


def _best_difference(
    pair: _Contest, merits: pd.DataFrame, differences: Floats, studies: Sequence[str]
) -> Difference | None:
    """Compare the workflow of each side that does best on all studies but the one at hand."""
    sides, met = [list(it.contexts) for it in pair.entrants], np.isfinite(differences)
    if max(map(len, sides)) == 1:
        return None
    codes = study_codes(np.asarray(studies)[met])
    first, second = (_chosen_elsewhere(merits.loc[met, own], codes) for own in sides)
    found = mean_difference(first - second, codes)
    return found if found.studies > 1 else None


def _chosen_elsewhere(merits: pd.DataFrame, studies: Integers) -> Floats:
    leads = study_means(merits.sub(merits.mean(axis="columns"), axis="index").to_numpy(), studies)
    sums, counts = np.nansum(leads, axis=0), np.isfinite(leads).sum(axis=0)
    # The 1 keeps a workflow that was lucky on few studies from being chosen.
    elsewhere = (sums - np.nan_to_num(leads)) / (counts - np.isfinite(leads) + 1)
    values = merits.to_numpy()
    chosen = np.where(np.isfinite(values), elsewhere[studies], -np.inf).argmax(axis=1)
    return np.asarray(values[np.arange(len(values)), chosen])


def _ranks(merits: Floats, studies: Sequence[str], names: Sequence[str]) -> tuple[Floats, Ranks]:
    """Each study is one block of the test, in which the sides are ranked by their mean."""
    met = np.isfinite(merits).all(axis=1)
    blocks = study_means(merits[met], study_codes(np.asarray(studies)[met])).round(_DECIMALS)
    means = pd.DataFrame(blocks).rank(axis="columns", ascending=False).mean().to_numpy()
    count, sides = blocks.shape
    order = np.argsort(means, kind="stable")
    if count < 2 or sides < 3 or not np.ptp(blocks, axis=1).any():
        return means, Ranks(int(met.sum()), count, None, None, (tuple(names[at] for at in order),))
    from scipy import stats  # Slow to import, and two sides do without it.

    p_value = float(stats.friedmanchisquare(*blocks.T).pvalue)
    quantile = stats.studentized_range.ppf(1 - SIGNIFICANCE, sides, np.inf)
    critical = float(quantile * np.sqrt(sides * (sides + 1) / (12 * count)))
    # The pairs are tested only if the sides differ at all.
    reach = critical if p_value < SIGNIFICANCE else np.inf
    ends = np.searchsorted(means[order], means[order] + reach, side="right").tolist()
    runs = [order[start:end] for start, end in enumerate(ends) if end not in ends[:start]]
    groups = tuple(tuple(names[at] for at in run) for run in runs if len(run) > 1)
    return means, Ranks(int(met.sum()), count, p_value, critical, groups)
