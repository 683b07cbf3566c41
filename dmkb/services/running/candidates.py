"""The workflows among which a run of some seconds chooses, for the datasets of one task.

A plan is made as if its table had gaps, names and dates. So it runs on other tables too, where its
results add up to one record. A recommendation takes the idle steps out again.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import groupby, islice
from random import Random

from dmkb.graph.records.effects import read_effects
from dmkb.graph.records.mining_jobs import read_jobs
from dmkb.graph.records.workflows import read_workflows
from dmkb.loaders.workflows.spaces import PLANNED, Space
from dmkb.planning.data import DataState
from dmkb.planning.planner import Planner
from dmkb.services.candidates import candidates_from, with_classes
from dmkb.services.planning.spaces import Planning
from dmkb.services.running.request import Request
from dmkb.services.running.whole import by_task, written_of
from dmkb.services.spaces import canonical
from dmkb.values.errors import DmkbError, withholding_warnings
from dmkb.values.task import Task
from dmkb.values.workflow import Workflow

# Tables with more features than this get plans of their own, since selection is not idle there.
_WIDE = 500
# The leading workflows that a round varies, and the new neighbors that it takes of each.
_VARIED, _NEIGHBORS = 6, 10


def is_open(space: Space | None) -> bool:
    """Tell whether a run may go on to any plan."""
    return space is None or space.name == PLANNED


class Candidates:
    def __init__(
        self,
        planning: Planning,
        space: Space | None,
        request: Request,
        task: Task,
        states: Mapping[str, DataState],
        known: Sequence[Workflow],
    ) -> None:
        """`states` are those of the datasets within reach, and `known` has experiments."""
        self._planning, self._space, self._task, self._states = planning, space, task, states
        self._classes, self._known = (request.with_classes, request.without_classes), known
        self._is_open = is_open(space)
        self._random = Random(request.seed)
        self.plans: set[Workflow] = set()
        self.workflows: dict[Workflow, None] = {}
        if space is None:
            self._add([*known, *self._shipped(), *(it for it, _ in self.missing_runs)])
        else:
            written = written_of(space, planning, request)
            self._add(by_task(written, planning.builder).get(task, []))
        for planner, _ in self._planners:
            if space and space.templates:
                self._add_plans(planning.completed(space.templates, planner))
            else:
                self._add_plans([*planner.plainest(), *planner.for_users_operators()])

    @cached_property
    def missing_runs(self) -> list[tuple[Workflow, tuple[str, ...]]]:
        """The runs that mining jobs ask for, with their datasets: each question's first, and on."""
        if self._space is not None:
            return []
        store, found = self._planning.store, []
        mined = (
            read_effects(store, it.iri) for it in read_jobs(store) if it.task == self._task.name
        )
        for question in (it for effects in mined if effects for it in effects.open_questions):
            twins = read_workflows(store, [run.twin for run in question.runs])
            for place, run in enumerate(question.runs):
                # Its twin may be gone, or an import that cannot be built.
                with suppress(KeyError, DmkbError):
                    workflow = canonical(run.workflow(twins[run.twin]), self._planning.builder)
                    found.append((place, workflow, question.datasets))
        return [(it, datasets) for _, it, datasets in sorted(found, key=lambda it: it[0])]

    def vary(self, leaders: Callable[[Sequence[str]], Iterable[Workflow]]) -> None:
        """Add neighbors of the workflows that `leaders` gives for some datasets."""
        for planner, datasets in self._planners if self._is_open else ():
            buildable = (it for it in leaders(datasets) if not self._planning.builder.obstacle(it))
            for leader in islice(buildable, _VARIED):
                neighbors = planner.neighbors(leader, self._random)
                new = (it for it in neighbors if it not in self.workflows)
                self._add_plans(list(islice(new, _NEIGHBORS)))

    def _add(self, workflows: Iterable[Workflow]) -> None:
        buildable = [it for it in workflows if not self._planning.builder.obstacle(it)]
        admitted = with_classes(self._planning.store, buildable, *self._classes)
        self.workflows |= dict.fromkeys(admitted)

    def _add_plans(self, plans: Sequence[Workflow]) -> None:
        self.plans.update(it for it in plans if it not in self.workflows)
        self.workflows |= dict.fromkeys(plans)

    def _shipped(self) -> Sequence[Workflow]:
        with withholding_warnings():  # Nobody asked for those whose library is missing.
            store, builder = self._planning.store, self._planning.builder
            return candidates_from(store, self._task.name, self._task, list(self._known), builder)

    @cached_property
    def _planners(self) -> list[tuple[Planner, list[str]]]:
        """A planner for the narrow datasets and one for the wide, each for its middle one."""
        templates = self._space.templates if self._space else ()
        if not (self._is_open or templates):
            return []
        ordered = sorted(self._states, key=lambda iri: self._states[iri].features)
        groups = groupby(ordered, key=lambda iri: self._states[iri].features > _WIDE)
        planners = []
        for datasets in (list(group) for _, group in groups):
            data = self._states[datasets[len(datasets) // 2]].with_any_columns()
            planner = self._planning.planner(data, *self._classes, [*self._known, *templates])
            planners.append((planner, datasets))
        return planners
