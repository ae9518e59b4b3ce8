"""Pull the whole graph into this host's snapshot again."""

from typing import Annotated, TypedDict

from pydantic import Field

from workers.operations.core import Context, Role, operation
lazy from graph.snapshot.cache import SnapshotCache


class Refreshed(TypedDict):
    counts: Annotated[dict[str, int], Field(description="By label and by type of edge.")]


@operation("POST /refresh", Role.admin)
def refresh(context: Context) -> Refreshed:
    return {"counts": SnapshotCache(context.db).refresh(context.report).tables.counts()}
