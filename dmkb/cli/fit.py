"""`dmkb fit`: make the best model that the time allows, and say what it is."""

from __future__ import annotations

import shlex
import time
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dmkb.cli.options import (
    add_allow_option,
    add_class_options,
    add_plot_option,
    add_reading_options,
    keywords,
)
from dmkb.cli.output import free_name, labelled_table, paragraph, progress_bar, report
from dmkb.values.limits import DEFAULT_FIT_SECONDS
from dmkb.values.read_options import ReadOptions
from dmkb.values.task import OUR_METRICS
from dmkb.values.words import counted, duration, score

if TYPE_CHECKING:
    from dmkb.services.fitting.report import Fit

_LEADERS = _FEATURES = 10
# A feature whose shuffling adds less than this share of a constant's error is not named.
_LEAST_IMPORTANCE = 0.005


def configure_fit(parser: ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="a dataset's file, or a stored dataset's name")
    add = parser.add_argument
    add(
        "--seconds",
        metavar="S",
        type=float,
        help=f"how long all of it may take, on the clock (default: {DEFAULT_FIT_SECONDS:g})",
    )
    add(
        "--output",
        metavar="MODEL",
        type=Path,
        help="where to save the model (default: the dataset's name with .dmkb, if that is free)",
    )
    add(
        "--metric",
        choices=[it.name for it in OUR_METRICS],
        metavar="NAME",
        help=f"{', '.join(it.name for it in OUR_METRICS)} (default: the task's usual one)",
    )
    add_plot_option(parser, "the model's errors and calibration")
    which = parser.add_argument_group("which workflows")
    which.add_argument(
        "--space", metavar="NAME|FILE", help="choose among these only, or among more with `planned`"
    )
    add_class_options(which)
    which.add_argument(
        "--leave-out",
        action="append",
        metavar="NAME",
        help="learn nothing from this dataset or study; may be repeated, or a pattern",
    )
    trying = parser.add_argument_group("trying them")
    add = trying.add_argument
    add("--tries", metavar="N", type=int, help="try at most N, and the same ones every time")
    add("--seed", metavar="N", type=int, help="seeds the folds and the learners (default: 0)")
    add("--jobs", metavar="N", type=int, help="worker processes (default: one a core)")
    add("--scheduler", metavar="ADDRESS", help="a Dask scheduler, in place of local processes")
    add_allow_option(trying)
    add_reading_options(parser)


def run_fit(args: Namespace) -> None:
    started = time.monotonic()
    # Importing counts against the budget too.
    from dmkb.services.fitting.job import fit
    from dmkb.services.fitting.request import Request
    from dmkb.services.fitting.stores import visiting

    name = Path(args.file).name.lstrip(".").partition(".")[0] or "model"
    given: dict[str, Any] = {"output": free_name(name, ".dmkb")} | keywords(args, "plot")
    request = Request(**{it.name: given.pop(it.name) for it in fields(Request) if it.name in given})
    options = ReadOptions.from_json(given)
    with progress_bar("Fitting") as progress:
        found = fit(
            visiting(args.store), args.file, None, None, options, request, progress, started
        )
    report(args, found, fit_text(found))
    if args.plot:
        from dmkb import plots  # matplotlib is slow to import.

        plots.errors(found).savefig(args.plot)


def fit_text(found: Fit) -> str:
    return "\n\n".join(_sections(found))


def _sections(found: Fit) -> Iterator[str]:
    opening = f"{found.name}: {found.summary}"
    yield "\n".join(paragraph(line.strip()) for line in opening.splitlines())
    tries = counted(len(found.leaderboard), "workflow")
    yield paragraph(
        " ".join(
            [f"It tried {tries} in {duration(found.seconds)}.", found.validation, *found.notes]
        )
    )
    yield _leaderboard(found)
    yield "The model is made of:\n" + "\n".join(
        paragraph(f"{it.label}. {it.reason}", f"{it.weight:6.0%}  ") for it in found.members
    )
    if found.rules:
        yield found.rules
    mattering = [it for it in found.importances.items() if it[1] >= _LEAST_IMPORTANCE][:_FEATURES]
    if mattering:
        yield paragraph(
            f"Of {counted(len(found.importances), 'feature')} checked, these matter, by the error "
            "that shuffling each adds as a share of a constant's: "
            f"{', '.join(f'{name} {it:.0%}' for name, it in mattering)}."
        )
    yield "\n".join(map(paragraph, found.verdict()))
    if found.output:
        yield f"Saved. Predict new rows with: dmkb predict {shlex.quote(found.output)} FILE"


def _leaderboard(found: Fit) -> str:
    shown = [it for at, it in enumerate(found.leaderboard) if at < _LEADERS or it.weight]
    columns = {
        found.metric: [*(score(it.score) for it in shown), score(found.baseline)],
        "weight": [*(f"{it.weight:.0%}" if it.weight else "" for it in shown), ""],
        "CPU time": [*(duration(it.seconds) for it in shown), ""],
    }
    labels = [it.label + (f": {it.failure}" if it.failure else "") for it in shown]
    return labelled_table(columns, [*labels, "a constant guess"])
