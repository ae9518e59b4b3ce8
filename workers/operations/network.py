"""The job that ranks a network's users, groups them and writes both back."""

from graph.core.db import Database
from graph.results.written_back import write_user_values
from graph.snapshot.cache import SnapshotCache
from graph.state.jobs import Run
from ml.analyses.communities import NetworkResult, analyze
from workers.operations.network_requests import NetworkAnalysis


def run(db: Database, job: Run) -> NetworkResult:
    asked = NetworkAnalysis(**job.parameters)
    snapshot = SnapshotCache(db).catch_up(job.report)
    network = asked.build(db, snapshot)
    job.report(f"Ranking and grouping {len(network.users):,} users")
    users, result = analyze(snapshot, network, asked.seed, asked.resolution)
    job.report("Writing pagerank and community back")
    write_user_values(db, users)
    return result
