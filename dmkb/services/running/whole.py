"""Running all of a space's experiments that a store lacks."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import Any

from dmkb.graph.records.workflows import read_spaces, read_workflows, space_change, workflow_change
from dmkb.graph.store import Store
from dmkb.loaders.workflows.spaces import PLANNED, Space
from dmkb.planning.data import DataState
from dmkb.services.candidates import of_classes, with_classes
from dmkb.services.dataset_files import read_values
from dmkb.services.planning.diagnoses import Forewarning
from dmkb.services.planning.spaces import Planning, no_plan
from dmkb.services.running.done import Done
from dmkb.services.running.report import RunReport, warn_of_unreachable
from dmkb.services.running.request import Request, datasets_to_run
from dmkb.services.running.saving import Saver
from dmkb.validation.folds import protocol_for
from dmkb.values.dataset import Dataset
from dmkb.values.errors import DmkbError, warn
from dmkb.values.experiment import OUR_DESIGNS
from dmkb.values.progress import Progress
from dmkb.values.table import Table
from dmkb.values.task import Task
from dmkb.values.words import counted, enumerated
from dmkb.values.workflow import Workflow
from dmkb.workflows.building import Builder

_FOLDS = 10


def run_whole(
    planning: Planning, space: Space, datasets: Any, request: Request, progress: Progress
) -> RunReport:
    store, builder = planning.store, planning.builder
    folds = _FOLDS if request.folds is None else request.folds
    with request.runner(builder, folds) as runner:
        wanted = _Wanted(space, planning, request)
        chosen, loaded = datasets_to_run(store, datasets, request.reading)
        chosen = wanted.datasets_among(chosen, is_choice=datasets is not None)
        workflows = {it.iri: wanted.workflows_for(it) for it in chosen}
        store_space(store, wanted.space(workflows.values()))
        # A dataset's split allows just one of these.
        protocols = [protocol_for(it, folds, request.seed) for it in OUR_DESIGNS]
        done = Done(store, builder, request, protocols, workflows)
        missing = {iri: done.missing(iri, own) for iri, own in workflows.items()}
        work = _Work(store, chosen, missing, Forewarning(store, space.workflows, builder))
        saver = Saver(store, chosen, request.time_limit)
        saver.run(runner, work, lambda _: progress(saver.count, work.total))
    unreachable = wanted.unreachable | work.unreachable
    warn_of_unreachable(chosen, unreachable)
    return RunReport(
        space=space.name or None,
        protocol=saver.protocols or protocols[0].label,
        workflows=len({*wanted.written}.union(*workflows.values())),
        ran=saver.count - len(saver.failures),
        skipped=sum(len(own) - len(missing[iri]) for iri, own in workflows.items()),
        failed_before=sum(done.count_failures(iri, own) for iri, own in workflows.items()),
        failed=len(saver.failures),
        failures=saver.failures,
        unreachable=unreachable,
        loaded=tuple(loaded),
    )


class _Wanted:
    """The workflows of a space for each dataset: those of its task, and those planned for it."""

    def __init__(self, space: Space, planning: Planning, request: Request) -> None:
        self._store, self._space, self._planning = planning.store, space, planning
        self._classes = request.with_classes, request.without_classes
        self.written = written_of(space, planning, request)
        self._by_task = by_task(self.written, planning.builder)
        self._is_planned = bool(space.templates or space.name == PLANNED)
        # As in the report.
        self.unreachable: dict[str, str] = {}
        self._unplanned: list[str] = []
        self._causes: list[str] = []

    def datasets_among(self, datasets: list[Dataset], is_choice: bool) -> list[Dataset]:
        return datasets if self._is_planned else of_tasks(datasets, self._by_task, is_choice)

    def workflows_for(self, dataset: Dataset) -> list[Workflow]:
        written, templates = self._by_task.get(dataset.task, []), self._space.templates
        if not self._is_planned:
            return written
        try:
            data = DataState.of_table(read_values(self._store, dataset)[0])
        except DmkbError as error:
            self.unreachable[dataset.name] = str(error)
            return []
        planner = self._planning.planner(data, *self._classes, templates)
        plans = self._planning.completed(templates, planner) if templates else planner.plainest()
        if not plans:
            self._unplanned.append(dataset.name)
            self._causes = self._causes or self._planning.objections(templates, planner)
        return list(dict.fromkeys([*written, *plans]))

    def space(self, workflows: Iterable[Sequence[Workflow]]) -> Space:
        """Return the space with all its plans, after saying what could not be planned."""
        whole = dict.fromkeys(chain(self._space.workflows, *workflows))
        for note in self._planning.notes:
            warn(note)
        if self._unplanned:
            names = enumerated(self._unplanned)
            problem = no_plan(self._space.templates, *self._classes, names, self._causes)
            if not whole:
                raise DmkbError(problem)
            warn(problem)
        return Space(self._space.name, tuple(whole))


def written_of(space: Space, planning: Planning, request: Request) -> list[Workflow]:
    """List a space's own workflows, if they are of the classes that were asked for."""
    written, classes = list(space.workflows), (request.with_classes, request.without_classes)
    has_plans = space.templates or space.name == PLANNED
    return (with_classes if has_plans else of_classes)(planning.store, written, *classes)


def by_task(workflows: Iterable[Workflow], builder: Builder) -> dict[Task, list[Workflow]]:
    found = defaultdict(list)
    for workflow in workflows:
        found[builder.task(workflow)].append(workflow)
    return dict(found)


def of_tasks(datasets: list[Dataset], tasks: Collection[Task], is_choice: bool) -> list[Dataset]:
    """Keep the datasets that some workflow can learn, and speak of any other that was named."""
    kept = [dataset for dataset in datasets if dataset.task in tasks]
    other = next((dataset for dataset in datasets if dataset.task not in tasks), None)
    if other is not None:
        mismatch = (
            f"{other.name!r} needs {other.task.name}, and the workflows do none. "
            f"The space {other.task.name!r} does."
        )
        if not kept:
            raise DmkbError(mismatch)
        if is_choice:
            warn(f"Skipped {counted(len(datasets) - len(kept), 'dataset')}. {mismatch}")
    return kept


def store_space(store: Store, space: Space) -> None:
    workflows = list(space.workflows)
    if space.name == PLANNED and (earlier := read_spaces(store).get(PLANNED)):
        # It holds the plans for all datasets so far.
        workflows = list(dict.fromkeys([*workflows, *read_workflows(store, earlier).values()]))
    if space.name and workflows:
        store.write(space_change(store, space.name, workflows))
    else:
        store.write(workflow_change(store, workflows))


class _Work:
    """Reads each dataset that lacks experiments, when the runner asks for it."""

    def __init__(
        self,
        store: Store,
        datasets: Iterable[Dataset],
        missing: Mapping[str, Sequence[Workflow]],
        forewarning: Forewarning,
    ) -> None:
        self._store, self._missing, self._forewarning = store, missing, forewarning
        self._datasets = [dataset for dataset in datasets if missing[dataset.iri]]
        self.total = sum(map(len, missing.values()))
        self.unreachable: dict[str, str] = {}

    def __iter__(self) -> Iterator[tuple[Table, Sequence[Workflow]]]:
        # Those without a file come first, so that the total is right from the start.
        for dataset in sorted(self._datasets, key=lambda it: it.location is not None):
            try:
                table, _ = read_values(self._store, dataset)
            except DmkbError as error:
                self.unreachable[dataset.name] = str(error)
                self.total -= len(self._missing[dataset.iri])
            else:
                self._forewarning.give(dataset.name, table, self._missing[dataset.iri])
                yield table, self._missing[dataset.iri]
