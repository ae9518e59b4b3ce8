"""Take back a file or a collection, with all that only it brought."""

from pydantic import Field

from workers.operations.core import Context, Queued, Request, Role, job, operation
lazy from graph.ingest.sources import unloading
lazy from graph.ingest.sources.unloading import Unloaded

TASK = "unload"


class UnloadRequest(Request):
    source: str = Field(min_length=1, description="Its name or id, as `sources` lists them.")
    dry_run: bool = Field(False, description="Count what would go, and remove nothing.")


@operation(
    "POST /unload",
    Role.admin,
    options={"source": "SOURCE"},
    example={"source": "tweets.csv", "dry_run": True},
)
def unload(context: Context, request: UnloadRequest) -> Unloaded | Queued:
    """Take back a file or a collection, with all that only it brought.

    The graph is left as the other sources make it. Labels and edits of your own stay, and so does
    the file itself. If it is interrupted, run it again.
    """
    source = unloading.choose(context.db, context.store, request.source, context.report)
    if request.dry_run:
        return unloading.preview(context.db, context.store, source.id, context.report)
    return context.submit(TASK, {"source": source.id, "name": source.name})


@job(TASK)
def take_back(context: Context) -> Unloaded:
    source = context.job.parameters["source"]
    return unloading.unload(context.db, context.store, source, context.report)
