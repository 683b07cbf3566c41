"""The services are tested with small forests. tests/mining judges the advice itself."""

import warnings

import pytest

from dmkb.mining.recommender import meta_model


@pytest.fixture(autouse=True)
def _small_forests(monkeypatch):
    monkeypatch.setattr(meta_model, "_TREES", 20)
    monkeypatch.setattr(meta_model, "_TREES_A_FOLD", 6)


@pytest.fixture
def scheduler():
    """The address of a Dask scheduler on loopback, with one worker."""
    from distributed import LocalCluster  # Slow to import, and few tests need it.

    local = {"processes": False, "dashboard_address": None, "protocol": "tcp://"}
    with (
        warnings.catch_warnings(action="ignore"),
        LocalCluster(n_workers=1, threads_per_worker=1, host="127.0.0.1", **local) as cluster,
    ):
        yield cluster.scheduler_address
