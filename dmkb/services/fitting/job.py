"""One fit, from reading the data to saving the model and recording how it went."""

from __future__ import annotations

import time
from collections.abc import Mapping
from contextlib import closing
from dataclasses import replace
from importlib import import_module
from typing import Any

import numpy as np

from dmkb.ensembles.race import Race
from dmkb.experiments.results import outcome
from dmkb.experiments.workers.pools import Pool, open_pool
from dmkb.graph.records.ensembles import fit_change
from dmkb.graph.records.experiments import experiment_change
from dmkb.graph.records.workflows import workflow_change
from dmkb.graph.store import Store
from dmkb.measures import measure_table
from dmkb.mining.recommender.outlines import IN_TARGET_UNITS
from dmkb.planning.data import DataState
from dmkb.services.fitting.budget import Budget, fits_in_memory, has_workers
from dmkb.services.fitting.concluding import Conclusion
from dmkb.services.fitting.experience import Experience, read_experience
from dmkb.services.fitting.report import Fit
from dmkb.services.fitting.request import Request
from dmkb.services.fitting.search import Search
from dmkb.services.fitting.stores import Visit, shipped_store
from dmkb.services.fitting.training_data import TrainingData
from dmkb.services.planning.diagnoses import feasible
from dmkb.services.registering import names_stored_dataset, register, stored_dataset
from dmkb.validation.leaks import find_leaks
from dmkb.values.arrays import Flags
from dmkb.values.errors import DmkbError, StoreError, StoreInUseError, warn
from dmkb.values.experiment import HOLD_OUT
from dmkb.values.limits import MAX_WORKER_BYTES
from dmkb.values.options import option
from dmkb.values.progress import Progress
from dmkb.values.read_options import ReadOptions
from dmkb.values.table import Table
from dmkb.values.task import CLASSIFICATION, REGRESSION, Metric, default_metric

# The quick measures, which tell which workflows suit, how long they take and how they score.
_MEASURES = {
    CLASSIFICATION: ("simple", "mean_feature_entropy"),
    REGRESSION: ("simple", *IN_TARGET_UNITS, "target_is_positive"),
}
_MEASURED_CELLS = 2_000_000
# A fit that takes this many times its seconds says why.
_OVERRUN = 1.1


def fit(
    visit: Visit,
    data: Any,
    y: Any,
    name: str | None,
    options: ReadOptions,
    request: Request,
    progress: Progress,
    started: float,
) -> Fit:
    """`started` is when the user's call began, by `time.monotonic`."""
    with closing(open_pool(request.jobs if has_workers(request) else 0, request.scheduler)) as pool:
        pool.start()
        job = _Job(visit, _training_data(visit, data, y, name, options), request, pool, started)
        job.race_to_the_end(progress)
    return job.concluded()


def _training_data(
    visit: Visit, data: Any, y: Any, name: str | None, options: ReadOptions
) -> TrainingData:
    if not names_stored_dataset(data, y):
        return TrainingData.read(data, y, name, options)
    with visit() as store:
        return TrainingData.stored(store, stored_dataset(store, data, options))


class _Job:
    def __init__(
        self, visit: Visit, data: TrainingData, request: Request, pool: Pool, started: float
    ) -> None:
        self._visit, self._request = visit, request
        self._records = request.records
        whole = data.table
        self._metric = _chosen_metric(whole, request.metric)
        self._budget = Budget(request, started, pool.width, whole.features.size)
        measures = _measures(whole)
        measures["n_instances"] = min(len(whole.labels), data.max_rows or len(whole.labels))
        experience, is_feasible = self._read_experience(whole, measures)
        self._experience = experience
        protocol, rows = self._budget.design(whole, measures, experience)
        self._data = data.sampled(rows)
        table = self._data.table
        # The latest rows must not be left out of a model, and a readable model is one model.
        refits = table.split.times is not None or experience.is_single
        memory = MAX_WORKER_BYTES if request.is_open else None
        self._race = Race(pool, table, protocol, experience.builder, refits, memory)
        seconds = experience.seconds(measures | {"n_instances": rows}, protocol)
        seconds *= self._race.fits_each / self._race.folds.count
        small = is_feasible & np.array([fits_in_memory(it, rows) for it in experience.workflows])
        is_feasible = small if small[experience.admitted].any() else is_feasible
        self._search = Search(self._race, experience, seconds, is_feasible, self._budget)
        self._notes = list(experience.notes)
        if rows < measures["n_instances"]:
            self._notes.append(
                f"To keep within the time and memory, it learnt from a sample of "
                f"{len(table.labels):,} of the {len(whole.labels):,} rows."
            )
        if protocol.design == HOLD_OUT:
            self._notes.append("The time was too short for cross-validation.")
        self._leaks: tuple[str, ...] = ()
        self._dataset: str | None = None

    def race_to_the_end(self, progress: Progress) -> None:
        try:
            self._search.run(progress, self._meanwhile)
        except KeyboardInterrupt:
            if not self._race.has_model:
                raise
            self._notes.append("It was interrupted, and the model is made of what had finished.")
        if not self._race.finished:
            self._notes.append("No workflow finished all its folds.")
        self._race.stop()
        if cut := [run.workflow.label for run in self._race.finished if run.is_cut]:
            self._notes.append(
                f"More time should help, for learning was cut short in: {'; '.join(cut)}."
            )

    def concluded(self) -> Fit:
        request, budget = self._request, self._budget
        was_late = time.monotonic() > budget.deadline
        conclusion = Conclusion(self._race, self._search, self._metric, self._experience.is_single)
        model = conclusion.model(self._data)
        if request.output:
            model.save(request.output)
        if self._records and self._dataset:
            self._record(self._dataset, conclusion)
        found = conclusion.report(self._data, model, budget.deadline)
        seconds = time.monotonic() - budget.started
        if was_late and seconds > _OVERRUN * request.seconds:
            self._notes.append(
                f"Reading the table and making a first model took over {request.seconds:g} s."
            )
        output = str(request.output) if request.output else None
        notes = tuple(self._notes)
        return replace(found, leaks=self._leaks, notes=notes, seconds=seconds, output=output)

    def _read_experience(
        self, table: Table, measures: Mapping[str, float]
    ) -> tuple[Experience, Flags]:
        """Also mark the workflows that are feasible at this size, unless none admitted is."""

        def read(store: Store) -> tuple[Experience, Flags]:
            found = read_experience(store, table.task, measures, self._request)
            state = DataState.of_measures(table.task, measures)
            kept = set(feasible(store, list(found.workflows), state, found.builder)[0])
            marks = np.array([it in kept for it in found.workflows])
            return found, marks | (not marks[found.admitted].any())

        try:
            with self._visit() as store:
                return read(store)
        except StoreInUseError as error:
            warn(f"{error} This fit goes by the starter experiments alone, and records nothing.")
            self._records = False
            return read(shipped_store())

    def _meanwhile(self) -> None:
        """Do what needs no try, so that little is left for the end."""
        self._leaks = tuple(leak.column for leak in find_leaks(self._race.table))
        if self._request.output:
            import_module("dmkb.models.files")
        given = self._data.given
        if not self._records:
            given.reading.warn(given.entry.name)
            return
        try:
            with self._visit() as store:
                self._dataset = register(store, given, _MEASURES[given.reading.task]).iri
        except StoreError as error:
            warn(f"The fit is not recorded. {error}")

    def _record(self, dataset: str, conclusion: Conclusion) -> None:
        race, builder = self._race, self._experience.builder
        ended = [run for run in race.runs if run.is_experiment]
        experiments = [
            outcome(
                dataset, race.protocol, it.workflow, builder, race.held, it.folds, it.failure
            ).experiment
            for it in ended
        ]
        workflows = [run.workflow for run in [*ended, *race.finished]]
        try:
            with self._visit() as store:
                store.write(
                    workflow_change(store, workflows), experiment_change(store, experiments)
                )
                store.write(
                    fit_change(
                        store,
                        experiments,
                        conclusion.weights,
                        dataset=dataset,
                        metric=self._metric,
                        protocol=race.protocol,
                        validation=conclusion.validation,
                        estimate=conclusion.outlook.estimate,
                        baseline=conclusion.outlook.baseline,
                        beats_baseline=conclusion.outlook.beats_baseline,
                    )
                )
        except StoreError as error:
            warn(f"The fit was not recorded. {error}")


def _chosen_metric(table: Table, name: str | None) -> Metric:
    task = table.task
    if name is None:
        largest = 0 if task == REGRESSION else np.bincount(table.labels).max()
        return default_metric(task, largest / len(table.labels))
    for metric in task.metrics:
        if metric.name == name:
            return metric
    raise DmkbError(
        f"The target was taken for {task.name}, whose metrics are "
        f"{', '.join(it.name for it in task.metrics)}, and not {name!r}. "
        f"Choose one of them, or pass {option('task')}."
    )


def _measures(table: Table) -> dict[str, float]:
    rows = len(table.labels)
    part = table.only(np.arange(0, rows, -(-table.features.size // _MEASURED_CELLS)))
    return {**measure_table(part, _MEASURES[table.task]).values, "n_instances": rows}
