"""Estimators that misbehave, in a module that worker processes can import."""

import os
import re
import signal
import time
from pathlib import Path
from subprocess import Popen  # noqa: F401  (A re-export, which no workflow may reach.)
from typing import ClassVar

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.svm import SVC
from threadpoolctl import threadpool_info


class _Constant(ClassifierMixin, BaseEstimator):
    def fit(self, X, y):
        self.misbehave()
        self.classes_ = np.unique(y)
        return self

    def predict(self, X):
        return np.full(len(X), self.classes_[0])


class Stuck(_Constant):
    def misbehave(self):
        if marker := os.environ.get("AWKWARD_MARKER"):
            Path(marker).symlink_to(str(os.getpid()))
        re.fullmatch("(a+)+b", "a" * 99)  # Compiled code that never lets go of the GIL.


class Sleeping(_Constant):
    def misbehave(self):
        time.sleep(600)


class Hungry(_Constant):
    def misbehave(self):
        hoard = np.ones(25_000_000)
        time.sleep(2)
        del hoard


class Leaky(_Constant):
    kept: ClassVar = []

    def misbehave(self):
        self.kept.append(np.ones(8_000_000))
        time.sleep(0.5)


class Crashing(_Constant):
    def misbehave(self):
        os.kill(os.getpid(), signal.SIGKILL)


class Chatty(_Constant):
    def misbehave(self):
        os.write(1, b"not a reply\n")


class ThreadCounter(_Constant):
    def misbehave(self):
        raise RuntimeError(max(library["num_threads"] for library in threadpool_info()))


class Open(_Constant):
    """Takes any keyword, as LightGBM and XGBoost do."""

    def __init__(self, train_dir=None, **options):
        self.train_dir, self.options = train_dir, options

    def get_params(self, deep=True):
        return {"train_dir": self.train_dir, **self.options}


class Pairwise(ClassifierMixin, BaseEstimator):
    """Scores pairs of classes, and has no parameter that says so."""

    def fit(self, X, y):
        self._machine = SVC(decision_function_shape="ovo").fit(X, y)
        return self

    def predict(self, X):
        return self._machine.predict(X)

    def decision_function(self, X):
        return self._machine.decision_function(X)


class Spy(TransformerMixin, BaseEstimator):
    """Notes the first feature of the rows that it is fitted on."""

    fitted_on: ClassVar[list] = []

    def fit(self, X, y=None):
        self.fitted_on.append(set(X[:, 0]))
        return self

    def transform(self, X):
        return X


class InPlace(TransformerMixin, BaseEstimator):
    def fit(self, X, y=None):
        return self

    def transform(self, X):
        X[:] = 0
        return X
