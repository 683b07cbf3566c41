"""A given workflow is told why it cannot run, and what it lacks."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from dmkb.experiments.fitting import Fitter
from dmkb.experiments.stopwatch import Stopwatch
from dmkb.loaders.tables.datasets import read_data
from dmkb.planning.data import MANY_NOMINAL, DataState
from dmkb.services.planning.diagnoses import diagnoser
from dmkb.services.spaces import load_space
from dmkb.validation.folds import usual_protocol
from dmkb.values.task import LOG_LOSS, ROC_AUC

VOTE = '{operator = "VotingClassifier", voting = "soft", estimators = ["GaussianNB", "SVC"]}'
SCALED = '{steps = ["StandardScaler"], columns = ["x0"]}'
COLUMNS = f'{{operator = "ColumnTransformer", transformers = [{SCALED}]}}'
BOOSTED = '{operator = "AdaBoostClassifier", estimator = "RidgeClassifier"}'
# The table, the steps, and what is said, if it fails.
CASES = [
    (
        "raw",
        '"SVC"',
        "SVC needs complete data, and 1 column has gaps. SVC needs numbers, and 3 columns are "
        "names. Put MeanModeImputer and NominalEncoder before SVC.",
    ),
    ("raw", '"NominalEncoder", "StandardScaler", "SVC"', "Put MeanModeImputer before SVC."),
    ("raw", '"NominalEncoder", "RandomForestClassifier"', None),
    ("raw", f'{COLUMNS}, "SVC"', None),
    ("raw", '{operator = "InfoGainSelector", k = 1}, "GaussianNB"', None),
    (
        "prices",
        '"MixedEncoder", "Ridge"',
        "MixedEncoder needs classes, and the target is a number.",
    ),
    (
        "clean",
        '"StandardScaler", "MultinomialNB"',
        "StandardScaler makes negative values. Put MinMaxScaler(clip=True) before MultinomialNB.",
    ),
    ("clean", '"KBinsDiscretizer", "GaussianNB"', "KBinsDiscretizer makes a sparse matrix. Set "),
    ("clean", '{operator = "KBinsDiscretizer", encode = "ordinal"}, "GaussianNB"', None),
    ("clean", VOTE, "Put SVC inside CalibratedClassifierCV."),
    ("clean", '"SVC"', None),
    ("clean", '{operator = "StackingClassifier", estimators = ["Ridge", "GaussianNB"]}', None),
    ("clean", '{operator = "OneVsRestClassifier", estimator = "LinearRegression"}', None),
    ("clean", '{operator = "OneVsOneClassifier", estimator = "LinearRegression"}', None),
    ("clean", f'{{operator = "BalancedPriorClassifier", estimator = {BOOSTED}}}', None),
]


@pytest.fixture(scope="module")
def workflows(planning):
    spaces = {it: load_space(f"steps = [{it}]", planning.builder) for _, it, _ in CASES}
    return {steps: space.workflows[0] for steps, space in spaces.items()}


@pytest.fixture(scope="module")
def diagnose(known, planning, workflows):
    return diagnoser(known, list(workflows.values()), planning.builder.operators)


@pytest.mark.parametrize(("name", "steps", "said"), CASES)
def test_what_is_said_to_fail_does(
    planning, diagnose, workflows, tables, states, name, steps, said
):
    table, found = tables[name], diagnose(workflows[steps], states[name])
    fitter = Fitter(planning.builder, table, usual_protocol(table), Stopwatch())
    assert (fitter.run(workflows[steps], 0).failure is None) == (said is None)
    assert (found is None) if said is None else (found.fails and said in found.reason)


def test_a_member_that_cannot_scale_condemns_its_vote(diagnose, workflows, states):
    found = diagnose.of_size(workflows[VOTE], replace(states["clean"], rows=20_000))
    assert found.reason == "SVC is feasible up to 10,000 rows, and there are 20,000."
    assert diagnose.of_size(workflows[VOTE], replace(states["clean"], rows=10_000)) is None


def test_names_that_pass_for_numbers_are_no_sure_obstacle(diagnose, workflows, tables):
    frame = tables["clean"].frame().assign(code=np.tile(["1", "2", "3"], 20))
    table = read_data(frame.astype({"code": "category"}), tables["clean"].labels).table
    assert table.categories
    assert diagnose(workflows['"SVC"'], DataState.of_table(table)) is None


def test_only_log_loss_is_sure_to_need_probabilities(diagnose, workflows, states):
    assert diagnose(workflows['"SVC"'], states["clean"].judged_by(ROC_AUC)) is None
    assert diagnose(workflows['"SVC"'], states["clean"].judged_by(LOG_LOSS)).fails


@pytest.mark.parametrize(("count", "is_sure"), [(262, False), (450, True)])
def test_a_fold_may_have_few_enough_names(count, is_sure):
    frame = pd.DataFrame({"name": pd.Categorical([f"n{at % count}" for at in range(1300)])})
    state = DataState.of_table(read_data(frame, np.arange(1300) % 3 == 0).table)
    assert MANY_NOMINAL in state.conditions
    assert (MANY_NOMINAL not in state.doubtful) == is_sure
