import pytest

from graph.state.store import Store


@pytest.fixture
def store(tmp_path):
    return Store(str(tmp_path / "store"))


@pytest.fixture
def save(tmp_path):
    """Writes a file of these lines, and returns its path."""

    def save(name, *lines):
        (tmp_path / name).write_text("\n".join(lines) + "\n")
        return tmp_path / name

    return save
