"""Plant rings and viral posts in a simulated network, to see what a search for them finds."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from graph.ingest.batch import TIME

Tables = dict[str, pl.DataFrame]


@dataclass(frozen=True)
class Ring:
    """Ordinary accounts, of which `turnout` join each campaign within `spread` seconds.

    With `private`, they retweet or reply to posts of their own, which nobody else touches.
    """

    kind: str = "retweet"
    size: int = 8
    campaigns: int = 8
    turnout: float = 0.9
    spread: float = 10
    private: bool = False


def plant_rings(tables: Tables, rings: list[Ring], seed: int) -> tuple[Tables, list[set[str]]]:
    """The tables with the rings' actions added, and the members of each ring."""
    rng = np.random.default_rng(seed)
    posts = tables["tweets"].select("id", pl.col("created_at").dt.epoch("ms"))
    accounts = pl.concat([tables["tweets"]["author_id"], tables["engagements"]["user_id"]])
    free = iter(accounts.unique().sort().shuffle(seed))
    tweets, engagements, members = [], [], []
    for number, ring in enumerate(rings):
        members.append([next(free) for _ in range(ring.size)])
        for campaign in range(ring.campaigns):
            name = f"r{number}c{campaign}"
            target, posted = posts.row(int(rng.integers(posts.height)))
            if ring.private:
                target = name
                tweets.append({"id": name, "author_id": f"r{number}", "created_at": posted})
            signal = posted + 1000 * rng.lognormal(np.log(1200), 1.3)
            for user in members[-1]:
                if rng.random() >= ring.turnout:
                    continue
                at = int(signal + 1000 * rng.uniform(0, ring.spread))
                if ring.kind in ("retweet", "reply"):
                    row = {"user_id": user, "tweet_id": target, "action": ring.kind, "at": at}
                    engagements.append(row)
                else:
                    row = {"id": f"{name}u{user}", "author_id": user, "created_at": at}
                    tweets.append(row | {"text": _text(ring.kind, name, user)})
    added = _added(tables, tweets=pl.DataFrame(tweets), engagements=pl.DataFrame(engagements))
    return added, [set(ring) for ring in members]


def plant_viral_post(tables: Tables, retweets: int, seconds: int, seed: int) -> Tables:
    """Add a post that new accounts retweet within `seconds`. Each call uses the same accounts."""
    rng = np.random.default_rng(seed)
    name, posted = f"viral{seed}", tables["tweets"]["created_at"].dt.epoch("ms").sample(seed=seed)
    crowd = pl.select(
        user_id="fan" + pl.int_range(retweets).cast(pl.String),
        tweet_id=pl.lit(name),
        action=pl.lit("retweet"),
        at=posted[0] + rng.integers(1000 * seconds, size=retweets),
    )
    post = pl.DataFrame({"id": name, "author_id": "celebrity", "created_at": posted})
    return _added(tables, tweets=post, engagements=crowd)


def _text(kind: str, campaign: str, user: str) -> str:
    if kind == "link":
        return f"https://example.org/{campaign}"
    if kind == "hashtags":
        return f"#{campaign}a #{campaign}b #{campaign}c"
    return " ".join([*(campaign + letter for letter in "abcdefghij"), f"u{user}"])


def _added(tables: Tables, **rows: pl.DataFrame) -> Tables:
    return tables | {
        name: pl.concat(
            [tables[name], new.with_columns(pl.col("^(created_)?at$").cast(TIME))], how="diagonal"
        )
        for name, new in rows.items()
        if new.height
    }
