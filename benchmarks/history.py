"""What does a team's imported history add to advice?

    python benchmarks/history.py [--store DIR]

One collection of the starter datasets stands for a team's. Some of its studies become an import
with one score for each of a few learners, and advice is judged on its other studies. dmkb's own
experiments are those on all the datasets outside the collection.
"""

import argparse
import tempfile
from contextlib import closing

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from dmkb.graph.records.results import read_meta_dataset, read_results
from dmkb.graph.store.opening import open_store
from dmkb.mining.main_steps import learner_of
from dmkb.mining.recommender.cases import describe_cases
from dmkb.mining.recommender.descriptions import describe_workflows
from dmkb.mining.recommender.history import History
from dmkb.mining.recommender.meta_model import MetaModel
from dmkb.mining.recommender.regret import PLACES, mean_regret
from dmkb.values.selection import Selection

DRAWS, LEARNERS = 20, 8


def read(location):
    with closing(open_store(location)) as store:
        inputs = read_meta_dataset(store, read_results(store, Selection()))
    learners = {it.iri: learner_of(it, inputs.taxonomy) for it in inputs.workflows}
    return inputs, describe_cases(inputs, describe_workflows(inputs)), learners


def regrets(inputs, cases, learners, is_teams, sizes):
    """Return the mean regret without an import and with one of each size, a row for each draw."""
    model, rows = MetaModel.fit(cases.rows(~is_teams)), np.flatnonzero(is_teams)
    predictions = model.predict(cases.characteristics[rows], cases.outlines[rows])
    own = {row: it.scenarios for row, it in zip(rows, predictions, strict=True)}
    theirs = inputs.results.regrets.T.groupby(pd.Series(learners)).median().T
    random, found = np.random.default_rng(0), []
    for _ in range(DRAWS):
        studies = random.permutation(np.unique(cases.studies[rows]))
        judged = rows[np.isin(cases.studies[rows], studies[max(sizes) :])]
        tried = theirs[random.choice(theirs.columns, LEARNERS, replace=False)]
        by_size = [own]
        for size in sizes:
            past = np.isin(cases.studies, studies[:size]) & is_teams
            history = History(tried[past], list(map(str, cases.studies[past])), learners)
            joined = (history.joined(own[row], list(learners), model.loss_power) for row in judged)
            by_size.append(dict(zip(judged, joined, strict=True)))
        found.append([np.mean([regret(cases, row, it[row]) for row in judged]) for it in by_size])
    return np.array(found)


def regret(cases, row, scenarios):
    return mean_regret(cases.scores[row], scenarios.order(cases.known[row], max(PLACES)))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--store", help="default: a new store with the starter experiments")
    with tempfile.TemporaryDirectory() as folder:
        inputs, cases, learners = read(parser.parse_args().store or f"{folder}/store")
    is_wide = (inputs.measures["n_features"] > 500).to_numpy()
    teams = {
        "gene tables": is_wide,
        "ordinary tables": ~is_wide,
        "like anyone's": cases.studies % 2 == 0,
    }
    sizes = (5, 20)
    print(
        "Mean regret at 1, 3 and 5 tries:  no import", *(f"{it} studies" for it in sizes), sep="  "
    )
    for name, is_teams in teams.items():
        means = regrets(inputs, cases, learners, is_teams, sizes).mean(axis=0)
        print(f"{name:<32}", *(f"{it:9.4f}" for it in means), sep="  ")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
