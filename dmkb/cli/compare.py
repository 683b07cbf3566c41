"""`dmkb compare`: workflows, algorithms or classes, head to head."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from typing import TYPE_CHECKING

from dmkb.cli.options import add_plot_option, add_selection_options, for_reading, keywords
from dmkb.cli.output import paragraph, report, table
from dmkb.values.words import counted, duration, score

if TYPE_CHECKING:
    from dmkb.mining.comparison import Comparison, Ranks, Side
    from dmkb.mining.effects.differences import Difference

# For each side. The JSON has all.
_DATASETS_SHOWN = 3


def configure_compare(parser: ArgumentParser) -> None:
    parser.add_argument(
        "names",
        metavar="NAME",
        nargs="+",
        help="two or more workflows, algorithms or classes, such as CatBoost or 'neural network'",
    )
    add_plot_option(parser, "the differences, or for three or more the ranks")
    add_selection_options(parser)


def run_compare(args: Namespace) -> None:
    if len(args.names) < 2:
        args.parser.error("give at least two names")
    with for_reading(args) as graph:
        found = graph.compare(*args.names, **keywords(args, "plot"))
    parts = _ranking(found, found.ranks) if found.ranks else _head_to_head(found)
    notes = "\n".join(paragraph(it, "- ") for it in found.notes)
    report(args, found, "\n\n".join(filter(None, [*parts, notes])))
    if args.plot:
        from dmkb import plots  # matplotlib is slow to import.

        plots.comparison(found).savefig(args.plot)


def _head_to_head(found: Comparison) -> Iterator[str]:
    first, second = found.sides
    difference = found.difference
    yield paragraph(
        f"{_described(first)} against {_described(second)}, by {found.metric}, on "
        f"{_extent(difference.datasets, difference.studies)} ({found.protocol})."
    )
    lines = [
        f"{_verdict(found)} {first.name} wins on {found.wins:,}, ties on {found.ties:,} and loses "
        f"on {found.losses:,}.",
        f"On average, for {first.name}: {_in_words(found, difference)}.",
    ]
    if found.best_difference:
        best = _in_words(found, found.best_difference)
        lines.append(f"With each side's best workflow, as other studies chose it: {best}.")
    if found.time_ratio is not None:
        ratio = found.time_ratio
        slower = first if ratio >= 1 else second
        lines.append(
            f"{slower.name} takes {max(ratio, 1 / ratio):,.1f} times as long. The median times are "
            f"{duration(first.seconds)} for {first.name} and {duration(second.seconds)} for "
            f"{second.name}."
        )
    yield "\n".join(map(paragraph, lines))
    yield "\n".join(map(paragraph, _where(found)))
    yield _extremes(found)


def _verdict(found: Comparison) -> str:
    if found.ahead:
        return f"{found.ahead} is ahead."
    if found.difference.p_value is None:
        return "One study settles nothing."
    if found.difference.is_clear:
        return "Which is ahead depends on the choice of workflow."
    return "Neither is clearly ahead."


def _described(side: Side) -> str:
    is_one = side.kind == "workflow" and len(side.workflows) == 1
    return f"{side.name} ({'the workflow' if is_one else counted(len(side.workflows), 'workflow')})"


def _extent(datasets: int, studies: int) -> str:
    of = f" of {counted(studies, 'study', 'studies')}" if studies != datasets else ""
    return counted(datasets, "dataset") + of


def _in_words(found: Comparison, difference: Difference) -> str:
    words, figure = found.unit.in_words(difference.value), found.unit.figure
    if difference.low is None or difference.high is None:
        return words
    ends = [figure(difference.low), figure(difference.high)]
    if difference.value < 0:  # The words say "worse", and the ends must run their way.
        ends = [f"{'-' * it.startswith('+')}{it[1:]}" for it in reversed(ends)]
    low, high = (it.removeprefix("+") for it in ends)
    return f"{words} (95% interval {low} to {high})"


def _where(found: Comparison) -> Iterator[str]:
    for place in found.where:
        verdict = f"{place.ahead} is ahead" if place.ahead else "neither is clearly ahead"
        yield (
            f"On the {counted(place.difference.datasets, 'dataset')} {place.condition}, {verdict}. "
            f"For {found.sides[0].name}: {_in_words(found, place.difference)}."
        )
    if not found.where:
        yield "No kind of dataset is shown to change this."


def _extremes(found: Comparison) -> str:
    leads = [it for it in found.datasets if it.difference > 0][:_DATASETS_SHOWN]
    trails = [it for it in found.datasets if it.difference < 0][-_DATASETS_SHOWN:]
    rows = [
        (it.name, *map(score, it.scores), found.unit.figure(it.difference))
        for it in (*leads, *trails)
    ]
    header = ["widest gaps", *(side.name for side in found.sides), found.unit.caption(found.metric)]
    return table(header, rows) if rows else ""


def _ranking(found: Comparison, ranks: Ranks) -> Iterator[str]:
    extent = _extent(ranks.datasets, ranks.studies)
    yield paragraph(f"Mean ranks by {found.metric}, on {extent} ({found.protocol}).")
    sides = sorted(found.sides, key=lambda it: it.mean_rank)
    rows = [
        (
            f"{side.mean_rank:5.2f}",
            side.name,
            len(side.workflows),
            duration(side.seconds),
            " ".join("|" if side.name in group else " " for group in ranks.groups),
        )
        for side in sides
    ]
    yield table(["rank", "name", "workflows", "median time", "alike"], rows)
    if ranks.p_value is None:
        yield "These results cannot tell the sides apart."
    else:
        yield paragraph(
            f"That all are alike has p = {ranks.p_value:.2g} by Friedman's test. The critical "
            f"difference is {ranks.critical_difference:.2f} by Nemenyi's, and a line joins the "
            "sides that are not shown to differ. Comparing two alone can show more."
        )
