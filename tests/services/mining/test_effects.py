"""Controlled effects, on scores that follow a formula, so that the right answer is known."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from dmkb import KnowledgeGraph, plots
from dmkb.graph.records.operators import read_operators
from dmkb.graph.records.taxonomy import read_taxonomy
from dmkb.graph.store import Change
from dmkb.graph.vocabulary import KG
from dmkb.mining.effects.analysis import Analysis
from dmkb.services.defaults import read_defaults
from dmkb.services.spaces import load_space
from dmkb.values.dataset import OURS, Dataset
from dmkb.values.experiment import Protocol
from dmkb.values.results import MetaDataset, Results
from dmkb.values.task import ACCURACY, CLASSIFICATION, REGRESSION, RMSE
from dmkb.workflows.building import Builder
from dmkb.workflows.names import label_of

SCALER = Path(__file__).parents[2] / "cases" / "findings" / "scaler.csv"


class Lab:
    """Makes up experiments. Even datasets are narrow, complete and small, and odd ones are not."""

    def __init__(self, store):
        self.store, self.builder = store, Builder(read_operators(store))

    def workflows(self, *chains):
        text = "".join(f"[[workflows]]\nsteps = [{chain}]\n" for chain in chains)
        return list(load_space(text, self.builder).workflows)

    def analysis(self, workflows, gain, datasets=40, noise=0.005, metric=ACCURACY, seed=0):
        """`gain` is given a workflow's steps as text, and whether the dataset is an odd one."""
        return self.analyses(workflows, gain, datasets, noise, metric, [seed])[0]

    def analyses(self, workflows, gain, datasets, noise, metric, seeds):
        self.taxonomy = read_taxonomy(self.store, workflows)
        defaults, odd = read_defaults(self.store, workflows), np.arange(datasets) % 2
        names, task = [f"urn:d:{at}" for at in range(datasets)], CLASSIFICATION
        gains = np.array([[gain(label_of(it.body), own) for it in workflows] for own in (0, 1)])
        measures = {"n_instances": 100 + 900 * odd, "n_features": 11 + 989 * odd}
        measures = pd.DataFrame({**measures, "missing_value_fraction": odd / 10}, names)
        found = []
        for rng in map(np.random.default_rng, seeds):
            scores = gains[odd] + rng.normal(0, noise, (datasets, len(workflows)))
            if metric == RMSE:
                scores, task = np.exp(-scores + rng.uniform(-9, 9, (datasets, 1))), REGRESSION
            else:
                scores += rng.uniform(0.5, 0.7, (datasets, 1))
            frame = pd.DataFrame(scores, names, [it.iri for it in workflows])
            rows = {it: Dataset(it, it, it, task=task) for it in names}
            results = Results(metric, Protocol(), frame, frame.isna(), rows)
            inputs = MetaDataset(results, workflows, self.taxonomy, OURS, measures)
            found.append(Analysis(inputs, defaults))
        return found


@pytest.fixture(scope="module")
def lab(new_store):
    with KnowledgeGraph(new_store()) as graph:
        yield Lab(graph._store)


def of_kind(analysis, kind):
    return [effect for effect in analysis.report().effects if effect.kind == kind]


def near(difference):
    return pytest.approx(difference, abs=0.004)


def test_a_scaler_that_keeps_weak_company_gains_what_its_one_pair_shows(dmkb, store_path, tmp_path):
    dmkb("load", "results", SCALER, "--store", store_path)
    text = dmkb("mine", "--store", store_path, "--plot", tmp_path / "effects.png").out
    effects = dmkb("mine", "--store", store_path, "--show", "--json").json["effects"]
    [scaling] = [it for it in effects if "scaling" in it["statement"]]
    scores = pd.read_csv(SCALER).pivot(index="dataset", columns="workflow", values="accuracy")
    gains = scores["StandardScaler + SVC"] - scores["SVC"]
    assert (scaling["difference"], scaling["measure"]) == (pytest.approx(gains.mean()), None)
    assert scaling["high"] - scaling["low"] == pytest.approx(2 * 2.1448 * gains.sem(), rel=1e-4)
    assert "Use scaling (StandardScaler) for Gaussian-kernel SVM: 5.1 points better" in text
    assert "bad results" not in text
    assert "meta-decision tree, as rules" not in text
    assert "bad results" in dmkb("mine", "--store", store_path, "--show", "--patterns").out
    assert (tmp_path / "effects.png").read_bytes().startswith(b"\x89PNG")
    with KnowledgeGraph(store_path) as graph:
        runs = graph.query("effect-experiments", rank=scaling["rank"])
        means = runs.groupby("side")["score"].mean()
        assert (len(runs), means["with"] - means["without"]) == (30, pytest.approx(gains.mean()))
        assert len(graph.query("missing-runs")) == 3  # The three learners that were always scaled.


def test_an_effect_is_stated_once_for_the_widest_class_where_it_holds(lab):
    workflows = lab.workflows(
        *(
            f'{scaler}"{learner}"'
            for scaler in ("", '"StandardScaler", ', '"MinMaxScaler", ')
            for learner in ("LogisticRegression", "RidgeClassifier", "LinearSVC", "GaussianNB")
        )
    )
    analysis = lab.analysis(workflows, lambda it, _: 0.04 * ("Scaler" in it and "NB" not in it))
    [effect] = of_kind(analysis, "step")
    assert effect.statement.startswith("Use scaling (")
    assert "for linear classifiers:" in effect.statement
    assert (effect.difference, effect.measure, effect.adjusted) == (near(0.04), None, 0)


@pytest.mark.parametrize(
    "step", ['{ operator = "SelectKBest", k = 200 }', '"SimpleImputer"'], ids=["select", "impute"]
)
def test_a_step_is_absent_where_it_has_nothing_to_do(lab, step):
    workflows = lab.workflows('"SVC"', f'{step}, "SVC"')
    analysis = lab.analysis(workflows, lambda it, odd: 0.04 * odd * ("→" in it))
    [effect] = analysis.report().effects
    assert (effect.difference, effect.datasets, effect.measure) == (near(0.04), 20, None)
    reasons = analysis.reasons()
    idle, active = ({"n_features": it, "missing_value_fraction": it > 200} for it in (11, 5000))
    assert reasons.of(workflows[1], lab.taxonomy, idle) == ()
    assert [it.effect for it in reasons.of(workflows[1], lab.taxonomy, active)] == [near(0.04)]


def test_a_condition_is_found_and_gives_each_dataset_its_own_reason(lab):
    workflows = lab.workflows('"SVC"', '"PCA", "SVC"')
    analysis = lab.analysis(workflows, lambda it, odd: (0.02 - 0.07 * odd) * ("PCA" in it))
    [effect] = analysis.report().effects
    assert (effect.measure, effect.condition) == ("n_instances", "with more than 100 rows")
    assert (effect.difference, effect.elsewhere.difference) == (near(-0.05), near(0.02))
    assert "worse with it. But on those with at most 100 rows:" in effect.statement
    for rows, gain in ((50, 0.02), (5000, -0.05)):
        [reason] = analysis.reasons().of(workflows[1], lab.taxonomy, {"n_instances": rows})
        assert reason.effect == near(gain)
    assert analysis.reasons().of(workflows[0], lab.taxonomy, {"n_instances": 50}) == ()


def test_without_a_matched_pair_the_model_adjusts_and_says_so(lab):
    # PCA is only seen beside a scaler, whose own effect another learner shows.
    workflows = lab.workflows(
        '"SVC"', '"StandardScaler", "PCA", "SVC"', '"GaussianNB"', '"StandardScaler", "GaussianNB"'
    )
    analysis = lab.analysis(workflows, lambda it, _: 0.06 * ("Scaler" in it) - 0.03 * ("PCA" in it))
    [effect] = [it for it in of_kind(analysis, "step") if "PCA" in it.statement]
    assert (effect.difference, effect.adjusted) == (near(-0.03), 1)
    assert "100% of the comparisons are statistical estimates" in effect.note


def test_the_model_speaks_only_of_learners_that_ran_with_and_without_the_step(lab):
    # PCA harms naive Bayes alone, and nothing tells what it does for the two that always had it.
    workflows = lab.workflows(
        *('"GaussianNB"', '"StandardScaler", "PCA", "GaussianNB"'),
        *('"SVC"', '"StandardScaler", "SVC"'),
        *('"PCA", "LogisticRegression"', '"PCA", "KNeighborsClassifier"'),
    )
    analysis = lab.analysis(workflows, lambda it, _: -0.07 * ("PCA" in it and "NB" in it))
    [effect] = of_kind(analysis, "step")
    assert "(PCA) for Gaussian naive Bayes:" in effect.statement
    assert (effect.difference, effect.adjusted) == (near(-0.07), 1)


def test_what_cannot_be_separated_is_asked_and_the_named_runs_settle_it(lab):
    def gain(steps, _):
        return 0.05 * ("PCA" in steps) + 0.03 * ("C=10" in steps)

    workflows = lab.workflows(
        '"GaussianNB"',
        '"StandardScaler", "PCA", "GaussianNB"',
        '{ operator = "CalibratedClassifierCV", estimator = "SVC" }',
        '{ operator = "CalibratedClassifierCV", estimator = {operator = "SVC", C = 10, tol = 1} }',
    )
    before = lab.analysis(workflows, gain).report()
    assert {it.kind for it in before.effects} <= {"learner"}
    statements = " ".join(it.statement for it in before.open_questions)
    assert "only ran together with z-score standardization" in statements
    assert "What C and tol do for Gaussian-kernel SVM is unknown" in statements
    twins = {it.iri: it for it in workflows}
    runs = {run.workflow(twins[run.twin]) for it in before.open_questions for run in it.runs}
    assert not runs & set(workflows)
    assert all(lab.builder.estimator(it) is not None for it in runs)
    after = lab.analysis([*workflows, *sorted(runs, key=lambda it: it.iri)], gain)
    assert [it.difference for it in of_kind(after, "step")] == [near(0.05)]
    assert [it.difference for it in of_kind(after, "setting")] == [near(0.03)]


def test_a_grid_tells_which_settings_matter_and_a_learner_is_not_blamed_for_bad_ones(lab):
    grid = '{ operator = "SVC", C = [0.01, 0.1, 1, 10], tol = [0.001, 0.01] }'
    analysis = lab.analysis(
        lab.workflows(grid, '"GaussianNB"'),
        lambda it, _: 0.02 * ("SVC" in it) - 0.2 * ("C=0.01" in it) - 0.1 * ("C=0.1" in it),
    )
    [setting], [learner] = of_kind(analysis, "setting"), of_kind(analysis, "learner")
    assert "keep the default C (1.0) rather than 0.01" in setting.statement
    assert (setting.difference, setting.note) == (near(0.2), "About as good: C=10.")
    assert analysis.report().minor_settings == ("tol of Gaussian-kernel SVM (0.001 and 0.01)",)
    assert learner.statement.startswith("Prefer Gaussian-kernel SVM")
    assert learner.difference == near(0.02)


def test_a_random_search_gives_a_good_range(lab):
    rng = np.random.default_rng(0)
    draws = zip(range(1, 41), rng.uniform(0.001, 0.009, 40), strict=True)
    workflows = lab.workflows(
        *(f'{{ operator = "SVC", C = {c}.5, tol = {it} }}' for c, it in draws)
    )
    analysis = lab.analysis(workflows, lambda it, _: 0.05 * ("C=3" in it and "C=3." not in it))
    [effect] = analysis.report().effects
    assert "set C to 31.5 to 40.5 rather than" in effect.statement
    assert effect.adjusted == 1


def test_regression_effects_are_shares_of_the_error_on_targets_of_any_scale(lab):
    workflows = list(load_space("regression", lab.builder).workflows)
    analysis = lab.analysis(workflows, lambda it, _: np.log(1 / 0.9) * ("LogT" in it), metric=RMSE)
    [effect] = of_kind(analysis, "step")
    assert "log target transformation" in effect.statement
    assert 1 - np.exp(-effect.difference) == near(0.1)


def test_pure_noise_seldom_gives_a_statement(lab):
    workflows = lab.workflows(
        '["StandardScaler", "PCA"], ["GaussianNB", { operator = "SVC", C = [0.1, 1, 10] }]',
        '["SVC", "RandomForestClassifier"]',
    )
    analyses = lab.analyses(workflows, lambda *_: 0, 30, 0.05, ACCURACY, range(60))
    assert sum(bool(it.findings) for it in analyses) <= 3


def test_effects_come_back_from_the_graph_and_a_job_without_them_still_reads(planted):
    found = planted.findings()
    [relief] = [it for it in found.effects if it.statement.startswith("Avoid ReliefF")]
    # Two of the four learners lose 70 of 200 rows by it.
    assert relief.difference == pytest.approx(-0.175)
    assert list(planted.query("controlled-effects")["rank"]) == [it.rank for it in found.effects]
    assert len(plots.effects(found).axes[0].get_yticklabels()) == len(found.effects)
    units = [quad for quad in planted._store.quads() if quad.predicate == KG.differenceUnit]
    planted._store.write(Change(remove=units))
    assert (planted.findings().effects, planted.findings().tree) == ((), found.tree)
