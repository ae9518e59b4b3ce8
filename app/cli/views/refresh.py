from app.cli.commands import prints
from graph.core.schema import COUNTED_EDGES
from workers.operations.refresh import Refreshed, refresh


@prints(refresh)
def _totals(result: Refreshed) -> None:
    edges = sum(count for name, count in result["counts"].items() if name in COUNTED_EDGES)
    nodes = sum(result["counts"].values()) - edges
    print(f"The snapshot holds {nodes:,} nodes and {edges:,} edges.")
