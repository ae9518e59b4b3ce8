"""What keeping sources adds to a load, and how long an unload takes.

Each load runs in turn with and without a store, on the same warm server and an empty graph.
"""

import os
from pathlib import Path
from statistics import median

from app.stack import servers
from benchmarks.harness import DATA, study, timed
from graph.core.db import Database
from graph.ingest.load import load
from graph.ingest.offline import Server
from graph.ingest.simulate import simulate
from graph.state.store import Store

ROUNDS = 3
HEADER = "| Load | Without sources | With | Added | Their size |\n|---|---|---|---|---|"


def main() -> None:
    with study() as ours:
        os.environ["FLOCKGRAPH_HOME"] = str(ours.folder / "home")
        db, folders = servers.connect(), {}
        for name, users in (("Bolt", 1_500), ("the offline importer", 7_000)):
            (folder := ours.folder / f"simulated-{users}").mkdir()
            tables = simulate(users, seed=7)
            for table, rows in tables.items():
                rows.write_parquet(folder / f"{table}.parquet")
            folders[name] = folder, sum(map(len, tables.values()))
        load(db, [folders["Bolt"][0]])  # Warms the server up.
        print(HEADER)
        for name, (folder, rows) in folders.items():
            server = None if name == "Bolt" else servers.importer()
            compare(db, f"{rows:,} simulated rows through {name}", folder, server)

        if (research := DATA / "url-shares-2010").is_dir():
            empty(db)
            ours.run("load", research / "graph")
            largest = max(ours.json("sources"), key=lambda source: source["records"])
            seconds = timed(ours.run, "unload", largest["id"], "--yes")
            what = f"{largest['records']:,} records of `{research.name}/{largest['name']}`"
            print(f"\n`unload` of the {what}: {seconds:.1f} s")


def compare(db: Database, name: str, folder: Path, server: Server | None) -> None:
    store = Store()

    def seconds(store: Store | None) -> float:
        empty(db)
        return timed(lambda: load(db, [folder], store=store, server=server))

    rounds = [(seconds(None), seconds(store)) for _ in range(ROUNDS)]
    plain, kept = map(median, zip(*rounds, strict=True))
    size = sum(store.sizes("sources").values()) / 1e6
    print(
        f"| {name} | {plain:.1f} s | {kept:.1f} s | {kept / plain - 1:+.0%} | {size:.1f} MB |",
        flush=True,
    )


def empty(db: Database) -> None:
    Store().remove_folder("sources")
    with db.session(write=True) as session:
        for pattern in ("()-[x]->()", "(x:!Migration)"):
            session.run(f"MATCH {pattern} CALL (x) {{ DETACH DELETE x }} IN TRANSACTIONS").consume()
