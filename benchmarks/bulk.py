"""`load` and `refresh` against the usual recipes, whole command against whole command."""

import tempfile
from pathlib import Path
from statistics import median

import polars as pl

from benchmarks.harness import report, study, timed
from graph.simulate import simulate

ROUNDS = 3


def retweets(edges: int, folder: Path) -> tuple[Path, Path]:
    """Two files of simulated retweets in time order: `edges` of them, and a fifth as many later."""
    size = edges * 6 // 5
    tables = simulate(edges // 5, edges // 50, size * 2, follows=1, impressions=False, seed=7)
    rows = tables["engagements"].unique(["user_id", "tweet_id"], maintain_order=True).sort("at")
    assert rows.height >= size
    rows = rows.with_columns(action=pl.lit("retweet"))
    paths = folder / "first.csv", folder / "later.csv"
    for path, part in zip(paths, (rows[:edges], rows[edges:size]), strict=True):
        part.write_csv(path, datetime_format="%Y-%m-%dT%H:%M:%SZ")
    return paths


def main(edges: int = 1_000_000) -> None:
    with tempfile.TemporaryDirectory() as folder:
        files = retweets(edges, Path(folder))
        # Each side gets a new server with the same settings and constraints.
        with study() as peer:
            login = peer.login()
            theirs = [timed(peer.recipe, login, "merge", file) for file in files]
            expected = peer.json("status")["counts"]
        with study() as ours:
            login = ours.login()
            first = timed(ours.run, "load", files[0])
            report(f"`load`, {edges:,} edges", "`UNWIND` and `MERGE`", theirs[0], first)

            assert int(ours.recipe(login, "to_df")) == edges
            rounds = [
                [
                    timed(ours.run, "refresh"),
                    *(timed(ours.recipe, login, p) for p in ("to_df", "py2neo")),
                ]
                for _ in range(ROUNDS)
            ]
            pull, to_df, py2neo = map(median, zip(*rounds, strict=True))
            report(f"`refresh`, {edges:,} edges", "the driver's `to_df()`", to_df, pull)
            report(f"`refresh`, {edges:,} edges", "py2neo", py2neo, pull)

            later = timed(ours.run, "load", files[1])
            report(f"a later `load`, {edges // 5:,} more", "`UNWIND` and `MERGE`", theirs[1], later)
            assert ours.json("status")["counts"] == expected
