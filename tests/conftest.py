"""Fixtures for all tests: outside data, private stores, and the command in this process."""

import gc
import json
import os
import shutil
from dataclasses import dataclass
from pathlib import Path

import pytest
from filelock import FileLock
from hypothesis import HealthCheck, settings

from dmkb.cli.main import main
from dmkb.graph.reasoning import knowledge
from dmkb.graph.store.opening import open_store
from dmkb.values import limits

# Tests fill every core, so idle threads of BLAS and OpenMP would spin, and a second worker process
# would only cost its imports. Tests of several workers ask for them.
os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1", LOKY_MAX_CPU_COUNT="1")
gc.set_threshold(50_000)  # As the command does.

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=50,
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
)
settings.load_profile("seeded")


def pytest_collection_finish():
    gc.freeze()


@pytest.fixture(scope="session")
def require():
    """Skip a test whose data or program is absent, except in CI, where that is a fault."""

    def check(condition, reason):
        if not condition:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)

    return check


@pytest.fixture(scope="session")
def shared(require):
    folder = Path(__file__).resolve().parents[2] / "shared"
    require((folder / "data").is_dir(), "the reference datasets are not in ../shared/data")
    return folder


@pytest.fixture(scope="session", autouse=True)
def _own_environment(tmp_path_factory):
    """Keep every test away from the user's own store and settings."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DMKB_STORE", str(tmp_path_factory.mktemp("default") / "store"))
        for name in ("TOKEN", "READ_TOKEN", "ALLOW", "USER", "PASSWORD", "UPDATE_URL"):
            patch.delenv(f"DMKB_{name}", raising=False)
        yield


@pytest.fixture(scope="session", autouse=True)
def _no_workers_unasked():
    """A worker's imports cost more than most tests. Commands and servers still start theirs."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("dmkb.experiments.workers.pools.cpu_count", lambda: 0)
        yield


@pytest.fixture(scope="session", autouse=True)
def _reasoning_once():
    """Hundreds of tests reason over the very same shipped statements, for a second each."""
    entailments, kept = knowledge.entailments, {}

    def reused(statements):
        statements = tuple(statements)
        if len(statements) < 5000:
            return entailments(statements)
        key = frozenset(statements), limits.MAX_REASONING_STEPS
        kept[key] = kept.pop(key, None) or entailments(statements)
        if len(kept) > 8:
            del kept[next(iter(kept))]
        return kept[key]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(knowledge, "entailments", reused)
        yield


@pytest.fixture(scope="session")
def built_once(tmp_path_factory):
    """`built_once(name, build)` gives a path that one worker builds, and that all only read."""
    base = tmp_path_factory.getbasetemp()
    folder = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "built"
    folder.mkdir(exist_ok=True)

    def get(name, build):
        path, done = folder / name, folder / f"{name}.done"
        with FileLock(folder / f"{name}.lock"):
            if not done.exists():
                shutil.rmtree(path, ignore_errors=True)
                build(path)
                done.touch()
        return path

    return get


@pytest.fixture(scope="session")
def copied(tmp_path_factory):
    """`copied(store)` gives a private copy. RocksDB never changes a table, so those are links."""

    def link_or_copy(source, target):
        return (os.link if source.endswith(".sst") else shutil.copy2)(source, target)

    def copy(store):
        target = tmp_path_factory.mktemp("copy") / "store"
        return Path(shutil.copytree(store, target, copy_function=link_or_copy))

    return copy


@pytest.fixture(scope="session")
def new_store(built_once, copied):
    """Return a function that gives the path of a private store."""

    def copy(*, starter=False):
        name = "starter" if starter else "empty"
        return copied(built_once(name, lambda path: open_store(path, starter=starter).close()))

    return copy


@pytest.fixture
def store_path(new_store):
    path = new_store()
    yield path
    shutil.rmtree(path, ignore_errors=True)


@pytest.fixture
def starter_path(new_store):
    path = new_store(starter=True)
    yield path
    shutil.rmtree(path, ignore_errors=True)


@dataclass
class Finished:
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)


@pytest.fixture
def dmkb(capsys):
    def run(*arguments):
        capsys.readouterr()
        try:
            status = main([str(argument) for argument in arguments])
        except SystemExit as stop:
            status = stop.code
        return Finished(status, *capsys.readouterr())

    return run
