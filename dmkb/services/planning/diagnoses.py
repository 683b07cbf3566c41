"""Telling beforehand which workflows cannot run on a dataset."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence, Set
from functools import cache

from dmkb.graph.records.datasets import read_characteristics
from dmkb.graph.records.planning import read_domain, read_limited, read_programs
from dmkb.graph.records.taxonomy import read_realized
from dmkb.graph.records.workflows import read_spaces
from dmkb.graph.store import Store
from dmkb.loaders.workflows.spaces import shipped_spaces
from dmkb.planning.data import DataState
from dmkb.planning.diagnosis import Diagnoser, Diagnosis
from dmkb.values.dataset import Characteristics, Dataset
from dmkb.values.errors import DmkbError, warn
from dmkb.values.operator import Operator
from dmkb.values.options import option
from dmkb.values.table import Table
from dmkb.values.words import counted
from dmkb.values.workflow import Workflow
from dmkb.workflows.building import Builder

# The distinct reasons that a note gives.
_REASONS_SHOWN = 3


def measured_state(store: Store, dataset: Dataset) -> DataState:
    """Say what holds of a stored dataset, as far as its characteristics tell."""
    measured = read_characteristics(store, [dataset.iri]).get(dataset.iri, Characteristics())
    return DataState.of_measures(dataset.task, measured.values)


def diagnoser(
    store: Store, workflows: Sequence[Workflow], operators: Mapping[str, Operator]
) -> Diagnoser:
    programs = read_programs(store, operators)
    return Diagnoser(read_domain(store, programs, read_realized(store, workflows)))


def not_shipped(store: Store, workflows: Iterable[Workflow]) -> set[Workflow]:
    """The shipped spaces take any columns, but another workflow may have suited only its tables."""
    spaces = read_spaces(store)
    shipped = {iri for name in shipped_spaces() for iri in spaces.get(name, ())}
    return {it for it in workflows if it.iri not in shipped}


def feasible(
    store: Store,
    workflows: list[Workflow],
    data: DataState,
    builder: Builder,
    users: Set[Workflow] = frozenset(),
    will_run: bool = False,
    has_others: bool = False,
) -> tuple[list[Workflow], list[str]]:
    """Pass over the workflows that cannot take a table's size, with notes on why.

    Of those that are `users`' own, also pass over the ones that would fail. Where that leaves none
    and the caller has no others, all stay, unless they would fail and are to run.
    """
    found = _diagnoses(store, workflows, data, builder, users)
    failing = {it: own.reason for it, own in found.items() if own.fails}
    too_large = {it: own.reason for it, own in found.items() if not own.fails}
    kept, notes = [it for it in workflows if it not in failing], []
    if not (kept or has_others):
        note = f"None of these workflows can run on this table. {_said(failing)}"
        if will_run:
            raise DmkbError(f"{note} `dmkb run` would try all the same.")
        return workflows, [note]
    if failing:
        notes.append(f"This leaves out {_counted(failing)} that would fail. {_said(failing)}")
    if too_large:
        sample = f"{next(iter(too_large.values()))} {option('max_rows')} takes a sample."
        if len(too_large) == len(kept) and not has_others:
            return kept, [*notes, f"The table is too large for all of these workflows. {sample}"]
        notes.append(f"This leaves out {_counted(too_large)} for the table's size. {sample}")
    return [it for it in kept if it not in too_large], notes


class Forewarning:
    """Warns of the workflows that will not get through a table, once for each fault.

    They are run all the same, since a failure is a result that the meta-model learns from.
    """

    def __init__(self, store: Store, workflows: Sequence[Workflow], builder: Builder) -> None:
        self._workflows = set(workflows)
        self._diagnoser = cache(lambda: diagnoser(store, workflows, builder.operators))
        self._said: set[tuple[str, str]] = set()

    def give(self, name: str, table: Table, workflows: Iterable[Workflow]) -> None:
        data = DataState.of_table(table)
        for workflow in filter(self._workflows.__contains__, workflows):
            found = self._diagnoser()(workflow, data)
            if found and found.subject not in self._said:
                self._said.add(found.subject)
                outcome = "cannot run" if found.fails else "is unlikely to finish"
                warn(f"{workflow.label!r} {outcome} on {name!r}. {found.reason}")


def _diagnoses(
    store: Store, workflows: list[Workflow], data: DataState, builder: Builder, users: Set[Workflow]
) -> dict[Workflow, Diagnosis]:
    """Where only the size matters, read no more of the ontology than it calls for: mostly none."""
    operators = builder.operators
    if not users:
        sizes = {"maxRows": data.rows, "maxFeatures": data.features, "maxClasses": data.classes}
        limited = read_limited(store, sizes)
        limited |= {it.name for it in operators.values() if it.python_class in limited}
        workflows = [it for it in workflows if not limited.isdisjoint(_operators(it))]
        used = {name for workflow in workflows for name in _operators(workflow)}
        operators = {name: it for name, it in operators.items() if name in used}
    if not workflows:
        return {}
    diagnose = diagnoser(store, workflows, operators)
    found = {it: (diagnose if it in users else diagnose.of_size)(it, data) for it in workflows}
    return {it: diagnosis for it, diagnosis in found.items() if diagnosis}


def _operators(workflow: Workflow) -> set[str]:
    return {step.operator for step in workflow.body.walk()}


def _counted(reasons: dict[Workflow, str]) -> str:
    return counted(len(reasons), "workflow")


def _said(reasons: dict[Workflow, str]) -> str:
    first = {reason: workflow for workflow, reason in reversed(reasons.items())}
    shown = list(reversed(first.items()))[:_REASONS_SHOWN]
    return " ".join(f"In {workflow.label!r}: {reason}" for reason, workflow in shown)
