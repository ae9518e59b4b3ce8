"""A stream's `Cursor` node, which holds how far its one collecting job has come."""

from typing import Any

from graph.core.db import Database
from graph.core.errors import NotReady


def take_cursor(db: Database, name: str, job_id: str) -> dict[str, Any]:
    """Give the cursor to this job and return its properties. Raises if another job has it."""
    query = """
        MERGE (c:Cursor {id: $name}) SET c.id = c.id  // takes the node's lock before it is read
        WITH c, properties(c) AS cursor
        OPTIONAL MATCH (j:Job {id: c.holder})
        WHERE j.id <> $job AND j.state IN ['queued', 'running']
        SET c.holder = coalesce(j.id, $job) RETURN cursor, j.id AS other
    """
    row = db.write(query, name=name, job=job_id)[0]
    if row["other"]:
        raise NotReady(
            f"Job {row['other']} is already following this stream; "
            f"end it with `flockgraph collect stop {row['other']}`, or use another --study."
        )
    return row["cursor"]


def save_cursor(db: Database, name: str, job_id: str, values: dict[str, Any]) -> None:
    """Set these properties of the cursor, unless another job has taken it."""
    query = "MATCH (c:Cursor {id: $name, holder: $job}) SET c += $values"
    db.write(query, name=name, job=job_id, values=values)


def drop_cursor(db: Database, name: str) -> None:
    db.write("MATCH (c:Cursor {id: $name}) DELETE c", name=name)
