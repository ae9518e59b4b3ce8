"""`load` and `refresh` against the usual recipes, whole command against whole command."""

from pathlib import Path
from statistics import median

import polars as pl

from benchmarks.graphs import HUBS, to_hubs
from benchmarks.harness import SIZES, kept, report, study, timed
from graph.ingest.simulate import simulate

LATER = 500_000
FILES = ("first.csv", "later-1.csv", "later-2.csv")
MERGE = "`UNWIND` and `MERGE`"


def retweets(edges: int, folder: Path) -> None:
    """FILES of simulated retweets in time order: `edges` of them, and then LATER twice."""
    size = edges + 2 * LATER
    tables = simulate(size // 6, size // 60, size * 2, follows=1, impressions=False, seed=7)
    rows = tables["engagements"].sort("at", maintain_order=True)
    rows = rows.with_columns(to_hubs("tweet_id", rows["tweet_id"].unique().sort().head(HUBS)))
    rows = rows.unique(["user_id", "tweet_id"], maintain_order=True)
    assert rows.height >= size
    rows = rows.with_columns(action=pl.lit("retweet"))
    parts = (rows[:edges], rows[edges : size - LATER], rows[size - LATER : size])
    for name, part in zip(FILES, parts, strict=True):
        part.write_csv(folder / name, datetime_format="%Y-%m-%dT%H:%M:%SZ")


def main() -> None:
    for edges in SIZES:
        compare(edges)


def compare(edges: int) -> None:
    folder = kept(f"retweets-{edges}", lambda folder: retweets(edges, folder))
    first, *later = (folder / name for name in FILES)
    # Each side gets a new server with the same settings and constraints.
    with study() as peer:
        login = peer.login()
        theirs = [timed(peer.recipe, login, "merge", first)]
        # Our import restarts Neo4j, whose code then has to warm up again.
        peer.run("down")
        peer.start()
        theirs += [timed(peer.recipe, login, "merge", file) for file in later]
        expected = peer.json("status")["counts"]
    with study() as ours:
        works = (
            f"first `load`, {edges:,} edges",
            f"a later `load`, {LATER:,} more, on a server just started",
            f"the next {LATER:,}",
        )
        for work, file, seconds in zip(works, (first, *later), theirs, strict=True):
            report(work, MERGE, seconds, timed(ours.run, "load", file))
        assert ours.json("status")["counts"] == expected

        login, total = ours.login(), expected["RETWEETED"]
        pull = median(timed(ours.run, "refresh") for _ in range(3))
        for recipe, name in (("to_df", "the driver's `to_df()`"), ("py2neo", "py2neo")):
            report(f"`refresh`, {total:,} edges", name, timed(ours.recipe, login, recipe), pull)
