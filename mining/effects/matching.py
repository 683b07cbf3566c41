"""Sets workflows against those that differ from them in one thing, dataset by dataset.

Where no two do, the additive model stands in, as far as the design lets it.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations

import numpy as np

from dmkb.mining.effects.adjusting import AdditiveModel, Levels
from dmkb.mining.effects.components import LEARNER, PREPARATION, Component, Recipe
from dmkb.mining.effects.design import Design, mean_of_known
from dmkb.mining.effects.differences import mean_differences
from dmkb.values import limits
from dmkb.values.arrays import Flags, Floats

# Scores that differ by less than this are the same.
_TIE = 1e-9
# The chance of taking any of a cell's equal variants for a worse one.
_SURELY = 0.01

# The recipes that are alike in all else, by that rest.
_Cells = Mapping[Hashable, Sequence[int]]


@dataclass(frozen=True, eq=False)
class Contrast:
    """One change, with what it gains on each dataset, or NaN."""

    differences: Floats
    # The recipes with the change, and those that they are set against.
    first: frozenset[int]
    second: frozenset[int]
    # Whether the additive model gave it.
    is_adjusted: bool = False
    # The datasets on which two learners met only after different preparation.
    prepared_apart: Flags | bool = False
    # The standard error that comes of that model's misfit.
    misfit: float = 0.0

    def reversed(self) -> Contrast:
        return replace(self, differences=-self.differences, first=self.second, second=self.first)


class Matching:
    def __init__(self, design: Design) -> None:
        self.design, self.levels = design, Levels(design)
        self._model = AdditiveModel(design, self.levels)

    @cached_property
    def additions(self) -> dict[tuple[Component, str], Contrast]:
        """What a step gains over none, by the step and the algorithm of the learner after it."""
        recipes = self.design.recipes
        with_it: dict[Component, dict[str, dict[Hashable, list[int]]]] = {}
        for at, place, step in self._parts():
            if step.role != LEARNER:
                learners = with_it.setdefault(step, defaultdict(dict))
                learners[recipes[at][-1].algorithm][_without(recipes[at], place)] = [at]
        plain: _Cells = {recipe: [at] for at, recipe in enumerate(recipes)}
        found: dict[tuple[Component, str], Contrast] = {}
        for step, learners in with_it.items():
            matched = {it: self._matched(cells, plain) for it, cells in learners.items()}
            found |= _where_active({(step, it): pair for it, pair in matched.items() if pair})
        measured = {step.algorithm for step, _ in found}
        for step, learners in with_it.items():
            if step.algorithm in measured:
                continue
            for learner, cells in learners.items():
                if adjusted := self._adjusted_addition(step, learner, _all(cells)):
                    found[step, learner] = adjusted
        return found

    @cached_property
    def choices(self) -> dict[tuple[str, str, str], Contrast]:
        """What one algorithm gains over another in its place, by their role and the two."""
        cells: dict[str, dict[str, dict[Hashable, list[int]]]] = defaultdict(dict)
        for at, place, part in self._parts():
            # Two selectors compare at the same k. Two learners share no settings.
            shared = self._shared_settings(part) if part.role != LEARNER else ()
            rest = (_without(self.design.recipes[at], place), shared)
            cells[part.role].setdefault(part.algorithm, defaultdict(list))[rest].append(at)
        found = {}
        for role, algorithms in cells.items():
            runs = {it: self.design.ran[_all(own)].sum() for it, own in algorithms.items()}
            most_run = sorted(runs, key=lambda it: -runs[it])[: limits.MAX_COMPARED_ALGORITHMS]
            tuned = {it: self._at_their_best(algorithms[it]) for it in most_run}
            for one, other in combinations(sorted(most_run), 2):
                contrast = self._matched(tuned[one], tuned[other])
                if role == LEARNER:
                    contrast = self._of_learners(one, other, contrast)
                if contrast:
                    found[role, one, other], found[role, other, one] = contrast, contrast.reversed()
        return found

    @cached_property
    def settings(self) -> dict[tuple[str, str, str, str, str], Contrast]:
        """What one level of a setting gains over another.

        The keys are the operator, its algorithm, the setting and the two levels. Where the setting
        decides the algorithm, as a kernel does, the algorithm is empty.
        """
        uses: dict[tuple[str, str], list[tuple[str, str, Hashable, int]]] = defaultdict(list)
        for at, place, part in self._parts():
            for key, level in self.levels.of(part).items():
                others = tuple(it for it in part.settings if it[0] != key)
                rest: Hashable = _without(self.design.recipes[at], place), others, part.inside
                uses[part.operator, key].append((part.algorithm, level, rest, at))
        found = {}
        for (operator, key), own in uses.items():
            decides = len({(it[0], it[2]) for it in own}) > len({it[2] for it in own})
            cells: dict[str, dict[str, dict[Hashable, list[int]]]] = defaultdict(dict)
            for algorithm, level, rest, at in own:
                levels = cells["" if decides else algorithm]
                levels.setdefault(level, defaultdict(list))[rest].append(at)
            for algorithm, levels in cells.items():
                for pair, contrast in self._of_levels(operator, key, levels).items():
                    found[operator, algorithm, key, *pair] = contrast
        return found

    def levels_run(self, operator: str, algorithm: str, key: str) -> set[str]:
        """Return a setting's levels, for one algorithm or, if that is empty, for any."""
        parts = (it for it in self.design.parts if it.operator == operator)
        return {self.levels.of(it)[key] for it in parts if algorithm in ("", it.algorithm)}

    def _of_levels(
        self, operator: str, key: str, levels: Mapping[str, _Cells]
    ) -> dict[tuple[str, str], Contrast]:
        pairs = list(combinations(sorted(levels), 2))
        contrasts = {(a, b): self._matched(levels[a], levels[b]) for a, b in pairs}
        matched = {level for pair, contrast in contrasts.items() if contrast for level in pair}
        for a, b in pairs:
            if not matched >= {a, b}:
                first, second = (self._model.level(operator, key, it) for it in (a, b))
                contrasts[a, b] = self._adjusted(first - second, _all(levels[a]), _all(levels[b]))
        return {pair: contrast for pair, contrast in contrasts.items() if contrast}

    def _parts(self) -> Iterator[tuple[int, int, Component]]:
        for at, recipe in enumerate(self.design.recipes):
            yield from ((at, place, part) for place, part in enumerate(recipe))

    def _matched(self, first: _Cells, second: _Cells) -> Contrast | None:
        """Average over what the sides have in common. Variants within a side count as one."""
        common, mean_of = [rest for rest in first if rest in second], self.design.mean_of
        if not common:
            return None
        differences = np.array([mean_of(first[it]) - mean_of(second[it]) for it in common])
        met = [rest for rest, it in zip(common, differences, strict=True) if np.isfinite(it).any()]
        one, other = (
            frozenset(at for rest in met for at in side[rest]) for side in (first, second)
        )
        return Contrast(mean_of_known(differences), one, other) if met else None

    def _at_their_best(self, cells: _Cells) -> _Cells:
        """Leave out the variants that are surely worse than another.

        An algorithm is then not blamed for bad settings that somebody tried. Taking the best
        variant alone would credit it with luck, the more so the more were tried.
        """
        kept = dict(cells)
        for rest, variants in cells.items():
            if len(variants) > 1:
                scores = self.design.scores[list(variants)]
                best = scores[np.argmax(mean_of_known((scores - mean_of_known(scores)).T))]
                losses = mean_differences((best - scores).T, self.design.studies)
                level = _SURELY / len(variants) ** 2
                kept[rest] = [
                    at
                    for at, loss in zip(variants, losses, strict=True)
                    if loss.value <= 0 or loss.p_value is None or loss.p_value > level
                ]
        return kept

    def _adjusted(
        self, weights: Floats, first: list[int], second: list[int], where: Flags | bool = True
    ) -> Contrast | None:
        estimates, misfit = self._model.estimate(weights)
        estimates = np.where(where, estimates, np.nan)
        if np.isnan(estimates).all():
            return None
        return Contrast(estimates, frozenset(first), frozenset(second), True, misfit=misfit)

    def _adjusted_addition(
        self, step: Component, learner: str, with_it: list[int]
    ) -> Contrast | None:
        """The model has one amount for a step, which may all come from how it suits one learner.

        So it speaks of a learner only on the datasets where that ran with and without such a step.
        """
        ran = self.design.ran
        without = [
            at
            for at, recipe in enumerate(self.design.recipes)
            if recipe[-1].algorithm == learner and all(it.role != step.role for it in recipe)
        ]
        both = np.asarray(ran[with_it].any(axis=0) & ran[without].any(axis=0))
        if not both.any():
            return None
        return self._adjusted(self._model.amount([step]), with_it, without, both)

    def _of_learners(self, one: str, other: str, exact: Contrast | None) -> Contrast | None:
        """Where two learners never follow the same steps, let each keep its own preparation."""
        first, second = self._prepared[one], self._prepared[other]
        loose = self._matched(first, second)
        if loose is None:
            sides = _all(first), _all(second)
            amounts = [
                self._model.amount({self.design.recipes[at][-1] for at in it}) for it in sides
            ]
            return exact or self._adjusted(amounts[0] - amounts[1], *sides)
        if exact is None:
            return replace(loose, prepared_apart=True)
        apart = np.isnan(exact.differences) & np.isfinite(loose.differences)
        if not apart.any():
            return exact
        differences = np.where(apart, loose.differences, exact.differences)
        return replace(loose, differences=differences, prepared_apart=apart)

    @cached_property
    def _prepared(self) -> dict[str, _Cells]:
        """Each learner's recipes, by the steps that are more than its preparation."""
        by_learner = defaultdict(list)
        for at, recipe in enumerate(self.design.recipes):
            by_learner[recipe[-1].algorithm].append(at)
        prepared: dict[str, _Cells] = {}
        for learner, members in by_learner.items():
            recipes = [self.design.recipes[at] for at in members]
            counts = Counter(it for recipe in recipes for it in _wrappers(recipe))
            # Such as a booster's early stopping, or a regressor's standardised target.
            own = {operator for operator, count in counts.items() if count == len(members)}
            cells: dict[Hashable, list[int]] = defaultdict(list)
            for at, recipe in zip(members, recipes, strict=True):
                steps = (it for it in recipe[:-1] if it.operator not in own)
                cells[tuple(it for it in steps if it.role not in PREPARATION)].append(at)
            prepared[learner] = self._at_their_best(cells)
        return prepared

    def _shared_settings(self, step: Component) -> tuple[tuple[str, str], ...]:
        return tuple(it for it in step.settings if (step.role, it[0]) in self._shared_keys)

    @cached_property
    def _shared_keys(self) -> set[tuple[str, str]]:
        """The settings that several operators of one role have, such as a selector's k."""
        uses = {(it.role, key, it.operator) for _, _, it in self._parts() for key, _ in it.settings}
        return {it for it, count in Counter(use[:2] for use in uses).items() if count > 1}


def _where_active(
    contrasts: dict[tuple[Component, str], Contrast],
) -> dict[tuple[Component, str], Contrast]:
    """A step that changes no score of any learner did nothing, whatever the measures say."""
    if len(contrasts) < 2:
        return contrasts
    sizes = np.abs([it.differences for it in contrasts.values()])
    is_idle = ((sizes < _TIE).sum(axis=0) > 1) & ~(sizes >= _TIE).any(axis=0)
    return {
        key: replace(it, differences=np.where(is_idle, np.nan, it.differences))
        for key, it in contrasts.items()
    }


def _without(recipe: Recipe, place: int) -> Recipe:
    return recipe[:place] + recipe[place + 1 :]


def _wrappers(recipe: Recipe) -> Iterable[str]:
    return {it.operator for it in recipe if it.is_wrapper}


def _all(cells: _Cells) -> list[int]:
    return [at for members in cells.values() for at in members]
