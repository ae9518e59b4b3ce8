"""A snapshot's folder: arrays that processes memory-map, beside the tables they were built from."""

import hashlib
import json
import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple, get_type_hints

import numpy as np
import polars as pl
import xxhash

from graph.core import clock
from graph.core.schema import DAY, SOCIAL_EDGES
from graph.core.strays import just_after, strays_from
from graph.ingest.batch import filled
from graph.snapshot.arrays import Arrays
from graph.snapshot.build import build
from graph.snapshot.content import names_in
from graph.snapshot.tables import EDGES, NODES, Tables, completed, locate
from graph.state.changelog import Position

# Any other version is simply pulled again.
FORMAT = 9
# All arrays share one file, so that one look tells whether anything that is mapped has changed.
ARRAYS, CHECKSUM = "arrays.bin", "checksum"
ALIGNMENT = 64
_SIDE_TABLES = ("ties", "retweet_clients")


class State(NamedTuple):
    """A position in the change log, and Neo4j's counts by label and edge type at that position."""

    position: Position
    counts: dict[str, int]

    def fingerprint(self) -> str:
        """A short hash that changes whenever the social graph does."""
        return hashlib.sha256(json.dumps(self, sort_keys=True).encode()).hexdigest()[:16]

    def size(self) -> int:
        """The nodes and edges together."""
        return sum(self.counts.values())

    def counts_after(self, before: Tables, after: Tables) -> dict[str, int]:
        """What Neo4j should count once the graph, or a part of it, has changed like these."""
        # Neo4j may count nodes and edges that are no use here, such as a user without an id.
        earlier = before.counts()
        return {
            name: count + self.counts.get(name, 0) - earlier.get(name, 0)
            for name, count in after.counts().items()
        }


@dataclass(frozen=True, eq=False)
class Snapshot:
    state: State
    tables: Tables
    arrays: Arrays

    @staticmethod
    def of(state: State, tables: Tables) -> Snapshot:
        """The snapshot of these tables, indexed anew."""
        return Snapshot(state, tables, build(tables))

    @property
    def user_ids(self) -> pl.Series:
        return self.tables.nodes["User"]["key"]

    @property
    def tweet_ids(self) -> pl.Series:
        return self.tables.nodes["Tweet"]["key"]

    def users(self, ids: pl.Series) -> np.ndarray:
        """The numbers [ids] of these users. An unknown id gets that of the blank row."""
        return locate(self.user_ids, ids)

    def tweets(self, ids: pl.Series) -> np.ndarray:
        return locate(self.tweet_ids, ids)

    @property
    def handles(self) -> pl.DataFrame:
        """Every user's `key`, `handle` and `observed_at`, and maybe more."""
        return self.tables.nodes["User"]

    @cached_property
    def names(self) -> dict[str, pl.Series]:
        """As `names_in`."""
        return names_in(self.tables)

    def all_tables(self) -> Tables:
        """The tables of the graph at `state`. Only a segmented snapshot's differ from `tables`."""
        return self.tables

    def segments(self, label: str, numbers: np.ndarray) -> list[Segment]:
        """Whose tables hold these nodes. Only a segmented snapshot has more than its own."""
        return [Segment(self, slice(None), numbers)]

    def clients(self) -> pl.DataFrame:
        """The `client`, `user`, `tweet` and `at` of the posts and retweets with a known client."""
        content, row = self.arrays.content, pl.int_range(pl.len(), dtype=pl.Int32)
        posts = self.tables.nodes["Tweet"].select(
            "client", at=content.created_at[:-1], user=content.author[:-1], tweet=row
        )
        retweets = self.tables.retweet_clients.select("client", "at", user="src", tweet="dst")
        return pl.concat([posts, retweets]).drop_nulls().filter(pl.col("user") < len(self.user_ids))

    def present(self) -> int:
        """The default time, in ms: just after the newest event that is no stray, or else now."""
        now, times = clock.now(), (self.arrays.events.at, self.arrays.follows.at)
        if (today := now // DAY) not in self._strays_from:
            self._strays_from[today] = strays_from(*times, until=(today + 1) * DAY - 1)
        return just_after(*times, until=min(self._strays_from[today], now + 1), otherwise=now)

    @cached_property
    def _strays_from(self) -> dict[int, int]:
        """Remembered by the day of asking, since requests ask often."""
        return {}


class Segment(NamedTuple):
    """The nodes at `places`, of those that were asked for, are `rows` of this snapshot's tables."""

    snapshot: Snapshot
    places: np.ndarray | slice
    rows: np.ndarray


def save(snapshot: Snapshot, folder: Path) -> None:
    folder.mkdir()
    for name, frame in snapshot.tables.nodes.items():
        # Every process reads these into its own memory, and stubs leave most columns empty.
        kept = frame.select("key", *filled(frame.drop("key")))
        kept.write_ipc(folder / f"{name}.arrow", record_batch_size=max(frame.height, 1))
    for name in _SIDE_TABLES:
        getattr(snapshot.tables, name).write_ipc(folder / f"{name}.arrow")
    edges = (
        (f"{name}.{column.name}", column.to_numpy())
        for name, frame in snapshot.tables.edges.items()
        for column in frame
    )
    layout = {}
    with (folder / ARRAYS).open("wb") as file:
        for name, array in chain(_flattened(snapshot.arrays, "arrays"), edges):
            file.write(bytes(ALIGNMENT - file.tell() % ALIGNMENT))
            layout[name] = (array.shape, array.dtype.str, file.tell())
            file.write(array.data)
    (folder / "state.json").write_text(json.dumps([FORMAT, *snapshot.state, layout]))
    (folder / CHECKSUM).write_bytes(_checksum(folder))


def load(folder: Path) -> Snapshot:
    """Map a saved snapshot, or raise ValueError or OSError. It outlasts its folder's removal."""
    # Compiled code follows the arrays' numbers without checking them.
    if (folder / CHECKSUM).read_bytes() != _checksum(folder):
        raise ValueError("damaged snapshot")
    version, position, counts, layout = json.loads((folder / "state.json").read_text())
    if version != FORMAT:
        raise ValueError(f"snapshot format {version}")

    # Copy-on-write, as numba would compile everything a second time for read-only arrays.
    mapped = np.memmap(folder / ARRAYS, mode="c")
    arrays = {
        name: np.ndarray(shape, kind, mapped, at) for name, (shape, kind, at) in layout.items()
    }
    nodes = {name: completed(name, pl.read_ipc(folder / f"{name}.arrow")) for name in NODES}
    edges = {name: pl.DataFrame({c: arrays[f"{name}.{c}"] for c in EDGES}) for name in SOCIAL_EDGES}
    tables = Tables(nodes, edges, *(pl.read_ipc(folder / f"{name}.arrow") for name in _SIDE_TABLES))
    return Snapshot(State(Position(*position), counts), tables, _nested(Arrays, arrays, "arrays"))


def private_copy(array: np.ndarray, rows: int) -> np.ndarray:
    """A copy with so many rows, of which the added ones hold anything.

    For an array from `load` that is a new mapping of its file, so only written pages cost anything.
    """
    shape, mapped = (rows, *array.shape[1:]), array.base
    if isinstance(mapped, np.memmap) and mapped.filename and array.size and rows:
        offset = array.ctypes.data - mapped.ctypes.data
        if offset + math.prod(shape) * array.itemsize <= len(mapped):
            return np.asarray(np.memmap(mapped.filename, array.dtype, "c", offset, shape))
    return np.resize(array, shape)


def _checksum(folder: Path) -> bytes:
    total: Any = xxhash.xxh3_64()
    for path in sorted(folder.glob("*.*")):
        with path.open("rb") as file:
            hashlib.file_digest(file, lambda: total)
    return bytes(total.hexdigest(), "ascii")


def _flattened(value: Any, name: str) -> Iterator[tuple[str, np.ndarray]]:
    if isinstance(value, np.ndarray):
        yield name, np.ascontiguousarray(value)
    else:
        for field, part in value._asdict().items():
            yield from _flattened(part, f"{name}.{field}")


def _nested(kind: type, arrays: dict[str, np.ndarray], name: str) -> Any:
    if kind is np.ndarray:
        return arrays[name]
    fields = get_type_hints(kind).items()
    return kind(*(_nested(part, arrays, f"{name}.{field}") for field, part in fields))
