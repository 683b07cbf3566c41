"""What comes of one fold, and the scores of a workflow on all its folds."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dmkb.validation.metrics import HeldOut, Predictions
from dmkb.values.arrays import Floats, Integers
from dmkb.values.experiment import Experiment, Protocol
from dmkb.values.operator import revision_of
from dmkb.values.task import CLASSIFICATION, REGRESSION, Task
from dmkb.values.version import software_versions
from dmkb.values.workflow import Workflow
from dmkb.workflows.building import Builder

# In place of a fold's number: learn from every row, and hold out none.
ALL_ROWS = -2
# The failure of a fold that passed its limit of memory.
PAST_MEMORY = "It needs too much memory for so many rows."


@dataclass(frozen=True, eq=False)
class FoldPrediction:
    """What a fitted workflow says of a fold's held-out rows."""

    values: NDArray[Any]
    # The classes among the training rows, which may lack a rare one. Regression has none.
    classes: Integers | None = None
    # From `predict_proba` or else `decision_function`: a column a class, or one for two classes.
    scores: Floats | None = None
    are_probabilities: bool = False


@dataclass(frozen=True, eq=False)
class FoldResult:
    fold: int
    # Processor time, counting in full the steps that another workflow had already fitted.
    seconds: float
    prediction: FoldPrediction | None = None
    failure: str | None = None
    # The rest is for a fit that keeps its models: the pickle of the `FittedWorkflow`, which never
    # leaves memory, the number of estimators in it, and the seconds on the clock that all took.
    model: bytes | None = None
    parts: int = 0
    elapsed: float = 0.0
    # Whether its learner was stopped for want of time.
    is_cut: bool = False


@dataclass(frozen=True, eq=False)
class Outcome:
    """An experiment, with what its held-out rows were given, unless it failed."""

    workflow: Workflow
    experiment: Experiment
    predictions: Predictions | None = None


def outcome(
    dataset: str,
    protocol: Protocol,
    workflow: Workflow,
    builder: Builder,
    held: HeldOut,
    results: Sequence[FoldResult],
    failure: str | None,
) -> Outcome:
    """Make the experiment of a workflow's folds, which are in their order."""
    experiment = Experiment(
        dataset,
        workflow.iri,
        protocol,
        seconds=float(f"{sum(result.seconds for result in results):.3g}"),
        failure=failure,
        software=software_versions(),
        revision=revision_of(workflow, builder.operators),
    )
    if failure:
        return Outcome(workflow, experiment)
    predictions = joined([it.prediction for it in results if it.prediction], held)
    task = CLASSIFICATION if len(held.class_sizes) else REGRESSION
    return Outcome(workflow, scored(experiment, task, held, predictions), predictions)


def joined(parts: Sequence[FoldPrediction], held: HeldOut) -> Predictions:
    """Put the folds' predictions in the order of the rows."""
    back = np.argsort(np.argsort(held.folds, kind="stable"))
    values = np.concatenate([part.values for part in parts])[back]
    if (scores := class_scores(parts, len(held.class_sizes))) is None:
        return Predictions(values)
    return Predictions(values, scores[back], all(part.are_probabilities for part in parts))


def scored(blank: Experiment, task: Task, held: HeldOut, predictions: Predictions) -> Experiment:
    """Fill in an experiment with each of the task's metrics that its predictions have."""
    weights = np.vstack([np.ones(len(held.labels)), held.by_fold])
    scores, fold_scores = {}, {}
    for metric in task.metrics:
        overall, *by_fold = held.scores(metric, predictions, weights).tolist()
        if np.isfinite(overall):
            scores[metric.name] = overall
        if np.isfinite(by_fold).all():
            fold_scores[metric.name] = tuple(float(f"{score:.6g}") for score in by_fold)
    correct = np.packbits(predictions.values == held.labels).tobytes()
    return replace(
        blank,
        scores=scores,
        fold_scores=fold_scores,
        correct_rows=correct if task == CLASSIFICATION else None,
    )


def class_scores(parts: Sequence[FoldPrediction], class_count: int) -> Floats | None:
    """Stack the folds' scores with a column for every class, if all folds have such scores."""
    stacked = []
    for part in parts:
        if part.scores is None or part.classes is None:
            return None
        scores = np.asarray(part.scores, dtype=np.float64)
        if scores.ndim == 1:
            scores = np.column_stack([-scores, scores])
        if scores.shape != (len(part.values), len(part.classes)) or np.isnan(scores).any():
            return None
        unseen = 0.0 if part.are_probabilities else -np.inf
        stacked.append(np.full((len(scores), class_count), unseen))
        stacked[-1][:, part.classes] = scores
    return np.concatenate(stacked)


def past_limit(time_limit: float) -> str:
    """Word the failure of a workflow that took too long."""
    return f"Passed the time limit of {time_limit:.15g} s"


def limit_passed(failure: str) -> float | None:
    """Undo `past_limit`. None for a failure of another kind."""
    match = re.fullmatch(r"Passed the time limit of ([\d.e+-]+) s", failure)
    return float(match[1]) if match else None
