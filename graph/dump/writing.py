"""Replace the graph with a dump. Until `finish`, a `Restoring` node keeps commands away."""

import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from pathlib import Path
from typing import Any

import numpy as np
from neo4j.exceptions import ConstraintError

from graph.core.db import Database
from graph.core.errors import NotReady
from graph.core.migrate import migrate
from graph.dump.parts import CONSTRUCTORS, LOCAL_LABELS, Group
from graph.state import changelog

# In the same transaction as the node, so that no scheduler ever sees a job to send again.
_CANCEL = """
    FOREACH (_ IN CASE WHEN x.state IN ['queued', 'running'] THEN [1] ELSE [] END |
        SET x.state = 'cancelled', x.finished_at = datetime(),
            x.error = 'The job was unfinished in the backup; start it again if you want it.')
"""
# The hashes of deleted ids, which outlast a restore.
_DELETION_MARKS = ("Tombstone", "Notice")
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
    marks = db.write(query, hashes=list(withdrawn))
    query = """
        MATCH (j:Job) WHERE j.id <> $id WITH j, j.state = 'running' AND j.task <> 'restore' AS busy
        DETACH DELETE j RETURN count(CASE WHEN busy THEN 1 END) AS busy
    """
    if db.write(query, id=job_id)[0]["busy"]:
        time.sleep(_SETTLING_SECONDS)
    return {hashed for mark in marks for hashed in mark["hashes"] or ()}


def empty(db: Database, job_id: str) -> None:
    """Delete all but the migrations, the deletion marks and the restore's own nodes."""
    spared = f"x:Migration|Restoring|{'|'.join(_DELETION_MARKS)} OR x:Job AND x.id = $id"
    with db.session(write=True) as session:
        # Edges go first, as a hub's would not fit in one transaction.
        for match in ("()-[x]->()", f"(x) WHERE NOT ({spared})"):
            query = f"MATCH {match} CALL (x) {{ DETACH DELETE x }} IN TRANSACTIONS OF 10000 ROWS"
            session.run(query, id=job_id).consume()


def write_parts(
    db: Database,
    parts: Iterable[list[Group]],
    last_id: int,
    scratch: Path,
    report: Callable[[int], None],
    *,
    restoring: bool = False,
) -> None:
    """Create the nodes and edges of `parts`, calling `report` with the number of rows done.

    `last_id` is the dump's greatest node id. When `restoring`, tombstones merge with those that
    `empty` spared, and unfinished jobs are cancelled.
    """
    done = edges = 0
    with tempfile.TemporaryFile(dir=scratch) as file:
        # For each node id of the dump, its id here plus one; 0 for none, as in the last row.
        new_ids = np.memmap(file, np.int64, "w+", shape=last_id + 2)
        for part in parts:
            by_labels: dict[tuple[str, ...], list[Group]] = defaultdict(list)
            for group in part:
                by_labels[tuple(group.labels)].append(group)
            for labels, groups in by_labels.items():
                ids = np.concatenate([group.ids for group in groups])
                names = "".join(f":{_quoted(label)}" for label in labels)
                properties, columns = _columns(groups)
                if groups[0].of == "nodes":
                    query = f"CREATE (x{names} {properties})"
                    if restoring and "Job" in labels:
                        query += _CANCEL
                    elif restoring and set(labels) & set(_DELETION_MARKS):
                        query = (
                            f"WITH {properties} AS p MERGE (x{names} {{hash: p.hash}}) SET x += p"
                        )
                    query += " RETURN collect(id(x))"
                    new_ids[ids] = np.array(_create(db, query, len(ids), columns)) + 1
                else:
                    # An end is missing only if it was made over Bolt during the backup.
                    ends = np.concatenate([group.ends for group in groups])
                    for name, old in (("a", ids), ("b", ends)):
                        columns[name] = (new_ids[old.clip(max=last_id + 1)] - 1).tolist()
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


def _columns(groups: list[Group]) -> tuple[str, dict[str, list[Any]]]:
    """Cypher for the property map of row `i` of the groups, and its parameters. Nulls are unset."""
    total, start = sum(len(group.ids) for group in groups), 0
    columns: dict[tuple[str, str], list[Any]] = defaultdict(lambda: [None] * total)
    for group in groups:
        end = start + len(group.ids)
        for key, kind, values in zip(
            group.keys, group.kinds, zip(*group.rows, strict=True), strict=True
        ):
            columns[key, kind][start:end] = values
        start = end
    choices, parameters = defaultdict(list), {}
    for number, (key, kind) in enumerate(sorted(columns)):
        parameters[f"c{number}"] = columns[key, kind]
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
