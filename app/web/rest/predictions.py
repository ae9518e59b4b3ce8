from typing import Annotated, Any, NotRequired, TypedDict

from flask import Response
from pydantic import BaseModel, ConfigDict, Field, with_config

from app.tokens import Role
from app.web.rest.bodies import Draft, Prediction, Text
from app.web.rest.jobs import Job, accepted
from app.web.rest.routing import require, route
from app.web.state import state
from graph.core.clock import to_millis
from graph.core.errors import NotFound, NotReady, Problem
from graph.ingest.formats.times import parse_time
from graph.results.written_back import write_predictions
from graph.state import jobs
from ml.core.registry import Registry
from ml.link.predictor import Columns, as_frame, predict, records
from workers.learning import batch

# More than this many pairs go to a worker.
INLINE_PAIRS = 1_000
MAX_PAIRS = 500_000


# A plain dict is validated sooner than a model.
@with_config(extra="forbid")
class Pair(TypedDict):
    user_id: Text
    tweet_id: NotRequired[Text | None]
    tweet: NotRequired[Annotated[Draft | None, Field(description="In place of `tweet_id`.")]]
    at: NotRequired[
        Annotated[Text | None, Field(description="By default, just after the newest event.")]
    ]


class PredictionRequest(BaseModel):
    model_config = ConfigDict(extra="forbid")

    pairs: list[Pair] = Field(max_length=MAX_PAIRS, fail_fast=True)
    model: str | None = Field(None, description="A model's id or kind; by default the active one.")
    write_back: bool = Field(False, description="Store the scores as edges. Needs the role writer.")
    explain: bool = Field(False, description="Add the features that moved each score most.")


class Predictions(BaseModel):
    model: str
    calibrated: bool = Field(description="Whether scores are probabilities, or only rank.")
    predictions: list[Prediction]
    written: int | None = Field(None, description="With `write_back`, the edges written.")


@route(
    "POST",
    "/predictions",
    Role.reader,
    body=PredictionRequest,
    replies={200: Predictions, 202: Job},
)
def predictions(body: PredictionRequest) -> dict[str, Any] | Response:
    """Score pairs of reader and tweet. More than 1,000 become a job."""
    if body.write_back:
        require(Role.writer)
    app, asked = state(), _columns(body.pairs)
    model_id = Registry(app.store).model_id("engagement", body.model)
    if len(body.pairs) > INLINE_PAIRS:
        if body.explain:
            raise Problem(f"`explain` takes at most {INLINE_PAIRS:,} pairs; send fewer at a time.")
        return accepted(
            batch.TASK,
            batch.prepare(app.store, as_frame(asked), model_id, write_back=body.write_back),
        )

    found = predict(app.store, app.snapshot.get(), asked, model_id, explain=body.explain)
    rows = records(found.columns, found.reasons)
    result = {"model": model_id, "calibrated": found.card["calibrated"], "predictions": rows}
    if body.write_back:
        result["written"] = write_predictions(app.db, model_id, found.rows, patience=0)
    return result


@route("GET", "/jobs/<id>/predictions", Role.reader, replies={200: Predictions})
def job_predictions(id: str) -> dict[str, Any]:
    """Fetch the scores of a finished prediction job."""
    job = jobs.get(state().db, id)
    if job["task"] != batch.TASK or "batch" not in job["parameters"]:
        raise NotFound(f"Job {id} is not a batch of predictions.")
    if job["state"] != "succeeded" or not job["result"]:
        raise NotReady(job["error"] or f"Job {id} is still {job['state']}; ask again shortly.")
    rows = batch.fetch(state().store, job["result"].pop("batch"))
    return {**job["result"], "predictions": records(rows.to_dict(as_series=False))}


def _columns(pairs: list[Pair]) -> Columns:
    tweets, drafts = [pair.get("tweet_id") for pair in pairs], [pair.get("tweet") for pair in pairs]
    spelled = [pair.get("at") for pair in pairs]
    times: dict[str | int | None, int | None] = {None: None}
    for place, (tweet, draft, at) in enumerate(zip(tweets, drafts, spelled, strict=True)):
        if (tweet is None) == (draft is None):
            raise Problem(f"pairs[{place}] is not valid: give either tweet_id or a draft as tweet.")
        if at not in times:
            try:
                times[at] = to_millis(parse_time(str(at)))
            except Problem as error:
                raise Problem(f"pairs[{place}].at is not valid: {error}") from error
    columns: dict[str, list[Any]] = {
        "user_id": [str(pair["user_id"]) for pair in pairs],
        "tweet_id": [None if tweet is None else str(tweet) for tweet in tweets],
        "at": [times[at] for at in spelled],
    }
    if None in tweets:
        columns["author_id"] = [draft and str(draft.author_id) for draft in drafts]
        columns["text"] = [draft and draft.text for draft in drafts]
        columns["lang"] = [draft and draft.lang for draft in drafts]
    return columns
