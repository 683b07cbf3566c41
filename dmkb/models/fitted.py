"""The model that `fit` makes: an ensemble behind a fitted reader."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from dmkb.ensembles.ensemble import Ensemble
from dmkb.loaders.tables.reader import Reader, Rows
from dmkb.models.labels import label_order
from dmkb.models.rows import new_rows
from dmkb.models.unknown import averaged
from dmkb.values.arrays import Floats
from dmkb.values.errors import DmkbError


@dataclass(eq=False, repr=False)
class FittedModel:
    """Predicts rows as you have them: a file's path, a DataFrame, an array or a list.

    Attributes:
        description: The dataset, the metric, the estimate and the members, as JSON values.
    """

    ensemble: Ensemble
    reader: Reader
    # As the table spelt them, and as the user's own values. A regression has none.
    class_names: tuple[str, ...]
    labels: NDArray[Any] | None
    description: Mapping[str, Any]
    # For each feature, a low and a high value among the usual ones.
    ranges: Floats

    @property
    def classes_(self) -> NDArray[Any]:
        """The labels, sorted, as the columns of `predict_proba` are."""
        if self.labels is None:
            raise AttributeError("A regression model has no classes_.")
        return self.labels[label_order(self.labels)]

    @property
    def estimators(self) -> list[list[Any]]:
        """For each member, its fitted scikit-learn estimators. Their classes count from 0."""
        return [[it.estimator for it in member.models] for member in self.ensemble.members]

    def predict(self, X: Any) -> NDArray[Any]:
        """Return the label that is best by the fit's metric, or the number, for each row of `X`."""
        values = self.ensemble.blend.predictions(self.output(self._read(X))).values
        return values if self.labels is None else self.labels[values]

    def predict_proba(self, X: Any) -> Floats:
        """Return the calibrated probability of each class in `classes_`, for each row of `X`."""
        if self.labels is None:
            raise DmkbError("A regression model gives no probabilities. Use predict_interval.")
        return self.output(self._read(X))[:, label_order(self.labels)]

    def predict_interval(self, X: Any) -> Floats:
        """Return the low and the high end of a 90% interval, for each row of `X`."""
        if self.ensemble.intervals is None:
            raise DmkbError("A model of classes gives no intervals. Use predict_proba.")
        return self.ensemble.intervals.around(self.output(self._read(X)))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to the file at `path`, for `dmkb.load_model` and `dmkb predict`."""
        from dmkb.models.files import write_model  # skops is slow to import.

        write_model(self, Path(path))

    def output(self, rows: Rows) -> Floats:
        def predict(features: Floats) -> Floats:
            return self.ensemble.output(self.reader.table_of(features))

        return averaged(predict, rows, self.reader.counts)

    def answers(self, rows: Rows) -> pd.DataFrame:
        """Return the columns that `dmkb predict` writes."""
        output = self.output(rows)
        if (intervals := self.ensemble.intervals) is not None:
            low, high = intervals.around(output).T
            return pd.DataFrame({"prediction": output, "low": low, "high": high})
        answers = pd.DataFrame(output, columns=[f"probability_{it}" for it in self.class_names])
        codes = self.ensemble.blend.predictions(output).values
        answers.insert(0, "prediction", np.array(self.class_names, dtype=object)[codes])
        return answers

    def _read(self, X: Any) -> Rows:
        return self.reader.read_checked(new_rows(self.reader, X))

    def __repr__(self) -> str:
        members = ", ".join(
            f"{it['weight']:.0%} {it['label']}" for it in self.description["members"]
        )
        return f"<A model of {self.description['target']!r}: {members}>"
