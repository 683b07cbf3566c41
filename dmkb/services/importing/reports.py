"""What importing tells its caller."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass

from dmkb.values.options import option
from dmkb.values.spaces import users_space
from dmkb.values.words import counted

_SKLEARN_MODULE = re.compile(r"^sklearn\..*\.")
_VERBS = {"added": "Added", "replaced": "Replaced", "extended": "Added to"}


@dataclass(frozen=True)
class ImportReport:
    name: str
    # "added", "replaced", "extended", or "unchanged" if the import `name` already had it all.
    status: str
    format: str
    # These count what this source gave, apart from experiments that another graph holds.
    experiments: int
    failed: int
    datasets: int
    workflows: int
    # For each metric, whether higher is better.
    metrics: Mapping[str, bool]
    protocols: tuple[str, ...]
    # How many datasets lack dmkb's own characteristics, which recommending for a new file needs.
    unmeasured_datasets: int
    operators: tuple[str, ...]
    # In how many workflows each stands, and Turtle to fill in for them.
    unknown_operators: Mapping[str, int]
    template: str

    def __str__(self) -> str:
        if self.status == "unchanged":
            lines = [f"Nothing to add: the import {self.name!r} has all of this."]
        else:
            lines = [
                f"{_VERBS[self.status]} the import {self.name!r} ({self.format}): {self._sizes()}."
            ]
            lines += self._details()
        if self.unknown_operators:
            names = ", ".join(self.unknown_operators)
            lines.append(f"Kept as unknown, so mined by name only: {names}.")
        return "\n".join(lines)

    def _sizes(self) -> str:
        workflows = counted(self.workflows, "workflow")
        if not self.datasets:
            return workflows
        failed = f" ({self.failed:,} failed)" if self.failed else ""
        experiments = counted(self.experiments, "experiment")
        return f"{experiments}{failed} of {workflows} on {counted(self.datasets, 'dataset')}"

    def _details(self) -> list[str]:
        directions = {True: "higher", False: "lower"}
        metrics = [f"{name} ({directions[it]} is better)" for name, it in self.metrics.items()]
        choices = [option("protocol", label) for label in self.protocols]
        lines = [
            f"{title}: {joint.join(items)}"
            for title, joint, items in (
                ("Metrics", ", ", metrics),
                ("Operators", ", ", [_SKLEARN_MODULE.sub("", it) for it in self.operators]),
                ("Select it with", " or ", choices or [option("space", users_space(self.name))]),
            )
            if items
        ]
        if self.unmeasured_datasets:
            lines.append(
                f"dmkb has not measured {self.unmeasured_datasets:,} of the datasets itself, and "
                "never compares a new file with characteristics from elsewhere. For advice that is "
                "tailored to a new file, add the datasets' files under the same names with "
                f"`dmkb load datasets`, and import again with {option('match_names', True)}."
            )
        return lines
