"""Write the properties of users, tweets and links by the rule in `graph.fields`."""

import polars as pl

from graph.fields import Properties, merge
from graph.schema import KEYS, millis, moment
from graph.writer.transaction import TOMBSTONE_KINDS, Transaction

_TIMES = ("created_at", "observed_at")
_READ = ", ".join(f"{name}: {millis(f'n.{name}')}" for name in _TIMES)
_SET = ", ".join(f"n.{name} = {moment(f'${name}[i]')}" for name in _TIMES)


def write_nodes(tx: Transaction, label: str, rows: pl.DataFrame) -> dict[str, Properties]:
    """Merge observations, keyed by `id`, and return what was stored before for each key."""
    filled = [column.name for column in rows if column.null_count() < rows.height]
    observations: dict[str, list[Properties]] = {}
    for row in rows.select(filled).iter_rows(named=True):
        observations.setdefault(row["id"], []).append(row)
    key = KEYS[label]
    find = f"""
        UNWIND $keys AS key MATCH (n:{label} {{{key}: key}}) RETURN collect(n {{.*, {_READ}}})
    """
    stored = {node[key]: node for node in tx.one(find, keys=sorted(observations))[0]}
    dead = tx.deleted(TOMBSTONE_KINDS.get(label), observations.keys() - stored.keys())

    new, changed = [], []
    for name in sorted(observations.keys() - dead):
        old = stored.get(name)
        merged = merge(label, old or {}, observations[name]) | {key: name}
        if old is None:
            new.append({field: value for field, value in merged.items() if value is not None})
        elif any(old.get(field) != value for field, value in merged.items()):
            changed.append(merged)
    _store(tx, label, new, f"CREATE (n:{label}) SET n = $nodes[i]")
    _store(tx, label, changed, f"MATCH (n:{label} {{{key}: $nodes[i].{key}}}) SET n += $nodes[i]")
    return stored


def write_labels(tx: Transaction, labels: pl.DataFrame) -> None:
    """Set `label`, `split` and `group`, one row a user. Here alone, the last write wins."""
    labels = labels.join(tx.resolve("User", labels["user_id"]), left_on="user_id", right_on="key")
    query = """
        UNWIND $rows AS row MATCH (n) WHERE id(n) = row[0]
        SET n.label = coalesce(row[1], n.label), n.split = coalesce(row[2], n.split),
            n.group = coalesce(row[3], n.group)
    """
    tx.one(query, rows=labels.select("node", "label", "split", "group").rows())
    tx.log_nodes("User", labels["user_id"])


def _store(tx: Transaction, label: str, nodes: list[Properties], clause: str) -> None:
    if nodes:
        times = {name: [node.pop(name, None) for node in nodes] for name in _TIMES}
        tx.one(f"UNWIND range(0, size($nodes) - 1) AS i {clause}, {_SET}", nodes=nodes, **times)
        tx.log_nodes(label, [node[KEYS[label]] for node in nodes])
