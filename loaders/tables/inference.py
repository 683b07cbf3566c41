"""Settles what the reading options leave open: the task, the identifiers and the split.

Each decision becomes an option, and the table is what a literal reading with those options gives.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from dmkb.loaders.tables.grid import listed
from dmkb.loaders.tables.roles import Reading, Roles
from dmkb.validation.columns import Column, why_identifier
from dmkb.validation.dependence import Dependence, find_dependence
from dmkb.validation.leaks import find_leaks
from dmkb.validation.quantities import FEW_VALUES, is_quantity
from dmkb.values.options import option
from dmkb.values.read_options import NONE, ReadOptions
from dmkb.values.task import CLASSIFICATION, REGRESSION
from dmkb.values.words import counted


def read_inferring(roles: Roles) -> Reading:
    roles, reading, notes = _with_task(roles)
    asked = roles.options
    is_open = asked.test is None
    found = find_dependence(
        reading.table,
        roles.suspect_columns(reading),
        kept=roles.kept_names,
        seek_groups=is_open and asked.groups is None and asked.copies is None,
        seek_time=is_open and asked.time is None,
    )
    if (settled := _settled(asked, found)) != asked:
        reading = roles.with_options(settled).read()
    identifier_notes = tuple(
        f"{column.name!r} {reason}, so it is no feature. "
        f"If it is one, pass {option('keep', column.name)}."
        for column, reason in found.identifiers.items()
    )
    return replace(
        reading,
        notes=(*notes, *_split_notes(found), *identifier_notes),
        identifier_notes=identifier_notes,
        is_split_inferred=bool(found.subject or found.time or found.copies is not None),
        warnings=(*reading.warnings, *_leak_warnings(reading)),
    )


def _with_task(roles: Roles) -> tuple[Roles, Reading, list[str]]:
    target, options = roles.target, roles.options
    if options.task or target.is_nominal or (numbers := target.possible_quantities()) is None:
        return roles, roles.read(), []
    # A last column that numbers the rows was not meant as the target, and is refused as classes.
    if roles.is_target_guessed and why_identifier(Column(target.name, numbers)):
        return roles, roles.read(), []
    count = len(np.unique(numbers[~np.isnan(numbers)]))
    regression = roles.with_options(replace(options, task=REGRESSION.name))
    if count > 2 and is_quantity((reading := regression.read()).table):
        note = (
            f"{target.name!r} is a quantity with {count:,} values, so this is regression. "
            f"If they are classes, pass {option('task', CLASSIFICATION.name)}."
        )
        return regression, reading, [note]
    note = (
        f"The {count:,} numbers in {target.name!r} count as classes. "
        f"If they are a quantity, pass {option('task', REGRESSION.name)}."
    )
    return roles, roles.read(), [note] * (count > FEW_VALUES)


def _settled(asked: ReadOptions, found: Dependence) -> ReadOptions:
    subject = found.subject.columns if found.subject else ()
    staying = [it for it in subject if it.position is not None and it not in found.identifiers]
    return replace(
        asked,
        ignore=(*asked.ignore, *(it.name for it in found.identifiers if it not in subject)),
        keep=tuple(dict.fromkeys([*asked.keep, *(it.name for it in staying)])),
        groups=tuple(it.name for it in subject) or asked.groups,
        time=tuple(it.name for it in found.time.columns) if found.time else asked.time,
        copies=asked.copies if found.copies is None else found.copies,
    )


def _split_notes(found: Dependence) -> Iterator[str]:
    independent = f"If the rows are independent, pass {option('groups', NONE)}."
    if subject := found.subject:
        names = " and ".join(repr(it.name) for it in subject.columns)
        yield (
            f"Rows with the same {names} stay in one fold, as those of one of "
            f"{counted(int(subject.groups.max()) + 1, 'subject')}: {subject.reason}. "
            f"If new rows will be of the same subjects, pass {option('groups', NONE)}."
        )
    if time := found.time:
        yield (
            f"Later rows are predicted from earlier ones, by "
            f"{listed([it.name for it in time.columns])}: {time.reason}. "
            f"If new rows will be of the same times, pass {option('time', NONE)}."
        )
    if found.copies is not None:
        kind = "Near-copies" if found.copies else "Copies"
        yield f"{kind} of a row stay in one fold: {found.copies_reason}. {independent}"


def _leak_warnings(reading: Reading) -> Iterator[str]:
    if leaks := find_leaks(reading.table):
        more = f", as {counted(len(leaks) - 5, 'more column')} do" if len(leaks) > 6 else ""
        shown = leaks[:5] if more else leaks
        yield (
            f"Column {', and '.join(map(str, shown))}{more}. Leave out what will not be known for "
            f"new rows, with {option('ignore', [it.column for it in shown])}."
        )
