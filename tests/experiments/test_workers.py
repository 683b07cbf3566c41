"""Worker processes. Each takes seconds to start, so a test asks several things of one."""

import math
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace

import psutil
import pytest
from places import ROOT
from pyoxigraph import NamedNode
from sklearn.datasets import load_iris

from dmkb import KnowledgeGraph
from dmkb.ensembles.race import Race
from dmkb.experiments.runner import Runner
from dmkb.experiments.workers.pools import ProcessPool
from dmkb.graph.store import Change
from dmkb.graph.terms import describe
from dmkb.graph.vocabulary import DMOP, KG, RDF, graph_named
from dmkb.services.spaces import load_space
from dmkb.validation.folds import protocol_for
from dmkb.values.errors import DmkbError

pytestmark = pytest.mark.slow

QUICK_THEN_STUCK = 'steps = [["GaussianNB", "Stuck"]]'


def wait_until(condition):
    deadline = time.monotonic() + 240
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def has_ended(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_a_workflow_that_hangs_or_crashes_fails_alone(builder, numeric_table, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "4")  # A worker keeps to one thread all the same.
    space = 'steps = [["Stuck", "Sleeping", "Crashing", "ThreadCounter", "Chatty", "GaussianNB"]]'
    workflows = load_space(space, builder).workflows
    before = psutil.Process().children()
    with Runner(builder, folds=3, jobs=1, time_limit=0.5) as runner:
        outcomes = runner.cross_validate(numeric_table, workflows)
    assert [outcome.experiment.failure for outcome in outcomes] == [
        "Passed the time limit of 0.5 s",
        "Passed the time limit of 0.5 s",
        "Its process crashed (Killed)",
        "RuntimeError: 1",
        None,
        None,
    ]
    assert psutil.Process().children() == before


@pytest.mark.parametrize(
    ("learners", "ends"),
    [
        (
            ["Hungry", "GaussianNB"],
            [("It needs too much memory for so many rows.", False), (None, True)],
        ),
        (["Hungry"], [(None, True)]),
        # No fold of it needs too much, but two together do.
        (
            ["Leaky", "GaussianNB"],
            [("It needs too much memory for so many rows.", False), (None, True)],
        ),
    ],
)
def test_a_try_that_needs_too_much_memory_is_dropped_unless_it_is_the_last(
    builder, numeric_table, learners, ends
):
    protocol = protocol_for(numeric_table.split.design, 3, 0)
    with closing(ProcessPool(1)) as pool:
        race = Race(pool, numeric_table, protocol, builder, False, 100_000_000)
        for workflow in load_space(f"steps = [{learners}]", builder).workflows:
            race.enter(workflow, math.inf)

        def has_run():
            race.submit(math.inf)
            race.collect(math.inf)
            return not race.open_folds

        wait_until(has_run)
    assert [(it.failure, it.is_experiment) for it in race.runs] == ends


def test_a_budget_stops_the_work_and_leaves_the_runner_usable(builder, numeric_table):
    quick, stuck = load_space(QUICK_THEN_STUCK, builder).workflows
    with Runner(builder, folds=3, jobs=1) as runner:
        assert runner.cross_validate(numeric_table, [stuck], budget=0.1) == []
        (outcome,) = runner.cross_validate(numeric_table, [quick])
    assert outcome.experiment.scores["accuracy"] > 0.4


@pytest.fixture
def marker(tmp_path, monkeypatch):
    """A link that `Stuck` makes to its process's number, in any process started from now on."""
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "tests/plugins"), prepend=os.pathsep)
    monkeypatch.setenv("AWKWARD_MARKER", str(tmp_path / "worker"))
    return tmp_path / "worker"


@pytest.fixture
def stuck_store(store_path):
    """A store with one dataset, and a description of `Stuck`."""
    properties = {RDF.type: DMOP["DM-Operator"], KG.pythonClass: "awkward.Stuck"}
    operator = NamedNode("urn:dmkb:operator:awkward.Stuck")
    with KnowledgeGraph(store_path) as graph:
        graph.load_dataset(*load_iris(return_X_y=True), measures="simple")
        described = describe(operator, graph_named("descriptions", "stuck"), properties)
        graph._store.write(Change(add=described))
    return store_path


def assert_stopped_and_saved(store, marker):
    wait_until(lambda: has_ended(int(marker.readlink().name)))
    with KnowledgeGraph(store) as graph:
        again = graph.run('steps = [["GaussianNB", "SVC"]]', jobs=0)
        assert not list(graph._store.rows("running/failures"))
    assert (again.ran, again.skipped) == (1, 1)


def test_a_run_in_a_thread_stops_when_its_progress_raises(stuck_store, marker):
    def cancel(done, total):
        if marker.is_symlink() and done:
            raise InterruptedError

    with KnowledgeGraph(stuck_store) as graph, ThreadPoolExecutor() as threads:
        options = {"jobs": 1, "allow": "awkward", "progress": cancel}
        with pytest.raises(InterruptedError):
            threads.submit(graph.run, QUICK_THEN_STUCK, **options).result()
    assert_stopped_and_saved(stuck_store, marker)


# It has no `__main__` guard, and is ended while its worker holds the GIL.
SCRIPT = f"""
import signal, sys
from dmkb import KnowledgeGraph

signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job inherits none.
report = lambda done, total: done and print(done, flush=True)
KnowledgeGraph(sys.argv[1]).run({QUICK_THEN_STUCK!r}, jobs=1, allow="awkward", progress=report)
"""


@pytest.mark.parametrize(
    ("send", "ending"), [(os.killpg, signal.SIGINT), (os.kill, signal.SIGKILL)], ids=["^C", "-9"]
)
def test_an_ended_run_takes_its_workers_along_and_keeps_its_results(
    send, ending, stuck_store, marker, tmp_path
):
    script = tmp_path / "script.py"
    script.write_text(SCRIPT)
    command = [sys.executable, script, stuck_store]
    with subprocess.Popen(command, stdout=subprocess.PIPE, process_group=0) as parent:
        try:
            assert parent.stdout.readline() == b"1\n"
            wait_until(marker.is_symlink)
            send(parent.pid, ending)
            assert parent.wait(240) == -ending
        finally:
            parent.kill()
    assert_stopped_and_saved(stuck_store, marker)


@pytest.fixture
def dask(tmp_path):
    """Return a function that starts a Dask command on loopback. All end with the test."""
    started = []

    def start(*arguments):
        options = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        command = [sys.executable, "-m", "dask", *arguments, *options]
        started.append(subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.DEVNULL))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.wait()


def test_a_cluster_that_loses_a_worker_gives_the_local_experiments(
    dask, marker, tmp_path, builder, numeric_table, mixed_table
):
    from distributed import Client

    space = """steps = ["MeanModeImputer", "NominalEncoder", ["none", "SelectKBest"],
        ["SVC", "MultinomialNB", {operator = "RandomForestClassifier", n_estimators = 3}]]"""
    workflows = load_space(space, builder).workflows
    work = [(table, workflows) for table in (numeric_table, mixed_table)]
    dask("scheduler", "--port", "0", "--scheduler-file", "scheduler.json")
    joining = ["worker", "--scheduler-file", "scheduler.json", "--nthreads", "1", "--no-nanny"]
    victim, _ = dask(*joining), dask(*joining)
    with Client(scheduler_file=tmp_path / "scheduler.json", timeout=240) as client:
        client.wait_for_workers(2)
        address = client.scheduler.address

    def experiments(runner, meanwhile):
        found = {}
        with runner:
            for outcomes in runner.run(work):
                found |= {it.experiment.iri: replace(it.experiment, seconds=0) for it in outcomes}
                meanwhile(found)
        return found

    def kill_in_mid_run(found):
        if found and victim.poll() is None:
            victim.kill()
            victim.wait()
            found_at_the_kill.append(len(found))

    found_at_the_kill = []
    remote = experiments(Runner(builder, folds=4, scheduler=address), kill_in_mid_run)
    assert found_at_the_kill[0] < 6  # So reports come while their task is running.
    assert len(remote) == 12
    assert remote == experiments(Runner(builder, folds=4, jobs=0), lambda found: None)

    # A client that leaves takes its work off the cluster, and a time limit holds there too.
    quick, stuck = load_space(QUICK_THEN_STUCK, builder).workflows
    with Runner(builder, folds=2, scheduler=address) as runner:
        next(_ for _ in runner.run([(numeric_table, [stuck])]) if marker.is_symlink())
    wait_until(lambda: has_ended(int(marker.readlink().name)))
    marker.unlink()
    with Runner(builder, folds=2, scheduler=address, time_limit=0.3) as runner:
        outcomes = runner.cross_validate(numeric_table, [quick, stuck])
    assert [one.experiment.failure for one in outcomes] == [None, "Passed the time limit of 0.3 s"]


def test_dasks_own_processes_need_neither_scikit_learn_nor_numba():
    script = "import dmkb.experiments.workers.cluster, sys; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "dmkb.experiments.workers.executors" in modules
    assert not {"numba", "sklearn"} & set(modules)


def test_a_wrong_scheduler_address_gets_a_message(builder):
    with pytest.raises(DmkbError, match="No Dask scheduler answers"):
        Runner(builder, scheduler="nonsense://")
