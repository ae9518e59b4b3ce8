"""Add like, retweet, reply and quote scores to a table of readers and tweets."""

from typing import Annotated, Any, NotRequired, TypedDict

from pydantic import Field, with_config
lazy import polars as pl

from graph.core.clock import to_millis
from graph.core.errors import NotFound, Problem
from ml.link.results import Prediction, Scored
from workers.operations._scoring import Draft, Scoring
from workers.operations.core import ById, Context, Id, Queued, Role, job, operation
from workers.operations.jobs import result_of
lazy from graph.ingest.formats.times import parse_time
lazy from graph.results.written_back import write_predictions
lazy from graph.state import jobs
lazy from ml.link.predictor import Columns, as_frame, predict, records
lazy from workers.learning import batch

# More pairs than this go to a worker: over REST, and from a table, where the job outlives the
# command.
INLINE_PAIRS, LOCAL_PAIRS = 1_000, 250_000
MAX_PAIRS, EXPLAINED_PAIRS = 500_000, 10_000


# A plain dict is validated sooner than a model.
@with_config(extra="forbid")
class Pair(TypedDict):
    user_id: Id
    tweet_id: NotRequired[Id | None]
    tweet: NotRequired[Annotated[Draft | None, Field(description="In place of `tweet_id`.")]]
    at: NotRequired[
        Annotated[Id | None, Field(description="By default, just after the newest event.")]
    ]


class PredictionRequest(Scoring):
    pairs: list[Pair] = Field(max_length=MAX_PAIRS, fail_fast=True)
    write_back: bool = Field(False, description="Also store the scores as PREDICTED edges.")


class Predictions(Scored):
    predictions: list[Prediction]
    written: NotRequired[Annotated[int, Field(description="With `write_back`, the edges written.")]]


@operation(
    "POST /predictions",
    Role.reader,
    example={"pairs": [{"user_id": "1", "tweet_id": "1000000001"}]},
)
def predictions(context: Context, request: PredictionRequest) -> Predictions | Queued:
    """Score pairs of reader and tweet for like, retweet, reply and quote.

    Over REST, more than 1,000 become a job, and writing back needs the role writer.
    """
    if request.write_back:
        context.role.require(Role.writer)
    pairs, model_id = _columns(request.pairs), request.model_id(context)
    if len(request.pairs) > INLINE_PAIRS:
        if request.explain:
            raise Problem(f"`explain` takes at most {INLINE_PAIRS:,} pairs; send fewer at a time.")
        return _queue(context, request, as_frame(pairs), model_id)
    scores = predict(context.store, context.segmented(), pairs, model_id, explain=request.explain)
    rows: Any = records(scores.columns, scores.reasons)
    result = Predictions(model=model_id, calibrated=scores.card["calibrated"], predictions=rows)
    if request.write_back:
        result["written"] = write_predictions(context.db, model_id, scores.rows, patience=0)
    return result


@operation("GET /jobs/<id>/predictions", Role.reader, command=None)
def job_predictions(context: Context, request: ById) -> Predictions:
    """Fetch the scores of a finished prediction job."""
    record = jobs.get(context.db, request.id)
    if record["task"] != batch.TASK or "batch" not in record["parameters"]:
        raise NotFound(f"Job {request.id} is not a batch of predictions.")
    result: Any = result_of(record)
    rows = batch.fetch(context.store, result.pop("batch"))
    return result | {"predictions": records(rows.to_dict(as_series=False))}


@job("predict")
def score_batch(context: Context) -> Any:
    return batch.run(context.db, context.job)


def score_table(context: Context, request: PredictionRequest, pairs: pl.DataFrame) -> Any:
    """`predictions` for a table of `user_id`, `tweet_id` and `at`, which stays a table.

    Returns `Queued`, or the result of a batch job with the scores' `rows` and `reasons`.
    """
    if request.explain and pairs.height > EXPLAINED_PAIRS:
        raise Problem(
            f"--explain takes at most {EXPLAINED_PAIRS:,} pairs; give it fewer at a time."
        )
    model_id = request.model_id(context)
    if pairs.height > LOCAL_PAIRS:
        return _queue(context, request, pairs, model_id)
    parameters = batch.described(pairs, model_id, request.write_back)
    with context.recorded(batch.TASK, parameters) as record:
        scores, record.result = batch.score(
            context.db, context.store, pairs, parameters, context.report, explain=request.explain
        )
    return {**record.result, "rows": scores.rows, "reasons": scores.reasons}


def _queue(
    context: Context, request: PredictionRequest, pairs: pl.DataFrame, model_id: str
) -> Queued:
    parameters = batch.prepare(context.store, pairs, model_id, write_back=request.write_back)
    return context.submit(batch.TASK, parameters)


def _columns(pairs: list[Pair]) -> Columns:
    tweets, drafts = [pair.get("tweet_id") for pair in pairs], [pair.get("tweet") for pair in pairs]
    spelled = [pair.get("at") for pair in pairs]
    times: dict[str | None, int | None] = {None: None}
    for place, (tweet, draft, at) in enumerate(zip(tweets, drafts, spelled, strict=True)):
        if (tweet is None) == (draft is None):
            raise Problem(f"pairs[{place}] is not valid: give either tweet_id or a draft as tweet.")
        if at not in times:
            try:
                times[at] = to_millis(parse_time(at or ""))
            except Problem as error:
                raise Problem(f"pairs[{place}].at is not valid: {error}") from error
    columns: dict[str, list[Any]] = {
        "user_id": [pair["user_id"] for pair in pairs],
        "tweet_id": tweets,
        "at": [times[at] for at in spelled],
    }
    if None in tweets:
        columns["author_id"] = [draft and draft.author_id for draft in drafts]
        columns["text"] = [draft and draft.text for draft in drafts]
        columns["lang"] = [draft and draft.lang for draft in drafts]
    return columns
