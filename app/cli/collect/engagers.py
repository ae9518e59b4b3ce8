from typing import Annotated, Literal

import typer

from app.cli import x_jobs
from app.cli.collecting import Background
from app.cli.common import AsJson, Study


def command(
    context: typer.Context,
    ids: x_jobs.Ids,
    max_spend: x_jobs.MaxSpend = None,
    only: Annotated[Literal["likes", "retweets"] | None, typer.Option()] = None,
    limit: x_jobs.Limit = None,
    again: x_jobs.Again = False,
    workers: x_jobs.Workers = 4,
    trust_ids: x_jobs.TrustIds = False,
    background: Background = False,
    study: Study = None,
    as_json: AsJson = False,
) -> None:
    """Fetch from X who liked and who retweeted these posts."""
    x_jobs.fetch("engagers", context, [only] if only else ["likes", "retweets"])
