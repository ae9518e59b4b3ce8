"""The job for more pairs than a web process should score. Pairs and scores go through the store."""

import io
import secrets
from typing import Any

import polars as pl

from graph.db import Database
from graph.errors import NotFound
from graph.jobs import Run
from graph.snapshot.cache import SnapshotCache
from graph.written_back import write_predictions
from ml.predictor import predict
from ml.store import Store

TASK = "predict"


def prepare(
    store: Store, asked: pl.DataFrame, model_id: str, *, write_back: bool
) -> dict[str, Any]:
    """Store the pairs, and return the parameters of a job that scores them."""
    key = _stash(store, asked)
    return {"model": model_id, "pairs": asked.height, "write_back": write_back, "batch": key}


def _stash(store: Store, rows: pl.DataFrame) -> str:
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
    store, asked = Store(), job.parameters
    snapshot = SnapshotCache(db).catch_up(job.report)
    job.report(f"Scoring {asked['pairs']:,} pairs")
    found = predict(store, snapshot, fetch(store, asked["batch"]), asked["model"])
    result = {"model": found.card["id"], "calibrated": found.card["calibrated"]}
    if asked["write_back"]:
        job.report("Writing back")
        result["written"] = write_predictions(db, found.card["id"], found.rows)
    return result | {"batch": _stash(store, found.rows)}
