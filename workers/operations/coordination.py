"""The job that finds coordinated accounts, and the look-up of the posts behind its edges."""

from collections.abc import Callable
from typing import Any

import polars as pl

from graph.core.db import Database
from graph.core.errors import NotFound
from graph.query.handles import id_of
from graph.results import coordination
from graph.snapshot.cache import SnapshotCache
from graph.snapshot.files import Snapshot
from graph.state.jobs import Run
from ml.analyses.coordination.detection import find_network
from ml.analyses.coordination.evidence import matching_posts
from ml.analyses.coordination.search import Search


def run(db: Database, job: Run) -> dict[str, Any]:
    """`job.parameters` are those of a `Search`. The result names no user, as it outlives them."""
    snapshot = SnapshotCache(db).catch_up(job.report)
    network = find_network(snapshot, Search(**job.parameters), job.report)
    coordination.write_run(db, job, *network)
    return {"run": job.id, **network.summary}


def preview(
    db: Database, search: Search, limit: int, report: Callable[[str], None]
) -> tuple[dict[str, Any], list[dict[str, Any]], pl.DataFrame]:
    """Search in this process and store nothing. Returns the run, its first groups and its edges."""
    snapshot = SnapshotCache(db).catch_up(report)
    network = find_network(snapshot, search, report)
    members = network.members.filter(pl.col("group") <= limit)
    names = snapshot.tables.nodes["User"]["screen_name"].gather(snapshot.users(members["user_id"]))
    member = pl.struct("user_id", "screen_name", "weight").head(coordination.LISTED_MEMBERS)
    listed = members.with_columns(names).group_by(number="group").agg(members=member)
    groups = network.groups.join(listed, on="number", maintain_order="left")
    described = {"id": None, "created_at": None, "parameters": search.model_dump()}
    return described | network.summary, groups.to_dicts(), network.edges


def evidence(
    db: Database, snapshot: Snapshot, run_id: str, source: str, target: str, limit: int = 100
) -> dict[str, Any]:
    """Each edge of a run between two users, with up to `limit` of the matches behind it."""
    found = coordination.get_run(db, run_id)
    source, target = id_of(db, source), id_of(db, target)
    edges = coordination.between(db, found["id"], source, target)
    if not edges:
        raise NotFound(
            f"Run {found['id']} has no edge between {source[:80]!r} and {target[:80]!r}; "
            "name two users that it links."
        )
    search = Search(**found["parameters"])
    for edge in edges:
        edge |= matching_posts(snapshot, edge["kind"], search, source, target, limit)
    return {"run": found["id"], "source": source, "target": target, "edges": edges}
