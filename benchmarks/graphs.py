"""Simulated networks with hubs, and snapshots of them and of the research sets."""

import shutil
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.harness import DATA, SIZES, Study, kept, study
from graph.ingest.simulate import simulate, write_tables
from graph.snapshot import files
from graph.snapshot.arrays import Arrays
from ml.link.pairs import Pairs

HUBS = 5


def to_hubs(column: str, hubs: pl.Series) -> pl.Expr:
    """Every tenth row goes to one of `hubs` instead."""
    row = pl.int_range(pl.len())
    hub = pl.lit(hubs).gather(row // 10 % len(hubs))
    return pl.when(row % 10 == 0).then(hub).otherwise(column).alias(column)


def network(edges: int) -> Path:
    """A folder of the five tables, with about so many edges of all types."""

    def make(folder: Path) -> None:
        sizes = (edges // 20, edges // 25, edges * 13 // 20, edges // 5)
        tables = simulate(*sizes, impressions=False, seed=7)
        first = tables["tweets"].sort("created_at", "id")["id"].head(HUBS)
        tables["engagements"] = tables["engagements"].with_columns(to_hubs("tweet_id", first))
        famous = tables["users"]["id"].head(1)
        tables["follows"] = tables["follows"].with_columns(to_hubs("followed_id", famous))
        write_tables(tables, folder)

    return kept(f"network-{edges}", make)


def folders() -> dict[str, Path]:
    """What to load, by its name in a table."""
    found = {f"simulated, {edges:,} edges": network(edges) for edges in SIZES}
    real = DATA / "rumours-2015" / "graph"
    return found | ({"`rumours-2015`": real} if real.is_dir() else {})


def snapshot(folder: Path, loaded: Study | None = None) -> Path:
    """The folder of a snapshot of those files. `loaded` is a study that holds just them."""

    def copy(scratch: Study, target: Path) -> None:
        scratch.run("refresh")
        shutil.copytree(scratch.snapshot_folder(), target, dirs_exist_ok=True)

    def make(target: Path) -> None:
        if loaded:
            return copy(loaded, target)
        with study() as scratch:
            scratch.run("load", folder)
            copy(scratch, target)

    return kept(f"snapshot-{files.FORMAT}-{folder.parent.name.strip('.')}-{folder.name}", make)


def pairs(arrays: Arrays, rows: int) -> Pairs:
    """Readers at the time of an event of theirs, with another event's tweet from about then."""
    events, random = arrays.events, np.random.default_rng(0)
    own = random.choice(events.of_user.items, rows)
    other = np.maximum(own - random.integers(0, 10_000, rows), 0)
    return Pairs(events.user[own], events.tweet[other], events.at[own])
