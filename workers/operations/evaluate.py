"""Train models on one split and compare them on its test rows. None is stored."""

import json
from typing import Any

from pydantic import Field, create_model
lazy import polars as pl

from graph.core.errors import NotFound, Problem
from ml import tasks
from ml.core.results import Comparison
from ml.core.task import Task
from ml.tasks.labels import ANY
from workers.operations.core import ById, Context, Operation, Queued, Role, job, operation
from workers.operations.train import FIT_OPTIONS, for_task, labelled_task
lazy from graph.ingest.formats.cells import parse_ids, parse_numbers
lazy from graph.ingest.formats.times import parse_times
lazy from graph.state import jobs
lazy from workers.learning import batch, evaluation

_OPTIONS = FIT_OPTIONS | {"name": None}
_PREDICTIONS: Any = (
    list[dict[str, str | int | float | None]] | None,
    Field(None, description="An outside model's scores for the test rows."),
)


def evaluate(context: Context, request: Any, *, outside: pl.DataFrame | None = None) -> Queued:
    """Queue a comparison. `outside` is a table of text in place of the request's `predictions`."""
    parameters = request.model_dump(exclude={"task", "predictions"})
    if request.predictions:
        rows = [{k: v if v is None else str(v) for k, v in r.items()} for r in request.predictions]
        outside = pl.DataFrame(rows, infer_schema_length=None).cast(pl.String)
    task = tasks.of_job(request.task)
    if "name" in parameters:
        task = labelled_task(context, request.name)
    if outside is not None:
        scores = _outside_scores(task, outside)
        # To judge outside scores, the baselines are company enough.
        parameters["models"] = parameters["models"] or ["prior"]
        parameters["outside"] = batch.stash(context.store, scores)
    return context.submit(f"evaluate-{task.name}", parameters)


def _declare(task: Task) -> Operation[Queued]:
    job(f"evaluate-{task.name}")(lambda context: evaluation.run(context.db, context.job))
    base = task.evaluate_request
    request = create_model(base.__name__, __base__=base, predictions=_PREDICTIONS)
    example = {"task": f"evaluate-{task.name}"} | ({"name": "stance"} if task is ANY else {})
    details = {"description": __doc__, "job": None, "options": _OPTIONS, "example": example}
    return for_task("evaluate", task, request=request, **details)(evaluate)


# By the task's name.
EVALUATIONS = {task.name: _declare(task) for task in tasks.every()}
evaluate_labels = _declare(ANY)


@operation("GET /jobs/<id>/report", Role.reader, command=None)
def job_report(context: Context, request: ById) -> Comparison:
    """Fetch a finished comparison whole, with the curves that its report draws."""
    key = (jobs.get(context.db, request.id)["result"] or {}).get("details")
    if not (stored := key and context.store.read(f"files/{key}")):
        raise NotFound(f"Job {request.id} has no report; compare models to make one.")
    return json.loads(stored)


def _outside_scores(task: Task, table: pl.DataFrame) -> pl.DataFrame:
    """Parse the task's key columns, a tweet's `at` (as epoch milliseconds), and the scores."""
    if absent := [name for name in task.key_columns if name not in table.columns]:
        raise Problem(f"The predictions have no column {absent[0]}; add it.")
    if not any(name in table.columns for name in task.score_columns):
        raise Problem(f"There are no scores; add a column {' or '.join(task.score_columns)}.")
    blank = pl.repeat(None, table.height, dtype=pl.String, eager=True)
    columns = [parse_ids(table[name]) for name in task.key_columns]
    if "tweet_id" in task.key_columns:  # A tweet may be tested at several times.
        columns.append(
            parse_times(table.get_column("at", default=blank).alias("at")).cast(pl.Int64)
        )
    for name in task.score_columns:
        scores = parse_numbers(table.get_column(name, default=blank).alias(name))
        if (beyond := ~scores.is_between(0, task.max_score)).any():
            row, allowed = beyond.arg_true()[0], f"0 to {task.max_score:g}"
            raise Problem(f"In row {row + 1}, {name} is {scores[row]}; scale scores to {allowed}.")
        columns.append(scores)
    return pl.DataFrame(columns)
