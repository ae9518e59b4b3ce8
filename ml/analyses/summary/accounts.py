"""Who is in the graph (Alhosseini 2023, 4.2.2 and 6.3; Gilabert 2020, 4.2)."""

from itertools import product
from typing import cast

import numpy as np
import polars as pl

from graph.core.schema import BOT_THRESHOLD, DAY
from graph.snapshot.tables import locate
from ml.analyses.spikes import SPIKE_BIN, spikes
from ml.analyses.summary.frames import TOP, Frames, tally
from ml.analyses.summary.results import (
    AccountGroup,
    Author,
    BotsAndHumans,
    DegreeDistribution,
    Distribution,
)

GROUPS = ("bot", "human")
# Where the bins of a distribution start: 0, then ten bins for each power of ten.
BIN_STARTS = np.unique(np.r_[0, np.rint(10 ** (np.arange(190) / 10))]).astype(np.int64)


def top_authors(frames: Frames) -> dict[str, list[Author]]:
    """The TOP authors by their tweets, and by the engagements and impressions that these got."""
    counts = ["hits", "context", "engagements", "impressions"]
    authors = frames.users.lazy().select(pl.col("key").alias("id"), "screen_name", *counts)

    def top(*first: str) -> list[Author]:
        order = [*first, *(name for name in counts if name not in first)]
        ranked = authors.filter(pl.sum_horizontal(first) > 0).sort(
            *order, "id", descending=[True] * len(order) + [False]
        )
        return cast(list[Author], ranked.head(TOP).collect().to_dicts())

    return {
        "by_tweets": top("hits", "context"),
        "by_engagements": top("engagements"),
        "by_impressions": top("impressions"),
    }


def distributions(frames: Frames) -> dict[str, DegreeDistribution]:
    """Follower and following counts as profiles give them, and as FOLLOWS edges do."""
    sides, users = ("followers", "following"), frames.users
    linked = users.select(f"{side}_in_graph" for side in sides)
    linked = linked.filter(pl.sum_horizontal(pl.all()) > 0)
    counts = {side: users[f"{side}_count"] for side in sides} | linked.to_dict()
    return {name: {**distribution(c), "spikes": _spikes(c)} for name, c in counts.items()}


def distribution(values: pl.Series) -> Distribution:
    """The histogram of the values that are known and not negative."""
    known = values.filter(values >= 0).cast(pl.Int64, strict=False).drop_nulls()
    known = known.sort()
    accounts = np.trim_zeros(np.diff(known.search_sorted(BIN_STARTS[:-1]), append=len(known)), "b")
    return {
        "accounts": len(known),
        "median": cast(float | None, known.median()),
        "mean": cast(float | None, known.mean()),
        "max": cast(int | None, known.max()),
        "bins": {
            "from": BIN_STARTS[: len(accounts)].tolist(),
            "to": (BIN_STARTS[1 : len(accounts) + 1] - 1).tolist(),
            "accounts": accounts.tolist(),
        },
    }


def _spikes(counts: pl.Series) -> list[dict[str, int | float]]:
    start = pl.col("bin") * SPIKE_BIN
    # The bin from 10 to 19 is wide enough to hold the whole hump of a smooth distribution.
    bins = spikes(counts.to_numpy()).filter(pl.col("bin") > 1)
    bins = bins.sort("accounts", descending=True, maintain_order=True)
    ends = start.alias("from"), (start + SPIKE_BIN - 1).alias("to")
    return bins.head(TOP).select(*ends, "accounts", "expected").to_dicts()


def bots_and_humans(frames: Frames, bot_scores: pl.DataFrame) -> BotsAndHumans | None:
    """Compare bots with humans, or return None if no account has a label or a score.

    An account's label decides its group, and without one its score.
    """
    label, score = pl.col("label"), pl.col("bot_score")
    by_score = pl.when(score >= BOT_THRESHOLD).then(pl.lit("bot"))
    scores = bot_scores["bot_score"].extend_constant(None, 1)
    scores = scores.gather(locate(bot_scores["user_id"], frames.users["key"]))
    users = (
        frames.users.drop("history")
        .with_columns(scores)
        .with_columns(
            labelled=label.is_in(GROUPS).fill_null(False),
            group=pl.when(label.is_in(GROUPS))
            .then(label)
            .otherwise(by_score.when(score < BOT_THRESHOLD).then(pl.lit("human"))),
        )
    )
    known, labelled = users["group"].count(), users["labelled"].sum()
    if not known:
        return None
    bases = {"labels": labelled, "bot_score": known - labelled}
    measured = users.select("group", "labelled", **_measures(frames.present))
    return {
        "basis": " and ".join(name for name, accounts in bases.items() if accounts),
        "threshold": BOT_THRESHOLD,
        "unknown": users.height - known,
        "groups": {name: _group(measured.filter(group=name).drop("group")) for name in GROUPS},
        "relations": _relations(frames, users["group"]),
    }


def _measures(present: int) -> dict[str, pl.Expr]:
    counts = ("followers", "following", "statuses", "favourites")
    return {
        "age_days": (pl.col("observed_at").fill_null(present) - pl.col("created_at")) // DAY,
        "name_length": pl.coalesce("name", "screen_name").str.len_chars(),
        **{name: pl.col(f"{name}_count") for name in counts},
        "neighbours": pl.col("followers_in_graph") + pl.col("following_in_graph"),
        "tweets": pl.col("hits") + pl.col("context"),
    }


def _group(users: pl.DataFrame) -> AccountGroup:
    """`users` has `labelled` and the measures."""
    labelled = int(users["labelled"].sum())
    return {
        "accounts": users.height,
        "labelled": labelled,
        "scored": users.height - labelled,
        "measures": {column.name: distribution(column) for column in users.drop("labelled")},
    }


def _relations(frames: Frames, groups: pl.Series) -> list[dict[str, str | int]]:
    """Follows and retweets from each group to each."""
    # The last code is for an account of no group, and the last account for an unknown author.
    size = len(GROUPS) + 1
    code = groups.cast(pl.Enum(GROUPS)).to_physical().extend_constant(None, 1).fill_null(size - 1)
    follows, retweets = frames.edges("FOLLOWS"), frames.edges("RETWEETED")
    author = frames.tweets["author"].fill_null(len(groups))
    ends = {
        "follows": (follows["src"], follows["dst"]),
        "retweets": (retweets["src"], author.gather(retweets["dst"])),
    }
    counts = {
        name: tally(code.gather(src) * size + code.gather(dst), size**2)
        for name, (src, dst) in ends.items()
    }
    return [
        {"from": GROUPS[a], "to": GROUPS[b]} | {name: n[a * size + b] for name, n in counts.items()}
        for a, b in product(range(len(GROUPS)), repeat=2)
    ]
