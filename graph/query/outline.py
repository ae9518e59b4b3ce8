"""The labels, edge types and properties that the graph has, without reading all of it."""

from typing import Any

from graph.core.db import Database
from graph.core.schema import ENDS
from graph.ingest.batch import SCHEMAS
from graph.ingest.fields import FIELDS

BOOKKEEPING = (
    "Counter",
    "Change",
    "Tombstone",
    "Notice",
    "Migration",
    "SavedQuery",
    "Cursor",
    "XCollection",
    "XRequest",
    "XWindow",
)
# Nodes of each label, and edges of each type, whose properties are looked at.
SAMPLE = 200

_TYPES = {
    "String": "STRING",
    "Int64": "INTEGER",
    "Boolean": "BOOLEAN",
    "Datetime": "ZONED DATETIME",
    "List": "LIST<INTEGER>",
}


def _loaded(label: str, table: str) -> dict[str, str]:
    return {name: _TYPES[type(SCHEMAS[table][name]).__name__] for name in FIELDS[label]}


# A sample would miss what few nodes have, so these are listed once the database knows the name.
_EXPECTED = {
    "User": _loaded("User", "users")
    | dict.fromkeys(("label", "split", "group"), "STRING")
    | {"bot_score": "FLOAT", "pagerank": "FLOAT", "community": "INTEGER"},
    "Tweet": _loaded("Tweet", "tweets"),
}
_NAMES = """
    RETURN COLLECT { CALL db.labels() YIELD label RETURN label } AS labels,
        COLLECT { CALL db.relationshipTypes() YIELD relationshipType AS t RETURN t } AS edges,
        COLLECT { CALL db.propertyKeys() YIELD propertyKey RETURN propertyKey } AS keys
"""
# Counts come from the count store, and types from the first value of each key.
_SAMPLED = """
    CALL () {{ MATCH {pattern} RETURN count(x) AS count }}
    CALL () {{ MATCH {pattern} WITH x LIMIT $sample RETURN collect(x) AS sample }}
    RETURN count, {ends} AS ends, COLLECT {{
        UNWIND sample AS x UNWIND keys(x) AS key WITH key, collect(x[key])[0] AS value
        RETURN [key, replace(valueType(value), ' NOT NULL', '')]
    }} AS properties
"""
_END_LABELS = "[x IN sample | [labels(startNode(x)), labels(endNode(x))]]"


def outline(db: Database) -> dict[str, list[dict[str, Any]]]:
    """`labels` and `edges` that are in use, the social graph's first."""
    names = db.read(_NAMES)[0]

    def described(name: str, pattern: str, ends: str) -> dict[str, Any]:
        pattern = pattern.format(name.replace("\\u0060", "`").replace("`", "``"))
        found = db.read(_SAMPLED.format(pattern=pattern, ends=ends), sample=SAMPLE)[0]
        types = {k: kind for k, kind in _EXPECTED.get(name, {}).items() if k in names["keys"]}
        types |= dict(found["properties"])
        sides = zip(("from", "to"), zip(*found["ends"], strict=True), strict=False)
        return {
            "name": name,
            "count": found["count"],
            **{side: sorted({label for end in ends for label in end}) for side, ends in sides},
            "properties": [{"name": key, "type": kind} for key, kind in sorted(types.items())],
        }

    def ordered(found: list[str], first: list[str]) -> list[str]:
        return [name for name in dict.fromkeys([*first, *sorted(found)]) if name in found]

    labels = ordered(names["labels"], ["User", "Tweet", "Hashtag", "Link"])
    parts = {
        "labels": [described(n, "(x:`{}`)", "[]") for n in labels if n not in BOOKKEEPING],
        "edges": [
            described(n, "()-[x:`{}`]->()", _END_LABELS) for n in ordered(names["edges"], [*ENDS])
        ],
    }
    return {part: [kind for kind in kinds if kind["count"]] for part, kinds in parts.items()}
