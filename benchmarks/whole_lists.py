"""Where real later retweets stand in the audiences and recommendations that REST gives."""

import time
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import urlencode

import numpy as np
import polars as pl

from benchmarks.accuracy import sampled_mrr
from benchmarks.harness import DATA, Api, study

SETS = ("url-shares-2010", "conference-2019")
QUERIES = 500
# The path of each list, the key of its rows, and the id that it should hold.
LISTS = {
    "audience": ("/tweets/{tweet_id}/audience", "users", "user_id"),
    "recommendations": ("/users/{user_id}/recommendations", "tweets", "tweet_id"),
}


def main() -> None:
    print("| Set | Model | List | Hits@10 | Hits@100 | Median call | Shortlisted, by `train` |")
    print("|---" * 7 + "|")
    for folder in (DATA / name for name in SETS if (DATA / name).is_dir()):
        with study() as scratch:
            scratch.run("load", folder / "graph")
            until = (folder / "cutoff.txt").read_text().strip()
            card = scratch.json("train", "engagement", "--until", until)
            mrr, api = sampled_mrr(scratch, folder), Api(scratch)
            model = f"`{card['name']}`, {card['seconds']:.0f} s, sampled MRR {mrr:.3f}"
            for kind in LISTS:
                ranks, seconds = np.array(list(_ask(api, kind, queries(folder)))).T
                hits = f"{np.mean(ranks <= 10):.3f} | {np.mean(ranks <= 100):.3f}"
                recall = max(figures["recall"] for figures in card["lists"][kind].values())
                rest = f"{1000 * np.median(seconds):.0f} ms | {recall:.3f}"
                print(f"| `{folder.name}` | {model} | {kind} | {hits} | {rest} |", flush=True)


def queries(folder: Path) -> pl.DataFrame:
    """The first engaged rows of the candidates whose user has an earlier event."""
    engagements, tweets = (
        pl.read_csv(folder / "graph" / f"{table}.csv.gz") for table in ("engagements", "tweets")
    )
    posts = tweets.select(user_id="author_id", at="created_at")
    events = pl.concat([engagements.select("user_id", "at"), posts])
    first = events.group_by("user_id").agg(first=pl.col("at").min())
    engaged = pl.read_csv(folder / "candidates.csv.gz").filter(engaged=1)
    engaged = engaged.join(first, on="user_id", maintain_order="left")
    return engaged.filter(pl.col("first") < pl.col("at")).head(QUERIES)


def _ask(api: Api, kind: str, rows: pl.DataFrame) -> Iterator[tuple[float, float]]:
    """For each query, its rank in the list of 100, or infinity, and the seconds of the call."""
    path, key, wanted = LISTS[kind]
    for row in rows.iter_rows(named=True):
        options = urlencode({"at": row["at"], "action": "retweet", "limit": 100})
        started = time.perf_counter()
        listed = [
            entry[wanted] for entry in api.call("GET", f"{path.format(**row)}?{options}")[key]
        ]
        rank = listed.index(row[wanted]) + 1 if row[wanted] in listed else np.inf
        yield rank, time.perf_counter() - started
