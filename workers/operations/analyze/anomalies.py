"""Rank accounts by signs of automation that need no labels."""

from typing import TypedDict

from graph.core.errors import NotFound
from graph.results import anomalies
from graph.snapshot.slice import Slice
from workers.operations.core import ById, Context, Page, Role, operation
lazy from graph.snapshot.part import Part
lazy from ml.analyses.anomalies.ranking import rank_accounts


class Ranked(anomalies.AnomalySummary):
    """A ranking's id and counts. It names no user, since the job's record outlasts `forget`."""

    run: str


class RankingPage(Slice, Page):
    pass


class AccountInSlice(Slice, ById):
    pass


class AnomalyRuns(TypedDict):
    runs: list[anomalies.AnomalyRun]


@operation("POST /anomalies", Role.writer, job=anomalies.TASK)
def start_anomalies(context: Context, request: Slice) -> Ranked:
    """Rank accounts by signs of automation, in place of the last ranking of the same slice."""
    snapshot = context.snapshot()
    cut = Part.of(snapshot, request, context.db).cut
    context.report("Measuring the signs")
    ranking = rank_accounts(snapshot, cut)
    anomalies.write_ranking(context.db, context.job, *ranking)
    return {"run": context.job.id, **ranking.summary}


@operation("GET /anomalies", Role.reader, command=None)
def get_anomalies(context: Context, request: RankingPage) -> anomalies.AnomalyRanking:
    """Show a slice's ranking, highest score first, and which signs it rests on."""
    return anomalies.ranking(context.db, request.limit, request.offset, request)


@operation("GET /anomalies/runs", Role.reader, command="runs")
def list_anomaly_runs(context: Context) -> AnomalyRuns:
    """List the rankings, newest first."""
    return {"runs": anomalies.runs(context.db)}


@operation("DELETE /anomalies/runs/<id>", Role.writer, command="remove", options={"id": "RUN"})
def remove_anomaly_run(context: Context, request: ById) -> anomalies.AnomalyRun:
    """Remove a ranking."""
    run = anomalies.get_run(context.db, request.id)
    anomalies.discard(context.db, run["id"])
    return run


@operation("GET /users/<path:id>/anomalies", Role.reader, command=None)
def get_user_anomalies(context: Context, request: AccountInSlice) -> anomalies.RankedAccount:
    """Show a user's signs and place in the ranking."""
    if account := anomalies.account(context.db, request.id, request):
        return account
    raise NotFound(
        f"The ranking has no user {request.id[:80]!r}; it holds those that "
        "`flockgraph analyze anomalies` last had enough observations of."
    )
