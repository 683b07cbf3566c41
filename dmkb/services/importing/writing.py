"""One import on its way into a store, which takes all of it or nothing."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from dmkb.graph.records import imports
from dmkb.graph.records.datasets import dataset_change, read_characteristics, read_datasets
from dmkb.graph.records.experiments import protocol_change, read_metrics
from dmkb.graph.records.imported_steps import description_template
from dmkb.graph.records.imports import Import
from dmkb.graph.records.workflows import read_spaces, workflow_change
from dmkb.graph.store import Change, Store
from dmkb.loaders.results.formats import Origin
from dmkb.loaders.results.metric_names import with_usual_names
from dmkb.loaders.results.metrics import refuse_other_units, refuse_reversed_scorers
from dmkb.loaders.results.records import ImportOptions, Records
from dmkb.loaders.tables.grid import listed
from dmkb.services.importing.identities import ScopedRecords, scope_of, shared_protocol
from dmkb.services.importing.reports import ImportReport
from dmkb.values.errors import DmkbError, warn
from dmkb.values.experiment import Experiment, Protocol
from dmkb.values.identity import content_iri
from dmkb.values.operator import Operator, Spellings
from dmkb.values.options import option
from dmkb.values.progress import Progress
from dmkb.values.spaces import users_space

_PROGRESS_STEP = 5000


class ImportWriter:
    def __init__(
        self,
        store: Store,
        operators: Mapping[str, Operator],
        records: Records,
        options: ImportOptions,
        origin: Origin,
        settings: Mapping[str, Any] | None = None,
        *,
        grows: bool = False,
    ) -> None:
        """An import that `grows` keeps what earlier calls put in it."""
        stored = read_metrics(store)
        records, self._metrics = with_usual_names(records, options.lower_is_better, stored)
        refuse_reversed_scorers(records, self._metrics)
        self._store, self._records, self._options, self._grows = store, records, options, grows
        self._operators, self._spellings = operators, Spellings(operators.values())
        name = origin.name if options.name is None else options.name
        if name is None:
            raise DmkbError(
                f"Results in a DataFrame need a name for their import: {option('name')}."
            )
        name = str(name).strip()
        if not name:
            raise DmkbError("An import's name cannot be empty.")
        self._imports = imports.read_imports(store)
        self._earlier = self._imports.get(name)
        shared = None if options.protocol is None else shared_protocol(store, options.protocol)
        scope = name if shared is None else scope_of(shared)
        digest = None if grows else ""
        record = Import(name, records.format, origin.location, scope, digest, settings)
        self._scoped = ScopedRecords(
            store, records, record, shared, options.match_names, self._spellings
        )
        self._record = record if grows else replace(record, digest=self._digest(shared))
        self._experiments = self._scoped.distinct()

    def _digest(self, shared: Protocol | None) -> str:
        directions = sorted((it.name, it.higher_is_better) for it in self._metrics)
        parts = self._records.digest(), directions, shared and shared.iri, self._scoped.matches
        return content_iri("import", *parts).rpartition(":")[2]

    def write(self, progress: Progress) -> ImportReport:
        if duplicate := self._duplicate():
            return self._report(duplicate.name, "unchanged")
        self._check_name()
        if self._shares_scope():
            self._warn_of_characteristics()
        repeated = self._leave_held_experiments()
        entries = self._entries()
        changes = [
            *self._catalog_changes(entries),
            imports.record_change(self._store, self._record, entries, repeated),
        ]
        status, changes = self._with_experiments(changes, entries, progress)
        if status != "unchanged":
            self._store.write(*changes)
        self._warn_of_names()
        return self._report(self._record.name, status)

    def _warn_of_names(self) -> None:
        scoped, is_matching = self._scoped, self._options.match_names
        keyword = option("match_names", True)
        if is_matching and not self._grows and not scoped.matches:
            warn(f"{keyword} found no dataset or workflow of these names in the store.")
        if scoped.namesakes and not is_matching:
            warn(
                f"The store has other datasets called {listed(scoped.namesakes)}. "
                f"If they are the same, import again with {keyword}."
            )

    def _duplicate(self) -> Import | None:
        """Find the import, under any name, that already has this content."""
        candidates = [*filter(None, [self._earlier]), *self._imports.values()]
        if self._record.digest is not None:
            same = (it for it in candidates if it.digest == self._record.digest)
            return next(filter(self._is_whole, same), None)
        if self._records.experiments:
            return None  # Under each name, a recording belongs to that name's protocol.
        wanted = {workflow.iri for workflow in self._scoped.workflows.values()}
        holds = (it for it in candidates if wanted <= imports.read_entries(self._store, it).keys())
        return next(holds, None)

    def _is_whole(self, duplicate: Import) -> bool:
        """Tell whether no experiment of the source has been removed since it was imported."""
        lacking = len(self._experiments) - imports.count_experiments(self._store, duplicate)
        if lacking <= 0:
            return True
        held = imports.held_elsewhere(self._store, duplicate, set(self._scoped.protocols.values()))
        disputed = (
            it.iri in held and not _agree(it.scores, held[it.iri])
            for it in self._scoped.experiments(self._experiments)
        )
        return sum(disputed) >= lacking

    def _check_name(self) -> None:
        record, earlier = self._record, self._earlier
        if earlier is None:
            if self._options.protocol is None and self._shares_scope():
                raise DmkbError(
                    f"Other imports share a protocol {record.name!r}. Give this one another "
                    f"{option('name')}, or rank it with them by {option('protocol', record.name)}."
                )
            space = users_space(record.name)
            members = set(read_spaces(self._store).get(space, ()))
            own = {workflow.iri for workflow in self._scoped.workflows.values()}
            if members - own:
                raise DmkbError(
                    f"There is a space {space!r}. Give the import another {option('name')}."
                )
        elif (earlier.digest is None or record.digest is None) and self._differs_in_kind(earlier):
            raise DmkbError(
                f"The import {record.name!r} holds {earlier.format} records from {earlier.source}, "
                "which these cannot join. Give them another name, or remove that import."
            )
        # Only a name that the user chose may replace the import of another source.
        elif self._options.name is None and record.digest and earlier.source != record.source:
            raise DmkbError(
                f"The import {record.name!r} came from {earlier.source}. Give this one another "
                f"{option('name')}, or replace that one with {option('name', record.name)}."
            )

    def _shares_scope(self) -> bool:
        record = self._record
        others = (it for it in self._imports.values() if it.name != record.name)
        return any(other.scope == record.scope for other in others)

    def _warn_of_characteristics(self) -> None:
        given = self._scoped.characteristics
        held = read_characteristics(self._store, list(given), self._record.origin)
        if changed := {
            name
            for iri, known in held.items()
            for name, value in given[iri].values.items()
            if known.values.get(name, value) != value
        }:
            warn(f"New values of {listed(sorted(changed))} replace those under this protocol.")

    def _differs_in_kind(self, earlier: Import) -> bool:
        record = self._record
        is_same_growth = (earlier.digest is None) == (record.digest is None)
        had_results = bool(imports.of_kind("dataset", imports.read_entries(self._store, earlier)))
        return not is_same_growth or had_results != bool(self._records.experiments)

    def _leave_held_experiments(self) -> list[str]:
        """Keep out what other graphs hold. Return those of them whose scores agree with ours."""
        protocols = set(self._scoped.protocols.values())
        held = imports.held_elsewhere(self._store, self._record, protocols)
        if not held:
            return []
        ours = (it.scores for it in self._experiments)
        refuse_other_units(ours, held.values(), self._metrics)
        kept, repeated = [], []
        pairs = zip(self._experiments, self._scoped.experiments(self._experiments), strict=True)
        for at_source, experiment in pairs:
            if (scores := held.get(iri := experiment.iri)) is None:
                kept.append(at_source)
            elif _agree(experiment.scores, scores):
                repeated.append(iri)
        if disputed := len(self._experiments) - len(kept) - len(repeated):
            warn(
                f"The store already holds {disputed:,} of these experiments with other scores or "
                "metrics, and keeps those. To have both, import under a protocol of its own."
            )
        self._experiments = kept
        return repeated

    def _entries(self) -> dict[str, bool]:
        """List the import's datasets and workflows, and whether the store has each on its own."""
        store, scoped = self._store, self._scoped
        datasets = [dataset.iri for dataset in scoped.datasets.values()]
        workflows = [workflow.iri for workflow in scoped.workflows.values()]
        stored = imports.workflow_labels(store, workflows).keys()
        found = (stored | read_datasets(store, datasets).keys()) - imports.brought_by_imports(store)
        return self._kept_entries() | {iri: iri in found for iri in (*datasets, *workflows)}

    def _kept_entries(self) -> dict[str, bool]:
        if self._earlier is None or not self._grows:
            return {}
        entries = imports.read_entries(self._store, self._earlier)
        if self._records.experiments:
            return entries
        # A workflow that is loaded again under its name is a new version of it.
        labels = {workflow.label for workflow in self._scoped.workflows.values()}
        named = imports.workflow_labels(self._store, entries)
        return {iri: entries[iri] for iri, label in named.items() if label not in labels}

    def _catalog_changes(self, entries: Mapping[str, bool]) -> Iterator[Change]:
        store, scoped = self._store, self._scoped
        for dataset in {it.iri: it for it in scoped.datasets.values()}.values():
            yield dataset_change(store, dataset, scoped.characteristics.get(dataset.iri))
        yield workflow_change(store, scoped.workflows.values())
        yield imports.members_change(store, self._record, entries)
        recorded: dict[Protocol, set[str]] = defaultdict(set)
        for experiment in self._experiments:
            recorded[experiment.protocol].update(experiment.scores)
        for at_source, names in recorded.items():
            metrics = [metric for metric in self._metrics if metric.name in names]
            yield protocol_change(store, scoped.protocols[at_source], metrics or self._metrics)

    def _with_experiments(
        self, changes: list[Change], entries: Mapping[str, bool], progress: Progress
    ) -> tuple[str, list[Change]]:
        """Say what becomes of the import, and complete the changes that do it."""
        store, record, earlier = self._store, self._record, self._earlier
        experiments = self._with_progress(progress)
        if earlier is None:
            return "added", [*changes, imports.new_experiments_change(record, experiments)]
        stale = imports.staleness_change(store, record, f"The import {record.name!r} has changed.")
        if not self._grows:
            replacing = imports.replacing_change(store, record, experiments)
            leftovers = imports.leftovers_change(
                store, earlier, entries, self._scoped.characteristics
            )
            return "replaced", [*changes, replacing, leftovers, stale]
        extending = imports.extending_change(store, record, list(experiments))
        if not self._records.experiments:
            changes.append(imports.leftovers_change(store, earlier, entries))
        elif not (extending.remove or list(extending.add) or list(changes[-1].add)):
            return "unchanged", []
        return "extended", [*changes, extending, stale]

    def _with_progress(self, progress: Progress) -> Iterator[Experiment]:
        for done, experiment in enumerate(self._scoped.experiments(self._experiments)):
            if not done % _PROGRESS_STEP:
                progress(done, len(self._experiments))
            yield experiment
        progress(len(self._experiments), len(self._experiments))

    def _report(self, name: str, status: str) -> ImportReport:
        scoped, operators = self._scoped, self._operators
        workflows = {workflow.iri: workflow for workflow in scoped.workflows.values()}
        uses = Counter(
            operator
            for workflow in workflows.values()
            for operator in {step.operator for step in workflow.body.walk()}
        )
        unknown = {operator: uses[operator] for operator in sorted(uses.keys() - operators.keys())}
        datasets = {dataset.iri for dataset in scoped.datasets.values()}
        is_own = name == self._record.name
        return ImportReport(
            name=name,
            status=status,
            format=self._record.format,
            experiments=len(self._experiments),
            failed=sum(experiment.failure is not None for experiment in self._experiments),
            datasets=len(datasets),
            workflows=len(workflows),
            metrics={it.name: it.higher_is_better for it in self._metrics},
            protocols=tuple(sorted({it.label for it in scoped.protocols.values() if is_own})),
            unmeasured_datasets=len(datasets - read_characteristics(self._store, datasets).keys()),
            operators=tuple(sorted(uses.keys() & operators.keys())),
            unknown_operators=unknown,
            template=description_template(unknown, self._spellings),
        )


def _agree(ours: Mapping[str, float], held: Mapping[str, float]) -> bool:
    if not ours or not ours.keys() <= held.keys():
        return not ours and not held
    return all(math.isclose(score, held[metric]) for metric, score in ours.items())
