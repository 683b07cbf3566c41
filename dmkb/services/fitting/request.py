"""What a user may ask of a fit."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from numbers import Integral
from pathlib import Path
from typing import Any

from dmkb.loaders.workflows.spaces import is_planned
from dmkb.models.archive import check_replaceable
from dmkb.values.errors import DmkbError
from dmkb.values.limits import DEFAULT_FIT_SECONDS
from dmkb.values.options import check_seconds


@dataclass(frozen=True)
class Request:
    """The options of `KnowledgeGraph.fit`."""

    seconds: float = DEFAULT_FIT_SECONDS
    metric: str | None = None
    output: Path | None = None
    space: Any = None
    with_classes: Sequence[str] = ()
    without_classes: Sequence[str] = ()
    tries: int | None = None
    jobs: int | None = None
    scheduler: str | None = None
    allow: Iterable[str] | str = ()
    leave_out: Sequence[str] = ()
    seed: int = 0
    # Whether the dataset, the tries and the ensemble are written to the store.
    records: bool = True

    def __post_init__(self) -> None:
        check_seconds(self.seconds)
        for name, count, least in (("tries", self.tries, 1), ("jobs", self.jobs, -1)):
            if count is not None and not (isinstance(count, Integral) and count >= least):
                raise DmkbError(f"{name} must be a whole number from {least}, not {count!r}.")
        if self.output and (self.output.is_dir() or not self.output.absolute().parent.is_dir()):
            raise DmkbError(f"The model cannot be saved as {self.output}. Name a file in a folder.")
        if self.output:
            check_replaceable(self.output)

    @property
    def is_open(self) -> bool:
        """Whether dmkb chooses the workflows. A user's own space is taken as it is."""
        return self.space is None or is_planned(self.space)
