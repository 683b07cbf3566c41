"""A seeded, stratified sample of a table's rows.

A sample's content is its identity, so the order of drawing comes from a hash written out here,
and not from NumPy's generators, whose streams may change between versions.
"""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from dmkb.loaders.tables.grid import Factor
from dmkb.values.arrays import Integers
from dmkb.values.errors import DmkbError
from dmkb.values.options import option
from dmkb.values.table import Table

# Each class gets so many rows or groups first, so that a rare one can be learnt and tested.
_FIRST_OF_EACH_CLASS = 2
# A numeric target is sampled evenly from so many of its quantiles.
_TARGET_STRATA = 10


def sampled_rows(table: Table, max_rows: int, seed: int) -> Integers:
    """Return at most `max_rows` rows in their order, and whole groups where there are groups.

    The rows of a test file, which come last, are all kept besides.
    """
    is_test, groups = table.split.is_test, table.split.groups
    count = len(table.labels) - (0 if is_test is None else int(is_test.sum()))
    units = np.arange(count) if groups is None else groups[:count]
    drawn = _drawn_rows(_strata(table)[:count], units, max_rows, seed)
    if len(np.unique(table.labels[drawn])) < 2:
        raise DmkbError(
            f"{option('max_rows', max_rows)} is too small for whole groups of two "
            f"{'classes' if table.class_names else 'values'}."
        )
    return np.append(drawn, np.arange(count, len(table.labels)))


def sample(table: Table, max_rows: int, seed: int) -> Table:
    """Return the table of `sampled_rows`, which knows only the names that occur in them."""
    return recoded(table.only(sampled_rows(table, max_rows, seed)))


def recoded(table: Table) -> Table:
    """Return the table without the names that have no row. If there are none, nothing is copied."""
    rows = np.arange(len(table.labels))
    if table.class_names:
        classes = Factor(table.labels, table.class_names).only(rows)
        table = replace(table, labels=classes.codes, class_names=classes.names)
    features, categories = table.features, {}
    for position, names in table.categories.items():
        codes = np.nan_to_num(table.features[:, position], nan=-1).astype(np.int64)
        factor = Factor(codes, names).only(rows)
        if factor.names != names:
            features = features.copy() if features is table.features else features
            features[:, position] = np.where(factor.codes < 0, np.nan, factor.codes)
        if factor.names:
            categories[position] = factor.names
    return replace(table, features=features, categories=categories)


def _drawn_rows(strata: Integers, unit_of_row: Integers, max_rows: int, seed: int) -> Integers:
    _, first_rows, sizes = np.unique(unit_of_row, return_index=True, return_counts=True)
    order = _drawing_order(strata[first_rows], sizes, splitmix64(seed, len(sizes)))
    taken = np.zeros(len(sizes), dtype=bool)
    room = max_rows
    for unit, size in zip(order.tolist(), sizes[order].tolist(), strict=True):
        if size <= room:
            taken[unit] = True
            room -= size
    return np.flatnonzero(taken[unit_of_row])


def _strata(table: Table) -> Integers:
    if table.class_names:
        return table.labels
    ranks = np.searchsorted(np.sort(table.labels), table.labels)
    return ranks * _TARGET_STRATA // len(ranks)


def _drawing_order(classes: Integers, sizes: Integers, keys: NDArray[np.uint64]) -> Integers:
    """Interleave the classes, so that every start of the order holds each in its proportion."""
    turns = np.empty(len(sizes))
    shuffled = np.lexsort((keys, classes))
    for units in np.split(shuffled, np.flatnonzero(np.diff(classes[shuffled])) + 1):
        turns[units] = (np.cumsum(sizes[units]) - sizes[units] / 2) / sizes[units].sum()
        first = units[:_FIRST_OF_EACH_CLASS]
        turns[first] = np.arange(len(first)) - _FIRST_OF_EACH_CLASS
    return np.lexsort((keys, turns))


def splitmix64(seed: int, count: int) -> NDArray[np.uint64]:
    """Return the first outputs of the generator SplitMix64."""
    steps = np.arange(1, count + 1, dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    state = steps + np.uint64(seed % 2**64)
    state = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    state = (state ^ (state >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.asarray(state ^ (state >> np.uint64(31)))
