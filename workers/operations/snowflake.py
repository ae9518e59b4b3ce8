"""Explain X's ids: one, or all in the graph."""

from pydantic import Field

from graph.core.clock import parse_span, to_millis
from graph.core.errors import Problem
from workers.operations.core import Context, Request, Role, operation
lazy from graph.ingest.formats.times import parse_time
lazy from graph.state.x import windows
lazy from workers.collect.x.links import post_id
lazy from workers.collect.x.samples import graph_ids
lazy from workers.collect.x.snowflake import Decoded, decode
lazy from workers.collect.x.stats import IdStatistics, stats


class OneId(Request):
    id: str = Field(description="An id, or a link to a post.", examples=["1290000000000001111"])


class Period(Request):
    since: str | None = Field(None, description="Only posts from this time on.")
    until: str | None = Field(None, description="Only posts from before this time.")
    interval: str | None = Field(None, description="The step over time, such as 1h.")


@operation("GET /snowflake/decode", Role.reader, command="decode", options={"id": "ID"})
def decode_snowflake(context: Context, request: OneId) -> Decoded:
    """Show when an id was made, and by which of X's servers."""
    return decode(post_id(request.id))


@operation(
    "GET /snowflake/stats",
    Role.reader,
    command="stats",
    options={"since": "--from", "until": "--to"},
)
def snowflake_stats(context: Context, request: Period) -> IdStatistics:
    """Show how the graph's posts spread over triplets, servers, datacenters and milliseconds."""
    step = parse_span(request.interval) if request.interval else None
    if step == 0:
        raise Problem("--interval must be longer than nothing, such as 10m.")
    start, end = (to_millis(parse_time(t)) if t else 0 for t in (request.since, request.until))
    statistics = stats(graph_ids(context.db, start, end), step)
    if windows.latest(context.db, 1):
        context.note(
            "Guessed posts are among these, so the triplets that were tried weigh too much."
        )
    return statistics
