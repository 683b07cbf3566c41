"""A table's cells as its format gave them, before anything is decided about their meaning.

Tables have up to a million columns, so the text of all of them is one Arrow array, and the work
on it goes by batches of columns.
"""

from __future__ import annotations

import unicodedata
from array import array
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice
from typing import Literal, NamedTuple, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from dmkb.values import limits
from dmkb.values.arrays import Flags, Floats, Integers
from dmkb.values.errors import DmkbError, LimitError, NotFoundError, suggestion

T = TypeVar("T")
# A row's line in its file, and its cells.
Row = tuple[int, list[str]]
Kind = Literal["numbers", "amounts", "dates", "times", "names"]

# In `Grid.column_starts`, a column that is in `Grid.stored` and has no text.
STORED = -1
_BATCH_CELLS = 500_000
_PROBED_CELLS = 50
_HEAD_ROWS = 200
_PADDING = " \t\r\n\0\xa0\u2009\u202f\u3000\u200b\ufeff"


class CellError(DmkbError):
    """A complaint about a cell, by code that does not know where it stands."""

    def __init__(self, cell: str, complaint: str) -> None:
        super().__init__(complaint)
        self.cell = cell


@dataclass(frozen=True, eq=False)
class Factor:
    """A categorical column. A code is a position among the sorted names, or -1 for no value."""

    codes: NDArray[np.int64]
    names: tuple[str, ...]

    @classmethod
    def of(cls, codes: Integers, names: Sequence[str]) -> Factor:
        """Sort `names` and merge equal ones. The empty name stands for no value."""
        distinct = sorted(set(names) - {""})
        code_of = {name: code for code, name in enumerate(distinct)}
        recoded = np.array([code_of.get(name, -1) for name in names] + [-1], dtype=np.int64)
        return cls(recoded[codes], tuple(distinct))

    def renamed(self, rename: Callable[[str], str]) -> Factor:
        names = tuple(map(rename, self.names))
        return self if names == self.names else Factor.of(self.codes, names)

    def without(self, markers: frozenset[str]) -> Factor:
        if markers.isdisjoint(self.names):
            return self
        return self.renamed(lambda name: "" if name in markers else name)

    def only(self, rows: Integers) -> Factor:
        used, codes = np.unique(self.codes[rows], return_inverse=True)
        return Factor.of(codes, [self.names[code] if code >= 0 else "" for code in used])

    def cells(self) -> list[str]:
        """Return each row's name, which is empty where it has no value."""
        names = (*self.names, "")
        return [names[code] for code in self.codes.tolist()]

    @cached_property
    def counts(self) -> Integers:
        return np.bincount(self.codes + 1, minlength=len(self.names) + 1)[1:]

    def first_row(self, chosen: Flags) -> int:
        """Return the first row that holds one of the chosen names."""
        return int(np.append(chosen, False)[self.codes].argmax())

    def spread(self, values: Floats) -> Floats:
        """Return the column in which each name is replaced by its value."""
        return np.append(values, np.nan)[self.codes]


class Meaning(NamedTuple):
    """What a column's values stood for before they became numbers, as in `ColumnReading`."""

    kind: Kind
    unit: str = ""
    decimal: str = "."
    date_order: str = ""
    nan_name: str = ""


@dataclass(frozen=True, eq=False)
class Grid:
    # What messages call the table.
    source: str
    # The columns' names as written: they may be empty, or repeat.
    header: Sequence[str]
    # Where each row stands in the file, and what that is a count of.
    lines: Integers
    unit: str
    # The cell in row i and column j is `cells[row_starts[i] + column_starts[j]]`.
    cells: pa.Array
    row_starts: Integers
    column_starts: Integers
    # Rows by columns, where the format stores numbers as such.
    stored: Floats | None = None
    # The columns that the format declares to be nominal.
    declared: frozenset[int] = frozenset()
    # The columns that the format declares to hold numbers or dates, though they are text here.
    measured: frozenset[int] = frozenset()
    # What a column's type, or an earlier reading, says of its values.
    meanings: Mapping[int, Meaning] = field(default_factory=dict)
    # How many of the first columns only name the rows, as a DataFrame's index does.
    index_width: int = 0
    # How many of the first rows describe the columns, where the format says that each is a sample.
    index_height: int = 0
    # What parts the cells of delimited text.
    separator: str = ""
    warnings: tuple[str, ...] = ()

    @classmethod
    def of_rows(cls, source: str, header: Sequence[str], rows: Iterable[Row], unit: str) -> Grid:
        """Collect rows that are each as long as the header."""
        width = len(header)
        lines = array("q")
        parts: list[pa.Array] = []
        batch: list[str] = []
        for line, cells in rows:
            lines.append(line)
            batch += cells
            if len(batch) >= _BATCH_CELLS:
                check_size(len(lines), width, source)
                parts.append(trimmed(batch))
                batch = []
        check_size(len(lines), width, source)
        text = pa.concat_arrays([*parts, trimmed(batch)])
        starts = np.arange(len(lines)) * width, np.arange(width)
        return cls(source, header, np.array(lines, dtype=np.int64), unit, text, *starts)

    @cached_property
    def names(self) -> list[str]:
        """A distinct name for each column. Unnamed and repeated ones are named as by pandas."""
        names = [tidy(name) or f"Unnamed: {j}" for j, name in enumerate(self.header)]
        written = set(names)
        repeats: dict[str, int] = {}
        for position, name in enumerate(names):
            count = repeats[name] + 1 if name in repeats else 0
            while count and f"{name}.{count}" in written:
                count += 1
            repeats[name] = count
            names[position] = f"{name}.{count}" if count else name
        return names

    def find(self, name: str) -> int | None:
        """Return the position of the column with this name, in any case if only one has it."""
        name = tidy(name)
        if name in self._positions:
            return self._positions[name]
        alike = [j for j, known in enumerate(self.names) if known.casefold() == name.casefold()]
        return alike[0] if len(alike) == 1 else None

    def position(self, name: str, purpose: str) -> int:
        if (position := self.find(name)) is None:
            advice = suggestion(name, self.names) or f" Its columns are {listed(self.names, 12)}."
            raise NotFoundError(f"{self.source} has no column {name!r} {purpose}.{advice}")
        return position

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {name: position for position, name in enumerate(self.names)}

    def fault(self, row: int, column: int, complaint: str) -> DmkbError:
        place = f"{self.source}, {self.unit} {self.lines[row]}"
        return DmkbError(f"{place}: column {self.names[column]!r} {complaint}")

    @contextmanager
    def locating(self, column: int) -> Iterator[None]:
        """Add the line and the column's name to a complaint about one of its cells."""
        try:
            yield
        except CellError as error:
            row = self.column(column).cells().index(error.cell)
            raise self.fault(row, column, str(error)) from None

    def batches(self, count: int) -> Iterator[slice]:
        return batches(len(self.lines), count)

    def text(self, columns: Integers) -> pa.Array:
        """Return the cells of these columns, one column after another."""
        starts = self.column_starts[columns]
        if not (starts == STORED).any():
            return self.cells.take(np.add.outer(starts, self.row_starts).ravel())
        assert self.stored is not None
        if (starts == STORED).all():
            numbers = pa.array(self.stored[:, columns].T.ravel(), from_pandas=True)
            return numbers.cast(pa.large_string()).fill_null("")
        return pa.concat_arrays([self.text(column) for column in columns[:, None]])

    def factors(self, columns: Integers) -> Iterator[Factor]:
        for batch in self.batches(len(columns)):
            encoded = self.text(columns[batch]).dictionary_encode()
            names = [unicodedata.normalize("NFC", name) for name in encoded.dictionary.to_pylist()]
            shape = len(columns[batch]), len(self.lines)
            for column in encoded.indices.to_numpy().reshape(shape):
                used, codes = np.unique(column, return_inverse=True)
                yield Factor.of(codes, [names[index] for index in used.tolist()])

    def column(self, position: int) -> Factor:
        return next(self.factors(np.array([position])))

    def only_rows(self, rows: Integers) -> Grid:
        if len(rows) == len(self.lines):
            return self
        stored = None if self.stored is None else self.stored[rows]
        return replace(
            self, lines=self.lines[rows], row_starts=self.row_starts[rows], stored=stored
        )

    def warned(self, *warnings: str) -> Grid:
        return replace(self, warnings=self.warnings + warnings)


def batches(rows: int, columns: int) -> Iterator[slice]:
    """Cut columns into runs whose cells are few enough to copy."""
    step = max(1, _BATCH_CELLS // max(1, rows))
    return (slice(start, start + step) for start in range(0, columns, step))


def head(rows: Iterator[T], size: Callable[[T], int], budget: int, least: int) -> list[T]:
    """Take the first rows, but only `least` of them once their sizes add up to the budget."""
    taken, total = [], 0
    for row in islice(rows, _HEAD_ROWS):
        taken.append(row)
        total += size(row)
        if total >= budget and len(taken) >= least:
            break
    return taken


def probe(cells: Sequence[str]) -> Sequence[str]:
    """Return enough of the cells, evenly spaced, to tell what they hold."""
    return cells[:: max(1, len(cells) // _PROBED_CELLS)]


def trimmed(cells: Sequence[str]) -> pa.Array:
    return pc.utf8_trim(pa.array(cells, pa.large_string()), _PADDING)


def tidy(name: str) -> str:
    return unicodedata.normalize("NFC", name.strip(_PADDING))


def check_size(rows: int, columns: int, source: str) -> None:
    if columns > limits.MAX_TABLE_COLUMNS:
        raise LimitError(f"{source} passes the limit of {limits.MAX_TABLE_COLUMNS:,} columns.")
    if rows * columns > limits.MAX_TABLE_CELLS:
        raise LimitError(f"{source} passes the limit of {limits.MAX_TABLE_CELLS:,} cells.")


def listed(values: Sequence[object], most: int = 5) -> str:
    """Quote the first few values for a message.

    >>> listed(["a", "b", "c"], most=2)
    "'a', 'b' and 1 more"
    """
    shown = ", ".join(f"{value!r:.60}" for value in values[:most])
    return shown if len(values) <= most else f"{shown} and {len(values) - most:,} more"
