"""The spaces that depend on the dataset: `planned`, and those with templates."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from importlib.util import find_spec
from typing import Any

from dmkb.graph.records.planning import algorithms_for_tasks, read_domain, read_programs
from dmkb.graph.records.taxonomy import algorithms_named, read_realized, read_steering
from dmkb.graph.records.workflows import read_spaces
from dmkb.graph.store import Store
from dmkb.loaders.workflows.spaces import ANY, PLANNED, Space, is_planned, read_space
from dmkb.planning.data import DataState
from dmkb.planning.options import options_of
from dmkb.planning.planner import Planner
from dmkb.services.spaces import canonical, load_space
from dmkb.values.errors import DmkbError
from dmkb.values.operator import Operator
from dmkb.values.planning.domain import Program
from dmkb.values.workflow import Block, Step, Workflow
from dmkb.workflows.building import Builder
from dmkb.workflows.names import label_of


class Planning:
    """Makes planners from what a store knows, with the operators that can be built here.

    Unless it `will_run`, a user's operator whose package is not allowed is planned all the same.
    """

    def __init__(self, store: Store, builder: Builder, will_run: bool = True) -> None:
        self.store, self.builder, self._will_run = store, builder, will_run
        self._kinds: dict[str, set[str]] = {}
        # Why users' own operators are in no plan.
        self.notes: list[str] = []

    def planner(
        self,
        data: DataState,
        wanted: Sequence[str] = (),
        unwanted: Sequence[str] = (),
        workflows: Iterable[Workflow] = (),
    ) -> Planner:
        """Return a planner that classes steer, and that can also trim or vary `workflows`."""
        options = (Workflow(Block.chain(it)) for it in options_of(self._programs, data))
        realized = read_realized(self.store, [*options, *workflows])
        steering = read_steering(self.store, wanted, unwanted)
        return Planner(read_domain(self.store, self._programs, realized), data, steering)

    def is_needed_for(self, source: Any) -> bool:
        """Tell whether a space is `planned` or has templates, without building any workflow."""
        if is_planned(source) or not isinstance(source, str | os.PathLike):
            return is_planned(source)
        return source not in read_spaces(self.store) and self._look_up_kinds(source)

    def space(self, source: Any) -> Space:
        """Do as `load_space`, with templates. `planned` has no workflows but a dataset's."""
        if is_planned(source):
            return Space(PLANNED, ())
        if isinstance(source, str | os.PathLike):
            self._look_up_kinds(source)
        return load_space(source, self.builder, lambda name: bool(self._kinds.get(name)))

    def completed(self, templates: Sequence[Workflow], planner: Planner) -> list[Workflow]:
        """Complete templates of `space`. The steps that they name are checked by building them."""
        kinds = self._placeholders
        workflows: list[Workflow] = []
        for template in templates:
            chain = planner.profiles.unfolded(template.body.steps)
            inner = (step for it in chain for block in it.blocks for step in block.walk())
            if nested := next((it.operator for it in inner if it.operator in kinds), None):
                raise DmkbError(
                    f"{nested!r} stands among the members of a composite step, where the planner "
                    "does not choose. Name an operator there."
                )
            plans = planner.completed(template, kinds)
            if any(step.operator not in kinds for step in chain):
                plans = [canonical(it, self.builder) for it in plans]
            workflows += plans
        return list(dict.fromkeys(workflows))

    def objections(self, templates: Sequence[Workflow], planner: Planner) -> list[str]:
        """Say why the first of some templates has no plan, where that is plain."""
        return [it for one in templates[:1] if (it := planner.objection(one, self._placeholders))]

    @property
    def _placeholders(self) -> dict[str, set[str]]:
        return {ANY + name: algorithms for name, algorithms in self._kinds.items()}

    def _look_up_kinds(self, source: str | os.PathLike[str]) -> bool:
        """Look up all at once the names in a space that are no operator's. Say if there are any."""
        names: set[str] = set()

        def noted(name: str) -> bool:
            names.add(name)
            return True

        with suppress(DmkbError):  # It comes again when the space is loaded, and says more.
            read_space(source, self.builder.operators.values(), noted)
        if new := names - self._kinds.keys():
            self._kinds |= algorithms_named(self.store, new, None)
        if others := {name for name in new if not self._kinds[name]}:
            self._kinds |= algorithms_for_tasks(self.store, others)
        return bool(names)

    @cached_property
    def _programs(self) -> Mapping[str, Program]:
        return {
            name: replace(it, is_planned=it.is_planned and self._is_usable(it))
            for name, it in read_programs(self.store, self.builder.operators).items()
        }

    def _is_usable(self, program: Program) -> bool:
        operator = program.operator
        obstacle = self.builder.obstacle(Workflow(Block.chain([Step(operator.name)])))
        if operator.shipped:
            return obstacle is None and _is_installed(operator)
        if obstacle and not self._will_run:
            return True
        try:
            fixed = {it.key: None for it in program.planned_settings}
            self.builder.step_call(Step.of(operator.name, fixed))
        except DmkbError as error:
            self.notes.append(f"No plan has {operator.label}. {error}")
            return False
        return True


def no_plan(
    templates: Sequence[Workflow],
    wanted: Sequence[str] = (),
    unwanted: Sequence[str] = (),
    table: str = "this table",
    causes: Sequence[str] = (),
) -> str:
    """Say that nothing fits, and what was asked for."""
    asked = [
        *(f"like {label_of(it.body)!r}" for it in templates[:1]),
        *(f"with {it!r}" for it in wanted),
        *(f"without {it!r}" for it in unwanted),
    ]
    usual = "It uses no step that would be idle, would fail, or is not feasible at this size."
    nothing = f"The planner finds no workflow {' and '.join(asked)}{' ' * bool(asked)}for {table}."
    return " ".join([nothing, *(causes or [usual])])


def _is_installed(operator: Operator) -> bool:
    with suppress(ImportError, ValueError):
        return find_spec((operator.python_class or "").partition(".")[0]) is not None
    return False
