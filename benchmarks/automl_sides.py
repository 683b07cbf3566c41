"""One side of `automl.py` on the table in this folder. The peers' Python has no dmkb.

Each side imports its libraries, and returns a function that fits. That returns one that predicts,
and what else there is to tell.
"""

import json
import shutil
import sys
import time
import warnings
from pathlib import Path

import pandas as pd


def dmkb_side(job: dict):
    if job["side"] == "dmkb without boosting":
        sys.modules.update(xgboost=None, catboost=None)
    from scheduling import FIXED_LIST

    import dmkb

    is_regression = job["metric"] == "rmse"
    task = "regression" if is_regression else "classification"
    options = {"metric": job["metric"], "seconds": job["seconds"]}
    kind = dmkb.AutoRegressor if is_regression else dmkb.AutoClassifier
    if is_fixed := job["side"] == "dmkb with a fixed list":
        with dmkb.KnowledgeGraph("store") as graph:
            space = [graph.estimator(label) for label in FIXED_LIST[task]]

    if is_planned := job["side"] == "dmkb with plans":
        # Unlike the estimators, `fit` writes its tries into the store.
        shutil.rmtree("planned", ignore_errors=True)
        shutil.copytree("store", "planned")

    def fit(X, y):
        if is_planned:
            with dmkb.KnowledgeGraph("planned") as graph:
                options["leave_out"] = job["leave_out"]
                found = graph.fit(X, y, space="planned", task=task, **options)
        elif is_fixed:
            with dmkb.KnowledgeGraph(shutil.copytree("empty", f"empty-{time.time()}")) as graph:
                found = graph.fit(X, y, space=space, task=task, **options)
        else:
            found = kind(store="store", leave_out=job["leave_out"], **options).fit(X, y).report_
        estimate, model = found.estimate, found.model
        about = {
            "estimate": [estimate.value, estimate.low, estimate.high],
            "validation": found.validation,
            "tries": [[it.label, it.score, it.weight, it.seconds] for it in found.leaderboard],
        }
        return (model.predict if is_regression else probabilities(model)), about

    return fit


def autogluon_side(job: dict):
    import torch  # noqa: F401
    from autogluon.tabular import TabularPredictor

    kind = {"rmse": "regression", "roc_auc": "binary", "log_loss": "multiclass"}[job["metric"]]
    presets = "best_quality" if job["side"] == "AutoGluon best" else None
    shutil.rmtree("autogluon", ignore_errors=True)

    def fit(X, y):
        model = TabularPredictor(y.name, kind, job["metric"], "autogluon", verbosity=0)
        model.fit(X.assign(**{y.name: y}), time_limit=job["seconds"], presets=presets)
        about = {"tries": model.model_names()}
        return (model.predict if kind == "regression" else model.predict_proba), about

    return fit


def flaml_side(job: dict):
    from flaml import AutoML

    task = "regression" if job["metric"] == "rmse" else "classification"

    def fit(X, y):
        model = AutoML(task=task, metric=job["metric"], time_budget=job["seconds"], verbose=0)
        model.fit(X, y, seed=0)
        return (model.predict if task == "regression" else probabilities(model)), {}

    return fit


def catboost_side(job: dict):
    from catboost import CatBoostClassifier, CatBoostRegressor

    is_regression = job["metric"] == "rmse"

    def fit(X, y):
        names = X.select_dtypes(exclude=["number", "bool"]).columns.tolist()

        def prepared(rows):
            return rows.astype(dict.fromkeys(names, str))

        kind = CatBoostRegressor if is_regression else CatBoostClassifier
        model = kind(cat_features=names, verbose=0, allow_writing_files=False).fit(prepared(X), y)
        predict = model.predict if is_regression else probabilities(model)
        return lambda rows: predict(prepared(rows)), {}

    return fit


def probabilities(model):
    return lambda X: pd.DataFrame(model.predict_proba(X), columns=model.classes_)


SIDES = {
    "dmkb": dmkb_side,
    "AutoGluon": autogluon_side,
    "FLAML": flaml_side,
    "CatBoost": catboost_side,
}


def main() -> None:
    warnings.simplefilter("ignore")
    job = json.loads(sys.argv[1])
    fit, train = SIDES[job["side"].split()[0]](job), pd.read_parquet("train.parquet")
    y = train.pop(job["target"])
    started = time.monotonic()
    predict, about = fit(train, y)
    about["seconds"] = time.monotonic() - started
    said = pd.DataFrame(predict(pd.read_parquet("test.parquet")))
    said.rename(columns=str).to_parquet("said.parquet")
    Path("about.json").write_text(json.dumps(about))


if __name__ == "__main__":
    main()
