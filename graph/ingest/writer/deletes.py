"""Delete users, tweets and the records behind edges, leaving hashed tombstones."""

from collections import defaultdict

import polars as pl

from graph.core.schema import TIMED_EDGES
from graph.ingest.writer.edges import STORED, rewrite, stored_row
from graph.ingest.writer.records import to_records
from graph.ingest.writer.transaction import GONE_ROW, Transaction, ids_by_hash

_TARGETS = """
    CALL () {
        UNWIND $users AS id MATCH (n:User {id: id}) RETURN n
        UNION UNWIND $records AS id MATCH (n:Tweet {id: id}) RETURN n
    }
"""
_ENTITY_EDGES = "TAGGED|LINKS_TO|NAMES|HAD_HANDLE"
# The types of edge that a record can have made, by the `was` of its delete.
_EDGES_OF_RECORD = {
    "post": ("REPLIED", "QUOTED"),
    "follow": ("FOLLOWS",),
    "like": ("LIKED",),
    "retweet": ("RETWEETED",),
}


def delete(tx: Transaction, deletes: pl.DataFrame, max_edges: int | None) -> bool:
    """Apply a table of deletes and bar their ids. Call it again until it returns True."""
    if deletes.is_empty():
        return True
    named = deletes.filter(kind="user")["id"].unique().to_list()
    users = list({*named, *handle_aliases(tx, named)["alias"]})
    owners = owners_of(tx, users, deletes.filter(kind="record"))
    # Without their wordings, a deleted post's reposts would bring its text back as a stand-in.
    records = [*owners, *_wordings_of(tx, users, list(owners))]
    mark(tx, "Tombstone", ids_by_hash("user", users) | ids_by_hash("record", records))
    tx.effects.barred["user"].update(users)
    tx.effects.barred["record"].update(owners)
    return remove(tx, users, owners, dict(deletes.select("id", "was").iter_rows()), max_edges)


def delete_records(tx: Transaction, records: pl.DataFrame) -> None:
    """Delete records (`id`, `user_id`) for good, however many edges they have."""
    delete(
        tx, records.with_columns(kind=pl.lit("record"), was=pl.lit(None, pl.String)), max_edges=None
    )


def handle_aliases(tx: Transaction, users: list[str]) -> pl.DataFrame:
    """Each of the users (`author_id`) with `@handle` (`alias`) for each handle that they held."""
    query = """
        UNWIND $users AS id MATCH (u:User {id: id})
        UNWIND [u.handle] + [(u)-[:HAD_HANDLE]->(h) | h.handle] AS handle
        RETURN collect([id, '@' + handle])
    """
    rows = tx.single(query, users=users)[0] if users else []
    schema = dict.fromkeys(("author_id", "alias"), pl.String)
    return pl.DataFrame(rows, schema, orient="row").drop_nulls()


def _wordings_of(tx: Transaction, users: list[str], tweets: list[str]) -> list[str]:
    """The ids of the wordings that name one of these authors or lead to one of these tweets."""
    query = """
        CALL () {
            UNWIND $users AS id MATCH (w:Wording {author_id: id}) RETURN w
            UNION UNWIND $tweets AS id MATCH (w:Wording {target: id}) RETURN w
        }
        RETURN collect(w.id)
    """
    return tx.single(query, users=users, tweets=tweets)[0] if tx.has["Wording"] else []


def drop_wordings(tx: Transaction, users: list[str], tweets: list[str]) -> None:
    """Delete the wordings that name one of these authors or lead to one of these tweets."""
    if ids := _wordings_of(tx, users, tweets):
        tx.single("UNWIND $ids AS id MATCH (w:Wording {id: id}) DELETE w", ids=ids)


def mark(tx: Transaction, label: str, by_hash: dict[str, str]) -> None:
    """Give each hash a `Tombstone` or a `Notice` node."""
    query = f"""
        UNWIND $hashes AS hash WITH hash WHERE NOT EXISTS {{ (:{label} {{hash: hash}}) }}
        CREATE (:{label} {{hash: hash}}) RETURN collect(hash)
    """
    if by_hash:
        created = tx.single(query, hashes=sorted(by_hash))[0]
        tx.effects.add_keys("deletes", map(by_hash.__getitem__, created))
        tx.has[label] = True


def remove(
    tx: Transaction,
    users: list[str],
    owners: dict[str, str | None],
    was: dict[str, str],
    max_edges: int | None,
) -> bool:
    """Delete `users`, and the records that are the keys of `owners`, from the graph.

    `was` has the records' kinds where known. Returns False after deleting `max_edges` edges, so
    that a hub's are spread over several transactions; call it again then.
    """
    tx.clear_lookups()
    _drop_records(tx, owners, was)

    targets = {"users": users, "records": list(owners)}
    # These edges go last: a repeat needs them to find a user's tweets, and those their entities.
    delete_edges = f"""
        {_TARGETS} MATCH (n)-[r:!(POSTED|{_ENTITY_EDGES})]-()
        WITH DISTINCT r LIMIT $max_edges WITH r, {GONE_ROW} AS row DELETE r RETURN collect(row)
    """
    if max_edges:
        tx.log_gone(rows := tx.single(delete_edges, max_edges=max_edges, **targets)[0])
        if len(rows) == max_edges:
            return False
    tx.effects.removed.update(drop_nodes(tx, users, list(owners)))
    return True


def drop_nodes(tx: Transaction, users: list[str], tweets: list[str]) -> dict[str, int]:
    """Delete these nodes with their edges and what only they used. Return how many there were."""
    tx.clear_lookups()
    drop_wordings(tx, users, tweets)
    edges = f"{_TARGETS} MATCH (n)-[r]-() RETURN collect({GONE_ROW})"
    tx.log_gone(tx.single(edges, users=users, records=tweets)[0])
    query = f"""
        {_TARGETS}
        WITH n, n.id AS id, n:User AS user, [(n)-[:{_ENTITY_EDGES}]->(e) | id(e)] AS entities
        DETACH DELETE n
        RETURN collect(CASE WHEN user THEN id END), collect(CASE WHEN NOT user THEN id END),
            collect(entities)
    """
    gone_users, gone_tweets, entities = tx.single(query, users=users, records=tweets)
    tx.log_nodes("User", gone_users)
    tx.log_nodes("Tweet", gone_tweets)
    drop_orphans(tx, list({entity for group in entities for entity in group}))
    return {"users": len(gone_users), "tweets": len(gone_tweets)}


def owners_of(tx: Transaction, users: list[str], records: pl.DataFrame) -> dict[str, str | None]:
    """Every record to delete, the tweets of `users` included, with its owner where known."""
    query = """
        CALL () {
            UNWIND $users AS id MATCH (u:User {id: id})-[:POSTED]->(t) RETURN u, t
            UNION UNWIND $records AS id MATCH (u)-[:POSTED]->(t:Tweet {id: id}) RETURN u, t
        }
        RETURN collect([t.id, u.id])
    """
    authors = tx.single(query, users=users, records=records["id"].to_list())[0]
    return dict(records.select("id", "user_id").iter_rows()) | dict(authors)


def _drop_records(tx: Transaction, owners: dict[str, str | None], was: dict[str, str]) -> None:
    """Take these records off their edges, and delete the edges that had no others."""
    # A record's id is not indexed, so its edge is looked for among its owner's, or else among all.
    owners_by_type: dict[str, set[str | None]] = defaultdict(set)
    for record, owner in owners.items():
        for edge_type in _EDGES_OF_RECORD.get(was.get(record, ""), TIMED_EDGES):
            owners_by_type[edge_type].add(owner)
    for edge_type, type_owners in owners_by_type.items():
        start = (
            ""
            if None in type_owners
            else "UNWIND $owners AS id MATCH (a:User {id: id}) WITH a SKIP 0"
        )
        query = f"""
            {start} MATCH (a)-[r:{edge_type}]->(b)
            WHERE any(record IN r.records WHERE $dead[record])
            RETURN collect({stored_row(edge_type, "a.id", "b.id")})
        """
        rows = tx.single(query, owners=list(type_owners), dead=dict.fromkeys(owners, True))[0]
        if rows:
            stored = pl.DataFrame(rows, schema=STORED, orient="row")
            alive = ~pl.col("record").is_in(list(owners)).fill_null(False)
            rewrite(tx, edge_type, stored, to_records(stored).filter(alive))


def drop_orphans(tx: Transaction, entities: list[int]) -> None:
    """Delete those of these hashtags, links and handles (internal ids) that have no edge."""
    query = """
        UNWIND $entities AS entity MATCH (e) WHERE id(e) = entity AND NOT EXISTS { (e)--() }
        WITH e, e.tag AS tag, e.url AS url DELETE e RETURN collect(tag), collect(url)
    """
    tags, urls = tx.single(query, entities=entities)
    tx.log_nodes("Hashtag", tags)
    tx.log_nodes("Link", urls)
