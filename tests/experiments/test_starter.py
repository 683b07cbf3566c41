"""The shipped experiments are what the code of today gives."""

import lzma
import math
from collections import defaultdict
from contextlib import closing
from importlib.resources import files
from pathlib import Path

import numpy as np
import pytest
from pyoxigraph import Literal

from dmkb import KnowledgeGraph
from dmkb.experiments.runner import Runner
from dmkb.graph.records.datasets import read_datasets
from dmkb.graph.records.experiments import read_experiments
from dmkb.graph.records.results import read_results
from dmkb.graph.records.starter import SHARED_FILE, read_starter_file
from dmkb.graph.records.workflows import read_spaces, read_workflows
from dmkb.graph.store import Change, EmbeddedStore
from dmkb.graph.store.opening import open_store
from dmkb.graph.vocabulary import DCTERMS, KG, PREFIXES, RDFS
from dmkb.loaders.tables.datasets import read_dataset
from dmkb.loaders.tables.manifests import read_manifest
from dmkb.planning.data import DataState
from dmkb.services.planning.diagnoses import diagnoser
from dmkb.services.spaces import load_space, plain_workflow
from dmkb.values.experiment import Protocol
from dmkb.values.read_options import ReadOptions
from dmkb.values.selection import Selection
from dmkb.values.table import Table
from dmkb.values.task import CLASSIFICATION, REGRESSION

pytestmark = pytest.mark.slow

FOLDER = Path(str(files("dmkb.kb"))) / "starter"
OF_A_DATASET = {
    *(RDFS.label, RDFS.comment, DCTERMS.bibliographicCitation, DCTERMS.source, DCTERMS.license),
    *(KG.study, KG.target, KG.fullRows, KG.measuredWith, KG.reason, KG.sampleRows),
    *(KG.splitBy, KG.groupColumn, KG.timeColumn),
}
RANGES = {"r2": (-math.inf, 1)} | dict.fromkeys(("log_loss", "rmse", "mae"), (0, math.inf))
OF_A_DISAGREEMENT = {KG.amongWorkflows, KG.relativeErrors, KG.predictionDistances}
OF_AN_EXPERIMENT = {KG.foldScores, KG.correctRows, KG.seconds, KG.failure, KG.software, KG.revision}


@pytest.fixture(scope="module")
def entries(shared):
    most_rows = {"microarray": 1000, "tabular": 1000, "large": 20_000, "regression": 20_000}
    return {
        entry.name: entry
        for kind, rows in most_rows.items()
        for entry in read_manifest(
            shared / "data" / kind / "manifest.csv", ReadOptions(max_rows=rows)
        )
    }


def store_of(name):
    store = EmbeddedStore.in_memory()
    store.write(Change(add=read_starter_file(FOLDER / name)))
    return store


def test_the_stored_spaces_are_the_shipped_ones(builder):
    assert read_spaces(store_of(SHARED_FILE)) == {
        name: sorted(workflow.iri for workflow in load_space(name, builder).workflows)
        for name in ("paper", "landmarking", "general", "classification", "regression", "grown")
    }


@pytest.mark.parametrize("task", [CLASSIFICATION, REGRESSION], ids=lambda it: it.name)
def test_no_shipped_workflow_is_known_to_fail_on_any_table(task, builder, starter_path):
    """`recommend` spares them the check that it makes of a user's workflows."""
    numbers = np.arange(-300.0, 300)
    features = np.column_stack([numbers, np.where(numbers % 9, numbers, np.nan), numbers + 300])
    labels, classes = (numbers, ()) if task == REGRESSION else (np.arange(600) % 3, tuple("abc"))
    names = {2: tuple(f"name {it}" for it in range(600))}
    data = DataState.of_table(Table(features, labels, tuple("xyz"), classes, names))
    with closing(open_store(starter_path)) as store:
        own = [it for it in read_workflows(store).values() if builder.task(it) == task]
        unfit = plain_workflow("sklearn.linear_model.PoissonRegressor")
        diagnose = diagnoser(store, [*own, unfit], builder.operators)
    assert [it for it in [*own, unfit] if (found := diagnose(it, data)) and found.fails] == [unfit]


def test_the_files_are_small_and_share_no_quad():
    paths = list(FOLDER.glob("*.nq.xz"))
    lines = [line for path in paths for line in lzma.decompress(path.read_bytes()).splitlines()]
    assert sum(path.stat().st_size for path in FOLDER.rglob("*")) < 15_000_000
    assert len(set(lines)) == len(lines) > 0


@pytest.fixture(scope="module")
def stated():
    """For each dataset's name, the literals that its file holds, by their predicates."""
    found = {}
    for path in set(FOLDER.glob("*.nq.xz")) - {FOLDER / SHARED_FILE}:
        literals = found[path.name.removesuffix(".nq.xz")] = defaultdict(list)
        for _, predicate, value, _ in read_starter_file(path):
            if isinstance(value, Literal):
                literals[predicate].append(value.value)
    assert found
    return found


def test_the_files_hold_measurements_and_no_values_labels_or_paths(stated):
    for literals in stated.values():
        for predicate, values in literals.items():
            if predicate.value.startswith(PREFIXES["measure"]):
                assert len([float(value) for value in values]) == 1
            elif predicate.value.startswith(PREFIXES["metric"]):
                low, high = RANGES.get(predicate.value.removeprefix(PREFIXES["metric"]), (0, 1))
                assert all(low <= float(value) <= high for value in values)
            else:
                assert predicate in OF_A_DATASET | OF_AN_EXPERIMENT | OF_A_DISAGREEMENT


def test_each_dataset_has_its_source_and_any_citation_that_its_manifest_gives(stated, entries):
    for name, literals in stated.items():
        entry = entries[name]
        assert literals[DCTERMS.source] == [entry.source]
        assert literals[DCTERMS.bibliographicCitation] == [entry.citation] * bool(entry.citation)
        assert literals[DCTERMS.license] == [entry.licence] * bool(entry.licence)
        assert entry.source
        assert entry.citation or entry.path.parent.name != "microarray"


@pytest.mark.parametrize(
    ("name", "space", "every"),
    [
        ("colon_graudens", "paper", 3),
        ("scat", "general", 19),
        ("blogger", "landmarking", 5),
        ("servo", "regression", 23),
    ],
)
def test_a_sample_run_again_gives_the_shipped_results(name, space, every, builder, entries):
    entry = entries[name]
    table = read_dataset(entry.path, entry.options, infer=space == "regression").table
    store = store_of(f"{name}.nq.xz")
    assert list(read_datasets(store)) == [table.iri]
    shipped = {one.workflow: one for one in read_experiments(store, Protocol())}
    with Runner(builder, jobs=0) as runner:
        outcomes = runner.cross_validate(table, load_space(space, builder).workflows[1::every])
    assert len(outcomes) > 1
    for outcome in outcomes:
        again, before = outcome.experiment, shipped[outcome.workflow.iri]
        assert (again.correct_rows, again.revision) == (before.correct_rows, before.revision)
        scores = {metric: again.scores[metric] for metric in before.scores}
        assert scores == pytest.approx(before.scores, abs=0.01)


def test_a_space_takes_the_datasets_that_it_ran_on(starter_path):
    with closing(open_store(starter_path)) as store:
        paper = read_results(store, Selection.of(spaces="paper"))
        named = read_results(store, Selection.of(spaces="paper", datasets="iris"))
    assert paper.scores.shape == (53, 28)
    assert paper.scores.notna().all(axis=None)
    assert named.scores.shape == (1, 4)  # Those that `general` has too.


def test_a_default_that_ran_out_of_time_is_not_counted_as_beaten(starter_path):
    with KnowledgeGraph(starter_path) as graph:
        found = graph.evaluate_ranking(folds=2, datasets=["adult", "monica", "kr-vs-k"])
        scores = graph.query("""SELECT ?accuracy {
            VALUES ?name { "adult" "monica" "kr-vs-k" }
            ?run dmop:hasInput/rdfs:label ?name ; dmop:executes/rdfs:label "default CatBoost" ;
                metric:accuracy ?accuracy }""")["accuracy"]
    (choice,) = found.first_choices
    assert choice.datasets == len(scores) == 2
    assert choice.defaults["catboost"] == pytest.approx(scores.mean())
