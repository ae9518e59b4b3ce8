"""Small reads that many modules share: counts, and which ids exist."""

from graph.core.db import Database
from graph.core.schema import COUNTED_EDGES, SOCIAL_LABELS

IDS_PER_QUERY = 50_000
# Each subquery is answered from Neo4j's count store, in constant time.
_PATTERNS = {label: f"(x:{label})" for label in SOCIAL_LABELS} | {
    name: f"()-[x:{name}]->()" for name in COUNTED_EDGES
}
_COUNTS = " ".join(
    f"CALL () {{ MATCH {pattern} RETURN count(x) AS {name} }}"
    for name, pattern in _PATTERNS.items()
)


def social_counts(db: Database) -> dict[str, int]:
    """The number of nodes by label and of edges by type; of TIED only if there are any."""
    counts = db.read(f"{_COUNTS} RETURN {', '.join(_PATTERNS)}")[0]
    return {name: count for name, count in counts.items() if count or name != "TIED"}


def source_names(db: Database) -> list[str]:
    """The names of the files that the graph was loaded from."""
    return db.value("MATCH (s:Source) WHERE s.kind IS NULL RETURN collect(DISTINCT s.name)")


def existing_ids(db: Database, label: str, ids: list[str]) -> list[str]:
    """Those of `ids` that have a node with this label."""
    return collect(db, f"UNWIND $keys AS id MATCH (n:{label} {{id: id}}) RETURN collect(id)", ids)


def collected_tweet_ids(db: Database, ids: list[str]) -> list[str]:
    """Those of `ids` that are collected tweets, rather than stubs or context."""
    query = "UNWIND $keys AS id MATCH (t:Tweet {id: id}) WHERE t.collected RETURN collect(id)"
    return collect(db, query, ids)


def bluesky_ids(db: Database, label: str, after: str, limit: int) -> list[str]:
    """A page of the ids of Bluesky's users or tweets, in order, read from the index alone."""
    query = f"""
        MATCH (n:{label}) WHERE n.id > $after AND n.id < $end
        WITH n.id AS id ORDER BY id LIMIT $limit RETURN collect(id)
    """
    start, end = ("did:", "did;") if label == "User" else ("at:", "at;")
    return db.value(query, after=after or start, end=end, limit=limit)


def unfilled_ids(db: Database, label: str, ids: list[str]) -> list[str]:
    """Those of `ids` that are users without counts, or tweets without text."""
    query = f"""
        UNWIND $keys AS id MATCH (n:{label} {{id: id}}) WITH n SKIP 0
        WHERE n.{"followers_count" if label == "User" else "text"} IS NULL RETURN collect(n.id)
    """
    return collect(db, query, ids)


def lacking_likers(db: Database, ids: list[str], cap: int) -> list[str]:
    """Those tweets with fewer likers than their public count or, without one, exactly `cap`."""
    query = f"""
        UNWIND $keys AS id MATCH (t:Tweet {{id: id}})
        WITH t, COUNT {{ (t)<-[:LIKED]-() }} AS likers
        WHERE coalesce(likers < t.like_count, likers = {cap}) RETURN collect(t.id)
    """
    return collect(db, query, ids)


def last_id(db: Database, of: str) -> int:
    """The greatest internal id of the "nodes" or "edges"; -1 if there are none."""
    pattern = "(x)" if of == "nodes" else "()-[x]->()"
    return db.value(f"MATCH {pattern} RETURN coalesce(max(id(x)), -1)")


def by_ids(pattern: str, name: str) -> str:
    """Cypher for the matches whose node or edge `name` has an internal id from $first to $last."""
    # Neo4j may keep a scan that it planned while the graph was tiny. That looks each id up in a
    # variable at once, but would search a `range` in the condition item by item.
    return f"WITH range($first, $last) AS span MATCH {pattern} WHERE id({name}) IN span"


def collect(db: Database, query: str, keys: list[str]) -> list:
    """Run a query that returns one list on each chunk of `$keys`, and join the lists."""
    values = []
    for first in range(0, len(keys), IDS_PER_QUERY):
        values += db.value(query, keys=keys[first : first + IDS_PER_QUERY])
    return values
