"""The format of a dump: each part is a list of groups, in MessagePack."""

from collections import defaultdict
from typing import Any, Literal, NamedTuple

import msgspec
import numpy as np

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


class Chunk(NamedTuple):
    """The groups of one part that have the same labels or type, as one table."""

    of: Literal["nodes", "edges"]
    labels: tuple[str, ...]
    groups: list[Group]

    @property
    def ids(self) -> np.ndarray:
        return np.concatenate([group.ids for group in self.groups])

    @property
    def ends(self) -> np.ndarray:
        return np.concatenate([group.ends for group in self.groups])

    def columns(self) -> dict[tuple[str, str], list[Any]]:
        """By a property's key and kind, each row's value or None."""
        total, start = sum(len(group.ids) for group in self.groups), 0
        columns: dict[tuple[str, str], list[Any]] = defaultdict(lambda: [None] * total)
        for group in self.groups:
            end = start + len(group.ids)
            for key, kind, values in zip(
                group.keys, group.kinds, zip(*group.rows, strict=True), strict=True
            ):
                columns[key, kind][start:end] = values
            start = end
        return dict(sorted(columns.items()))


def chunks(part: list[Group]) -> list[Chunk]:
    by_labels: dict[tuple[str, ...], list[Group]] = defaultdict(list)
    for group in part:
        by_labels[tuple(group.labels)].append(group)
    return [Chunk(groups[0].of, labels, groups) for labels, groups in by_labels.items()]


def encode(groups: list[Group]) -> bytes:
    return msgspec.msgpack.encode(groups)


def decode(part: bytes) -> list[Group]:
    return msgspec.msgpack.decode(part, type=list[Group])
