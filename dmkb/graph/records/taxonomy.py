"""Reads what the ontology says of algorithms, and of the workflows that use them."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache

from pyoxigraph import NamedNode

from dmkb.graph.records.workflows import realizations, step_iri
from dmkb.graph.store import Store
from dmkb.graph.terms import nodes, value_of
from dmkb.graph.vocabulary import DMOP, KG, shortened
from dmkb.values.errors import NotFoundError, suggestion
from dmkb.values.identity import name_in
from dmkb.values.planning.steering import Steering
from dmkb.values.task import Task
from dmkb.values.taxonomy import IMPLICIT_STEPS, MEMBER, Taxonomy
from dmkb.values.workflow import Block, Step, Workflow

_READABLE, _ENSEMBLES = KG.InterpretableAlgorithm.value, KG.EnsembleLearner.value
_EXTRACTION = DMOP.FeatureExtractionAlgorithm.value

# Standing alone, these name the classes of all such algorithms.
_BARE_NOUNS = {"classifier": "classification", "regressor": "regression", "learner": "predictive"}


def read_taxonomy(store: Store, workflows: Sequence[Workflow] = ()) -> Taxonomy:
    """Return the taxonomy, with the algorithms of these workflows' steps, stored or not."""
    implicit = Workflow(Block("", tuple(IMPLICIT_STEPS), ()))
    algorithms = read_realized(store, [implicit, *workflows]) if workflows else {}
    return replace(store.remembered(_taxonomy), algorithms=algorithms)


def _taxonomy(store: Store) -> Taxonomy:
    return Taxonomy(
        _parents(store),
        evaluators=dict(store.rows("mining/evaluators")),
        labels=dict(store.rows("mining/words")) | {MEMBER: "member"},
        algorithms={},
        kernel_machines=frozenset(iri for (iri,) in store.rows("mining/kernel-machines")),
    )


def read_algorithms_used(store: Store, workflows: Iterable[Workflow]) -> dict[str, set[str]]:
    """Return the algorithms at any depth of each workflow, stored or not, all by IRI."""
    used = defaultdict(set)
    for algorithm, workflow in _derived(store, workflows, KG.usesAlgorithm):
        used[workflow].add(algorithm)
    return used


def read_own_learners(store: Store, task: Task) -> list[str]:
    """Name the operators of the learners that users described for a task."""
    rows = store.rows("recommendation/own-learners")
    return [name_in(iri) for iri, addressed in rows if addressed == task.name]


def read_implementations(store: Store) -> dict[str, list[str]]:
    """Name for each algorithm the operators with a Python class that implement it by default."""
    operators = defaultdict(list)
    for algorithm, operator in store.rows("recommendation/implementations"):
        operators[algorithm].append(name_in(operator))
    return dict(operators)


def find_algorithms(store: Store, names: Iterable[str]) -> dict[str, set[str]]:
    """Return the algorithms under each class, algorithm or operator, by IRI, label or name."""
    members, spellings = store.remembered(_by_name)
    found = {name: members.get(name) or members[_plain(name)] for name in names}
    for name, algorithms in found.items():
        if not algorithms:
            raise NotFoundError(
                f"No described algorithm is of a class {name!r}.{suggestion(name, spellings)} "
                "`dmkb show ALGORITHM` lists an algorithm's classes."
            )
    return found


def read_steering(store: Store, wanted: Sequence[str], unwanted: Sequence[str]) -> Steering:
    """Look up the classes that a workflow must have an algorithm of, and those that it must not."""
    if not (wanted or unwanted):
        return Steering()
    members = find_algorithms(store, [*wanted, *unwanted, _READABLE, _ENSEMBLES, _EXTRACTION])
    refused = {it for name in unwanted for it in members[name]}
    # One readable member does not make a vote readable, and weights on components say nothing.
    if members[_READABLE] in (members[name] for name in wanted):
        refused |= members[_ENSEMBLES] - members[_READABLE] | members[_EXTRACTION]
    return Steering([members[name] for name in wanted], refused)


def algorithms_named(
    store: Store, names: Iterable[str], among: Iterable[str] | None
) -> dict[str, set[str]]:
    """Do as `find_algorithms` among some algorithms, which is quicker. A name may fit none."""
    members, _ = _by_name(store, among)
    return {name: members[_plain(name)] for name in names}


def _by_name(
    store: Store, among: Iterable[str] | None = None
) -> tuple[dict[str, set[str]], set[str]]:
    """Return the algorithms under each plain name, and the names to suggest."""
    members: dict[str, set[str]] = defaultdict(set)
    spellings, algorithms = set(), nodes(among)
    for algorithm, kind, label in store.rows("recommendation/kinds", algorithm=algorithms):
        local_name = re.split("[#/:]", kind)[-1]
        spellings.add(local_name)
        for name in (kind, shortened(kind), local_name, label or local_name):
            members[_plain(name)].add(algorithm)
    for name, algorithm in store.rows("recommendation/operator-names", algorithm=algorithms):
        members[_plain(name)].add(algorithm)
        # Spelt as its Python class is, it means that operator and not its family.
        if name.isidentifier() and name.endswith(("Classifier", "Regressor")):
            members[name].add(algorithm)
    return members, spellings


def _parents(store: Store) -> dict[str, list[str]]:
    """Give the classes directly above each algorithm and class, but for the shared families.

    A shared family says nothing of a learner that its form for the learner's task does not say.
    """
    parents = defaultdict(list)
    links = [*store.rows("mining/algorithm-classes"), *store.rows("mining/taxonomy")]
    for term, parent in sorted(links):
        parents[term].append(parent)
    shared = {family for (family,) in store.rows("mining/shared-families")}
    for above in parents.values():
        above += [it for family in above if family in shared for it in parents[family]]
    return {term: [it for it in above if it not in shared] for term, above in parents.items()}


@lru_cache(maxsize=4096)  # Each name comes up once for every algorithm under it.
def _plain(name: str) -> str:
    """Spell a name so that case, punctuation and the obvious last words do not matter.

    >>> _plain("high-bias"), _plain("HighBiasAlgorithm"), _plain("high-bias regressors")
    ('highbias', 'highbias', 'highbias')
    >>> _plain("classifiers"), _plain("ClassificationModelingAlgorithm")
    ('classification', 'classification')
    """
    letters = re.sub(r"[\W_]", "", name.casefold())
    nouns = "(classification)?(modell?ing)?algorithm|classifier|regressor|learner"
    return _BARE_NOUNS.get(letters.removesuffix("s")) or re.sub(f"(?<=.)({nouns})s?$", "", letters)


def read_realized(store: Store, workflows: Iterable[Workflow]) -> dict[Step, str]:
    """Return the algorithm of each step of some workflows, stored or not, without its blocks."""
    # Steps recur, so each distinct one is looked up once.
    steps = (Step(it.operator, it.settings) for one in workflows for it in one.body.walk())
    distinct = Workflow(Block("", tuple(dict.fromkeys(steps)), ()))
    by_iri = {step_iri(distinct.iri, at): step for at, step in enumerate(distinct.body.steps)}
    links = _derived(store, [distinct], DMOP.realizes)
    # Of several algorithms, the first by IRI is written last, and stays.
    return {by_iri[step]: algorithm for algorithm, step in sorted(links, reverse=True)}


def _derived(
    store: Store, workflows: Iterable[Workflow], link: NamedNode
) -> Iterator[tuple[str, str]]:
    """Yield the object and the subject of each such link that the store would derive."""
    links = (quad for quad in realizations(store, workflows) if quad.predicate == link)
    return ((value_of(quad.object), value_of(quad.subject)) for quad in links)
