"""`dmkb evaluate`: how well meta-mining predicts on studies that were held out."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING, Any

from dmkb.cli.mine import add_mining_options, draw_if_asked, rules_text
from dmkb.cli.options import add_selection_options, for_reading, keywords
from dmkb.cli.output import paragraph, progress_bar, report, table
from dmkb.values.selection import task_of_metrics
from dmkb.values.words import counted

if TYPE_CHECKING:
    import pandas as pd

    from dmkb.mining.evaluation.best_or_rest import LabelEvaluation
    from dmkb.mining.evaluation.ranking import FirstChoice, RankingEvaluation

_DEFAULTS = {"linear_svm": "linear SVM on all features", "random_forest": "default random forest"}


def configure_ranking(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--complete-only",
        action="store_true",
        help="only the datasets on which every selected workflow has a score",
    )
    add("--folds", metavar="N", type=int, default=10, help="of whole studies (default: 10)")
    add("--seed", metavar="N", type=int, default=0, help="of the folds (default: 0)")
    add_selection_options(parser)


def run_ranking(args: Namespace) -> None:
    with for_reading(args) as graph, progress_bar("Evaluating") as progress:
        found = graph.evaluate_ranking(progress=progress, **keywords(args))
    report(args, found, _ranking_text(found))


def _ranking_text(found: RankingEvaluation) -> str:
    task = task_of_metrics([found.metric])
    datasets = f"{found.datasets:,} {task.name + ' ' if task else ''}datasets"
    opening = (
        f"Regret at k: by how much the best of the first k misses the best {found.metric} of all. "
        f"{datasets} and {found.workflows:,} workflows, in {found.folds} folds "
        f"of {found.studies:,} whole studies. Brackets hold 95% intervals over studies."
    )
    if found.regret_unit != found.metric:
        opening += f" Regrets, scores and leads are in {found.regret_unit}."
    places = list(found.regret["dmkb"])
    cells = {
        (method, str(k)): f"{regret:.4f} [{low:.4f}, {high:.4f}]"
        for method, k, regret, low, high in found.curves.itertuples(index=False)
    }
    rows = [[name.replace("_", " "), *(cells[name, k] for k in places)] for name in found.regret]
    closing = [
        f"Regret saved against the portfolio, over these k: {found.gain:.1%}",
        f"Scores of the first five inside their 80% intervals: {found.coverage:.1%}",
        f"Folds whose training part supported tailoring: {found.tailored_folds} of {found.folds}",
    ]
    sections = [paragraph(opening), table(["method", *(f"k = {k}" for k in places)], rows)]
    return "\n\n".join([*sections, "\n".join(closing), *map(_first_choice, found.first_choices)])


def _first_choice(choice: FirstChoice) -> str:
    rows = [["first recommendation", choice.score, None]] + [
        [_DEFAULTS.get(name, f"default {name}"), score, f"{choice.leads[name]:+.4f}"]
        for name, score in choice.defaults.items()
    ]
    spaces = " and ".join(choice.spaces) or "no whole space"
    opening = (
        f"On the {choice.datasets:,} datasets that ran {spaces}, and have a score for each "
        f"default, it saves {choice.gain:.1%}."
    )
    return f"{paragraph(opening)}\n{table(['choice', 'mean score', 'lead over it'], rows)}"


def configure_accuracy(parser: ArgumentParser) -> None:
    add_selection_options(parser)


def run_accuracy(args: Namespace) -> None:
    with for_reading(args) as graph, progress_bar("Evaluating") as progress:
        found = graph.evaluate_accuracy(progress=progress, **keywords(args))
    errors = found.errors
    groups = list(errors["measures"].unique())
    rows = [
        [
            own["label"].iloc[0],
            int(own["datasets"].iloc[0]),
            *(f"{rmse:.3f}" for rmse in own["rmse"]),
            "[{low:.3f}, {high:.3f}]".format_map(own.iloc[-1].to_dict()),
        ]
        for _, own in errors.groupby("workflow", sort=False)
    ]
    opening = (
        f"For {found.task}: the RMSE of the {found.metric} that support vector regression predicts "
        "from each set of measures, leaving out one study at a time, beside predicting the mean. "
        "The 95% interval is the last set's; --json has them all."
    )
    header = ["workflow", "n", *groups, "interval"]
    report(args, found, f"{paragraph(opening)}\n\n{table(header, rows)}")


_SCENARIOS = (
    "The default rule predicts each workflow's commoner label. In A, a learner knows datasets by "
    "their measures and workflows by name only. In B, it knows the workflows' patterns too. A new "
    "workflow or algorithm has no experiment in training. The gain is over the default rule. "
    "McNemar's p takes experiments for independent, which flatters; the intervals do not."
)


def configure_labels(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--folds",
        type=int,
        metavar="N",
        help="folds of whole studies (default: one a study, or 10 if there are over 60)",
    )
    add_mining_options(parser)


def run_labels(args: Namespace) -> None:
    with for_reading(args) as graph, progress_bar("Evaluating") as progress:
        found = graph.evaluate_labels(progress=progress, **keywords(args, "picture"))
    sections = [
        paragraph(_opening(found)),
        _errors(found.errors),
        paragraph(_SCENARIOS),
        *_ontology_gains(found.errors),
        "The meta-decision tree from all the experiments, as rules:",
        rules_text(found.tree),
    ]
    report(args, found, "\n\n".join(sections))
    draw_if_asked(args, found.tree)


def _opening(found: LabelEvaluation) -> str:
    return (
        f"{counted(found.experiments, 'experiment')} of {found.workflows:,} workflows on "
        f"{found.datasets:,} {found.task} datasets, of which {found.share_best:.0%} are `best` by "
        f"{found.metric}. Errors in %, with {found.studies:,} studies held out in "
        f"{found.folds:,} folds, and 95% intervals by bootstrap over studies:"
    )


def _errors(errors: pd.DataFrame) -> str:
    first = errors.drop_duplicates(["scenario", "learner"]).to_dict("records")
    rows = [
        [row["scenario"], row["learner"], _percent(row, "error")]
        + ([_percent(row, "gain", "+"), f"{row['p_value']:.2g}"] if at else ["", ""])
        for at, row in enumerate(first)
    ]
    return table(["scenario", "learner", "error", "gain", "p"], rows)


def _ontology_gains(errors: pd.DataFrame) -> list[str]:
    rows = [
        [
            row["scenario"],
            row["learner"],
            f"{100 * (row['error'] + row['ontology_gain']):.1f}",
            f"{100 * row['error']:.1f}",
            _percent(row, "ontology_gain", "+"),
        ]
        for row in errors[errors["descriptors"] == "ontology"].to_dict("records")
    ]
    header = ["scenario", "learner", "operators only", "with the ontology", "gain"]
    return ["What the ontology adds:", table(header, rows)] if rows else []


def _percent(row: dict[Any, Any], name: str, sign: str = "") -> str:
    value, low, high = (f"{100 * row[name + end]:{sign}.1f}" for end in ("", "_low", "_high"))
    return f"{value} [{low}, {high}]"
