"""What a dump is made of. A part is a list of groups, in MessagePack."""

from typing import Any, Literal

import msgspec

# Each database has its own.
LOCAL_LABELS = "Counter|Change|Migration|Restoring"
# Neo4j's types that MessagePack lacks, and the Cypher function that makes each. Times are kept as
# text, which keeps their zone and nanoseconds, and points as maps.
MAKERS = {
    "ZONED DATETIME": "datetime",
    "LOCAL DATETIME": "localdatetime",
    "DATE": "date",
    "ZONED TIME": "time",
    "LOCAL TIME": "localtime",
    "DURATION": "duration",
    "POINT": "point",
}


class Group(msgspec.Struct):
    """Nodes with the same labels, or edges of one type, that have the same properties.

    A node's `ids` entry is its internal id. An edge's is its start's, and `ends` has the other.
    `kinds` has Neo4j's name for the type of each key's values, or "" for a plain one.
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
