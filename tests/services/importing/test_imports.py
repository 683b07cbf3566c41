"""What holds for every import: identity, all or nothing, removal, and unknown operators."""

import pickle

import pandas as pd
import pytest
from sklearn.datasets import load_iris

from dmkb import KnowledgeGraph
from dmkb.values.errors import DmkbError, DmkbWarning

LONG = "dataset,model,accuracy\niris,SVC,0.9\niris,GaussianNB,0.8\nwine,SVC,0.7\n"
SCORES = {("iris", "SVC"): 0.9, ("iris", "GaussianNB"): 0.8, ("wine", "SVC"): 0.7}
TREE_RESULTS = """
SELECT ?score WHERE {
  ?experiment dmop:executes/kg:usesAlgorithm/a dmop:ClassificationTreeInductionAlgorithm ;
    metric:accuracy ?score
}"""


@pytest.mark.slow
def test_importing_twice_adds_nothing_however_the_file_was_saved(graph, write, quads_in):
    assert graph.load_results(write(LONG)).status == "added"
    before = quads_in(graph)
    header, *rows = LONG.replace(",", ";").splitlines()
    again = write("\r\n".join([header, *reversed(rows)]), "copy.csv")
    for source in (write(LONG), again):
        report = graph.load_results(source)
        assert (report.status, report.name) == ("unchanged", "results")
    assert quads_in(graph) == before


@pytest.mark.slow
def test_a_changed_source_leaves_what_a_first_import_of_it_would(graph, write, quads_in):
    changed = "dataset,model,f1\niris,SVC,0.5\nzoo,J48,0.6\n"
    graph.load_results(write(changed))
    fresh = quads_in(graph)
    graph.remove("results")
    graph.load_results(write(LONG), datasets=write("name,rows\niris,1\nwine,2\n", "sizes.csv"))
    assert graph.load_results(write(changed)).status == "replaced"
    assert quads_in(graph) == fresh


def test_an_import_takes_no_other_space_s_name(graph, write):
    graph.load_results(write(LONG, "regression.csv"))
    assert sorted(graph.workflows("my-regression")["label"]) == ["GaussianNB", "SVC"]
    with pytest.raises(DmkbError, match="There is a space 'my-regression'"):
        graph.load_results(write(LONG.replace("SVC", "J48"), "my-regression.csv"))
    graph.remove("regression")
    assert not graph.query("ASK { ?space a kg:Space }")


def test_another_file_of_the_same_name_replaces_an_import_only_on_request(graph, write):
    graph.load_results(write(LONG))
    other = write(LONG.replace("0.9", "0.1"), "other/results.csv")
    with pytest.raises(DmkbError, match="another `name`"):
        graph.load_results(other)
    assert graph.load_results(other, name="results").status == "replaced"


@pytest.mark.slow
def test_a_bad_row_stores_nothing(graph, write, quads_in):
    graph.load_results(write(LONG))
    before = quads_in(graph)
    for name in ("results", "new"):
        with pytest.raises(DmkbError, match=r"results\.csv, line 6"):
            graph.load_results(write(LONG + "zoo,SVC,0.5\nzoo,J48,oops\n"), name=name)
    assert quads_in(graph) == before


@pytest.mark.slow
def test_an_interrupted_import_stores_nothing(graph, quads_in):
    def interrupt(done, total):
        if done == total:
            raise KeyboardInterrupt

    before = quads_in(graph)
    table = pd.DataFrame(0.5, pd.Index(range(100), name="dataset"), [f"w{at}" for at in range(50)])
    with pytest.raises(KeyboardInterrupt):
        graph.load_results(table, name="large", metric="accuracy", progress=interrupt)
    assert quads_in(graph) == before


@pytest.mark.slow
@pytest.mark.parametrize("large", [100, 1000], ids=["by rebuilding", "by deleting"])
def test_removing_an_import_leaves_the_store_as_it_was(
    graph, write, survey, quads_in, monkeypatch, large
):
    monkeypatch.setattr("dmkb.graph.records.imports.LARGE_IMPORT", large)
    graph.load_results(write(LONG))
    before = quads_in(graph)
    graph.load_results(**survey)
    assert list(graph.imports()["experiments"]) == [3, 144]
    assert graph.remove("survey").experiments == 144
    assert quads_in(graph) == before


@pytest.mark.slow
def test_imports_share_names_and_results_only_under_one_protocol(graph, write, scores_in):
    more = "dataset,model,accuracy\niris,SVC,0.9\niris,J48,0.6\n"
    graph.load_results(write(LONG), protocol="lab")
    assert graph.load_results(write(more, "more.csv"), protocol="lab").experiments == 1
    assert scores_in(graph) == SCORES | {("iris", "J48"): 0.6}
    graph.remove("results")
    assert scores_in(graph) == {("iris", "SVC"): 0.9, ("iris", "J48"): 0.6}

    with pytest.warns(DmkbWarning, match="other datasets called 'iris'"):
        graph.load_results(write(LONG))
    assert scores_in(graph)["iris (results)", "SVC"] == 0.9
    with pytest.raises(DmkbError, match=r"different protocols.*'lab'; 'results'"):
        graph.mine()


def test_a_disputed_score_is_kept_as_it_was(graph, write, scores_in):
    graph.load_results(write(LONG), protocol="lab")
    with pytest.warns(DmkbWarning, match="holds 1 of these experiments with other scores"):
        graph.load_results(write(LONG.replace("0.9", "0.1"), "more.csv"), protocol="lab")
    assert scores_in(graph) == SCORES


def test_pooling_a_source_s_protocols_is_said_aloud(graph, write):
    path = write("dataset,model,protocol,accuracy\na,SVC,holdout,.9\na,J48,10-fold,.8\n")
    with pytest.warns(DmkbWarning, match="2 protocols"):
        assert graph.load_results(path, protocol="lab").protocols == ("lab",)


@pytest.mark.slow
def test_a_metric_has_one_direction_which_is_never_guessed(graph, write):
    def load(column, **options):
        return graph.load_results(write(LONG.replace("accuracy", column)), **options).metrics

    with pytest.raises(DmkbError, match="`lower_is_better=True` or `lower_is_better=False`"):
        load("cost", metric="cost")
    with pytest.raises(DmkbError, match="lower 'accuracy' cannot be better"):
        load("accuracy", lower_is_better=True)
    assert load("log_loss") == {"log_loss": False}
    assert load("score", lower_is_better=False) == {"score": True}
    with pytest.raises(DmkbError, match="lower or a higher 'score'"):
        graph.load_results(write("dataset,model,score\na,SVC,3\n", "errors.csv"))


@pytest.mark.slow
def test_a_filled_template_gives_stored_experiments_their_classes(dmkb, store_path, write):
    name = 'Grove "2" #beta\\'
    path = write('dataset,model,accuracy\niris,"Grove ""2"" #beta\\",0.9\niris,SVC,0.8\n')
    template = path.with_name("grove.ttl")
    load = ("load", "results", path, "--store", store_path, "--json")
    assert dmkb(*load, "--template", template).json["unknown_operators"] == {name: 1}
    assert "takes a new file" in dmkb(*load, "--template", template).err
    with KnowledgeGraph(store_path) as graph:
        assert graph.query(TREE_RESULTS).empty
        with pytest.raises(DmkbError, match="FILL_IN"):
            graph.load_algorithms(template)
        template.write_text(
            template.read_text().replace("FILL_IN", "UnivariateTreeInductionAlgorithm")
        )
        graph.load_algorithms(template)
        assert list(graph.query(TREE_RESULTS)["score"]) == [0.9]
    again = dmkb(*load).json
    assert (again["status"], again["unknown_operators"]) == ("unchanged", {})


def test_matching_names_puts_results_on_the_store_s_own_datasets(graph, write):
    graph.load_dataset(*load_iris(return_X_y=True), name="iris", measures="simple")
    [iris] = graph.datasets()["iri"]
    assert graph.load_results(write(LONG), match_names=True).unmeasured_datasets == 1
    assert len(graph.query(f"SELECT * WHERE {{ ?experiment dmop:hasInput <{iris}> }}")) == 2
    graph.remove("results")
    assert list(graph.datasets()["iri"]) == [iris]


def test_characteristics_from_elsewhere_are_not_ours_even_under_our_names(graph, write):
    sizes = write("dataset,n_instances\niris,150\nwine,178\n", "sizes.csv")
    report = graph.load_results(write(LONG), datasets=sizes, name="dmkb")
    assert not graph.query("ASK { ?dataset measure:n_instances ?rows }")
    found = graph.query("SELECT ?rows { ?m a kg:ForeignMeasure . ?dataset ?m ?rows }")["rows"]
    assert sorted(found) == [150, 178]
    assert "dmkb load datasets" in str(report)


class Trap:
    def __init__(self, trace):
        self.trace = trace

    def __reduce__(self):
        return self.trace.touch, ()


@pytest.mark.parametrize("name", ["search.pkl", "search.joblib", "search.csv"])
def test_no_pickle_is_opened(graph, tmp_path, name):
    trace = tmp_path / "opened"
    (tmp_path / name).write_bytes(pickle.dumps(Trap(trace)))
    for load in (graph.load_results, graph.load_workflows):
        with pytest.raises(DmkbError, match=name):
            load(tmp_path / name)
    assert not trace.exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["absent.csv"], "absent.csv"),
        (["."], "neither an ASlib scenario"),
        (["results.csv", "--estimator", "SVC"], "--estimator does not apply"),
        (["results.csv", "--name", " "], "cannot be empty"),
        (["results.csv", "--workflows", "absent.csv"], "absent.csv"),
    ],
)
def test_the_command_refuses_with_a_message(
    dmkb, store_path, write, monkeypatch, arguments, message
):
    monkeypatch.chdir(write(LONG).parent)
    finished = dmkb("load", "results", *arguments, "--store", store_path)
    assert (finished.status, finished.out) == (1, "")
    assert message in finished.err


@pytest.mark.slow
def test_a_remote_store_takes_replaces_and_removes_an_import(oxigraph_url, write, scores_in):
    with KnowledgeGraph(oxigraph_url(), starter=False) as graph:
        graph.load_results(write(LONG.replace("0.9", "0.1")))
        assert graph.load_results(write(LONG)).status == "replaced"
        assert scores_in(graph) == SCORES
        graph.remove("results")
        assert graph.contents().datasets == graph.contents().workflows == 0


def test_importing_again_brings_back_what_was_removed(graph, write, scores_in):
    graph.load_results(write(LONG))
    graph.remove("wine")
    assert graph.load_results(write(LONG)).status == "replaced"
    assert scores_in(graph) == SCORES


@pytest.mark.slow
def test_an_import_never_inherits_a_score_that_its_source_lacks(graph, write, scores_in):
    header = "dataset,model,accuracy\n"
    second = write(header + "iris,SVC,0.9\nzoo,SVC,0.5\n", "second.csv")
    graph.load_results(write(header + "iris,SVC,0.9\n"), protocol="lab")
    graph.load_results(second, protocol="lab")
    with pytest.warns(DmkbWarning, match="differ from another import's"):
        graph.load_results(write(header + "iris,SVC,0.1\n"), protocol="lab")
    assert graph.load_results(second, protocol="lab").status == "unchanged"
    graph.remove("results")
    assert scores_in(graph) == {("zoo", "SVC"): 0.5}
    graph.load_results(second, protocol="lab")
    assert scores_in(graph) == {("iris", "SVC"): 0.9, ("zoo", "SVC"): 0.5}


def test_an_import_does_not_join_a_protocol_by_having_its_name(graph, write):
    graph.load_results(write(LONG), protocol="lab")
    with pytest.raises(DmkbError, match="share a protocol 'lab'"):
        graph.load_results(write("dataset,model,accuracy\nzoo,SVC,0.5\n", "lab.csv"))


def test_pooled_imports_that_disagree_on_a_characteristic_say_so(graph, write):
    sizes = pd.DataFrame({"name": ["iris", "wine"], "rows": [150, 178]})
    graph.load_results(write(LONG), datasets=sizes, protocol="lab")
    with pytest.warns(DmkbWarning, match="New values of 'rows'"):
        graph.load_results(write(LONG, "more.csv"), datasets=sizes.assign(rows=1), protocol="lab")
