"""The parameters of a `collect-x` job. Any analyst can read them, so they hold no secret."""

import hashlib
import io
from typing import Literal

import polars as pl
from pydantic import BaseModel, Field

from graph.core.clock import iso, now
from graph.core.db import Database
from graph.core.errors import NotFound
from graph.ingest.sources.collecting import Recorder
from graph.state.store import Store
from graph.state.x.ledger import LIVE
from graph.state.x.requests import Request
from workers.collect.x import endpoints
from workers.collect.x.credentials import Credentials
from workers.collect.x.settings import XSettings

TASK = "collect-x"


class Order(BaseModel):
    command: Literal["hydrate", "users", "follows", "engagers", "search", "timeline", "snowflake"]
    settings: XSettings
    max_spend: float = Field(gt=0)
    endpoints: list[str] = ["tweets"]
    again: bool = False
    workers: int = 4
    profiles: bool = True
    purge: bool = True
    # The key of a stored table: of ids, or of triplets and their shares.
    table: str | None = None
    rows: int = 0
    # The most items of each list.
    limit: int | None = None
    query: str | None = None
    # Epoch milliseconds. For guessing, `coverage` is a percent, and without `since` it is live.
    since: int | None = None
    until: int | None = None
    coverage: float | None = None
    requests_per_window: int | None = None
    stream: bool = True
    # After a crash a live job resumes its own work, but never catches up to before this time.
    asked_at: int = Field(default_factory=now)

    @property
    def guesses(self) -> bool:
        return self.command == "snowflake"

    @property
    def live(self) -> bool:
        return self.guesses and self.since is None

    @property
    def collection(self) -> str:
        """The collection's id: the same for the same work, so repeating a command resumes it."""
        fields = {"command", "endpoints", "table", "limit", "since", "until", "coverage"}
        work = self.model_dump_json(include=fields) + self.settings.api_url + (self.query or "")
        return LIVE if self.live else hashlib.sha256(work.encode()).hexdigest()[:12]

    @property
    def description(self) -> str:
        if self.query:
            return f"search for {self.query}"
        if not self.guesses:
            return f"{self.command} of {self.rows:,} ids"
        if self.since is None or self.until is None:
            return "snowflake, live"
        return f"snowflake, {self.coverage:g}% from {iso(self.since)} to {iso(self.until)}"

    @property
    def filters(self) -> dict[str, str]:
        """The parameters that choose the posts of a search or a timeline."""
        times = {"start_time": self.since, "end_time": self.until}
        # X takes whole seconds only.
        filters = {name: f"{iso(at)[:19]}Z" for name, at in times.items() if at is not None}
        return filters | ({"query": self.query} if self.query else {})

    @property
    def item_cost(self) -> int:
        """The most microdollars that one item can cost."""
        return max(endpoints.worst_cost(e, self.settings, self.profiles) for e in self.endpoints)

    def recorder(self, db: Database) -> Recorder:
        """The way into the graph, which keeps the collection as a source."""
        return Recorder(
            db, Store(), "x", self.collection, name=self.command, query=self.description
        )

    def credentials(self) -> Credentials:
        # A donor's token also sees the protected accounts that they follow. Profiles tell which.
        donated = self.guesses and self.profiles and self.settings.allows("donation")
        return Credentials(self.settings.api_url, donated)

    def check(self) -> None:
        """Refuse what X has not permitted, and what there is no token for."""
        if self.guesses:
            self.settings.require("guessing")
        credentials = self.credentials()
        for endpoint in self.endpoints:
            credentials.require(endpoint)

    def request(self, endpoint: str, ids: list[str]) -> Request:
        if (form := endpoints.ENDPOINTS[endpoint]).parameter:
            return Request(endpoint, ids, len(ids))
        size = max(min(form.size, self.limit or form.size), form.least)
        return Request(endpoint, ids, size, least=form.least, wanted=self.limit)


def keep(rows: pl.DataFrame) -> str:
    """Store a table of ids or shares for the job, and return its key, a digest of its rows."""
    key, data = hashlib.sha256(rows.write_csv().encode()).hexdigest()[:24], io.BytesIO()
    rows.write_parquet(data)
    Store().write(f"collect/{key}.parquet", data.getvalue())
    return key


def load_table(key: str) -> pl.DataFrame:
    if not (data := Store().read(f"collect/{key}.parquet")):
        raise NotFound("This job's table is no longer in the store; run its command again.")
    return pl.read_parquet(io.BytesIO(data))
