"""Datasets and their characteristics to triples and back."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import asdict, replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any
from urllib.parse import quote

from pyoxigraph import Literal, NamedNode, Quad

from dmkb.graph.store import Change, Store
from dmkb.graph.store.copies import copy_name
from dmkb.graph.terms import Each, describe, nodes
from dmkb.graph.vocabulary import CATALOG_GRAPH, DCTERMS, DMOP, KG, RDF, RDFS, SKOS
from dmkb.values.dataset import OURS, Characteristics, Dataset, Location
from dmkb.values.errors import DmkbError, NotFoundError, suggestion
from dmkb.values.identity import name_in, named_iri
from dmkb.values.task import CLASSIFICATION, REGRESSION

_KINDS = {CLASSIFICATION: DMOP.CategoricalLabeledDataSet, REGRESSION: DMOP.ContinuousLabeledDataSet}
_TEXTS = {
    "target": KG.target,
    "group_column": KG.groupColumn,
    "time_column": KG.timeColumn,
    "citation": DCTERMS.bibliographicCitation,
    "source": DCTERMS.source,
    "licence": DCTERMS.license,
    "notes": RDFS.comment,
}


def dataset_change(
    store: Store, dataset: Dataset, characteristics: Characteristics | None = None
) -> Change:
    """Add a dataset, or add to what is known of it. It keeps the name that it first had."""
    old: list[Quad] = []
    if known := read_datasets(store, [dataset.iri]).get(dataset.iri):
        old += dataset_quads(known)
        dataset = merged_dataset(known, dataset)
    new = list(dataset_quads(dataset))
    if characteristics is not None:
        origin = characteristics.origin
        if measured := read_characteristics(store, [dataset.iri], origin).get(dataset.iri):
            old += characteristic_quads(dataset.iri, measured)
            characteristics = _merged_characteristics(measured, characteristics)
        new += characteristic_quads(dataset.iri, characteristics)
    change = Change.between(old, new)
    if characteristics is None or characteristics.origin == OURS:
        return change
    return Change.joined([change, Change(add=list(_foreign_declarations(characteristics)))])


def merged_dataset(known: Dataset, given: Dataset) -> Dataset:
    """Return the known description, overlaid with whatever the given one states."""
    optional = (*_TEXTS, "sample_of", "full_rows")
    stated = {key: value for key in optional if (value := getattr(given, key)) is not None}
    if given.study != given.name:  # Otherwise it is only the default.
        stated["study"] = given.study
    stated["split_by"] = given.split_by or known.split_by
    aliases = {*known.aliases, *given.aliases, given.name} - {known.name}
    merged = replace(known, aliases=tuple(sorted(aliases)), **stated)
    if given.location is None:
        return merged
    alias = None if given.name == known.name else given.name
    added = [replace(it, alias=it.alias or alias) for it in given.locations]
    first, *others = added + [it for it in known.locations if _still_serves(it, added)]
    merged = replace(merged, location=first, other_locations=tuple(others)).called(known.name)
    return merged if merged.location == first else replace(merged, target=known.target)


def _still_serves(earlier: Location, added: Collection[Location]) -> bool:
    """A kept copy is never forgotten. A file is, once it is gone or another has its name."""
    alike = [it for it in added if it.alias == earlier.alias]
    if copy_name(earlier.path):
        return all(copy_name(it.path) != copy_name(earlier.path) for it in alike)
    return not alike and Path(earlier.path).exists()


def _merged_characteristics(known: Characteristics, given: Characteristics) -> Characteristics:
    measured = {*given.values, *given.absent}

    def overlaid(old: Mapping[str, Any], new: Mapping[str, Any]) -> dict[str, Any]:
        return {name: value for name, value in old.items() if name not in measured} | dict(new)

    return replace(
        given,
        values=overlaid(known.values, given.values),
        absent=overlaid(known.absent, given.absent),
        sampled=overlaid(known.sampled, given.sampled),
    )


def dataset_quads(dataset: Dataset) -> Iterator[Quad]:
    location = dataset.location
    properties = {
        RDF.type: _KINDS[dataset.task],
        RDFS.label: dataset.name,
        SKOS.altLabel: Each(dataset.aliases),
        KG.study: dataset.study,
        DMOP.isSubsampleOf: NamedNode(dataset.sample_of) if dataset.sample_of else None,
        KG.splitBy: Each(dataset.split_by),
        KG.fullRows: dataset.full_rows,
        KG.file: location.path if location else None,
        KG.readOptions: dict(location.options) if location else None,
        KG.otherFiles: [asdict(it) for it in dataset.other_locations] or None,
    } | {predicate: getattr(dataset, key) for key, predicate in _TEXTS.items()}
    return describe(NamedNode(dataset.iri), CATALOG_GRAPH, properties)


def measure_term(name: str, origin: str = OURS) -> NamedNode:
    kind = "measure" if origin == OURS else f"foreign-measure:{quote(origin, safe='')}"
    return NamedNode(named_iri(kind, name))


def characteristic_quads(dataset: str, found: Characteristics) -> Iterator[Quad]:
    subject = NamedNode(dataset)
    values = {measure_term(name, found.origin): value for name, value in found.values.items()}
    yield from describe(subject, CATALOG_GRAPH, values)
    if found.origin != OURS:
        return
    yield from describe(subject, CATALOG_GRAPH, {KG.measuredWith: dict(found.settings) or None})
    for link, detail, by_name in (
        (KG.absentMeasure, KG.reason, found.absent),
        (KG.sampledMeasure, KG.sampleRows, found.sampled),
    ):
        for name, value in by_name.items():
            note = NamedNode(f"{dataset}/{name_in(link.value)}/{name}")
            yield Quad(subject, link, note, CATALOG_GRAPH)
            yield from describe(
                note, CATALOG_GRAPH, {KG.measure: measure_term(name), detail: value}
            )


def _foreign_declarations(found: Characteristics) -> Iterator[Quad]:
    for name in found.values:
        properties = {RDF.type: KG.ForeignMeasure, RDFS.label: name, KG.origin: found.origin}
        yield from describe(measure_term(name, found.origin), CATALOG_GRAPH, properties)


def read_datasets(store: Store, iris: Collection[str] | None = None) -> dict[str, Dataset]:
    """Return the given datasets, or all, by IRI, in the order of their names."""
    return dict(store.remembered(_datasets)) if iris is None else _datasets(store, iris)


def _datasets(store: Store, iris: Collection[str] | None = None) -> dict[str, Dataset]:
    stated: dict[str, dict[str, list[Any]]] = defaultdict(lambda: defaultdict(list))
    for iri, predicate, value in store.rows("datasets/described", dataset=nodes(iris)):
        stated[iri][predicate].append(value)
    datasets = [_dataset(iri, properties) for iri, properties in stated.items()]
    return {found.iri: found for found in sorted(datasets, key=lambda it: (it.name, it.iri))}


def _dataset(iri: str, properties: Mapping[str, list[Any]]) -> Dataset:
    def one(predicate: NamedNode) -> Any:
        return next(iter(properties.get(predicate.value, ())), None)

    return Dataset(
        iri=iri,
        name=one(RDFS.label) or iri,
        study=one(KG.study) or iri,
        sample_of=one(DMOP.isSubsampleOf),
        full_rows=one(KG.fullRows),
        location=Location(one(KG.file), one(KG.readOptions) or {}) if one(KG.file) else None,
        other_locations=tuple(Location(**it) for it in one(KG.otherFiles) or ()),
        aliases=tuple(sorted(properties.get(SKOS.altLabel.value, ()))),
        split_by=tuple(sorted(properties.get(KG.splitBy.value, ()))),
        task=REGRESSION
        if _KINDS[REGRESSION].value in properties[RDF.type.value]
        else CLASSIFICATION,
        **{key: one(predicate) for key, predicate in _TEXTS.items()},
    )


def find_datasets(store: Store, names: Iterable[str], *, studies: bool = False) -> list[Dataset]:
    """Return the datasets that answer to any of the names, each of which must find one.

    A name is a label, alias, IRI or shell pattern, in any letter case; or a study, if asked.
    """
    datasets = read_datasets(store).values()
    found: dict[str, Dataset] = {}
    for name in names:
        matches = [dataset for dataset in datasets if _answers_to(dataset, name, studies)]
        if not matches:
            nearest = suggestion(name, (dataset.name for dataset in datasets))
            raise NotFoundError(f"The store has no dataset {name!r}.{nearest}")
        found.update((dataset.iri, dataset.called(name)) for dataset in matches)
    return list(found.values())


def find_dataset(store: Store, name: str) -> Dataset:
    found = find_datasets(store, [name])
    found = [it for it in found if it.name.casefold() == name.casefold()] or found
    if len(found) > 1:
        choices = ", ".join(f"{it.name} <{it.iri}>" for it in found[:5])
        raise DmkbError(f"{name!r} fits {len(found)} datasets. Name one, such as: {choices}.")
    return found[0]


def _answers_to(dataset: Dataset, name: str, studies: bool) -> bool:
    own = [dataset.iri, dataset.name, *dataset.aliases, *([dataset.study] if studies else [])]
    wanted = name.casefold()
    return any(it == wanted or fnmatchcase(it, wanted) for it in map(str.casefold, own))


def read_characteristics(
    store: Store, iris: Collection[str] | None = None, origin: str = OURS
) -> dict[str, Characteristics]:
    """Return the characteristics of one origin, by the IRIs of the datasets that have any."""
    wanted = nodes(iris)
    parts: dict[str, dict[str, Any]] = defaultdict(lambda: defaultdict(dict))
    namespace = Literal(measure_term("", origin).value)
    for iri, measure, value in store.rows("datasets/measured", dataset=wanted, namespace=namespace):
        parts[iri]["values"][name_in(measure)] = value
    if origin == OURS:
        for iri, measure, reason, rows in store.rows("datasets/measure-notes", dataset=wanted):
            kind, detail = ("sampled", rows) if reason is None else ("absent", reason)
            parts[iri][kind][name_in(measure)] = detail
        for iri, settings in store.rows("datasets/measured-with", dataset=wanted):
            parts[iri]["settings"] = settings
    return {iri: Characteristics(origin=origin, **fields) for iri, fields in parts.items()}
