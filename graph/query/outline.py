"""The labels, edge types and properties that the graph has, without reading all of it."""

from typing import Any, TypedDict, cast

from graph.core.db import Database
from graph.core.schema import ENDS, SOCIAL_LABELS
from graph.ingest.batch import SCHEMAS
from graph.ingest.fields import FIELDS

BOOKKEEPING = (
    "Counter",
    "Change",
    "Tombstone",
    "Notice",
    "Wording",
    "Migration",
    "SavedQuery",
    "LabelTask",
    "SavedSlice",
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


class PropertyType(TypedDict):
    name: str
    type: str


class LabelOutline(TypedDict):
    name: str
    count: int
    properties: list[PropertyType]


_Ends = TypedDict("_Ends", {"from": list[str], "to": list[str]})


class EdgeOutline(LabelOutline, _Ends):
    """`from` and `to` are the labels at the ends of the sampled edges."""


class Outline(TypedDict):
    """The labels and edge types that are in use, the social graph's first."""

    labels: list[LabelOutline]
    edges: list[EdgeOutline]


def _property_types(label: str, table: str) -> dict[str, str]:
    return {name: _TYPES[type(SCHEMAS[table][name]).__name__] for name in FIELDS[label]}


# A sample would miss what few nodes have, so these are listed once the database knows the name.
_EXPECTED = {
    "User": _property_types("User", "users")
    | dict.fromkeys(("label", "split", "group"), "STRING")
    | {"bot_score": "FLOAT", "pagerank": "FLOAT", "community": "INTEGER"},
    "Tweet": _property_types("Tweet", "tweets"),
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


def outline(db: Database) -> Outline:
    names = db.read(_NAMES)[0]

    def described(name: str, pattern: str, ends: str) -> dict[str, Any]:
        pattern = pattern.format(name.replace("\\u0060", "`").replace("`", "``"))
        sample = db.read(_SAMPLED.format(pattern=pattern, ends=ends), sample=SAMPLE)[0]
        types = {k: kind for k, kind in _EXPECTED.get(name, {}).items() if k in names["keys"]}
        types |= dict(sample["properties"])
        sides = zip(("from", "to"), zip(*sample["ends"], strict=True), strict=False)
        return {
            "name": name,
            "count": sample["count"],
            **{side: sorted({label for end in ends for label in end}) for side, ends in sides},
            "properties": [{"name": key, "type": kind} for key, kind in sorted(types.items())],
        }

    def ordered(in_use: list[str], first: list[str]) -> list[str]:
        return [name for name in dict.fromkeys([*first, *sorted(in_use)]) if name in in_use]

    labels = ordered(names["labels"], [*SOCIAL_LABELS])
    parts = {
        "labels": [described(n, "(x:`{}`)", "[]") for n in labels if n not in BOOKKEEPING],
        "edges": [
            described(n, "()-[x:`{}`]->()", _END_LABELS) for n in ordered(names["edges"], [*ENDS])
        ],
    }
    return cast(Outline, {part: [k for k in kinds if k["count"]] for part, kinds in parts.items()})
