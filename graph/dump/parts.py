"""The format of a dump: each part is a list of groups, in MessagePack."""

from typing import Any, Literal

import msgspec

# Bookkeeping that each database has for itself, and that a backup leaves out.
LOCAL_LABELS = "Counter|Change|Migration|Restoring"
# Neo4j's types that MessagePack lacks, and the Cypher function that makes each. Times are kept as
# text, which keeps their zone and nanoseconds, and points as maps.
CONSTRUCTORS = {
    "ZONED DATETIME": "datetime",
    "LOCAL DATETIME": "localdatetime",
    "DATE": "date",
    "ZONED TIME": "time",
    "LOCAL TIME": "localtime",
    "DURATION": "duration",
    "POINT": "point",
}


class Group(msgspec.Struct):
    """Nodes with the same labels, or edges of one type, that have the same property `keys`.

    `ids` are the nodes' internal ids, or those of the edges' start nodes, with the end nodes' in
    `ends`. `rows` is [ids, keys]. `kinds` has each key's type in CONSTRUCTORS, or "" if plain.
    """

    of: Literal["nodes", "edges"]
    labels: list[str]
    keys: list[str]
    kinds: list[str]
    ids: list[int]
    ends: list[int]
    rows: list[list[Any]]

    def column(self, key: str) -> list[Any]:
        """Each row's value of this property; empty if the group lacks it."""
        return [row[self.keys.index(key)] for row in self.rows] if key in self.keys else []


def encode(groups: list[Group]) -> bytes:
    return msgspec.msgpack.encode(groups)


def decode(part: bytes) -> list[Group]:
    return msgspec.msgpack.decode(part, type=list[Group])
