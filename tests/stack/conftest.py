import socket

import pytest


@pytest.fixture
def closed_port():
    """A loopback port that is ours for the test, and where nothing listens."""
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        yield holder.getsockname()[1]


@pytest.fixture
def studies(tmp_path, monkeypatch):
    """Keeps named studies out of the user's own data folder."""
    folder = tmp_path / "studies"
    monkeypatch.setattr("app.stack.home._studies", lambda: folder)
    return folder
