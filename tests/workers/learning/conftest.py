import pytest


@pytest.fixture
def store(db, cli, monkeypatch):
    """The shared home's store, with this process set up as one of its workers."""
    from app.stack import processes
    from app.stack.home import Home
    from graph.state.store import Store

    monkeypatch.setenv("FLOCKGRAPH_HOME", str(cli.home))
    for name, value in processes.settings(Home.find()).items():
        if name.startswith("FLOCKGRAPH_"):
            monkeypatch.setenv(name, value)
    return Store()
