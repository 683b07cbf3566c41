"""Makes the model of a race's finished workflows, and says what it is worth."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import asdict, replace

import numpy as np
import pandas as pd

from dmkb.ensembles.calibration import Intervals, decision_weights
from dmkb.ensembles.ensemble import Ensemble
from dmkb.ensembles.importance import importances
from dmkb.ensembles.race import Race, Run
from dmkb.ensembles.selection import Blend, cross_fitted
from dmkb.models.fitted import FittedModel
from dmkb.models.rules import rules_of
from dmkb.services.fitting.report import Fit, Try
from dmkb.services.fitting.search import Search
from dmkb.services.fitting.training_data import LabelledRows, TrainingData
from dmkb.validation.estimates import outlook
from dmkb.validation.metrics import HeldOut, Predictions
from dmkb.validation.wording import new_rows_in_words, split_in_words
from dmkb.values.arrays import Flags, Floats
from dmkb.values.errors import DmkbError
from dmkb.values.table import Split, Table
from dmkb.values.task import Metric

# The interval is one of several things that must be ready on time.
_RESAMPLES = 200
_RANGE_ROWS = 200
# Stands for the classes of a test file that no training row has.
_OTHER_CLASS = "(another)"


class Conclusion:
    def __init__(self, race: Race, search: Search, metric: Metric, is_single: bool) -> None:
        self._race, self._search, self._metric = race, search, metric
        runs = [run for run in search.admitted_runs() if run.output is not None]
        if not runs:
            first = race.runs[0]
            raise DmkbError(
                f"Every workflow that was tried failed. {first.workflow.label}: {first.failure}"
            )
        outputs = [run.output for run in runs if run.output is not None]
        split, held = race.table.split, race.held
        groups = split.only(race.folds.held).groups
        # A regression gains nothing measurable by a prior, even on a small table.
        prior = search.prior(runs) if len(held.class_sizes) else None
        blend = Blend.fit(outputs, held.labels, metric, is_single, prior)
        order = np.argsort(-blend.weights, kind="stable")[: np.count_nonzero(blend.weights)]
        self._members = [runs[at] for at in order]
        self._blend = replace(blend, weights=blend.weights[order])
        self.weights = {runs[at].workflow: float(blend.weights[at]) for at in order}
        self._held = held
        self._predictions = cross_fitted(outputs, held, groups, metric, is_single, prior)
        is_forward = split.times is not None
        self.outlook = outlook(held, metric, [self._predictions], groups, is_forward, _RESAMPLES)
        self.validation = split_in_words(race.table, race.folds)
        self._new_rows, self._class_names = new_rows_in_words(split), race.table.class_names

    def model(self, data: TrainingData) -> FittedModel:
        """Put the members together. With a test file, the estimate becomes the score on that."""
        held, table = self._held, self._race.table
        values = self._predictions.values
        intervals = None if table.class_names else Intervals.fit(values, held.labels)
        ensemble = Ensemble([run.member() for run in self._members], self._blend, intervals)
        model = FittedModel(
            ensemble, data.reader, table.class_names, data.labels, {}, _ranges(table)
        )
        if data.test:
            self._test(model, data.test)
        model.description = {
            "dataset": data.given.entry.name,
            "target": data.reader.target,
            "task": table.task.name,
            "metric": self._metric.name,
            "validation": self.validation,
            "estimate": vars(self.outlook.estimate),
            "baseline": self.outlook.baseline,
            "members": [
                {"workflow": it.iri, "label": it.label, "weight": weight, "steps": asdict(it.body)}
                for it, weight in self.weights.items()
            ],
        }
        return model

    def report(self, data: TrainingData, model: FittedModel, deadline: float) -> Fit:
        race, held, predictions = self._race, self._held, self._predictions
        tries = {run: self._line(run) for run in race.runs}
        admitted = [tries[run] for run in self._search.admitted_runs()]
        others = (it for it in tries.values() if it not in admitted and it.score is not None)
        sign = self._metric.sign
        scores = predictions.class_scores
        return Fit(
            name=data.given.entry.name,
            summary=str(data.given.reading),
            task=race.table.task.name,
            metric=self._metric.name,
            validation=self.validation,
            new_rows=self._new_rows,
            estimate=self.outlook.estimate,
            baseline=self.outlook.baseline,
            beats_baseline=self.outlook.beats_baseline,
            members=tuple(tries[run] for run in self._members),
            leaderboard=tuple(
                sorted(admitted, key=lambda it: np.inf if it.score is None else -sign * it.score)
            ),
            ruled_out=next(others, None),
            importances=importances(self._by_fold(), race.table, deadline),
            rules=rules_of(model),
            recalls=held.recalls_by_name(predictions, self._class_names),
            leaks=(),
            notes=(),
            seconds=0.0,
            output=None,
            _identifier_notes=data.given.reading.identifier_notes,
            _model=model,
            _held_out=(
                held.labels,
                predictions.values if scores is None else scores,
                predictions.values,
                self._class_names,
            ),
        )

    def _by_fold(self) -> Iterator[tuple[Callable[[Table], Floats], Flags]]:
        """Yield the ensemble of each fold's models, with the rows that they never saw."""
        folds = self._race.folds
        for fold in range(folds.count):
            members = list(filter(None, (run.member_without(fold) for run in self._members)))
            if len(members) == len(self._members):
                yield Ensemble(members, self._blend, None).output, folds.test(fold)

    def _test(self, model: FittedModel, test: LabelledRows) -> None:
        known, sizes = ~np.isnan(test.target), self._held.class_sizes
        found = self._blend.predictions(model.output(test.rows)[known])
        truth = test.target[known].astype(found.values.dtype)
        if found.class_scores is not None and (others := np.sum(truth == len(sizes))):
            self._class_names += (_OTHER_CLASS,)
            found = replace(found, class_scores=np.pad(found.class_scores, ((0, 0), (0, 1))))
            sizes = np.append(sizes, others)
        folds = np.zeros(len(truth), dtype=np.int64)
        self._held, self._predictions = HeldOut(truth, folds, sizes), found
        self.outlook = outlook(
            self._held, self._metric, [self._predictions], None, False, _RESAMPLES
        )
        split = Split(is_test=folds == 0)
        self.validation = split_in_words(replace(self._race.table, split=split), self._race.folds)
        self._new_rows = new_rows_in_words(split)

    def _line(self, run: Run) -> Try:
        held, score = self._race.held, None
        if run.output is not None:
            predictions = Predictions(run.output)
            if len(held.class_sizes):
                decision = decision_weights(run.output, held.labels, self._metric)
                predictions = Blend(np.ones(1), None, decision).predictions(run.output)
            score = held.score(self._metric, predictions)
        return Try(
            workflow=run.workflow.iri,
            label=run.workflow.label,
            score=score,
            seconds=sum(it.seconds for it in run.results.values()),
            weight=self.weights.get(run.workflow, 0.0),
            reason=self._search.entries[run.workflow].reason,
            failure=run.failure or ("The time ran out." if score is None else None),
        )


def _ranges(table: Table) -> Floats:
    """Return each feature's lowest and highest decile, among a few of the rows."""
    features = pd.DataFrame(table.features[:: -(-len(table.labels) // _RANGE_ROWS)])
    return features.quantile([0.1, 0.9]).fillna(0).to_numpy()
