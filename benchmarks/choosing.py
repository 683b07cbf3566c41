"""Replay the choice of experiments on a store in which everything ran, such as TensorOboe's.

    python benchmarks/choosing.py STORE [--share 0.1]

The studies of four folds start without results, and get a share of theirs in ten rounds. Advice
lists the workflows that ran, as `recommend` does, and is judged on the fifth fold against the best
of all. Regret is averaged over k = 1, 3 and 5, and over three splits into folds.
Brackets hold paired 95% intervals over studies.
"""

import argparse
from dataclasses import replace
from itertools import chain

import numpy as np
from ablation import SEEDS, read_cases
from threadpoolctl import threadpool_limits

from dmkb.mining.recommender.acquisition import Acquisition
from dmkb.mining.recommender.meta_model import MetaModel
from dmkb.mining.recommender.regret import PLACES, mean_regret
from dmkb.mining.resampling import ratio_over_studies, study_folds

ROUNDS = 10


def everything(cases, share, random):
    return cases.known


def random_experiments(cases, share, random):
    return random.random(cases.scores.shape) < share


def random_workflows(cases, share, random):
    count = cases.scores.shape[1]
    return cases.known & (random.permutation(count) < share * count)


def chosen(cases, share, random):
    seen = np.zeros(cases.scores.shape, dtype=bool)
    for done in range(1, ROUNDS + 1):
        merits, seconds = np.where(seen, cases.scores, np.nan), np.ones(seen.shape)
        choice = Acquisition(merits, cases.descriptions, seconds, ~seen, random)
        left = int(seen.size * share * done / ROUNDS) - seen.sum()
        for cell in chain(choice.for_new_datasets(), choice.for_advice()):
            left -= not seen[cell]
            seen[cell] = True
            if not left:
                break
    return seen


def regrets(cases, choose, share):
    found = np.empty((len(SEEDS), len(cases.scores)))
    for seed in SEEDS:
        random = np.random.default_rng(seed)
        for fold in study_folds(cases.studies, 5, seed):
            past = cases.rows(~fold)
            seen = choose(past, share, random)
            past = replace(
                past, scores=np.where(seen, past.scores, np.nan), failed=past.failed & seen
            )
            model = MetaModel.fit(past.rows(seen.any(axis=1)))
            predictions = model.predict(cases.characteristics[fold], cases.outlines[fold])
            for row, prediction in zip(np.flatnonzero(fold), predictions, strict=True):
                order = prediction.scenarios.order(seen.any(axis=0), max(PLACES))
                found[seed, row] = mean_regret(cases.scores[row], order)
    return found.mean(axis=0)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("store")
    parser.add_argument("--share", type=float, default=0.1, help="of the experiments")
    args = parser.parse_args()
    cases = read_cases(args.store, complete_only=True)
    ours = regrets(cases, chosen, args.share)
    print(f"{'chosen':<20}{ours.mean():.4f}", flush=True)
    for other in (everything, random_experiments, random_workflows):
        theirs = regrets(cases, other, args.share)
        excess = ratio_over_studies(ours - theirs, theirs, cases.studies)
        print(f"{other.__name__:<20}{theirs.mean():.4f}  chosen has {excess:+.1%}", flush=True)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
