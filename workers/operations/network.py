"""The job that ranks a network's users, groups them and writes both back."""

from typing import Any

import polars as pl

from graph.core.db import Database
from graph.results.written_back import write_user_values
from graph.snapshot.cache import SnapshotCache
from graph.state.jobs import Run
from ml.analyses.communities import communities, pagerank
from workers.operations.network_requests import NetworkAnalysis

LISTED = 20
LEADERS = 3


def run(db: Database, job: Run) -> dict[str, Any]:
    asked = NetworkAnalysis(**job.parameters)
    snapshot = SnapshotCache(db).catch_up(job.report)
    network = asked.build(db, snapshot)
    job.report(f"Ranking and grouping {len(network.users):,} users")
    members, modularity = communities(network, asked.seed, asked.resolution)
    users = (
        snapshot.tables.nodes["User"]
        .select(user_id="key", screen_name="screen_name")[network.users]
        .with_columns(pagerank=pagerank(network), community=members)
    )
    job.report("Writing pagerank and community back")
    write_user_values(db, users.drop("screen_name"))

    ranked = users.sort("pagerank", descending=True, maintain_order=True)
    largest = (
        ranked.filter(pl.col("community") < LISTED)
        .group_by("community")
        .agg(
            users=pl.len(),
            pagerank=pl.col("pagerank").sum(),
            top=pl.struct(users.columns).head(LEADERS),
        )
    )
    return network.facts() | {
        "seed": asked.seed,
        "resolution": asked.resolution,
        "modularity": modularity,
        "community_count": int(members.max()) + 1,
        "communities": largest.sort("community").to_dicts(),
        "top_users": ranked.head(LISTED).to_dicts(),
    }
