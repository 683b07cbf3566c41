"""What several of the workbench's pages show, read from a served store."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from pyoxigraph import NamedNode

from dmkb.graph.records.datasets import find_dataset, read_datasets
from dmkb.graph.records.imports import workflow_labels
from dmkb.graph.records.mining_jobs import read_jobs, read_patterns_in, read_structure
from dmkb.graph.records.results import read_meta_features
from dmkb.graph.records.taxonomy import read_taxonomy
from dmkb.graph.records.workflows import read_spaces, workflows_in
from dmkb.graph.terms import nodes
from dmkb.plots.placements import Placement, placements, read_measures
from dmkb.plots.score_map import ScoreMap, has_words, read_score_map
from dmkb.values.dataset import Dataset
from dmkb.values.errors import NotFoundError
from dmkb.values.findings.jobs import Findings, MiningJob
from dmkb.values.findings.patterns import MinedPattern
from dmkb.values.results import NoExperimentsError
from dmkb.values.trees import Tree
from dmkb.web.pages.cache import Cache
from dmkb.web.pages.freshness import Freshness
from dmkb.web.pages.sources import Holdings, Scoring, Source, Sources
from dmkb.web.server.jobs import Job
from dmkb.web.server.served_store import ServedStore


@dataclass(frozen=True)
class Filters:
    """What a visitor looks for among the experiments. The last two are words in names."""

    source: str = ""
    metric: str = ""
    space: str = ""
    datasets: str = ""
    workflows: str = ""


@dataclass(frozen=True)
class Found:
    scoring: Scoring | None
    scores: ScoreMap | None = None
    # The other sources that have what was looked for.
    elsewhere: tuple[Source, ...] = ()


@dataclass(frozen=True)
class Mined:
    findings: Findings
    # The leading patterns' trees, by their IRIs.
    trees: dict[str, Tree]
    # All of its patterns, as rows of `KnowledgeGraph.patterns`.
    patterns: list[Any]


class Workbench:
    def __init__(self, service: ServedStore) -> None:
        self.service, self.graph = service, service.graph
        self.store = store = service.store
        self.cache = Cache(lambda: store.generation)
        self.experiments_cache = Cache.of_experiments(store)
        self.freshness = Freshness(service)

    @property
    def sources(self) -> Sources:
        return self.store.remembered(Sources)

    def holdings(self) -> Holdings:
        return self.experiments_cache.get("holdings", lambda: Holdings.read(self.store))

    def find(self, filters: Filters) -> Found:
        """Take the source and the metric that were asked for, or else some that have a match."""
        likely = self._likely_sources(filters)
        scorings = list(self.sources.preferred(filters.source, filters.metric))
        for scoring in (it for it in scorings if it.source in likely):
            whole = self.score_map(scoring, filters.space)
            scores = whole and whole.matching(filters.datasets, filters.workflows)
            if scores and scores.scores.size:
                others = (it for it in likely if not it.protocols & scoring.source.protocols)
                elsewhere = (it for it in others if filters.datasets and not it.is_part)
                return Found(scoring, scores, tuple(elsewhere))
        return Found(next(iter(scorings), None))

    def _likely_sources(self, filters: Filters) -> list[Source]:
        """Spare reading the scores of a source that lacks what is looked for."""
        # An import's workflows may be dmkb's own too, but its name means its own results.
        likely = (filters.space and self.sources.of_space(filters.space)) or self.sources.all
        for wanted in self._wanted(filters):
            protocols = self.holdings().of(wanted)
            likely = [source for source in likely if source.protocols & protocols]
        return likely

    def _wanted(self, filters: Filters) -> Iterator[list[str]]:
        if filters.space:
            yield workflows_in(self.store, [filters.space])
        if filters.datasets:
            yield [it.iri for it in self.datasets() if has_words(it.name, filters.datasets)]
        if filters.workflows:
            labels = workflow_labels(self.store).items()
            yield [iri for iri, label in labels if has_words(label or "", filters.workflows)]

    def score_map(
        self, scoring: Scoring, space: str = "", task: str | None = None
    ) -> ScoreMap | None:
        chosen = scoring.selection(space, task)
        with suppress(NoExperimentsError):
            return self.experiments_cache.get(chosen, lambda: read_score_map(self.store, chosen))
        return None

    def stale_experiments(self) -> set[str]:
        def read() -> set[str]:
            return {iri for (iri,) in self.store.rows("views/stale-experiments")}

        return self.experiments_cache.get("stale", read)

    def spaces(self) -> list[str]:
        return sorted(read_spaces(self.store))

    def datasets(self) -> list[Dataset]:
        return sorted(read_datasets(self.store).values(), key=lambda it: it.name.casefold())

    def dataset(self, iri: str) -> tuple[Dataset, list[int | None]]:
        """Return a dataset with its numbers of rows, features and classes, if it was measured."""
        found = find_dataset(self.store, iri)
        sizes = (sizes for of, *sizes in self.store.rows("datasets/sizes") if of == found.iri)
        return found, next(sizes, [])

    def placements(self, dataset: str) -> list[Placement]:
        origin, _ = read_meta_features(self.store, [dataset])
        table = self.cache.current(("measures", origin), lambda: read_measures(self.store, origin))
        return placements(table, origin, dataset)

    def recent_advice(self, dataset: str | None = None) -> list[dict[str, Any]]:
        return self.store.select(
            "views/recommendations", data=nodes([dataset] if dataset else None)
        )

    def jobs(self) -> list[Job]:
        """Return the jobs as they are now. Read them before their results, lest one end between."""
        return [replace(job) for job in self.service.jobs.all()]

    def uses(self, **of: str) -> list[dict[str, str]]:
        """List the algorithms in one `workflow`, or the workflows with one `algorithm`."""
        return self.store.select("views/uses", **{it: NamedNode(iri) for it, iri in of.items()})

    def mining_jobs(self) -> list[MiningJob]:
        return read_jobs(self.store)

    def mining_job(self, name: str) -> MiningJob:
        """Find a mining job by its name or its IRI."""
        for job in self.mining_jobs():
            if name in (job.name, job.iri):
                return job
        raise NotFoundError(f"The store has no mining job {name[:100]!r}.")

    def latest_mining_job(self, scoring: Scoring | None = None) -> MiningJob | None:
        jobs = (it for it in self.mining_jobs() if scoring in (None, self.scoring_of(it)))
        return next(jobs, None)

    def scoring_of(self, job: MiningJob) -> Scoring:
        return self.sources.scoring(job.protocol, job.metric, job.settings.get("protocol"))

    def mined(self, job: MiningJob) -> Mined:
        return self.experiments_cache.current(("mined", job.name), lambda: self._mined(job.name))

    def leading_patterns(self, job: MiningJob, workflow: str) -> list[MinedPattern]:
        """List a job's leading patterns that a workflow contains."""
        own, findings = read_patterns_in(self.store, workflow), self.mined(job).findings
        return [it for it in (*findings.good_patterns, *findings.bad_patterns) if it.iri in own]

    def _mined(self, name: str) -> Mined:
        findings, taxonomy = self.graph.findings(name), read_taxonomy(self.store)
        trees = {
            it.iri: taxonomy.in_words(read_structure(self.store, it.iri))
            for it in (*findings.good_patterns, *findings.bad_patterns)
        }
        return Mined(findings, trees, list(self.graph.patterns(name).itertuples()))
