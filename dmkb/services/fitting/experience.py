"""What the graph knows that bears on fitting one table. Only the nearest datasets are read."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from dmkb.graph.records.ensembles import ensemble_workflow
from dmkb.graph.records.operators import read_operators
from dmkb.graph.records.planning import read_programs
from dmkb.graph.records.taxonomy import (
    read_algorithms_used,
    read_steering,
    read_taxonomy,
)
from dmkb.graph.records.workflows import read_workflows
from dmkb.graph.store import Store
from dmkb.mining.ensembling.schedule import Schedule
from dmkb.mining.recommender.outlines import blank_outlines, outline
from dmkb.mining.recommender.running_times import RunningTimes, pair_cost
from dmkb.planning.data import DataState
from dmkb.services.candidates import of_classes
from dmkb.services.fitting.candidates import read_candidates
from dmkb.services.fitting.precedents import (
    Precedent,
    enter_products,
    read_precedents,
    rounded_size,
)
from dmkb.services.fitting.request import Request
from dmkb.values.arrays import Flags, Floats
from dmkb.values.dataset import Dataset
from dmkb.values.experiment import Protocol
from dmkb.values.planning.domain import Program
from dmkb.values.task import Task
from dmkb.values.workflow import Block, Workflow
from dmkb.workflows.building import Builder
from dmkb.workflows.permissions import allowed_packages

# The gains to expect where no dataset speaks: of any workflow, and of all that users brought in.
_USUAL_GAIN, _OWN_GAIN = 1e-5, 0.02
# For a store without any times: a workflow's seconds on one fold, and on each of its cells.
_FOLD_SECONDS, _CELL_SECONDS = 0.1, 5e-6
# What a fold costs beyond its experiment, when it is a pipeline of its own and its model is kept.
_KEEPING_SECONDS = 0.02


@dataclass(frozen=True, eq=False)
class Experience:
    builder: Builder
    # The schedule's columns, and those that the request admits.
    workflows: Sequence[Workflow]
    admitted: Flags
    # Whether the request rules out an ensemble.
    is_single: bool
    schedule: Schedule
    # The schedule's scenarios.
    datasets: Sequence[Dataset]
    times: RunningTimes
    # Marks the workflows that `times` knows.
    timed: Flags
    # The operators whose settings may be tuned. A user's own space is taken as it is.
    tunable: Mapping[str, Program]
    notes: Sequence[str]

    def seconds(self, measures: Mapping[str, float], protocol: Protocol) -> Floats:
        """Return the processor time to expect of each workflow, over all folds."""
        cells = measures["n_instances"] * measures["n_features"]
        folds = protocol.folds or 1
        usual = folds * (_FOLD_SECONDS + _CELL_SECONDS * cells)
        if not self.timed.any():
            return np.full(len(self.workflows), usual)
        known = self.times.expected(outline(measures, protocol, ()))[0]
        seconds = np.full(len(self.workflows), np.median(known))
        seconds[self.timed] = known
        return np.asarray(seconds + folds * _KEEPING_SECONDS)


# The latest readings, which the folds of a cross-validation share.
_latest: dict[str, Experience] = {}
_KEPT_READINGS = 8


def read_experience(
    store: Store, task: Task, measures: Mapping[str, float], request: Request
) -> Experience:
    rounded = rounded_size(measures)
    filters = request.with_classes, request.without_classes, request.leave_out
    key = repr((store.state, task, rounded, filters, allowed_packages(request.allow), request.seed))
    if store.state is None or request.space is not None:
        return _read(store, task, measures, request)
    if (found := _latest.pop(key, None)) is None:
        found = _read(store, task, measures, request)
    _latest[key] = found
    for stale in list(_latest)[:-_KEPT_READINGS]:
        _latest.pop(stale, None)
    return found


def _read(store: Store, task: Task, measures: Mapping[str, float], request: Request) -> Experience:
    builder = Builder(read_operators(store), request.allow, request.seed)
    precedents = read_precedents(store, task, rounded_size(measures), request.leave_out)
    known = read_workflows(store, {it.workflow for one in precedents for it in one.tried})
    data = DataState.of_measures(task, measures)
    candidates = read_candidates(store, task, data, list(known.values()), builder, request)
    workflows = candidates.workflows
    columns = {workflow.iri: at for at, workflow in enumerate(workflows)}
    products = np.full((len(precedents), len(workflows), len(workflows)), np.nan)
    seconds = np.full(products.shape[:2], np.nan)
    failed = np.zeros(seconds.shape, dtype=bool)
    for row, precedent in enumerate(precedents):
        enter_products(products[row], columns, precedent)
        for it in (it for it in precedent.tried if it.workflow in columns):
            at = row, columns[it.workflow]
            seconds[at], failed[at] = it.seconds or np.nan, it.score is None
    # One workflow alone on a dataset tells nothing of how workflows compare.
    usable = np.isfinite(np.einsum("dww->dw", products)).sum(axis=1) > 1
    similarity = np.array([it.similarity for it in precedents])
    is_own = [it in candidates.own for it in workflows]
    priors = np.where(is_own, _OWN_GAIN / max(sum(is_own), 1), _USUAL_GAIN)
    timed = np.asarray(np.isfinite(seconds).any(axis=0))
    used = {
        it.operator: builder.operators[it.operator] for one in workflows for it in one.body.walk()
    }
    return Experience(
        builder,
        workflows,
        *_admitted(store, task, workflows, request),
        Schedule(products[usable], similarity[usable], priors),
        [it.dataset for it, is_usable in zip(precedents, usable, strict=True) if is_usable],
        _times(store, precedents, workflows, seconds, failed, timed),
        timed,
        read_programs(store, used) if request.is_open else {},
        candidates.notes,
    )


def _admitted(
    store: Store, task: Task, workflows: list[Workflow], request: Request
) -> tuple[Flags, bool]:
    """Mark the workflows of the right classes, and say whether an ensemble is of a wrong one."""
    kept = set(of_classes(store, workflows, request.with_classes, request.without_classes))
    admitted = np.array([it in kept for it in workflows])
    unwanted = read_steering(store, request.with_classes, request.without_classes).unwanted
    if not unwanted:
        return admitted, False
    empty = dict.fromkeys((Workflow(Block(name, (), ())) for name in "ab"), 0.5)
    blend = ensemble_workflow(empty, task.metrics[0])
    return admitted, bool(read_algorithms_used(store, [blend])[blend.iri] & unwanted)


def _times(
    store: Store,
    precedents: Sequence[Precedent],
    workflows: Sequence[Workflow],
    seconds: Floats,
    failed: Flags,
    timed: Flags,
) -> RunningTimes:
    known = [it for it, is_timed in zip(workflows, timed, strict=True) if is_timed]
    taxonomy = read_taxonomy(store, known)
    outlines = np.concatenate([blank_outlines(0), *(it.outline for it in precedents)])
    pair_costs = np.array([pair_cost(it, taxonomy) for it in known])
    if not known:
        return RunningTimes(pair_costs, pair_costs, pair_costs)
    alike = np.ones((len(known), 1))
    return RunningTimes.fit(seconds[:, timed], failed[:, timed], outlines, pair_costs, alike)
