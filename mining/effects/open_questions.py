"""What the experiments cannot separate, and the runs that would."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator

import numpy as np

from dmkb.mining.effects.components import DEFAULT, LEARNER, PREPARATION, SCALING, Component
from dmkb.mining.effects.matching import Matching
from dmkb.mining.effects.statements import value_in_words
from dmkb.values.findings.effects import MissingRun, OpenQuestion
from dmkb.values.taxonomy import SELECTION
from dmkb.values.words import enumerated

# So many runs are named for a question: those of the best workflows.
_RUNS = 4
# A workflow's place among the design's, and one of its components.
_Use = tuple[int, Component]


def open_questions(matching: Matching, name: Callable[[str], str]) -> tuple[OpenQuestion, ...]:
    """List the questions, first those about steps. `name` gives an algorithm's words."""
    asker = _Asker(matching, name)
    return (*asker.of_steps(), *asker.of_settings())


class _Asker:
    def __init__(self, matching: Matching, name: Callable[[str], str]) -> None:
        self._matching, self._design, self._name = matching, matching.design, name
        design = self._design
        regrets = np.nanmax(design.scores, axis=0) - design.scores
        # Each component's uses, in the recipes with the least regret first.
        self._uses: dict[_Use, list[int]] = defaultdict(list)
        for recipe in np.argsort(np.nanmean(regrets, axis=1), kind="stable").tolist():
            for workflow in sorted(design.workflows[recipe]):
                for part in design.written[workflow]:
                    if part in design.recipes[recipe]:
                        self._uses[workflow, part].append(recipe)

    def of_steps(self) -> Iterator[OpenQuestion]:
        """Ask about the steps that were never left out, and those that a learner always has."""
        measured = {step.algorithm for step, _ in self._matching.additions}
        lacking = defaultdict(set)
        roles = {part.role for _, part in self._uses}
        for recipe in self._design.recipes:
            for role in roles - {part.role for part in recipe}:
                lacking[role].add(recipe[-1].algorithm)
        asked: dict[str, dict[str, _Use]] = defaultdict(dict)
        for workflow, step in self._uses:
            learner = self._design.written[workflow][-1].algorithm
            # Without an imputer or an encoder, most learners would not run at all. A wrapper
            # that a learner always has, such as a booster's early stopping, is part of it.
            is_optional = step.role == SCALING or step.role not in (*PREPARATION, LEARNER)
            is_optional &= not (step.is_wrapper and learner not in lacking[step.role])
            if is_optional and (
                learner not in lacking[step.role] or step.algorithm not in measured
            ):
                kind = step.role if step.role in (SCALING, SELECTION) else step.algorithm
                asked[kind].setdefault(learner, (workflow, step))
        for kind, uses in sorted(asked.items(), key=lambda it: (-len(it[1]), it[0])):
            learners, named = enumerated([*map(self._name, uses)], 2), [*uses.values()][:_RUNS]
            _, step = named[0]
            if lacking[step.role].isdisjoint(uses):
                reason = f"{'it' if len(uses) == 1 else 'they'} never ran without that step"
            elif companions := self._companions(step):
                reason = f"it only ran together with {companions}"
            else:
                reason = "no two workflows differ in that alone"
            statement = f"What {self._name(kind)} does for {learners} is unknown, since {reason}."
            yield OpenQuestion(statement, tuple(map(self._run, named)), self._datasets(named))

    def _companions(self, step: Component) -> str:
        """Name the algorithms that are in the very same workflows as a step."""
        workflows = defaultdict(set)
        for workflow, part in self._uses:
            workflows[part.algorithm].add(workflow)
        own = workflows.pop(step.algorithm)
        return enumerated([self._name(it) for it, others in workflows.items() if others == own])

    def of_settings(self) -> Iterator[OpenQuestion]:
        """Ask about the settings that only ever changed together with something else."""
        measured = {(operator, key) for operator, _, key, *_ in self._matching.settings}
        levels, uses = self._matching.levels, defaultdict(list)
        for workflow, part in self._uses:
            uses[part.operator, part.algorithm].append((workflow, part))
        for (workflow, part), *others in uses.values():
            runs = []
            for key, level in levels.of(part).items():
                other = next((it for _, it in others if levels.of(it)[key] != level), None)
                if other and (part.operator, key) not in measured:
                    value = dict(other.settings).get(key, DEFAULT)
                    runs.append(self._run((workflow, part), key, value))
            if runs:
                keys = enumerated([str(run.key) for run in runs])
                does, they = ("does", "it") if len(runs) == 1 else ("do", "they")
                statement = (
                    f"What {keys} {does} for {self._name(part.algorithm)} is unknown, since {they} "
                    "never changed alone."
                )
                yield OpenQuestion(statement, tuple(runs), self._datasets([(workflow, part)]))

    def _run(self, use: _Use, key: str | None = None, value: str = DEFAULT) -> MissingRun:
        workflow, part = use
        twin = self._design.inputs.workflows[workflow]
        setting = f"the default {key}" if value == DEFAULT else f"{key}={value_in_words(value)}"
        change = f"with {setting}" if key else f"without its step {part.name}"
        is_variant = twin.label.startswith("“")
        return MissingRun(
            label=f"{twin.label}, {change}" if is_variant else f"“{twin.label}” {change}",
            twin=twin.iri,
            step="/".join(map(str, (twin.iri, *part.path))),
            key=key,
            value=None if value == DEFAULT else value,
        )

    def _datasets(self, uses: list[_Use]) -> tuple[str, ...]:
        """List the datasets on which any of these steps ran, and had something to do."""
        ran = self._design.ran[[recipe for use in uses for recipe in self._uses[use]]].any(axis=0)
        return tuple(sorted(self._design.inputs.results.scores.index[np.flatnonzero(ran)]))
