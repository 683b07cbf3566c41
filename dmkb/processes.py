"""Worker processes, which their parent can stop wherever they are stuck.

A worker runs the function `serve(requests, send)` of a module, which sends one reply to each
request. Both are pickles on private pipes, and none is ever stored or read from a file.
"""

from __future__ import annotations

import ctypes
import gc
import os
import pickle
import queue
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from importlib import import_module
from io import BufferedReader
from typing import Any

import psutil

# Says whether the work is no longer wanted. It is asked several times a second.
Stop = Callable[[], bool]
Send = Callable[[object], None]

_POLL_SECONDS = 0.1
# The first that sends and receives an array without a copy of it.
_PROTOCOL = 5
_ENDED = object()
_PR_SET_PDEATHSIG = 1

_THREAD_VARIABLES = (
    "BLIS_NUM_THREADS",
    "LOKY_MAX_CPU_COUNT",
    "MKL_NUM_THREADS",
    "NUMBA_NUM_THREADS",
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
)


@dataclass(frozen=True)
class Pause:
    """Sent before a reply, when time begins or ceases to be spent that no limit should count."""

    begins: bool


class Stopped(Exception):
    """The caller no longer wanted the reply."""


class OutOfTime(Exception):
    """The request used more time than it was allowed."""


class OutOfMemory(Exception):
    """The request took more memory than it was allowed."""


class Crashed(Exception):
    """The process ended by itself. The message says how."""


class WorkerProcess:
    """A fresh interpreter with one thread, so the parent's `__main__` is never run again.

    It serves with the module named `module`. After `ask` raises, the process is gone.
    """

    def __init__(self, module: str) -> None:
        self._module = module
        self._replies: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._last_error = ""
        started: Future[subprocess.Popen[bytes]] = Future()
        self._reader = threading.Thread(target=self._start_and_read, args=(started,), daemon=True)
        self._reader.start()
        self._process = started.result()

    @property
    def is_alive(self) -> bool:
        return self._reader.is_alive()

    def ask(
        self, request: object, stop: Stop, seconds: float | None = None, memory: int | None = None
    ) -> Any:
        """Send a request and wait for the reply, for at most `seconds` of the process's time.

        The process may hold `memory` bytes in all.
        """
        assert self._process.stdin is not None
        try:
            clock = _Clock(self._process.pid)
            pickle.dump(request, self._process.stdin, _PROTOCOL)
            self._process.stdin.flush()
            reply = self._wait(stop, clock, seconds, memory)
        except (OSError, psutil.NoSuchProcess):
            reply = _ENDED
        except BaseException:
            self.close()
            raise
        if reply is _ENDED:
            self.close()
            raise Crashed(_how_it_ended(self._process.returncode, self._last_error))
        return reply

    def close(self) -> None:
        self._process.kill()
        self._reader.join()
        assert self._process.stdin is not None
        with suppress(OSError):  # A request may be left in its buffer.
            self._process.stdin.close()

    def resident_bytes(self) -> int:
        return int(psutil.Process(self._process.pid).memory_info().rss)

    def _wait(self, stop: Stop, clock: _Clock, seconds: float | None, most: int | None) -> Any:
        while not stop():
            with suppress(queue.Empty):
                reply = self._replies.get(timeout=_POLL_SECONDS)
                if not isinstance(reply, Pause):
                    return reply
                clock.pause(reply.begins)
            if seconds is not None and clock.read() > seconds:
                raise OutOfTime
            if most is not None and self.resident_bytes() > most:
                raise OutOfMemory
        raise Stopped

    def _start_and_read(self, started: Future[subprocess.Popen[bytes]]) -> None:
        """Start the process and read its replies. On Linux it dies when this thread does."""
        with ExitStack() as files:
            try:
                errors = files.enter_context(tempfile.TemporaryFile())
                process = _start(self._module, errors.fileno())
            except OSError as error:
                started.set_exception(error)
                return
            started.set_result(process)
            assert process.stdout is not None
            with process.stdout, suppress(EOFError, pickle.UnpicklingError):
                while True:
                    self._replies.put(pickle.load(process.stdout))
            process.wait()
            errors.seek(max(0, errors.tell() - 500))
            self._last_error = errors.read().decode(errors="replace").strip().rpartition("\n")[2]
        self._replies.put(_ENDED)


class _Clock:
    """The time that a process computes or sleeps, and not the time that it waits for a core.

    So a busy machine fails no workflow, and one that hangs without computing is still stopped.
    """

    def __init__(self, pid: int) -> None:
        self._process = psutil.Process(pid)
        self._computed, self._read_at = self._processor_time(), time.monotonic()
        self._is_paused = False
        self._used = 0.0

    def pause(self, begins: bool) -> None:
        self.read()
        self._is_paused = begins

    def read(self) -> float:
        computed, now = self._processor_time(), time.monotonic()
        used = computed - self._computed
        # Only Linux tells a process that waits for a core from one that sleeps.
        if not psutil.LINUX or self._process.status() == psutil.STATUS_SLEEPING:
            # The bound leaves out time for which the parent itself was suspended.
            used = max(used, min(now - self._read_at, 2 * _POLL_SECONDS))
        if not self._is_paused:
            self._used += used
        self._computed, self._read_at = computed, now
        return self._used

    def _processor_time(self) -> float:
        times = self._process.cpu_times()
        return float(times.user + times.system)


def _start(module: str, stderr: int) -> subprocess.Popen[bytes]:
    search_path = os.pathsep.join(entry or os.curdir for entry in sys.path)
    variables = dict.fromkeys(_THREAD_VARIABLES, "1") | {"PYTHONPATH": search_path}
    program = f"from {__name__} import _work; _work({module!r}, {os.getpid()})"
    return subprocess.Popen(
        [sys.executable, "-P", "-c", program],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=stderr,
        env=os.environ | variables,
    )


def _how_it_ended(status: int, last_error: str) -> str:
    cause = signal.strsignal(-status) if status < 0 else f"exit status {status}"
    return f"{cause}: {last_error}" if last_error else str(cause)


def _work(module: str, parent: int) -> None:
    """Be the worker. Its module may be slow to import, so that comes after the guards."""
    # These go to a whole process group. Dying of one would be taken for a crash.
    for request_to_end in (signal.SIGINT, signal.SIGTERM):
        signal.signal(request_to_end, signal.SIG_IGN)
    _die_with(parent)
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    # What a library prints or reads must not touch the pipes.
    nothing = os.open(os.devnull, os.O_RDWR)
    os.dup2(nothing, 0)
    os.dup2(nothing, 1)

    def send(reply: object) -> None:
        pickle.dump(reply, replies, _PROTOCOL)
        replies.flush()

    # What the libraries define lasts, so it is no use to look for garbage among it.
    gc.disable()
    serve = import_module(module).serve
    gc.freeze()
    gc.enable()
    serve(_unpickled(requests), send)


def _unpickled(pipe: BufferedReader) -> Iterator[Any]:
    while pipe.peek(1):
        yield pickle.load(pipe)


def _die_with(parent: int) -> None:
    if sys.platform == "linux":  # The kernel does it, even while compiled code holds the GIL.
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    threading.Thread(target=_watch, args=(parent,), daemon=True).start()


def _watch(parent: int) -> None:
    while psutil.pid_exists(parent):
        time.sleep(1)
    os._exit(1)
