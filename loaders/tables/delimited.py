"""CSV, TSV and the like."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import IO

import numpy as np

from dmkb.loaders.tables.files import text_lines
from dmkb.loaders.tables.grid import Grid, Row, check_size, head
from dmkb.loaders.tables.header import grid_under_header, grids_under_header
from dmkb.loaders.tables.numerals import is_numeral
from dmkb.values import limits
from dmkb.values.errors import DmkbError
from dmkb.values.options import option
from dmkb.values.read_options import ReadOptions

# The first of those that fit equally well wins: a comma may also be a decimal mark.
_SEPARATORS = "\t;|,"
_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}\.\d{3}")
_PREVIEW_CHARACTERS = 200_000
_LEAST_PREVIEW_LINES = 6


def read_delimited(content: bytes, source: str, options: ReadOptions, has_header: bool) -> Grid:
    check_size(content.count(b"\n"), 1, source)
    preview = _preview(content, source, options)
    separator = options.separator or _separator_of(preview)
    if separator in _SEPARATORS:
        check_delimited_size(content, separator, source)
    lines = _of_bounded_width(text_lines(content, options.encoding, source), source, separator)
    grid = grid_under_header(_rows(lines, separator, source), source, "line", options, has_header)
    grid = replace(grid, separator=separator)
    if separator == ";" and options.decimal is None:
        return grid.warned(*_thousands_warnings(preview[1:]))
    return grid


def delimited_parts(
    start: bytes, stream: IO[bytes], source: str, options: ReadOptions, has_header: bool, cells: int
) -> Iterator[Grid]:
    """Yield a long file in parts of about so many `cells`. `start` is its beginning."""
    separator = options.separator or _separator_of(_preview(start, source, options))
    lines = _of_bounded_width(
        text_lines(start, options.encoding, source, stream), source, separator
    )
    rows = _rows(lines, separator, source)
    grids = grids_under_header(rows, source, "line", options, has_header, cells)
    return (replace(grid, separator=separator) for grid in grids)


def check_delimited_size(content: bytes, separator: str, source: str) -> None:
    """Refuse too many cells before any is made. Each ends in a separator or with its line."""
    if content.count(separator.encode()) + content.count(b"\n") <= limits.MAX_TABLE_CELLS:
        return
    cells, is_open = 0, False
    for start in range(0, len(content), limits.MEBIBYTE):
        piece = np.frombuffer(content, np.uint8)[start : start + limits.MEBIBYTE]
        quoted = np.logical_xor.accumulate(piece == ord('"')) ^ is_open
        ends = (piece == ord(separator)) | (piece == ord("\n"))
        cells, is_open = cells + int(np.count_nonzero(ends & ~quoted)), quoted[-1]
        check_size(cells, 1, source)


def _thousands_warnings(lines: list[str]) -> list[str]:
    """Where semicolons separate, a point usually groups thousands."""
    cells = (cell.strip(' "\r\n') for line in lines for cell in line.split(";"))
    marked = [cell for cell in cells if is_numeral(cell) and ("." in cell or "," in cell)]
    if not marked or not all(map(_THOUSANDS.fullmatch, marked)):
        return []
    return [
        f"The point in numbers like {marked[0]} was taken for a decimal mark. "
        f"If it groups thousands, pass {option('decimal', ',')}"
    ]


def _of_bounded_width(lines: Iterable[str], source: str, separators: str) -> Iterator[str]:
    """Refuse an endless line before its cells are made."""
    for line in lines:
        if len(line) > limits.MAX_TABLE_COLUMNS:
            check_size(1, max(map(line.count, separators)), source)
        yield line


def _rows(lines: Iterable[str], separator: str, source: str) -> Iterator[Row]:
    taken: list[str] = []

    def noted() -> Iterator[str]:
        for line in lines:
            taken.append(line)
            yield line

    start = 1
    try:
        for cells in csv.reader(noted(), delimiter=separator, skipinitialspace=True):
            # A stray quotation mark does no harm on one line, but may have swallowed others.
            if len(taken) > 1:
                next(csv.reader(taken, delimiter=separator, skipinitialspace=True, strict=True))
            yield start, cells
            start += len(taken)
            taken.clear()
    except csv.Error as error:
        raise DmkbError(
            f"{source}, line {start}: {error}. Close the quotation mark that opens a value, "
            'and write one inside it as "".'
        ) from error


def _preview(content: bytes, source: str, options: ReadOptions) -> list[str]:
    lines = _of_bounded_width(text_lines(content, options.encoding, source), source, _SEPARATORS)
    filled = filter(str.strip, islice(lines, max(0, (options.header_line or 0) - 1), None))
    return head(filled, len, _PREVIEW_CHARACTERS, _LEAST_PREVIEW_LINES)


def _separator_of(lines: list[str]) -> str:
    fits = {separator: _agreement(lines, separator) for separator in _SEPARATORS}
    best = max(fits, key=fits.__getitem__)
    if fits[best] <= 1 / 2 and _is_spaced(lines):
        return " "
    return best if fits[best] else ","


def _is_spaced(lines: list[str]) -> bool:
    """Spaces also stand inside names, so they separate only where all lines but one agree."""
    agreeing = round(_agreement(lines, " ") * len(lines))
    if agreeing < max(2, len(lines) - 1) or " " not in lines[0].strip():
        return False
    # A list of labels such as "T cell" repeats its first words, and a list of samples does not.
    first_words = {word for line in lines for word in line.split(maxsplit=1)[:1]}
    return len(lines[-1].split()) > 2 or len(first_words) == len(lines)


def _agreement(lines: list[str], separator: str) -> float:
    """Return the share of rows that the separator cuts into one number of fields above one."""
    lines = [line.strip(" \r\n") + "\n" for line in lines]
    if not any(separator in line for line in lines):
        return 0
    widths: Counter[int] = Counter()
    with suppress(csv.Error):
        for cells in csv.reader(lines, delimiter=separator, skipinitialspace=True):
            widths[len(cells)] += 1
    return max((count / widths.total() for width, count in widths.items() if width > 1), default=0)
