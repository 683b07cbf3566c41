"""Operators, as the graph describes them."""

from dataclasses import replace

from dmkb.graph.store import Store
from dmkb.values.identity import name_in
from dmkb.values.operator import Operator


def read_operators(store: Store) -> dict[str, Operator]:
    """Return by name the operators that steps can use. Variants are not among them."""
    return dict(store.remembered(_operators))


def _operators(store: Store) -> dict[str, Operator]:
    operators: dict[str, Operator] = {}
    for iri, label, python_class, revision, shipped, alias in store.rows("operators/described"):
        name = name_in(iri)
        operator = operators.get(name) or Operator(
            name, label or name, python_class, revision or 0, shipped=shipped
        )
        if alias is not None and alias not in operator.aliases:
            operator = replace(operator, aliases=(*operator.aliases, alias))
        operators[name] = operator
    return operators
