"""The workflows among which a fit chooses: known, written or planned."""

from __future__ import annotations

from collections.abc import Sequence, Set
from dataclasses import dataclass

from dmkb.graph.records.taxonomy import read_own_learners
from dmkb.graph.store import Store
from dmkb.planning.data import DataState
from dmkb.services.candidates import candidates_from, installed
from dmkb.services.fitting.request import Request
from dmkb.services.planning.spaces import Planning, no_plan
from dmkb.services.spaces import load_space
from dmkb.values.errors import DmkbError
from dmkb.values.operator import BALANCING
from dmkb.values.task import Task
from dmkb.values.workflow import Workflow
from dmkb.workflows.building import Builder


@dataclass(frozen=True)
class Candidates:
    workflows: list[Workflow]
    # Those with an operator that the user described.
    own: Set[Workflow]
    notes: Sequence[str]


def read_candidates(
    store: Store,
    task: Task,
    data: DataState,
    known: list[Workflow],
    builder: Builder,
    request: Request,
) -> Candidates:
    planning, plans = Planning(store, builder), list[Workflow]()
    if planning.is_needed_for(request.space):
        # New rows may have gaps where the training rows have none.
        workflows, plans = _planned(planning, data.with_any_columns(), request)
    elif request.space is not None:
        workflows = candidates_from(store, request.space, task, known, builder)
    else:
        workflows = []
    if request.is_open:
        # Even a store without experiments gives a model. Its own threshold does the balancing.
        shipped = () if known else load_space(task.name, builder).workflows
        usual = candidates_from(store, None, task, known, builder)
        workflows = [
            it for it in dict.fromkeys([*shipped, *usual, *workflows]) if not _has(it, {BALANCING})
        ]
    workflows, notes = installed(workflows, builder)
    if not (runnable := [it for it in workflows if builder.obstacle(it) is None]):
        raise DmkbError(
            f"None of these workflows can be run here. {builder.obstacle(workflows[0])}"
        )
    learners = set(read_own_learners(store, task))
    own = {*plans, *(it for it in runnable if _has(it, learners))}
    return Candidates(runnable, own.intersection(runnable), [*notes, *planning.notes])


def _planned(
    planning: Planning, data: DataState, request: Request
) -> tuple[list[Workflow], list[Workflow]]:
    """Return a space's workflows, and those of them that were planned for users' operators."""
    space, classes = planning.space(request.space), (request.with_classes, request.without_classes)
    planner = planning.planner(data, *classes, space.templates)
    if not space.templates:
        own = planner.for_users_operators()
        return [*planner.plainest(), *own], own
    if workflows := [*space.workflows, *planning.completed(space.templates, planner)]:
        return list(dict.fromkeys(workflows)), []
    causes = [*planning.objections(space.templates, planner), *planning.notes]
    raise DmkbError(no_plan(space.templates, *classes, causes=causes))


def _has(workflow: Workflow, operators: Set[str]) -> bool:
    return any(step.operator in operators for step in workflow.body.walk())
