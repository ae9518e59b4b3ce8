"""Collect a share of all posts on X by guessing their ids."""

from pydantic import Field
lazy import polars as pl

from graph.core.clock import iso, now, parse_span, to_millis
from graph.core.errors import Problem
from workers.operations.collect._x import Percent, Profiles, Purge, Spending, submit_order
from workers.operations.core import Context, Queued, Role, operation
lazy from graph.ingest.formats.times import parse_time
lazy from workers.collect.x import snowflake
lazy from workers.collect.x.shares import Shares


class Guess(Spending):
    since: str | None = Field(None, description="Backfill from this time.")
    until: str | None = Field(None, description="Backfill up to just before this.")
    coverage: Percent | None = Field(
        None, description="The percent of all posts; live, the most to take."
    )
    duration: str | None = Field(None, description="Stop collecting live after this.")
    stream: bool = Field(True, description="Live, follow the sampled stream.")
    requests_per_window: int | None = Field(
        None, ge=1, le=10**7, description="Live, each token's calls in 15 minutes."
    )
    profiles: Profiles = True
    purge: Purge = True


@operation(
    "POST /collect/snowflake",
    Role.admin,
    options={"since": "--from", "until": "--to", "duration": "--for SPAN"},
    example={"duration": "1m", "max_spend": 0.05},
)
def collect_snowflake(context: Context, request: Guess, *, shares: Shares | None = None) -> Queued:
    """Collect a share of all posts on X by guessing their ids, live or for a past period."""
    since, until, table = None, None, None
    if request.since or request.until:
        if request.duration or not (request.since and request.until and request.coverage):
            raise Problem("A backfill takes --from, --to and --coverage together, and no --for.")
        since, until = _past_period(request.since, request.until)
    elif request.duration:
        until = now() + parse_span(request.duration)
    if shares:
        shares.needed(request.coverage or 0)
        table = pl.DataFrame({"triplet": shares.triplets, "share": shares.shares})
    return submit_order(context, request, table, command="snowflake", since=since, until=until)


def _past_period(since: str, until: str) -> tuple[int, int]:
    start, end = to_millis(parse_time(since)), to_millis(parse_time(until))
    if start >= end:
        raise Problem("--from must be before --to.")
    if start <= (first := snowflake.time_of(snowflake.LAST_SEQUENTIAL)):
        raise Problem(f"Snowflake ids began at {iso(first)}; give a later --from.")
    if end > now():
        raise Problem("--to is in the future; give a past time, or leave both out to collect live.")
    return start, end
