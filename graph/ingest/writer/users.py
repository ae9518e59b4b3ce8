"""Write profiles, and join mentions by handle to the users who have held that handle.

A mention without an id is `(Tweet)-[:NAMES]->(Handle)`. It stays when the user arrives, and a
renamed user gets `HAD_HANDLE` to each handle, so the outcome does not depend on what came first.
"""

import polars as pl

from graph.ingest.writer.edges import write_edges
from graph.ingest.writer.nodes import write_nodes
from graph.ingest.writer.transaction import Transaction

# Cypher for each `handle` of `$handles` and each user `u` who has held it.
HOLDERS = """
    UNWIND $handles AS handle
    CALL (handle) {
        MATCH (u:User {handle: handle}) RETURN u
        UNION MATCH (u)-[:HAD_HANDLE]->(:Handle {handle: handle}) RETURN u
    }
"""


def write_users(tx: Transaction, users: pl.DataFrame) -> list[str]:
    """Write profiles, and return the stored users who had no handle and now have one."""
    stored = write_nodes(tx, "User", users)
    handles: dict[str, set[str]] = {}
    for user, name in users.select("id", "screen_name").drop_nulls().iter_rows():
        handles.setdefault(user, set()).add(name.casefold())
    arrived, renamed = [], []
    for user, observed in handles.items():
        current = {stored[user]["handle"]} if "handle" in stored.get(user, ()) else set()
        arrived += [(user, handle) for handle in observed - current]
        if len(observed | current) > 1:
            renamed += [(user, handle) for handle in observed | current]
    write_edges(tx, "HAD_HANDLE", _pairs(renamed))
    query = """
        UNWIND $arrived AS row MATCH (:Handle {handle: row[1]})<-[:NAMES]-(t)
        RETURN collect([t.id, row[0]])
    """
    if arrived:
        write_edges(tx, "MENTIONS", _pairs(tx.single(query, arrived=arrived)[0]))
    return [user for user in handles if user in stored and "handle" not in stored[user]]


def write_handle_mentions(tx: Transaction, mentions: pl.DataFrame) -> None:
    """Write mentions from a tweet (`src`) to a case-folded handle (`dst`)."""
    write_edges(tx, "NAMES", mentions)
    holders = holders_of(tx, mentions["dst"].unique().to_list())
    resolved = mentions.join(holders, on="dst", suffix="_user")
    write_edges(tx, "MENTIONS", resolved.select("src", dst="src_user"))


def holders_of(tx: Transaction, handles: list[str]) -> pl.DataFrame:
    """Each user (`src`) who has held one of these handles (`dst`)."""
    return _pairs(tx.single(f"{HOLDERS} RETURN collect([u.id, handle])", handles=handles)[0])


def _pairs(rows: list) -> pl.DataFrame:
    return pl.DataFrame(rows, schema={"src": pl.String, "dst": pl.String}, orient="row")
