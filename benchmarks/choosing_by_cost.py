"""Replay the choice of experiments on the starter experiments, whose times are known.

    python benchmarks/choosing_by_cost.py STORE [--splits 100]

The studies of two folds start with a random fifth of the workflows, and get a tenth of the time
that the others took. A portfolio of similar sizes is judged on the third fold, against the best of
all. Regret is averaged over k = 1, 3 and 5. The standard errors are over the splits.
"""

import argparse
from contextlib import closing

import numpy as np
from recommending import Starter
from scipy.stats import sem
from threadpoolctl import threadpool_limits

from dmkb.graph.store.opening import open_store
from dmkb.mining.recommender.acquisition import Acquisition
from dmkb.mining.recommender.completion import ceilings, complete
from dmkb.mining.recommender.regret import PLACES, mean_regret
from dmkb.mining.recommender.scenarios import greedy_cover
from dmkb.mining.resampling import study_folds
from dmkb.services.running.standings import OVERHEAD_SECONDS

START, SHARE, ROUNDS, FOLDS = 0.2, 0.1, 8, 3


class ByChance(Acquisition):
    @property
    def promise(self):
        return self.random.random(self.merits.shape[1])


def grown(cases, start, rule):
    seen, seconds = start.copy(), np.nan_to_num(cases.seconds, nan=1) + OVERHEAD_SECONDS
    budget, spent = SHARE * seconds[cases.known & ~seen].sum(), 0
    for done in range(1, ROUNDS + 1):
        merits, random = np.where(seen, cases.scores, np.nan), np.random.default_rng(done)
        choice = rule(merits, cases.descriptions, seconds, cases.known & ~seen, random)
        for cell in choice.for_advice():
            if spent >= budget * done / ROUNDS:
                break
            spent, seen[cell] = spent + seconds[cell], True
    return seen


def kinds_of(cases):
    """Tell the wide datasets, the long ones and the others apart."""
    rows, features = cases.outlines["rows"], cases.outlines["features"]
    return np.select([features > 2 * rows, rows > 1000], [0, 1], 2)


def regrets(past, seen, new):
    """Do as the meta-model without its tailoring, which is too slow for so many splits."""
    merits = np.where(seen, past.scores, np.nan)
    estimates = np.minimum(complete(merits, past.descriptions)[0], ceilings(merits))
    best = np.nanmax(merits, axis=1, keepdims=True)
    losses, kinds = np.sqrt(best - np.where(seen, merits, estimates)), kinds_of(past)
    for scores, known, kind in zip(new.scores, new.known, kinds_of(new), strict=True):
        weights = np.where(kinds == kind, 1, 0.1)
        order = greedy_cover(losses, weights / weights.sum(), seen.any(axis=0) & known, max(PLACES))
        yield mean_regret(scores, order)


def one_split(cases, seed):
    first, found = np.random.default_rng(seed).random(cases.scores.shape[1]) < START, {}
    for fold in study_folds(cases.studies, FOLDS, seed):
        past = cases.rows(~fold)
        start = past.known & (first | ~(past.known & first).any(axis=1, keepdims=True))
        sides = {
            "the start": start,
            "by chance": grown(past, start, ByChance),
            "chosen": grown(past, start, Acquisition),
            "everything": past.known,
        }
        for name, seen in sides.items():
            found.setdefault(name, []).extend(regrets(past, seen, cases.rows(fold)))
    return {name: np.mean(own) for name, own in found.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("store")
    parser.add_argument("--splits", type=int, default=100)
    args = parser.parse_args()
    with closing(open_store(args.store)) as store, threadpool_limits(1):
        for metric in ("accuracy", "rmse"):
            cases = Starter(store, metric).cases
            splits = [one_split(cases, seed) for seed in range(1000, 1000 + args.splits)]
            start = np.array([it["the start"] for it in splits])
            for name in splits[0]:
                saved = (start - [it[name] for it in splits]) / start.mean()
                print(f"{metric:<10}{name:<12}saves {saved.mean():.1%} ± {sem(saved):.1%}")


if __name__ == "__main__":
    main()
