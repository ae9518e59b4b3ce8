"""The job for more pairs than a web process should score. Pairs and scores go through the store."""

import io
import secrets
from typing import Any

import polars as pl

from graph.core.db import Database
from graph.core.errors import NotFound
from graph.results.written_back import write_predictions
from graph.snapshot.cache import SnapshotCache
from graph.snapshot.following import Follower
from graph.state.jobs import Run
from graph.state.store import Store
from ml.core.candidate import Report
from ml.link.predictor import Predictions, default_times, predict
lazy from workers.learning import rescoring
lazy from workers.runtime.sharing import SubJobs, other_workers_online

TASK = "predict"
# With several workers, a batch is shared out in parts of this many pairs.
PART_PAIRS = 100_000


def prepare(
    store: Store, requested: pl.DataFrame, model_id: str, *, write_back: bool
) -> dict[str, Any]:
    """Store the pairs, and return the parameters of a job that scores them."""
    return described(requested, model_id, write_back) | {"batch": stash(store, requested)}


def described(requested: pl.DataFrame, model_id: str, write_back: bool) -> dict[str, Any]:
    return {"model": model_id, "pairs": requested.height, "write_back": write_back}


def stash(store: Store, rows: pl.DataFrame) -> str:
    """Store rows and return the key that `fetch` takes."""
    key, data = secrets.token_hex(8), io.BytesIO()
    rows.write_parquet(data)
    store.write(f"batches/{key}.parquet", data.getvalue())
    return key


def fetch(store: Store, key: str) -> pl.DataFrame:
    data = store.read(f"batches/{key}.parquet")
    if data is None:
        raise NotFound("This job's rows are no longer in the store; send the pairs again.")
    return pl.read_parquet(io.BytesIO(data))


def run(db: Database, job: Run) -> dict[str, Any]:
    """Score the stored `batch` of pairs. The result's `batch` is the key of the scores."""
    store, parameters = Store(), job.parameters
    if parameters.get("scheduled"):
        return rescoring.run(db, job)
    requested = fetch(store, parameters["batch"])
    if requested.height <= PART_PAIRS or not other_workers_online():
        predictions, result = score(db, store, requested, parameters, job.report)
        return result | {"batch": stash(store, predictions.rows)}

    snapshot = SnapshotCache(db).catch_up(job.report)
    defaults = pl.Series(default_times(snapshot, snapshot.tweets(requested["tweet_id"])))
    slices = requested.with_columns(pl.col("at").fill_null(defaults)).iter_slices(PART_PAIRS)
    pairs = {f"part {number}": rows for number, rows in enumerate(slices, 1)}
    offers = {n: prepare(store, p, parameters["model"], write_back=False) for n, p in pairs.items()}
    scored = {}
    with SubJobs(db, job) as parts:
        parts.offer(TASK, offers)
        # The others start from the front. What they have taken is waited for last.
        for wait in (False, True):
            for name in [name for name in reversed(pairs) if name not in scored]:
                if wait and (remote := parts.result(name)):
                    scored[name], result = fetch(store, remote.pop("batch")), remote
                elif wait or not parts.is_taken(name):
                    predictions, result = score(db, store, pairs[name], offers[name], job.report)
                    scored[name] = predictions.rows
    rows = pl.concat(scored[name] for name in pairs)
    if parameters["write_back"]:
        job.report("Writing back")
        result["written"] = write_predictions(db, parameters["model"], rows)
    return result | {"batch": stash(store, rows)}


def score(
    db: Database,
    store: Store,
    requested: pl.DataFrame,
    parameters: dict[str, Any],
    report: Report,
    *,
    explain: bool = False,
) -> tuple[Predictions, dict[str, Any]]:
    """Catch up, score and write back as `parameters` say. Also returns the job's result."""
    snapshot, model_id = Follower(SnapshotCache(db)).catch_up(report), parameters["model"]
    report(f"Scoring {requested.height:,} pairs with {model_id}")
    predictions = predict(store, snapshot, requested, model_id, explain=explain)
    result = {"model": model_id, "calibrated": predictions.card["calibrated"]}
    if parameters["write_back"]:
        report("Writing back")
        result["written"] = write_predictions(db, model_id, predictions.rows)
    return predictions, result
