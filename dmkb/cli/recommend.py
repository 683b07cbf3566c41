"""`dmkb recommend`: rank workflows for a dataset, try the best, and lay out both."""

from __future__ import annotations

import sys
from argparse import ArgumentParser, Namespace
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from functools import cache
from typing import TYPE_CHECKING

from dmkb.cli.options import (
    add_allow_option,
    add_class_options,
    add_reading_options,
    add_selection_options,
    keywords,
)
from dmkb.cli.output import labelled_table, note, paragraph, progress_bar, report
from dmkb.knowledge_graph import KnowledgeGraph
from dmkb.values.words import duration, score

if TYPE_CHECKING:
    from dmkb.values.advice import Advice, PatternEvidence, Precedent, Recommendation, Trial

# Trying that is expected to take more processor seconds than this is announced.
_LONG_TRIAL = 120


def configure_recommend(parser: ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="a dataset's file, or a stored dataset's name")
    which = parser.add_argument_group("which workflows")
    add = which.add_argument
    add("--top", metavar="K", type=int, default=5, help="how many to list (default: 5)")
    add(
        "--space",
        metavar="NAME|FILE",
        help="rank this space, run or not, or `planned` for all that the ontology allows "
        "(default: all with experiments, and your learners)",
    )
    add_class_options(which)
    trying = parser.add_argument_group("trying them")
    add = trying.add_argument
    add("--run", action="store_true", help="cross-validate K, and name the winner")
    add("--tries", metavar="N", type=int, help="cross-validate N workflows instead")
    add("--seconds", metavar="S", type=float, help="cross-validate for this long on the clock")
    add("--jobs", metavar="N", type=int, help="worker processes (default: one a core)")
    add_allow_option(trying)
    add_selection_options(parser, spaces=False)
    add_reading_options(parser)


def run_recommend(args: Namespace) -> None:
    with KnowledgeGraph(args.store) as graph, ExitStack() as stack:
        # The bar opens when trying starts, below the ranking.
        bar = cache(lambda: stack.enter_context(progress_bar("Trying workflows")))
        advice = graph.recommend(
            args.file,
            progress=lambda done, total: bar()(done, total),
            on_ranked=lambda advice: _before_trying(args, advice),
            **keywords(args),
        )
    report(args, advice, trial_text(advice) or advice_text(advice))


def _before_trying(args: Namespace, advice: Advice) -> None:
    """Give the user the ranking to read while the workflows run."""
    if not args.json:
        report(args, None, f"{advice_text(advice)}\n")
        sys.stdout.flush()
    expected = sum(each.seconds or 0 for each in advice.recommendations[: args.tries])
    if args.seconds is None and expected > _LONG_TRIAL:
        note(
            f"Trying them will take about {duration(expected)} of CPU time. "
            "--seconds sets a budget, and --max-rows takes a sample."
        )


# The JSON and the graph have the evidence for every place.
_EXPLAINED = _SIMILAR_DATASETS = 5


def advice_text(advice: Advice) -> str:
    """Give the ranking, and the evidence for its first places."""
    explained = advice.recommendations[:_EXPLAINED]
    opening = f"{advice.name}: {advice.summary}" if advice.summary else advice.name
    sections = [
        "\n".join(paragraph(line.strip()) for line in opening.splitlines()),
        *map(paragraph, (advice.basis, *advice.notes)),
        _ranking(advice),
        *_reasons(explained),
        *_similar_datasets(explained),
        *_patterns(explained),
    ]
    return "\n\n".join(sections)


def trial_text(advice: Advice) -> str:
    """Say how trying the workflows went."""
    return "\n\n".join(_trial(advice.trial, advice.metric)) if advice.trial else ""


def _ranking(advice: Advice) -> str:
    entries = advice.recommendations
    columns = {
        "#": [str(each.rank) for each in entries],
        advice.metric: [score(each.predicted) for each in entries],
        "80% interval": [f"{score(each.low)} to {score(each.high)}" for each in entries],
        "measured": [score(each.measured) for each in entries],
        "CPU time": [duration(each.seconds) for each in entries],
    }
    labels = [each.label + (" (never run)" if each.never_run else "") for each in entries]
    ranking = labelled_table({name: cells for name, cells in columns.items() if any(cells)}, labels)
    opening = f"The {advice.metric} to expect. Each is the best complement to those above it."
    return f"{paragraph(opening)}\n\n{ranking}"


def _reasons(entries: Sequence[Recommendation]) -> Iterator[str]:
    lines = []
    for entry in entries:
        for at, step in enumerate(entry.steps or ()):
            name = step.operator.rpartition(".")[2]
            lines.append(paragraph(f"{name}: {step.reason}", " " * 4 if at else f"#{entry.rank}  "))
    if lines:
        yield "Why each step is there:"
        yield "\n".join(lines)


def _similar_datasets(entries: Sequence[Recommendation]) -> Iterator[str]:
    cited = [{each.dataset: each for each in entry.similar_datasets} for entry in entries]
    datasets = {iri: each for own in cited for iri, each in own.items()}.values()
    shown = sorted(datasets, key=lambda each: -each.similarity)[:_SIMILAR_DATASETS]
    if not shown:
        return
    columns = {
        f"#{entry.rank}": [_result(own.get(each.dataset)) for each in shown]
        for entry, own in zip(entries, cited, strict=True)
    }
    columns["best of all"] = [f"{score(each.best)} of {each.among:,}" for each in shown]
    stand_ins = (
        f"#{entry.rank} has no such results, and shows those of {entry.stand_in}."
        for entry in entries
        if entry.stand_in
    )
    yield "\n".join(map(paragraph, ["How they did on the most similar datasets:", *stand_ins]))
    yield labelled_table(columns, [each.name for each in shown], "dataset")


def _result(precedent: Precedent | None) -> str:
    return "" if precedent is None else score(precedent.score) or "failed"


def _patterns(entries: Sequence[Recommendation]) -> Iterator[str]:
    ranks: dict[PatternEvidence, list[str]] = defaultdict(list)
    for entry in entries:
        for pattern in entry.patterns:
            ranks[pattern].append(f"#{entry.rank}")
    if not ranks:
        return
    patterns = sorted(ranks, key=lambda each: -each.effect)
    width = max(len(" ".join(each)) for each in ranks.values())
    columns = {
        "gain": [f"{each.effect:+.3f}" for each in patterns],
        "95% interval": [f"{each.low:+.3f} to {each.high:+.3f}" for each in patterns],
        "counts".ljust(8 + width): [
            f"{'for' if each.effect > 0 else 'against':<7} {' '.join(ranks[each]):<{width}}"
            for each in patterns
        ],
    }
    yield "What their parts gain on datasets like this one, with the rest held equal:"
    yield labelled_table(columns, [each.name for each in patterns], "part")


def _trial(trial: Trial, metric: str) -> Iterator[str]:
    attempts = trial.attempts
    columns = {
        "try": [str(number) for number in range(1, len(attempts) + 1)],
        metric: [score(each.score) or "failed" for each in attempts],
        "CPU time": [duration(each.seconds) for each in attempts],
    }
    labels = [each.label + (f": {each.failure}" if each.failure else "") for each in attempts]
    yield paragraph(f"{trial.validation} The tries, in order:")
    yield labelled_table(columns, labels)
    yield "\n".join([paragraph(trial.label, "Winner: "), *map(paragraph, trial.verdict())])
    yield trial.code.rstrip()
