"""Runs workflows fold by fold on all workers, keeps their models, and gives up on late ones."""

from __future__ import annotations

import math
import pickle
import time
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count

import numpy as np

from dmkb.ensembles.calibration import Scaling
from dmkb.ensembles.ensemble import Member, raw_output
from dmkb.experiments.estimators import FittedWorkflow
from dmkb.experiments.results import ALL_ROWS, PAST_MEMORY, FoldResult, joined, limit_passed
from dmkb.experiments.workers.executors import Batch, Task
from dmkb.experiments.workers.pools import Pool
from dmkb.validation.folds import assign_folds
from dmkb.validation.metrics import HeldOut
from dmkb.values.arrays import Floats
from dmkb.values.experiment import Protocol
from dmkb.values.operator import HEEDING_DEADLINES
from dmkb.values.table import Table
from dmkb.values.workflow import Workflow
from dmkb.workflows.building import Builder

_WAIT_SECONDS = 0.05
# Behind a fold that is longer than this none is queued, for its time left would be unknown.
_QUICK_SECONDS = 0.4
# The share of a fold's time for learning. The rest predicts the held-out rows and sends the model.
_LEARNING_SHARE = 0.8
# However short the time, the first model may learn this long.
_FIRST_SECONDS = 1.0
# A learner that can be hurried still gives a good model in this share of its time.
HURRIED_SHARE = 0.5


def can_hurry(workflow: Workflow) -> bool:
    return any(step.operator.startswith(HEEDING_DEADLINES) for step in workflow.body.walk())


@dataclass(eq=False)
class Run:
    """One workflow's folds so far."""

    workflow: Workflow
    # The seconds after which each fold's learner is to stop, if it can.
    allowance: float
    # The bytes that a worker may hold beside the table, while it does one of these folds.
    memory_limit: int | None
    results: dict[int, FoldResult] = field(default_factory=dict)
    failure: str | None = None
    # Given up for want of time, which says nothing against the workflow.
    is_late: bool = False
    # Set when it has all its folds: its calibration, and what it then says of the held-out rows.
    scaling: Scaling | None = None
    output: Floats | None = None

    @property
    def folds(self) -> list[FoldResult]:
        return [self.results[fold] for fold in sorted(self.results) if fold != ALL_ROWS]

    @property
    def has_model(self) -> bool:
        return not self.failure and any(it.model for it in self.folds)

    @property
    def is_cut(self) -> bool:
        """Whether its learner was stopped for want of time. Then the score is not its own."""
        return any(it.is_cut for it in self.results.values())

    @property
    def is_experiment(self) -> bool:
        """Whether it tells of the workflow, and not of this fit's time or memory."""
        return not (self.is_late or self.is_cut or self.failure == PAST_MEMORY)

    @property
    def fold_seconds(self) -> float:
        """The mean time of its folds so far on the clock, or NaN."""
        return float(np.mean([it.elapsed for it in self.results.values()] or [np.nan]))

    def conclude(self, held: HeldOut) -> None:
        found = joined([it.prediction for it in self.folds if it.prediction], held)
        output = raw_output(found, len(held.class_sizes))
        if len(held.class_sizes):
            self.scaling = Scaling.fit(output, held.labels, found.are_probabilities)
        self.output = self.scaling.apply(output) if self.scaling else output

    def member(self) -> Member:
        """Return the model of all rows if there is one, and otherwise those of the folds."""
        folds = [ALL_ROWS] if ALL_ROWS in self._models else sorted(self._models)
        return Member([self._models[fold] for fold in folds], self.scaling)

    def member_without(self, fold: int) -> Member | None:
        """Return the model that never saw a fold, by its place among `folds`, if it was kept."""
        model = self._models.get(self.folds[fold].fold)
        return Member([model], self.scaling) if model else None

    @cached_property
    def _models(self) -> dict[int, FittedWorkflow]:
        return {fold: pickle.loads(it.model) for fold, it in self.results.items() if it.model}


class Race:
    """With `refits`, each workflow is also fitted on all rows, and that model is the one kept."""

    def __init__(
        self,
        pool: Pool,
        table: Table,
        protocol: Protocol,
        builder: Builder,
        refits: bool,
        memory_limit: int | None,
    ) -> None:
        self._pool, self._builder, self._memory_limit = pool, builder, memory_limit
        self.table, self.protocol = table, protocol
        self.folds = assign_folds(table, protocol)
        self.held = HeldOut.of(table.labels, self.folds.of_row)
        self._steps = [*range(self.folds.count), *[ALL_ROWS] * refits]
        self.fits_each = len(self._steps)
        # When it began to wait for folds.
        self.started = math.inf
        self.runs: list[Run] = []
        self._waiting: deque[tuple[Run, int]] = deque()
        self._submitted: dict[int, Run] = {}
        self._numbers = count()

    @property
    def finished(self) -> list[Run]:
        return [run for run in self.runs if run.output is not None]

    @property
    def open_folds(self) -> int:
        return len(self._waiting) + len(self._submitted)

    @property
    def has_model(self) -> bool:
        return any(run.has_model for run in self.runs)

    def share_left(self, run: Run) -> float:
        """Return the share of a run's fits that are still to come."""
        is_over = run.failure or run.is_late
        return 0.0 if is_over else 1 - len(run.results) / len(self._steps)

    def enter(self, workflow: Workflow, seconds: float) -> None:
        """A learner that can be hurried gets at most `seconds` for all its folds."""
        self.runs.append(run := Run(workflow, seconds / self.fits_each, self._memory_limit))
        self._waiting.extend((run, fold) for fold in self._steps)

    def submit(self, deadline: float, everything: bool = False) -> None:
        """Give each worker a fold, and keep one more at hand where that saves a wait."""
        width = self._pool.width
        is_quick = any(run.fold_seconds < _QUICK_SECONDS for run in self._submitted.values())
        while self._waiting and (everything or len(self._submitted) < width + is_quick):
            turns = self._turns(self._waiting[0][0])
            run, fold = self._waiting.popleft()
            # A longer fold could not be followed by the others. The first model must come, though.
            share = max((deadline - time.monotonic()) / turns, 0.01)
            limit = share if self.finished and not run.results else None
            allowance = min(run.allowance, _LEARNING_SHARE * share)
            if not self.has_model:
                allowance = max(allowance, _FIRST_SECONDS)
            number = next(self._numbers)
            self._submitted[number] = run
            shared = self._builder, self.protocol, limit, allowance, run.memory_limit
            self._pool.submit(Task(Batch(number, self.table, [run.workflow], *shared), [fold]))

    def collect(self, deadline: float) -> None:
        """Wait a moment for folds to end."""
        self.started = min(self.started, time.monotonic())
        for report in self._pool.reports(_WAIT_SECONDS):
            self._add(self._submitted.pop(report.batch), report.results, deadline)

    def stop(self) -> None:
        """End all work. If no workflow has all its folds, one is judged by those that it has."""
        self._pool.cancel()
        for run in self.runs:
            run.is_late = run.output is None and not run.failure
        if self.has_model and not self.finished:
            run = max((it for it in self.runs if it.has_model), key=lambda it: len(it.folds))
            run.results = {fold: it for fold, it in run.results.items() if it.model}
            self.folds = self.folds.only([it.fold for it in run.folds])
            self.held = HeldOut.of(self.table.labels, self.folds.of_row)
            run.conclude(self.held)

    def _turns(self, run: Run) -> int:
        """Return how many of a run's waiting folds one worker must do in a row."""
        return math.ceil(sum(it is run for it, _ in self._waiting) / self._pool.width)

    def _is_last_hope(self, run: Run) -> bool:
        """Tell whether the fit would end without a model if this run were given up."""
        return not any(it.has_model or self.share_left(it) for it in self.runs if it is not run)

    def _add(self, run: Run, results: Sequence[FoldResult], deadline: float) -> None:
        (result,) = results
        if result.failure == PAST_MEMORY and self._is_last_hope(run):
            run.memory_limit = None
            self._waiting.appendleft((run, result.fold))
        elif result.failure:
            run.is_late = limit_passed(result.failure) is not None
            run.failure = None if run.is_late else result.failure
        else:
            run.results[result.fold] = result
            if len(run.results) == len(self._steps):
                run.is_late = False
                run.conclude(self.held)
                return
            each = run.fold_seconds * (HURRIED_SHARE if can_hurry(run.workflow) else 1)
            ends = time.monotonic() + self._turns(run) * each
            run.is_late |= bool(self.finished and ends > deadline)
        if run.failure or run.is_late:
            self._waiting = deque(it for it in self._waiting if it[0] is not run)
