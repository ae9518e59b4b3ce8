"""Cut a snapshot to a slice: its posts, the events on them, and the nodes that those touch."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from graph.core.db import Database
from graph.core.schema import ACTION_EDGES, ENDS, UNDATED
from graph.snapshot.files import Snapshot
from graph.snapshot.slice import Cut, Slice
from graph.snapshot.tables import Tables, renumbered

_BOTH = ("src", "dst")
_ENTITIES = ("TAGGED", "LINKS_TO", "MENTIONS")


@dataclass(frozen=True)
class Part:
    """What `cut` leaves of a snapshot. Masks and rows are in the snapshot's numbers.

    A post that was written outside the slice's period or scope is context for the events on it.
    """

    snapshot: Snapshot
    cut: Cut

    @classmethod
    def of(cls, snapshot: Snapshot, request: Slice, db: Database | None = None) -> Self:
        """The part that `request` asks for. Raises `EmptySlice` if nothing at all is in it."""
        part = cls(snapshot, request.resolve(snapshot, db))
        if not (part.cut.is_whole or part.posts.any() or part.actors.any()):
            raise request.emptiness()
        return part

    @cached_property
    def posts(self) -> np.ndarray:
        """bool [tweets]: those written in the slice."""
        return self.cut.posts(self.snapshot)

    @cached_property
    def actions(self) -> dict[str, pl.DataFrame]:
        """The engagements and impressions in the slice, by edge type."""
        edges = self.snapshot.tables.edges
        return {name: self.events(edges[name]) for name in ACTION_EDGES.values()}

    @cached_property
    def readers(self) -> np.ndarray:
        """bool [users]: those with an engagement or impression in the slice."""
        readers = np.zeros(len(self.snapshot.user_ids), bool)
        for edges in self.actions.values():
            readers[edges["src"].to_numpy()] = True
        return readers

    @cached_property
    def actors(self) -> np.ndarray:
        """bool [users]: those who act in the slice; without a period or posts, all in its scope."""
        cut = self.cut
        actors = np.append(self.readers, False)  # With the blank row of an unknown author.
        actors[self.snapshot.arrays.content.author[:-1][self.posts]] = True
        pairs = [self.ties(self.snapshot.tables.ties)]
        if cut.has_period:  # A follow without a time brings no one into a period.
            pairs.append(self._follows.filter(pl.col("at") != UNDATED))
        elif cut.tweets is None:
            actors[slice(None) if cut.users is None else cut.users] = True
        for edges in pairs:
            actors[edges["src"].to_numpy()] = actors[edges["dst"].to_numpy()] = True
        return actors[:-1]

    @cached_property
    def nodes(self) -> dict[str, np.ndarray]:
        """A mask for each label: the actors, the posts with their context, and what these name."""
        tables = self.snapshot.tables
        masks = {label: np.zeros(frame.height, bool) for label, frame in tables.nodes.items()}
        masks |= {"User": self.actors.copy(), "Tweet": self.posts.copy()}
        for edges in self.actions.values():
            masks["Tweet"][edges["dst"].to_numpy()] = True
        for name, tweet, other in (("POSTED", 1, 0), *((name, 0, 1) for name in _ENTITIES)):
            ends = [tables.edges[name][end].to_numpy() for end in _BOTH]
            masks[ENDS[name][other]][ends[other][masks["Tweet"][ends[tweet]]]] = True
        return masks

    def events(self, rows: pl.DataFrame) -> pl.DataFrame:
        """The slice's among `rows`, each from a user `src` to a tweet `dst` and made `at`."""
        return self.cut.apply(rows, users=["src"], tweets=["dst"])

    def ties(self, rows: pl.DataFrame) -> pl.DataFrame:
        """As `events`, for ties between two users."""
        return self.cut.apply(rows, users=_BOTH)

    def follows(self, rows: pl.DataFrame) -> pl.DataFrame:
        """As `ties`, but one without a time counts wherever both of its users are there."""
        return self.cut.apply(rows, users=_BOTH, follows=True)

    def tables(self, without: str) -> Tables:
        """The part as a graph of its own, numbered anew. Context is not `collected`.

        Its nodes lack the columns that match the pattern `without`.
        """
        whole, masks = self.snapshot.tables, self.nodes
        nodes = {
            label: frame.select(pl.exclude(without)).filter(masks[label])
            for label, frame in whole.nodes.items()
        }
        is_own = pl.Series(self.posts[masks["Tweet"]])
        nodes["Tweet"] = nodes["Tweet"].with_columns(pl.col("collected") & is_own)
        places = {
            label: np.where(mask, np.cumsum(mask, dtype=np.int32) - 1, np.int32(-1))
            for label, mask in masks.items()
        }

        def numbered(rows: pl.DataFrame, name: str) -> pl.DataFrame:
            return renumbered(rows, *(places[label] for label in ENDS[name]))

        edges = whole.edges | self.actions | {"FOLLOWS": self._follows}
        return Tables(
            nodes,
            {name: numbered(rows, name) for name, rows in edges.items()},
            numbered(self.ties(whole.ties), "FOLLOWS"),
            numbered(self.events(whole.retweet_clients), "RETWEETED"),
        )

    @cached_property
    def _follows(self) -> pl.DataFrame:
        return self.follows(self.snapshot.tables.edges["FOLLOWS"])
