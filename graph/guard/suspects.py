"""Which queries were running when Neo4j went away. A host's processes note theirs in one folder."""

import hashlib
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from graph.db import Database
from graph.guard.failures import Interrupted

# Seconds: notes this close together are of one crash, and older ones than KEPT are forgotten.
SAME_CRASH, KEPT = 3, 86_400


class Asker(NamedTuple):
    """Who runs a query, and what to call, in the query's thread, if Neo4j dies under it."""

    id: str = "owner"
    interrupted: Callable[[], None] = lambda: None


class Note(NamedTuple):
    at: float
    asker: str
    query: str


# Says who is asking in the calling thread. A server that has tokens puts its own here.
witness: Callable[[], Asker] = Asker
# A query that Neo4j has lived through is not what ended it.
_harmless: deque[str] = deque(maxlen=10_000)


@contextmanager
def watched(db: Database, asker: Asker, *query: object) -> Iterator[None]:
    digest = hashlib.sha256(ascii(query).encode()).hexdigest()[:16]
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


def notes(db: Database) -> list[Note]:
    found = []
    for file in _folder(db).glob("*-*-*"):
        at, asker, query = file.name.split("-")
        if float(at) < time.time() - KEPT:
            file.unlink(missing_ok=True)
        else:
            found.append(Note(float(at), asker, query))
    return found


def culprit(noted: list[Note], at: float, out_of_memory: bool) -> str | None:
    """The one asker whom the evidence singles out for the crash at that time, if there is one.

    Being alone is enough if Neo4j is known to have run out of memory. Otherwise it takes being
    the only one whose query was also running at an earlier crash.
    """
    present = {note[1:] for note in noted if abs(note.at - at) <= SAME_CRASH}
    askers = {asker for asker, _ in present}
    if not (out_of_memory and len(askers) == 1):
        earlier = {note[1:] for note in noted if note.at < at - SAME_CRASH}
        askers = {asker for asker, _ in present & earlier}
    return askers.pop() if len(askers) == 1 else None


def _folder(db: Database) -> Path:
    return db.settings.snapshot_dir / "interrupted"
