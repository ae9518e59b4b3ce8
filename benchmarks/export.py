"""`export` and `analyze network` against Cypher with NetworkX, command against program."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

import polars as pl

from benchmarks.harness import Study, report, study, timed
from graph.ingest.simulate import simulate, write_tables

ROUNDS = 3


def peer(login: dict[str, str], *args: object) -> float:
    """Run one of `export_recipes` as a program of its own, and return the number that it prints."""
    command = [sys.executable, "-P", Path(__file__).with_name("export_recipes.py"), *args]
    env = os.environ | {"LOGIN": json.dumps(login)}
    return float(subprocess.check_output(list(map(str, command)), env=env))


def load(ours: Study, retweets: int, folder: Path) -> None:
    tables = simulate(retweets // 8, retweets // 8, retweets, follows=1, impressions=False, seed=7)
    tables["engagements"] = tables["engagements"].with_columns(action=pl.lit("retweet"))
    write_tables(tables, folder / "tables")
    ours.run("load", folder / "tables")


def main(retweets: int = 200_000) -> None:
    print("| Work | Peer | Peer's time | Ours | Ratio |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as name, study() as ours:
        folder, login = Path(name), ours.login()
        load(ours, retweets, folder)

        def compare(work: str, theirs: str, recipe: tuple, command: tuple) -> None:
            rounds = [
                (timed(peer, login, *recipe), timed(ours.run, *command)) for _ in range(ROUNDS)
            ]
            report(work, theirs, *map(median, zip(*rounds, strict=True)))

        # Also warms Neo4j's caches for the peer.
        gexf = ("export", "--network", "retweet", "--out", folder / "ours.gexf")
        cold = timed(ours.run, *gexf)
        edges = ours.json(*gexf)["edges"]
        assert peer(login, "gexf", folder / "peer.gexf") == edges
        work = f"`export` as GEXF, {edges:,} edges"
        compare(work, "Cypher, NetworkX", ("gexf", folder / "peer.gexf"), gexf)

        table = ("export", "--table", "engagements", "--out", folder / "ours.csv")
        rows = ours.json(*table)["rows"]
        assert peer(login, "csv", folder / "peer.csv") == rows
        work = f"`export` as CSV, {rows:,} engagements"
        compare(work, "the driver's `to_df()`, pandas", ("csv", folder / "peer.csv"), table)

        found: list[float] = []
        theirs = timed(lambda: found.append(peer(login, "analyze")))
        mine = timed(lambda: found.append(ours.json("analyze", "network")["modularity"]))
        report(f"`analyze network`, {edges:,} edges", "NetworkX's PageRank, Louvain", theirs, mine)
        print(f"\nModularity: Louvain {found[0]:.4f}, ours {found[1]:.4f}.")
        print(f"The first export after the load, which pulls the snapshot, took {cold:.2f} s.")
