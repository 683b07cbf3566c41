"""What the ontology says that each shipped operator needs and changes, against running it."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import is_classifier, is_regressor

from dmkb.graph.records.planning import read_domain, read_programs
from dmkb.graph.records.taxonomy import read_realized
from dmkb.planning import data as terms
from dmkb.planning.data import DataState
from dmkb.planning.faults import faults_of
from dmkb.planning.profiles import Profiles
from dmkb.values.identity import KG_BASE
from dmkb.values.workflow import Block, Step, Workflow
from dmkb.workflows.parameters import REQUIRED, defaults_of
from dmkb.workflows.permissions import imported

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore")]

SPARSE = f"{KG_BASE}SparseMatrix"
ROWS = 300
RANDOM = np.random.default_rng(0)
CLASSES = np.arange(ROWS) % 2
PLAIN = RANDOM.uniform(0.1, 1, (ROWS, 4)) + np.outer(CLASSES, [0.5, 0.2, 0, 0])
NUMBERS = 2 * PLAIN[:, 0] + RANDOM.uniform(0.1, 1, ROWS)
FEW = slice(36)
PARTIAL = frozenset({terms.MISSING, terms.NOMINAL, terms.NEGATIVE})


def with_names(count):
    names = pd.Categorical([f"name {at % count}" for at in range(ROWS)])
    return pd.DataFrame(PLAIN).add_prefix("x").assign(x3=names)


# Each has just one condition that the plain rows lack.
FEATURES = {
    terms.MISSING: np.where(np.arange(ROWS * 4).reshape(ROWS, 4) % 28 == 1, np.nan, PLAIN),
    terms.NOMINAL: with_names(3),
    terms.NEGATIVE: PLAIN - [0, 0.9, 2, 0],
    SPARSE: sparse.csr_matrix(PLAIN),
}
TARGETS = {
    "classifier": {terms.MANY_CLASSES: np.arange(ROWS) % 3},
    "regressor": {
        terms.NONPOSITIVE_TARGET: NUMBERS - NUMBERS[FEW].min(),
        terms.NEGATIVE_TARGET: NUMBERS - 2,
    },
    "transformer": {terms.NUMERIC_TARGET: NUMBERS},
}
# These take no table of features with one target, or cannot transform new rows.
NO_STEPS = [
    "DictVectorizer",
    "FeatureHasher",
    "IsotonicRegression",
    "KernelCenterer",
    "LabelBinarizer",
    "LabelEncoder",
    "MDS",
    "MultiLabelBinarizer",
    "MultiTaskElasticNet",
    "MultiTaskElasticNetCV",
    "MultiTaskLasso",
    "MultiTaskLassoCV",
    "SelfTrainingClassifier",
    "SpectralEmbedding",
    "TSNE",
]
# Settings that save time, wherever an operator has them.
QUICK = {"n_estimators": 3, "epochs": 2, "width": 4, "max_subpopulation": 20}
QUICK |= {"n_components": 1, "Cs": 2, "transform_max_iter": 3}
# Values to try for the settings under which statements hold whatever the value.
SOME_VALUES = {
    "fill_value": -1,
    "feature_range": [-1, 1],
    "encoded_missing_value": -1,
    "cat_features": None,
    "skewedness": 10,
}


@pytest.fixture(scope="module")
def programs(known, planning):
    return read_programs(known, planning.builder.operators)


@pytest.fixture(scope="module")
def profiles(known, programs):
    return Profiles(read_domain(known, programs, read_realized(known, [])))


@pytest.fixture(scope="module")
def steps(planning, programs, profiles):
    """Each operator that can stand alone, as it is and with each setting that is spoken of."""
    found = []
    for name, program in programs.items():
        step = Step(name)
        if not profiles[step].is_verified or planning.builder.obstacle(
            Workflow(Block.chain([step]))
        ):
            continue
        defaults = defaults_of(imported(name))
        if program.operator.label in NO_STEPS or any(it is REQUIRED for it in defaults.values()):
            continue
        quick = {key: QUICK[key] for key in QUICK if key in defaults}
        if isinstance(defaults.get("max_iter"), int):
            quick["max_iter"] = min(defaults["max_iter"], 5) if defaults["max_iter"] > 0 else -1
        found.append(Step.of(name, quick))
        for special in program.special_settings:
            for value in special.values or filter(None, [SOME_VALUES[special.key]]):
                found.append(Step.of(name, quick | {special.key: value}))
    assert len(found) > 150
    return found


def state(*conditions):
    return DataState(ROWS, 4, 4, 2, dict.fromkeys(conditions, "it holds"), partial=PARTIAL)


def is_refused(profiles, chain, *conditions):
    return any(it.kind == "obstacle" for it in faults_of(profiles, chain, state(*conditions)))


def kind_of(estimator):
    if is_classifier(estimator):
        return "classifier"
    # Partial least squares is described as an extraction, though it also predicts.
    is_extraction = "cross_decomposition" in type(estimator).__module__
    return "regressor" if is_regressor(estimator) and not is_extraction else "transformer"


def output(estimator, features, target, rows=FEW):
    """Return what a fitted step makes of its rows, or None if it fails."""
    try:
        estimator.fit(features[rows], target[rows])
        is_transformer = kind_of(estimator) == "transformer"
        return (estimator.transform if is_transformer else estimator.predict)(features[rows])
    except Exception:
        return None


def conditions_of(made):
    frame = pd.DataFrame(made.toarray() if sparse.issparse(made) else made).infer_objects()
    numbers = frame.select_dtypes(["number", "bool"])
    holding = {
        terms.MISSING: frame.isna().to_numpy().any(),
        terms.NOMINAL: numbers.shape[1] < frame.shape[1],
        terms.NEGATIVE: (numbers.to_numpy(float) < 0).any(),
        SPARSE: sparse.issparse(made),
    }
    return {name for name in holding if holding[name]}


def departures(profiles, step, build):
    kind = kind_of(build())
    is_numeric = kind == "regressor" or "continuous" in step.parameters.values()
    target = NUMBERS if is_numeric else CLASSES
    cases = {None: (PLAIN, target)} | {name: (it, target) for name, it in FEATURES.items()}
    for name, (features, labels) in (
        cases | {name: (PLAIN, it) for name, it in TARGETS[kind].items()}
    ).items():
        holding = [name, terms.NONPOSITIVE_TARGET] if name == terms.NEGATIVE_TARGET else [name]
        made = output(build(), features, labels)
        if (made is None) != is_refused(profiles, (step,), *holding):
            yield f"{'fails on' if made is None else 'takes'} {name}"
        elif made is not None and kind == "transformer" and made.shape[1]:
            after = profiles.after(step, state(name))
            stated = FEATURES.keys() & after.conditions.keys()
            for wrong in (stated ^ conditions_of(made)) - after.doubtful:
                yield f"{'lacks' if wrong in stated else 'gives'} {wrong} after {name}"


def test_each_operator_fails_and_changes_just_what_is_stated(planning, profiles, steps):
    wrong = [
        (step.operator, step.settings, departure)
        for step in steps
        for departure in departures(
            profiles, step, lambda it=step: planning.builder.step_estimator(it)
        )
    ]
    assert not wrong, "\n".join(map(str, wrong))


def test_each_learner_has_the_stated_task_and_probabilities(planning, profiles, steps):
    stated, found = {}, {}
    for step in steps:
        estimator = planning.builder.step_estimator(step)
        if kind_of(estimator) != "transformer":
            lacks = is_classifier(estimator) and not hasattr(estimator, "predict_proba")
            found[step] = [is_regressor(estimator), is_classifier(estimator), lacks]
            asked = terms.CLASS_TARGET, terms.NUMERIC_TARGET, terms.PROBABILITIES
            stated[step] = [is_refused(profiles, (step,), it) for it in asked]
    assert [it for it in found if stated[it] != found[it]] == []


def test_what_takes_unscaled_features_gives_the_same_in_any_unit(planning, profiles, steps):
    units, differing, checked = np.array([1 / 16, 1, 16, 4]), [], 0
    for step in steps:
        if (
            profiles[step].statements.stances.get(terms.UNSCALED) == "takes"
            and "score_func" not in step.parameters
        ):
            one, other = (planning.builder.step_estimator(step) for _ in range(2))
            target = NUMBERS if is_regressor(one) else CLASSES
            made = output(one, PLAIN, target), output(other, PLAIN * units, target)
            if profiles[step].is_selection:
                made = one.get_support(), other.get_support()
            checked += 1
            differing += [] if np.allclose(*made, atol=1e-4) else [step.operator]
    assert checked > 40
    assert differing == []


def test_what_takes_names_takes_many_of_them_unless_it_says(planning, profiles, steps):
    taking = [it for it in steps if not is_refused(profiles, (it,), terms.NOMINAL)]
    stated = {it for it in taking if is_refused(profiles, (it,), terms.MANY_NOMINAL)}
    estimators = {it: planning.builder.step_estimator(it) for it in taking}
    failing = {
        step
        for step, it in estimators.items()
        if output(
            it,
            with_names(256),
            NUMBERS if is_regressor(it) or "target_type" in step.parameters else CLASSES,
            slice(None),
        )
        is None
    }
    assert failing == stated != set()


@pytest.mark.parametrize("condition", [terms.MISSING, terms.NOMINAL, SPARSE])
def test_a_wrapper_takes_what_its_estimator_takes_unless_it_says(
    planning, programs, profiles, condition
):
    wrong, wrappers = [], [it for it in programs if profiles[Step(it)].get("innerKey")]
    for name in wrappers:
        kind = "Regressor" if name.endswith("Regressor") else "Classifier"
        chain = (
            Step(name),
            Step.of(f"lightgbm.LGBM{kind}", {"n_estimators": 2, "min_child_samples": 2}),
        )
        estimator = planning.builder.estimator(Workflow(profiles.folded(chain)))
        made = output(estimator, FEATURES[condition], NUMBERS if kind == "Regressor" else CLASSES)
        wrong += [name] if (made is None) != is_refused(profiles, chain, condition) else []
    assert len(wrappers) > 15
    assert not wrong, "\n".join(map(str, wrong))


def test_the_operators_that_are_passed_over_are_no_steps(planning, programs):
    named = [
        name
        for name, it in programs.items()
        if it.operator.label in NO_STEPS and it.operator.python_class
    ]
    estimators = [planning.builder.step_estimator(Step(name)) for name in named]
    running = [it for it in estimators if hasattr(it, "transform") or hasattr(it, "predict")]
    assert len(named) == len(NO_STEPS)
    assert [it for it in running if output(it, PLAIN, CLASSES) is not None] == []
