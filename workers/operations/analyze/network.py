"""Find PageRank and communities in a network between users, and write them back."""

from pydantic import Field

from graph.snapshot.network_request import NetworkRequest
from workers.operations.core import Context, Role, operation
lazy from graph.results.written_back import write_node_values
lazy from ml.analyses.communities.result import NetworkResult, analyze


class NetworkAnalysis(NetworkRequest):
    resolution: float = Field(1, gt=0, le=1000, description="Higher gives smaller communities.")
    seed: int = Field(0, ge=0, lt=2**31)


@operation("POST /networks", Role.writer, job="analyze-network", example={"network": "retweet"})
def analyze_network(context: Context, request: NetworkAnalysis) -> NetworkResult:
    """Find PageRank and Leiden communities in a network between users, and write them back."""
    snapshot = context.snapshot()
    network = request.build(context.db, snapshot)
    context.report(f"Ranking and grouping {len(network.users):,} users")
    users, result = analyze(snapshot, network, request.seed, request.resolution)
    context.report("Writing pagerank and community back")
    write_node_values(context.db, users)
    return result
