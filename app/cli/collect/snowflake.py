from typing import Annotated

import typer
lazy import polars as pl

from app.cli import x_jobs
from app.cli.collecting import Background
from app.cli.common import AsJson, Study
from graph.core.clock import iso, now, parse_span, to_millis
from graph.core.errors import Problem
lazy from graph.ingest.formats.times import parse_time
lazy from workers.collect.x import snowflake
lazy from workers.collect.x.shares import read_shares


def command(
    context: typer.Context,
    max_spend: x_jobs.MaxSpend = None,
    since: Annotated[
        str | None, typer.Option("--from", metavar="TIME", help="Backfill from this time.")
    ] = None,
    until: Annotated[
        str | None, typer.Option("--to", metavar="TIME", help="Backfill up to just before this.")
    ] = None,
    coverage: Annotated[
        float | None,
        typer.Option(metavar="PERCENT", help="The share of all posts; live, the most to take."),
    ] = None,
    span: Annotated[
        str | None, typer.Option("--for", metavar="SPAN", help="Stop collecting live after this.")
    ] = None,
    shares: x_jobs.SharesFile = None,
    stream: Annotated[bool, typer.Option(help="Live, follow the sampled stream.")] = True,
    requests_per_window: Annotated[
        int | None,
        typer.Option(min=1, max=10**7, help="Live, each token's calls in 15 minutes."),
    ] = None,
    profiles: x_jobs.Profiles = True,
    purge: x_jobs.Purge = True,
    again: x_jobs.Again = False,
    workers: x_jobs.Workers = 4,
    background: Background = False,
    study: Study = None,
    as_json: AsJson = False,
) -> None:
    """Collect a share of all posts on X by guessing their ids, live or for a past period."""
    x_jobs.percent(coverage)
    if since or until:
        if span or not (since and until and coverage):
            raise Problem("A backfill takes --from, --to and --coverage together, and no --for.")
        period = _period(since, until)
    else:
        period = {"since": None, "until": now() + parse_span(span) if span else None}
    table = None
    if shares:
        fixed = read_shares(shares)
        fixed.needed(coverage or 0)
        table = pl.DataFrame({"triplet": fixed.triplets, "share": fixed.shares})
    x_jobs.start(context.params, table, command="snowflake", **period)


def _period(since: str, until: str) -> dict[str, int | None]:
    start, end = to_millis(parse_time(since)), to_millis(parse_time(until))
    if start >= end:
        raise Problem("--from must be before --to.")
    if start <= (first := snowflake.time_of(snowflake.LAST_SEQUENTIAL)):
        raise Problem(f"Snowflake ids began at {iso(first)}; give a later --from.")
    if end > now():
        raise Problem("--to is in the future; give a past time, or leave both out to collect live.")
    return {"since": start, "until": end}
