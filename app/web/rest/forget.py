from flask import Response
from pydantic import BaseModel, ConfigDict, Field

from app.tokens import Role
from app.web.rest.jobs import Job, accepted
from app.web.rest.routing import route
from app.web.state import state
from graph.core.errors import Problem
lazy from graph.forgetting import NOBODY, Ids, user_ids
lazy from graph.ingest.formats.removals import checked
lazy from workers.forget import TASK, prepare


class ForgetRequest(BaseModel):
    model_config = ConfigDict(extra="forbid")

    users: list[str] = Field([], description="Ids, or @handles. Their tweets go with them.")
    tweets: list[str] = []
    deleted: bool = Field(False, description="Name no ids; clear the traces of earlier deletes.")


@route("POST", "/forget", Role.admin, body=ForgetRequest, replies={202: Job})
def forget(body: ForgetRequest) -> Response:
    """Remove users or tweets for good, with all that was derived from them.

    The job restarts a study's own Neo4j on new files. Until then, asking for it answers 503.
    """
    if not (body.users or body.tweets or body.deleted):
        raise Problem("Say what to forget, in `users` or `tweets`.")
    users = user_ids(state().db, checked(body.users, "users"))
    barred = Ids(users, checked(body.tweets, "posts"))
    return accepted(TASK, prepare(state().store, barred, NOBODY))
