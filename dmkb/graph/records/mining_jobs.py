"""Mining jobs to triples and back. A job has a graph of its own, and so have all its subjects."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import chain, count
from typing import Any

import numpy as np
from pyoxigraph import NamedNode, Quad

from dmkb.graph.records.datasets import measure_term
from dmkb.graph.records.effects import effect_quads
from dmkb.graph.records.experiments import read_protocols
from dmkb.graph.records.results import read_sources
from dmkb.graph.store import Change, Store
from dmkb.graph.terms import Each, describe, nodes
from dmkb.graph.vocabulary import DCTERMS, KG, RDF, RDFS, graph_named
from dmkb.values import limits
from dmkb.values.experiment import experiment_iri
from dmkb.values.findings.effects import effect_unit
from dmkb.values.findings.jobs import MiningJob, MiningOutput
from dmkb.values.findings.meta_trees import MetaTree
from dmkb.values.findings.patterns import ID_LENGTH, MinedPattern
from dmkb.values.identity import name_in
from dmkb.values.selection import OUR_PROTOCOLS, task_of_metrics
from dmkb.values.task import CLASSIFICATION
from dmkb.values.taxonomy import is_setting
from dmkb.values.trees import Tree

# The fields that are one triple each.
_JOB_PROPERTIES = {
    "name": RDFS.label,
    "created": DCTERMS.created,
    "settings": KG.miningSettings,
    "software": KG.software,
    "datasets": KG.minedDatasetCount,
    "studies": KG.studyCount,
    "workflows": KG.minedWorkflowCount,
    "experiments": KG.minedExperimentCount,
    "share_best": KG.shareBest,
    "comparisons": KG.comparedBy,
    "min_support": KG.minSupport,
    "patterns": KG.patternCount,
    "significant_patterns": KG.significantPatternCount,
    "tree_error": KG.treeError,
    "default_error": KG.defaultError,
}
_PATTERN_PROPERTIES = {
    "name": RDFS.label,
    "support": KG.support,
    "effect": KG.effect,
    "effect_low": KG.effectLow,
    "effect_high": KG.effectHigh,
    "score_effect": KG.scoreEffect,
    "studies": KG.studyCount,
    "p_value": KG.pValue,
    "adjusted_p_value": KG.adjustedPValue,
    "rank": KG.patternRank,
}


def job_graph(name: str) -> NamedNode:
    return graph_named("mining", name)


def job_change(store: Store, mined: MiningOutput) -> Change:
    """Record a job, in place of any earlier one of its name."""
    writer = _Writer(mined)
    sources = read_sources(store, mined.inputs.results.protocols)
    effects = effect_quads(mined.job.iri, writer.graph, mined.controlled, mined.inputs.origin)
    quads = chain(
        writer.job(sources), effects, writer.scores(), writer.patterns(), writer.meta_tree()
    )
    if writer.graph not in store.graphs():
        return Change(add=quads)
    if store.folder is None:
        return Change(drop_graphs=[writer.graph], add=quads)
    # Most of a job stays from run to run, and a folder is far quicker to read than to write.
    return Change.between(store.quads(writer.graph), quads)


def job_removal(name: str) -> Change:
    return Change(drop_graphs=[job_graph(name)])


class _Writer:
    def __init__(self, mined: MiningOutput) -> None:
        self._mined = mined
        self._job, self.graph = NamedNode(mined.job.iri), job_graph(mined.job.name)
        self._workflows = [NamedNode(workflow.iri) for workflow in mined.inputs.workflows]
        self._subtrees: dict[Tree, NamedNode] = {}
        self._numbers = count()

    def job(self, sources: list[NamedNode]) -> Iterator[Quad]:
        job, results = self._mined.job, self._mined.inputs.results
        properties = {
            RDF.type: KG.MiningJob,
            **{term: getattr(job, field) for field, term in _JOB_PROPERTIES.items()},
            RDFS.comment: Each(job.notes),
            KG.seed: job.settings["seed"],
            KG.minedMetric: NamedNode(results.metric.iri),
            KG.minedProtocol: Each(NamedNode(it.iri) for it in results.protocols),
            KG.minedDataset: Each(map(NamedNode, results.datasets)),
            KG.minedWorkflow: Each(self._workflows),
            KG.usedSource: Each(sources),
            KG.inputDigests: self._mined.digests,
        }
        return describe(self._job, self.graph, properties)

    def scores(self) -> Iterator[Quad]:
        mined, results = self._mined, self._mined.inputs.results
        too_many = mined.job.experiments > limits.MAX_RECORDED_SCORES
        kept = limits.MAX_RECORDED_SCORES // len(results.datasets) if too_many else None
        for dataset, points, best in zip(results.datasets, mined.points, mined.best, strict=True):
            ran = np.isfinite(points).sum()
            for at in np.argsort(-points, kind="stable")[:ran][:kept]:
                experiment = experiment_iri(
                    dataset, self._workflows[at].value, results.protocol_of(dataset)
                )
                properties = {
                    KG.scoredIn: self._job,
                    KG.scoreOf: NamedNode(experiment),
                    KG.points: points[at],
                    KG.isBest: bool(best[at]),
                }
                yield from describe(self._new("score"), self.graph, properties)

    def patterns(self) -> Iterator[Quad]:
        mined = self._mined
        for pattern, tree, holds in zip(
            mined.patterns, mined.structures, mined.contains.T, strict=True
        ):
            yield from self._structure(tree)
            properties = {
                RDF.type: KG.WorkflowPattern,
                KG.foundBy: self._job,
                **{term: getattr(pattern, field) for field, term in _PATTERN_PROPERTIES.items()},
                KG.patternRoot: self._subtrees[tree],
                KG.occursIn: Each(self._workflows[member] for member in np.flatnonzero(holds)),
            }
            yield from describe(NamedNode(pattern.iri), self.graph, properties)

    def _structure(self, tree: Tree) -> Iterator[Quad]:
        """Write a subtree, unless an earlier pattern has it too, as most have most of theirs."""
        if tree in self._subtrees:
            return
        subject = self._subtrees[tree] = self._new("node")
        label, subtrees = tree
        for subtree in subtrees:
            yield from self._structure(subtree)
        children = [self._subtrees[subtree] for subtree in subtrees]
        properties = {
            KG.nodeSetting: label if is_setting(label) else None,
            KG.nodeTerm: None if is_setting(label) else NamedNode(label),
            KG.hasChildNode: Each(dict.fromkeys(children)),
            **{RDF[f"_{place}"]: child for place, child in enumerate(children, 1)},
        }
        yield from describe(subject, self.graph, properties)

    def meta_tree(self) -> Iterator[Quad]:
        root = self._new("decision")
        yield Quad(self._job, KG.hasMetaTree, root, self.graph)
        yield from self._decision(root, self._mined.tree)

    def _decision(self, subject: NamedNode, tree: MetaTree) -> Iterator[Quad]:
        children = [self._new("decision") for _ in tree.children]
        origin = self._mined.inputs.origin
        properties = {
            RDF.type: KG.MetaTreeNode,
            KG.bestCount: tree.best,
            KG.restCount: tree.rest,
            KG.testsMeasure: measure_term(tree.measure, origin) if tree.measure else None,
            KG.atMost: tree.threshold,
            KG.testsPattern: NamedNode(tree.pattern) if tree.pattern else None,
            **dict(zip((KG.lowBranch, KG.highBranch), children, strict=False)),
        }
        yield from describe(subject, self.graph, properties)
        for child, subtree in zip(children, tree.children, strict=True):
            yield from self._decision(child, subtree)

    def _new(self, kind: str) -> NamedNode:
        return NamedNode(f"{self._job.value}/{kind}-{next(self._numbers)}")


def read_jobs(store: Store) -> list[MiningJob]:
    """List the jobs, the latest first. Only a removal or an import marks one here as stale."""
    # Asked for some properties, Oxigraph would go through all that has a label or a date.
    rows = list(store.rows("mining/jobs"))
    notes = sorted(row for row in rows if row[1] == RDFS.comment.value)
    mined_under = sorted(row for row in rows if row[1] == KG.minedProtocol.value)
    labels = {protocol.iri: protocol.label for protocol in read_protocols(store)}
    jobs = []
    for iri, stated in _by_subject(rows).items():
        settings = stated[KG.miningSettings.value]
        under = [protocol for job, _, protocol in mined_under if job == iri]
        # A protocol goes with its last experiment, and leaves a stale job without its label.
        protocols = sorted(labels[it] for it in under if it in labels) or [settings["protocol"]]
        metric = settings["metric"]
        task = task_of_metrics([metric]) or CLASSIFICATION
        job = MiningJob(
            iri=iri,
            task=settings.get("task") or task.name,
            metric=metric,
            protocol=OUR_PROTOCOLS if len(under) > 1 else protocols[0],
            protocols=tuple(protocols),
            # A job that names no task has its effects in the metric itself.
            effect_unit=effect_unit(metric) if settings.get("task") else metric,
            notes=tuple(note for job, _, note in notes if job == iri),
            stale=stated.get(KG.stale.value),
            **_fields(stated, _JOB_PROPERTIES),
        )
        jobs.append(job)
    return sorted(jobs, key=lambda job: job.created, reverse=True)


def read_digests(store: Store, job: MiningJob) -> dict[str, str]:
    """Return the hash that each kind of input had when the job ran."""
    [(_, _, digests)] = store.rows("mining/jobs", job=NamedNode(job.iri), property=KG.inputDigests)
    return dict(digests)


def read_patterns(
    store: Store, job: MiningJob, only: Collection[str] | None = None
) -> list[MinedPattern]:
    """List a job's patterns: the leading ones in order, then the others by their support."""
    rows = store.rows(
        "mining/patterns",
        job=NamedNode(job.iri),
        pattern=nodes(only),
        property=_PATTERN_PROPERTIES.values(),
    )
    patterns = (
        MinedPattern(id=name_in(iri)[:ID_LENGTH], iri=iri, **_fields(stated, _PATTERN_PROPERTIES))
        for iri, stated in _by_subject(rows).items()
    )
    return sorted(patterns, key=lambda it: (it.rank is None, it.rank, -it.support, it.name, it.id))


def read_pattern_names(store: Store) -> list[tuple[str, str, str]]:
    """List the patterns of all jobs: each one's IRI, its job's IRI and its name."""
    return sorted(store.rows("mining/pattern-names"))


def read_support_set(store: Store, pattern: str) -> dict[str, str]:
    """Return the labels of the workflows that contain a pattern, by their IRIs."""
    rows = store.rows("mining/support-sets", pattern=NamedNode(pattern))
    return {workflow: label or workflow for _, workflow, label in sorted(rows)}


def read_patterns_in(store: Store, workflow: str) -> set[str]:
    """Return the IRIs of the patterns, of any job, that a workflow contains."""
    return {row[0] for row in store.rows("mining/support-sets", workflow=NamedNode(workflow))}


def read_structure(store: Store, pattern: str) -> Tree:
    """Put a pattern's tree together from its nodes."""
    subject = NamedNode(pattern)
    stated = _by_subject(store.rows("mining/pattern-nodes", pattern=subject))

    def subtree(node: str) -> Tree:
        own = stated[node]
        label = own.get(KG.nodeTerm.value) or own[KG.nodeSetting.value]
        places = {int(key.rpartition("#_")[2]): child for key, child in own.items() if "#_" in key}
        return label, tuple(subtree(places[place]) for place in sorted(places))

    [(_, _, root)] = store.rows("mining/patterns", pattern=subject, property=KG.patternRoot)
    return subtree(root)


def read_meta_tree(store: Store, job: MiningJob) -> MetaTree:
    subject = NamedNode(job.iri)
    rows = {row["node"]: row for row in store.select("mining/meta-tree", job=subject)}

    def subtree(node: str) -> MetaTree:
        row = rows[node]
        return MetaTree(
            row["best"],
            row["rest"],
            measure=row["measure"] and name_in(row["measure"]),
            threshold=row["threshold"],
            pattern=row["pattern"],
            pattern_name=row["patternName"],
            children=tuple(subtree(row[side]) for side in ("low", "high") if row[side]),
        )

    [(_, _, root)] = store.rows("mining/jobs", job=subject, property=KG.hasMetaTree)
    return subtree(root)


def _by_subject(rows: Iterable[tuple[Any, ...]]) -> dict[str, dict[str, Any]]:
    stated: dict[str, dict[str, Any]] = defaultdict(dict)
    for subject, predicate, value in rows:
        stated[subject][predicate] = value
    return stated


def _fields(stated: Mapping[str, Any], terms: Mapping[str, NamedNode]) -> dict[str, Any]:
    return {field: stated.get(term.value) for field, term in terms.items()}
