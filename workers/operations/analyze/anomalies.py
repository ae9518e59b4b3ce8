"""Rank accounts by signs of automation that need no labels."""

from graph.core.errors import NotFound
from graph.results import anomalies
from workers.operations.core import ById, Context, Page, Role, operation
lazy from ml.analyses.anomalies.ranking import rank_accounts


class Ranked(anomalies.AnomalySummary):
    """A ranking's id and counts. It names no user, since the job's record outlasts `forget`."""

    run: str


@operation("POST /anomalies", Role.writer, job=anomalies.TASK)
def start_anomalies(context: Context) -> Ranked:
    """Rank accounts by signs of automation that need no labels, in place of the last ranking."""
    snapshot = context.snapshot()
    context.report("Measuring the signs")
    ranking = rank_accounts(snapshot)
    anomalies.write_ranking(context.db, context.job, *ranking)
    return {"run": context.job.id, **ranking.summary}


@operation("GET /anomalies", Role.reader, command=None)
def get_anomalies(context: Context, request: Page) -> anomalies.AnomalyRanking:
    """Show the ranking, highest score first, and which signs it rests on."""
    return anomalies.ranking(context.db, request.limit, request.offset)


@operation("GET /users/<path:id>/anomalies", Role.reader, command=None)
def get_user_anomalies(context: Context, request: ById) -> anomalies.RankedAccount:
    """Show a user's signs and place in the ranking."""
    if account := anomalies.account(context.db, request.id):
        return account
    raise NotFound(
        f"The ranking has no user {request.id[:80]!r}; it holds those that "
        "`flockgraph analyze anomalies` last had enough observations of."
    )
