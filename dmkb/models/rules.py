"""A model of one tree or one linear function, written out for a person to read."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from copy import deepcopy
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline
from sklearn.tree import BaseDecisionTree, export_text

from dmkb.ensembles.ensemble import Ensemble
from dmkb.models.fitted import FittedModel

_MOST_LEAVES, _MOST_TERMS, _MOST_CLASSES = 40, 15, 6


def rules_of(model: FittedModel) -> str | None:
    """Return None for a model of another kind, or of several estimators."""
    if [*map(len, model.estimators)] != [1]:
        return None
    estimator = model.estimators[0][0]
    steps = (
        [step for _, step in estimator.steps] if isinstance(estimator, Pipeline) else [estimator]
    )
    *preparation, learner = steps
    # Not every transformer can name its outputs.
    with suppress(AttributeError, ValueError):
        names = list(model.reader.feature_names)
        for step in preparation:
            names = list(step.get_feature_names_out(names))
        made = ", then ".join(type(step).__name__ for step in preparation)
        of = f", on the features after {made}" if preparation else ""
        if isinstance(learner, BaseDecisionTree) and learner.get_n_leaves() <= _MOST_LEAVES:
            classes = list(model.class_names) or None
            tree = export_text(
                _deciding(learner, model.ensemble),
                feature_names=names,
                class_names=classes,
                max_depth=_MOST_LEAVES,
                decimals=3,
            )
            return f"Its tree{of}:\n{tree.rstrip()}"
        return f"Its largest weights{of}:\n{_weights(learner.coef_, names, model.class_names)}"
    return None


def _deciding(tree: Any, ensemble: Ensemble) -> Any:
    """Give each leaf the class that the model predicts there, by its calibration and threshold."""
    scaling, decision = ensemble.members[0].scaling, ensemble.blend.decision
    if scaling is None or decision is None:
        return tree
    tree = deepcopy(tree)
    shares = tree.tree_.value[:, 0]
    shares[:] = ensemble.blend.output([scaling.apply(shares)]) * decision
    return tree


def _weights(coefficients: Any, names: Sequence[str], classes: Sequence[str]) -> str:
    rows = np.atleast_2d(coefficients)[:_MOST_CLASSES]
    heads = [f"for {it}"[:11] for it in (classes[1:] if len(rows) == 1 else classes)] or ["weight"]
    lines = ["".join(f"{head:>12}" for head in heads[: len(rows)])]
    for at in np.argsort(-np.abs(rows).max(axis=0), kind="stable")[:_MOST_TERMS]:
        if rows[:, at].any():
            lines.append("".join(f"{it:>+12.4g}" for it in rows[:, at]) + f"  {names[at]}")
    return "\n".join(lines)
