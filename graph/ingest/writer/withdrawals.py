"""Withdrawals: reversible deletes of protected or suspended content, or of deleted accounts.

No id is barred. Each leaves its hash as a `Notice`, by which `forget` finds what was derived.
"""

import polars as pl

from graph.core.schema import TIMED_EDGES, millis
from graph.ingest.batch import FILE, TIME, USER_COLUMNS, Batch
from graph.ingest.fields import TIMES, observed_after
from graph.ingest.formats.text import RECORD
from graph.ingest.writer.deletes import mark, owners_of, remove
from graph.ingest.writer.edges import STORED, rewrite, stored_row
from graph.ingest.writer.nodes import write_nodes
from graph.ingest.writer.records import PAIR, to_records
from graph.ingest.writer.transaction import Transaction, ids_by_hash

_TIMED = "|".join(TIMED_EDGES)
_ACCOUNTS = "UNWIND $accounts AS row MATCH (u:User {id: row[0]}) WITH u, row, row[1] AS at"


def withdraw(tx: Transaction, deletes: pl.DataFrame, max_edges: int | None) -> bool:
    """Apply a table of reversible deletes. Call it again until it returns True.

    An account that has been active since the `at` of its delete keeps what is newer than that.
    """
    accounts, records = last_withdrawals(deletes), deletes.filter(kind="record")
    mark(tx, "Notice", ids_by_hash("user", accounts["id"]) | ids_by_hash("record", records["id"]))
    returned = _active_since(tx, accounts.drop_nulls().rows())
    users = list(set(accounts["id"]) - {user for user, _ in returned})
    owners = owners_of(tx, users, records) | _trim(tx, returned)
    # The posts that go with their author.
    mark(tx, "Notice", ids_by_hash("record", owners))
    return remove(tx, users, owners, {}, max_edges)


def last_withdrawals(deletes: pl.DataFrame) -> pl.DataFrame:
    """Each withdrawn account's `id`, and the time `at` up to which it goes; null for all time."""
    latest = pl.when(~pl.col("at").has_nulls()).then(pl.col("at").max())
    return deletes.filter(kind="user").group_by("id").agg(latest)


def records_since(batch: Batch, deletes: pl.DataFrame) -> Batch:
    """The records that name a withdrawn account after the time of its reversible delete.

    Writing them again after `withdraw` gives the graph that the events give one by one. The rows
    of a record must share their RECORD, and their FILE if they have one.
    """
    withdrawn = last_withdrawals(deletes).drop_nulls()
    if withdrawn.is_empty():
        return Batch()
    record = pl.struct(f"^({FILE}|{RECORD})$").hash().alias("record")
    tables = {name: batch.table(name) for name, rows in batch.tables.items() if rows.height}
    mentions = [
        rows.select(record, id=column, seen=pl.coalesce("^(observed_at|at)$", pl.lit(None, TIME)))
        for name, rows in tables.items()
        for column in USER_COLUMNS.get(name, ())
    ]
    if not mentions:
        return Batch()
    spans = pl.concat(mentions).join(withdrawn, on="id", how="left").group_by("record").max()
    later = spans.filter(pl.col("seen") > pl.col("at"))["record"].implode()
    return Batch(
        {
            name: later_rows
            for name, rows in tables.items()
            if (later_rows := rows.filter(record.is_in(later))).height
        }
    )


def _active_since(tx: Transaction, accounts: list[tuple[str, int]]) -> list[list]:
    """Those of the (id, time) pairs whose account has a later profile, post or edge of its own."""
    query = f"""
        {_ACCOUNTS} WHERE {millis("u.observed_at")} > at
            OR EXISTS {{ (u)-[:POSTED]->(t) WHERE {millis("t.observed_at")} > at }}
            OR EXISTS {{
                (u)-[r:{_TIMED}|TIED]->()
                WHERE {millis("r.at")} > at OR any(time IN r.record_times WHERE time > at)
            }}
        RETURN collect(row)
    """
    return tx.single(query, accounts=accounts)[0] if accounts else []


def _trim(tx: Transaction, accounts: list[list]) -> dict[str, str | None]:
    """Drop these (id, time) accounts' older edges and fields. Return their older posts' authors."""
    if not accounts:
        return {}
    times = ", ".join(f"{name}: {millis(f'u.{name}')}" for name in TIMES)
    query = f"""
        {_ACCOUNTS} WITH u, at, u {{.*, {times}}} AS profile,
            COLLECT {{
                MATCH (u)-[:POSTED]->(t)
                // A stub is as old as the first engagement with it.
                WHERE {millis("t.observed_at")} <= at OR t.observed_at IS NULL
                    AND EXISTS {{ (t)<-[r:{_TIMED}]-() WHERE {millis("r.at")} <= at }}
                RETURN [t.id, u.id]
            }} AS posts
        SET u = {{id: u.id, streamed: u.streamed}}
        RETURN collect([profile, at]), collect(posts)
    """
    profiles, posts = tx.single(query, accounts=accounts)
    tx.log_nodes("User", [user for user, _ in accounts])
    newer = [
        observation
        for profile, at in profiles
        for observation in observed_after("User", profile, at)
    ]
    write_nodes(tx, "User", pl.DataFrame(newer, infer_schema_length=None))
    left_at = pl.max_horizontal(pl.col(PAIR).replace_strict(dict(accounts), default=None))
    for edge_type in TIMED_EDGES:
        query = f"""
            {_ACCOUNTS} MATCH (u)-[r:{edge_type}]-() WITH DISTINCT r
            RETURN collect({stored_row(edge_type, "startNode(r).id", "endNode(r).id")})
        """
        if rows := tx.single(query, accounts=accounts)[0]:
            stored = pl.DataFrame(rows, schema=STORED, orient="row")
            rewrite(tx, edge_type, stored, to_records(stored).remove(pl.col("at") <= left_at))
    query = f"""
        {_ACCOUNTS} MATCH (u)-[r:TIED]-() WHERE {millis("r.at")} <= at
        WITH DISTINCT r, startNode(r).id AS source DELETE r RETURN collect(source)
    """
    tx.log_ties(tx.single(query, accounts=accounts)[0])
    return dict(post for group in posts for post in group)
