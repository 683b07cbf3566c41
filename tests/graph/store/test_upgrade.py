"""Stores of other releases: an older one takes up what is new, and a newer one stays untouched."""

import shutil
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest

from dmkb import DmkbWarning, KnowledgeGraph
from dmkb.graph.records.datasets import (
    characteristic_quads,
    dataset_change,
    dataset_quads,
    read_datasets,
)
from dmkb.graph.records.experiments import (
    experiment_change,
    experiment_quads,
    protocol_change,
    read_experiments,
)
from dmkb.graph.records.starter import SHARED_FILE, write_starter_file
from dmkb.graph.records.workflows import (
    read_spaces,
    read_workflows,
    space_change,
    space_quads,
    workflow_quads,
)
from dmkb.graph.store import EmbeddedStore, upgrade
from dmkb.graph.store.folder import open_folder
from dmkb.graph.vocabulary import STARTER_GRAPH
from dmkb.loaders.workflows.spaces import PLANNED, shipped_spaces
from dmkb.values.dataset import Characteristics, Dataset, Location
from dmkb.values.experiment import Experiment, Protocol
from dmkb.values.identity import name_in
from dmkb.values.spaces import OUR_SPACES
from dmkb.values.task import OUR_METRICS
from dmkb.values.workflow import Block, Step, Workflow

pytestmark = pytest.mark.slow

FROZEN = Path(__file__).with_name("format-1.nq.xz")
BAYES = Workflow(Block.chain([Step("sklearn.naive_bayes.GaussianNB")]), "Bayes")
SVM = Workflow(Block.chain([Step("sklearn.svm.SVC")]), "SVM")


def dataset(name):
    return Dataset(f"urn:dmkb:dataset:{name}", name, name)


def experiment(name, workflow, accuracy):
    return Experiment(dataset(name).iri, workflow.iri, Protocol(), {"accuracy": accuracy})


@pytest.fixture
def release(tmp_path, monkeypatch):
    """Return a function that ships other starter experiments."""
    monkeypatch.setattr(upgrade, "STARTER", tmp_path / "starter")

    def ship(names, workflows, accuracy, space="shipped"):
        shutil.rmtree(upgrade.STARTER, ignore_errors=True)
        upgrade.STARTER.mkdir()
        shared = [quad for workflow in workflows for quad in workflow_quads(workflow)]
        shared += space_quads(space, [workflow.iri for workflow in workflows])
        shared += protocol_change(EmbeddedStore.in_memory(), Protocol(), OUR_METRICS).add
        write_starter_file(upgrade.STARTER / SHARED_FILE, shared)
        for name in names:
            measured = Characteristics({"class_entropy": accuracy})
            quads = [
                *dataset_quads(dataset(name)),
                *characteristic_quads(dataset(name).iri, measured),
            ]
            for workflow in workflows:
                quads += experiment_quads(experiment(name, workflow, accuracy), STARTER_GRAPH)
            write_starter_file(upgrade.STARTER / f"{name}.nq.xz", quads)

    return ship


def test_new_starter_experiments_come_in_and_the_user_s_changes_stay(release, tmp_path):
    release(["kept", "removed", "rerun"], [BAYES], 0.5)
    loaded = replace(dataset("rerun"), study="my study", location=Location(str(FROZEN)))
    with KnowledgeGraph(tmp_path / "store") as graph:
        store = graph._store
        graph.remove("removed")
        store.write(dataset_change(store, dataset("mine")), dataset_change(store, loaded))
        own = [experiment("mine", BAYES, 0.9), experiment("rerun", BAYES, 0.8)]
        store.write(experiment_change(store, own))

    release(["kept", "removed", "rerun", "new"], [replace(BAYES, label="renamed"), SVM], 0.6)
    with KnowledgeGraph(tmp_path / "store") as graph:
        workflows = read_workflows(graph._store)
        scores = {
            (name_in(it.dataset), workflows[it.workflow].label): it.scores["accuracy"]
            for it in read_experiments(graph._store, Protocol())
        }
        assert scores == {
            **{(name, label): 0.6 for name in ("kept", "new") for label in ("renamed", "SVM")},
            ("rerun", "SVM"): 0.6,
            ("rerun", "renamed"): 0.8,
            ("mine", "renamed"): 0.9,
        }
        assert [*read_datasets(graph._store).values()] == [
            *map(dataset, ("kept", "mine", "new")),
            loaded,
        ]
        assert list(graph.query("SELECT ?h { ?d measure:class_entropy ?h }")["h"]) == [0.6] * 3
        assert graph.query(f"ASK {{ <{SVM.iri}> kg:usesAlgorithm dmkb:GaussianKernelCSVC }}")
        assert graph.check() == []


def test_a_starter_dataset_that_was_removed_and_loaded_again_stays(release, tmp_path):
    release(["back"], [BAYES], 0.5)
    loaded = replace(dataset("back"), location=Location(str(FROZEN)))
    with KnowledgeGraph(tmp_path / "store") as graph:
        graph.remove("back")
        graph._store.write(dataset_change(graph._store, loaded))
    release(["back"], [BAYES], 0.6)
    with KnowledgeGraph(tmp_path / "store") as graph:
        assert [*read_datasets(graph._store).values()] == [loaded]


def test_a_user_s_space_makes_way_for_a_new_one_of_its_name(release, tmp_path, monkeypatch):
    release(["first"], [BAYES], 0.5, "general")
    with monkeypatch.context() as earlier:
        earlier.setattr(upgrade, "VERSION", "0.1.0")
        with KnowledgeGraph(tmp_path / "store") as graph:
            for name in ("classification", "planned", "my-planned"):
                members = [BAYES] if name == "my-planned" else [SVM]
                graph._store.write(space_change(graph._store, name, members))
    release(["first"], [BAYES], 0.6, "classification")
    with pytest.warns(DmkbWarning, match="so yours is called 'my-"):
        KnowledgeGraph(tmp_path / "store").close()
    release(["first"], [BAYES], 0.7, "classification")
    with KnowledgeGraph(tmp_path / "store") as graph:
        assert read_spaces(graph._store) == {
            **{it: [BAYES.iri] for it in ("general", "classification", "my-planned")},
            **{it: [SVM.iri] for it in ("my-classification", "my-planned-2")},
        }


def test_the_upgrade_knows_every_space_of_dmkb_s_own():
    assert OUR_SPACES.keys() == {*shipped_spaces(), PLANNED}


def test_a_store_created_empty_stays_without_starter_experiments(release, tmp_path, dmkb):
    release(["first"], [BAYES], 0.5)
    assert dmkb("init", "--empty", "--store", tmp_path / "store").status == 0
    release(["second"], [BAYES], 0.5)
    with KnowledgeGraph(tmp_path / "store") as graph:
        assert graph.contents().experiments == 0


def test_a_frozen_dump_takes_up_today_s_ontology_and_keeps_what_its_user_added(tmp_path):
    """The dump holds an ontology of three triples, so what follows must come from today's."""
    with KnowledgeGraph.restore(FROZEN, tmp_path / "store") as graph:
        contents = graph.contents()
        assert (contents.datasets, contents.workflows, contents.experiments) == (2, 4, 4)
        assert not graph.query("ASK { kg:RetiredTerm ?property ?value }")
        assert graph.query(
            "ASK { ?mine rdfs:label 'my Bayes' ; a dmop:GenerativeAlgorithm, kg:HighBiasAlgorithm }"
        )
        best = graph.query("best-on-dataset", dataset="iris")
        assert best.set_index("workflow")["score"]["GaussianNB"] == pytest.approx(144 / 150)
        assert list(graph.imports()["name"]) == ["elsewhere"]
        assert [finding for finding in graph.check() if finding.is_fault] == []


def contents_of(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_store_of_a_newer_format_is_refused_untouched(store_path, dmkb):
    (store_path / "dmkb-format-2").touch()
    before = contents_of(store_path)
    refused = dmkb("query", "ASK {}", "--store", store_path)
    assert (refused.status, contents_of(store_path)) == (1, before)
    assert "Upgrade dmkb" in refused.err


def test_an_older_release_leaves_a_newer_release_s_knowledge_alone(store_path, monkeypatch):
    with closing(open_folder(store_path)) as store:
        before = set(store.quads())
        monkeypatch.setattr(upgrade, "VERSION", "0.0.9")
        upgrade.bring_up_to_date(store)
        assert set(store.quads()) == before


def test_a_folder_with_other_files_is_not_made_a_store(tmp_path, dmkb):
    (tmp_path / "thesis.tex").touch()
    refused = dmkb("init", "--store", tmp_path)
    assert (refused.status, len(list(tmp_path.iterdir()))) == (1, 1)
    assert "no dmkb store" in refused.err
