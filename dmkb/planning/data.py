"""What holds of a table before a step: its size, and which of the ontology's conditions."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from dmkb.values.arrays import Floats
from dmkb.values.identity import KG_BASE
from dmkb.values.table import Table
from dmkb.values.task import OF_PROBABILITIES, REGRESSION, ROC_AUC, Metric, Task
from dmkb.values.words import counted

MISSING = f"{KG_BASE}MissingValues"
NOMINAL = f"{KG_BASE}NominalValues"
MANY_NOMINAL = f"{KG_BASE}ManyNominalValues"
NEGATIVE = f"{KG_BASE}NegativeValues"
UNSCALED = f"{KG_BASE}UnscaledFeatures"
CONTINUOUS = f"{KG_BASE}ContinuousValues"
DATES = f"{KG_BASE}DateValues"
CLASS_TARGET = f"{KG_BASE}ClassTarget"
NUMERIC_TARGET = f"{KG_BASE}NumericTarget"
MANY_CLASSES = f"{KG_BASE}ManyClasses"
RARE_CLASS = f"{KG_BASE}RareClass"
UNEQUAL_CLASSES = f"{KG_BASE}UnequalClasses"
NEGATIVE_TARGET = f"{KG_BASE}NegativeTarget"
NONPOSITIVE_TARGET = f"{KG_BASE}NonpositiveTarget"
SKEWED_TARGET = f"{KG_BASE}SkewedTarget"
UNSCALED_TARGET = f"{KG_BASE}UnscaledTarget"
PROBABILITIES = f"{KG_BASE}ProbabilitiesWanted"

_MANY_VALUES = 255
# Five folds inside a fold need five rows of a class, and a fold may train on half of the rows.
_RARE_ROWS = 10
_UNEQUAL_RATIO = 1.1
_SKEWED = 0.5
# A standardised column's mean and deviation lie this near to 0 and 1.
_STANDARD_MARGIN = 0.25
# The features that a date's calendar adds once encoded, and those taken for a column of names
# whose values are not known.
_CALENDAR_FEATURES, _USUAL_VALUES = 14, 8


@dataclass(frozen=True, eq=False)
class DataState:
    """It is told from another by identity, so that what follows from it can be remembered."""

    rows: int
    # The least and the most that there can be. A step's output may be known only roughly.
    features: int
    most_features: int
    classes: int
    # Each condition that holds, with the words for how: "3 columns are names".
    conditions: Mapping[str, str]
    # Those of them that only may hold. A plan allows for them, and no workflow is refused for them.
    doubtful: frozenset[str] = frozenset()
    # Those that hold of some columns only, which a selection may happen to drop.
    partial: frozenset[str] = frozenset()
    # The most features that encoding a condition away would add.
    widening: Mapping[str, int] = field(default_factory=dict)

    @property
    def training_rows(self) -> int:
        """The fewest rows that a fold trains on, as the first does in forward validation."""
        return self.rows // 2

    def judged_by(self, metric: Metric) -> DataState:
        if metric not in OF_PROBABILITIES:
            return self
        wanted = {PROBABILITIES: f"{metric.name} judges them"}
        # Decision values rank the rows too, which is all that ROC AUC needs.
        doubtful = self.doubtful | ({PROBABILITIES} if metric == ROC_AUC else set())
        return replace(self, conditions={**self.conditions, **wanted}, doubtful=doubtful)

    def with_any_columns(self) -> DataState:
        """Return what holds of a table of this size and target, whose columns are of every kind."""
        of_columns = MISSING, NOMINAL, NEGATIVE, UNSCALED, CONTINUOUS, DATES
        conditions = dict.fromkeys(of_columns, "some tables have that") | dict(self.conditions)
        return replace(self, conditions=conditions, partial=frozenset({MISSING, NOMINAL}))

    @classmethod
    def of_table(cls, table: Table) -> DataState:
        """Look at a table's values.

        >>> table = Table(np.array([[1.0], [np.nan]]), np.array([0, 1]), ("x",), ("a", "b"))
        >>> DataState.of_table(table).conditions[MISSING]
        '1 column has gaps'
        """
        rows, features = table.features.shape
        numbers = table.features[:, ~table.nominal] if table.categories else table.features
        gaps = np.asarray(np.isnan(table.features).any(axis=0))
        sizes = [len(names) for names in table.categories.values()]
        is_standard = not table.categories and not gaps.any() and _is_standardized(numbers)
        found = {
            MISSING: _columns(int(gaps.sum()), "has gaps", "have gaps"),
            NOMINAL: _columns(len(sizes), "is names", "are names"),
            MANY_NOMINAL: _if(max(sizes, default=0) > _MANY_VALUES, "a column has more"),
            NEGATIVE: _columns(int((numbers < 0).any(axis=0).sum()), "has some", "have some"),
            UNSCALED: _if(not is_standard, "the columns are in their own units"),
            CONTINUOUS: _columns(numbers.shape[1], "is numbers", "are numbers"),
            DATES: _columns(len(table.dates), "is dates", "are dates"),
        }
        doubts = {
            # Encoding names takes their gaps away too, and names such as "1" pass for numbers.
            MISSING: not gaps[~table.nominal].any(),
            NOMINAL: all(map(_is_number, (it for own in table.categories.values() for it in own))),
            # A fold may see only two thirds of the names.
            MANY_NOMINAL: max(sizes, default=0) <= 1.5 * _MANY_VALUES,
        }
        if table.task == REGRESSION:
            target = table.labels
            found |= _of_numbers(float(target.min()), _skewness(target))
            doubts[NUMERIC_TARGET] = bool((target == target.round()).all())
        else:
            counts = np.unique_counts(table.labels).counts
            found |= _of_classes(len(counts), int(counts.min()), int(counts.max()))
        widening = {
            NOMINAL: sum(size - 1 for size in sizes if size > 2),
            MISSING: int(gaps.sum()),
            DATES: _CALENDAR_FEATURES * len(table.dates),
        }
        held = {name: words for name, words in found.items() if words}
        doubtful = frozenset(name for name in held if doubts.get(name))
        partial = frozenset({MISSING, MANY_NOMINAL, NEGATIVE, *([NOMINAL] * bool(numbers.size))})
        classes = len(table.class_names)
        return cls(rows, features, features, classes, held, doubtful, partial, widening)

    @classmethod
    def of_measures(cls, task: Task, measures: Mapping[str, float]) -> DataState:
        """Go by a dataset's characteristics. What they do not tell may hold."""
        rows, features, classes = (
            int(measures.get(name, 0)) for name in ("n_instances", "n_features", "n_classes")
        )
        names = int(measures.get("n_nominal_features", features))
        found = {
            MISSING: _if(measures.get("missing_value_fraction", 1) > 0, "some cells are empty"),
            NOMINAL: _columns(names, "is names", "are names"),
            NEGATIVE: _if(names < features, "the table may have some"),
            UNSCALED: "the columns are in their own units",
            CONTINUOUS: _columns(features - names, "is numbers", "are numbers"),
        }
        if task == REGRESSION:
            least = 1 if measures.get("target_is_positive") else -1
            found |= _of_numbers(least, measures.get("target_skewness", 0))
        else:
            shares = (measures.get(f"{it}_class_fraction", 0) for it in ("minority", "majority"))
            found |= _of_classes(classes, *(round(rows * it) for it in shares))
        held = {name: words for name, words in found.items() if words}
        sure = {CLASS_TARGET, MANY_CLASSES, *([NOMINAL] * ("n_nominal_features" in measures))}
        if measures.get("missing_value_fraction") and not names:
            sure.add(MISSING)
        widening = {NOMINAL: (_USUAL_VALUES - 1) * names, MISSING: features}
        doubtful, partial = frozenset(held.keys() - sure), frozenset({MISSING, NOMINAL})
        return cls(rows, features, features, classes, held, doubtful, partial, widening)


def _of_classes(classes: int, smallest: int, largest: int) -> dict[str, str]:
    return {
        CLASS_TARGET: "the target is classes",
        MANY_CLASSES: _if(classes > 2, f"there are {classes:,}"),
        RARE_CLASS: _if(smallest < _RARE_ROWS, f"one class has {counted(smallest, 'row')}"),
        UNEQUAL_CLASSES: _if(
            largest > _UNEQUAL_RATIO * smallest,
            f"the classes have from {smallest:,} to {largest:,} rows",
        ),
    }


def _of_numbers(least: float, skewness: float) -> dict[str, str]:
    return {
        NUMERIC_TARGET: "the target is a number",
        UNSCALED_TARGET: "the target is not standardized",
        NEGATIVE_TARGET: _if(least < 0, "the target goes below 0"),
        NONPOSITIVE_TARGET: _if(least <= 0, "the target goes down to 0 or less"),
        SKEWED_TARGET: _if(
            least >= 0 and skewness > _SKEWED, f"the target has a skewness of {skewness:.1f}"
        ),
    }


def _if(holds: bool, words: str) -> str:
    return words if holds else ""


def _columns(count: int, of_one: str, of_many: str) -> str:
    return _if(count > 0, f"{counted(count, 'column')} {of_one if count == 1 else of_many}")


def _is_number(name: str) -> bool:
    try:
        float(name)
    except ValueError:
        return False
    return True


def _is_standardized(numbers: Floats) -> bool:
    with np.errstate(over="ignore", invalid="ignore"):
        departures = np.abs([numbers.mean(axis=0), numbers.std(axis=0) - 1])
    return bool((departures < _STANDARD_MARGIN).all())


def _skewness(values: Floats) -> float:
    centered = values - values.mean()
    if not (reach := np.abs(centered).max()):
        return 0.0
    centered = centered / reach  # The cubes of large values would overflow.
    return float(np.mean(centered**3) / centered.std() ** 3)
