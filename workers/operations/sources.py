"""List the files and collections that the graph came from."""

from typing import TypedDict

from workers.operations.core import Context, Role, operation
lazy from graph.ingest.sources.listing import Listed, listed


class Sources(TypedDict):
    sources: list[Listed]


@operation("GET /sources", Role.reader)
def sources(context: Context) -> Sources:
    """List the files and collections that the graph came from, oldest first."""
    return {"sources": listed(context.db, context.store)}
