"""What does the ontology add to operators' names, where whole algorithms were never run?

    python benchmarks/unseen.py STORE [--metric NAME] [--complete-only]

A third of the learners at a time lose all their results, also inside votes. On held-out studies,
their workflows are then ranked by descriptions with the ontology's classes, and by ones that have
only the steps' roles, names and settings. Regret is averaged over k = 1, 3 and 5, and over three
draws. Brackets hold paired 95% intervals over studies.
"""

import argparse
from collections import defaultdict
from dataclasses import replace

import numpy as np
from ablation import SEEDS, read_inputs, unvalidated
from threadpoolctl import threadpool_limits

from dmkb.mining.effects.components import recipe_of
from dmkb.mining.evaluation.ranking import random_regrets
from dmkb.mining.recommender.cases import describe_cases
from dmkb.mining.recommender.descriptions import WorkflowDescriptions, describe_workflows, trees_of
from dmkb.mining.recommender.regret import PLACES, mean_regret
from dmkb.mining.resampling import ratio_over_studies, study_folds
from dmkb.values.taxonomy import Taxonomy

GROUPS, FOLDS, TREES = 3, 5, 40


class NamesOnly(Taxonomy):
    def below_head(self, algorithm):
        return []


def hidden_workflows(inputs, seed):
    learners = {recipe_of(it, inputs.taxonomy, {})[-1].operator for it in inputs.workflows}
    used = [{step.operator for step in it.body.walk()} for it in inputs.workflows]
    for group in np.array_split(np.random.default_rng(seed).permutation(sorted(learners)), GROUPS):
        yield np.array([not own.isdisjoint(group) for own in used])


def coordinates(inputs, trees, hidden):
    """Patterns are mined from the workflows that ran, as in a store without the hidden ones."""
    order = np.argsort(hidden, kind="stable")
    listed = [inputs.workflows[at] for at in order], [trees[at] for at in order]
    return WorkflowDescriptions.of(*listed, int((~hidden).sum())).coordinates[np.argsort(order)]


def regrets(inputs, cases):
    """Give each dataset's regret among the hidden workflows, among all, and at random."""
    found, trees, places = defaultdict(list), trees_of(inputs), np.subtract(PLACES, 1)
    forest = TREES if cases.characteristics.size else 0
    for seed in SEEDS:
        for hidden in hidden_workflows(inputs, seed):
            scores = np.where(hidden, np.nan, cases.scores)
            blind = replace(cases, scores=scores, descriptions=coordinates(inputs, trees, hidden))
            for fold in study_folds(cases.studies, FOLDS, seed):
                model = unvalidated(blind.rows(~fold & blind.known.any(axis=1)), forest)
                predictions = model.predict(cases.characteristics[fold], cases.outlines[fold])
                for row, prediction in zip(np.flatnonzero(fold), predictions, strict=True):
                    own, known = cases.scores[row], cases.known[row]
                    if (known & hidden).sum() > 1:
                        unseen, order = np.where(hidden, own, np.nan), prediction.scenarios.order
                        among = mean_regret(unseen, order(known & hidden, max(PLACES)))
                        whole = mean_regret(own, order(known, max(PLACES)))
                        chance = random_regrets(unseen, max(PLACES))[places].mean()
                        found[row].append((among, whole, chance))
    return sorted(found), np.array([np.mean(found[row], axis=0) for row in sorted(found)]).T


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("store")
    parser.add_argument("--metric", help="by default the store's usual one")
    parser.add_argument("--complete-only", action="store_true", help="as in `evaluate ranking`")
    args = parser.parse_args()
    inputs = read_inputs(args.store, args.complete_only, args.metric)
    cases = describe_cases(inputs, describe_workflows(inputs))
    bare = NamesOnly(inputs.taxonomy.parents, {}, {}, inputs.taxonomy.algorithms)
    rows, ours = regrets(inputs, cases)
    _, theirs = regrets(replace(inputs, taxonomy=bare), cases)
    print(f"{len(rows)} datasets, {len(inputs.workflows)} workflows; random {ours[2].mean():.4f}")
    for among, own, other in zip(("the unseen", "all"), ours, theirs, strict=False):
        saved = ratio_over_studies(other - own, other, cases.studies[rows])
        print(f"Among {among}: names {other.mean():.4f}, ontology {own.mean():.4f}, {saved:.1%}")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
