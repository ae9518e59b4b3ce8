from textwrap import dedent

import pytest


@pytest.fixture
def add(tmp_path, monkeypatch):
    """Puts a file of this name and source into the `plugins/` of a new home."""
    monkeypatch.setattr("graph.core.plugins.home", lambda: tmp_path)
    (tmp_path / "plugins").mkdir()

    def add(name, source):
        file = tmp_path / "plugins" / f"{name}.py"
        file.write_text(dedent(source))
        return file

    return add
