"""The meta-model applied to one dataset: the ranking, its evidence and its caveats."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from dmkb.mining.recommender.cases import CaseBase, comparable_measures
from dmkb.mining.recommender.descriptions import WorkflowDescriptions, trees_of
from dmkb.mining.recommender.history import History
from dmkb.mining.recommender.meta_model import LEAST_STUDIES, MetaModel, Prediction
from dmkb.mining.recommender.outlines import Outlines, outline
from dmkb.mining.recommender.reasons import Reasons
from dmkb.mining.recommender.running_times import pair_cost
from dmkb.mining.recommender.scenarios import OUT_OF_RANGE, TOO_SLOW
from dmkb.values.advice import Precedent, Recommendation
from dmkb.values.arrays import Flags, Floats
from dmkb.values.dataset import OURS
from dmkb.values.experiment import Protocol, experiment_iri
from dmkb.values.options import option
from dmkb.values.results import MetaDataset
from dmkb.values.task import ACCURACY, DOMINANT_SHARE
from dmkb.values.trees import Tree
from dmkb.values.words import counted, duration
from dmkb.values.workflow import Step, Workflow

_SIZES = {"n_instances": "rows", "n_features": "features", "n_classes": "classes"}
# A dataset this many times the size of the largest known one is unlike them, whatever else.
_FAR_LARGER = 10
_MOST = 2 / 3

_PRECEDENTS = 5


@dataclass(frozen=True)
class Question:
    """What is known of the dataset for which advice is wanted."""

    # Its measures of the same origin as the known datasets', and dmkb's own.
    values: Mapping[str, float]
    ours: Mapping[str, float]
    # That under which workflows would be tried on it.
    protocol: Protocol
    # The scores that the store has on it, by workflow.
    measured: Mapping[str, float]


def shared_measures(inputs: MetaDataset, question: Question) -> Flags:
    """Mark the known datasets' measures by which this one is compared with them."""
    shared = comparable_measures(inputs).columns.isin(question.values)
    # A few absent measures are usual. If many are, the validation must do without them too.
    return np.asarray(shared | (shared.sum() > _MOST * len(shared)))


@dataclass(frozen=True, eq=False)
class Ranking:
    inputs: MetaDataset
    descriptions: WorkflowDescriptions
    # These two have the shared measures only.
    cases: CaseBase
    model: MetaModel
    reasons: Reasons
    question: Question
    history: History | None = None
    # For a workflow that was completed so as to be run, or that lost its idle steps, the IRI of
    # the one whose record it takes.
    originals: Mapping[str, str] = field(default_factory=dict)
    # The parse trees of the first workflows, which `extended` need not make again.
    trees: Sequence[Tree] = ()

    @cached_property
    def prediction(self) -> Prediction:
        """Imports bear on the order alone, since the scores' intervals were calibrated without."""
        own = self._own_prediction
        if self.history is None:
            return own
        joined = self.history.joined(own.scenarios, list(self._columns), self.model.loss_power)
        return replace(own, scenarios=joined)

    @cached_property
    def _own_prediction(self) -> Prediction:
        names = comparable_measures(self.inputs).columns[
            shared_measures(self.inputs, self.question)
        ]
        measures = np.array([[self.question.values.get(name, np.nan) for name in names]], float)
        return next(self.model.predict(measures, self._outline))

    @property
    def seconds(self) -> Floats:
        """The processor time to expect of each workflow, or NaN."""
        return self.prediction.seconds

    @property
    def is_unusual(self) -> bool:
        is_far = self.prediction.distances.min() > self.model.outlier_distance
        return bool(is_far or self._oddities())

    def columns(self, workflows: Iterable[Workflow]) -> list[int]:
        return [self._columns[self.originals.get(it.iri, it.iri)] for it in workflows]

    def extended(self, workflows: Iterable[Workflow], algorithms: Mapping[Step, str]) -> Ranking:
        """Let it rank further workflows by their descriptions. `algorithms` has their steps'."""
        new = [it for it in dict.fromkeys(workflows) if it.iri not in self._columns]
        if not new:
            return self
        taxonomy = self.inputs.taxonomy
        taxonomy = replace(taxonomy, algorithms={**taxonomy.algorithms, **algorithms})
        inputs = replace(self.inputs, workflows=[*self.inputs.workflows, *new], taxonomy=taxonomy)
        run = inputs.results.scores.shape[1]
        unparsed = replace(inputs, workflows=inputs.workflows[len(self.trees) :])
        trees = [*self.trees, *trees_of(unparsed)]
        descriptions = self.descriptions.extended(inputs.workflows, trees, run)
        costs = np.array([pair_cost(it, taxonomy) for it in new])
        cases = self.cases.extended(descriptions.coordinates, costs)
        model = self.model.extended(cases)
        return replace(
            self, inputs=inputs, descriptions=descriptions, cases=cases, model=model, trees=trees
        )

    def order(self, candidates: Sequence[Workflow]) -> list[Workflow]:
        workflows = self.inputs.workflows
        marks = np.isin(np.arange(len(workflows)), self.columns(candidates))
        ranked = [workflows[at] for at in self.prediction.scenarios.order(marks, len(candidates))]
        completed = {self.originals[it.iri]: it for it in candidates if it.iri in self.originals}
        return [completed.get(it.iri, it) for it in ranked]

    def recommendations(self, listed: Sequence[Workflow]) -> tuple[Recommendation, ...]:
        measured = self.question.measured
        prediction, order, sign = self.prediction, self.columns(listed), self.inputs.results.sign
        run = np.asarray(self.cases.known.any(axis=0))
        recommendations = []
        measures = {**self.question.ours, **self.question.values}
        for rank, at in enumerate(order, 1):
            workflow = listed[rank - 1]
            cited = at if run[at] else self.descriptions.most_similar(at, run)
            stand_in = self.inputs.workflows[cited]
            low, high = sorted(sign * float(end[at]) for end in (prediction.low, prediction.high))
            recommendations.append(
                Recommendation(
                    rank=rank,
                    workflow=workflow.iri,
                    label=workflow.label,
                    predicted=sign * float(prediction.scores[at]),
                    low=low,
                    high=high,
                    seconds=None if np.isnan(self.seconds[at]) else float(self.seconds[at]),
                    never_run=cited != at and workflow.iri not in measured,
                    measured=measured.get(workflow.iri),
                    stand_in=None if stand_in == workflow else stand_in.label,
                    similar_datasets=self._precedents(cited),
                    patterns=self.reasons.of(workflow, self.inputs.taxonomy, measures),
                )
            )
        return tuple(recommendations)

    def basis(self) -> str:
        """Say which method ranks, and why."""
        cases, (gain, low, high) = self.cases, self.model.gain
        past = f"{cases.known.sum():,} experiments on {counted(len(cases.scores), 'dataset')}"
        if self.model.is_tailored:
            found = (
                f"has {gain:.0%} less regret than one portfolio for all (95% interval {low:.0%} to "
                f"{high:.0%})"
                if round(gain, 2) > 0
                else "predicts scores better than one portfolio for all, but saved no regret"
            )
            return f"Tailored to this dataset from {past}. On held-out studies, that {found}."
        if cases.study_count < LEAST_STUDIES:
            reason = (
                f"With fewer than {LEAST_STUDIES} studies, neither tailoring nor the intervals "
                "can be checked."
            )
        elif np.isnan(gain):
            reason = "They share no characteristics with this one."
        else:
            reason = "On held-out studies, tailoring to a dataset does not clearly beat it."
        alike = (
            " of this size" if self._own_prediction.scenarios is not self.model.portfolio else ""
        )
        return f"This is the portfolio, the same for any dataset{alike}, from {past}. {reason}"

    def caveats(self, candidates: Sequence[Workflow], listed: Sequence[Workflow]) -> list[str]:
        caveats = []
        if not self.cases.characteristics.size:
            origin = self.inputs.origin
            whose = "no characteristics" if origin == OURS else f"characteristics from {origin!r}"
            caveats.append(
                f"The known datasets have {whose}, so dmkb cannot compare this one with them. "
                "For tailored advice, load their files with `dmkb load datasets`, and then run "
                "workflows on them or load their results again."
            )
        if self.is_unusual:
            how = "".join(f" It has {oddity}." for oddity in self._oddities())
            caveats.append(
                "This dataset is unlike any known one, so trust the ranking less, and the "
                f"intervals least.{how}"
            )
        if np.isnan(self.prediction.scores).any():
            caveats.append(
                "Nothing tells the unit of this dataset's target, so no score is predicted. "
                "Give its file."
            )
        return [*caveats, *self._of_time(candidates, listed), *self._of_guessing()]

    def _of_time(self, candidates: Sequence[Workflow], listed: Sequence[Workflow]) -> Iterator[str]:
        tiers = self.prediction.scenarios.tiers
        slow = [at for at in self.columns(candidates) if tiers[at] == TOO_SLOW]
        if slow:
            least = duration(self.seconds[slow].min())
            sample = f"{option('max_rows')} takes a sample."
            if TOO_SLOW in tiers[self.columns(listed)]:
                yield f"For want of others, this lists some that take {least} or more. {sample}"
            else:
                what = counted(len(slow), "workflow")
                yield f"This leaves out {what} that would take {least} or more here. {sample}"
        if OUT_OF_RANGE in tiers[self.columns(listed)]:
            yield "For want of others, this lists workflows that never ran on a table of this size."

    def _of_guessing(self) -> Iterator[str]:
        """Say so if no landmarker is two standard errors above a constant."""
        rows, best, majority = self._outline[["rows", "landmarker", "majority"]].item(0)
        doubt = "If the features say nothing of the target, the predictions are too good."
        # By chance, a correlation has a standard error of 1 / sqrt(rows).
        if np.isnan(majority) and best <= 4 / rows:
            yield f"No landmarker clearly beats guessing the mean. {doubt}"
        if best <= majority + 2 * np.sqrt(majority * (1 - majority) / rows):
            is_misled = self.inputs.results.metric == ACCURACY and majority > DOMINANT_SHARE
            yield (
                "No landmarker clearly beats guessing the largest class, which has "
                f"{majority:.1%} of the rows. {doubt}"
                + (f" Consider {option('metric', 'balanced_accuracy')}." if is_misled else "")
            )

    @cached_property
    def _outline(self) -> Outlines:
        question, sign = self.question, self.inputs.results.sign
        scores = [sign * score for score in question.measured.values()]
        return outline(question.ours, question.protocol, scores)

    @cached_property
    def _columns(self) -> dict[str, int]:
        return {workflow.iri: at for at, workflow in enumerate(self.inputs.workflows)}

    def _oddities(self) -> list[str]:
        measures, values = self.inputs.measures, self.question.values
        counts, shared = measures.count(axis="columns"), sum(name in values for name in measures)
        if 0 < 2 * shared < counts.min():
            return [f"only {shared} of their {counts.max()} characteristics"]
        largest = measures.reindex(columns=list(_SIZES)).max()
        return [
            f"{values[name]:,.0f} {noun}, and the largest has {largest[name]:,.0f}"
            for name, noun in _SIZES.items()
            if values.get(name, 0) > _FAR_LARGER * largest[name]
        ]

    def _precedents(self, column: int) -> tuple[Precedent, ...]:
        """Give a workflow's results on the most similar datasets on which it ran."""
        cases, results = self.cases, self.inputs.results
        workflow, datasets = self.inputs.workflows[column].iri, list(results.datasets.values())
        # A dataset without characteristics cannot be compared.
        similarity = self.prediction.similarity * np.isfinite(cases.characteristics).any(axis=1)
        rows = np.argsort(-similarity, kind="stable")
        precedents = []
        for row in rows[cases.known[rows, column] & (similarity[rows] > 0)][:_PRECEDENTS]:
            scores, failed, among = (
                cases.oriented[row],
                cases.failed[row, column],
                cases.known[row].sum(),
            )
            precedents.append(
                Precedent(
                    dataset=datasets[row].iri,
                    name=datasets[row].name,
                    similarity=float(similarity[row] / similarity.sum()),
                    experiment=experiment_iri(
                        datasets[row].iri, workflow, results.protocol_of(datasets[row].iri)
                    ),
                    score=None if failed else results.sign * float(scores[column]),
                    place=int(among if failed else (scores > scores[column]).sum() + 1),
                    among=int(among),
                    best=results.sign * float(np.nanmax(scores)),
                )
            )
        return tuple(precedents)
