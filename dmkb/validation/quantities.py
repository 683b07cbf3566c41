"""Whether a target's numbers are a quantity, or only name classes."""

from collections.abc import Iterator

import numpy as np

from dmkb.values.arrays import Floats, Integers
from dmkb.values.table import Table

# Up to so many values are classes, as in a rating from 1 to 5.
FEW_VALUES = 5
# Up to so many consecutive whole numbers are classes too, as the ten digits are.
_FEW_CONSECUTIVE_VALUES = 10
MANY_VALUES = 20
_MOST_CLASSES = 200
_SAMPLED_ROWS = 5_000
_SAMPLED_COLUMNS = 200
_SAMPLED_NAMES = 20
# Neighbouring values differ as much as any two classes do, and a quantity's far less.
_ORDERED_RATIO = 0.4
_STANDARD_ERRORS = 4


def is_quantity(table: Table) -> bool:
    """Say whether the numbers that a table has as its labels are amounts of something."""
    values, codes, sizes = np.unique(table.labels, return_inverse=True, return_counts=True)
    count, rows = len(values), len(codes)
    are_whole = bool((values == np.round(values)).all())
    if count > max(_FEW_CONSECUTIVE_VALUES if are_whole else 2, rows / 2):
        return True
    # Fractions that each occur once are amounts, however many zeros lie between them.
    are_single = count > FEW_VALUES and np.count_nonzero(sizes > 1) <= 1
    if not are_whole and (count > _FEW_CONSECUTIVE_VALUES or are_single):
        return True
    are_consecutive = are_whole and np.median(np.diff(values, prepend=values[0] - 1)) == 1
    if count <= (_FEW_CONSECUTIVE_VALUES if are_consecutive else FEW_VALUES):
        return False
    are_numbered = are_consecutive and values[0] in (0, 1) and values[-1] < 1.5 * count
    # Sizes more equal than chance leaves them were chosen, as for the classes of a collection.
    are_chosen = sizes.var() < sizes.mean() / 4
    if are_numbered and are_chosen:
        return False
    are_even = sizes.std() < sizes.mean() / 2
    if count > (_MOST_CLASSES if are_numbered or are_chosen else MANY_VALUES):
        return True
    if (is_ordered := _is_ordered(table, codes)) is not None:
        return is_ordered or _is_smooth(sizes)
    if count <= _FEW_CONSECUTIVE_VALUES:
        return False
    return _is_smooth(sizes) or not (are_numbered and are_even)


def _is_smooth(sizes: Integers) -> bool:
    """Say whether the sizes rise and fall as a histogram does, by von Neumann's ratio."""
    roots = np.sqrt(sizes)
    peak = sizes.argmax()
    # Classes are often numbered from the largest down.
    has_hill = 0 < peak < len(sizes) - 1 and len(sizes) > _FEW_CONSECUTIVE_VALUES
    return bool(has_hill and np.mean(np.diff(roots) ** 2) < 0.5 * roots.var())


def _is_ordered(table: Table, codes: Integers) -> bool | None:
    """Say whether rows of neighbouring values are alike, or None if the features cannot tell.

    It compares two variances of the values' mean rows, each less what noise adds to it: that
    between neighbours, and that between all.
    """
    rows = np.unique(np.linspace(0, len(codes) - 1, _SAMPLED_ROWS).astype(np.int64))
    _, codes, sizes = np.unique(codes[rows], return_inverse=True, return_counts=True)
    columns = [it / it.std() for it in _columns(table, rows) if it.std() > 0]
    if not columns or len(sizes) in (1, len(rows)):
        return None
    means = np.column_stack([np.bincount(codes, it) / sizes for it in columns])
    steps, width = len(sizes) - 1, len(columns)
    between = (sizes[:, None] * means**2).sum()
    noise = (len(rows) * width - between) / (len(rows) - len(sizes))
    signal = between - steps * noise
    if signal <= _STANDARD_ERRORS * noise * np.sqrt(2 * steps / width):
        return None
    weights = sizes[1:] * sizes[:-1] / (sizes[1:] + sizes[:-1])
    local = (weights[:, None] * np.diff(means, axis=0) ** 2).sum() - steps * noise
    overall = signal / (len(rows) - (sizes**2).sum() / len(rows))
    if local / (2 * weights.sum()) < _ORDERED_RATIO * overall:
        return True
    return False if local > _STANDARD_ERRORS * noise * np.sqrt(3 * steps / width) else None


def _columns(table: Table, rows: Integers) -> Iterator[Floats]:
    """Yield centred columns: a numeric feature's ranks, and a nominal one's indicators."""
    width = len(table.feature_names)
    for position in range(0, width, -(-width // _SAMPLED_COLUMNS)):
        column = table.features[rows, position]
        _, codes, sizes = np.unique(column, return_inverse=True, return_counts=True)
        if position in table.categories:
            for code in np.argsort(-sizes, kind="stable")[:_SAMPLED_NAMES]:
                yield (codes == code) - sizes[code] / len(rows)
        # A row number follows the target in any table that is sorted by it.
        elif not (np.diff(column) > 0).all():
            yield (np.cumsum(sizes) - sizes / 2)[codes] - len(rows) / 2
