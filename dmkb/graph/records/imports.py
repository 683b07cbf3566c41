"""Imports to triples and back. Each is a graph with its own record and its experiments."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from pyoxigraph import NamedNode, Quad

from dmkb.graph.records.datasets import characteristic_quads, read_characteristics
from dmkb.graph.records.experiments import experiment_quads, read_metrics
from dmkb.graph.records.removal import orphans_change
from dmkb.graph.records.workflows import read_spaces, space_quads
from dmkb.graph.store import Change, EmbeddedStore, Store
from dmkb.graph.terms import Each, describe, literal, nodes, value_of
from dmkb.graph.vocabulary import DCTERMS, DMOP, KG, RDF, RDFS, graph_named
from dmkb.values.dataset import OURS, Characteristics
from dmkb.values.errors import warn
from dmkb.values.experiment import Experiment, Protocol
from dmkb.values.identity import BASE, name_in
from dmkb.values.selection import reversed_name
from dmkb.values.spaces import users_space
from dmkb.values.task import Metric

_TIDY = Change(updates=["store/tidy", "imports/tidy-metrics"])
# From this many experiments on, building the store anew without an import can beat deleting it.
LARGE_IMPORT = 20_000


@dataclass(frozen=True)
class Import:
    name: str
    format: str
    source: str
    # Within this name its source's identifiers hold. Imports under a shared protocol share it.
    scope: str
    # An import that grows call by call has none.
    digest: str | None = None
    settings: Mapping[str, Any] | None = field(default=None, compare=False)

    @property
    def graph(self) -> NamedNode:
        return graph_named("import", self.name)

    @property
    def origin(self) -> str:
        """The origin of the characteristics that came with it, which is never ours."""
        return f"imported {OURS}" if self.scope == OURS else self.scope


def read_imports(store: Store) -> dict[str, Import]:
    return {row[0]: Import(*row) for row in store.rows("imports/recorded")}


def read_entries(store: Store, record: Import) -> dict[str, bool]:
    """Return an import's datasets and workflows, and whether the store had each on its own."""
    rows = store.rows("imports/entries", graph=record.graph)
    return {entry: found for _, entry, found in rows}


def brought_by_imports(store: Store) -> set[str]:
    return {entry for _, entry, found in store.rows("imports/entries") if not found}


def of_kind(kind: str, entries: Iterable[str]) -> list[str]:
    """Pick the datasets or the workflows among an import's entries."""
    return [entry for entry in entries if entry.startswith(f"{BASE}{kind}:")]


def workflow_labels(store: Store, among: Iterable[str] | None = None) -> dict[str, str | None]:
    """Return the labels of the stored workflows, or of those `among` these, by IRI."""
    bound = {} if among is None else {"workflow": nodes(among)}
    return {iri: label for iri, label, _ in store.rows("workflows/named", **bound)}


def count_experiments(store: Store, record: Import) -> int:
    [(count,)] = store.rows("imports/counts", graph=record.graph)
    return int(count)


def count_under(store: Store, protocol: Protocol) -> int:
    [(count,)] = store.rows("imports/count-under", protocol=NamedNode(protocol.iri))
    return int(count)


def held_elsewhere(
    store: Store, record: Import, protocols: Iterable[Protocol]
) -> dict[str, dict[str, float]]:
    """Return the scores of the experiments that other graphs hold under these protocols."""
    held: dict[str, dict[str, float]] = defaultdict(dict)
    for protocol in (NamedNode(it.iri) for it in protocols):
        sources = {graph for (graph,) in store.rows("tables/sources", protocol=protocol)}
        if others := nodes(sources - {record.graph.value}):
            for iri, metric, score in store.rows("imports/held", protocol=protocol, source=others):
                held[iri] |= {name_in(metric): score} if metric else {}
    return dict(held)


def record_change(
    store: Store, record: Import, entries: Mapping[str, bool], repeated: Collection[str]
) -> Change:
    """Write what an import says of itself. One that grows keeps the experiments it repeated."""
    old = _quads_about(store, record, [record.graph.value])
    kept = [it for it in old if it.predicate == KG.repeatsExperiment and record.digest is None]
    properties = {
        RDF.type: KG.Import,
        RDFS.label: record.name,
        DCTERMS.source: record.source,
        KG.importFormat: record.format,
        KG.importScope: record.scope,
        KG.importDigest: record.digest,
        KG.importSettings: dict(record.settings) if record.settings else None,
        KG.contains: Each(map(NamedNode, entries)),
        KG.foundInStore: Each(NamedNode(entry) for entry, found in entries.items() if found),
        KG.repeatsExperiment: Each(map(NamedNode, repeated)),
    }
    return Change.between(old, [*kept, *describe(record.graph, record.graph, properties)])


def members_change(store: Store, record: Import, entries: Iterable[str]) -> Change:
    """Make an import's workflows the members of the space of its name."""
    name = users_space(record.name)
    members = read_spaces(store).get(name)
    old = [] if members is None else space_quads(name, members)
    return Change.between(old, space_quads(name, of_kind("workflow", entries)))


def new_experiments_change(record: Import, experiments: Iterable[Experiment]) -> Change:
    graph = record.graph
    return Change(add=(quad for it in experiments for quad in experiment_quads(it, graph)))


def extending_change(store: Store, record: Import, experiments: Collection[Experiment]) -> Change:
    """Add experiments to an import, each in place of an earlier result of it there."""
    old = _quads_about(store, record, (it.iri for it in experiments))
    change = Change.between(old, new_experiments_change(record, experiments).add)
    if not change.remove:
        return change
    replaced = {quad.subject.value for quad in change.remove}  # type: ignore[union-attr]
    return Change.joined([change, _disowning_change(store, record, replaced), _TIDY])


def replacing_change(store: Store, record: Import, experiments: Iterable[Experiment]) -> Change:
    """Make these the import's experiments. Only what differs is written, as removing is slow."""
    old = _fingerprints(quad for quad in store.quads(record.graph) if quad.subject != record.graph)
    changed, replaced = [], []
    for experiment in experiments:
        [(iri, fingerprint)] = _fingerprints(experiment_quads(experiment, record.graph)).items()
        if (earlier := old.pop(iri, None)) != fingerprint:
            changed.append(experiment)
            replaced += [] if earlier is None else [iri]
    gone = Change(drop_subjects=[NamedNode(iri) for iri in (*replaced, *old)])
    added = new_experiments_change(record, changed)
    disowned = _disowning_change(store, record, set(replaced))
    return Change.joined([gone, _handover_change(store, record, old), disowned, added])


def _disowning_change(store: Store, record: Import, replaced: Collection[str]) -> Change:
    """End other imports' claims on results that change, lest they inherit what they never had."""
    claims = [
        Quad(NamedNode(heir), KG.repeatsExperiment, NamedNode(iri), NamedNode(heir))
        for iri, heir in store.rows("imports/repeated", graph=record.graph)
        if iri in replaced
    ]
    if claims:
        warn(f"{len(claims):,} changed results now differ from another import's, and stand.")
    return Change(remove=claims)


def _fingerprints(quads: Iterable[Quad]) -> dict[str, int]:
    sums: dict[str, int] = defaultdict(int)
    for quad in quads:
        sums[quad.subject.value] += hash(str(quad))  # type: ignore[union-attr]
    return sums


def _handover_change(store: Store, record: Import, leaving: Collection[str] | None) -> Change:
    """Pass the experiments that leave an import to another whose source has them too."""
    heirs = dict(store.rows("imports/repeated", graph=record.graph))
    heirs = {iri: heir for iri, heir in heirs.items() if leaving is None or iri in leaving}
    claims = [(NamedNode(heir), NamedNode(iri)) for iri, heir in heirs.items()]
    heir_of: dict[Any, NamedNode] = {experiment: heir for heir, experiment in claims}
    quads = _quads_about(store, record, heirs)
    return Change(
        remove=[Quad(heir, KG.repeatsExperiment, experiment, heir) for heir, experiment in claims],
        add=[Quad(it.subject, it.predicate, it.object, heir_of[it.subject]) for it in quads],
    )


def leftovers_change(
    store: Store,
    record: Import,
    staying: Collection[str] = (),
    characteristics: Mapping[str, Characteristics] | None = None,
) -> Change:
    """Take out of the catalog what an import brought and no longer has, unless others need it."""
    entries = read_entries(store, record)
    leaving = [entry for entry, found in entries.items() if not found and entry not in staying]
    old: list[Quad] = []
    if all(
        other == record or other.scope != record.scope for other in read_imports(store).values()
    ):
        old = _measure_quads(read_characteristics(store, list(entries), record.origin))
    withdrawn = Change.between(old, _measure_quads(characteristics or {})).remove
    orphans = orphans_change(store, leaving, record.graph)
    return Change.joined([orphans, Change(remove=withdrawn), _TIDY])


def _measure_quads(by_dataset: Mapping[str, Characteristics]) -> list[Quad]:
    return [quad for iri, found in by_dataset.items() for quad in characteristic_quads(iri, found)]


def staleness_change(store: Store, record: Import, reason: str) -> Change:
    """Mark the mining jobs and recommendations that were made from an import."""
    dependents = store.rows("imports/dependents", graph=record.graph)
    return Change(
        add=[
            Quad(NamedNode(result), KG.stale, literal(reason), NamedNode(graph))
            for result, graph in dependents
        ]
    )


def remove_import(store: Store, record: Import) -> int:
    """Take out an import, mark what was mined from it as stale, and count its experiments."""
    experiments = count_experiments(store, record)
    stale = staleness_change(store, record, f"The import {record.name!r} was removed.")
    changes = _removal_change(store, record), stale
    if store.folder is not None and _is_most_of(store, experiments):
        # A transaction holds all that it deletes in memory, and what stays is less.
        rest = EmbeddedStore.in_memory()
        graphs = [graph for graph in store.graphs() if graph != record.graph]
        rest.write(Change(add=(quad for graph in graphs for quad in store.quads(graph))))
        rest.write(*changes)
        store.replace_all(rest.quads())
    else:
        store.write(*changes)
    return experiments


def _is_most_of(store: Store, experiments: int) -> bool:
    if experiments < LARGE_IMPORT:
        return False
    return bool(2 * experiments > dict(store.rows("store/contents"))[DMOP["DM-Experiment"].value])


def _removal_change(store: Store, record: Import) -> Change:
    space = users_space(record.name)
    members = read_spaces(store).get(space, [])
    dropped = Change(drop_graphs=[record.graph], remove=space_quads(space, members))
    heirs = _handover_change(store, record, leaving=None)
    return Change.joined([dropped, heirs, leftovers_change(store, record)])


def _quads_about(store: Store, record: Import, subjects: Iterable[str]) -> list[Quad]:
    triples = store.construct("imports/statements", graph=record.graph, subject=nodes(subjects))
    return [Quad(it.subject, it.predicate, it.object, record.graph) for it in triples]


def renaming_change(store: Store) -> Change | None:
    """Rename the imported metrics that are called like dmkb's own, and run the other way."""
    stored = read_metrics(store).values()
    names = {it.name: other for it in stored if (other := reversed_name(it))}
    if not names:
        return None
    terms: dict[Any, Any] = {
        NamedNode(Metric(old).iri): NamedNode(Metric(new).iri) for old, new in names.items()
    }

    def renamed(quad: Quad) -> Quad:
        subject, predicate, value = (terms.get(term, term) for term in quad.triple)
        if predicate == RDFS.label and subject != quad.subject:
            value = literal(name_in(subject.value))
        elif predicate == KG.foldScores and names.keys() & (folds := value_of(value)).keys():
            value = literal({names.get(name, name): scores for name, scores in folds.items()})
        elif predicate == KG.miningSettings and (settings := value_of(value))["metric"] in names:
            value = literal(settings | {"metric": names[settings["metric"]]})
        return Quad(subject, predicate, value, quad.graph_name)

    changed = [(quad, new) for quad in store.quads() if (new := renamed(quad)) != quad]
    return Change(remove=[old for old, _ in changed], add=[new for _, new in changed])
