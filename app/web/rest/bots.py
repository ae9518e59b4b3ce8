from contextlib import suppress
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from app.tokens import Role
from app.web.rest.bodies import Text
from app.web.rest.routing import route
from app.web.state import state
from graph.core.errors import NotFound, Problem
from ml.core.registry import Registry
lazy from graph.ingest.formats.parse import from_records
lazy from graph.ingest.writer import write
lazy from graph.query.handles import stored_ids_of_handles
lazy from ml.node.answers import explained
lazy from workers.operations.review import queue

MAX_LABELS = 100_000

_Folded = BeforeValidator(lambda word: word.strip().lower() if isinstance(word, str) else word)


class Which(BaseModel):
    model_config = ConfigDict(extra="forbid")

    model: str | None = Field(None, description="A model's id or kind; by default the active one.")


class Reason(BaseModel):
    input: str
    text: str
    effect: float = Field(description="In log-odds; above 0 it raises the score.")


class Neighbour(BaseModel):
    user_id: str
    handle: str | None
    relation: str
    effect: float = Field(description="The log-odds that this neighbour adds.")


class BotScore(BaseModel):
    user_id: str
    bot_score: float | None = Field(description="Null where too little is known.")
    known: bool
    note: str | None
    reasons: list[Reason]
    neighbours: list[Neighbour]
    model: str
    trained_on: str
    caveat: str


class Label(BaseModel):
    model_config = ConfigDict(extra="forbid")

    user_id: Text
    label: Annotated[Literal["bot", "human"], _Folded]
    split: Annotated[Literal["train", "val", "test"] | None, _Folded] = None
    group: str | None = Field(None, max_length=1000)


class Labels(BaseModel):
    model_config = ConfigDict(extra="forbid")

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


class Labelled(BaseModel):
    labelled: int


class Page(BaseModel):
    model_config = ConfigDict(extra="forbid")

    limit: int = Field(20, ge=1, le=500)


class Queued(BaseModel):
    user_id: str
    handle: str | None
    bot_score: float | None
    why: str


class Queue(BaseModel):
    model: str | None
    accounts: list[Queued]


@route("GET", "/users/<path:id>/bot-score", Role.reader, query=Which, replies={200: BotScore})
def bot_score(id: str, query: Which) -> dict[str, Any]:
    """Score an account now, with the reasons and the neighbours that weighed most."""
    app = state()
    model_id = Registry(app.store).model_id("bots", query.model)
    with suppress(NotFound):
        if (answer := explained(app.store, app.snapshot.get(), id, model_id))["known"]:
            return answer
    # The account, or its profile, may have arrived a moment ago.
    return explained(app.store, app.snapshot.caught_up(), id, model_id)


@route("POST", "/labels", Role.writer, body=Labels, replies={200: Labelled})
def post_labels(body: Labels) -> dict[str, int]:
    """Label accounts as bot or human. The last label for an account wins."""
    names = [str(label.user_id).strip() for label in body.labels]
    ids = stored_ids_of_handles(state().db, names)
    rows = (
        label.model_dump() | {"user_id": ids.get(name, name)}
        for label, name in zip(body.labels, names, strict=True)
    )
    part = from_records(rows, lambda row, found: found.add("labels", **row))
    if part.rejects.height:
        place, _, fault = part.rejects.row(0)
        raise Problem(f"labels[{place - 1}] is not valid: {fault}.")
    write(state().db, part.batch)
    return {"labelled": part.batch.table("labels")["user_id"].n_unique()}


@route("GET", "/review", Role.reader, query=Page, replies={200: Queue})
def review_queue(query: Page) -> dict[str, Any]:
    """List the unlabelled accounts whose label would teach the model most."""
    return queue(state().db, state().snapshot.get, query.limit)
