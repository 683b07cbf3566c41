"""By how much does regret rise when one stage of the recommender is taken out?

    python benchmarks/ablation.py STORE [--complete-only]

Regret is averaged over k = 1, 3 and 5, and over three splits of the studies into folds. Brackets
hold paired 95% intervals over studies. All rows but the last always tailor.
"""

import argparse
from contextlib import nullcontext
from dataclasses import replace
from unittest.mock import patch

import numpy as np
from threadpoolctl import threadpool_limits

from dmkb import KnowledgeGraph
from dmkb.graph.records.results import read_meta_dataset, read_results
from dmkb.mining.recommender import completion, meta_model, scenarios
from dmkb.mining.recommender.cases import CaseBase, describe_cases
from dmkb.mining.recommender.datasets import features
from dmkb.mining.recommender.descriptions import describe_workflows
from dmkb.mining.recommender.meta_model import MetaModel
from dmkb.mining.recommender.regret import PLACES, mean_regret
from dmkb.mining.resampling import ratio_over_studies, study_folds
from dmkb.values.selection import Selection

SEEDS = range(3)


def instead(**values):
    return patch.multiple(meta_model, **values)


def even(count):
    return np.full(count, 1 / count)


def without_gaps(*arguments):
    found = features(*arguments)
    return found._replace(gaps=0 * found.gaps)


def unvalidated(cases, trees=200):
    completed = completion.complete(cases.scores, cases.descriptions)
    return meta_model._fit_unvalidated(cases, *completed, trees)


def whole(cases, random):
    return cases


def sparse(cases, random):
    kept = random.random(cases.scores.shape) < 0.2
    return replace(cases, scores=np.where(kept, cases.scores, np.nan))


def shuffled(cases, random):
    return replace(cases, characteristics=random.permutation(cases.characteristics))


def regrets(cases, condition, fit=unvalidated, change=None):
    """Give each dataset's regret while its study is held out."""
    found = np.empty((len(SEEDS), len(cases.scores)))
    with change or nullcontext():
        for seed in SEEDS:
            seen = condition(cases, np.random.default_rng(seed))
            for fold in study_folds(cases.studies, 10 if condition is whole else 5, seed):
                model = fit(seen.rows(~fold & seen.known.any(axis=1)))
                predictions = model.predict(seen.characteristics[fold], seen.outlines[fold])
                for row, prediction in zip(np.flatnonzero(fold), predictions, strict=True):
                    order = prediction.scenarios.order(cases.known[row], max(PLACES))
                    found[seed, row] = mean_regret(cases.scores[row], order)
    return found.mean(axis=0)


# For each condition, the stages that are there for it, and what takes each out.
STAGES = {
    whole: {
        "covering": patch.object(scenarios, "_COMPLEMENTARY_PLACES", 0),
        "the forest": instead(_COMMON_WEIGHT=1),
        "the common weight": instead(_COMMON_WEIGHT=0),
        "the datasets' own weights": patch.object(
            CaseBase, "weights", property(lambda cases: even(len(cases.scores)))
        ),
        "the regression": instead(_SHIFT=0),
        "its relevance of measures": instead(relevance=lambda ranks, *_: even(ranks.shape[1])),
        "its gaps between landmarkers": instead(features=without_gaps),
        "the square root": instead(_LOSS_POWER=1),
    },
    sparse: {
        "interactions in estimates": patch.object(
            completion, "_regress_rows", lambda values, *_: 0 * values
        ),
        "the cap on estimates": instead(_capped=lambda _, values: values),
    },
}


def read_inputs(store, complete_only, metric=None):
    with KnowledgeGraph(store) as graph:
        results = read_results(graph._store, Selection(metric))
        if complete_only:
            results = results.only(results.scores.notna().all(axis="columns"))
        return read_meta_dataset(graph._store, results)


def read_cases(store, complete_only):
    inputs = read_inputs(store, complete_only)
    return describe_cases(inputs, describe_workflows(inputs))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("store")
    parser.add_argument("--complete-only", action="store_true", help="as in `evaluate ranking`")
    args = parser.parse_args()
    cases = read_cases(args.store, args.complete_only)

    def report(condition, stage, kept, removed):
        rise = ratio_over_studies(removed - kept, kept, cases.studies)
        figures = f"{kept.mean():.4f} to {removed.mean():.4f}  {rise:+.1%}"
        print(f"{condition.__name__:<10}{stage:<30}{figures}", flush=True)

    for condition, stages in STAGES.items():
        kept = regrets(cases, condition)
        portfolio = regrets(cases, condition, lambda seen: unvalidated(seen, trees=0))
        report(condition, "all tailoring", kept, portfolio)
        for stage, change in stages.items():
            report(condition, stage, kept, regrets(cases, condition, change=change))
    validated = regrets(cases, shuffled, MetaModel.fit)
    report(shuffled, "validation", validated, regrets(cases, shuffled))


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
