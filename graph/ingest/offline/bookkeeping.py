"""The jobs, sources and what users have saved in an empty graph, which an import keeps."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

import polars as pl
from neo4j import Transaction
from neo4j.exceptions import DriverError
from neo4j.time import DateTime

from graph.core.db import Database
from graph.core.locks import begin_with_locks
from graph.core.migrate import scripts
from graph.ingest.offline.csv_files import CsvFiles
from graph.state import changelog
from graph.state.jobs import GRACE_SECONDS

Nodes = list[tuple[str, dict[str, Any]]]

_CARRIED = "Job|Source|SavedQuery|SavedSlice|LabelTask"
# The new database gets its own.
_DROPPED = "Counter|Change|Migration"


def read(db: Database, job: str, also: Collection[str] = ()) -> Nodes | None:
    """Each such node's label and properties; None if there is data or another running job.

    `also` has more labels to keep. No index is used, since `frozen` locks those.
    """
    carried = "|".join([_CARRIED, *also])
    query = f"""
        WITH 1 AS one WHERE NOT EXISTS {{ ()-->() }} AND NOT EXISTS {{
            MATCH (n) WITH n SKIP 0
            WHERE NOT n:{carried}|{_DROPPED} OR size(labels(n)) > 1
                OR n:Job AND n.id <> $job AND n.state = 'running'
                    AND n.seen_at > datetime() - duration({{seconds: {GRACE_SECONDS}}})
            RETURN n
        }}
        RETURN COLLECT {{
            MATCH (n) WITH n ORDER BY id(n) WHERE n:{carried} RETURN [labels(n)[0], properties(n)]
        }} AS nodes
    """
    rows = db.read(query, job=job)
    return [tuple(node) for node in rows[0]["nodes"]] if rows else None


def has_other_indexes(db: Database) -> bool:
    """Whether the graph has indexes that the migrations would not make again."""
    words = {word for script in scripts().values() for word in script.read_text("utf-8").split()}
    rows = db.read("SHOW INDEXES YIELD name, type WHERE type <> 'LOOKUP'")
    return any(row["name"] not in words for row in rows)


def write(nodes: Nodes, files: CsvFiles) -> None:
    """Add `nodes`, and a new change log's counter, to the importer's files."""
    by_schema: dict[tuple, list[dict[str, Any]]] = {}
    # Without its constraint, two writers could each make a counter.
    for label, values in [*nodes, ("Counter", changelog.new_counter())]:
        plain = {k: v.to_native() if isinstance(v, DateTime) else v for k, v in values.items()}
        by_schema.setdefault((label, *((k, type(v)) for k, v in plain.items())), []).append(plain)
    for (label, *_), rows in by_schema.items():
        files.add_nodes(label, pl.DataFrame(rows, infer_schema_length=None))


@contextmanager
def frozen(db: Database) -> Iterator[None]:
    """Block all our writes, so that none is acknowledged by a database about to be replaced.

    Dropping a constraint locks its label, and the drop is never committed.
    """
    with db.session(write=True) as session:
        names = session.run("SHOW CONSTRAINTS YIELD name").value()
        tx = begin_with_locks(session, partial(_drop_constraints, names))
        try:
            yield
        finally:
            with suppress(DriverError):  # The server has ended, if all went well.
                tx.rollback()


def _drop_constraints(names: list[str], tx: Transaction) -> None:
    for name in names:
        tx.run("DROP CONSTRAINT $name", name=name).consume()
