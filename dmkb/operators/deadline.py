"""Lets a caller hurry the learners that improve step by step, which then keep what they have.

It is no parameter of theirs, since a workflow is the same workflow on any machine.
"""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass


@dataclass
class Deadline:
    # On the clock of `time.monotonic`.
    at: float = math.inf
    has_cut: bool = False

    def cuts(self, seconds: float = 0.0) -> bool:
        """Tell whether to leave out further work, which would take these seconds."""
        is_late = time.monotonic() + seconds > self.at
        self.has_cut |= is_late
        return is_late


_current: ContextVar[Deadline] = ContextVar("deadline")


def current_deadline() -> Deadline:
    return _current.get(Deadline())


@contextmanager
def hurried(seconds: float) -> Iterator[Deadline]:
    token = _current.set(deadline := Deadline(time.monotonic() + seconds))
    try:
        yield deadline
    finally:
        _current.reset(token)
