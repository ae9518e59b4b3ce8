"""Apply a `Difference` to Neo4j. Each step can be repeated, and spares the owner's edits.

A property that does not have the value that the sources give it has been edited over Bolt. It
stays, and so does a node that has such a property, or a label or an edge that no source brought.
"""

from collections.abc import Callable

import polars as pl

from graph.core.db import Database
from graph.core.schema import (
    ENDS,
    FLAGS,
    FORECAST_PROPERTIES,
    KEYS,
    UNDATED,
    class_properties,
    millis,
    moment,
)
from graph.ingest.batch import TYPE_MARK
from graph.ingest.fields import TIMES, Properties
from graph.ingest.labels import CODINGS, TASKS
from graph.ingest.sources.difference import Difference
from graph.ingest.writer.records import PAIR
from graph.ingest.writer.ties import write_ties
from graph.ingest.writer.transaction import Transaction, transact

# Rows in one transaction.
ROWS = 10_000
# What models and analyses write, and which keeps no node in the graph.
_RESULTS = (
    *("bot_score", "bot_model", "review_rank", "pagerank", "community", "streamed"),
    *FORECAST_PROPERTIES.values(),
)
_RESULT_EDGES = "PREDICTED|COORDINATED_WITH|MEMBER_OF|RANKED_IN|IN_COMMUNITY"
# The writer's notes on a node's observations, which nobody edits.
_NOTES = ("observed_at", "field_times", "history", "own_columns", CODINGS, TASKS)


def apply(
    db: Database,
    differences: dict[str, Difference],
    report: Callable[[str], None],
    *,
    spare_edits: bool,
) -> int:
    """Return how many nodes stay only for their edits.

    Where the source is only partly written, its values cannot be told from edited ones. Then
    `spare_edits` must be false.
    """

    def in_parts(
        step: str, rows: pl.DataFrame, work: Callable[..., int], *arguments: object
    ) -> int:
        total = 0
        for number, part in enumerate(rows.iter_slices(ROWS)):
            report(f"{step}: {number * ROWS:,} of {rows.height:,}")
            total += transact(db, work, *arguments, part)
        return total

    differing = [name for name, rows in differences.items() if rows.old.height or rows.new.height]
    labels = [name for name in differing if name in KEYS]
    for label in labels:
        in_parts("Adding nodes", differences[label].added(), _add_nodes, label)
    for edge_type in (name for name in differing if name in ENDS):
        edges, step = differences[edge_type], f"Taking back {edge_type} edges"
        in_parts(step, edges.added(), _set_edges, edge_type, "MERGE")
        in_parts(step, edges.changed(), _set_edges, edge_type, "MATCH")
        in_parts(step, edges.gone().select(PAIR).sort("dst"), _delete_edges, edge_type)
    ties, step = differences["TIED"], "Taking back ties"
    in_parts(step, ties.old, _delete_ties)
    in_parts(step, ties.new, _add_ties)
    kept = 0
    for label in labels:
        old, new = (
            rows.select(pl.col(KEYS[label]).alias("key"), pl.struct(pl.all()).alias(name))
            for name, rows in (("old", differences[label].old), ("new", differences[label].new))
        )
        nodes = old.join(new, on="key", how="full", coalesce=True).sort("key")
        kept += in_parts(f"Taking back {label} nodes", nodes, _revert_nodes, label, spare_edits)
    return kept


def _add_nodes(tx: Transaction, label: str, nodes: pl.DataFrame) -> int:
    return tx.resolve(label, nodes[KEYS[label]]).height


def _each_pair(start: str, end: str) -> str:
    """Cypher for the nodes `a` and `b` of each row `i`, which have these labels."""
    return f"""
        UNWIND range(0, size($src) - 1) AS i
        MATCH (a:{start} {{{KEYS[start]}: $src[i]}}) MATCH (b:{end} {{{KEYS[end]}: $dst[i]}})
        WITH i, a, b SKIP 0
    """


def _set_edges(tx: Transaction, edge_type: str, verb: str, edges: pl.DataFrame) -> int:
    """Give the edges their properties. The `verb` MERGE also creates them, and MATCH does not."""
    values = {name: f"${name}[i]" for name in edges.columns if name not in PAIR}
    entries = (f"{name}: {moment(v) if name == 'at' else v}" for name, v in values.items())
    query = f"""
        {_each_pair(*ENDS[edge_type])} {verb} (a)-[r:{edge_type}]->(b)
        SET r += {{{", ".join(entries)}}}
        RETURN collect(i)
    """
    written = edges[tx.single(query, **edges.to_dict(as_series=False))[0]]
    name, codes = FLAGS.get(edge_type, ("", {}))
    flag = pl.col(name).replace_strict(codes, default=0) if name in edges.columns else pl.lit(0)
    tx.log_edges(edge_type, written.with_columns(flag=flag))
    return written.height


def _delete_edges(tx: Transaction, edge_type: str, pairs: pl.DataFrame) -> int:
    query = f"""
        {_each_pair(*ENDS[edge_type])} MATCH (a)-[r:{edge_type}]->(b) DELETE r RETURN count(*)
    """
    tx.log_edges(edge_type, pairs, gone=True)
    deleted: int = tx.single(query, **pairs.to_dict(as_series=False))[0]
    return deleted


def _delete_ties(tx: Transaction, ties: pl.DataFrame) -> int:
    query = f"""
        {_each_pair("User", "User")} MATCH (a)-[r:TIED {{kind: $kind[i]}}]->(b)
        WHERE coalesce({millis("r.at")}, {UNDATED}) = coalesce($at[i], {UNDATED})
        DELETE r RETURN count(*)
    """
    tx.log_ties(ties["src"])
    deleted: int = tx.single(query, **ties.to_dict(as_series=False))[0]
    return deleted


def _add_ties(tx: Transaction, ties: pl.DataFrame) -> int:
    write_ties(tx, ties)
    return ties.height


def _revert_nodes(tx: Transaction, label: str, spare_edits: bool, nodes: pl.DataFrame) -> int:
    """Take each node from its `old` properties to its `new` ones, or delete it if those are null.

    Returns how many of the latter stay.
    """
    times = ", ".join(f"{name}: {millis(f'n.{name}')}" for name in TIMES)
    query = f"""
        UNWIND range(0, size($keys) - 1) AS i MATCH (n:{label} {{{KEYS[label]}: $keys[i]}})
        RETURN collect([i, id(n), n {{.*, {times}}},
            size(labels(n)) > 1 OR EXISTS {{ (n)-[:!({_RESULT_EDGES})]-() }}])
    """
    rows, deleted, updated, kept = nodes.rows(), [], [], 0
    for row, node, stored, is_in_use in tx.single(query, keys=nodes["key"].to_list())[0]:
        _, old, new = rows[row]
        if new is None and is_in_use and label not in ("User", "Tweet"):
            continue  # A hashtag, link or handle that unrelated tweets have too.
        changes = _changes(stored, _properties(old), _properties(new), spare_edits)
        changes.pop(KEYS[label], None)
        if new is None:
            changes |= {
                n: None for n in stored if n in _RESULTS or n.startswith(class_properties(""))
            }
            left = [name for name, value in (stored | changes).items() if value is not None]
            if left == [KEYS[label]] and not is_in_use:
                deleted.append(node)
                continue
            kept += 1
        new_times = {name: changes.pop(name) for name in changes.keys() & TIMES}
        updated.append([node, changes, new_times])

    tx.single("UNWIND $nodes AS x MATCH (n) WHERE id(n) = x DETACH DELETE n", nodes=deleted)
    query = f"""
        UNWIND $rows AS row MATCH (n) WHERE id(n) = row[0] SET n += row[1]
        FOREACH (name IN keys(row[2]) | SET n[name] = {moment("row[2][name]")})
    """
    tx.single(query, rows=updated)
    tx.log_nodes(label, nodes["key"])
    return kept


def _properties(row: Properties | None) -> Properties:
    return {name.partition(TYPE_MARK)[0]: v for name, v in (row or {}).items() if v is not None}


def _changes(stored: Properties, old: Properties, new: Properties, spare_edits: bool) -> Properties:
    """The properties to set on a `stored` node. None removes one."""
    return {
        name: new.get(name)
        for name in old.keys() | new.keys()
        if old.get(name) != new.get(name)
        and (stored.get(name) == old.get(name) or name in _NOTES or not spare_edits)
    }
