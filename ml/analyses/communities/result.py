"""PageRank and Leiden communities of a network. The same network and seed give the same answer."""

from typing import TypedDict, cast

import polars as pl

from graph.snapshot.files import Snapshot
from graph.snapshot.user_graph import Network, NetworkFacts
from ml.analyses.communities.measures import communities, pagerank

# The users and communities that a result lists, and the users that it names in each community.
LISTED, LEADERS = 20, 3


class RankedUser(TypedDict):
    user_id: str
    screen_name: str | None
    pagerank: float
    community: int


class Community(TypedDict):
    community: int
    users: int
    pagerank: float
    top: list[RankedUser]


class NetworkResult(NetworkFacts):
    """A network's largest communities and its users with the highest PageRank."""

    seed: int
    resolution: float
    modularity: float
    community_count: int
    communities: list[Community]
    top_users: list[RankedUser]


def analyze(
    snapshot: Snapshot, network: Network, seed: int, resolution: float
) -> tuple[pl.DataFrame, NetworkResult]:
    """Rank and group the users. The frame has `user_id`, `pagerank` and `community` for each."""
    members, modularity = communities(network, seed, resolution)
    users = (
        snapshot.tables.nodes["User"]
        .select(user_id="key", screen_name="screen_name")[network.users]
        .with_columns(pagerank=pagerank(network), community=members)
    )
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
    return users.drop("screen_name"), {
        **network.facts(),
        "seed": seed,
        "resolution": resolution,
        "modularity": modularity,
        "community_count": int(members.max()) + 1,
        "communities": cast(list[Community], largest.sort("community").to_dicts()),
        "top_users": cast(list[RankedUser], ranked.head(LISTED).to_dicts()),
    }
