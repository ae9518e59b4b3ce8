"""List the accounts or posts to label next."""

from typing import Annotated, Any, TypedDict

from pydantic import Field

from workers.operations.core import Context, Role, operation
from workers.operations.labels import Name, OfTask, TaskProgress, progress
lazy from graph.query import labels
lazy from graph.results import review
lazy from ml.node.queue import next_to_label, to_recode


class QueueRequest(OfTask):
    limit: int = Field(20, ge=1, le=500, description="How many to list.")
    coder: Name | None = Field(None, description="Who labels; by default your token's name.")
    recode: bool = Field(False, description="List what only other coders have labelled.")


class Candidate(TypedDict):
    user_id: str
    handle: str | None
    bot_score: float | None
    why: str


class CandidatePost(TypedDict):
    tweet_id: str
    text: str | None
    why: str


class ReviewQueue(TypedDict):
    task: TaskProgress
    coder: str
    model: Annotated[str | None, Field(description="The model whose doubts the queue follows.")]
    accounts: list[Candidate]
    tweets: list[CandidatePost]


@operation("GET /review", Role.reader, options={"task": "TASK"})
def review_queue(context: Context, request: QueueRequest) -> ReviewQueue:
    db, coder, model = context.db, request.coder or context.coder, None
    task = labels.find(db, request.task)
    if request.recode:
        reasons = to_recode(db, task, coder, request.limit)
    else:
        reasons, model = next_to_label(db, context.snapshot, task, request.limit)
    rows: list[Any] = review.described(db, task.entity, reasons)
    accounts, tweets = (rows, []) if task.entity == "user" else ([], rows)
    queue = {"model": model, "accounts": accounts, "tweets": tweets}
    return {"task": progress(task), "coder": coder, **queue}  # type: ignore[typeddict-item]
