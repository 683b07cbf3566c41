"""Reads a space of workflows: a TOML file of steps, alternatives and parameters.

A step is an operator's name, or a table of `operator` and parameters, or a table of `steps` that
follow one another. A list holds alternatives, of steps and of parameter values alike. A name
that is a class or a task, and no operator, makes the workflow a template for the planner.
"""

from __future__ import annotations

import os
import re
import tomllib
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, product
from math import prod
from pathlib import Path
from typing import Any

from dmkb.kb import KB
from dmkb.loaders.workflows.operator_names import full_path
from dmkb.values.errors import DmkbError, LimitError, NotFoundError, suggestion
from dmkb.values.identity import content_iri, name_in
from dmkb.values.limits import (
    MAX_DESCRIPTION_BYTES,
    MAX_NESTING,
    MAX_SPACE_STEPS,
    MAX_SPACE_WORKFLOWS,
)
from dmkb.values.operator import Operator, Spellings
from dmkb.values.workflow import Block, Step, Workflow
from dmkb.workflows.parameters import BLOCK, OBJECT

# The space that the planner makes for each dataset.
PLANNED = "planned"
# In a template, the operator of a step that is left open is this and the class or task.
ANY = "any "

_NO_STEP = ("none", "passthrough")
# Parameters that take one estimator, and those that take several at once.
_INNER = ("estimator", "final_estimator", "regressor", "transformer")
_MEMBERS = ("estimators", "transformer_list")
# Parameters whose one value is a list of numbers, which would be misread as alternatives.
_NUMBER_LISTS = ("alphas", "feature_range", "hidden_layer_sizes", "quantile_range", "weights")
_NEEDS_A_DATASET = "is planned for a dataset, so give it to `dmkb recommend`, `run` or `fit`."


@dataclass(frozen=True)
class Space:
    name: str
    workflows: tuple[Workflow, ...]
    templates: tuple[Workflow, ...] = ()


def shipped_spaces() -> dict[str, str]:
    """Return the text of the spaces that come with dmkb, by name."""
    paths = sorted(KB.joinpath("spaces").iterdir(), key=lambda path: path.name)
    return {path.name.removesuffix(".toml"): path.read_text("utf-8") for path in paths}


def is_planned(source: object) -> bool:
    return isinstance(source, str) and source.casefold() == PLANNED


def is_space_text(source: object) -> bool:
    """Tell TOML from a name or a path, without looking at any file."""
    return isinstance(source, str) and ("\n" in source or ("=" in source and "[" in source))


def read_space(
    source: str | os.PathLike[str],
    operators: Iterable[Operator],
    is_kind: Callable[[str], bool] | None = None,
) -> Space:
    """Read a shipped space by name, a file by path, or TOML text. Nothing is imported.

    `is_kind` tells whether a name is that of a class or a task. Without it, there are no templates.

    >>> svc = Operator("sklearn.svm.SVC", "SVC", "sklearn.svm.SVC")
    >>> len(read_space('steps = [{operator = "svc", C = [1, 10]}]', [svc]).workflows)
    2
    """
    name, text = _name_and_text(source)
    try:
        if len(text) > MAX_DESCRIPTION_BYTES:
            raise LimitError(f"A space may have at most {MAX_DESCRIPTION_BYTES:,} bytes.")
        document = _with_keys(tomllib.loads(text), "name", "steps", "workflows", "parts")
        expander = _Expander(document.get("parts", {}), operators, is_kind)
        workflows = expander.workflows(_families(document))
        templates = dict.fromkeys(filter(_is_template, workflows))
        stated = _text(document, "name")
    except tomllib.TOMLDecodeError as error:
        raise DmkbError(f"The space {name!r} is not valid TOML: {_located(error, text)}") from None
    except RecursionError:
        raise LimitError(f"The space {name!r} is nested more than {MAX_NESTING} deep.") from None
    except DmkbError as error:
        raise type(error)(f"In the space {name!r}: {error}") from None
    whole = tuple(it for it in workflows if it not in templates)
    return Space(stated or name, whole, tuple(templates))


def _is_template(workflow: Workflow) -> bool:
    return any(step.operator.startswith(ANY) for step in workflow.body.walk())


def _name_and_text(source: str | os.PathLike[str]) -> tuple[str, str]:
    written, shipped = os.fspath(source), shipped_spaces()
    if is_space_text(source):
        digest = name_in(content_iri("space", written))[:8]
        return f"space-{digest}", written.removeprefix("\ufeff")
    if isinstance(source, str) and (name := source.casefold()) in shipped:
        return name, shipped[name]
    if is_planned(source):
        raise DmkbError(f"The space {PLANNED!r} {_NEEDS_A_DATASET}")
    path = Path(written).expanduser()
    if not path.is_file():
        names = [*shipped, PLANNED]
        raise NotFoundError(
            f"{written!r} is neither a file nor a shipped space ({', '.join(names)})."
            + suggestion(written, names)
        )
    try:
        with path.open(encoding="utf-8-sig") as file:
            return path.stem, file.read(MAX_DESCRIPTION_BYTES + 1)
    except UnicodeDecodeError:
        raise DmkbError(
            f"{written} is not UTF-8 text. Save it as UTF-8, as TOML must be."
        ) from None


def _located(error: tomllib.TOMLDecodeError, text: str) -> str:
    """Add the line to the parser's message, and the likely cause."""
    number = re.search(r"at line (\d+)", str(error))
    line = text.split("\n")[int(number[1]) - 1] if number else ""
    message = f"{error}.\n    {line[:200]}".rstrip()
    if "\N{NO-BREAK SPACE}" in line:
        return f"{message}\nThe line has a no-break space, as pasted text may. Retype its spaces."
    if message.startswith("Invalid value"):
        return f'{message}\nIn TOML, write true, false, 0.5, "None", and text in straight quotes.'
    return message


def _families(document: Mapping[str, Any]) -> list[Any]:
    listed = document.get("workflows", [])
    families = [{"steps": document["steps"]}] if "steps" in document else []
    families += listed if isinstance(listed, list) else [listed]
    if not families and "steps" in document.get("parts", {}):
        raise DmkbError("`steps` stands under [parts], so TOML makes it a part. Move it above.")
    if not families:
        raise DmkbError(
            'It has no workflows. Write, for example: steps = ["StandardScaler", "SVC"]'
        )
    return families


def _with_keys(table: Any, *allowed: str) -> dict[str, Any]:
    if not isinstance(table, dict):
        raise DmkbError(f"Expected a table with the keys {', '.join(allowed)}, not {table!r}.")
    for key in table:
        if key.casefold() not in allowed:
            known = suggestion(key, allowed) or f" The keys here are: {', '.join(allowed)}."
            raise DmkbError(f"The key {key!r} is unknown.{known}")
    return {key.casefold(): value for key, value in table.items()}


def _text(table: Mapping[str, Any], key: str) -> str:
    if not isinstance(value := table.get(key, ""), str):
        raise DmkbError(f"The {key} must be text in quotes, not {value!r}.")
    return value


@dataclass(frozen=True)
class _Choice:
    """One way to fill a place: with steps, or with a parameter's value or blocks."""

    steps: tuple[Step, ...] = ()
    parameters: tuple[tuple[str, Any], ...] = ()
    blocks: tuple[Block, ...] = ()
    # The number of steps at every depth, and how deep they lie.
    size: int = 0
    depth: int = 0


class _Expander:
    """Turns what stands in a step's place into all the chains of steps that it means."""

    def __init__(
        self, parts: Any, operators: Iterable[Operator], is_kind: Callable[[str], bool] | None
    ) -> None:
        if not isinstance(parts, dict):
            raise DmkbError("`parts` must be a table of named steps, under the heading [parts].")
        self._parts = {name.casefold(): part for name, part in parts.items()}
        self._expanded: dict[str, list[_Choice]] = {}
        self._open_parts: list[str] = []
        self._operators = [operator for operator in operators if operator.python_class]
        self._names = Spellings(self._operators)
        self._is_kind = is_kind
        self._steps_made = 0

    def workflows(self, families: Sequence[Any]) -> tuple[Workflow, ...]:
        workflows: list[Workflow] = []
        for written in families:
            family = _with_keys(written, "label", "steps")
            choices, label = self._chain(family.get("steps")), _text(family, "label")
            if label and len(choices) > 1:
                raise DmkbError(
                    f"The label {label!r} would name {len(choices)} workflows, not one."
                )
            workflows += (Workflow(Block.chain(choice.steps), label) for choice in choices)
            _check_count(len(workflows))
        return tuple(workflows)

    def _choices(self, written: Any) -> list[_Choice]:
        if isinstance(written, str):
            return self._named(written)
        if isinstance(written, list) and written:
            choices: list[_Choice] = []
            for alternative in written:
                choices += self._choices(alternative)
                _check_count(len(choices))
            return choices
        keys = {key.casefold(): key for key in written} if isinstance(written, dict) else {}
        if "operator" in keys:
            parameters = {key: value for key, value in written.items() if key != keys["operator"]}
            return self._step(str(written[keys["operator"]]), parameters)
        if "steps" in keys:
            return self._chain(_with_keys(written, "steps")["steps"])
        raise DmkbError(
            f"{written!r} is no step. Write a name, a list of alternatives, "
            '{operator = "SVC", C = 10} or {steps = [...]}.'
        )

    def _named(self, written: str) -> list[_Choice]:
        name = written.casefold()
        if name in _NO_STEP:
            return [_Choice()]
        # Inside a part, its own name is the operator's: `svc = ["SVC", "LinearSVC"]`.
        if name not in self._parts or name in self._open_parts:
            return self._step(written, {})
        if name not in self._expanded:
            self._open_parts.append(name)
            self._expanded[name] = self._choices(self._parts[name])
            self._open_parts.pop()
        return self._expanded[name]

    def _chain(self, steps: Any) -> list[_Choice]:
        if not (isinstance(steps, list) and steps):
            raise DmkbError(f'`steps` must be a list such as ["PCA", "SVC"], not {steps!r}.')
        return self._combined([self._choices(step) for step in steps])

    def _step(self, name: str, parameters: Mapping[str, Any]) -> list[_Choice]:
        operator = self._operator(name)
        if operator.startswith(ANY) and parameters:
            raise DmkbError(f"{name!r} stands for many operators, so it takes no parameters.")
        places = [place for key in parameters for place in self._places(key, parameters[key])]
        choices = []
        for choice in self._combined(places):
            if choice.depth >= MAX_NESTING:
                raise LimitError(f"Its steps are nested more than {MAX_NESTING} deep.")
            step = Step.of(operator, dict(choice.parameters), choice.blocks)
            choices.append(_Choice((step,), size=choice.size + 1, depth=choice.depth + 1))
        return choices

    def _places(self, key: str, written: Any) -> list[list[_Choice]]:
        """List the alternatives for a parameter, or for each member if it has several."""
        if key in _MEMBERS and isinstance(written, list):
            return [self._blocks(key, member) for member in written]
        if key in _INNER or key in _MEMBERS:
            return [self._blocks(key, written)]
        if key == "transformers" and isinstance(written, list):
            return self._column_places(written)
        if written == []:
            raise DmkbError(f"The parameter {key!r} has no values.")
        values = written if isinstance(written, list) else [written]
        is_flat = isinstance(written, list) and all(isinstance(it, int | float) for it in written)
        if key in _NUMBER_LISTS and is_flat:
            raise DmkbError(
                f"A list holds alternatives, so a value of {key!r} needs double brackets: "
                f"{key} = [{written}] for one value, or [[...], [...]] for several."
            )
        return [[_Choice(parameters=((key, self._value(one, key)),)) for one in values]]

    def _column_places(self, written: list[Any]) -> list[list[_Choice]]:
        members = [_with_keys(member, "steps", "columns") for member in written]
        if not all("columns" in member for member in members):
            raise DmkbError('Each of the `transformers` needs its columns: columns = ["age"].')
        value = [[{OBJECT: BLOCK}, self._value(it["columns"], "columns")] for it in members]
        blocks = [self._blocks("transformers", {"steps": one.get("steps")}) for one in members]
        return [[_Choice(parameters=(("transformers", value),))], *blocks]

    def _blocks(self, key: str, written: Any) -> list[_Choice]:
        return [
            _Choice(blocks=(Block.chain(inner.steps, key),), size=inner.size, depth=inner.depth)
            for inner in self._choices(written)
        ]

    def _operator(self, written: str) -> str:
        kind = re.sub(r"(?i)^any\s+", "", written)
        match self._names.candidates(written):
            case [name]:
                return name
            case [] if self._is_kind and self._is_kind(kind):
                return ANY + kind
            case [] if kind != written and self._is_kind:
                raise DmkbError(
                    f"No class of algorithms and no task is called {kind!r}. "
                    "`dmkb show ALGORITHM` lists an algorithm's classes."
                )
            case [] if kind != written:
                raise DmkbError(f"A workflow with {written!r} {_NEEDS_A_DATASET}")
            case [] if "(" in written:
                raise DmkbError(
                    f'{written!r} is Python. Write a step as "SVC" or {{operator = "SVC", C = 10}}.'
                )
            case []:
                known = [*self._parts, *(operator.label for operator in self._operators)]
                hint = suggestion(written.rpartition(".")[2], known)
                raise DmkbError(
                    f"No operator with a Python class is called {written!r}.{hint} "
                    "`dmkb load algorithms` adds the description of a new one."
                )
            case names:
                raise DmkbError(f"{written!r} may be {' or '.join(names)}. Write one of those.")

    def _value(self, written: Any, key: str, depth: int = 0) -> Any:
        """Return a parameter's value as JSON. TOML has no null, so "None" stands for it."""
        if depth > MAX_NESTING:
            raise LimitError(f"The parameter {key!r} is nested more than {MAX_NESTING} deep.")
        if isinstance(written, list):
            return [self._value(one, key, depth + 1) for one in written]
        if isinstance(written, dict):
            return {name: self._value(one, name, depth + 1) for name, one in written.items()}
        if not isinstance(written, str | int | float):
            raise DmkbError(f"The parameter {key!r} is {written}, but must be a number or text.")
        if written == "None":
            return None
        # Elsewhere "mean" or "chi2" is a word that the estimator knows.
        names_code = key == OBJECT or key.endswith("func")
        is_short = isinstance(written, str) and "." not in written
        return full_path(str(written)) if names_code and is_short else written

    def _combined(self, places: Sequence[Sequence[_Choice]]) -> list[_Choice]:
        """Take one choice for each place in every way, once it is clear that those are few."""
        count = prod(map(len, places))
        _check_count(count)
        for place in places:
            self._steps_made += count // len(place) * sum(max(1, one.size) for one in place)
        if self._steps_made > MAX_SPACE_STEPS:
            raise LimitError(f"It has more than {MAX_SPACE_STEPS:,} steps in all. Split it.")
        return [
            _Choice(
                steps=tuple(chain.from_iterable(one.steps for one in chosen)),
                parameters=tuple(chain.from_iterable(one.parameters for one in chosen)),
                blocks=tuple(chain.from_iterable(one.blocks for one in chosen)),
                size=sum(one.size for one in chosen),
                depth=max((one.depth for one in chosen), default=0),
            )
            for chosen in product(*places)
        ]


def _check_count(workflows: int) -> None:
    if workflows > MAX_SPACE_WORKFLOWS:
        raise LimitError(f"It has more than {MAX_SPACE_WORKFLOWS:,} workflows. Split it.")
