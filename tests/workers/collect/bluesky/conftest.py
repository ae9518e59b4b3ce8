import pytest

from graph.state.store import Store
from workers.collect.bluesky import stream


@pytest.fixture(autouse=True)
def short_batches(monkeypatch):
    monkeypatch.setattr(stream, "BATCH_SECONDS", 0.1)


@pytest.fixture(autouse=True)
def store(monkeypatch, tmp_path):
    monkeypatch.setenv("FLOCKGRAPH_STORE", str(tmp_path / "store"))
    return Store()
