"""`analyze coordination` against coordination-network-toolkit, and on planted rings."""

import io
import os
import random
import subprocess
import sys
from contextlib import redirect_stdout
from itertools import combinations
from pathlib import Path
from statistics import median

import polars as pl
from coordination_network_toolkit.compute_networks import compute_co_retweet_parallel
from coordination_network_toolkit.graph import get_edge_rows

from benchmarks.harness import DATA, report, study, timed
from examples.simulated.rings import Ring, plant_rings, plant_viral_post
from examples.simulated.snapshots import snapshot_from
from graph.ingest.simulate import simulate, write_tables
from graph.snapshot import files
from ml.analyses.coordination.detection import find_network
from ml.analyses.coordination.search import KINDS, Search

ROUNDS, WINDOW = 5, 60
SEEDS = range(200, 208)


def against_toolkit(data: Path) -> None:
    """Both sides keep their data between commands, and store the edges in their database."""
    print("| Work | Peer | Peer's time | Ours | Ratio |\n|---|---|---|---|---|")
    with study() as ours:
        folder, program = ours.folder, Path(sys.executable).with_name("compute_networks")
        database, messages = folder / "toolkit.db", folder / "messages.csv"

        def toolkit(*args: object) -> None:
            subprocess.run([program, database, *map(str, args)], check=True, capture_output=True)

        if not data.is_dir():
            write_tables(simulate(5000, impressions=False), data := folder / "simulated")
        pl.read_csv(next(data.glob("engagements.*")), try_parse_dates=True).filter(
            action="retweet"
        ).select(
            message_id=pl.int_range(pl.len()),
            user_id="user_id",
            username="user_id",
            repost_id="tweet_id",
            reply_id=None,
            message=None,
            timestamp=pl.col("at").dt.epoch("s"),
            urls=None,
        ).write_csv(messages)
        prepared = timed(toolkit, "preprocess", messages)
        loaded = timed(ours.run, "load", data) + timed(ours.run, "refresh")
        report("`load` and `refresh`, once", "its `preprocess`", prepared, loaded)
        snapshot = files.load(ours.snapshot_folder())

        theirs = ["compute", "co_retweet", "--time_window", WINDOW]
        own = ["analyze", "coordination", "--kind", "retweet", "--no-discount", "--window", WINDOW]
        search = Search(kinds=["retweet"], window=WINDOW, discount=False)
        with redirect_stdout(io.StringIO()):
            rounds = [
                [
                    timed(toolkit, *theirs),
                    timed(ours.run, *own),
                    timed(ours.run, *own, "--no-write", "--out", folder / "edges.csv"),
                    timed(compute_co_retweet_parallel, database, WINDOW, os.cpu_count(), 2),
                    timed(find_network, snapshot, search),
                ]
                for _ in range(ROUNDS)
            ]
        # GraphML is its default, and in 1.5.2 its command fails to write CSV.
        to_file = (
            timed(toolkit, *theirs, "--output_file", folder / "edges.graphml"),
            timed(ours.run, *own, "--out", folder / "edges.csv"),
        )
        edges = pl.read_csv(folder / "edges.csv", infer_schema=False)
        pairs = set(edges.select("source", "target", pl.col("weight").cast(int)).iter_rows())
        assert pairs == {r[:3] for r in get_edge_rows(database, "co_retweet") if r[0] < r[1]}
        work = f"{len(pairs):,} co-retweet pairs"
        peer, stored, unstored, *inner = (median(column) for column in zip(*rounds, strict=True))
        report(f"{work}, first command", "its `compute`", *rounds[0][:2])
        report(f"{work}, whole command", "its `compute`", peer, stored)
        report(f"{work}, `--no-write --out`", "its `compute`", peer, unstored)
        report(f"{work}, `--out`", "its `compute --output_file`", *to_file)
        report(f"{work}, computation", "its function", *inner)


def _shapes(seed: int) -> list[Ring]:
    """Two rings of each kind, drawn at random so that the model was fitted to none."""
    draw = random.Random(seed)
    return [
        Ring(
            kind,
            size=draw.randint(3, 40),
            campaigns=draw.randint(6, 15),
            turnout=draw.uniform(0.7, 1),
            spread=draw.uniform(1, WINDOW),
            private=draw.random() < 0.5,
        )
        for kind in 2 * KINDS
    ]


def planted(users: int) -> None:
    """The worst of SEEDS. Two viral posts share their crowd, which plain counting would link."""
    rows, unplanted = [], 0
    for seed in SEEDS:
        tables = simulate(users, engagements=30 * users, impressions=False, bots=False, seed=seed)
        for post in (0, 1):
            tables = plant_viral_post(tables, 3000, 900, seed + post)
        unplanted += find_network(snapshot_from(tables), Search()).groups.height
        tables, rings = plant_rings(tables, _shapes(seed), seed)
        found = find_network(snapshot_from(tables), Search())
        row = []
        for got, truth in (
            (set(found.members["user_id"]), set().union(*rings)),
            (
                set(found.edges.select("source", "target").iter_rows()),
                {pair for ring in rings for pair in combinations(sorted(ring), 2)},
            ),
        ):
            row += [len(got & truth) / len(got), len(got & truth) / len(truth)]
        rows.append(row)
    worst = " | ".join(f"{min(column):.3f}" for column in zip(*rows, strict=True))
    print("\n| Accounts: precision | recall | Pairs: precision | recall | Groups without rings |")
    print(f"|---|---|---|---|---|\n| {worst} | {unplanted} |")


def viral(users: int) -> None:
    """Each of the crowd also retweets a second post, so that none can be left out beforehand."""
    print("\n| Retweets in 3 minutes | Discounted | Plain |\n|---|---|---|")
    for retweets in (25_000, 100_000, 400_000):
        tables = plant_viral_post(simulate(users, impressions=False), retweets, 180, 0)
        snapshot = snapshot_from(plant_viral_post(tables, retweets, 30 * retweets, 1))
        searches = (Search(kinds=["retweet"], discount=discount) for discount in (True, False))
        times = " | ".join(f"{timed(find_network, snapshot, search):.2f} s" for search in searches)
        print(f"| {retweets:,} | {times} |")


def main(data: Path = DATA / "rumours-2015" / "graph", users: int = 5000) -> None:
    against_toolkit(data)
    planted(users)
    viral(users)
