"""How much the graph holds, and which files it came from."""

from graph.core.db import Database
from graph.core.schema import SOCIAL_EDGES, SOCIAL_LABELS

# Each subquery is answered from Neo4j's count store, in constant time.
_PATTERNS = {label: f"(x:{label})" for label in SOCIAL_LABELS} | {
    name: f"()-[x:{name}]->()" for name in SOCIAL_EDGES
}
_COUNTS = " ".join(
    f"CALL () {{ MATCH {pattern} RETURN count(x) AS {name} }}"
    for name, pattern in _PATTERNS.items()
)


def social_counts(db: Database) -> dict[str, int]:
    """The number of nodes by label and of edges by type."""
    return db.read(f"{_COUNTS} RETURN {', '.join(_PATTERNS)}")[0]


def source_names(db: Database) -> list[str]:
    """The names of the files that the graph was loaded from."""
    return [row["name"] for row in db.read("MATCH (s:Source) RETURN DISTINCT s.name AS name")]
