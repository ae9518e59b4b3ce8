"""Write the properties of users, tweets and links by the rule in `graph.ingest.fields`."""

import polars as pl

from graph.core.schema import KEYS, millis, moment
from graph.ingest import labels
from graph.ingest.batch import filled
from graph.ingest.fields import TIMES, Properties, field_names, merge
from graph.ingest.writer.edges import write_edges
from graph.ingest.writer.transaction import DELETED, TOMBSTONE_KINDS, Transaction

_READ = ", ".join(f"{name}: {millis(f'n.{name}')}" for name in TIMES)
_SET = ", ".join(f"n.{name} = {moment(f'${name}[i]')}" for name in TIMES)


def write_nodes(tx: Transaction, label: str, rows: pl.DataFrame) -> dict[str, Properties]:
    """Merge observations, keyed by `id`, and return what was stored before for each key."""
    if rows.is_empty():
        return {}
    observations: dict[str, list[Properties]] = {}
    for row in rows.select(filled(rows)).iter_rows(named=True):
        observations.setdefault(row["id"], []).append(row)
    key, nodes = KEYS[label], tx.find(label, observations)
    stored = {}
    if present := [node for node in nodes.values() if node >= 0]:
        stored = {node[key]: node for node in read_nodes(tx, present)}
        tx.unmark_streamed(nodes[name] for name, node in stored.items() if "streamed" in node)

    mark = {"streamed": True} if tx.streamed and label in TOMBSTONE_KINDS else {}
    new, changed, filled_in = {}, {}, []
    for name, node in nodes.items():
        if node == DELETED:
            continue
        old = stored.get(name)
        merged = merge(label, old or {}, observations[name]) | {key: name}
        if old is None:
            new[name] = {field: v for field, v in merged.items() if v is not None} | mark
        elif any(old.get(field) != value for field, value in merged.items()):
            changed[name] = merged
            if any(old.get(field) is None for field in field_names(label, merged)):
                filled_in.append(name)
    tx.effects.add_keys(label, filled_in)
    if new:
        tx.register_created(
            label, list(new), _store(tx, new, f"CREATE (n:{label}) SET n = $nodes[i]")
        )
    if changed:
        update = "MATCH (n) WHERE id(n) = $ids[i] SET n += $nodes[i]"
        _store(tx, changed, update, ids=[nodes[name] for name in changed])
        tx.log_nodes(label, list(changed))
    return stored


def write_links(tx: Transaction, links: pl.DataFrame) -> None:
    """Write rows of the table `links`, but none for a deleted tweet."""
    alive = tx.resolve("Tweet", links["tweet_id"])
    links = links.join(alive, left_on="tweet_id", right_on="key", how="semi")
    write_nodes(tx, "Link", links.select("domain", id="url").unique())
    write_edges(tx, "LINKS_TO", links.select(src="tweet_id", dst="url"))


def read_nodes(tx: Transaction, nodes: list[int]) -> list[Properties]:
    """The properties of the nodes with these internal ids, with times in epoch milliseconds."""
    query = f"UNWIND $nodes AS x MATCH (n) WHERE id(n) = x RETURN collect(n {{.*, {_READ}}})"
    stored: list[Properties] = tx.single(query, nodes=nodes)[0]
    return stored


def write_labels(tx: Transaction, rows: pl.DataFrame) -> None:
    """Merge rows of the table `labels`, in their order, by the rule in `graph.ingest.labels`."""
    for label, id_column in labels.ID_COLUMNS.items():
        by_id = labels.by_node(rows.iter_rows(named=True), label)
        if not by_id:
            continue
        nodes = dict(tx.resolve(label, rows[id_column].drop_nulls()).select("key", "node").rows())
        updates, news = [], []
        for stored in read_nodes(tx, list(nodes.values())):
            id = stored["id"]
            merged = labels.merge(stored, by_id[id])
            if changes := {name: v for name, v in merged.items() if stored.get(name) != v}:
                news += [(id, row["task"] or labels.BOTS, row["coder"]) for row in by_id[id]]
            updates.append([nodes[id], changes | {"streamed": None}])
        tx.single(
            "UNWIND $rows AS row MATCH (n) WHERE id(n) = row[0] SET n += row[1]", rows=updates
        )
        keys = dict.fromkeys(("id", "task", "coder"), pl.String)
        tx.effects.added.append(("labels", pl.DataFrame(news, keys, orient="row")))
        tx.log_nodes(label, list(nodes))


def _store(tx: Transaction, by_key: dict[str, Properties], clause: str, **more: list) -> list[int]:
    """Run `clause` on the properties `$nodes[i]` of each node, and return the internal ids."""
    nodes = list(by_key.values())
    times = {name: [node.pop(name, None) for node in nodes] for name in TIMES}
    query = f"UNWIND range(0, size($nodes) - 1) AS i {clause}, {_SET} RETURN collect(id(n))"
    ids: list[int] = tx.single(query, nodes=nodes, **times, **more)[0]
    return ids
