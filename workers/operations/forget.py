"""Remove users or tweets for good, with all that was derived from them."""

from pydantic import Field

from graph.core.errors import Problem
from workers.operations.core import Context, Queued, Request, Role, job, operation
lazy from graph import forgetting
lazy from graph.forgetting import ForgetCounts, Ids
lazy from graph.ingest.formats.removals import checked
lazy from workers import forget as erasure


class ForgetRequest(Request):
    users: list[str] = Field([], description="Ids, or @handles. Their tweets go with them.")
    tweets: list[str] = Field([], description="Ids, or links to posts on X.")
    deleted: bool = Field(False, description="Name no ids; clear the traces of earlier deletes.")
    dry_run: bool = Field(False, description="Count what would go, and remove nothing.")


@operation(
    "POST /forget",
    Role.admin,
    options={"users": "--user ID", "tweets": "--tweet ID"},
    example={"users": ["12345"], "dry_run": True},
)
def forget(
    context: Context, request: ForgetRequest, *, hidden: Ids | None = None
) -> ForgetCounts | Queued:
    """Remove users or tweets for good, with all that was derived from them.

    It cannot be undone, and no later load or collection brings them back, except those that X's
    compliance results show to be only hidden. The job restarts a study's own Neo4j on new files.
    """
    hidden = hidden or forgetting.NOBODY
    if not (request.users or request.tweets or request.deleted or any(hidden)):
        raise Problem("Say what to forget, in `users` or `tweets`.")
    users, tweets = checked(request.users, "users"), checked(request.tweets, "posts")
    barred = Ids(forgetting.user_ids(context.db, users), tweets)
    if request.dry_run:
        return forgetting.plan_removal(context.db, barred, hidden).counts
    return context.submit(erasure.TASK, erasure.prepare(context.store, barred, hidden))


job("forget")(lambda context: erasure.run(context.db, context.job))
