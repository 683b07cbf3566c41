"""Reads the target, as classes or as numbers."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from dmkb.loaders.tables.columns import spelled_alike
from dmkb.loaders.tables.features import read_features
from dmkb.loaders.tables.grid import STORED, Factor, Grid, listed
from dmkb.loaders.tables.numerals import (
    NUMBER_MARKERS,
    PLAIN,
    USUAL_MARKERS,
    amount_in,
    is_numeral,
    numbers_in,
)
from dmkb.validation.quantities import FEW_VALUES, MANY_VALUES
from dmkb.values.arrays import Floats
from dmkb.values.errors import DmkbError
from dmkb.values.options import option
from dmkb.values.read_options import ReadOptions

_FEW_CLASSES = 10
# So many other columns help to tell whether a target's 1,234 has a decimal comma.
_NEIGHBOURS = 50


@dataclass(frozen=True)
class TargetColumn:
    grid: Grid
    position: int
    # Whether the user or the format says that its values are names.
    is_nominal: bool
    options: ReadOptions

    @property
    def name(self) -> str:
        return self.grid.names[self.position]

    def classes(self) -> Factor:
        """Among numbers NA stands for no class. Among names it is a name, like None."""
        factor, options = self.grid.column(self.position), self.options
        known = factor.without(options.markers(USUAL_MARKERS)).names
        usual = USUAL_MARKERS if known and all(map(is_numeral, known)) else {"?"}
        is_declared = self.position in self.grid.declared
        factor = factor.without(options.markers(() if is_declared else usual))
        # The code -9 is missing as -9.0 too.
        return spelled_alike(factor, are_names=self.is_nominal).without(options.markers())

    def possible_quantities(self) -> Floats | None:
        """Return the numbers, if there are enough of them, in one unit, to be a quantity."""
        if self.grid.column_starts[self.position] == STORED:
            return self.numbers()
        factor = self.grid.column(self.position).without(self.options.markers(NUMBER_MARKERS))
        names = factor.names
        some = names[:: max(1, len(names) // 1_000)]
        amounts = list(filter(None, map(amount_in, some)))
        units = {amount.unit for amount in amounts if not amount.is_bound} - {""}
        is_few = len(names) <= min(FEW_VALUES, max(2, factor.counts.sum() / 2))
        if is_few or len(amounts) < 0.9 * len(some) or len(units) > 1:
            return None
        # Beside a few numbered classes, a word such as "other" is one more.
        are_numbered = len(names) <= MANY_VALUES and all(it.numeral.isdigit() for it in amounts)
        return None if are_numbered and len(amounts) < len(names) else self.numbers()

    def numbers(self) -> Floats | None:
        """Return each row's number, NaN where it has none, or None if some values are names."""
        grid, options = self.grid, self.options
        others = np.setdiff1d(np.arange(min(len(grid.header), _NEIGHBOURS)), [self.position])
        others = others[~np.isin(grid.names[: others.max(initial=0) + 1], options.ignore)[others]]
        markers = options.markers(NUMBER_MARKERS)
        try:
            values, numeric, _ = numbers_in(
                grid, np.array([self.position]), markers, options.decimal
            )
        except DmkbError:
            values, numeric, _ = numbers_in(grid, np.r_[self.position, others], markers, None)
        if not numeric[0]:
            read = read_features(grid, np.array([self.position]), set(), options)
            if read.categories:
                return None
            values = read.values
        return np.where(np.isfinite(values[:, 0]), values[:, 0], np.nan)

    def quantities(self, described: str) -> Floats:
        """Return the numbers that regression needs, also where they are held as names."""
        numbers = replace(self, grid=replace(self.grid, declared=frozenset())).numbers()
        if numbers is None:
            names = [it for it in self.classes().names if not is_numeral(it)]
            raise DmkbError(f"{described} holds {listed(names, 2)}, and regression needs numbers.")
        return numbers


def check_classes(classes: Factor, target: str, are_classes: bool, advice: str) -> None:
    """Refuse what is no classification. `target` says in words which column it is."""
    count, rows = len(classes.names), len(classes.codes)
    if count < 2:
        holds = f"only the class {classes.names[0]!r:.60}" if count else "no values"
        raise DmkbError(f"{target} has {holds}, and classification needs two classes. {advice}")
    if not are_classes and count > max(_FEW_CLASSES, rows / 2):
        raise DmkbError(
            f"{target} has {count:,} distinct values in {rows:,} rows, such as "
            f"{listed(classes.names, 2)}, so it looks like an identifier. {advice}"
        )


def class_warnings(classes: Factor, name: str, options: ReadOptions) -> Iterator[str]:
    if markers := sorted(options.markers(USUAL_MARKERS).intersection(classes.names)):
        rows = sum(classes.counts[classes.names.index(marker)] for marker in markers)
        yield (
            f"{listed(markers)} counts as a class, in {rows:,} of the rows. If it stands for a "
            f"missing target, pass {option('missing', markers[:5])}."
        )
    numerals = [it for it in classes.names if re.fullmatch(PLAIN, it)]
    spelling = {float(it): it for it in numerals}
    if other := next((it for it in numerals if spelling[float(it)] != it), None):
        yield (
            f"{other!r} and {spelling[float(other)]!r} count as two classes. Write them alike "
            f"if they are one, or confirm it with {option('nominal', name)}."
        )
