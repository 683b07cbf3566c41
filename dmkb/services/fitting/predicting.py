"""Writing a model's predictions for a file of any length."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd

from dmkb.graph.answers import spreadsheet_cell
from dmkb.graph.store.files import replacing
from dmkb.loaders.tables.dates import spelled_date
from dmkb.loaders.tables.grid import STORED, Grid, listed
from dmkb.loaders.tables.numerals import is_numeral
from dmkb.loaders.tables.reader import Rows
from dmkb.models.files import load_model as load_model
from dmkb.models.fitted import FittedModel
from dmkb.models.rows import new_parts
from dmkb.values.errors import DmkbError, warn
from dmkb.values.read_options import ReadOptions
from dmkb.values.words import counted

# A column with a larger share of unseen names gets a warning.
_UNSEEN_SHARE = 0.25


def save_predictions(
    model: FittedModel, path: Path, output: Path, ids: Sequence[str], layout: ReadOptions
) -> int:
    """Do as `write_predictions` to a file, which a failure leaves as it was."""
    with replacing(output) as file:
        return write_predictions(model, path, file, ids, layout)


def write_predictions(
    model: FittedModel, path: Path, output: IO[bytes], ids: Sequence[str], layout: ReadOptions
) -> int:
    """Write a line of CSV for each row, led by the columns `ids`, and return their number."""
    count = 0
    for answers in _answers(model, path, ids, layout):
        # Shorter numbers are written much sooner, and a target may need all its digits.
        digits = "%.6g" if model.class_names else "%.10g"
        header = False if count else [_as_text(name) for name in answers.columns]
        text = answers.to_csv(index=False, header=header, float_format=digits, lineterminator="\n")
        output.write(text.encode())
        count += len(answers)
    return count


def _answers(
    model: FittedModel, path: Path, ids: Sequence[str], layout: ReadOptions
) -> Iterator[pd.DataFrame]:
    reader = model.reader
    # The first rows in which a column has only unseen names, until it shows a known one.
    suspects: dict[int, Rows] = {}
    known = np.zeros(len(reader.feature_names), dtype=bool)
    count, unseen = 0, Counter[int]()
    for grid, is_last in new_parts(reader, path, layout):
        rows = reader.read(grid, layout.decimal)
        count += len(rows.features)
        unseen.update({at: int(it.counts.sum()) for at, it in rows.unseen.items()})
        known |= ~np.isnan(rows.features).all(axis=0)
        suspects = {
            at: Rows(rows.features[:1], {at: it}) for at, it in rows.unseen.items()
        } | suspects
        for at in suspects if is_last else ():
            if not known[at]:
                reader.check(suspects[at], grid.source)
            elif unseen[at] > _UNSEEN_SHARE * count:
                warn(
                    f"{grid.source}: in {unseen[at]:,} of {counted(count, 'row')}, column "
                    f"{reader.feature_names[at]!r} holds a value that the model has never seen, "
                    f"such as {listed(suspects[at].unseen[at].names, 3)}. It counts as unknown."
                )
        answers = model.answers(rows)
        if model.class_names:
            answers["prediction"] = answers["prediction"].map(
                {it: _as_text(it) for it in model.class_names}
            )
        yield pd.concat([_carried(grid, ids, answers.columns), answers], axis=1)


def _carried(grid: Grid, ids: Sequence[str], taken: Any) -> pd.DataFrame:
    columns = {}
    for name in ids:
        position = grid.position(name, "to carry through")
        if grid.names[position] in taken:
            raise DmkbError(f"The predictions have a column {name!r} of their own. Rename yours.")
        column, meaning = grid.column(position), grid.meanings.get(position)
        if grid.column_starts[position] == STORED and meaning and meaning.kind == "dates":
            column = column.renamed(lambda days: spelled_date(float(days)))
        columns[grid.names[position]] = column.renamed(_as_text).cells()
    return pd.DataFrame(columns, index=range(len(grid.lines)))


def _as_text(cell: str) -> str:
    """Keep a spreadsheet from running it. A number or a lone sign is no formula."""
    guarded = str(spreadsheet_cell(cell))
    return cell if guarded == cell or len(cell) == 1 or is_numeral(cell) else guarded
