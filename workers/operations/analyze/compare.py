"""Set two slices side by side: volume, terms, who rose and fell, and communities."""

from typing import Annotated

from pydantic import Field

from graph.snapshot.network_request import Kind, NetworkRequest
from graph.snapshot.slice import Slice
from ml.analyses.comparison.sides import filters_of
from workers.operations.core import Context, RemoteLimit, Role, operation
from workers.operations.core.requests import explained
lazy from graph.state import saved_slices
lazy from ml.analyses.comparison import activity, communities

SIDE = "A saved slice, or like 2019, 2019-07, 2019-07-08..2019-07-10, #tag or lang=fr."


class TwoSlices(Slice):
    """The request's own filters hold on both sides, except those that a side sets."""

    a: str = Field(description=SIDE, examples=["2023"])
    b: str = Field(
        description="The other one; changes run from the first to this.", examples=["2024"]
    )
    limit: Annotated[int, RemoteLimit(1000)] = Field(
        10, ge=1, description="The length of each list."
    )

    def sides(self, context: Context) -> list[Slice]:
        saved, sides = saved_slices.listed(context.db), []
        for name in (self.a, self.b):
            with explained(lambda field: f"The `{field}` of a side"):
                own = context.admitted(Slice(**filters_of(name, saved)))
                sides.append(Slice(**self.filters() | own.filters()))
        return sides


class TwoNetworks(TwoSlices):
    network: Kind = Field("retweet", description="What ties one user to another.")
    resolution: float = Field(1, gt=0, le=1000, description="Higher gives smaller communities.")
    seed: int = Field(0, ge=0, lt=2**31)


@operation("GET /comparison", Role.reader, command=None)
def compare_slices(context: Context, request: TwoSlices) -> activity.Comparison:
    """Compare two slices' volume and terms, and list who rose and who fell."""
    sides, snapshot = request.sides(context), context.snapshot()
    cuts = [side.resolve(snapshot, context.db) for side in sides]
    context.report("Comparing posts and accounts")
    comparison = activity.compare(snapshot, [side.filters() for side in sides], cuts, request.limit)
    for side, volume in zip(sides, (comparison["a"], comparison["b"]), strict=True):
        if not any(volume["counts"].values()):
            raise side.emptiness()
    return comparison


@operation("GET /comparison/communities", Role.reader, options={"a": "A", "b": "B"})
def compare_communities(context: Context, request: TwoNetworks) -> communities.CommunityChanges:
    """Find the communities of two slices, and show how they split and merged."""
    sides, snapshot = request.sides(context), context.snapshot()
    context.report("Finding each side's communities")
    asked = (NetworkRequest(network=request.network, **side.filters()) for side in sides)
    networks = [one.build(context.db, snapshot) for one in asked]
    return communities.changes(snapshot, networks, request.seed, request.resolution, request.limit)
