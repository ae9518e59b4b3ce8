"""A simulated social network, as the five input tables.

People belong to communities, follow and post mostly within them, are shown posts, and sometimes
engage. Rings of bots follow each other and retweet in concert. Until the tables are made, people
and posts are row numbers and times are seconds since START.
"""

from pathlib import Path

import numpy as np
import polars as pl

from graph.core.errors import Problem
from graph.ingest.simulate.engagements import make_engagements
from graph.ingest.simulate.population import BOT_SHARE, make_follows, make_people, make_posts
from graph.ingest.simulate.tables import START, make_tables, tokenised

__all__ = ["START", "simulate", "write_tables"]


def simulate(
    users: int = 1000,
    tweets: int | None = None,
    engagements: int | None = None,
    follows: int | None = None,
    seed: int = 0,
    impressions: bool = True,
    days: int = 14,
    tokens: bool = False,
    bots: bool = True,
) -> dict[str, pl.DataFrame]:
    """Return the tables users, tweets, follows, engagements and labels.

    `tweets` counts original posts (4 a user); each reply or quote adds a tweet of its own.
    `engagements` counts that table's rows (50 a user, or 8 without impressions) and is met to
    within four. `follows` (20 a user) is met exactly. Small networks get smaller defaults.
    With `tokens`, tweets have token ids in place of text, as RecSys rows do. Without `bots`
    there are no rings.
    """
    if tweets is None:
        tweets = 4 * users
    most_engagements, most_follows = users * tweets // 4, users * (users - 1) // 4
    if engagements is None:
        engagements = min((50 if impressions else 8) * users, most_engagements)
    if follows is None:
        follows = min(20 * users, most_follows)
    if users < 10 or min(tweets, days, engagements, follows) < 1 or seed < 0:
        raise Problem(
            "A simulation needs at least 10 users, a seed of 0 or more and other sizes above 0."
        )
    if engagements > most_engagements or follows > most_follows:
        raise Problem(
            f"{users:,} users and {tweets:,} tweets have room for {most_engagements:,} "
            f"engagements and {most_follows:,} follows; ask for fewer, or for more users."
        )

    rng = np.random.default_rng(seed)
    people = make_people(rng, users, BOT_SHARE if bots else 0)
    edges = make_follows(rng, people, follows, days)
    posts = make_posts(rng, people, tweets, days)
    events = make_engagements(rng, people, edges, posts, engagements, impressions, days)
    tables = make_tables(rng, people, edges, posts, events)
    return tables | {"tweets": tokenised(tables["tweets"])} if tokens else tables


def write_tables(tables: dict[str, pl.DataFrame], folder: str | Path) -> None:
    """Save each table as `folder/NAME.csv`."""
    Path(folder).mkdir(parents=True, exist_ok=True)
    for name, table in tables.items():
        table.write_csv(Path(folder, f"{name}.csv"), datetime_format="%Y-%m-%dT%H:%M:%SZ")
