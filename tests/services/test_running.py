"""`run`, and the methods that hand workflows out, on a real store."""

import numpy as np
import pytest
from places import ROOT
from pyoxigraph import NamedNode
from sklearn.datasets import load_iris
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from dmkb import KnowledgeGraph
from dmkb.graph.records.datasets import dataset_change
from dmkb.graph.records.taxonomy import find_algorithms
from dmkb.graph.store import Change
from dmkb.graph.terms import describe
from dmkb.graph.vocabulary import KG, graph_named
from dmkb.values.dataset import Dataset
from dmkb.values.errors import DmkbError, DmkbWarning, NotFoundError

SPACE = 'name = "two"\nsteps = ["StandardScaler", ["GaussianNB", {operator = "SVC", C = 10}]]'
EXAMPLES = ROOT / "examples"


class Graph(KnowledgeGraph):
    def counts(self, space=SPACE, datasets=None, **options):
        report = self.run(space, datasets, **{"folds": 3, "jobs": 0} | options)
        return report.ran, report.skipped, report.failed


@pytest.fixture
def iris(tmp_path):
    path = tmp_path / "iris.csv"
    load_iris(as_frame=True).frame.to_csv(path, index=False)
    return path


@pytest.fixture
def graph(store_path, iris):
    with Graph(store_path) as graph:
        graph.load_dataset(iris, measures="simple")
        yield graph


def test_only_missing_and_stale_experiments_are_run(graph):
    assert graph.counts() == (2, 0, 0)
    assert graph.counts([make_pipeline(StandardScaler(), SVC(C=10)), GaussianNB()]) == (1, 1, 0)
    assert graph.counts(seed=np.int64(1)) == (2, 0, 0)
    svc = NamedNode("urn:dmkb:operator:sklearn.svm.SVC")
    corrected = describe(svc, graph_named("descriptions", "corrected"), {KG.revision: 1})
    graph._store.write(Change(add=corrected))
    assert graph.counts() == (1, 1, 0)
    assert graph.counts() == (0, 2, 0)
    assert graph.workflows("two")["experiments"].tolist() == [2, 2]


def test_a_failure_is_repeated_when_asked_or_given_more_time(graph):
    failing = 'steps = ["StandardScaler", "MultinomialNB"]'
    with pytest.warns(
        DmkbWarning, match="cannot run on 'iris'.*Put MinMaxScaler.clip=True. before"
    ):
        (failure,) = graph.run(failing, folds=3, jobs=0).failures
    assert (failure.dataset, failure.workflow) == ("iris", "StandardScaler → MultinomialNB")
    again = graph.run(failing, folds=3, jobs=0)
    assert (again.ran, again.skipped, again.failed_before, again.failed) == (0, 1, 1, 0)
    assert "`retry_failed`" in str(again)
    with pytest.warns(DmkbWarning, match="cannot run"):
        assert graph.counts(failing, retry_failed=True) == (0, 0, 1)
    assert graph.counts(time_limit=1e-9) == (0, 0, 2)
    assert graph.counts(time_limit=1e-9) == (0, 2, 0)
    assert graph.counts(time_limit=60) == (2, 0, 0)


def test_a_cancelled_run_keeps_what_it_finished(graph):
    def cancel(done, total):
        assert total == 2
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        graph.counts(progress=cancel)
    assert graph.counts() == (1, 1, 0)


def test_datasets_out_of_reach_are_named_and_skipped(graph, iris):
    graph._store.write(dataset_change(graph._store, Dataset("urn:dmkb:dataset:1", "far", "far")))
    graph.load_dataset(load_iris(as_frame=True).frame[::2], name="near", measures="simple")
    iris.unlink()
    with pytest.warns(DmkbWarning) as warned:
        report = graph.run(SPACE, folds=3, jobs=0)
    assert (report.ran, report.skipped, set(report.unreachable)) == (2, 0, {"far", "iris"})
    assert "'iris' has moved" in str(warned[0].message)
    assert "no file for: far" in str(warned[1].message)


def test_the_four_workflows_of_section_4_2_run(graph):
    assert graph.counts(EXAMPLES / "section_4_2.toml") == (4, 0, 0)
    for iri in graph.workflows("section_4_2")["iri"]:
        assert graph.describe_workflow(iri).scores[0].mean > 0.9


def test_a_workflow_is_found_by_iri_hash_or_label(graph):
    graph.counts()
    found = graph.describe_workflow("StandardScaler → SVC(C=10)")
    for name in (found.iri, found.iri.rpartition(":")[2][:6], "standardscaler -> svc(c=10)"):
        assert graph.estimator(name)[-1].C == 10
        assert graph.code(name) == found.code
    assert (found.spaces, found.experiments) == (("two",), 1)
    assert "Gaussian" in found.steps[1].algorithms[0]
    assert "mean accuracy 0.9" in str(found)
    with pytest.raises(NotFoundError, match=r"Did you mean 'StandardScaler → GaussianNB'"):
        graph.estimator("StandardScaler → GausianNB")


def test_the_command_loads_a_file_and_keeps_its_groups_together(dmkb, store_path, tmp_path):
    # A patient's two samples are alike, and the class is unrelated to them.
    rows = [f"p{at},{at + sample / 10},{'ab'[at % 2]}" for at in range(20) for sample in (0, 1)]
    (tmp_path / "samples.csv").write_text("\n".join(["patient,size,class", *rows]))
    space = 'steps = [{operator = "KNeighborsClassifier", n_neighbors = 1}]'
    options = ["--groups", "patient", "--space", space, "--jobs", 0, "--store", store_path]
    report = dmkb("run", tmp_path / "samples.csv", *options, "--json").json
    assert (report["ran"], report["skipped"], report["failed"]) == (1, 0, 0)
    with Graph(store_path) as graph:
        assert graph.describe_workflow("KNeighborsClassifier(n_neighbors=1)").scores[0].mean < 0.2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"datasets": "irs"}, "Did you mean 'iris'"),
        ({"datasets": "absent.csv"}, "A file to load must exist"),
        ({"datasets": [[1, 2]]}, "load_dataset"),
        ({"space": SVC}, "Expected a scikit-learn estimator"),
        ({"space": []}, "empty"),
        ({"folds": 1}, "at least 2 folds"),
        ({"folds": 2.5}, "at least 2 folds"),
        ({"seed": -1}, "The seed must be"),
        ({"time_limit": 0}, "positive number of seconds"),
        ({"groups": "patient"}, "how to read a file"),
    ],
)
def test_bad_input_leaves_the_store_as_it_was(graph, arguments, message):
    with pytest.raises(DmkbError, match=message):
        graph.counts(**arguments)
    assert graph.workflows().empty


def test_a_description_reaches_another_graph_on_the_same_folder(store_path):
    with KnowledgeGraph(store_path) as one, KnowledgeGraph(store_path) as other:
        assert find_algorithms(one._store, ["SVC"])
        other.load_algorithms(EXAMPLES / "lightgbm.ttl")
        assert find_algorithms(one._store, ["urn:example:LightGBM"])
