"""The job that finds coordinated accounts."""

from collections.abc import Callable
from typing import Any

import polars as pl

from graph.core.db import Database
from graph.results import coordination
from graph.snapshot.cache import SnapshotCache
from graph.state.jobs import Run
from ml.analyses.coordination.detection import find_network
from ml.analyses.coordination.search import Search


def run(db: Database, job: Run) -> dict[str, Any]:
    """`job.parameters` are those of a `Search`. The result names no user, as it outlives them."""
    snapshot = SnapshotCache(db).catch_up(job.report)
    network = find_network(snapshot, Search(**job.parameters), job.report)
    coordination.write_run(db, job, *network)
    return {"run": job.id, **network.summary}


def preview(
    db: Database, search: Search, limit: int, report: Callable[[str], None]
) -> tuple[dict[str, Any], list[coordination.Group], pl.DataFrame]:
    """Search in this process and store nothing. Returns the run, its first groups and its edges."""
    snapshot = SnapshotCache(db).catch_up(report)
    network = find_network(snapshot, search, report)
    described = {"id": None, "created_at": None, "parameters": search.model_dump()}
    return {**described, **network.summary}, network.largest_groups(snapshot, limit), network.edges
