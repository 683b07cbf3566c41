"""The results of one task as a run of some seconds adds to them, and what they say of the gaps."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd

from dmkb.graph.records.datasets import read_characteristics
from dmkb.graph.records.taxonomy import read_taxonomy
from dmkb.graph.store import Store
from dmkb.mining.patterns.parse_trees import LEAVES, workflow_trees
from dmkb.mining.recommender.acquisition import Acquisition, Cell
from dmkb.mining.recommender.descriptions import WorkflowDescriptions
from dmkb.mining.recommender.outlines import outline
from dmkb.mining.recommender.running_times import RunningTimes, pair_cost
from dmkb.services.meta_models import Experience, read_experience
from dmkb.services.running.request import Request
from dmkb.validation.folds import protocol_for, usual_folds
from dmkb.values.arrays import Flags, Floats
from dmkb.values.dataset import OURS, Dataset
from dmkb.values.errors import NotFoundError, withholding_warnings
from dmkb.values.experiment import (
    CROSS_VALIDATION,
    FORWARD_VALIDATION,
    TEST_FILE,
    Experiment,
    Protocol,
)
from dmkb.values.results import NoExperimentsError, Results
from dmkb.values.selection import OUR_PROTOCOLS, Selection
from dmkb.values.task import Task
from dmkb.values.trees import Tree
from dmkb.values.workflow import Workflow

# What an experiment is taken to need before any has been timed, and what each needs besides its
# folds, to be built, sent and saved.
_UNTIMED_SECONDS, OVERHEAD_SECONDS = 2.0, 0.2


class Standings:
    """Rows are all datasets with results or within reach, and columns all workflows so far."""

    def __init__(
        self, store: Store, task: Task, reachable: Sequence[Dataset], request: Request
    ) -> None:
        self._store, past = store, _experience(store, task)
        results = past.results
        self.datasets = list(({it.iri: it for it in reachable} | dict(results.datasets)).values())
        iris = [it.iri for it in self.datasets]
        measured = read_characteristics(store, iris)
        self.measures = {iri: measured[iri].values if iri in measured else {} for iri in iris}
        self.protocols = {iri: results.protocol_of(iri) for iri in results.datasets} | {
            it.iri: _protocol_of(it, self.measures[it.iri], results, request) for it in reachable
        }
        self.workflows = [past.workflows[iri] for iri in results.scores.columns]
        self._outlines = np.concatenate(
            [outline(self.measures[iri], self.protocols[iri], ()) for iri in iris]
        )
        # Scores under another protocol cannot be set beside the new ones.
        joined = [it for it in results.datasets if self.protocols[it] == results.protocol_of(it)]
        failed = results.failed.loc[joined]
        self._results, self._rows = results, {iri: at for at, iri in enumerate(iris)}
        self._scores = results.scores.loc[joined].reindex(iris).to_numpy(float, copy=True)
        self._seconds = past.seconds.loc[joined].reindex(iris).to_numpy(float, copy=True)
        self._failed = failed.reindex(iris, fill_value=False).to_numpy(bool, copy=True)
        self._columns = {it: at for at, it in enumerate(self.workflows)}
        self._trees: list[Tree] = []
        self._pair_costs: list[float] = []
        self._descriptions: WorkflowDescriptions | None = None
        self._anchors = 0

    @property
    def known(self) -> Flags:
        return np.asarray(~np.isnan(self._scores) | self._failed)

    def rows_of(self, datasets: Collection[str]) -> Flags:
        return np.array([it in datasets for it in self._rows])

    def column_of(self, workflow: Workflow) -> int:
        return self._columns[workflow]

    def add(self, workflows: Collection[Workflow]) -> None:
        """Give each new workflow a column and a description."""
        new = [it for it in workflows if it not in self._columns]
        self._columns |= {it: at for at, it in enumerate(new, len(self.workflows))}
        self.workflows += new
        padding = (0, 0), (0, len(new))
        self._scores = np.pad(self._scores, padding, constant_values=np.nan)
        self._seconds = np.pad(self._seconds, padding, constant_values=np.nan)
        self._failed = np.pad(self._failed, padding)
        if not (unparsed := self.workflows[len(self._trees) :]):
            return
        taxonomy = read_taxonomy(self._store, unparsed)
        self._trees += workflow_trees(unparsed, taxonomy, LEAVES)
        self._pair_costs += (pair_cost(it, taxonomy) for it in unparsed)
        self._anchors = self._anchors or len(self.workflows)
        describe = self._descriptions.extended if self._descriptions else WorkflowDescriptions.of
        self._descriptions = describe(self.workflows, self._trees, self._anchors)

    def tell(self, workflow: Workflow, experiment: Experiment) -> None:
        cell = self._rows[experiment.dataset], self._columns[workflow]
        self._scores[cell] = experiment.scores.get(self._results.metric.name, np.nan)
        self._seconds[cell] = experiment.seconds or np.nan
        self._failed[cell] = np.isnan(self._scores[cell])

    def forget(self, cell: Cell) -> None:
        self._scores[cell], self._seconds[cell], self._failed[cell] = np.nan, np.nan, False

    def cut_short(self, workflow: Workflow, experiment: Experiment) -> Cell:
        """Learn only that it needs longer than it had."""
        cell = self._rows[experiment.dataset], self._columns[workflow]
        self._seconds[cell] = experiment.seconds or np.nan
        return cell

    def acquisition(
        self, is_wanted: Flags, most_seconds: float, may_run: Callable[[Cell], bool]
    ) -> Acquisition:
        """Open the wanted cells that have no result, and should take no longer than allowed."""
        assert self._descriptions is not None
        described, known = self._descriptions.coordinates, self.known
        # Where there is no score, a time is a lower bound.
        is_bound, pair_costs = np.isnan(self._scores), np.array(self._pair_costs)
        times = RunningTimes.fit(self._seconds, is_bound, self._outlines, pair_costs, described)
        seconds = times.expected(self._outlines)
        is_open = is_wanted & ~known & ~(seconds > most_seconds)
        random = np.random.default_rng(int(known.sum()))
        costs = np.nan_to_num(seconds, nan=_UNTIMED_SECONDS) + OVERHEAD_SECONDS
        return Acquisition(self._merits(), described, costs, is_open, random, may_run)

    def _merits(self) -> Floats:
        merits = replace(self._results, scores=pd.DataFrame(self._scores)).merits.to_numpy(float)
        return np.where(self._failed, np.fmin.reduce(merits, axis=1, keepdims=True), merits)


def _experience(store: Store, task: Task) -> Experience:
    selection = Selection(task.metrics[0].name, OUR_PROTOCOLS, task=task.name)
    with suppress(NotFoundError, NoExperimentsError), withholding_warnings():
        return read_experience(store, selection)
    blank = pd.DataFrame()
    return Experience(
        Results(task.metrics[0], Protocol(), blank, blank, {}), {}, OURS, blank, blank
    )


def _protocol_of(
    dataset: Dataset, measures: Mapping[str, float], results: Results, request: Request
) -> Protocol:
    """New experiments join those that the dataset has, unless the user says otherwise."""
    designs = {"test file": TEST_FILE, "time": FORWARD_VALIDATION}
    design = next((designs[it] for it in designs if it in dataset.split_by), CROSS_VALIDATION)
    own = results.protocol_of(dataset.iri)
    joins = dataset.iri in results.datasets and own.design == design
    usual = usual_folds(measures.get("n_instances", 0), design)
    return protocol_for(design, request.folds or (joins and own.folds) or usual, request.seed)
