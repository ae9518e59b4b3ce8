"""Which network between users is meant, for `analyze network`, its REST call and `export`."""

from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from graph.core.clock import to_millis
from graph.core.db import Database
from graph.core.errors import Problem
from graph.ingest.formats.times import parse_time
from graph.snapshot.files import Snapshot
from graph.snapshot.user_graph import Network, network
from workers.learning.plans import scope_users
from workers.learning.requests import Time

MAX_RESOLUTION = 1000


class NetworkRequest(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    network: Literal["retweet", "reply", "mention", "follow", "coordination"] = "retweet"
    hashtags: list[str] = Field([], max_length=10_000, description="Only around any of these.")
    since: Time | None = Field(None, description="Only ties from this time on.")
    until: Time | None = Field(None, description="Only ties from before this time.")
    scope: str | None = Field(None, description="Cypher that returns the users to keep.")
    min_weight: int = Field(0, ge=0, lt=2**31, description="Leave out lighter edges.")
    run: str | None = Field(None, description="A run of coordination; by default the latest.")

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.since and self.until and parse_time(self.since) >= parse_time(self.until):
            raise Problem(f"`since` ({self.since}) must be earlier than `until` ({self.until}).")
        return self

    def build(self, db: Database, snapshot: Snapshot) -> Network:
        scope = None if self.scope is None else scope_users(db, snapshot, self.scope)
        since, until = (to_millis(parse_time(t)) if t else None for t in (self.since, self.until))
        return network(
            db,
            snapshot,
            self.network,
            hashtags=self.hashtags,
            since=since,
            until=until,
            scope=scope,
            min_weight=self.min_weight,
            run=self.run,
        )


class NetworkAnalysis(NetworkRequest):
    seed: int = Field(0, ge=0, lt=2**31)
    resolution: float = Field(
        1, gt=0, le=MAX_RESOLUTION, description="Higher gives smaller communities."
    )
