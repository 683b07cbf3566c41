"""How a fit spends its seconds: on how many rows and folds, and what it keeps for the end."""

from __future__ import annotations

import time
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from dmkb.ensembles.race import Race
from dmkb.services.fitting.experience import Experience
from dmkb.services.fitting.request import Request
from dmkb.validation.folds import protocol_for
from dmkb.values.experiment import HOLD_OUT, Protocol
from dmkb.values.limits import MAX_FITTED_CELLS, MEBIBYTE
from dmkb.values.table import Table
from dmkb.values.workflow import Workflow

# Worker processes take this long to start, so a fit of less than twice that does without them.
_START_SECONDS = 2.5
# Numbers of folds, each with how many usual tries the time must then hold.
_FOLDS = ((10, 16), (8, 12), (6, 9), (4, 2))
_HOLD_OUT_TRIES = 2
# A hold-out of fewer rows would say little, and a smaller sample teach little.
_LEAST_ROWS = 1_000
_SAMPLE_STEP = 0.8
# A table of no more cells is planned by expected times alone, with this share of the time, so
# that the same call gives the same model. More tries would gain it nothing.
_REPEATABLE_CELLS, _REPEATABLE_SHARE = 5_000, 0.4
# The end takes a fixed time, so much for each held-out score, and a share of the whole for the
# features that matter. So much is added for each mebibyte of models, and more if they are saved:
# for each mebibyte, and each estimator.
_END_SECONDS, _SCORE_SECONDS, _END_SHARE = 0.3, 1e-5, 0.01
_MEBIBYTE_SECONDS, _SAVING_SECONDS, _PART_SECONDS = 0.004, 0.011, 0.004
_LIKELY_MEMBERS = 6
_RECORDING_SECONDS = 1.0
# A forest's tree has about a node for each leaf's worth of rows. Its model is copied several times
# on the way to the file, so none is tried that should be larger than this.
_FORESTS = ("sklearn.ensemble.RandomForest", "sklearn.ensemble.ExtraTrees")
_NODE_BYTES, _MOST_FOREST_BYTES = 80, 256 * MEBIBYTE


def fits_in_memory(workflow: Workflow, rows: int) -> bool:
    """Tell whether its forests stay small enough. Other models hardly grow with the rows.

    >>> from dmkb.values.workflow import Block, Step
    >>> forest = Workflow(Block.chain([Step("sklearn.ensemble.ExtraTreesRegressor")]))
    >>> fits_in_memory(forest, 20_000), fits_in_memory(forest, 200_000)
    (True, False)
    """
    nodes = 0.0
    for step in workflow.body.walk():
        if step.operator.startswith(_FORESTS):
            given = step.parameters
            leaves = min(given.get("max_leaf_nodes") or rows, 2 ** (given.get("max_depth") or 30))
            each = min(rows / max(given.get("min_samples_leaf", 1), 1), 2 * leaves)
            nodes += given.get("n_estimators", 100) * each
    return _NODE_BYTES * nodes <= _MOST_FOREST_BYTES


def has_workers(request: Request) -> bool:
    if request.jobs is None and not request.scheduler:
        return request.seconds >= 2 * _START_SECONDS
    return bool(request.jobs or request.scheduler)


@dataclass(frozen=True)
class Budget:
    request: Request
    # On the clock of `time.monotonic`.
    started: float
    workers: int
    cells: int

    @property
    def deadline(self) -> float:
        return self.started + self.request.seconds

    @property
    def is_repeatable(self) -> bool:
        return self.request.tries is not None or self.cells <= _REPEATABLE_CELLS

    def planned_seconds(self) -> float:
        """Return the processor time that the tries will have."""
        seconds = self.request.seconds - _START_SECONDS * has_workers(self.request)
        if not self.is_repeatable:
            seconds = min(seconds, self.deadline - time.monotonic()) - _END_SECONDS
        elif self.request.tries is None:
            seconds *= _REPEATABLE_SHARE
        return max(seconds, self.request.seconds / 10) * self.workers

    def end_of_tries(self, race: Race) -> float:
        """Return when the tries must end, for the model to be ready by the deadline."""
        scores = len(race.held.labels) * max(len(race.held.class_sizes), 1)
        results = [it for run in race.finished for it in run.results.values()]
        mebibytes = sum(len(it.model or b"") for it in results) / MEBIBYTE
        models = _MEBIBYTE_SECONDS * mebibytes
        if self.request.output:
            models += _SAVING_SECONDS * mebibytes + _PART_SECONDS * sum(it.parts for it in results)
        models *= min(_LIKELY_MEMBERS / max(len(race.finished), 1), 1)
        # On a busy machine the end is as much slower as the folds were.
        load = max(sum(it.elapsed for it in results) / (sum(it.seconds for it in results) or 1), 1)
        fixed = _END_SECONDS + _RECORDING_SECONDS * self.request.records
        kept = load * (fixed + _SCORE_SECONDS * scores + models)
        end = self.deadline - min(
            kept + _END_SHARE * self.request.seconds, self.request.seconds / 3
        )
        if self.cells > _REPEATABLE_CELLS:
            return end
        # Where a budget is so short that reading the store takes most of it, the plan comes first.
        return max(
            end, race.started + min(2 * _REPEATABLE_SHARE * self.request.seconds, _START_SECONDS)
        )

    def design(
        self, table: Table, measures: Mapping[str, float], experience: Experience
    ) -> tuple[Protocol, int]:
        """Return the most thorough protocol that leaves time for several tries, and its rows."""
        rows, seed, seconds = (
            int(measures["n_instances"]),
            self.request.seed,
            self.planned_seconds(),
        )
        gains = experience.schedule.first_gains() * experience.admitted
        rows = min(rows, max(MAX_FITTED_CELLS // table.features.shape[1], _LEAST_ROWS))

        def holds(tries: int, protocol: Protocol, rows: int) -> bool:
            costs = experience.seconds({**measures, "n_instances": rows}, protocol)
            usual = np.exp(np.average(np.log(costs), weights=gains))
            return bool(min(tries, self.request.tries or tries) * usual <= seconds)

        for folds, tries in _FOLDS if table.split.times is None else _FOLDS[-1:]:
            if holds(tries, protocol := protocol_for(table.split.design, folds, seed), rows):
                return protocol, rows
        if rows < _LEAST_ROWS:
            return protocol, rows
        protocol = Protocol(HOLD_OUT, 1, seed)
        while rows > _LEAST_ROWS and not holds(_HOLD_OUT_TRIES, protocol, rows):
            rows = max(int(float(f"{rows * _SAMPLE_STEP:.2g}")), _LEAST_ROWS)
        return protocol, rows
