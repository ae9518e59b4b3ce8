"""The `Source` nodes that have batches in the store."""

import hashlib
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any, Literal

from neo4j import Transaction
from neo4j.exceptions import DriverError

from graph.core.db import Database
from graph.core.errors import NotFound, Problem
from graph.core.locks import begin_with_locks

Kind = Literal["file", "bluesky", "x", "review", "earlier"]
State = Literal["loaded", "unfinished", "unloading"]
ID_LENGTH = 12
_SHORTEST_ID = 6


@dataclass(frozen=True)
class Source:
    """`folder` holds the batches. It starts with the time of adding, and so orders the sources."""

    sha256: str
    name: str
    folder: str
    kind: Kind = "file"
    # A file's format, or what was collected.
    about: str | None = None
    records: int | None = None
    # Whether its load is unfinished, so that the graph may lack some of its batches.
    is_partial: bool = False
    is_unloading: bool = False

    @property
    def id(self) -> str:
        return self.sha256[:ID_LENGTH]

    @property
    def state(self) -> State:
        if self.is_unloading:
            return "unloading"
        return "unfinished" if self.is_partial else "loaded"

    @property
    def added_at(self) -> int:
        """In epoch milliseconds."""
        return int(self.folder.partition("-")[0]) // 1_000_000


def new_folder(sha256: str) -> str:
    return f"{time.time_ns()}-{sha256[:ID_LENGTH]}"


def identifier(kind: Kind, key: str = "") -> str:
    """What stands for a file's SHA-256 in a source of another kind."""
    return hashlib.sha256(f"{kind} {key}".encode()).hexdigest()


def register(db: Database, sources: list[dict[str, Any]]) -> list[str]:
    """Create a node from each map of properties, unless it exists, and return the nodes' folders.

    Each map has `sha256`, and the `folder` that a new source is to get.
    """
    query = """
        UNWIND $sources AS row MERGE (s:Source {sha256: row.sha256}) ON CREATE SET s = row
        SET s.folder = coalesce(s.folder, row.folder), s.unloading = null
        RETURN s.folder AS folder
    """
    return [row["folder"] for row in db.write(query, sources=sources)]


def every(db: Database) -> list[Source]:
    """The sources, oldest first."""
    query = """
        MATCH (s:Source) WHERE s.folder IS NOT NULL WITH s ORDER BY s.folder
        RETURN s {.sha256, .name, .folder, .records, kind: coalesce(s.kind, 'file'),
            about: coalesce(s.format, s.query), is_partial: s.resume_key IS NOT NULL,
            is_unloading: s.unloading IS NOT NULL} AS source
    """
    return [Source(**row["source"]) for row in db.read(query)]


def files_without_batches(db: Database) -> list[str]:
    """The names of the files that were loaded before batches were kept."""
    return db.value("MATCH (s:Source) WHERE s.folder IS NULL RETURN collect(s.name)")


def find(db: Database, name: str) -> Source:
    """The source with this id, or the start of it, or else with this name or a path's last part."""
    sources, file_name = every(db), name.rstrip("/").rpartition("/")[2]
    matches = [s for s in sources if len(name) >= _SHORTEST_ID and s.sha256.startswith(name)]
    matches = matches or [source for source in sources if source.name == file_name]
    if len(matches) == 1:
        return matches[0]
    if matches:
        ids = ", ".join(source.id for source in matches[:10])
        raise Problem(f"{len(matches)} sources are called {name[:60]!r}; give one's id: {ids}.")
    if file_name in files_without_batches(db):
        raise Problem(
            f"{file_name[:60]!r} was loaded by an older flockgraph, so it can only be unloaded "
            "with all else from that time, as the source `earlier`."
        )
    raise NotFound(f"There is no source {name[:60]!r}; `flockgraph sources` lists them.")


def mark_unloading(db: Database, source: Source) -> None:
    """From now on the graph may lack some of its rows, so a load of it must start from the top."""
    query = """
        MATCH (s:Source {sha256: $sha256})
        SET s.unloading = true, s.resume_after = CASE WHEN s.resume_after IS NOT NULL THEN 0 END
    """
    db.write(query, sha256=source.sha256)


def remove(db: Database, source: Source) -> None:
    query = "MATCH (s:Source) WHERE s.sha256 = $sha256 OR $earlier AND s.folder IS NULL DELETE s"
    db.write(query, sha256=source.sha256, earlier=source.kind == "earlier")


@contextmanager
def locked(db: Database) -> Iterator[None]:
    """Keep all other processes from rewriting or removing batches. They may still add some."""

    def lock(tx: Transaction) -> None:
        # Never committed: the lock is that on the new node's entry in the unique index.
        tx.run("MERGE (:Counter {id: 'sources'})").consume()

    with db.session(write=True) as session:
        tx = begin_with_locks(session, lock)
        try:
            yield
        finally:
            with suppress(DriverError):  # Neo4j has restarted meanwhile.
                tx.rollback()
