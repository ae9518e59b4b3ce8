from app.cli.common import AsJson, Study, print_json, progress
lazy from app.stack import servers
lazy from graph.snapshot.cache import SnapshotCache


def command(study: Study = None, as_json: AsJson = False) -> None:
    """Pull the whole graph into this host's snapshot again."""
    cache = SnapshotCache(servers.connect())
    with progress("") as report:
        tables = cache.refresh(report).tables
    if as_json:
        print_json({"counts": tables.counts()})
    else:
        nodes, edges = (sum(map(len, part.values())) for part in (tables.nodes, tables.edges))
        print(f"The snapshot holds {nodes:,} nodes and {edges:,} edges.")
