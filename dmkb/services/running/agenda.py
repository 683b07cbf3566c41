"""The experiments of one task that a run of some seconds wants next, and why."""

from __future__ import annotations

import heapq
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from operator import itemgetter

import numpy as np

from dmkb.experiments.results import Outcome
from dmkb.loaders.workflows.spaces import Space
from dmkb.mining.recommender.acquisition import Acquisition, Cell
from dmkb.planning.data import DataState
from dmkb.services.planning.diagnoses import diagnoser
from dmkb.services.planning.spaces import Planning
from dmkb.services.running.candidates import Candidates
from dmkb.services.running.done import Done
from dmkb.services.running.request import Request
from dmkb.services.running.standings import Standings
from dmkb.values.arrays import Flags
from dmkb.values.dataset import Dataset
from dmkb.values.table import Table
from dmkb.values.workflow import Workflow

NEW_DATASETS = "on datasets that had next to no results"
OWN_OPERATORS = "with operators that you described"
OPEN_QUESTIONS = "for the open questions of mining jobs"
ADVICE = "where they should most improve advice"
# The purposes share the time in these proportions, for as long as each has anything to run.
_SHARES = {NEW_DATASETS: 8, OWN_OPERATORS: 6, OPEN_QUESTIONS: 1, ADVICE: 2}
# These go first within a round, in case it takes longer than expected.
URGENT = (NEW_DATASETS, OWN_OPERATORS)
# An effect takes six studies, and a condition about twenty.
_SETTLING_DATASETS = 20


@dataclass(frozen=True)
class Choice:
    dataset: Dataset
    workflow: Workflow
    purpose: str
    # The processor time to expect.
    seconds: float


class Agenda:
    def __init__(
        self, planning: Planning, space: Space | None, datasets: Sequence[Dataset], request: Request
    ) -> None:
        """The `datasets` are within reach, and of one task."""
        store, builder, task = planning.store, planning.builder, datasets[0].task
        self._planning, self.standings = planning, Standings(store, task, datasets, request)
        measures, known = self.standings.measures, list(self.standings.workflows)
        self.states = {it.iri: DataState.of_measures(task, measures[it.iri]) for it in datasets}
        self.candidates = Candidates(planning, space, request, task, self.states, known)
        under = defaultdict(list)
        for iri in self.states:
            under[self.standings.protocols[iri]].append(iri)
        self._done = {it: Done(store, builder, request, [it], own) for it, own in under.items()}
        self._closed: set[Cell] = set()
        self._seen: set[str] = set()
        # The processor time that each purpose has really had.
        self.spent = dict.fromkeys(_SHARES, 0.0)
        self._last: Acquisition | None = None
        self._take_up_candidates()
        # As in the report. What is stale, or a failure to be repeated, counts as missing.
        self.skipped = self.failed_before = 0
        workflows = self.standings.workflows
        for row, column in np.argwhere(self._wanted()).tolist():
            dataset, workflow = self.standings.datasets[row].iri, workflows[column]
            done = self._done[self.standings.protocols[dataset]]
            if done.has(dataset, workflow):
                self._closed.add((row, column))
                self.skipped += 1
                self.failed_before += done.count_failures(dataset, [workflow])
            else:
                self.standings.forget((row, column))

    def tell(self, outcome: Outcome, purpose: str, is_cut_short: bool) -> None:
        self.spent[purpose] += outcome.experiment.seconds or 0
        if is_cut_short:
            self._closed.add(self.standings.cut_short(outcome.workflow, outcome.experiment))
        else:
            self.standings.tell(outcome.workflow, outcome.experiment)

    def suited(self, table: Table, workflows: Iterable[Workflow]) -> list[Workflow]:
        """Judge from now on by a table's values, which settle what its measures left in doubt."""
        if table.iri not in self._seen:
            self._seen.add(table.iri)
            self.states[table.iri] = DataState.of_table(table)
        return [it for it in workflows if self._diagnoser.suits(it, self.states[table.iri])]

    def _wanted(self) -> Flags:
        """Mark the candidates on the datasets within reach."""
        columns = [it in self.candidates.workflows for it in self.standings.workflows]
        return np.outer(self.standings.rows_of(self.states), columns).astype(bool)

    def choices(self, most_seconds: float) -> Iterator[Choice]:
        """Yield a round's experiments, of which none should take longer than allowed."""
        if not self.candidates.workflows:
            return iter(())
        if self._last:
            self.candidates.vary(self._leaders)
            self._take_up_candidates()
        wanted = self._wanted()
        for cell in self._closed:
            wanted[cell] = False
        self._last = choice = self.standings.acquisition(wanted, most_seconds, self._may_run)
        queues = {
            NEW_DATASETS: choice.for_new_datasets(),
            OWN_OPERATORS: self._of_own_operators(choice),
            OPEN_QUESTIONS: self._of_open_questions(choice),
            ADVICE: choice.for_advice(),
        }
        taken: set[Cell] = set()
        return shared(
            (self._chosen(cells, why, choice, taken), _SHARES[why], self.spent[why])
            for why, cells in queues.items()
        )

    def _take_up_candidates(self) -> None:
        store, builder = self._planning.store, self._planning.builder
        self.standings.add(self.candidates.workflows)
        self._diagnoser = diagnoser(store, list(self.candidates.workflows), builder.operators)

    def _leaders(self, datasets: Sequence[str]) -> Iterator[Workflow]:
        order = self._last.portfolio(self.standings.rows_of(datasets)) if self._last else []
        return (self.standings.workflows[column] for column in order)

    def _may_run(self, cell: Cell) -> bool:
        dataset, workflow = self.standings.datasets[cell[0]].iri, self.standings.workflows[cell[1]]
        if not (
            dataset in self.states
            and self._diagnoser.suits(workflow, self.states[dataset])
            and not self._done[self.standings.protocols[dataset]].has(dataset, workflow)
        ):
            self._closed.add(cell)
        return cell not in self._closed

    def _of_own_operators(self, choice: Acquisition) -> Iterator[Cell]:
        """Run one workflow of each everywhere: the one that was begun, or the most promising."""
        operators, counts = self._planning.builder.operators, self.standings.known.sum(axis=0)
        first: dict[str, int] = {}
        columns = map(self.standings.column_of, self.candidates.workflows)
        for column in sorted(columns, key=lambda it: (-counts[it], -choice.promise[it])):
            for step in self.standings.workflows[column].body.walk():
                if not operators[step.operator].shipped:
                    first.setdefault(step.operator, column)
        queues = [choice.cells_of(column) for column in dict.fromkeys(first.values())]
        # They take turns.
        return map(itemgetter(1), heapq.merge(*map(enumerate, queues)))

    def _of_open_questions(self, choice: Acquisition) -> Iterator[Cell]:
        known = self.standings.known
        for workflow, datasets in self.candidates.missing_runs:
            if workflow in self.candidates.workflows:
                rows, column = self.standings.rows_of(datasets), self.standings.column_of(workflow)
                lacking = max(_SETTLING_DATASETS - int(known[rows, column].sum()), 0)
                yield from islice(choice.cells_of(column, rows), lacking)

    def _chosen(
        self, cells: Iterable[Cell], purpose: str, choice: Acquisition, taken: set[Cell]
    ) -> Iterator[Choice]:
        datasets, workflows = self.standings.datasets, self.standings.workflows
        for row, column in cells:
            if (row, column) not in taken:
                taken.add((row, column))
                yield Choice(datasets[row], workflows[column], purpose, choice.seconds[row, column])


def shared(queues: Iterable[tuple[Iterable[Choice], float, float]]) -> Iterator[Choice]:
    """Merge queues, each with its share and the time that it has had, so as to keep the shares."""

    def timed(
        queue: Iterable[Choice], share: float, spent: float
    ) -> Iterator[tuple[float, Choice]]:
        for choice in queue:
            spent += choice.seconds
            yield spent / share, choice

    merged = heapq.merge(*(timed(*it) for it in queues), key=itemgetter(0))
    return map(itemgetter(1), merged)
