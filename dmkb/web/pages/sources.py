"""Where experiments come from, and which source and metric a page is to show."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from pyoxigraph import NamedNode

from dmkb.graph.records.experiments import read_metrics, read_protocols
from dmkb.graph.store import Store
from dmkb.graph.vocabulary import graph_named
from dmkb.values.errors import NotFoundError
from dmkb.values.identity import name_in
from dmkb.values.selection import OUR_PROTOCOLS, Selection, is_ours, task_of_metrics
from dmkb.values.spaces import names_behind
from dmkb.values.task import OUR_METRICS, TASKS, Metric

_USUAL_ORDER = {metric.name: place for place, metric in enumerate(OUR_METRICS)}


@dataclass(frozen=True)
class Source:
    """Experiments whose scores compare: those under one protocol, or under all of dmkb's own."""

    # What `protocol` takes in the Python API.
    name: str
    # The IRIs of its protocols.
    protocols: frozenset[str] = field(default=frozenset(), compare=False)
    # The usual one is first.
    metrics: tuple[Metric, ...] = field(default=(), compare=False)
    # One of dmkb's own protocols, which the first source takes in too.
    is_part: bool = field(default=False, compare=False)

    def scorings(self, metric: str = "") -> Iterator[Scoring]:
        """Yield the metric that was asked for, and then the usual one of each task."""
        usual = {task_of_metrics([it.name]): it for it in reversed(self.metrics)}
        asked = [it for it in self.metrics if it.name == metric]
        others = (it for it in self.metrics if it in usual.values())
        return (Scoring(self, it) for it in dict.fromkeys([*asked, *others]))


@dataclass(frozen=True)
class Scoring:
    source: Source
    metric: Metric

    @property
    def parameters(self) -> dict[str, str]:
        """What names it in a link or a form."""
        return {"source": self.source.name, "metric": self.metric.name}

    def suits(self, task: str) -> bool:
        """Only dmkb's own metrics tell the task. Other tools score classifiers by RMSE too."""
        is_own = self.source.is_part or self.source.name == OUR_PROTOCOLS
        return not is_own or self.metric in TASKS[task].metrics

    def selection(self, space: str = "", task: str | None = None) -> Selection:
        return Selection.of(self.metric.name, self.source.name, space or None, task=task)


class Sources:
    """A store's sources: dmkb's own experiments, each import's, and then dmkb's by protocol."""

    def __init__(self, store: Store) -> None:
        self._store, self._metrics = store, read_metrics(store)
        self._recorded = defaultdict(set)
        for protocol, _, metric in store.rows("views/scorings"):
            self._recorded[protocol].add(name_in(metric))
        protocols = read_protocols(store)
        self._own = own = {it.label: it.iri for it in protocols if is_ours(it)}
        found = [self._source(OUR_PROTOCOLS, own.values())]
        found += [self._source(it.label, [it.iri]) for it in protocols if not is_ours(it)]
        if len(own) > 1:
            found += [self._source(label, [iri], is_part=True) for label, iri in own.items()]
        self.all = [source for source in found if source.metrics]
        self.whole = [source for source in self.all if not source.is_part]

    def _source(self, name: str, protocols: Collection[str], is_part: bool = False) -> Source:
        names = {metric for protocol in protocols for metric in self._recorded[protocol]}
        in_order = sorted(names, key=lambda it: (_USUAL_ORDER.get(it, len(_USUAL_ORDER)), it))
        return Source(name, frozenset(protocols), tuple(map(self.metric, in_order)), is_part)

    def metric(self, name: str) -> Metric:
        return self._metrics.get(name, Metric(name))

    @property
    def metrics(self) -> list[Metric]:
        return list(dict.fromkeys(metric for source in self.all for metric in source.metrics))

    @property
    def usual(self) -> Scoring | None:
        return next(self.preferred(), None)

    def is_own(self, name: str) -> bool:
        return name == OUR_PROTOCOLS or name in self._own

    def find(self, name: str) -> Source | None:
        if name in self._own and len(self._own) == 1:
            name = OUR_PROTOCOLS
        return next((source for source in self.all if source.name == name), None)

    def scoring(self, protocol: str, metric: str, asked: str | None = None) -> Scoring:
        """Return what a recorded result went by, which the store may no longer have.

        Unless it was `asked` for, one of dmkb's own protocols stands for all of them.
        """
        name = asked or (OUR_PROTOCOLS if self.is_own(protocol) else protocol)
        return Scoring(self.find(name) or Source(name), self.metric(metric))

    def preferred(self, source: str = "", metric: str = "") -> Iterator[Scoring]:
        """Yield what to show, best first: what was asked for, and then the other sources."""
        for each in dict.fromkeys(filter(None, [self.find(source), *self.whole])):
            yield from each.scorings(metric)

    def of_import(self, name: str) -> list[Source]:
        """Return the sources that hold an import's experiments."""
        rows = self._store.rows("views/import-protocols", graph=graph_named("import", name))
        return self.under(protocol for (protocol,) in rows)

    def of_space(self, space: str) -> list[Source]:
        """Return the sources of the import whose space this is. Any other space has none."""
        return [source for name in names_behind(space) for source in self.of_import(name)]

    def under(self, protocols: Iterable[str]) -> list[Source]:
        wanted = set(protocols)
        return [source for source in self.whole if source.protocols & wanted]

    def scorings_of(self, kind: str, iri: str) -> list[Scoring]:
        """List the scorings that a `dataset` or a `workflow` has experiments under."""
        rows = list(self._store.rows(f"views/scorings-of-{kind}", **{kind: NamedNode(iri)}))
        scored = {protocol for protocol, _, is_scored in rows if is_scored}
        # Where it only ever failed, it is listed under every metric.
        used = {(on, name_in(by)) for on, by, is_scored in rows if is_scored or on not in scored}
        # Its other protocols are out of sight only where a dataset has several of dmkb's own.
        in_parts = kind == "dataset" and len(scored.intersection(self._own.values())) > 1
        return [
            Scoring(source, metric)
            for source in (self.all if in_parts else self.whole)
            for metric in source.metrics
            if any((protocol, metric.name) in used for protocol in source.protocols)
        ]

    def keywords(self, source: str, metric: str) -> dict[str, str]:
        """Turn a form's source and metric into the API's keywords. What is blank stays open."""
        if not source:
            return {"metric": metric} if metric else {}
        if (found := self.find(source)) is None:
            raise NotFoundError(f"The store has no experiments from {source[:100]!r}.")
        if metric and self.metric(metric) not in found.metrics:
            has = ", ".join(it.name for it in found.metrics)
            raise NotFoundError(f"{found.name} has no scores by {metric[:100]}. It has: {has}.")
        return {"protocol": found.name} | self.keywords("", metric)


@dataclass(frozen=True)
class Holdings:
    """The protocols under which each dataset and each workflow has experiments, by its IRI."""

    protocols: Mapping[str, set[str]]

    @classmethod
    def read(cls, store: Store) -> Holdings:
        protocols = defaultdict(set)
        for kind in ("datasets", "workflows"):
            for protocol, iri in store.rows(f"views/protocol-{kind}"):
                protocols[iri].add(protocol)
        return cls(dict(protocols))

    def of(self, iris: Iterable[str]) -> set[str]:
        return {protocol for iri in iris for protocol in self.protocols.get(iri, ())}
