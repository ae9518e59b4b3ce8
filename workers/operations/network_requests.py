"""Which network between users is meant, for `analyze network`, its REST call and `export`."""

from typing import Literal

from pydantic import Field

from graph.core.db import Database
from graph.snapshot.files import Snapshot
from graph.snapshot.slice import Slice
from graph.snapshot.user_graph import Network, network

MAX_RESOLUTION = 1000


class NetworkRequest(Slice):
    network: Literal["retweet", "reply", "mention", "follow", "coordination"] = "retweet"
    min_weight: int = Field(0, ge=0, lt=2**31, description="Leave out lighter edges.")
    run: str | None = Field(None, description="A run of coordination; by default the latest.")

    def build(self, db: Database, snapshot: Snapshot) -> Network:
        cut = self.resolve(snapshot, db)
        return network(db, snapshot, self.network, cut, min_weight=self.min_weight, run=self.run)


class NetworkAnalysis(NetworkRequest):
    seed: int = Field(0, ge=0, lt=2**31)
    resolution: float = Field(
        1, gt=0, le=MAX_RESOLUTION, description="Higher gives smaller communities."
    )
