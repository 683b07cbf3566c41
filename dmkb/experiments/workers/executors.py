"""Tasks, and the executors that do them one after another.

A task is some folds of one table, for a list of workflows.
"""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import psutil

from dmkb.experiments.results import PAST_MEMORY, FoldResult, past_limit
from dmkb.processes import Crashed, OutOfMemory, OutOfTime, Stop, WorkerProcess
from dmkb.values.errors import DmkbError
from dmkb.values.experiment import Protocol
from dmkb.values.table import Table
from dmkb.values.workflow import Workflow
from dmkb.workflows.building import Builder

# Only named here, so that Dask's scheduler and workers need not import scikit-learn or numba.
_SERVING_MODULE = "dmkb.experiments.fitting"


@dataclass(frozen=True, eq=False)
class Batch:
    """The workflows to run on one table. Its tasks on one machine share what they learn."""

    number: int
    table: Table
    workflows: Sequence[Workflow]
    builder: Builder
    protocol: Protocol
    time_limit: float | None
    # For a fit, which keeps its models: the seconds after which a fold's learner is to stop.
    allowance: float | None = None
    # The bytes that a worker process may hold beside the table.
    memory_limit: int | None = None
    # By the workflow's position: the seconds of each fold so far, and the first fold that failed.
    spent: dict[int, list[float]] = field(default_factory=lambda: defaultdict(list))
    failed_at: dict[int, int] = field(default_factory=dict)

    def seconds_left(self, position: int) -> float | None:
        return None if self.time_limit is None else self.time_limit - sum(self.spent[position])


@dataclass(frozen=True, eq=False)
class Task:
    batch: Batch
    folds: Sequence[int]


@dataclass(frozen=True, eq=False)
class Report:
    """A task's results for one workflow. Folds after one that failed are left out."""

    batch: int
    position: int
    results: Sequence[FoldResult]


class Executor(ABC):
    """Runs a task's workflows fold by fold, within their time limit."""

    def __init__(self) -> None:
        self._opened: tuple[str, Protocol, Builder] | None = None

    def do(self, task: Task, stop: Stop) -> Iterator[Report]:
        for position in range(len(task.batch.workflows)):
            yield Report(task.batch.number, position, list(self._folds(task, position, stop)))

    def close(self) -> None:
        self._opened = None

    def _folds(self, task: Task, position: int, stop: Stop) -> Iterator[FoldResult]:
        batch = task.batch
        for fold in task.folds:
            # Earlier folds still run, so that the reason recorded does not depend on timing.
            if batch.failed_at.get(position, fold) < fold:
                return
            if self._opened != (opened := (batch.table.iri, batch.protocol, batch.builder)):
                self._open(batch, stop)
                self._opened = opened
            seconds = batch.seconds_left(position)
            if seconds is None or seconds > 0:
                result = self._fit(batch, position, fold, stop)
            else:
                result = _out_of_time(batch, fold, 0.0)
            batch.spent[position].append(result.seconds)
            if result.failure:
                batch.failed_at[position] = fold
            yield result

    @abstractmethod
    def _open(self, batch: Batch, stop: Stop) -> None:
        """Take up the batch's table, and forget the steps fitted on the last."""

    @abstractmethod
    def _fit(self, batch: Batch, position: int, fold: int, stop: Stop) -> FoldResult:
        """Run one workflow on one fold."""


class ProcessExecutor(Executor):
    """Does tasks in a worker process, and replaces it when it is stopped or crashes."""

    def __init__(self) -> None:
        super().__init__()
        self._process: WorkerProcess | None = None
        # What it held with the table alone. What earlier folds left behind counts against a limit.
        self._base_bytes = 0

    def do(self, task: Task, stop: Stop) -> Iterator[Report]:
        if self._process and not self._process.is_alive:
            self.close()
        return super().do(task, stop)

    def close(self) -> None:
        super().close()
        if self._process:
            self._process.close()
        self._process = None

    def start(self) -> WorkerProcess:
        self._process = self._process or WorkerProcess(_SERVING_MODULE)
        return self._process

    def _open(self, batch: Batch, stop: Stop) -> None:
        try:
            self.start().ask(("open", batch.builder, batch.table, batch.protocol), stop)
            self._base_bytes = self.start().resident_bytes()
        except (Crashed, OSError, psutil.Error) as error:
            raise DmkbError(f"A worker process could not start ({error}).") from None

    def _fit(self, batch: Batch, position: int, fold: int, stop: Stop) -> FoldResult:
        assert self._process is not None
        request = "run", batch.workflows[position], fold, batch.allowance
        seconds = batch.seconds_left(position)
        memory = batch.memory_limit and self._base_bytes + batch.memory_limit
        try:
            result: FoldResult = self._process.ask(request, stop, seconds, memory)
        except OutOfTime:
            self.close()
            return _out_of_time(batch, fold, seconds or 0.0)
        except OutOfMemory:
            self.close()
            return FoldResult(fold, 0.0, failure=PAST_MEMORY)
        except Crashed as error:
            self.close()
            return FoldResult(fold, 0.0, failure=f"Its process crashed ({error})")
        return result


def _out_of_time(batch: Batch, fold: int, seconds: float) -> FoldResult:
    return FoldResult(fold, seconds, failure=past_limit(batch.time_limit or 0.0))
