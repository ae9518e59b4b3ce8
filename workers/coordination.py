"""The job that finds coordinated accounts, and the look-up of the posts behind its edges."""

from typing import Any

from graph import coordination
from graph.db import Database
from graph.errors import NotFound
from graph.jobs import Run
from graph.snapshot.cache import SnapshotCache
from graph.snapshot.files import Snapshot
from ml.coordination.evidence import matching_posts
from ml.coordination.network import find_network
from ml.coordination.search import Search


def run(db: Database, job: Run) -> dict[str, Any]:
    """`job.parameters` are those of a `Search`. The result names no user, as it outlives them."""
    snapshot = SnapshotCache(db).catch_up(job.report)
    network = find_network(snapshot, Search(**job.parameters), job.report)
    coordination.write_run(db, job, *network)
    return {"run": job.id, **network.summary}


def evidence(
    db: Database, snapshot: Snapshot, run_id: str, source: str, target: str, limit: int = 100
) -> dict[str, Any]:
    """Each edge of a run between two users, with up to `limit` of the matches behind it."""
    found = coordination.get_run(db, run_id)
    edges = coordination.between(db, found["id"], source, target)
    if not edges:
        raise NotFound(
            f"Run {found['id']} has no edge between {source[:80]!r} and {target[:80]!r}; "
            "give the ids of two users that it links."
        )
    search = Search(**found["parameters"])
    for edge in edges:
        edge |= matching_posts(snapshot, edge["kind"], search, source, target, limit)
    return {"run": found["id"], "source": source, "target": target, "edges": edges}
