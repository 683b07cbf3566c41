"""Where tasks are done: in this process, or in worker processes on this machine."""

from __future__ import annotations

import queue
import threading
import typing
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress

from joblib import cpu_count
from threadpoolctl import ThreadpoolController

from dmkb.experiments.estimators import quietly
from dmkb.experiments.fitting import Fitter
from dmkb.experiments.results import FoldResult
from dmkb.experiments.stopwatch import Stopwatch
from dmkb.experiments.workers.executors import Batch, Executor, ProcessExecutor, Report, Task
from dmkb.processes import Stop, Stopped


class Pool(typing.Protocol):
    @property
    def width(self) -> int:
        """How many tasks it does at a time."""

    def start(self) -> None:
        """Let the workers import their libraries while the caller prepares their work."""

    def submit(self, task: Task) -> None: ...

    def reports(self, timeout: float) -> list[Report]:
        """Return the reports that have come, waiting about `timeout` seconds for the first."""

    def cancel(self) -> None:
        """Stop and forget the tasks submitted so far."""

    def close(self) -> None: ...


class InlineExecutor(Executor):
    """Works in this process, where a time limit is noticed only when a fold has ended."""

    def _open(self, batch: Batch, stop: Stop) -> None:
        self._fitter = Fitter(batch.builder, batch.table, batch.protocol, Stopwatch())

    def _fit(self, batch: Batch, position: int, fold: int, stop: Stop) -> FoldResult:
        return self._fitter.run(batch.workflows[position], fold, batch.allowance)


class InlinePool:
    """Does one workflow in the caller's thread each time that it is asked for reports."""

    width = 1

    def __init__(self) -> None:
        self._executor = InlineExecutor()
        self._tasks: deque[Iterator[Report]] = deque()
        self._libraries = ThreadpoolController()

    def start(self) -> None:
        """The caller is the worker."""

    def submit(self, task: Task) -> None:
        self._tasks.append(self._executor.do(task, stop=lambda: False))

    def reports(self, timeout: float) -> list[Report]:
        # One thread, as in a worker, so that sums are rounded the same.
        with quietly(), self._libraries.limit(limits=1):
            while self._tasks:
                if report := next(self._tasks[0], None):
                    return [report]
                self._tasks.popleft()
        return []

    def cancel(self) -> None:
        self._tasks.clear()

    def close(self) -> None:
        self.cancel()


class ProcessPool:
    """Keeps up to `width` worker processes, each started when it is first needed."""

    def __init__(self, width: int) -> None:
        self.width = width
        self._executors = [ProcessExecutor() for _ in range(width)]
        self._idle = deque(self._executors)
        self._threads = ThreadPoolExecutor(width, thread_name_prefix="dmkb-executor")
        self._running: list[Future[None]] = []
        self._reports: queue.SimpleQueue[Report] = queue.SimpleQueue()
        self._stop = threading.Event()

    def start(self) -> None:
        with suppress(OSError):  # The first task will report it.
            for executor in self._executors:
                executor.start()

    def submit(self, task: Task) -> None:
        self._running.append(self._threads.submit(self._do, task))

    def reports(self, timeout: float) -> list[Report]:
        for future in [future for future in self._running if future.done()]:
            self._running.remove(future)
            future.result()
        found = []
        with suppress(queue.Empty):
            found.append(self._reports.get(timeout=timeout))
            while True:
                found.append(self._reports.get_nowait())
        return found

    def cancel(self) -> None:
        self._stop.set()
        wait(self._running)
        self._running, self._reports = [], queue.SimpleQueue()
        self._stop.clear()

    def close(self) -> None:
        self.cancel()
        self._threads.shutdown()
        for executor in self._executors:
            executor.close()

    def _do(self, task: Task) -> None:
        if self._stop.is_set():
            return
        executor = self._idle.pop()
        try:
            for report in executor.do(task, self._stop.is_set):
                self._reports.put(report)
        except Stopped:
            executor.close()
        finally:
            self._idle.append(executor)


def open_pool(jobs: int | None, scheduler: str | None) -> Pool:
    if scheduler is not None:
        from dmkb.experiments.workers.cluster import ClusterPool  # Dask is an extra.

        return ClusterPool(scheduler)
    # joblib's count heeds a container's quota and the process's affinity.
    width = cpu_count() if jobs in (None, -1) else jobs
    return ProcessPool(width) if width else InlinePool()
