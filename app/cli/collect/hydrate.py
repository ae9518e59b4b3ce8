import typer

from app.cli import x_jobs
from app.cli.collecting import Background
from app.cli.common import AsJson, Study


def command(
    context: typer.Context,
    ids: x_jobs.Ids,
    max_spend: x_jobs.MaxSpend = None,
    profiles: x_jobs.Profiles = True,
    purge: x_jobs.Purge = True,
    again: x_jobs.Again = False,
    workers: x_jobs.Workers = 4,
    trust_ids: x_jobs.TrustIds = False,
    background: Background = False,
    study: Study = None,
    as_json: AsJson = False,
) -> None:
    """Fetch posts from X by id. Repeating the command resumes it."""
    x_jobs.fetch("hydrate", context, ["tweets"])
