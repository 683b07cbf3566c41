"""The planner's candidates for a recommendation, in a search that the meta-model guides.

It starts from the known workflows without their idle steps, which keep their records, and from the
plainest plan of each learner. Each round then adds neighbors of the most promising so far.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from random import Random
from typing import Any

import numpy as np

from dmkb.graph.records.taxonomy import read_realized
from dmkb.graph.store import Store
from dmkb.mining.kernels import one_thread
from dmkb.mining.recommender.ranking import Ranking
from dmkb.planning.data import DataState
from dmkb.planning.planner import Planner
from dmkb.services.candidates import with_classes
from dmkb.services.planning.diagnoses import feasible
from dmkb.services.planning.spaces import Planning, no_plan
from dmkb.values.advice import Recommendation
from dmkb.values.errors import DmkbError
from dmkb.values.words import counted
from dmkb.values.workflow import Step, Workflow

# The rounds, the workflows that each varies, and the neighbors that it takes of each.
_ROUNDS, _VARIED, _NEIGHBORS = 2, 5, 10


@dataclass(frozen=True)
class PlannedCandidates:
    planner: Planner
    workflows: Sequence[Workflow]
    # For a candidate, the known workflows that are the same but for idle steps.
    sources: Mapping[Workflow, Sequence[Workflow]]
    # Whether the search may go on to neighbors. Templates allow only their own completions.
    is_open: bool
    # Why some workflows or operators are not among them.
    left_out: Sequence[str]

    @classmethod
    def of(
        cls,
        planning: Planning,
        space: Any,
        data: DataState,
        known: Iterable[Workflow],
        wanted: Sequence[str] = (),
        unwanted: Sequence[str] = (),
    ) -> PlannedCandidates:
        """Start from `planned`, or complete the templates of a space."""
        store, builder, found = planning.store, planning.builder, planning.space(space)
        stored = {it: it for it in known if builder.obstacle(it) is None}
        planner = planning.planner(data, wanted, unwanted, [*stored, *found.templates])
        sources: dict[Workflow, list[Workflow]] = {}
        for workflow in stored:
            if trimmed := planner.trimmed(workflow):
                sources.setdefault(stored.get(trimmed, trimmed), []).append(workflow)
        whole, notes = list(found.workflows), list[str]()
        if whole:
            whole, notes = feasible(store, whole, data, builder, set(whole), has_others=True)
            whole = with_classes(store, whole, wanted, unwanted)
        plans = planning.completed(found.templates, planner)
        starts = [*whole, *plans] if found.templates else [*sources, *planner.plainest()]
        if not starts:
            causes = [*planning.objections(found.templates, planner), *notes, *planning.notes]
            raise DmkbError(no_plan(found.templates, wanted, unwanted, causes=causes))
        # A known workflow keeps its label.
        labelled = {it: it for it in sources} | stored
        workflows = [labelled.get(it, it) for it in dict.fromkeys(starts)]
        return cls(planner, workflows, sources, not found.templates, [*notes, *planning.notes])

    @one_thread()
    def ranked(self, store: Store, ranking: Ranking) -> tuple[Ranking, list[Workflow]]:
        """Return all candidates, with a ranking that knows them. It must know the known ones."""
        originals = self._originals(ranking)
        ranking = replace(ranking, originals={**ranking.originals, **originals})
        candidates = [it for it in self.workflows if it.iri in originals]
        new = [it for it in self.workflows if it.iri not in originals]
        varied, random = set[Workflow](), Random(0)
        # If nothing is known yet, the first round only ranks what the search starts from.
        for _ in range(_ROUNDS + (not candidates) if self.is_open else 1):
            if self.is_open and candidates:
                best = [it for it in ranking.order(candidates) if it not in varied][:_VARIED]
                varied.update(best)
                new += self._around(best, {*candidates, *new, *self._known}, random)
            algorithms = read_realized(store, new)
            admitted = [it for it in new if self.planner.steering.admits(_used(it, algorithms))]
            ranking, new = ranking.extended(admitted, algorithms), []
            candidates += admitted
        return ranking, candidates

    def explained(self, entry: Recommendation, workflow: Workflow) -> Recommendation:
        return replace(entry, steps=self.planner.reasons(workflow))

    def notes(self, ranking: Ranking, ranked: Sequence[Workflow], top: int) -> Iterator[str]:
        run = np.asarray(ranking.cases.known[:, ranking.columns(ranked)].any(axis=0))
        yield (
            f"The planner weighed {counted(len(ranked), 'workflow')}: {run.sum():,} that ran "
            f"before, but for steps that are idle here, and {(~run).sum():,} by their descriptions."
        )
        yield from self.left_out
        places: dict[str, int] = {}
        for place, workflow in enumerate(ranked, 1):
            for profile in map(self.planner.profiles.__getitem__, workflow.body.walk()):
                if not profile.program.operator.shipped:
                    places.setdefault(profile.label, place)
        yield from (
            f"The first plan with {label} is number {place:,}."
            for label, place in places.items()
            if place > top
        )

    @property
    def _known(self) -> list[Workflow]:
        return [it for own in self.sources.values() for it in own]

    def _originals(self, ranking: Ranking) -> dict[str, str]:
        """Of several records, a candidate takes one of the fullest, and of those the best."""
        scenarios, counts = ranking.prediction.scenarios, ranking.cases.known.sum(axis=0)
        columns = {it.iri: at for at, it in enumerate(ranking.inputs.workflows)}
        originals = {}
        for workflow in self.workflows:
            own = [columns[it.iri] for it in self.sources.get(workflow, ()) if it.iri in columns]
            if own:
                is_thin = 2 * counts[own] < counts[own].max()
                best = np.lexsort((scenarios.mean[own], is_thin, scenarios.tiers[own]))[0]
                originals[workflow.iri] = ranking.inputs.workflows[own[best]].iri
        return originals

    def _around(
        self, workflows: Iterable[Workflow], seen: set[Workflow], random: Random
    ) -> list[Workflow]:
        found: list[Workflow] = []
        for workflow in workflows:
            unseen = (it for it in self.planner.neighbors(workflow, random) if it not in seen)
            found += islice(unseen, _NEIGHBORS)
            seen.update(found)
        return found


def _used(workflow: Workflow, algorithms: Mapping[Step, str]) -> set[str]:
    """A tuned step may realize another algorithm than the planner took it for."""
    steps = (Step(it.operator, it.settings) for it in workflow.body.walk())
    return {algorithms[it] for it in steps if it in algorithms}
