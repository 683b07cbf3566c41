"""Running the most useful missing experiments for some seconds, in rounds: choose, run, learn."""

from __future__ import annotations

import math
import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from dmkb.experiments.results import Outcome, limit_passed
from dmkb.experiments.runner import Runner
from dmkb.graph.store import Store
from dmkb.loaders.workflows.spaces import PLANNED, Space
from dmkb.mining.kernels import one_thread
from dmkb.services.dataset_files import read_values
from dmkb.services.planning.spaces import Planning, no_plan
from dmkb.services.running.agenda import URGENT, Agenda, Choice, shared
from dmkb.services.running.candidates import is_open
from dmkb.services.running.report import RunReport, warn_of_unreachable
from dmkb.services.running.request import Request, datasets_to_run
from dmkb.services.running.saving import Saver
from dmkb.services.running.whole import by_task, of_tasks, store_space
from dmkb.values.dataset import Dataset
from dmkb.values.errors import DmkbError, warn
from dmkb.values.experiment import Protocol
from dmkb.values.limits import MEBIBYTE
from dmkb.values.progress import Progress
from dmkb.values.table import Table
from dmkb.values.task import TASKS
from dmkb.values.workflow import Workflow

# The time is cut into so many rounds, each at least so many times as long as its choosing takes.
_ROUNDS, _LEAST_ROUND = 12, 8
# No experiment starts that is expected to need more than this share of the time that is left.
_LONGEST_SHARE = 0.5
# Any is stopped after a round's time, and so many times that of the round's slowest.
_PATIENCE = 5
# Stopping the workers and saving take so long.
_END_SECONDS = 0.5
# Tables stay in memory from round to round, up to so many bytes.
_KEPT_BYTES = 1024 * MEBIBYTE


def run_timed(
    planning: Planning, space: Space | None, datasets: Any, request: Request, progress: Progress
) -> RunReport:
    store, protocols = planning.store, dict[str, Protocol]()
    with request.runner(planning.builder, lambda table, _: protocols[table.iri]) as runner:
        runner.start()
        chosen, loaded = datasets_to_run(store, datasets, request.reading)
        if space and space.workflows and not space.templates:
            chosen = of_tasks(chosen, by_task(space.workflows, planning.builder), bool(datasets))
        tables = _Tables(store)
        agendas = _agendas(planning, space, tables.within_reach(chosen), request)
        protocols |= {k: v for it in agendas for k, v in it.standings.protocols.items()}
        if space and not is_open(space):
            completed = (plan for it in agendas for plan in it.candidates.plans)
            store_space(store, Space(space.name, (*space.workflows, *completed)))
        saver = Saver(store, chosen, request.time_limit)
        rounds = _Rounds(agendas, tables, saver, request, progress)
        try:
            is_complete = rounds.run(runner)
        finally:
            if is_open(space):
                plans = {plan for it in agendas for plan in it.candidates.plans}
                store_space(store, Space(PLANNED, tuple(it for it in rounds.ran if it in plans)))
    # Nobody is told of the starter's datasets, which have no files, unless they were asked for.
    warn_of_unreachable([it for it in chosen if datasets or it.location], tables.unreachable)
    return RunReport(
        space=space.name or None if space else None,
        protocol=saver.protocols or next(iter(protocols.values())).label,
        workflows=len(rounds.ran),
        ran=saver.count - len(saver.failures),
        skipped=sum(it.skipped for it in agendas),
        failed_before=sum(it.failed_before for it in agendas),
        failed=len(saver.failures),
        failures=saver.failures,
        unreachable=tables.unreachable,
        loaded=tuple(loaded),
        purposes=dict(rounds.purposes.most_common()),
        is_complete=is_complete,
    )


def _agendas(
    planning: Planning, space: Space | None, datasets: Sequence[Dataset], request: Request
) -> list[Agenda]:
    if not datasets:
        raise DmkbError(
            "The store has no file for any of these datasets, so nothing can run. "
            "Load yours with `dmkb load datasets FILE`."
        )
    groups = ([it for it in datasets if it.task == task] for task in TASKS.values())
    with one_thread():
        agendas = [Agenda(planning, space, group, request) for group in groups if group]
    for note in planning.notes:
        warn(note)
    if not any(it.candidates.workflows for it in agendas):
        classes = request.with_classes, request.without_classes
        raise DmkbError(no_plan(space.templates if space else (), *classes, "these datasets"))
    return agendas


class _Rounds:
    def __init__(
        self,
        agendas: Sequence[Agenda],
        tables: _Tables,
        saver: Saver,
        request: Request,
        progress: Progress,
    ) -> None:
        assert request.seconds is not None
        self._agendas, self._tables, self._saver, self._progress = agendas, tables, saver, progress
        self._agenda_of = {iri: it for it in agendas for iri in it.states}
        self._started, self._seconds = request.started, request.seconds
        self._deadline = request.started + request.seconds - _END_SECONDS
        self._purpose_of: dict[tuple[str, Workflow], str] = {}
        self.purposes: Counter[str] = Counter()
        self.ran: dict[Workflow, None] = {}
        self._was_cut_short = False
        self._overran: set[Workflow] = set()

    def run(self, runner: Runner) -> bool:
        """Return whether everything ran."""
        choosing, limit = 0.0, runner.time_limit or math.inf
        while (left := self._deadline - time.monotonic()) > choosing:
            began = time.monotonic()
            longest = _LONGEST_SHARE * left * min(runner.width, 2)
            span = max(self._seconds / _ROUNDS, _LEAST_ROUND * choosing)
            # What would remain is too short for another round.
            span = left if left < 1.5 * span else span
            if not (choices := self._choose(longest, span * runner.width)):
                return not (self._was_cut_short or self._choose(math.inf, 1))
            choosing = time.monotonic() - began
            # One that takes far longer than expected must not hold up the others to the end.
            patience = span + _PATIENCE * max(it.seconds for it in choices)
            runner.time_limit = min(limit, longest, patience)
            work = self._work(choices, time.monotonic() + 2 * span)
            self._saver.run(runner, work, self._watch, self._deadline)
        return False

    @one_thread()
    def _choose(self, longest: float, seconds: float) -> list[Choice]:
        chosen = []
        agendas = (it for it in self._agendas if it.states)
        queues = ((it.choices(longest), len(it.states), sum(it.spent.values())) for it in agendas)
        for choice in shared(queues):
            chosen.append(choice)
            if (seconds := seconds - choice.seconds) <= 0:
                break
        self._purpose_of = {(it.dataset.iri, it.workflow): it.purpose for it in chosen}
        return chosen

    def _work(
        self, choices: Sequence[Choice], end: float
    ) -> Iterator[tuple[Table, Sequence[Workflow]]]:
        """A round that takes far longer than expected ends early, so as to learn the times.

        For the same reason, a workflow that has passed the time limit waits for the next round.
        """
        self._overran.clear()
        batches = defaultdict(list)
        for choice in sorted(choices, key=lambda it: it.purpose not in URGENT):
            batches[choice.purpose in URGENT, choice.dataset.iri].append(choice)
        for place, ((_, iri), own) in enumerate(batches.items()):
            if place and time.monotonic() > end:
                return
            agenda, table = self._agenda_of[iri], self._tables.read(own[0].dataset)
            wanted = (it.workflow for it in own if it.workflow not in self._overran)
            if not table:
                agenda.states.pop(iri, None)
            elif workflows := agenda.suited(table, wanted):
                yield table, workflows

    def _watch(self, outcomes: Sequence[Outcome]) -> None:
        for it in outcomes:
            agenda = self._agenda_of[it.experiment.dataset]
            purpose = self._purpose_of[it.experiment.dataset, it.workflow]
            agenda.tell(it, purpose, is_cut_short := self._saver.is_cut_short(it))
            self._was_cut_short |= is_cut_short
            if limit_passed(it.experiment.failure or "") is not None:
                self._overran.add(it.workflow)
            if not is_cut_short:
                self.purposes[purpose] += 1
                self.ran[it.workflow] = None
        total = math.ceil(self._seconds)
        self._progress(min(int(time.monotonic() - self._started), total), total)


class _Tables:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._kept: dict[str, Table] = {}
        # As in the report.
        self.unreachable: dict[str, str] = {}

    def within_reach(self, datasets: Sequence[Dataset]) -> list[Dataset]:
        """A file is not read until it is needed, so it may yet turn out to be gone."""
        return [it for it in datasets if it.location or self.read(it)]

    def read(self, dataset: Dataset) -> Table | None:
        if dataset.iri in self._kept:
            return self._kept[dataset.iri]
        try:
            table, _ = read_values(self._store, dataset)
        except DmkbError as error:
            self.unreachable[dataset.name] = str(error)
            return None
        if sum(it.features.nbytes for it in (table, *self._kept.values())) <= _KEPT_BYTES:
            self._kept[dataset.iri] = table
        return table
