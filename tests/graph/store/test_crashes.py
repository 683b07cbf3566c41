"""A kill, a full disk or a second command leaves a store that opens, whole."""

import random
import re
import resource
import shutil
import signal
from contextlib import closing

import children
import pytest
from sklearn.datasets import load_iris, load_wine

from dmkb import KnowledgeGraph
from dmkb.graph.store.opening import open_store

SPACE = """
steps = [["GaussianNB", "KNeighborsClassifier", "DecisionTreeClassifier", "RidgeClassifier"]]
"""
DESCRIPTION = """
<urn:test:mine> a <http://www.e-lico.eu/ontologies/dmo/DMOP/DMOP.owl#NaiveBayesAlgorithm> ;
    <http://www.w3.org/2000/01/rdf-schema#label> "mine" .
"""
# Commands that write once, and so leave what was there before or all that they meant to.
AT_ONCE = {
    "load datasets": ["load", "datasets", "wine.csv"],
    "load algorithms": ["load", "algorithms", "mine.ttl"],
    "load workflows": ["load", "workflows", "space.toml", "--name", "written"],
    "load results": ["load", "results", "many.csv", "--metric", "accuracy"],
    "mine": ["mine"],
    "remove": ["remove", "iris"],
    "restore": ["restore", "empty.nq", "--force"],
}
COMMANDS = AT_ONCE | {
    "run": ["run", "--space", "space.toml", "--seed", "1", "--jobs", "0"],
    "recommend": ["recommend", "wine.csv"],
}
pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def workplace(built_once, new_store):
    """A folder with input files and a store that is in use."""
    return built_once("workplace", lambda folder: furnish(folder, new_store()))


def furnish(folder, store):
    folder.mkdir()
    for name, load in (("iris", load_iris), ("wine", load_wine)):
        load(as_frame=True).frame.to_csv(folder / f"{name}.csv", index=False)
    (folder / "space.toml").write_text(SPACE)
    (folder / "mine.ttl").write_text(DESCRIPTION)
    # Enough results for the bulk loader, which commits in its own way.
    rows = (f"d{at // 50},w{at % 50},{at / 5000}\n" for at in range(5000))
    (folder / "many.csv").write_text("dataset,workflow,accuracy\n" + "".join(rows))
    with KnowledgeGraph(shutil.move(store, folder / "store")) as graph:
        graph.export(folder / "empty.nq")
        graph.load_dataset(folder / "iris.csv")
        graph.run(folder / "space.toml", jobs=0)


@pytest.fixture
def copy(workplace, copied, monkeypatch):
    """Return a function that gives a new copy of the store."""
    monkeypatch.chdir(workplace)
    return lambda: copied(workplace / "store")


def sound_quads(path, known=None):
    """Return a store's quads, once it has passed `check` or has just those that are `known` to."""
    with closing(open_store(path, starter=False)) as store:
        quads = set(store.quads())
        assert quads == known or [it for it in KnowledgeGraph(store).check() if it.is_fault] == []
    return quads


@pytest.fixture(scope="module")
def before(workplace, copied):
    return sound_quads(copied(workplace / "store"))


def seconds_of_writes(*arguments):
    status, errors = children.finish(*children.start(*arguments, fatal={}))
    assert status == 0, errors
    return [float(seconds) for seconds in re.findall(r"^wrote for (\S+)", errors, re.M)]


def killed_while_writing(command, new_store, write, seconds):
    """Return a store whose command died in that write, sooner if need be than the given time."""
    while seconds > 1e-6:
        store = new_store()
        child = children.start(*command, "--store", store, fatal={write: seconds})
        if children.finish(*child)[0] == -signal.SIGALRM:
            return store
        seconds /= 3
    return pytest.fail("No kill landed during the write.")


@pytest.mark.parametrize("name", COMMANDS)
def test_a_command_killed_during_a_write_leaves_a_sound_store(copy, before, name):
    store = copy()
    writes = seconds_of_writes(*COMMANDS[name], "--store", store)
    after = sound_quads(store)
    assert after != before
    # The second write of `run` has its first experiments. How many follow depends on time.
    write = min(len(writes) - 1, 1)
    seconds = writes[write] * random.Random(name).uniform(0.1, 0.9)
    found = sound_quads(killed_while_writing(COMMANDS[name], copy, write, seconds), before)
    if name in AT_ONCE:
        assert found == before or len(found) == len(after)
    else:
        assert found >= before


def test_a_killed_init_leaves_a_store_that_the_next_command_completes(tmp_path_factory):
    def folder():
        return tmp_path_factory.mktemp("init")

    (seconds,) = seconds_of_writes("init", "--empty", "--store", whole := folder())
    size = len(sound_quads(whole))
    for share in (0.02, 0.8):
        killed = killed_while_writing(("init", "--empty"), folder, 0, seconds * share)
        assert len(sound_quads(killed)) == size


@pytest.mark.parametrize("name", ["load results", "restore"])
def test_a_write_that_finds_no_space_changes_nothing(copy, before, name):
    store = copy()
    no_space = [(resource.RLIMIT_FSIZE, 100_000)]
    status, errors = children.finish(
        *children.start(*COMMANDS[name], "--store", store, limits=no_space)
    )
    assert (status, "Traceback" in errors) == (1, False)
    assert "Could not write to the store" in errors
    assert sound_quads(store, before) == before


def test_commands_at_once_take_turns_or_say_who_holds_the_store(copy, before):
    store = copy()
    names = ["load datasets", "load algorithms", "load results"]
    started = [children.start(*COMMANDS[name], "--store", store) for name in names]
    finished = [children.finish(*child) for child in started]
    assert all(status == 0 or "is in use by" in errors for status, errors in finished)
    assert sound_quads(store) > before
    with KnowledgeGraph(store) as graph:
        saved = [
            "wine" in set(graph.datasets()["name"]),
            graph.query("ASK { <urn:test:mine> a dmop:GenerativeAlgorithm }"),
            len(graph.imports()) == 1,
        ]
    assert saved == [status == 0 for status, _ in finished]
