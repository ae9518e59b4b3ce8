"""Replace the graph with a dump. Until `finish`, a `Restoring` node keeps commands away."""

import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from neo4j.exceptions import ConstraintError

from graph.core.db import Database
from graph.core.errors import NotReady
from graph.core.migrate import migrate
from graph.dump.parts import CONSTRUCTORS, LOCAL_LABELS, Chunk, Group, chunks
from graph.state import changelog

# In the same transaction as the node, so that no scheduler ever sees a job to send again.
_CANCEL = """
    FOREACH (_ IN CASE WHEN x.state IN ['queued', 'running'] THEN [1] ELSE [] END |
        SET x.state = 'cancelled', x.finished_at = datetime(),
            x.error = 'The job was unfinished in the backup; start it again if you want it.')
"""
# The hashes of deleted ids, which outlast a restore.
_DELETION_MARKS = ("Tombstone", "Notice")
# The labels of the nodes that a restore needs beside its own job.
SPARED = ("Restoring", *_DELETION_MARKS)
# A job notices within a second that it was cancelled, and then ends its step.
_SETTLING_SECONDS = 3
_CONCURRENT_WRITE = "Something else wrote to the graph meanwhile; stop it and restore again."


def count_contents(db: Database) -> dict[str, int]:
    """Count what a restore would destroy: `users`, `tweets` and all `nodes` but bookkeeping."""
    query = f"""
        RETURN COUNT {{ (:User) }} AS users, COUNT {{ (:Tweet) }} AS tweets,
            COUNT {{ (:!({LOCAL_LABELS}|Job)) }} AS nodes
    """
    return db.read(query)[0]


def begin(db: Database, job_id: str, withdrawn: Collection[str] = ()) -> set[str]:
    """Create the `Restoring` node, and delete every job but the restore's own.

    The node stores `withdrawn`, the hashes of reversibly deleted ids. Returns the hashes that the
    first attempt stored, since a repeat finds the graph emptied.
    """
    query = "MERGE (r:Restoring) ON CREATE SET r.withdrawn = $hashes RETURN r.withdrawn AS hashes"
    marks = db.write(query, hashes=list(withdrawn) or None)
    query = """
        MATCH (j:Job) WHERE j.id <> $id WITH j, j.state = 'running' AND j.task <> 'restore' AS busy
        DETACH DELETE j RETURN count(CASE WHEN busy THEN 1 END) AS busy
    """
    if db.write(query, id=job_id)[0]["busy"]:
        time.sleep(_SETTLING_SECONDS)
    return {hashed for mark in marks for hashed in mark["hashes"] or ()}


def empty(db: Database, job_id: str) -> None:
    """Delete all but the migrations, the deletion marks and the restore's own nodes."""
    spared = f"x:Migration|{'|'.join(SPARED)} OR x:Job AND x.id = $id"
    with db.session(write=True) as session:
        # Edges go first, as a hub's would not fit in one transaction.
        for match in ("()-[x]->()", f"(x) WHERE NOT ({spared})"):
            query = f"MATCH {match} CALL (x) {{ DETACH DELETE x }} IN TRANSACTIONS OF 10000 ROWS"
            session.run(query, id=job_id).consume()


def id_map(last_id: int, scratch: Path) -> np.ndarray:
    """Room on disk for each node id of a dump, up to `last_id`, to get its id here plus one.

    It is 0 for a node that has not been written, and always in the last row.
    """
    with tempfile.TemporaryFile(dir=scratch) as file:
        return np.memmap(file, np.int64, "w+", shape=last_id + 2)


def new_ends(edges: Chunk, new_ids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The ids here of the edges' start and end nodes; -1 for one that has not been written."""
    return new_ids.take(edges.ids, mode="clip") - 1, new_ids.take(edges.ends, mode="clip") - 1


def write_parts(
    db: Database,
    parts: Iterable[list[Group]],
    new_ids: np.ndarray,
    report: Callable[[int], None],
    *,
    restoring: bool = False,
    edges: int = 0,
) -> None:
    """Create the nodes and edges of `parts`, calling `report` with the number of rows done.

    `new_ids` is an `id_map`, and `edges` the number that the graph has already. When `restoring`,
    tombstones merge with those that `empty` spared, and unfinished jobs are cancelled.
    """
    done = 0
    for chunk in chain.from_iterable(map(chunks, parts)):
        ids, (properties, columns) = chunk.ids, _properties(chunk)
        names = "".join(f":{_quoted(label)}" for label in chunk.labels)
        if chunk.of == "nodes":
            query = f"CREATE (x{names} {properties})"
            if restoring and "Job" in chunk.labels:
                query += _CANCEL
            elif restoring and set(chunk.labels) & set(_DELETION_MARKS):
                query = f"WITH {properties} AS p MERGE (x{names} {{hash: p.hash}}) SET x += p"
            query += " RETURN collect(id(x))"
            new_ids[ids] = np.array(_create(db, query, len(ids), columns)) + 1
        else:
            # An end is missing only if it was made over Bolt during the backup.
            columns["a"], columns["b"] = (ends.tolist() for ends in new_ends(chunk, new_ids))
            query = f"""
                MATCH (a) WHERE id(a) = $a[i] MATCH (b) WHERE id(b) = $b[i]
                CREATE (a)-[{names} {properties}]->(b) RETURN count(*)
            """
            edges += _create(db, query, len(ids), columns)
        report(done := done + len(ids))
    if db.value("MATCH ()-[x]->() RETURN count(x)") != edges:
        raise NotReady(_CONCURRENT_WRITE)


def upgrade(db: Database, migrations: Collection[int], backup_job: str) -> None:
    """Apply the migrations that are newer than the dump, and drop the job that made it."""
    db.write("MATCH (j:Job {id: $id}) DELETE j", id=backup_job)
    db.write("MATCH (m:Migration) WHERE NOT m.version IN $had DELETE m", had=list(migrations))
    migrate(db)


def finish(db: Database) -> None:
    """Make snapshots pull anew, and open the graph to commands."""
    changelog.erase(db)
    db.write("MATCH (r:Restoring) DELETE r")


def _create(db: Database, query: str, rows: int, columns: dict[str, list[Any]]) -> Any:
    """Run `query` for each `i` below `rows`, and return its single value."""
    each = f"UNWIND range(0, $rows - 1) AS i {query}"
    # Never retried: after a lost commit message, that would double the edges.
    with db.session(write=True) as session:
        try:
            return session.run(each, columns, rows=rows).value()[0]
        except ConstraintError as error:
            raise NotReady(_CONCURRENT_WRITE) from error


def _properties(chunk: Chunk) -> tuple[str, dict[str, list[Any]]]:
    """Cypher for the property map of the chunk's row `i`, and its parameters. Nulls are unset."""
    choices, parameters = defaultdict(list), {}
    for number, ((key, kind), values) in enumerate(chunk.columns().items()):
        parameters[f"c{number}"] = values
        choices[key].append(_constructed(kind, f"$c{number}[i]"))
    entries = (f"{_quoted(key)}: coalesce({', '.join(each)})" for key, each in choices.items())
    return f"{{{', '.join(entries)}}}", parameters


def _constructed(kind: str, value: str) -> str:
    """Cypher that turns a dumped `value` back into its Neo4j type."""
    if kind.startswith("LIST<"):
        return f"[v IN {value} | {_constructed(kind[5:-1], 'v')}]"
    return f"{CONSTRUCTORS.get(kind, '')}({value})"


def _quoted(name: str) -> str:
    # Neo4j decodes \\uXXXX before it looks for the closing backtick.
    return "`" + name.replace("`", "``").replace("\\", "\\u005C") + "`"
