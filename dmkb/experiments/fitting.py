"""Fits workflows on the folds of one table, and does once what several of them share."""

from __future__ import annotations

import hashlib
import pickle
import time
from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from sklearn.feature_selection import SelectKBest

from dmkb.experiments.estimators import (
    FittedWorkflow,
    globally_seeded,
    prediction,
    protected,
    quietly,
    steadied,
)
from dmkb.experiments.inputs import Form, form_for, rows_in
from dmkb.experiments.results import ALL_ROWS, FoldPrediction, FoldResult
from dmkb.experiments.stopwatch import Stopwatch
from dmkb.operators import RankingSelector
from dmkb.operators.balancing import balanced
from dmkb.operators.deadline import hurried
from dmkb.processes import Pause, Send
from dmkb.validation.folds import assign_folds
from dmkb.validation.inner import fitted_parts, forget_rows, respecting
from dmkb.values.arrays import Integers
from dmkb.values.experiment import Protocol
from dmkb.values.limits import MEBIBYTE
from dmkb.values.operator import BALANCING
from dmkb.values.table import Split, Table
from dmkb.values.task import REGRESSION
from dmkb.values.workflow import Step, Workflow
from dmkb.workflows.building import Builder
from dmkb.workflows.parameters import evaluated

_CACHE_BYTES = 768 * MEBIBYTE
# A fold's rows are held as they are, imputed, encoded, and scaled in a few ways.
_COPIES_A_FOLD = 6
# Larger outputs are told apart by the steps that made them, which costs no time.
_HASHED_BYTES = 2 * MEBIBYTE
# Of a workflow with larger models, such as a deep forest, one fold's is enough.
_FURTHER_MODEL_BYTES = 16 * MEBIBYTE

_VOTING = "sklearn.ensemble.VotingClassifier"

_Value = TypeVar("_Value")


def folds_that_fit(table: Table) -> int:
    """Return how many folds' shared steps one process can keep at a time."""
    return max(1, _CACHE_BYTES // max(1, _COPIES_A_FOLD * table.features.nbytes))


@dataclass(frozen=True)
class _FoldRows:
    """One fold's rows after some steps. Two with the same key hold the same values."""

    key: Hashable
    train: Any
    test: Any
    # Both of the training rows.
    labels: NDArray[Any]
    split: Split


@dataclass(frozen=True)
class _CacheEntry:
    value: Any
    seconds: float
    size: int


@dataclass
class _Cache:
    """Keeps the results last used, up to a number of bytes, with what each cost to compute."""

    capacity: int
    stopwatch: Stopwatch
    entries: OrderedDict[Hashable, _CacheEntry] = field(default_factory=OrderedDict)
    size: int = 0
    # The cost of all that was asked for, whether it was computed or found.
    charged: float = 0.0

    def get(self, key: Hashable, compute: Callable[[], _Value]) -> _Value:
        if key not in self.entries:
            start = self.stopwatch.read()
            computed = compute()
            self._add(
                key, _CacheEntry(computed, self.stopwatch.read() - start, _bytes_in(computed))
            )
        self.entries.move_to_end(key)
        self.charged += self.entries[key].seconds
        value: _Value = self.entries[key].value
        return value

    def _add(self, key: Hashable, entry: _CacheEntry) -> None:
        self.size += entry.size
        while self.entries and self.size > self.capacity:
            self.size -= self.entries.popitem(last=False)[1].size
        self.entries[key] = entry


class Fitter:
    """Gives the held-out predictions that each workflow's own estimator would give."""

    def __init__(
        self, builder: Builder, table: Table, protocol: Protocol, stopwatch: Stopwatch
    ) -> None:
        self._builder = builder
        self._call_of = cache(builder.step_call)
        self._form_of = cache(lambda workflow: form_for(evaluated(builder.call(workflow)), table))
        self._table = table
        self._folds = assign_folds(table, protocol)
        self._stopwatch = stopwatch
        self._cache = _Cache(max(_CACHE_BYTES, _COPIES_A_FOLD * table.features.nbytes), stopwatch)
        self._imported: set[str] = set()

    def run(self, workflow: Workflow, fold: int, allowance: float | None = None) -> FoldResult:
        """Fit the workflow on the fold's training rows, and predict those that it holds out.

        With an `allowance` of seconds, its learner is hurried to keep within them, and the model
        is kept. Such a model shares no step with another, and may also be of `ALL_ROWS`.
        """
        self._cache.charged = 0.0
        try:
            with quietly(), self._stopwatch.paused_by_numba():
                self._import_classes(workflow)
                if allowance is not None:
                    with hurried(allowance) as deadline:
                        return replace(self._run_whole(workflow, fold), is_cut=deadline.has_cut)
                predicted = self._predict(workflow.body.steps, self._rows(workflow, fold))
        except Exception as error:  # An estimator may raise anything, and the others must go on.
            return FoldResult(fold, self._cache.charged, failure=_reason(error))
        return FoldResult(fold, self._cache.charged, predicted)

    def _run_whole(self, workflow: Workflow, fold: int) -> FoldResult:
        start, began, form = self._stopwatch.read(), time.monotonic(), self._form_of(workflow)
        data = self._split(fold, form)
        estimator = steadied(evaluated(self._builder.call(workflow)), data.labels)
        model = FittedWorkflow(estimator, form, self._learn(estimator, data))
        predicted = None if fold == ALL_ROWS else prediction(estimator, data.test, model.classes)
        seconds = self._stopwatch.read() - start
        forget_rows(estimator)
        pickled = pickle.dumps(model)
        kept = pickled if fold <= 0 or len(pickled) <= _FURTHER_MODEL_BYTES else None
        parts = sum(1 for _ in fitted_parts(estimator)) if kept else 0
        return FoldResult(fold, seconds, predicted, None, kept, parts, time.monotonic() - began)

    def _import_classes(self, workflow: Workflow) -> None:
        operators = {step.operator for step in workflow.body.walk()}
        if not operators <= self._imported:
            with self._stopwatch.paused():
                self._builder.call(workflow)
            self._imported |= operators

    def _rows(self, workflow: Workflow, fold: int) -> _FoldRows:
        form = self._form_of(workflow)
        return self._cache.get((fold, form), lambda: self._split(fold, form))

    def _split(self, fold: int, form: Form) -> _FoldRows:
        table, rows = self._table, rows_in(form, self._table)
        everything = np.ones(len(table.labels), dtype=bool)
        train = everything if fold == ALL_ROWS else self._folds.train(fold)
        labelled = _FoldRows(fold, None, None, table.labels[train], table.split.only(train))
        return _shareable((fold, form), rows[train], rows[self._folds.test(fold)], labelled)

    def _predict(self, steps: Sequence[Step], data: _FoldRows) -> FoldPrediction:
        *preparation, last = steps
        for step in preparation:
            data = self._transform(step, data)
        if _is_plain_vote(last):
            return self._vote(last, data)
        if last.operator == BALANCING:
            return self._balance(last, data)
        return self._cache.get((data.key, last, "predict"), lambda: self._finish(last, data))

    def _transform(self, step: Step, data: _FoldRows) -> _FoldRows:
        key = (data.key, step)
        transformer = evaluated(self._call_of(step))
        if not isinstance(transformer, RankingSelector | SelectKBest):
            return self._cache.get(key, lambda: self._fit_transform(key, transformer, data))
        # These read `k` only when they transform, so one ranking serves every size.
        unsized = Step(step.operator, tuple(s for s in step.settings if s[0] != "k"), step.blocks)
        ranked = self._cache.get((data.key, unsized, "rank"), lambda: self._fit(transformer, data))

        def select() -> _FoldRows:
            selector = copy(ranked)
            selector.k = transformer.k
            train, test = selector.transform(data.train), selector.transform(data.test)
            return _shareable(key, train, test, data)

        return self._cache.get(key, select)

    def _fit(self, estimator: Any, data: _FoldRows) -> Any:
        with globally_seeded(self._builder.seed):
            self._respecting(estimator, data).fit(protected(data.train), data.labels)
        return estimator

    def _respecting(self, estimator: Any, data: _FoldRows) -> Any:
        return respecting(estimator, data.labels, data.split, self._builder.seed)

    def _fit_transform(self, key: Hashable, transformer: Any, data: _FoldRows) -> _FoldRows:
        if hasattr(transformer, "fit_transform"):
            self._respecting(transformer, data)
            with globally_seeded(self._builder.seed):
                train = transformer.fit_transform(protected(data.train), data.labels)
        else:
            train = self._fit(transformer, data).transform(protected(data.train))
        return _shareable(key, train, transformer.transform(protected(data.test)), data)

    def _learn(self, estimator: Any, data: _FoldRows) -> Integers | None:
        """Fit a last step, and return the classes that it saw."""
        if self._table.task == REGRESSION:
            self._fit(estimator, data)
            return None
        # A fold may lack a rare class, and XGBoost needs classes that are numbered without gaps.
        classes, codes = np.unique(data.labels, return_inverse=True)
        self._fit(estimator, replace(data, labels=codes))
        return classes

    def _finish(self, step: Step, data: _FoldRows) -> FoldPrediction:
        estimator = steadied(evaluated(self._call_of(step)), data.labels)
        return prediction(estimator, data.test, self._learn(estimator, data))

    def _balance(self, step: Step, data: _FoldRows) -> FoldPrediction:
        """Do what `BalancedPriorClassifier` does, with a fit that another workflow may share."""
        plain = self._predict(step.blocks[0].steps, data)
        if not plain.are_probabilities:
            raise ValueError("The classifier whose prior is balanced must have `predict_proba`.")
        classes, sizes = np.unique(data.labels, return_counts=True)
        probabilities = balanced(np.asarray(plain.scores), sizes)
        return FoldPrediction(classes[probabilities.argmax(axis=1)], classes, probabilities, True)

    def _vote(self, step: Step, data: _FoldRows) -> FoldPrediction:
        """Do what `VotingClassifier` does, with members that other workflows may have fitted."""
        members = [self._predict(block.steps, data) for block in step.blocks]
        weights, classes = step.parameters.get("weights"), np.unique(data.labels)
        if weights is not None and len(weights) != len(members):
            raise ValueError(f"A vote of {len(members)} members has {len(weights)} weights.")
        if step.parameters.get("voting") != "soft":
            votes = np.column_stack([member.values for member in members])
            winners = [np.bincount(row, weights=weights).argmax() for row in votes]
            return FoldPrediction(np.array(winners, dtype=np.int64), classes)
        if not all(member.are_probabilities for member in members):
            raise ValueError("Every member of a soft vote must have `predict_proba`.")
        mean = np.average(np.array([member.scores for member in members]), 0, weights)
        return FoldPrediction(classes[mean.argmax(axis=1)], classes, mean, True)


def serve(requests: Iterator[Any], send: Send) -> None:
    """In a worker process, fit what a `ProcessExecutor` asks for, a fold at a time."""
    stopwatch = Stopwatch(lambda begins: send(Pause(begins)))
    for request in requests:
        match request:
            case "open", builder, table, protocol:
                fitter = Fitter(builder, table, protocol, stopwatch)
                send(None)
            case "run", workflow, fold, allowance:
                send(fitter.run(workflow, fold, allowance))


def _is_plain_vote(step: Step) -> bool:
    return step.operator == _VOTING and "estimators" not in step.parameters


def _shareable(key: Hashable, train: Any, test: Any, source: _FoldRows) -> _FoldRows:
    """Protect a step's output from its readers, and key it by its content if that is cheap.

    On a narrow table, selections of 50 and of 200 features are the same, and so is what follows.
    """
    if not all(isinstance(one, np.ndarray) and not one.dtype.hasobject for one in (train, test)):
        return replace(source, key=key, train=train, test=test)
    for array in (train, test):
        array.flags.writeable = False
    if train.nbytes <= _HASHED_BYTES:
        # The layout is part of the content: it decides the order of sums, and so their rounding.
        key = tuple(
            (hashlib.sha256(one.tobytes("A")).digest(), one.dtype.str, one.shape, one.strides)
            for one in (train, test, source.labels, source.split.groups, source.split.times)
            if one is not None
        )
    return replace(source, key=key, train=train, test=test)


def _bytes_in(value: Any) -> int:
    """Estimate the size of a fold's rows, a prediction or a fitted selector, by its arrays."""
    sizes = (getattr(part, "size", 0) for part in vars(value).values())
    return 8 * sum(size for size in sizes if isinstance(size, int | np.integer))


def _reason(error: Exception) -> str:
    first_line = next(iter(str(error).strip().splitlines()), "")
    return f"{type(error).__name__}: {first_line}"[:500]
