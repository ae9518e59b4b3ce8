"""The default forecasts on the research sets, through the commands that a user would type."""

from datetime import datetime, timedelta
from pathlib import Path

import polars as pl

from benchmarks.harness import DATA, study

# Each set's action, and the least error of the stand-alone reference models on it.
SETS = {
    "url-shares-2010": ("retweet", 0.990),
    "rumours-2015": ("retweet", 0.828),
    "conference-2019": ("retweet", 0.687),
    "conference-2019-texts": ("like", 2.727),
}
AGES, HORIZON = (timedelta(minutes=10), timedelta(hours=1)), timedelta(days=1)


def main() -> None:
    print("| Set | Model | MSLE | Best reference | Coverage | Training |\n" + "|---" * 6 + "|")
    for name, (action, reference) in SETS.items():
        if not (folder := DATA / name).is_dir():
            continue
        if (folder / "cutoff.txt").exists():
            cutoff = (folder / "cutoff.txt").read_text().strip()
            posts, options = first_days(folder, datetime.fromisoformat(cutoff)), ("--until", cutoff)
        else:
            posts, options = pl.read_csv(folder / "truth.csv").rename({"like_count": "truth"}), ()
        with study() as scratch:
            scratch.run("load", folder / "graph")
            card = scratch.json("train", "popularity", *options)
            posts.write_csv(file := scratch.folder / "posts.csv")
            rows = pl.read_csv(scratch.run("forecast", file).encode(), infer_schema_length=None)
        error, coverage = rows.select(
            ((pl.col(action) + 1) / (pl.col("truth") + 1)).log(2).pow(2).mean(),
            pl.col("truth").is_between(f"{action}_low", f"{action}_high").mean(),
        ).row(0)
        figures = f"{error:.3f} | {reference:.3f} | {coverage:.0%} | {card['seconds']:.0f} s"
        print(f"| `{name}` | `{card['name']}` | {figures} |", flush=True)


def first_days(folder: Path, cutoff: datetime) -> pl.DataFrame:
    """`tweet_id`, `at` and the first day's retweets as `truth`, for each of AGES.

    The posts are those from `cutoff` on whose first day ends within the data.
    """
    tweets, engagements = (
        pl.read_csv(folder / "graph" / f"{table}.csv.gz", try_parse_dates=True)
        for table in ("tweets", "engagements")
    )
    created = pl.col("created_at")
    posts = tweets.filter(created >= cutoff, created + HORIZON <= engagements["at"].max())
    retweets = engagements.filter(action="retweet").group_by(id="tweet_id").agg("at")
    truth = (
        posts.join(retweets, on="id", how="left")
        .explode("at")
        .group_by("id", "created_at")
        .agg(truth=(pl.col("at") < created + HORIZON).sum())
    )
    return pl.concat(truth.select("truth", tweet_id="id", at=created + age) for age in AGES)
