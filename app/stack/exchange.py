"""Swap a home's Neo4j database for one that the importer or a rebuild has made beside it."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from app.stack.home import Home


@contextmanager
def scratch_folder(home: Home) -> Iterator[Path | None]:
    """An empty folder for the length of the block; None while another process has it."""
    try:
        lock = _import_lock(home).acquire()
    except Timeout:
        yield None
        return
    with lock:
        _scratch(home).mkdir(exist_ok=True)
        try:
            # Under a new name, since the importer of a killed load may still be writing.
            yield Path(tempfile.mkdtemp(dir=_scratch(home)))
        finally:
            shutil.rmtree(_scratch(home), ignore_errors=True)


def clear(home: Home) -> None:
    """Remove the rows that a killed load left."""
    if _scratch(home).exists():
        with suppress(Timeout), _import_lock(home):
            shutil.rmtree(_scratch(home), ignore_errors=True)


def pause(home: Home) -> FileLock:
    """The lock that keeps Neo4j from starting in the home."""
    return FileLock(home.run / "pause.lock")


def commit(home: Home, data: Path) -> None:
    """Make the folder `data` the home's next database, by one rename. Neo4j must be paused."""
    data.rename(_committed(home))


def complete(home: Home) -> None:
    """Wait out any pause, and move a committed database into place. Safe to repeat."""
    with pause(home):
        for part in ("transactions", "databases"):
            if (new := _committed(home) / part / "neo4j").exists():
                old = home.path / "neo4j" / "data" / part / "neo4j"
                shutil.rmtree(old, ignore_errors=True)
                new.rename(old)
        shutil.rmtree(_committed(home), ignore_errors=True)


def _scratch(home: Home) -> Path:
    return home.path / "neo4j" / "importing"


def _committed(home: Home) -> Path:
    return home.path / "neo4j" / "imported"


def _import_lock(home: Home) -> FileLock:
    return FileLock(home.run / "import.lock", timeout=0)
