"""Feeds the race with the workflows that the schedule chooses, until the time is up."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from dmkb.ensembles.race import HURRIED_SHARE, Race, Run, can_hurry
from dmkb.mining.ensembling.schedule import Choice
from dmkb.services.fitting.budget import Budget
from dmkb.services.fitting.experience import Experience
from dmkb.services.fitting.tuning import Tuner
from dmkb.values.arrays import Flags, Floats
from dmkb.values.limits import MEBIBYTE
from dmkb.values.progress import Progress
from dmkb.values.workflow import Workflow

# A try must be expected to end this many times over in the time left, as times are uncertain.
MARGIN = 1.15
# The first must do so more often, since there is no model without it.
_FIRST_MARGIN = 3.0
# A learner that can be hurried gets this many times its expected time, or this share of all time.
_LEEWAY, _LEAST_ALLOWANCE = 2.0, 0.25
# Once no workflow should remove this share of the error, the time goes to tuning the leaders,
# until their models fill this much memory.
_TUNING_GAIN, _MOST_MODEL_BYTES = 2e-5, 1024 * MEBIBYTE


@dataclass(frozen=True)
class Entry:
    """Why a workflow was tried."""

    # Its place in the schedule.
    column: int
    reason: str
    # False for the one that shows what the request's filters cost.
    is_admitted: bool = True


class Search:
    """`feasible` marks the experience's workflows that can take a table of this size."""

    def __init__(
        self, race: Race, experience: Experience, seconds: Floats, feasible: Flags, budget: Budget
    ) -> None:
        self._feasible = feasible
        self._tuner = Tuner(experience.tunable, race.table.features.shape, budget.request.seed)
        self._race, self._experience, self._budget = race, experience, budget
        # The processor time to expect of each workflow.
        self._seconds = seconds
        self._can_hurry = np.array([can_hurry(it) for it in experience.workflows])
        self.entries: dict[Workflow, Entry] = {}
        self._is_exhausted = False
        self._judged = 0
        self._errors: dict[Run, float] = {}

    def run(self, progress: Progress, meanwhile: Callable[[], None]) -> None:
        """`meanwhile` is called once the workers have enough to do."""
        race, budget = self._race, self._budget
        self._enter(at_least=2 * budget.workers)
        race.submit(budget.end_of_tries(race), everything=race.fits_each > 1)
        meanwhile()
        while race.open_folds:
            end = budget.end_of_tries(race)
            if time.monotonic() > end and race.has_model:
                break
            total = round(budget.request.seconds)
            progress(min(int(time.monotonic() - budget.started), total), total)
            race.submit(end)
            race.collect(end)
            race.submit(end)
            self._enter(at_least=budget.workers + 1)

    def _enter(self, at_least: int) -> None:
        """Enter workflows until so many folds are open."""
        race, budget = self._race, self._budget
        # What a repeatable fit chooses must not depend on which fold ends first.
        while race.open_folds < (1 if budget.is_repeatable else at_least):
            ended = sum(not race.share_left(run) for run in race.runs)
            tries = sum(it.is_admitted for it in self.entries.values())
            if (self._is_exhausted and ended == self._judged) or tries == budget.request.tries:
                return
            chosen, self._judged = self._next(), ended
            self._is_exhausted = chosen is None
            if chosen:
                self.entries[chosen[0]] = chosen[1]
                race.enter(chosen[0], self._allowance(chosen[1].column))

    def _next(self) -> tuple[Workflow, Entry] | None:
        experience, costs = self._experience, self._costs()
        untried = self._feasible & np.array([it not in self.entries for it in experience.workflows])
        admitted = untried & experience.admitted
        if all(run.failure for run in self._race.runs) and admitted.any():
            # However short the time, the quickest of the better ones is tried.
            costs = costs * _FIRST_MARGIN / MARGIN
            costs /= max(np.quantile(costs[admitted], 0.1, method="lower"), 1)
        elif choice := self._yardstick(untried, costs):
            reason = "It is ruled out, and was tried to show what that costs."
            return experience.workflows[choice.column], Entry(choice.column, reason, False)
        choice = self._choose(admitted, costs)
        if (choice is None or choice.gain < _TUNING_GAIN) and (variant := self._variant(costs)):
            column = self.entries[self._tuner.origin(variant)].column
            return variant, Entry(column, "It varies the settings of a workflow that led here.")
        if choice is None:
            return None
        return experience.workflows[choice.column], Entry(choice.column, self._reason(choice))

    def _choose(self, among: Flags, costs: Floats) -> Choice | None:
        begun = [at for at, it in self._by_column().items() if not (it.failure or it.is_late)]
        return self._experience.schedule.choose(begun, self._column_errors(), among, costs)

    def _by_column(self) -> dict[int, Run]:
        """A variant stands in its origin's column, of which only the origin tells."""
        return {self.entries[it.workflow].column: it for it in reversed(self.admitted_runs())}

    def _column_errors(self) -> dict[int, float]:
        runs = self._by_column().items()
        return {at: self._error(it) for at, it in runs if it.output is not None}

    def _variant(self, costs: Floats) -> Workflow | None:
        runs = self.admitted_runs()
        if sum(len(it.model or b"") for run in runs for it in run.folds) > _MOST_MODEL_BYTES:
            return None
        errors = {it.workflow: self._error(it) for it in runs if it.output is not None}
        return self._tuner.vary(
            errors, {it for it in errors if costs[self.entries[it].column] <= 1}
        )

    def _yardstick(self, untried: Flags, costs: Floats) -> Choice | None:
        """Choose the best of the workflows that are ruled out, once."""
        if not self._race.finished or not all(it.is_admitted for it in self.entries.values()):
            return None
        among = untried & ~self._experience.admitted
        return self._experience.schedule.choose([], {}, among, 2 * costs)

    def admitted_runs(self) -> list[Run]:
        return [run for run in self._race.runs if self.entries[run.workflow].is_admitted]

    def prior(self, runs: Sequence[Run]) -> Floats | None:
        """Return the mean products of these runs' residuals on similar datasets, if any tell."""
        columns = [self.entries[it.workflow].column for it in runs]
        # An earlier fit of this very table would count the luck of its rows twice.
        is_other = [it.iri != self._race.table.iri for it in self._experience.datasets]
        schedule = self._experience.schedule
        others = replace(schedule, similarity=schedule.similarity * is_other)
        return others.products_among(columns, self._column_errors())

    def _error(self, run: Run) -> float:
        """Return a finished run's squared error, as a share of a constant's."""
        if run not in self._errors:
            held = self._race.held
            truth = held.members if len(held.class_sizes) else held.labels
            constant = truth.var(axis=0).sum() * len(truth) or 1
            self._errors[run] = float(((np.asarray(run.output) - truth) ** 2).sum() / constant)
        return self._errors[run]

    def _costs(self) -> Floats:
        """Return each workflow's time, as a share of the time that is not yet spoken for."""
        seconds, left = self._outlook()
        # A fold has one core, however many are idle.
        longest = max(self._budget.workers / self._race.fits_each, 1)
        costs = MARGIN * longest * seconds / max(left, 1e-3)
        if self._budget.is_repeatable:
            return costs
        return np.where(self._can_hurry & (costs * HURRIED_SHARE <= 1), np.fmin(costs, 1), costs)

    def _allowance(self, column: int) -> float:
        if self._budget.is_repeatable:
            return math.inf
        least = _LEAST_ALLOWANCE * self._budget.request.seconds * self._budget.workers
        return max(_LEEWAY * float(self._outlook()[0][column]), least)

    def _outlook(self) -> tuple[Floats, float]:
        """Return the seconds to expect of each workflow here, and those not yet spoken for."""
        race, budget, seconds = self._race, self._budget, self._seconds
        columns = {run: self.entries[run.workflow].column for run in race.runs}
        if budget.is_repeatable:
            return seconds, budget.planned_seconds() - sum(seconds[list(columns.values())])
        whole = {it: max(it.fold_seconds, 1e-3) * race.fits_each for it in race.runs if it.results}
        lags = np.log([whole[it] / seconds[columns[it]] for it in whole])
        # The table decides how many rounds a learner runs, which says nothing of the other kind.
        kinds = self._can_hurry[[columns[it] for it in whole]]
        lag = [np.median([*lags[kinds == kind], np.median([*lags, 0])]) for kind in (False, True)]
        seconds = seconds * np.exp(np.where(self._can_hurry, lag[1], lag[0]))
        spoken_for = sum(
            race.share_left(it) * whole.get(it, seconds[columns[it]]) for it in race.runs
        )
        return seconds, (budget.end_of_tries(race) - time.monotonic()) * budget.workers - spoken_for

    def _reason(self, choice: Choice) -> str:
        if choice.witness is None:
            return "No similar dataset tells what it adds."
        dataset = self._experience.datasets[choice.witness].name
        if not self._race.runs:
            return f"It led for its time on similar datasets, such as {dataset}."
        return f"It added to the earlier tries on similar datasets, such as {dataset}."
