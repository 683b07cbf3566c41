"""Reads the planning domain: conditions and effects, hyperparameters, and the task network."""

import json
import math
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any, get_args

from dmkb.graph.store import Store
from dmkb.graph.terms import nodes
from dmkb.values.identity import name_in, named_iri
from dmkb.values.operator import Operator, folded
from dmkb.values.planning.domain import (
    DataCondition,
    Domain,
    Effect,
    Method,
    Network,
    Program,
    Setting,
    Stance,
    Statements,
)
from dmkb.values.planning.hyperparameters import Hyperparameter, Kind
from dmkb.values.workflow import Step

_KINDS: dict[str, Kind] = {"WholeNumber": "integer", "RealNumber": "real", "OneOfChoices": "choice"}
# The values of each property, by its local name.
_Facts = dict[str, list[Any]]


def read_limited(store: Store, sizes: Mapping[str, int]) -> set[str]:
    """Name the operators that may be beyond a limit at these sizes, which are by its name."""
    rows = store.rows("planning/limits")
    return {name_in(operator) for operator, name, limit in rows if sizes[name] > limit}


def read_domain(
    store: Store, programs: Mapping[str, Program], realized: Mapping[Step, str]
) -> Domain:
    """Return the domain for the operators of `programs`, with the steps of `realized`."""
    algorithms = {*realized.values(), *(it.algorithm for it in programs.values() if it.algorithm)}
    presumed: dict[str, dict[str, Stance]] = defaultdict(dict)
    for algorithm, condition in store.rows("planning/presumptions", algorithm=nodes(algorithms)):
        presumed[algorithm][condition] = "presumed"
    stated = _read_statements(store, algorithms)
    return Domain(
        {iri: DataCondition(*rest) for iri, *rest in store.rows("planning/conditions")},
        programs,
        realized,
        {it: Statements(presumed[it]) | stated[it] for it in algorithms},
        _read_network(store),
    )


def read_programs(store: Store, operators: Mapping[str, Operator]) -> dict[str, Program]:
    """Return what planning knows of some operators, by name."""
    implemented = {name_in(iri): rest for iri, *rest in store.rows("planning/operators")}
    owners = {
        name: _owners(operator, implemented[name][0] if name in implemented else None)
        for name, operator in operators.items()
    }
    stated = _read_statements(store, {it for own in owners.values() for it in own})
    settings, hyperparameters = _read_settings(store), read_hyperparameters(store)
    programs = {}
    for name, operator in operators.items():
        algorithm, is_described_again = implemented.get(name, (None, False))
        statements = Statements()
        for owner in owners[name]:
            statements |= stated[owner]
        is_users = is_described_again or not operator.shipped
        programs[name] = Program(
            operator,
            algorithm,
            statements,
            tuple(it for owner in owners[name] for it in settings[owner, "withSetting"]),
            bool(operator.python_class and statements.values.get("isPlanned", is_users)),
            tuple(it for owner in owners[name] for it in settings[owner, "plannedSetting"]),
            hyperparameters.get(name) or hyperparameters.get(operator.python_class or "", ()),
        )
    return programs


def read_hyperparameters(store: Store) -> dict[str, tuple[Hyperparameter, ...]]:
    """Return the hyperparameters of each operator that has some, by the operator's name."""
    facts: dict[str, _Facts] = defaultdict(lambda: defaultdict(list))
    for iri, link, value, idle_key, idle_value in store.rows("planning/hyperparameters"):
        facts[iri][_local(link)].append(value if idle_key is None else (idle_key, idle_value))
    described = {iri: _hyperparameter(own) for iri, own in facts.items()}
    found: dict[str, dict[str, Hyperparameter]] = defaultdict(dict)
    for operator, iri in store.rows("planning/tuned"):
        if iri in described:
            found[name_in(operator)][described[iri].key] = described[iri]
    return {name: tuple(own[key] for key in sorted(own)) for name, own in found.items()}


def algorithms_for_tasks(store: Store, names: Iterable[str]) -> dict[str, set[str]]:
    """Return the algorithms that do the task of each name. A name may fit none."""
    members = defaultdict(set)
    for kind, label, algorithm in store.rows("planning/task-names"):
        for spelling in kind, _local(kind), f"kg:{_local(kind)}", f"dmop:{_local(kind)}", label:
            members[folded(spelling)].add(algorithm)
    return {name: members[folded(name)] for name in names}


def _owners(operator: Operator, algorithm: str | None) -> list[str]:
    """List whose statements hold of an operator, the nearest last.

    A user's operator is the same program as any other of its class, and is described on its
    algorithm.
    """
    own = named_iri("operator", operator.name)
    if operator.shipped or not operator.python_class or not algorithm:
        return [own]
    return list(dict.fromkeys([named_iri("operator", operator.python_class), algorithm, own]))


def _local(iri: str) -> str:
    return re.split("[#:]", iri)[-1]


def _read_statements(store: Store, subjects: Iterable[str]) -> dict[str, Statements]:
    facts: dict[tuple[str, bool], _Facts] = defaultdict(lambda: defaultdict(list))
    for subject, link, value, is_own in store.rows("planning/statements", subject=nodes(subjects)):
        facts[subject, is_own][_local(link)].append(value)
    stated: dict[str, Statements] = defaultdict(Statements)
    for (subject, _), own in facts.items():
        stated[subject] |= _statements(own)
    return stated


def _statements(facts: _Facts) -> Statements:
    """Of statements that are equally near, the more cautious holds."""
    stances, effects = get_args(Stance), get_args(Effect)
    return Statements(
        {it: stance for stance in stances for it in facts.get(stance, ())},
        {it: effect for effect in effects for it in facts.get(effect, ())},
        {
            name: min(own, key=_by_size)
            for name, own in facts.items()
            if name not in stances + effects
        },
    )


def _by_size(value: Any) -> tuple[float, str]:
    return (value, "") if isinstance(value, int | float) else (0, json.dumps(value))


def _read_settings(store: Store) -> dict[tuple[str, str], list[Setting]]:
    """Return the settings by their owner and the local name of its link to them."""
    facts: dict[tuple[str, str, str, str], _Facts] = defaultdict(lambda: defaultdict(list))
    for owner, link, setting, key, property_, value in store.rows("planning/settings"):
        facts[owner, _local(link), key, setting][_local(property_)].append(value)
    settings = defaultdict(list)
    for (owner, link, key, _), own in sorted(facts.items(), key=lambda it: it[0]):
        inner = (Step(name_in(it)) for it in own.pop("innerOperator", ()))
        values, given = (*own.pop("value", ()), *inner), min(own.pop("given", ()), default=None)
        settings[owner, link].append(Setting(key, values, _statements(own), given))
    return settings


def _hyperparameter(facts: _Facts) -> Hyperparameter:
    kind = _KINDS.get(_local(facts["valueType"][0]), "choice")

    def values(name: str) -> list[Any]:
        is_real = kind == "real"
        typed = (float(it) if is_real and isinstance(it, int) else it for it in facts[name])
        return sorted(typed, key=_by_size)

    def terms(name: str) -> list[str]:
        return sorted(map(_local, facts[name]))

    role = min(terms("hasRole"), default="").removesuffix("Role")
    default = next(iter(values("hasDefaultValue")), None)
    low, high = min(values("lowest"), default=0), max(values("highest"), default=0)
    if kind == "integer":
        low, high = math.ceil(low), max(math.floor(high), math.ceil(low))
    return Hyperparameter(
        key=facts["hasParameterKey"][0],
        kind=kind,
        role=re.sub("(?<=.)(?=[A-Z])", " ", role).lower() or None,
        low=low,
        high=high,
        is_log="LogScale" in terms("onScale"),
        choices=tuple(values("choice")),
        default=default,
        usual=tuple(sorted(values("usualValue"), key=lambda it: it != default)),
        is_below_rows="TrainingRows" in terms("boundedBy"),
        is_below_features="InputFeatures" in terms("boundedBy"),
        is_output_size=role == "OutputSize",
        idle_with=tuple(it for it in facts["idleWith"] if isinstance(it, tuple)),
    )


def _read_network(store: Store) -> Network:
    subtasks: dict[tuple[str, str, str | None, float], list[str]] = defaultdict(list)
    for task, method, given, preference, subtask, _ in store.rows("planning/methods"):
        place = math.inf if preference is None else preference
        subtasks[task, method, given, place] += [subtask] if subtask else []
    methods = defaultdict(list)
    for (task, _, given, _), own in sorted(subtasks.items(), key=lambda it: (it[0][-1], it[1])):
        methods[task].append(Method(tuple(own), given))
    performers = list(store.rows("planning/performers"))
    return Network(
        {task: tuple(own) for task, own in methods.items()},
        {algorithm: task for algorithm, task, _ in performers},
        frozenset(task for _, task, is_repair in performers if is_repair),
    )
