"""`restore` into a new study through the offline importer, against the same over Bolt."""

from pathlib import Path

from neo4j import GraphDatabase

from benchmarks import graphs
from benchmarks.harness import SIZES, report, study, timed


def main() -> None:
    for size in SIZES:
        with study() as source:
            source.run("load", graphs.network(size))
            source.run("backup", file := source.folder / "backup")
            compare(file, source.edges())


def compare(file: Path, edges: int) -> None:
    seconds = {}
    for by_importer in (False, True):
        with study() as target:
            if not by_importer:
                _add_index(target.login())
            seconds[by_importer] = timed(target.run, "restore", file)
            assert target.edges() == edges
    report(f"`restore`, {edges:,} edges", "the same over Bolt", seconds[False], seconds[True])


def _add_index(login: dict[str, str]) -> None:
    """An index of the owner's keeps a restore from the importer. This one has nothing to do."""
    with GraphDatabase.driver(login["bolt_url"], auth=(login["user"], login["password"])) as db:
        db.execute_query("CREATE INDEX unused FOR (n:Unused) ON (n.name)")
