"""`Source` nodes: which files the graph came from, and how far an unfinished load has come."""

from typing import Any

from graph.core.db import Database


def progress(db: Database, sha256: str, key: str) -> int:
    """How many of a file's records an interrupted load with the same `key` has written."""
    query = "MATCH (s:Source {sha256: $sha256, resume_key: $key}) RETURN s.resume_after AS done"
    rows = db.read(query, sha256=sha256, key=key)
    return rows[0]["done"] if rows else 0


def record(db: Database, sources: list[dict[str, Any]]) -> None:
    """Create or update a node for each of `sources`, whatever order loads come in.

    Each has `sha256`, `name` (the first in order wins), `counts` (the greatest win) and
    `properties`.
    """
    query = """
        UNWIND $sources AS row
        MERGE (s:Source {sha256: row.sha256})
        SET s.name = CASE WHEN s.name < row.name THEN s.name ELSE row.name END, s += row.properties
        WITH s, row UNWIND keys(row.counts) AS key
        SET s[key] = CASE WHEN s[key] > row.counts[key] THEN s[key] ELSE row.counts[key] END
    """
    db.write(query, sources=sources)


def clear_progress(db: Database, hashes: list[str]) -> None:
    """Forget the progress of a finished load, so that loading the files again writes them again."""
    query = "MATCH (s:Source) WHERE s.sha256 IN $hashes REMOVE s.resume_key, s.resume_after"
    db.write(query, hashes=hashes)
