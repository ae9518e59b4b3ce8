"""What following a stream needs from the graph: its `Cursor`, and which ids are there already."""

from typing import Any

from graph.core.db import Database
from graph.core.errors import NotReady


def take_cursor(db: Database, name: str, job_id: str) -> dict[str, Any]:
    """Make the cursor this job's, and return it as it was. A stream has one follower at a time."""
    query = """
        MERGE (c:Cursor {id: $name}) SET c.id = c.id  // takes the node's lock before it is read
        WITH c, properties(c) AS cursor
        OPTIONAL MATCH (j:Job {id: c.holder})
        WHERE j.id <> $job AND j.state IN ['queued', 'running']
        SET c.holder = coalesce(j.id, $job) RETURN cursor, j.id AS other
    """
    found = db.write(query, name=name, job=job_id)[0]
    if found["other"]:
        raise NotReady(
            f"Job {found['other']} is already following this stream; "
            f"end it with `flockgraph collect stop {found['other']}`, or use another --study."
        )
    cursor: dict[str, Any] = found["cursor"]
    return cursor


def save_cursor(db: Database, name: str, job_id: str, values: dict[str, Any]) -> None:
    """Does nothing once another job has taken the cursor."""
    query = "MATCH (c:Cursor {id: $name, holder: $job}) SET c += $values"
    db.write(query, name=name, job=job_id, values=values)


def known_users(db: Database, ids: list[str]) -> list[str]:
    return _found(db, "(n:User {id: id})", ids)


def collected_tweets(db: Database, ids: list[str]) -> list[str]:
    return _found(db, "(n:Tweet {id: id}) WHERE n.collected", ids)


def _found(db: Database, pattern: str, ids: list[str]) -> list[str]:
    query = f"UNWIND $ids AS id MATCH {pattern} RETURN collect(id) AS ids"
    return db.read(query, ids=ids)[0]["ids"] if ids else []
