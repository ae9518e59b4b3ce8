"""The job that ranks accounts by signs of automation."""

from typing import Any

from graph.core.db import Database
from graph.results.anomalies import write_ranking
from graph.snapshot.cache import SnapshotCache
from graph.state.jobs import Run
from ml.analyses.anomalies.ranking import rank_accounts


def run(db: Database, job: Run) -> dict[str, Any]:
    """The result names no user, as it outlives them."""
    snapshot = SnapshotCache(db).catch_up(job.report)
    job.report("Measuring the signs")
    ranking = rank_accounts(snapshot)
    write_ranking(db, job, *ranking)
    return {"run": job.id, **ranking.summary}
