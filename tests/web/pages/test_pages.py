"""The pages over HTTP, as a browser without scripts gets them."""

import csv
import json
import re
from collections import Counter
from urllib.parse import urlencode

import httpx
import pytest
import rdflib

pytestmark = pytest.mark.slow

SECTIONS = (
    *("/", "/experiments", "/experiments/workflows", "/experiments/datasets"),
    *("/algorithms", "/algorithms/add", "/patterns", "/patterns/all", "/query", "/jobs"),
    *("/compare?name=GaussianNB&name=RidgeClassifier", "/imports", "/recommendations"),
)


def iri_of(server, label):
    query = f"SELECT ?it {{ ?it rdfs:label {json.dumps(label)} }} ORDER BY DESC(?it)"
    answer = server.client.get("/sparql", params={"query": query}).json()
    return answer["results"]["bindings"][0]["it"]["value"]


def about(iri):
    return f"/about?{urlencode({'iri': iri})}"


def done(server, visit, **form):
    visit(server.client, "/recommendations/try" if "iri" in form else "/jobs", form)
    job = server.finished(server.client.get("/api/jobs").json()["jobs"][0])
    assert job["state"] == "done", job
    return job


@pytest.fixture(scope="module")
def stranger(server):
    with httpx.Client(base_url=server.url, timeout=120) as client:
        yield client


@pytest.fixture(scope="module")
def recommendation(server, visit, hostile):
    return visit(server.client, "/", {"dataset": iri_of(server, hostile.script), "top": "3"})


@pytest.fixture(scope="module")
def mined(server, visit):
    return done(server, visit, kind="mine"), done(server, visit, kind="evaluate")


def test_links_lead_to_pages_on_which_names_stay_text(server, visit, mined, recommendation):
    """Follows a few links of each sort, from every page that it reaches."""
    waiting, seen, sorts = [*SECTIONS, str(recommendation.url)], set(), Counter()
    while waiting:
        path = waiting.pop()
        page = visit(server.client, path)
        assert page.status == 200, (path, page.text)
        assert not any(name.startswith("on") for _, it in page.tags for name in it), path
        scripts = [it.get("src") or it.get("type") for tag, it in page.tags if tag == "script"]
        assert set(scripts[1:]) <= {"application/json"}, path
        assert not re.search(r"\b(None|nan)\b|&(amp|lt|#\d+);", page.text), path
        for link in page.values("a", "href"):
            link = link.partition("#")[0]
            sort = re.sub(r"(=(urn:dmkb:[a-z]+)?)[^&]*", r"\1", link)
            if link not in seen and sorts[sort] < 2 and re.match("/(?!plots|sparql|openapi)", link):
                seen.add(link)
                sorts[sort] += 1
                waiting.append(link)
    kinds = {sort.rpartition(":")[2] for sort in sorts}
    assert kinds >= {"dataset", "workflow", "experiment", "pattern", "recommendation", "measure"}


def test_a_recommendation_s_page_says_what_the_json_api_does(server, recommendation, hostile):
    wanted = {"dataset": iri_of(server, hostile.script), "top": 3}
    advice = server.client.post("/api/recommendations", json=wanted).json()
    assert f"What to try on {hostile.script}" in recommendation.text
    assert advice["basis"] in recommendation.text
    rows = recommendation.text.split("predicted accuracy ")[1:]
    for entry, row in zip(advice["recommendations"], rows, strict=True):
        interval = f"{entry['low']:.3f}\N{EN DASH}{entry['high']:.3f}"
        assert row.startswith(
            f"{entry['predicted']:.3f} {interval} measured {entry['measured']:.3f}"
        )
        for it in entry["similar_datasets"]:
            cited = f"{it['similarity']:.0%} {it['score']:.3f} {it['place']} of {it['among']}"
            assert f"{it['name']} {cited}" in row


def test_known_values_under_other_names_get_a_winner_for_those(server, visit, make_table):
    renamed = make_table(5, 65).replace({"in": "ill", "out": "well"})
    file = {"file": ("renamed.csv", renamed.to_csv(index=False))}
    page = visit(server.client, "/", {"only": "generative classifier"}, file)
    fields = {it["name"]: it["value"] for tag, it in page.tags if tag == "input"}
    result = done(server, visit, **fields)["result"]
    exec(result["trial"]["code"], fitted := {})
    assert (result["name"], set(fitted["model"].classes_)) == ("line1", {"ill", "well"})


def test_advice_from_the_command_line_is_tried_within_its_list(server, visit, dmkb, monkeypatch):
    monkeypatch.setenv("DMKB_TOKEN", server.token)
    narrowed = ("--with", "generative classifier", "--store", server.url, "--json")
    iri = dmkb("recommend", "line0", *narrowed).json["iri"]
    trial = done(server, visit, iri=iri, tries=3)["result"]["trial"]
    assert [it["label"] for it in trial["attempts"]] == ["GaussianNB"]
    assert "The winner GaussianNB" in visit(server.client, about(iri)).text
    # An earlier release recorded a trial without its report.
    iri = dmkb("recommend", "line3", "--run", "--jobs", 1, *narrowed).json["iri"]
    assert "a constant guess" in visit(server.client, about(iri)).text
    without = f"DELETE WHERE {{ GRAPH ?graph {{ <{iri}/trial> kg:trialReport ?report }} }}"
    server.client.post("/sparql", data={"update": without})
    assert "The winner GaussianNB Without the luck" in visit(server.client, about(iri)).text


def test_a_job_that_waited_tries_no_fewer_than_have_been(server, visit):
    page = visit(server.client, "/", {"dataset": "line5", "top": "2"})
    iri = next(it["value"] for _, it in page.tags if it.get("name") == "iri")
    for tries in (2, 1):
        visit(server.client, "/recommendations/try", {"iri": iri, "tries": tries})
    last = server.finished(server.client.get("/api/jobs").json()["jobs"][0])
    assert len(last["result"]["trial"]["attempts"]) == 2


def test_an_experiment_from_before_a_correction_is_marked(server, visit):
    corrected = "DATA { GRAPH <urn:test> { op:sklearn.naive_bayes.GaussianNB kg:revision 77 } }"
    server.client.post("/sparql", data={"update": f"INSERT {corrected}"})
    results = visit(server.client, about(iri_of(server, "GaussianNB")))
    cited = next(it for it in results.values("a", "href") if "experiment:" in it)
    paths = about(iri_of(server, "line2")), cited, "/experiments?datasets=line2"
    marked = [visit(server.client, it).text for it in paths]
    server.client.post("/sparql", data={"update": f"DELETE {corrected}"})
    assert (marked[0].count("out of date"), "GaussianNB out of date" in marked[0]) == (1, True)
    assert "This experiment is out of date" in marked[1]
    assert "1 experiment here ran before" in marked[2]


@pytest.mark.parametrize("suffix", ["svg", "png"])
def test_every_plot_can_be_saved(server, visit, mined, recommendation, hostile, suffix):
    pattern = next(
        it for it in visit(server.client, "/patterns/all").values("a", "href") if "pattern:" in it
    )
    dataset, workflow = (about(iri_of(server, it)) for it in (hostile.mathematics, "GaussianNB"))
    paths = ["/experiments", "/patterns", dataset, workflow, pattern, recommendation.url]
    links = [it for path in paths for it in visit(server.client, path).values("a", "href")]
    plots = [link for link in links if re.match(rf"/plots/[\w-]+\.{suffix}", link)]
    assert len(plots) == 8
    # Both formats come from one figure, so the second is tried once.
    for link in plots if suffix == "svg" else plots[:1]:
        response = server.client.get(link)
        assert response.headers["content-type"].startswith(f"image/{suffix}"), link
        assert response.content[:8].strip(b"\x89").startswith((b"<?xml", b"PNG"))


def test_a_dataset_is_placed_among_the_others(server, visit):
    rows = [it["rows"] for it in server.client.get("/api/datasets").json()["datasets"]]
    below = (sum(it < 70 for it in rows) + (rows.count(70) - 1) / 2) / (len(rows) - 1)
    text = visit(server.client, about(iri_of(server, "line6"))).text
    assert f"number of instances 70 {below:.0%}" in text


@pytest.mark.parametrize(
    ("path", "found", "absent"),
    [
        ("/algorithms?q=j48", "Splits by gain ratio", "AdaBoost"),
        ("/algorithms?q=no+such+thing", "No algorithm matches", "AdaBoost"),
        ("/algorithms?within=urn:dmkb:term:InterpretableAlgorithm", "CART", "AdaBoost"),
        ("/experiments?datasets=line", "8 datasets by 6 workflows", "=1+1"),
        ("/experiments?workflows=nothing", "No experiments match", "line1"),
        ("/experiments?page=99", "line1", "No experiments"),
        ("/about?iri=dmkb:C4.5", "split criterion gain ratio asserted", "gain ratio inferred"),
        ("/triples?iri=dmkb:C4.5", "dmop:DM-Algorithm inferred", "gain ratio inferred"),
        ("/query?question=citations", "dcterms:license", "ToleratesMissingValues"),
    ],
)
def test_a_page_shows_what_was_asked_for(stranger, visit, path, found, absent):
    text = visit(stranger, path).text
    assert found in text
    assert absent not in text


@pytest.mark.parametrize(
    ("path", "form", "status", "message"),
    [
        ("/nowhere", None, 404, "There is no page at this address"),
        ("/about?iri=urn:nothing", None, 404, "says nothing about <urn:nothing>"),
        ("/about?iri=<b>}", None, 404, "'<b>}' is no IRI"),
        ("/about", None, 422, "iri: Field required"),
        ("/experiments?page=two", None, 422, "page:"),
        ("/jobs", {"kind": "mine", "source": "x"}, 404, "no experiments from 'x'"),
        ("/compare?name=GaussianNB&name=nonesuch", None, 200, "is called 'nonesuch'"),
        ("/imports", {}, 400, "Choose a table"),
        ("/algorithms/edit?name=x", None, 404, "No description file is called 'x'"),
        ("/experiments?space=x", None, 404, "'x'"),
        ("/algorithms?within=x", None, 404, "no class of algorithms"),
        ("/patterns?job=x", None, 404, "mining job"),
        ("/query?question=x", None, 404, "no question 'x'"),
        ("/plots/ranking.svg?iri=dmkb:C4.5", None, 404, "no recommendation"),
        ("/plots/regret.svg?job=999", None, 404, "no job 999"),
        ("/", {"top": "5"}, 400, "Choose a dataset's file"),
        ("/", {"dataset": "line1", "top": "0"}, 422, "top:"),
        ("/", {"dataset": "line1", "only": "nonesuch"}, 404, "nonesuch"),
        ("/algorithms/add", {"text": " "}, 400, "Paste a description"),
        ("/algorithms/add", {"text": "<a> <b"}, 400, "pasted-"),
        ("/jobs", {"kind": "run", "space": "spaces/mine.toml"}, 400, "is no space"),
        ("/jobs/999/cancel", {}, 404, "no job 999"),
        ("/query", {"query": "ASK {}", "download": "turtle"}, 400, "Only CONSTRUCT"),
        ("/query", {"query": " "}, 200, "The query is empty"),
        ("/query", {"query": "DROP ALL"}, 200, "syntax error"),
    ],
)
def test_a_mistake_gets_a_page_that_names_it(server, visit, path, form, status, message):
    page = visit(server.client, path, form)
    assert (page.status, page.values("p", "role")) == (status, ["alert"])
    assert message in page.text


def test_an_axiom_that_is_not_reasoned_with_is_named(server, visit, pytestconfig):
    path = pytestconfig.rootpath / "tests" / "cases" / "descriptions" / "data-facet.ttl"
    form = {"text": path.read_text(encoding="utf-8"), "dry_run": "true"}
    page = visit(server.client, "/algorithms/add", form)
    assert "OWL 2 RL has no datatype restrictions" in page.text
    assert "[xsd:integer with [xsd:minInclusive 2010]]] is a my:C" in page.text


@pytest.mark.parametrize("path", ["/", "/algorithms/add", "/imports", "/jobs"])
def test_without_the_token_a_form_is_disabled_and_says_why(server, stranger, visit, path):
    page = visit(stranger, path)
    assert "dmkb serve printed" in page.text
    assert {"disabled" in it for tag, it in page.tags if tag == "fieldset"} == {True}
    assert "dmkb serve printed" not in visit(server.client, path).text
    refused = visit(stranger, path, {"kind": "mine", "dataset": "line1", "text": "x"})
    assert (refused.status, "The token is needed" in refused.text) == (401, True)
    assert visit(stranger, "/jobs/1/cancel", {}).status == 401


def test_a_long_answer_is_cut_on_the_page_and_whole_in_its_files(stranger, visit):
    query = "SELECT * { ?subject ?property ?value } LIMIT 600"
    page = visit(stranger, "/query", {"query": query})
    assert "The first 500 rows" in page.text
    assert sum(tag == "tr" for tag, _ in page.tags) == 501

    def download(query, name):
        return stranger.post("/query", data={"query": query, "download": name})

    assert len(list(csv.DictReader(download(query, "csv").text.splitlines(True)))) == 600
    assert len(download(query, "json").json()["results"]["bindings"]) == 600
    triples = 'CONSTRUCT { <urn:a> <urn:b> "=1+1", -2 } {}'
    assert len(rdflib.Graph().parse(data=download(triples, "turtle").text, format="turtle")) == 2
    cells = {row["object"] for row in csv.DictReader(download(triples, "csv").text.splitlines())}
    assert cells == {"'=1+1", "-2"}
    assert "answer true" in visit(stranger, "/query", {"query": "ASK {}"}).text


def test_a_description_file_can_be_checked_without_being_added(server, visit):
    text = """<urn:test:nb> <http://www.w3.org/2000/01/rdf-schema#label> "mine" ;
        a <http://www.e-lico.eu/ontologies/dmo/DMOP/DMOP.owl#NaiveBayesAlgorithm> ."""
    files = {"file": ("mine.ttl", text)}
    page = visit(server.client, "/algorithms/add", {"dry_run": "true"}, files)
    assert "Checked mine.ttl" in page.text
    assert "generative classifier" in page.text
    assert visit(server.client, about("urn:test:nb")).status == 404


def test_a_wide_file_with_its_classes_in_another_is_previewed(server, visit):
    genes = "\n".join(f"g{at},{at},{at % 7},{at % 5},{at % 3}" for at in range(300))
    files = {
        "file": ("genes.csv", f"gene,s1,s2,s3,s4\n{genes}"),
        "labels": ("labels.csv", "sample,class\ns1,a\ns2,a\ns3,b\ns4,b"),
    }
    page = visit(server.client, "/", {"action": "columns", "samples_in_columns": "on"}, files)
    assert [it["value"] for _, it in page.tags if it.get("name") == "target"] == ["class"]
    wide = ",".join(f"g{at}" for at in range(300)) + "\n" + ",".join("1" * 300)
    page = visit(server.client, "/", {"action": "columns"}, {"file": ("wide.csv", wide)})
    assert "300 columns, of which the first and the last are shown" in page.text
    assert {"g0", "g299"} <= set(page.values("option", "value"))


def test_an_empty_store_says_what_to_do_and_fills_from_the_pages(
    serving, store_path, visit, make_table
):
    with serving(store_path) as server:
        for path, advice in {
            "/": "This store has no experiments",
            "/experiments": "No experiments yet",
            "/experiments/workflows": "No experiments yet",
            "/experiments/datasets": "No datasets yet",
            "/patterns": "No experiments yet",
            "/patterns/all": "No experiments yet",
            "/jobs": "No dataset here has a file",
        }.items():
            assert advice in visit(server.client, path).text, path
        file = {"file": ("first.csv", make_table(1).to_csv(index=False))}
        dataset = visit(server.client, "/", {"action": "add"}, file)
        assert "Nothing has run on it yet" in dataset.text
        # More neighbours than there are rows, so that one workflow fails.
        space = 'steps = [{ operator = "KNeighborsClassifier", n_neighbors = [1, 500] }]'
        done(server, visit, kind="run", space="general", own_space=space)
        listed = visit(server.client, "/jobs").text
        assert "1 experiment ran, 1 failed" in listed
        assert "(n_neighbors=500) failed on first: " in listed
        assert "1 dataset by 2 workflows" in visit(server.client, "/experiments").text
        assert "(n_neighbors=500) failed" in visit(server.client, dataset.url).text
        assert "Nothing has been mined yet" in visit(server.client, "/patterns").text
        visit(server.client, "/jobs", {"kind": "evaluate"})
        server.finished(server.client.get("/api/jobs").json()["jobs"][0])
        assert "needs experiments from at least 2" in visit(server.client, "/patterns").text
        # An import that is called as one of dmkb's spaces leads to its own.
        results = "dataset,model,accuracy\niris,SVC,0.9\niris,J48,0.8\nwine,SVC,0.7\n"
        visit(server.client, "/imports", {"protocol": "team"}, {"file": ("grown.csv", results)})
        links = visit(server.client, "/imports").values("a", "href")
        heat_map = next(it for it in links if it.startswith("/experiments?") and "grown" in it)
        assert "2 datasets by 2 workflows" in visit(server.client, heat_map).text
