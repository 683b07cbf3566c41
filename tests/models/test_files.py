"""A model file predicts as the model did, runs no code, and stays readable."""

import io
import json
import os
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import skops.io
from sklearn.preprocessing import FunctionTransformer

from dmkb import DmkbError, load_model
from dmkb.loaders.tables import parts

HERE = Path(__file__).parent / "format-1"
ROWS, CLASSIFIER = HERE / "rows.csv", HERE / "classes.dmkb"


def rewritten(tmp_path, manifest=None, estimators=None):
    path = tmp_path / "changed.dmkb"
    with zipfile.ZipFile(CLASSIFIER) as old, zipfile.ZipFile(path, "w") as new:
        stated = json.loads(old.read("model.json"))
        new.writestr("model.json", json.dumps(manifest(stated) if manifest else stated))
        new.writestr("estimators.skops", estimators or old.read("estimators.skops"))
    return path


@pytest.mark.parametrize("name", ["classes", "numbers"])
def test_a_model_of_format_1_predicts_as_when_it_was_saved(dmkb, name):
    printed = dmkb("predict", HERE / f"{name}.dmkb", ROWS, "--id", "id")
    found, saved = pd.read_csv(io.StringIO(printed.out)), pd.read_csv(HERE / f"{name}.csv")
    pd.testing.assert_frame_equal(found, saved, atol=1e-3)
    assert not Path(os.environ["DMKB_STORE"]).exists()


@pytest.mark.parametrize("held", [os.system, eval, FunctionTransformer(np.save), Path("x").touch])
def test_a_file_that_would_run_code_is_refused(tmp_path, held):
    forged = rewritten(tmp_path, estimators=skops.io.dumps([None, [[held]]]))
    with pytest.raises(DmkbError, match="which a model may not make"):
        load_model(forged)


def test_a_library_that_computes_otherwise_is_named_with_its_version(tmp_path):
    def older(stated):
        return stated | {"libraries": stated["libraries"] | {"lightgbm": "3.0.0"}}

    def diverging(stated):
        return older(stated) | {"probe": (1 - np.array(stated["probe"])).tolist()}

    assert load_model(rewritten(tmp_path, older)).predict(ROWS).size == 40
    with pytest.raises(DmkbError, match=r"pip install .*lightgbm==3\.0\.0"):
        load_model(rewritten(tmp_path, diverging))


def test_a_later_format_asks_for_an_upgrade(tmp_path):
    with pytest.raises(DmkbError, match=r"saved by dmkb 9\.0.*Upgrade dmkb"):
        load_model(rewritten(tmp_path, lambda it: it | {"format": 2, "dmkb": "9.0"}))


@pytest.mark.parametrize("content", [b"", b"a,b\n1,2\n", CLASSIFIER.read_bytes()[:5000]], ids=len)
def test_what_is_no_model_is_said_to_be_none(dmkb, tmp_path, content):
    (path := tmp_path / "model.dmkb").write_bytes(content)
    assert "is damaged, or is no model" in dmkb("predict", path, ROWS).err


class TestLongFiles:
    @pytest.fixture(autouse=True)
    def _small_parts(self, monkeypatch):
        monkeypatch.setattr(parts, "_PART_CELLS", 300)
        monkeypatch.setattr(parts, "_START_BYTES", 1000)

    @pytest.fixture
    def long(self):
        rows = pd.concat([pd.read_csv(ROWS)] * 4, ignore_index=True)
        return rows.assign(id=[f"{it:04}" for it in range(len(rows))])

    def predicted(self, dmkb, path):
        finished = dmkb("predict", HERE / "numbers.dmkb", path, "--id", "id")
        assert finished.status == 0, finished.err
        return pd.read_csv(io.StringIO(finished.out), dtype={"id": str})

    @pytest.mark.parametrize("name", ["rows.csv", "rows.csv.gz", "rows.parquet", "excel.csv"])
    def test_parts_give_what_the_whole_does(self, dmkb, long, tmp_path, name):
        path = tmp_path / name
        if name == "excel.csv":
            text = long.assign(note="two\nlines").to_csv(index=False, sep=";")
            path.write_text(f"Orders\n\n{text}Total;;;;;;\n", encoding="utf-16")
        else:
            (long.to_parquet if path.suffix == ".parquet" else long.to_csv)(path, index=False)
        assert len(list(parts.read_parts(path, parts.ReadOptions()))) > 2
        found = self.predicted(dmkb, path)
        assert found["id"].tolist() == long["id"].tolist()
        whole = load_model(HERE / "numbers.dmkb").predict(long)
        np.testing.assert_allclose(found["prediction"], whole, rtol=1e-6)

    def test_unseen_names_are_refused_only_if_the_whole_column_is_of_them(
        self, dmkb, long, tmp_path
    ):
        long.loc[:99, "colour"] = "mauve"
        long.to_csv(path := tmp_path / "sorted.csv", index=False)
        assert len(self.predicted(dmkb, path)) == 160
        long.assign(colour="mauve").to_csv(path, index=False)
        assert "has never seen" in dmkb("predict", CLASSIFIER, path).err

    def test_a_late_fault_has_its_line_and_leaves_the_earlier_output(self, dmkb, long, tmp_path):
        long = long.astype({"size": object})
        long.loc[150, "size"] = "huge"
        long.to_csv(path := tmp_path / "late.csv", index=False)
        (output := tmp_path / "out.csv").write_text("earlier")
        assert (
            "line 152: column 'size'" in dmkb("predict", CLASSIFIER, path, "--output", output).err
        )
        assert output.read_text() == "earlier"


def test_an_identifier_is_no_formula_and_a_number_stays_one(dmkb, tmp_path):
    pd.read_csv(ROWS)[:3].assign(id=["=1+1", "-7", "007"]).to_csv(
        path := tmp_path / "a.csv", index=False
    )
    lines = dmkb("predict", CLASSIFIER, path, "--id", "ID").out.splitlines()
    assert [line.partition(",")[0] for line in lines] == ["id", "'=1+1", "-7", "007"]


def test_the_predictions_never_replace_the_rows(dmkb):
    assert "would replace" in dmkb("predict", CLASSIFIER, ROWS, "--output", ROWS).err


@pytest.mark.parametrize("spelling", ["blue.", "\uff42\uff4c\uff55\uff45"])
def test_a_name_with_a_full_stop_or_in_wide_letters_is_the_known_one(spelling):
    model, rows = load_model(HERE / "numbers.dmkb"), pd.read_csv(ROWS)
    respelt = rows.assign(colour=rows["colour"].replace("blue", spelling))
    assert model.predict(respelt).tolist() == model.predict(rows).tolist()


def test_a_timestamp_is_carried_through_as_one(dmkb, tmp_path):
    rows = pd.read_csv(ROWS)[:2].assign(at=pd.to_datetime(["2024-01-31 10:00", "2024-02-01 00:00"]))
    rows.to_parquet(path := tmp_path / "a.parquet")
    lines = dmkb("predict", CLASSIFIER, path, "--id", "at").out.splitlines()
    assert [line.partition(",")[0] for line in lines[1:]] == ["2024-01-31 10:00:00", "2024-02-01"]


def test_a_file_without_a_header_is_matched_by_order(dmkb, tmp_path):
    rows = pd.read_csv(ROWS)[list(load_model(CLASSIFIER).reader.feature_names)]
    rows.to_csv(path := tmp_path / "bare.csv", index=False, header=False)
    expected = dmkb("predict", CLASSIFIER, ROWS).out
    assert dmkb("predict", CLASSIFIER, path, "--header-line", 0).out == expected != ""


def test_what_is_left_out_or_unknown_is_said(dmkb, tmp_path):
    rows = pd.read_csv(ROWS)
    rows.loc[:19, "colour"] = "mauve"
    (path := tmp_path / "a.csv").write_text(
        rows.to_csv(index=False) + "Total" + "," * (rows.shape[1] - 1)
    )
    said = " ".join(dmkb("predict", CLASSIFIER, path).err.split())
    assert "The row 'Total' on line 42 was left out" in said
    assert "in 20 of 40 rows, column 'colour' holds a value that the model has never seen" in said
