import pytest

from tests.graph.ingest.formats.support import Read


@pytest.fixture
def save(tmp_path):
    def save(content, name="file"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def read(save):
    return lambda content, name="file", **options: Read(save(content, name), **options)
