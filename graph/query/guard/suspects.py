"""Which queries were running when Neo4j went away. A host's processes note theirs in one folder."""

import hashlib
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from graph.core.db import Database
from graph.core.errors import NotReady
from graph.query.guard.failures import Interrupted

# Seconds: notes this close together are of one crash, and older ones than KEPT are forgotten.
SAME_CRASH, KEPT = 3, 3_600
OWNER = "owner"


class Asker(NamedTuple):
    """Who runs a query, and what to call, in the query's thread, if Neo4j dies under it."""

    id: str = OWNER
    interrupted: Callable[[], None] = lambda: None


class Note(NamedTuple):
    at: float
    asker: str
    query: str


# Says who is asking in the calling thread. The web server replaces it to name the caller's token.
witness: Callable[[], Asker] = Asker
# A query that Neo4j has lived through is not what ended it.
_harmless: deque[str] = deque(maxlen=10_000)


@contextmanager
def watched(db: Database, asker: Asker, *query: object) -> Iterator[None]:
    """Note the query if Neo4j dies under it, and refuse a token's that was noted in two crashes."""
    digest = hashlib.sha256(ascii(query).encode()).hexdigest()[:16]
    times = [note.at for note in _notes(db) if note[1:] == (asker.id, digest)]
    if times and max(times) - min(times) > SAME_CRASH and asker.id != OWNER:
        raise NotReady(
            "Neo4j has stopped twice while this query ran; make it smaller, or wait an hour."
        )
    try:
        yield
    except Interrupted:
        if digest not in _harmless:
            with suppress(OSError):
                _folder(db).mkdir(parents=True, exist_ok=True)
                (_folder(db) / f"{time.time():.3f}-{asker.id}-{digest}").touch()
                asker.interrupted()
        raise
    _harmless.append(digest)


def askers_at(db: Database, at: float) -> set[str]:
    """The ids of those who had a query running in the crash at this time, in epoch seconds."""
    return {note.asker for note in _notes(db) if abs(note.at - at) <= SAME_CRASH}


def _notes(db: Database) -> Iterator[Note]:
    for file in _folder(db).glob("*-*-*"):
        at, asker, query = file.name.split("-")
        if float(at) < time.time() - KEPT:
            file.unlink(missing_ok=True)
        else:
            yield Note(float(at), asker, query)


def _folder(db: Database) -> Path:
    return db.settings.snapshot_dir / "interrupted"
