"""LightGBM, XGBoost and CatBoost, given any table as it is, and stopped early on training rows."""

import time
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.dummy import DummyClassifier, DummyRegressor

from dmkb.operators.base import (
    Classifier,
    Operator,
    Regressor,
    check_count,
    check_splitting,
    holdouts,
)
from dmkb.operators.deadline import current_deadline
from dmkb.values.arrays import Floats

_LIBRARIES = ("lightgbm", "xgboost", "catboost")
# The libraries' names for the number of rounds. All three know the first.
_ROUNDS = ("n_estimators", "iterations", "num_boost_round", "num_iterations", "num_trees")
# XGBoost and CatBoost hold values in single precision.
_LARGEST = 1e38
# No deadline cuts these first rounds.
_LEAST_ROUNDS = 5

# Given the rounds that are done, tells whether to end.
_IsCut = Callable[[int], bool]


class _Booster(Operator):
    def __init__(
        self,
        estimator: Any,
        patience: int | None = 50,
        cv: Any = 5,
        n_members: int = 1,
        refit: bool = True,
        random_state: Any = 0,
    ) -> None:
        self.estimator = estimator
        self.patience = patience
        self.cv = cv
        self.n_members = n_members
        self.refit = refit
        self.random_state = random_state

    def _validate_params(self) -> None:
        is_of_task = is_classifier if is_classifier(self) else is_regressor
        if not (_library(self.estimator) and is_of_task(self.estimator)):
            kind = "classifier" if is_classifier(self) else "regressor"
            raise ValueError(
                f"estimator must be a {kind} of LightGBM, XGBoost or CatBoost, "
                f"not {self.estimator!r}."
            )
        if self.patience is not None:
            check_count("patience", self.patience)
        check_splitting(self.cv)
        check_count("n_members", self.n_members)

    def _fit_members(self, values: Floats, target: NDArray[Any]) -> None:
        frame = self._frame(values)
        parts = (
            holdouts(self.cv, target, self.n_members, self.random_state) if self.patience else []
        )
        parts = [part for part in parts if _is_learnable(values[part[0]], target[part[0]])]
        if not parts:
            constant = DummyClassifier() if is_classifier(self) else DummyRegressor()
            model = self.estimator if _is_learnable(values, target) else constant
            self.estimators_ = [_fitted(clone(model), frame, target)]
            return
        self.estimators_, rounds, deadline = [], [], current_deadline()
        for train, held in parts:
            model, stop = clone(self.estimator), (frame.iloc[held], target[held], self.patience)
            began = time.monotonic()
            self.estimators_.append(_fitted(model, frame.iloc[train], target[train], stop))
            # More rows bear more rounds.
            best, growth = _best_rounds(model), min(len(target) / len(train), 2)
            rounds.append(best * growth)
            seconds = time.monotonic() - began
            if len(rounds) < len(parts) and deadline.cuts(seconds):
                return
        seconds *= growth**2 * best / (best + (self.patience or 0))
        if self.refit and not deadline.cuts(seconds):
            last = _with_rounds(self.estimators_[0], round(np.mean(rounds)))
            _fitted(last, frame, target)
            # One that was cut short has fewer rounds than those that were stopped.
            self.estimators_ = self.estimators_ if deadline.has_cut else [last]

    def _outputs(self, method: str, values: Floats) -> Floats:
        """Return the members' mean probabilities or predictions."""
        frame, outputs = self._frame(values), []
        for model in self.estimators_:
            is_catboost = _library(model) == "catboost"
            threads = {"thread_count": model.get_param("thread_count") or -1} if is_catboost else {}
            outputs.append(getattr(model, method)(frame, **threads))
        return np.asarray(np.mean(outputs, axis=0, dtype=np.float64))

    def _frame(self, values: Floats) -> pd.DataFrame:
        """Give the columns plain names, and make an unseen nominal value a missing one."""
        frame = pd.DataFrame(values.clip(-_LARGEST, _LARGEST), copy=False).add_prefix("x")
        for position, seen in self.categories_.items():
            codes = np.where(values[:, position] < len(seen), values[:, position], -1).astype(int)
            levels = pd.RangeIndex(max(len(seen), 1))
            if _library(self.estimator) == "catboost":  # It takes a gap only as one more value.
                codes, levels = codes + 1, pd.RangeIndex(len(seen) + 1)
            frame.isetitem(position, pd.Categorical.from_codes(codes, levels))
        return frame


class BoosterClassifier(Classifier, _Booster):
    """Fit a classifier of LightGBM, XGBoost or CatBoost to any table, and stop it early.

    `estimator` gets nominal columns and gaps as they are, and its own number of rounds is the
    most that it runs. It stops when `patience` rounds bring no gain on the held-out rows of the
    first split of `cv`, a splitter or a number of folds that `random_state` shuffles. A
    `patience` of None holds nothing out and runs every round.

    The first `n_members` splits each stop a model. With `refit`, one model is then fitted to all
    rows for their mean number of rounds. Without it, the members' predictions are averaged.

    >>> from lightgbm import LGBMClassifier
    >>> frame = pd.DataFrame({"eye {colour}": ["blue", "green", None] * 40})
    >>> model = BoosterClassifier(LGBMClassifier(verbose=-1)).fit(frame, ["a", "b", "b"] * 40)
    >>> model.predict(frame[:3]).tolist()
    ['a', 'b', 'b']
    """

    def fit(self, X: Any, y: Any) -> Self:
        """Find the number of rounds, and fit the booster."""
        values, labels, self.classes_ = self._learn_examples(X, y)
        self._fit_members(values, labels)
        return self

    def _probabilities(self, values: Floats) -> Floats:
        probabilities = self._outputs("predict_proba", values)
        return np.asarray(probabilities / probabilities.sum(axis=1, keepdims=True))


class BoosterRegressor(Regressor, _Booster):
    """Fit a regressor of LightGBM, XGBoost or CatBoost to any table, and stop it early.

    `estimator`, `patience`, `cv`, `n_members`, `refit` and `random_state` are as in
    `BoosterClassifier`. The booster sees the target divided by the power of two nearest its
    standard deviation, since XGBoost makes no split whose gain is under a fixed size.
    """

    def fit(self, X: Any, y: Any) -> Self:
        """Find the number of rounds, and fit the booster."""
        values, target = self._learn_numbers(X, y)
        self._unit = 2.0 ** np.round(np.log2(target.std() if np.ptp(target) else 1.0))
        self._fit_members(values, target / self._unit)
        return self

    def _predictions(self, values: Floats) -> Floats:
        return np.asarray(self._outputs("predict", values) * self._unit)


def _library(model: Any) -> str | None:
    packages = (cls.__module__.partition(".")[0] for cls in type(model).__mro__)
    return next((package for package in packages if package in _LIBRARIES), None)


def _is_learnable(values: Floats, target: NDArray[Any]) -> bool:
    """The libraries refuse a constant target, and CatBoost a table of constant features."""
    columns = (np.nan_to_num(it.clip(-_LARGEST, _LARGEST), nan=-2 * _LARGEST) for it in values.T)
    return _varies(target) and any(map(_varies, columns))


def _varies(values: NDArray[Any]) -> bool:
    single = values.astype(np.float32)
    return bool((single != single[0]).any())


def _fitted(model: Any, frame: pd.DataFrame, target: NDArray[Any], stop: Any = None) -> Any:
    """Fit in the library's own words. `stop` has held-out rows, their target, and a patience."""
    deadline = current_deadline()
    fit = {"lightgbm": _fit_lightgbm, "xgboost": _fit_xgboost, "catboost": _fit_catboost}
    if (library := _library(model)) is None:
        return model.fit(frame, target)
    fit[library](model, frame, target, stop, lambda done: done >= _LEAST_ROUNDS and deadline.cuts())
    return model


def _fit_lightgbm(model: Any, frame: pd.DataFrame, target: Any, stop: Any, is_cut: _IsCut) -> None:
    # Only who passes a library's estimator pays for its import.
    from lightgbm.callback import EarlyStopException, early_stopping

    def hurry(state: Any) -> None:
        if is_cut(state.iteration + 1):
            raise EarlyStopException(state.iteration, state.evaluation_result_list)

    options: dict[str, Any] = {"callbacks": [hurry]}
    if stop:
        rows, truth, patience = stop
        stopping = early_stopping(patience, verbose=False)
        options = {"eval_X": rows, "eval_y": truth, "callbacks": [hurry, stopping]}
    model.fit(frame, target, **options)


def _fit_xgboost(model: Any, frame: pd.DataFrame, target: Any, stop: Any, is_cut: _IsCut) -> None:
    from xgboost.callback import TrainingCallback

    class Hurry(TrainingCallback):
        def before_iteration(self, model: Any, epoch: int, evals_log: Any) -> bool:
            return is_cut(epoch)

    own, options = model.callbacks, {"eval_set": [stop[:2]], "verbose": False} if stop else {}
    model.set_params(enable_categorical=True, early_stopping_rounds=stop and stop[2])
    model.callbacks = [*(own or ()), Hurry()]
    model.fit(frame, target, **options)
    model.callbacks = own


def _fit_catboost(model: Any, frame: pd.DataFrame, target: Any, stop: Any, is_cut: _IsCut) -> None:
    options = {"eval_set": stop[:2], "early_stopping_rounds": stop[2]} if stop else {}
    hurry = SimpleNamespace(after_iteration=lambda state: not is_cut(state.iteration))
    nominal = frame.select_dtypes("category").columns.tolist()
    if model.get_param("task_type") != "GPU":  # There it takes no callbacks.
        options["callbacks"] = [hurry]
    model.fit(frame, target, cat_features=nominal, **options)


def _best_rounds(model: Any) -> int:
    match _library(model):
        case "lightgbm":
            return int(model.best_iteration_ or model.n_estimators_)
        case "xgboost":
            return int(model.best_iteration) + 1
    return int(model.tree_count_)


def _with_rounds(stopped: Any, rounds: int) -> Any:
    """Return an unfitted copy of a stopped model that runs so many rounds."""
    model, given = clone(stopped), stopped.get_params()
    names = [name for name in _ROUNDS if name in given] or [_ROUNDS[0]]
    if _library(model) == "catboost" and "eta" not in given:
        # It would choose another rate for another number of rounds.
        model.set_params(learning_rate=stopped.learning_rate_)
    return model.set_params(**dict.fromkeys(names, rounds))
