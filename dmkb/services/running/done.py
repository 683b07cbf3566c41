"""The experiments that need not be run again."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from dmkb.experiments.results import limit_passed
from dmkb.graph.records.experiments import read_revisions
from dmkb.graph.store import Store
from dmkb.graph.terms import nodes
from dmkb.services.running.request import Request
from dmkb.values.experiment import Protocol
from dmkb.values.operator import revision_of
from dmkb.values.workflow import Workflow
from dmkb.workflows.building import Builder


class Done:
    """A dataset must have its experiments under just one of the `protocols`."""

    def __init__(
        self,
        store: Store,
        builder: Builder,
        request: Request,
        protocols: Sequence[Protocol],
        datasets: Iterable[str],
    ) -> None:
        limit, retry = request.time_limit, request.retry_failed
        self._operators = builder.operators
        self._revisions = read_revisions(store, protocols, datasets)
        self._failed: set[tuple[str, str]] = set()
        failures = store.rows("running/failures", protocol=nodes(it.iri for it in protocols))
        for dataset, workflow, reason in failures:
            passed = limit_passed(reason)
            if retry or (passed is not None and (limit is None or limit > passed)):
                self._revisions.pop((dataset, workflow), None)
            else:
                self._failed.add((dataset, workflow))

    def has(self, dataset: str, workflow: Workflow) -> bool:
        revision = self._revisions.get((dataset, workflow.iri))
        return revision is not None and revision == revision_of(workflow, self._operators)

    def missing(self, dataset: str, workflows: Iterable[Workflow]) -> list[Workflow]:
        return [workflow for workflow in workflows if not self.has(dataset, workflow)]

    def count_failures(self, dataset: str, workflows: Iterable[Workflow]) -> int:
        failed = (one for one in workflows if (dataset, one.iri) in self._failed)
        return sum(self.has(dataset, workflow) for workflow in failed)
