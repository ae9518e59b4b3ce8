"""Write the properties of users, tweets and links by the rule in `graph.ingest.fields`."""

import polars as pl

from graph.core.schema import KEYS, millis, moment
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


def write_labels(tx: Transaction, labels: pl.DataFrame) -> None:
    """Set `label`, `split` and `group`, from one row a user. Here the last write wins."""
    labels = labels.join(tx.resolve("User", labels["user_id"]), left_on="user_id", right_on="key")
    query = """
        UNWIND $rows AS row MATCH (n) WHERE id(n) = row[0]
        WITH n, row, [n.label, n.split, n.group] AS old
        SET n.label = coalesce(row[1], n.label), n.split = coalesce(row[2], n.split),
            n.group = coalesce(row[3], n.group), n.streamed = null
        WITH n, row, old WHERE any(i IN [0, 1, 2] WHERE row[i + 1] <> coalesce(old[i], ''))
        RETURN collect(n.id)
    """
    changed = tx.single(query, rows=labels.select("node", "label", "split", "group").rows())[0]
    tx.effects.add_keys("labels", changed)
    tx.log_nodes("User", labels["user_id"])


def _store(tx: Transaction, by_key: dict[str, Properties], clause: str, **more: list) -> list[int]:
    """Run `clause` on the properties `$nodes[i]` of each node, and return the internal ids."""
    nodes = list(by_key.values())
    times = {name: [node.pop(name, None) for node in nodes] for name in TIMES}
    query = f"UNWIND range(0, size($nodes) - 1) AS i {clause}, {_SET} RETURN collect(id(n))"
    ids: list[int] = tx.single(query, nodes=nodes, **times, **more)[0]
    return ids
