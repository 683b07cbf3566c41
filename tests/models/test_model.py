"""A model is fitted on rows as the user has them, and predicts in the user's own labels."""

import pickle

import numpy as np
import pandas as pd
import pytest
from places import ROOT
from scipy import sparse
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.exceptions import NotFittedError
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import r2_score
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from dmkb import DmkbError, DmkbWarning, Model, read_dataset
from dmkb.operators import MeanModeImputer, NominalEncoder

CASES = ROOT / "tests/cases/predicting"


def prepared(learner):
    return make_pipeline(MeanModeImputer(), NominalEncoder(), StandardScaler(), learner)


def linear(**reading):
    return Model(prepared(LogisticRegression()), **reading)


def quietly_read(path, **reading):
    with pytest.warns(DmkbWarning):
        return read_dataset(path, **reading)


def test_truth_values_from_pandas_are_those_of_the_file():
    model, new = linear().fit(CASES / "flags-train.csv"), pd.read_csv(CASES / "flags-new.csv")
    assert new["autopay"].dtype == bool
    assert (model.predict(new) == new["label"]).mean() > 0.85
    assert model.score(CASES / "flags-new.csv") == (model.predict(new) == new["label"]).mean()


@pytest.mark.filterwarnings("ignore::dmkb.DmkbWarning")
@pytest.mark.parametrize("name", ["padded.csv", "money.csv"])
def test_padding_and_units_are_read_however_the_rows_came(name):
    frame = pd.read_csv(path := CASES / name)
    X, y = read_dataset(path)
    for training in [(path,), (frame,), (frame, "target"), (X, y)]:
        model = linear().fit(*training)
        for rows in (path, frame, X, frame.iloc[:, ::-1]):
            assert list(model.predict(rows)) == list(frame["target"])


@pytest.mark.filterwarnings("ignore::dmkb.DmkbWarning")
def test_an_unlabelled_file_is_read_and_predicted():
    train, new = CASES.parent / "validation/dated-train.csv", CASES / "dated-new-unlabelled.csv"
    X, y = read_dataset(new, target=False)
    assert (list(X), len(X), y) == (["date", "x"], 5, None)
    expected = linear().fit(train).predict_proba(new)
    assert expected.shape == (5, 2)
    for model in (linear().fit(train), linear().fit(*read_dataset(train))):
        for rows in (new, X, pd.read_csv(new), pd.read_csv(new, parse_dates=["date"])):
            assert model.predict_proba(rows) == pytest.approx(expected)


X = np.arange(12.0).reshape(-1, 1)


@pytest.mark.parametrize(
    "pair", [(True, False), (9, 10), (-1, 1), (0.5, 2.5), ("007", "7"), (" b", "a"), ("1", "0")]
)
@pytest.mark.parametrize("wrap", [list, np.array, pd.Series, pd.Categorical, pd.array])
def test_predictions_are_the_labels_that_were_given(pair, wrap):
    labels = [pair[0]] * 6 + [pair[1]] * 6
    model = linear().fit(X, wrap(labels))
    predicted = model.predict(X).tolist()
    assert (predicted, type(predicted[0])) == (labels, type(pair[0]))
    assert model.classes_.tolist() == sorted(pair)
    assert model.classes_[model.predict_proba(X).argmax(axis=1)].tolist() == labels
    assert model.classes_[(model.decision_function(X) > 0).astype(int)].tolist() == labels
    assert model.score(X, wrap(labels)) == 1


@pytest.mark.parametrize(
    ("cells", "labels"),
    [
        (("TRUE", "FALSE"), (True, False)),
        (("9", "10"), (9, 10)),
        (("1.5", "2"), (1.5, 2.0)),
        (("007", "7"), ("007", "7")),
        (("None", "mild"), ("None", "mild")),
    ],
)
def test_a_files_labels_have_the_type_that_pandas_gives_them(cells, labels, tmp_path):
    path = tmp_path / "data.csv"
    path.write_text("x,class\n" + "".join(f"{row},{cells[row > 5]}\n" for row in range(12)))
    predicted = linear().fit(path).predict([[0], [11]]).tolist()
    assert [(it, type(it)) for it in predicted] == [(it, type(it)) for it in labels]


@pytest.mark.parametrize("pair", [("0", "1"), (0, 1)])
def test_a_parquet_files_labels_keep_their_type(pair, tmp_path):
    pd.DataFrame({"x": X[:, 0], "y": np.repeat(pair, 6)}).to_parquet(path := tmp_path / "a.parquet")
    assert linear().fit(path).predict([[0], [11]]).tolist() == list(pair)


def test_columns_of_scores_follow_the_sorted_labels():
    y = np.repeat([10, 2, 33], 4)
    model, plain = Model(LogisticRegression()).fit(X, y), LogisticRegression().fit(X, y)
    assert model.predict_proba(X) == pytest.approx(plain.predict_proba(X))
    assert model.decision_function(X) == pytest.approx(plain.decision_function(X))


def test_regression_predicts_numbers_without_the_rows_that_lack_a_target(tmp_path):
    path = tmp_path / "prices.csv"
    path.write_text("size,price\n99,\n" + "".join(f"{n},${3 * n}.5\n" for n in range(40)))
    model = Model(LinearRegression()).fit(path)
    assert model.predict([[100]]) == pytest.approx([300.5])
    assert model.score(path) == pytest.approx(1)
    assert model.score([[1], [2]], [3, 7]) == pytest.approx(r2_score([3, 7], [3.5, 6.5]))
    assert is_regressor(model)
    assert not hasattr(model, "classes_")
    assert quietly_read(path)[1].tolist()[:2] == [0.5, 3.5]


def test_rows_and_labels_are_paired_by_their_index():
    frame = pd.DataFrame({"x": X[:, 0]}, index=list("abcdefghijkl"))
    y = pd.Series(np.repeat(["low", "high"], 6), frame.index).iloc[::-1]
    model = linear().fit(frame, y)
    assert model.predict({"x": 0}).tolist() == ["low"]
    assert model.score(frame, y) == 1


def test_it_is_an_ordinary_estimator():
    frame, y = pd.DataFrame({"id": range(12), "x": X[:, 0]}), np.repeat(["a", "b"], 6)
    model = linear(ignore=["id"])
    with pytest.raises(NotFittedError):
        model.predict(frame)
    assert is_classifier(model)
    assert "ignore=['id']" in repr(clone(model))
    assert "ignore" in model._repr_html_()
    assert cross_val_score(model, frame, y, cv=2, scoring="roc_auc").tolist() == [1, 1]
    grid = {"estimator__logisticregression__C": [1, 9], "nominal": [["x"], []]}
    assert GridSearchCV(model, grid, cv=2).fit(frame, y).best_params_["nominal"] == []
    restored = pickle.loads(pickle.dumps(model.fit(frame, y)))
    assert restored.predict(frame).tolist() == list(y)
    assert (restored.feature_names_in_.tolist(), restored.n_features_in_) == (["x"], 1)
    assert not hasattr(Model(SVC()), "predict_proba")
    assert not hasattr(Model(DecisionTreeClassifier()), "decision_function")


@pytest.mark.parametrize(
    ("reading", "complaint"),
    [
        ({"max_rows": 5}, "all its rows"),
        ({"test": "new.csv"}, "all its rows"),
        ({"task": "regression"}, "is for classification"),
        ({"ignroe": "x"}, "Did you mean 'ignore'"),
    ],
)
def test_options_that_make_no_sense_are_refused(reading, complaint):
    with pytest.raises(DmkbError, match=complaint):
        linear(**reading).fit(X, [0, 1] * 6)


def test_the_estimators_complaints_are_not_printed(recwarn):
    workflow = make_pipeline(SelectKBest(k=200), LogisticRegression(max_iter=1))
    assert len(Model(workflow).fit(X, [0, 1] * 6).predict(X)) == 12
    assert not recwarn


def test_validation_inside_the_estimator_keeps_a_subjects_rows_together():
    subjects = np.tile(np.arange(6), 4)
    frame = pd.DataFrame({"who": subjects, "x": subjects * 1.5, "class": subjects % 2})
    search = GridSearchCV(DecisionTreeClassifier(), {"max_depth": [9]}, cv=3)
    model = Model(search, target="class", groups="who")
    assert model.fit(frame).estimator_.best_score_ < 0.6
    assert model.fit(frame, frame["class"]).feature_names_in_.tolist() == ["x"]
    assert model.fit(frame[["x"]], frame["class"]).estimator_.best_score_ > 0.9


@pytest.mark.parametrize("form", [np.array, np.ndarray.tolist, sparse.csr_array, pd.DataFrame])
def test_rows_without_names_are_matched_by_their_order(form):
    rows = np.column_stack([np.arange(12) % 2, X, np.zeros(12)])
    model = linear(ignore="0").fit(form(rows), X[:, 0] > 5)
    for new in (rows, rows[:, 1:]):
        assert model.predict(form(new)).tolist() == [False] * 6 + [True] * 6
    assert not hasattr(model, "feature_names_in_")
    with pytest.raises(DmkbError, match=r"has 6 columns.*2 features"):
        model.predict(form(np.hstack([rows, rows])))


def test_a_file_without_a_header_is_matched_by_order_with_or_without_its_target(tmp_path):
    train, new = tmp_path / "train.csv", tmp_path / "new.csv"
    train.write_text("".join(f"{'ab'[row > 5]},{row}.5,{row % 2}\n" for row in range(12)))
    new.write_text("0.5,1\n11.5,1\n")
    model = linear(target="V1").fit(train)
    assert model.predict(new).tolist() == ["a", "b"]
    assert model.score(train) == 1
    assert model.predict(pd.read_csv(train, header=None)).tolist() == ["a"] * 6 + ["b"] * 6


def test_samples_in_columns_are_taken_either_way_up(tmp_path):
    samples, labels = [f"s{n}" for n in range(12)], ["a"] * 6 + ["b"] * 6
    genes = pd.DataFrame([X[:, 0] + 0.5, X[:, 0] % 2], ["g1", "g2"], samples)
    genes.to_csv(path := tmp_path / "genes.tsv", sep="\t")
    pd.DataFrame({"sample": samples, "class": labels}).to_csv(tmp_path / "y.csv", index=False)
    reading = {"samples_in_columns": True, "labels": tmp_path / "y.csv"}
    for training in [(path,), read_dataset(path, **reading), (genes, labels), (genes.T, labels)]:
        model = linear(**reading).fit(*training)
        for rows in (path, genes, genes.T, genes.to_numpy(), genes.T.to_numpy()):
            assert model.predict(rows).tolist() == labels


@pytest.fixture(scope="module")
def shop():
    random = np.random.default_rng(0)
    plan, city = random.choice(["basic", "pro"], 200, p=[0.7, 0.3]), random.choice(list("abc"), 200)
    x = random.normal(size=200)
    y = 3 * (plan == "pro") + (city == "b") + x + random.normal(size=200) > 1
    return pd.DataFrame({"plan": plan, "city": city, "x": x}), y


@pytest.mark.parametrize("unseen", [["plan"], ["city"], ["plan", "city"]])
def test_an_unseen_name_gets_the_average_over_the_known_ones(shop, unseen):
    frame, y = shop
    model, new = linear().fit(frame, y), frame[:3].copy()
    new.loc[1, unseen] = "new"
    expected, ways = 0, [({}, 1)]
    for name in unseen:
        shares = frame[name].value_counts(normalize=True).items()
        ways = [(way | {name: it}, a * b) for it, b in shares for way, a in ways]
    for way, share in ways:
        expected += share * model.predict_proba(frame[1:2].assign(**way))[0]
    found = model.predict_proba(new)
    assert found[1] == pytest.approx(expected)
    assert found[[0, 2]] == pytest.approx(model.predict_proba(frame)[[0, 2]])


@pytest.mark.parametrize("learner", [LogisticRegression(), SVC(kernel="linear")])
def test_an_unseen_name_is_predicted_like_neither_of_two_values(shop, learner):
    frame, y = shop
    model = Model(prepared(learner)).fit(frame, y)
    new = pd.concat([frame.assign(plan=plan) for plan in ("basic", "trial", "pro")])
    basic, unknown, pro = model.predict(new).reshape(3, -1).sum(axis=1)
    assert basic < unknown < pro


def test_many_known_names_stand_in_by_a_sample_in_their_proportions():
    frame = pd.DataFrame({"shop": [f"s{n % 80:02}" for n in range(400)]})
    model = Model(make_pipeline(NominalEncoder(80), LinearRegression()))
    model.fit(frame, np.arange(400) % 80)
    assert model.predict({"shop": ["s07", "new"]}) == pytest.approx([7, 39.5], abs=0.5)


def test_a_column_of_only_unseen_names_is_an_error_but_one_row_is_not(shop):
    frame, y = shop
    model = linear().fit(frame, y)
    with pytest.raises(
        DmkbError, match=r"'plan' holds only values .* 'B'. It knows 'basic', 'pro'"
    ):
        model.predict(frame.assign(plan="B"))
    with pytest.warns(DmkbWarning, match="counts as unknown"):
        assert len(model.predict(frame.assign(plan="B").iloc[0])) == 1
    assert len(model.predict(frame.assign(plan=np.nan))) == 200


@pytest.mark.parametrize("rows", [40, 2_400])
def test_new_identifiers_are_expected(rows):
    frame = pd.DataFrame({"name": [f"n{n}" for n in range(rows)], "x": np.arange(rows) % 2})
    model = linear().fit(frame, frame["x"].to_numpy())
    assert model.predict(frame[:20].assign(name=frame["name"] + "x")).tolist() == [0, 1] * 10


def test_every_row_in_memory_is_predicted_and_a_files_totals_are_not(tmp_path):
    path = tmp_path / "data.csv"
    rows = "".join(f"r{n},{('good', 'average')[n % 2]},{n},{'ab'[n % 2]}\n" for n in range(12))
    path.write_text(f"id,rating,x,class\n{rows},,,\nTotal,,66,\n")
    model = linear(ignore="id").fit(path)
    with pytest.warns(DmkbWarning, match="'Total' on line 15 was left out"):
        assert (len(model.predict(path)), len(model.predict(pd.read_csv(path)))) == (12, 14)
    path.write_text("rating,x\n,-\ngood,1\naverage,2\n")
    assert model.predict(path).tolist() == ["a", "b"]


def test_a_new_file_may_be_saved_in_another_way(tmp_path):
    train, new = tmp_path / "train.csv", tmp_path / "new.csv"
    rows = "".join(f"{('café', 'thé')[n % 2]};{n},5;{'ab'[n % 2]}\n" for n in range(12))
    train.write_bytes(f"Report\n\ndrink;x;class\n{rows}".encode("cp1252"))
    model = linear(encoding="cp1252", separator=";", header_line=3).fit(train)
    new.write_bytes("X,Drink\n0.5,café\n1.5,THÉ\n".encode())
    assert model.predict_proba(new) == pytest.approx(model.predict_proba(train)[:2])


@pytest.mark.slow
def test_a_learner_that_takes_categories_itself_never_meets_a_new_one(shop, recwarn):
    from xgboost import XGBClassifier

    frame, y = shop
    model = Model(XGBClassifier(n_estimators=5, enable_categorical=True)).fit(frame, y)
    new = pd.DataFrame({"plan": ["basic", "trial", "pro"], "city": "a", "x": 0.0})
    basic, unknown, pro = model.predict_proba(new)[:, 1]
    assert basic < unknown < pro
    assert not recwarn


@pytest.mark.filterwarnings("ignore::dmkb.DmkbWarning")
@pytest.mark.parametrize("decimal", [",", None])
@pytest.mark.parametrize(
    ("unit", "text", "numbers"),
    [
        ("", "id;x\n1;2.116\n2;4.23\n", [2.116, 4.23]),
        ("", "id,x\n1,2.116\n2,4.235\n", [2.116, 4.235]),
        ("", "id;x\n1;2.116\n2;4.235\n", [2116, 4235]),
        ("€", "id;x\n1;€2.116\n2;€4.23\n", [2.116, 4.23]),
    ],
)
def test_the_training_rows_decimal_comma_yields_to_a_point_that_shows(
    decimal, unit, text, numbers, tmp_path
):
    rows = "".join(f"{unit}{it},5;{it},5\n" for it in range(40))
    (train := tmp_path / "train.csv").write_text(f"x;y\n{rows}", "utf-8")
    (new := tmp_path / "new.csv").write_text(text, "utf-8")
    model = Model(LinearRegression(), decimal=decimal, separator=";").fit(train)
    assert model.predict(new) == pytest.approx(numbers)
