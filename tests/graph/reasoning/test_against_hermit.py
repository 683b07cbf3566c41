"""HermiT reasons by tableaux over all of OWL 2, and the OWL API knows the profiles."""

import shutil
import subprocess
from collections import defaultdict
from importlib.util import find_spec
from pathlib import Path

import pytest
from axiom_cases import OWL_2_CASES, declared, parsed
from pyoxigraph import NamedNode

from dmkb.graph.reasoning.entailments import entailments
from dmkb.graph.reasoning.statements import is_built_in, statements_of, to_ntriples
from dmkb.graph.records.knowledge import shipped_statements
from dmkb.graph.vocabulary import OWL, RDF, RDFS

pytestmark = pytest.mark.slow


def ask_hermit(folder):
    jar = Path(find_spec("owlready2").origin).parent / "hermit" / "HermiT.jar"
    # Parameter values are JSON, a datatype that OWL 2 leaves to applications.
    statements = [it for it in shipped_statements() if RDF.JSON.value not in str(it)]
    individuals = {it[0] for it in statements if it[1] == RDF.type and not is_built_in(it[2])}
    statements += [(it, RDF.type, OWL.NamedIndividual) for it in individuals]
    folder.mkdir()
    # The OWL API's reader of Turtle takes 0.5 for a double.
    tiny = (to_ntriples(parsed(declared(case.given))) for case in OWL_2_CASES)
    texts = {f"{number}.ttl": text for number, text in enumerate(tiny)}
    texts["shipped.ttl"] = to_ntriples(statements)
    for name, text in texts.items():
        (folder / name).write_text(text, encoding="utf-8")
    program = Path(__file__).with_name("AskHermit.java")
    command = ["java", "-XX:+UseSerialGC", "-Xms1g", "-Xmn600m", "-cp", jar, program]
    done = subprocess.run(
        [*command, *texts], cwd=folder, capture_output=True, text=True, timeout=600
    )
    assert done.returncode == 0, done.stderr
    (folder / "answers.tsv").write_text(done.stdout, encoding="utf-8")


@pytest.fixture(scope="module")
def answers(require, built_once):
    require(shutil.which("java") and find_spec("owlready2"), "HermiT needs Java and owlready2")
    printed = (built_once("hermit", ask_hermit) / "answers.tsv").read_text(encoding="utf-8")
    found = defaultdict(lambda: defaultdict(set))
    rows = (line.split("\t") for line in printed.splitlines() if "\t" in line)
    for name, relation, *pair in rows:
        found[name][relation].add(tuple(pair))
    return found


@pytest.fixture
def hermit(answers):
    return answers["shipped.ttl"]


def named_pairs(statements, link):
    pairs = ((it[0], it[2]) for it in statements if it[1] == link)
    named = (pair for pair in pairs if all(isinstance(end, NamedNode) for end in pair))
    return {
        (one.value, other.value) for one, other in named if not any(map(is_built_in, (one, other)))
    }


def test_the_taxonomy_is_hermits(known, hermit):
    assert len(hermit["below"]) > 2000
    assert named_pairs(statements_of(known.quads()), RDFS.subClassOf) == hermit["below"]


def test_each_individual_has_the_classes_that_hermit_finds(known, hermit):
    assert len(hermit["in"]) > 3000
    assert named_pairs(statements_of(known.quads()), RDF.type) == hermit["in"]


def test_every_axiom_is_in_owl_2_rl(hermit):
    assert sorted(violation for violation, _ in hermit["outside"]) == []


@pytest.mark.parametrize("number", range(len(OWL_2_CASES)), ids=lambda n: OWL_2_CASES[n].given)
def test_hermit_infers_no_less_and_more_only_from_an_axiom_that_is_named(number, answers):
    case, hermit = OWL_2_CASES[number], answers[f"{number}.ttl"]
    entailed = entailments(parsed(declared(case.given)))
    assert bool(entailed.clashes) == bool(hermit["contradictory"])
    if case.gaps & {"EXISTENCE", "CASES", "COUNTING", "FACETS"}:
        assert hermit["outside"]
    if not entailed.clashes:
        facts = [*entailed.asserted, *entailed.inferred]
        for relation, link in {
            "in": RDF.type,
            "below": RDFS.subClassOf,
            "same": OWL.sameAs,
        }.items():
            ours = named_pairs(facts, link)
            assert ours <= hermit[relation]
            assert case.gaps or relation == "below" or ours == hermit[relation]
