"""A team's everyday jobs in headless Chromium, on a starter store that also holds an import."""

import csv
import re
import shutil
from urllib.parse import urlsplit

import httpx
import numpy as np
import pandas as pd
import pytest
from browsing import CASES, choose, field, fits_a_phone, follow, go, press, says, says_once_read
from playwright.sync_api import expect, sync_playwright

from dmkb import DmkbWarning, KnowledgeGraph, load_model

pytestmark = pytest.mark.slow

OFFLINE = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
]
PATIENCE_MS = 120_000
expect.set_options(timeout=PATIENCE_MS)
# Enough work to hold up the jobs behind it until it is cancelled.
LONG_SPACE = f'steps = [{{ operator = "ExtraTreesClassifier", n_estimators = {[*range(5, 300)]} }}]'


@pytest.fixture(scope="module")
def browser(require):
    require(shutil.which("chromium"), "chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=OFFLINE)


@pytest.fixture(scope="module")
def server(serving, built_once, new_store, copied):
    def build(path):
        shutil.move(new_store(starter=True), path)
        with KnowledgeGraph(path) as graph, pytest.warns(DmkbWarning, match="other datasets"):
            graph.load_results(CASES / "lab.csv")

    with serving(copied(built_once("starter-and-lab", build))) as running:
        yield running


@pytest.fixture
def page(browser, server):
    """A visitor with the token. Any error, dialog or request to another host fails the test."""
    faults, hosts = [], set()
    permissions = ["clipboard-read", "clipboard-write"]
    with browser.new_context(base_url=server.url, permissions=permissions) as context:
        context.set_default_timeout(PATIENCE_MS)
        page = context.new_page()
        page.on("console", lambda it: it.type in ("error", "warning") and faults.append(it.text))
        page.on("pageerror", faults.append)
        page.on("dialog", lambda it: (faults.append(it.message), it.dismiss()))
        context.on("request", lambda it: hosts.add(urlsplit(it.url).netloc))
        page.goto(f"/?token={server.token}")
        yield page
    # One test cuts the connection itself.
    assert [it for it in faults if "ERR_CONNECTION_REFUSED" not in str(it)] == []
    assert hosts - {""} == {urlsplit(server.url).netloc}


def test_every_question_of_the_reader_is_answered_on_the_form(page, make_table):
    notes = "#reading-notes"
    choose(page, "icd.csv")
    page.locator("select#target").select_option("diagnosis")
    press(page, "Use “Task” set to “classification”")
    says(page, "12 classes. The target is 'diagnosis'", notes)

    choose(page, "clinic-stray.csv")
    press(page, "Use “names” for “glucose”")
    says(page, "5 features", notes)
    page.get_by_label("Read as names: glucose").uncheck()
    press(page, "Use “Words that mean no value” set to “n.d.”")
    expect(field(page, "missing")).to_have_value("n.d.")
    says(page, "5 features", notes)

    choose(page, "two-sheets.xlsx")
    says(page, "The largest sheet, 'Raw log', was read", notes)
    expect(field(page, "missing")).to_have_value("")
    page.locator("select#target").select_option("who")
    field(page, "sheet").select_option("Data")
    says(page, "the file has no 'who'", notes)
    expect(page.get_by_label("Ignore diagnosis")).to_be_visible()
    field(page, "header_line").fill("999")
    page.keyboard.press("Tab")
    expect(page.locator("input#sheet")).to_have_value("Data")
    fits_a_phone(page)

    choose(page, "wrapped.xlsx")
    page.locator("select#target").select_option(label="Diagnosis (final)")
    says(page, "2 classes. The target is 'Diagnosis\\n(final)'", notes)

    wide = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 150))).add_prefix("g")
    wide.insert(75, "ward", np.arange(40) // 4)
    choose(page, wide.assign(label=["a", "b"] * 20), "wide.csv")
    says(page, "152 columns, of which the first and the last are shown")
    field(page, "groups").fill("ward")
    page.get_by_label("Other columns to ignore").fill("g70\ng71")
    page.keyboard.press("Tab")
    says(page, "40 rows, 148 features", notes)

    choose(page, make_table(51).assign(label="same"), "one-class.csv")
    page.locator("select#target").select_option("label")
    press(page, "Recommend")
    expect(page.get_by_role("alert")).to_contain_text("'label'")
    expect(page.get_by_label("Drop ")).to_have_value(re.compile("one-class.csv"))
    expect(page.get_by_role("button", name="Recommend")).to_be_enabled()


def test_a_recommendation_keeps_its_choices_its_cautions_and_its_winner(page, server, hostile):
    table = pd.read_csv(CASES / "clinic.csv").rename(columns={"diagnosis": hostile.script})
    table.insert(0, "ward", np.arange(len(table)) % 20)
    table.insert(0, "leak", table[hostile.script])
    choose(page, table, "clinic.csv")
    expect(page.locator("select#target")).to_have_value("region")
    field(page, "target").select_option(hostile.script)
    field(page, "groups").select_option("ward")
    page.get_by_label("Ignore bmi").check()
    page.get_by_text("How to read it").click()
    field(page, "max_rows").fill("120")
    field(page, "encoding").fill("utf-8")
    with page.expect_response(lambda it: it.request.method == "POST"):
        page.keyboard.press("Tab")
    says(page, "drawn from 200", "#reading-notes")
    expect(page.locator("[aria-busy]")).to_have_count(0)
    expect(field(page, "target")).to_have_value(hostile.script)
    expect(field(page, "groups")).to_have_value("ward")
    expect(page.get_by_label("Ignore bmi")).to_be_checked()
    page.get_by_text("Narrow the candidates").click()
    field(page, "only").fill("interpretable")
    field(page, "without").fill("ensemble")
    press(page, "Recommend")
    says(page, f"5 features, 2 classes, target {hostile.script}", ".lead")
    recommendation = page.url

    # Its evidence leads to an experiment with the score that was cited.
    cited = page.locator(".evidence tbody tr").first.get_by_role("link").last
    score = cited.inner_text()
    cited.click()
    expect(page.get_by_role("row", name=re.compile("^Accuracy higher"))).to_contain_text(score)

    go(page, "Recommend")
    follow(page.locator("aside"), "clinic")
    expect(page).to_have_url(recommendation)
    says(page, "Only workflows with “interpretable”")
    says(page, re.compile("Read from clinic.csv .* ignore: bmi .* rows: 120"))
    expect(page.locator("main > .note").filter(has_text="'leak'")).to_have_count(1)
    field(page, "tries").fill("2")
    press(page, "Run them")
    press(page, "Copy the code")
    expect(page.get_by_role("button", name="Copied")).to_be_visible()
    exec(
        page.evaluate("navigator.clipboard.readText()"),
        fitted := {"X": table, "y": table[hostile.script]},
    )
    assert set(fitted["model"].predict(table)) == set(table[hostile.script])
    tried = page.locator("#trial tbody a")
    expect(tried).to_have_count(2)
    for link in tried.all():
        workflow = link.get_attribute("href").partition("=")[2]
        query = f"ASK {{ <{workflow}> kg:usesAlgorithm/a kg:InterpretableAlgorithm }}"
        assert server.client.get("/sparql", params={"query": query}).json()["boolean"]
    winner = page.locator(".winner").inner_text()
    fits_a_phone(page)

    long_job = {"kind": "run", "space": LONG_SPACE, "datasets": ["clinic"]}
    long_job = server.client.post("/api/jobs", json=long_job).json()
    press(page, "Try more")
    press(page.locator("#trying"), "Cancel")
    says(page, "cancelled", "#trying")
    expect(page.locator(".winner")).to_have_text(winner)

    go(page, "Jobs")
    running = page.get_by_role("listitem").filter(has_text=f"job {long_job['id']} ")
    expect(running).to_contain_text("Run experiments on clinic")
    page.route("**/jobs/list*", lambda it: it.abort("connectionrefused"))
    expect(page.locator("#lost")).to_be_visible()
    page.unroute("**/jobs/list*")
    expect(page.locator("#lost")).to_be_hidden()
    with page.expect_navigation():
        press(running, "Cancel")
    assert running.locator(".tag").inner_text() in ("cancelling", "cancelled")
    server.finished(long_job)
    follow(page, "See the recommendation")
    expect(page).to_have_url(recommendation)
    expect(page.locator(".winner")).to_have_text(winner)


def test_numbers_are_predicted_and_shown_by_their_own_metrics(page):
    points = np.random.default_rng(5).normal(size=(60, 3))
    rents = pd.DataFrame(points[:, :2], columns=["a", "b"]).assign(day=range(60))
    choose(page, rents.assign(price=points.sum(axis=1) * 25_000), "rents.csv")
    page.locator("select#time").select_option("day")
    field(page, "top").fill("1")
    page.get_by_text("Narrow the candidates").click()
    field(page, "only").fill("interpretable")
    field(page, "without").fill("ensemble")
    press(page, "Recommend")
    says(page, "target price (regression)")
    says(page, "Metric: RMSE (lower is better)")
    field(page, "tries").fill("1")
    press(page, "Run them")
    says(page, re.compile(r"'day'.* a constant guess \d\d,\d{3}", re.S), "#trial")
    follow(page, "rents")
    says_once_read(page, "behind the best is in relative error")
    expect(page.get_by_role("navigation", name="Metrics")).not_to_contain_text("Accuracy")
    go(page, "Experiments")
    expect(field(page, "metric")).to_have_value("rmse")
    says_once_read(page, "rents")
    expect(page.locator(".names").get_by_text("iris", exact=True)).to_have_count(0)


def test_people_find_their_own_results(page):
    by_accuracy = "Source: lab. Metric: accuracy (higher is better)."
    by_loss = "Source: lab. Metric: log loss (lower is better)."
    page.goto("/experiments?space=lab")
    says(page, by_accuracy)
    says(page, "StandardScaler + PCA + KNeighborsClassifier", ".families")
    fits_a_phone(page)
    page.goto("/experiments?source=dmkb's own protocols&datasets=huge")
    says(page, "so these are from lab")
    for _ in range(2):
        page.locator("#cells").press("ArrowRight")
    says(page, "failed", "#readout")
    follow(page.locator("#readout"), "huge")
    says(page, re.compile("8 experiments failed.*memout", re.S), "#failures")

    go(page, "Experiments")
    field(page, "metric").select_option("log_loss")
    says(page, by_loss)
    cells = page.locator("#cells")
    cells.hover(position={"x": 3, "y": 3})
    dataset, workflow, result = page.locator("#readout > *").all_inner_texts()
    cells.click(position={"x": 3, "y": 3})
    expect(page.locator("h1")).to_have_text(f"{workflow} on {dataset}")
    stored = page.get_by_role("row", name="Log loss").locator(".number").inner_text()
    assert float(re.search(r"[\d.]+", result)[0]) == pytest.approx(float(stored), abs=1e-3)
    follow(page, workflow)
    says(page, by_loss)
    fits_a_phone(page)

    go(page, "Algorithms")
    go(page, "Experiments")
    follow(page, "Datasets")
    says(page, "17 datasets", "thead")
    field(page, "q").fill("kunden")
    press(page, "Search")
    expect(page.locator("tbody a")).to_have_text(["kunden_ü"])
    fits_a_phone(page)
    follow(page, "kunden_ü")
    says(page, by_loss)
    fits_a_phone(page)

    follow(page.get_by_role("navigation", name="Metrics"), "Accuracy")
    go(page, "Experiments")
    follow(page, "Compare")
    page.get_by_label("This", exact=True).fill("decision tree")
    page.get_by_label("Against").fill("naive Bayes")
    press(page, "Compare")
    says(page, "naive Bayes is ahead.")
    says(page, by_accuracy)
    scores = pd.read_csv(CASES / "lab.csv").pivot(index="dataset", columns="workflow")["accuracy"]
    wins = (scores["decision tree"] > scores["naive Bayes"]).sum()
    says(page, f"decision tree wins on {wins} dataset")
    expect(page.locator("img.plot")).not_to_have_js_property("naturalWidth", 0)
    fits_a_phone(page)

    page.goto("/jobs")
    mining = page.locator("section").filter(has_text="Mine patterns")
    mining.get_by_label("Space").select_option("lab")
    press(mining, "Mine")
    follow(page.get_by_role("listitem").filter(has_text="· lab ·"), "See the patterns")
    says(page, by_accuracy)
    says(page, "each workflow\N{RIGHT SINGLE QUOTATION MARK}s commoner label", "#meta-tree")
    page.goto("/patterns")
    says(page, "Source: dmkb's own protocols")


def test_uploaded_results_are_mined_evaluated_and_marked_once_they_change(page, server, hostile):
    page.goto("/imports")
    choose(page, "brier.csv")
    press(page, "Import")
    expect(page.get_by_role("alert")).to_contain_text("brier.csv: Name the column of scores with “")
    field(page, "metric").fill("miss_rate")
    field(page, "lower_is_better").select_option("lower")
    press(page, "Import")
    says(page, "15 experiments of 5 workflows on 3 datasets", "#outcome")
    fits_a_phone(page)
    follow(page.locator("#outcome"), "Heat map")
    says(page, "Metric: miss rate (lower is better)")
    shades = """image => {
        const canvas = new OffscreenCanvas(image.naturalWidth, 1).getContext("2d");
        canvas.drawImage(image, 0, 0);
        return new Set(new Uint32Array(canvas.getImageData(0, 0, 5, 1).data.buffer)).size;
    }"""
    assert page.locator("#cells img").evaluate(shades) >= 3
    follow(page, "card_fraud")
    expect(page.get_by_role("row", name="naive Bayes")).to_contain_text(
        re.compile(r"0.000534\s+0.00033\s+5 of 5")
    )

    # On the store's own datasets, Alpha is made to win where there are few features.
    known = pd.DataFrame(server.client.get("/api/datasets").json()["datasets"])
    known = known.query("classes > 0 and experiments > 20").drop_duplicates("study")
    known = known[~known["name"].isin(["iris", "leukemia_golub"])].sort_values("features")
    noise = iter(np.random.default_rng(0).normal(0.8, 0.003, 200))
    planted = pd.DataFrame(
        [
            (name, workflow, next(noise) + lead * (workflow == "Alpha"))
            for names, lead in ((known["name"][:15], 0.1), (known["name"][-15:], -0.1))
            for name in names
            for workflow in ("Alpha", "Beta", "Gamma", hostile.formula)
        ],
        columns=["dataset", "workflow", "accuracy"],
    )

    def upload_planted(table):
        page.goto("/imports")
        choose(page, table, "planted.csv")
        page.get_by_text("What its names mean").click()
        field(page, "match_names").check()
        press(page, "Import")

    upload_planted(planted)
    follow(page.locator("#outcome"), "Patterns")
    press(page, "Mine the experiments")
    effect = page.locator("#effects .effect").filter(has_text="Alpha").first
    expect(effect.locator(".interval")).to_have_count(2)
    expect(effect.locator(".explained")).to_contain_text(re.compile(r"\w: \w+ \w+"))
    press(page, "Compute the curves")
    says(page, re.compile(r"on 30 datasets\s+from 30 studies and 4 workflows"), "#regret")
    expect(page.locator("img.plot")).not_to_have_js_property("naturalWidth", 0)
    expect(page.locator(".busy")).to_have_count(0)
    expect(page.get_by_text("out of date")).to_have_count(0)
    fits_a_phone(page)
    patterns = page.url
    effect.get_by_role("link").first.click()
    says(page, "On these datasets 30")
    fits_a_phone(page)
    effect_page = page.url
    page.goto("/patterns?source=brier")
    says(page, "has not been evaluated on these experiments")

    asked = {"dataset": planted["dataset"].iloc[-1], "protocol": "planted", "top": 1}
    advice = server.client.post("/api/recommendations", json=asked).json()
    upload_planted(planted[4:])
    expect(page.get_by_role("alert")).to_contain_text("There is an import 'planted' already")
    field(page, "replaces").check()
    press(page, "Import")
    says(page, "Replaced planted")
    page.goto(patterns)
    says(page, "This evaluation is out of date")
    for link in (patterns, effect_page, "/patterns/all?source=planted"):
        page.goto(link)
        says(page, "This mining job is out of date")
    page.goto(f"/about?iri={advice['iri']}")
    says(page, "This recommendation is out of date")
    page.goto("/imports")
    page.get_by_label("Remove brier…").click()
    press(page, "Remove brier")
    expect(page.locator("#imports strong")).to_have_text(["lab", "planted"])


def test_descriptions_are_managed_and_nothing_is_replaced_unasked(page, hostile):
    page.goto("/algorithms/add")
    editor = page.get_by_label("Description")
    editor.fill("# my own note")
    press(page, "Start from an example")
    first = editor.input_value().replace('"my tree"', f"'''{hostile.script} '''")
    assert first.startswith("# my own note\n\n@prefix")
    editor.fill(first.replace("dmop:GiniIndex", "dmop:HighVarianceProfil"))
    press(page, "Add")
    says(page, re.compile("Profil is not defined. Choose from: (?!.*Profile)"), "#outcome")

    def upload(text, name):
        file = {"name": "algorithm.ttl", "mimeType": "text/turtle", "buffer": text.encode()}
        editor.fill("")
        field(page, "file").set_input_files(file)
        field(page, "name").fill(name)
        press(page, "Add")

    upload(first, "ann")
    says(page, "Added ann.ttl", "#outcome")
    second = first.replace(hostile.script, "second tree")
    upload(second, "bob")
    says(page, "ann.ttl already describes", "#outcome")
    fits_a_phone(page)
    second = second.replace("my:Tree", "my:Second") + "\nmy:Tree rdfs:comment 'From Bob.' ."
    upload(second, "ann")
    says(page, "There is a description called ann.ttl already", "#outcome")
    upload(second, "bob")
    expect(page.locator("#files strong")).to_have_text(["ann.ttl", "bob.ttl"])

    taken = page.request.post("/algorithms/add", form={"text": first, "merge": "bob.ttl"})
    assert "There is a description called bob.ttl already" in taken.text()

    follow(page.locator("#files"), "ann.ttl")
    expect(editor).to_have_value(first)
    editor.fill(first.replace("HighVarianceProfile", "HighBiasProfile"))
    opened = {
        it: page.locator(f"#version [name={it}]").input_value() for it in ("replace", "version")
    }
    press(page, "Save")
    says(page, "Saved ann.ttl", "#outcome")
    late = page.request.post("/algorithms/add", form=opened | {"text": first})
    assert "changed by somebody else" in late.text()
    follow(page.locator("#outcome"), hostile.script)
    says(page, "It is described in ann.ttl and bob.ttl")
    classes = page.locator(".chips")
    expect(classes.filter(has_text="asserted in ann.ttl")).to_contain_text("univariate tree")
    expect(classes.filter(has_text="inferred")).to_contain_text("high-bias learner")
    expect(page.locator("main")).not_to_contain_text("high-variance")
    fits_a_phone(page)

    page.goto("/algorithms/add")
    page.get_by_label("Remove bob.ttl…").click()
    press(page, "Remove bob.ttl")
    expect(page.locator("#files strong")).to_have_text(["ann.ttl"])
    for words, best in {
        "KNN": "k-nearest neighbors",
        "random forests": "random forest",
        "naïve bayes": "Gaussian naive Bayes",
    }.items():
        page.goto(f"/algorithms?q={words}")
        expect(page.locator(".rows strong").first).to_have_text(best)
    fits_a_phone(page)


def test_a_query_has_fields_line_numbers_and_a_link(page, hostile):
    page.goto("/query?question=best-on-dataset")
    page.get_by_label("?dataset").fill("fraud")
    press(page, "Run")
    says(page, "naive Bayes", ".answer")
    fits_a_phone(page)
    answer = page.locator(".answer").inner_text()
    go(page, "Jobs")
    page.go_back()
    expect(page.get_by_label("?dataset")).to_have_value("fraud")
    expect(page.locator(".answer")).to_have_text(answer, use_inner_text=True)

    editor = page.get_by_label("SPARQL")
    editor.fill("SELECT ?service {\n  ?service rdfs:label 'load' .\n  ?service oops }")
    expect(page.locator(".editor pre")).to_have_text("1\n2\n3")
    press(page, "Run")
    expect(page.get_by_role("alert")).to_contain_text("syntax error at line 3")
    # This one is too long for a link.
    editor.fill(f"SELECT ?name {{ BIND ('{hostile.formula}' AS ?name) }} # {'x' * 8000}")
    editor.press("Control+Enter")
    expect(page.get_by_role("cell", name=hostile.formula, exact=True)).to_be_visible()
    with page.expect_download() as download:
        press(page, "CSV")
    rows = csv.DictReader(download.value.path().read_text().splitlines())
    assert [row["name"] for row in rows] == [f"'{hostile.formula}"]


def test_an_upload_becomes_a_model_that_predicts_raw_rows(page, server, tmp_path):
    random = np.random.default_rng(0)
    fees, plans = random.integers(5, 2000, 170), random.choice(["basic", "plus"], 170)
    rows = pd.DataFrame({"customer": [f"c{it}" for it in range(170)], "plan": plans})
    rows = rows.assign(fee=[f"${it:,.2f}" for it in fees], left=np.where(fees > 900, "yes", "no"))
    choose(page, rows[:150], "customers.csv")
    says(page, "150 rows")
    field(page, "planned").check()
    press(page, "Recommend")
    says(page, re.compile("Why each step is there.* needs numbers, and 1 column is names", re.S))
    field(page, "seconds").fill("2")
    press(page, "Fit a model")
    says(page, "Expect accuracy")
    expect(page.get_by_role("img", name="calibration")).to_be_visible()
    fits_a_phone(page)

    rows[150:].drop(columns="left").to_csv(tmp_path / "new.csv", index=False, sep=";")
    field(page, "file").set_input_files(tmp_path / "new.csv")
    field(page, "ids").fill("customer")
    with page.expect_download() as predictions:
        press(page, "Get predictions")
    said = pd.read_csv(predictions.value.path())
    assert said["customer"].tolist() == rows["customer"][150:].tolist()
    assert (said["prediction"] == rows["left"][150:].to_numpy()).sum() >= 18
    with page.expect_download() as model:
        follow(page, "Download the model")
    assert load_model(model.value.path()).predict(rows[150:]).tolist() == list(said["prediction"])
    assert httpx.get(f"{page.url}/file").status_code == 401

    odd = {"file": ("odd.csv", "plan,fee\ngold,$5.00\n")}
    assert "never seen" in server.client.post(f"{page.url}/predictions", files=odd).text
    anyway = server.client.post(f"{page.url}/predictions", files=odd, data={"despite_warnings": 1})
    assert anyway.text.startswith("prediction,")


def test_a_colleague_who_only_reads_sees_a_job_s_failure_and_a_stale_result(
    page, server, make_table
):
    file = {"file": ("ward.csv", make_table(7).to_csv(index=False))}
    assert server.client.post("/api/datasets", files=file).is_success
    page.goto("/jobs")
    running = page.locator("section").filter(has_text="Run experiments")
    field(page, "dataset").select_option(label="ward")
    page.get_by_text("A space of your own").click()
    # The points have negative values, which are no counts.
    field(page, "own_space").fill('steps = [["RidgeClassifier", "MultinomialNB"]]')
    press(running, "Run")
    says(page, "1 experiment ran, 1 failed")

    page.context.clear_cookies()
    page.goto(f"/?token={server.read_token}")
    expect(page.get_by_role("button", name="Recommend")).to_be_disabled()
    assert page.request.post("/jobs", form={"kind": "mine"}).status == 401
    go(page, "Jobs")
    says(page, "MultinomialNB failed on ward: ")
    corrected = (
        "DATA { GRAPH <urn:test> { op:sklearn.linear_model.RidgeClassifier kg:revision 7 } }"
    )
    server.client.post("/sparql", data={"update": f"INSERT {corrected}"})
    try:
        follow(page, "See its results")
        says_once_read(page, "RidgeClassifier out of date")
    finally:
        server.client.post("/sparql", data={"update": f"DELETE {corrected}"})
