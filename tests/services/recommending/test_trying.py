from dataclasses import replace

import pytest
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier

from dmkb.values.errors import DmkbError


def experiments_on(graph, name):
    return graph.datasets().set_index("name").loc[name, "experiments"]


@pytest.mark.parametrize("metric", ["accuracy", "balanced_accuracy", "roc_auc"])
def test_trying_stores_the_experiments_and_names_the_best(graph, ring_file, metric):
    advice = graph.recommend(ring_file, top=3, run=True, metric=metric)
    trial = advice.trial
    assert [it.workflow for it in trial.attempts] == [it.workflow for it in advice.recommendations]
    assert trial.score == max(each.score for each in trial.attempts)
    assert trial.corrected.low <= trial.corrected.value <= trial.score
    assert experiments_on(graph, "new") == 3
    again = graph.recommend(ring_file, top=6, metric=metric).to_frame().set_index("workflow")
    assert again.loc[trial.winner, "measured"] == trial.score


def test_the_winners_code_fits_it_on_an_awkwardly_named_file(graph, make_table, tmp_path):
    target, path = "y\"') # \\", tmp_path / 'it\'s "é"\n.csv'
    table = make_table("ring", 99).rename(columns={"label": target})
    table.assign(extra=1.5).to_csv(path, index=False)
    trial = graph.recommend(path, target=target, ignore="extra", tries=1).trial
    names = {}
    exec(trial.code, names)
    X, y = table.drop(columns=target), table[target]
    assert list(names["model"].feature_names_in_) == list(X)
    assert (names["model"].predict(X) == trial.estimator().fit(X, y).predict(X)).all()


def test_the_ranking_is_handed_over_before_anything_runs(graph, ring_file):
    seen = []
    advice = graph.recommend(
        ring_file, tries=1, on_ranked=lambda it: seen.append((it, experiments_on(graph, "new")))
    )
    assert seen == [(replace(advice, trial=None), 0)]


def test_stored_results_are_reused(graph):
    before = set(graph._store.quads())
    trial = graph.recommend("ring1", tries=2).trial
    assert len(trial.attempts) == 2
    assert before <= set(graph._store.quads())


def test_a_failure_is_reported_and_the_rest_go_on(graph, ring_file):
    failing = KNeighborsClassifier(n_neighbors=500)
    trial = graph.recommend(ring_file, space=[failing, GaussianNB()], run=True).trial
    assert trial.label == "GaussianNB"
    assert ["n_neighbors" in (each.failure or "") for each in trial.attempts].count(True) == 1
    with pytest.raises(DmkbError, match="Every workflow that was tried failed"):
        graph.recommend(ring_file, space=failing, run=True)


def test_the_time_budget_stops_a_workflow_that_would_run_for_hours(graph, ring_file):
    endless = MLPClassifier(max_iter=10**9, n_iter_no_change=10**9)
    with pytest.raises(DmkbError, match="No workflow finished in time"):
        graph.recommend(ring_file, space=endless, seconds=0.5, jobs=1)
    assert experiments_on(graph, "new") == 0


def test_the_report_fits_a_hundred_columns(dmkb, store, ring_file):
    out = dmkb("recommend", ring_file, "--store", store, "--top", "2", "--run").out
    assert all(
        part in out for part in ("The target is 'label'", "most similar datasets", "Winner: ")
    )
    assert out.count("80% interval") == 1
    assert max(len(line) for line in out.splitlines() if "model.fit(" not in line) <= 100
