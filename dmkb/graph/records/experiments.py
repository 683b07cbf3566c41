"""Experiments, with their protocols and metrics, to triples and back."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any

from pyoxigraph import NamedNode, Quad

from dmkb.graph.store import Change, Store
from dmkb.graph.terms import Each, describe, nodes
from dmkb.graph.vocabulary import CATALOG_GRAPH, DMOP, KG, PREFIXES, RDF, RDFS, RUNS_GRAPH
from dmkb.values.errors import DmkbError
from dmkb.values.experiment import Experiment, Protocol
from dmkb.values.identity import name_in
from dmkb.values.task import OUR_METRICS, Metric

_EXPERIMENT = DMOP["DM-Experiment"]


def experiment_change(
    store: Store, experiments: Iterable[Experiment], graph: NamedNode = RUNS_GRAPH
) -> Change:
    """Add experiments that dmkb ran, each in place of any earlier run of it."""
    experiments = list(experiments)
    subjects = [NamedNode(experiment.iri) for experiment in experiments]
    earlier = [NamedNode(iri) for (iri,) in store.rows("experiments/held", experiment=subjects)]
    quads = [quad for experiment in experiments for quad in experiment_quads(experiment, graph)]
    return Change.joined(
        [Change(drop_subjects=earlier, add=quads), protocols_change(store, experiments)]
    )


def protocols_change(store: Store, experiments: Iterable[Experiment]) -> Change:
    """Declare the protocols of experiments that dmkb ran, with the metrics that they have."""
    recorded: dict[Protocol, set[str]] = defaultdict(set)
    for experiment in experiments:
        recorded[experiment.protocol].update(experiment.scores)
    return Change.joined(
        [
            protocol_change(store, protocol, (it for it in OUR_METRICS if it.name in names))
            for protocol, names in recorded.items()
        ]
    )


def experiment_quads(experiment: Experiment, graph: NamedNode) -> Iterator[Quad]:
    fold_scores = {name: list(scores) for name, scores in experiment.fold_scores.items()}
    properties = {
        RDF.type: _EXPERIMENT,
        DMOP.executes: NamedNode(experiment.workflow),
        DMOP.hasInput: NamedNode(experiment.dataset),
        KG.protocol: NamedNode(experiment.protocol.iri),
        KG.foldScores: fold_scores or None,
        KG.repeats: experiment.repeats if fold_scores and experiment.repeats > 1 else None,
        KG.correctRows: experiment.correct_rows,
        KG.seconds: experiment.seconds,
        KG.failure: experiment.failure,
        KG.software: experiment.software,
        KG.revision: experiment.revision or None,
    } | {NamedNode(Metric(name).iri): float(score) for name, score in experiment.scores.items()}
    return describe(NamedNode(experiment.iri), graph, properties)


def protocol_change(store: Store, protocol: Protocol, metrics: Iterable[Metric]) -> Change:
    """Declare a protocol and the metrics recorded under it. A metric keeps its direction."""
    metrics = list(metrics)
    properties = {
        RDF.type: KG.Protocol,
        RDFS.label: protocol.label,
        KG.design: protocol.design,
        KG.folds: protocol.folds,
        KG.seed: protocol.seed,
        KG.records: Each(NamedNode(metric.iri) for metric in metrics),
    }
    quads = list(describe(NamedNode(protocol.iri), CATALOG_GRAPH, properties))
    stored = read_metrics(store)
    known = {metric.name: metric for metric in OUR_METRICS} | stored
    for metric in metrics:
        if known.get(metric.name, metric) != metric:
            better = "lower" if metric.higher_is_better else "higher"
            raise DmkbError(
                f"For the metric {metric.name!r}, {better} is better in this store. "
                "Give a metric that runs the other way another name."
            )
        if metric.name not in stored:
            properties = {
                RDF.type: KG.Metric,
                RDFS.label: metric.name,
                KG.higherIsBetter: metric.higher_is_better,
            }
            quads += describe(NamedNode(metric.iri), CATALOG_GRAPH, properties)
    return Change(add=quads)


def read_metrics(store: Store) -> dict[str, Metric]:
    metrics = (Metric(name_in(iri), higher) for iri, higher in store.rows("experiments/metrics"))
    return {metric.name: metric for metric in metrics}


def read_protocols(store: Store) -> list[Protocol]:
    protocols = (Protocol(*row) for row in store.rows("experiments/protocols"))
    return sorted(protocols, key=lambda protocol: protocol.label)


def read_revisions(
    store: Store, protocols: Iterable[Protocol], datasets: Iterable[str]
) -> dict[tuple[str, str], int]:
    """Tell what has been run: each experiment's revision, by its dataset and workflow."""
    wanted = {it.iri for it in protocols}
    rows = store.rows("experiments/revisions", dataset=nodes(datasets))
    return {
        (on, flow): revision or 0 for on, protocol, flow, revision in rows if protocol in wanted
    }


def read_experiments(
    store: Store, protocol: Protocol, datasets: Collection[str] | None = None
) -> list[Experiment]:
    """Return the experiments under a protocol, whole. `read_results` is quicker for scores."""
    stated: dict[str, dict[str, Any]] = defaultdict(dict)
    bound = {"protocol": nodes([protocol.iri]), "dataset": nodes(datasets)}
    for iri, predicate, value in store.rows("experiments/described", **bound):
        stated[iri][predicate] = value
    experiments = (_experiment(properties, protocol) for properties in stated.values())
    return sorted(experiments, key=lambda experiment: (experiment.dataset, experiment.workflow))


def _experiment(stated: Mapping[str, Any], protocol: Protocol) -> Experiment:
    fold_scores = stated.get(KG.foldScores.value, {})
    return Experiment(
        dataset=stated[DMOP.hasInput.value],
        workflow=stated[DMOP.executes.value],
        protocol=protocol,
        scores={
            name_in(predicate): score
            for predicate, score in stated.items()
            if predicate.startswith(PREFIXES["metric"])
        },
        fold_scores={name: tuple(scores) for name, scores in fold_scores.items()},
        correct_rows=stated.get(KG.correctRows.value),
        seconds=stated.get(KG.seconds.value),
        failure=stated.get(KG.failure.value),
        software=stated.get(KG.software.value),
        revision=stated.get(KG.revision.value, 0),
        repeats=stated.get(KG.repeats.value, 1),
    )
