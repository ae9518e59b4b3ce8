"""List the unlabelled accounts whose label would teach the bot model most."""

from typing import Annotated, Any, Literal, TypedDict

from pydantic import BeforeValidator, Field, model_validator

from graph.core.errors import Problem
from workers.operations.core import Context, Id, Request, Role, operation
lazy from graph.ingest.formats.parse import from_records
lazy from graph.ingest.sources.collecting import Recorder
lazy from graph.query.handles import stored_ids_of_handles
lazy from graph.results import review
lazy from ml.node.review import to_start_with

UNSURE = "The model gives it {:.0%}, which is among its least sure scores."
NO_MODEL = "No model has picked it: without one, the queue ranges from busy accounts to quiet ones."
# Labels may be newer than the snapshot.
SPARE = 100
MAX_LABELS = 100_000
_Folded = BeforeValidator(lambda word: word.strip().lower() if isinstance(word, str) else word)


class QueueLength(Request):
    limit: int = Field(20, ge=1, le=500, description="How many to list.")


class Label(Request):
    user_id: Id
    label: Annotated[Literal["bot", "human"], _Folded]
    split: Annotated[Literal["train", "val", "test"] | None, _Folded] = None
    group: str | None = Field(None, max_length=1000)


class Labels(Request):
    labels: list[Label] = Field(min_length=1, max_length=MAX_LABELS, fail_fast=True)

    @model_validator(mode="before")
    @classmethod
    def _bare(cls, body: Any) -> Any:
        """One label, a list of them, or a table's `rows` will do as well."""
        if isinstance(body, dict) and "user_id" in body:
            body = [body]
        elif isinstance(body, dict) and body.keys() - {"table"} == {"rows"}:
            body = body["rows"]
        return {"labels": body} if isinstance(body, list) else body


class Candidate(TypedDict):
    user_id: str
    handle: str | None
    bot_score: float | None
    why: str


class ReviewQueue(TypedDict):
    model: str | None
    accounts: list[Candidate]


class Labelled(TypedDict):
    labelled: int


@operation("GET /review", Role.reader)
def review_queue(context: Context, request: QueueLength) -> ReviewQueue:
    accounts: list[Any] = review.queued(context.db, request.limit)
    if accounts:
        models = [account.pop("model") for account in accounts]
        accounts = [one | {"why": UNSURE.format(one["bot_score"] or 0)} for one in accounts]
        return {"model": models[0], "accounts": accounts}
    snapshot = context.snapshot()
    ids = snapshot.user_ids[to_start_with(snapshot, request.limit + SPARE)].to_list()
    unlabelled = review.unlabelled(context.db, ids)[: request.limit]
    accounts = [one | {"bot_score": None, "why": NO_MODEL} for one in unlabelled]
    return {"model": None, "accounts": accounts}


@operation(
    "POST /labels",
    Role.writer,
    command=None,
    example={"labels": [{"user_id": "12345", "label": "human"}]},
)
def post_labels(context: Context, request: Labels) -> Labelled:
    """Label accounts as bot or human. The last label for an account wins."""
    names = [label.user_id.strip() for label in request.labels]
    ids = stored_ids_of_handles(context.db, names)
    rows = (
        label.model_dump() | {"user_id": ids.get(name, name)}
        for label, name in zip(request.labels, names, strict=True)
    )
    part = from_records(rows, lambda row, tables: tables.add("labels", **row))
    if part.rejects.height:
        place, _, fault = part.rejects.row(0)
        raise Problem(f"labels[{place - 1}] is not valid: {fault}.")
    Recorder(context.db, context.store, "review").write(part.batch)
    return {"labelled": part.batch.table("labels")["user_id"].n_unique()}
