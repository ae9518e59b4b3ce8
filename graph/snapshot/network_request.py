"""Which network between users is meant, for `analyze network` and `export`."""

from typing import Annotated, Literal, TypedDict

from pydantic import Field

from graph.snapshot.slice import Cut, Slice
lazy from graph.core.db import Database
lazy from graph.snapshot.files import Snapshot
lazy from graph.snapshot.user_graph import Network, network

Kind = Literal[
    "retweet", "reply", "quote", "mention", "follow", "co-hashtag", "shared-link", "coordination"
]


class NetworkFacts(TypedDict):
    network: str
    directed: bool
    users: int
    edges: int
    weight: int | float
    left_out: Annotated[dict[str, int], Field(description="Unusable ties, counted by reason.")]


class NetworkRequest(Slice):
    network: Kind = Field("retweet", description="What ties one user to another.")
    min_weight: int = Field(0, ge=0, lt=2**31, description="Leave out lighter edges.")
    run: str | None = Field(None, description="A run of coordination; by default the latest.")

    def build(self, db: Database, snapshot: Snapshot, cut: Cut | None = None) -> Network:
        """The network in the request's slice, or in `cut` if that is given."""
        cut = cut or self.resolve(snapshot, db)
        return network(db, snapshot, self.network, cut, min_weight=self.min_weight, run=self.run)
