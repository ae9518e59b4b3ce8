from pathlib import Path
from typing import Annotated

import typer
lazy import polars as pl

from app.cli.answers import Explain, Model, leading_reasons
from app.cli.common import AsJson, Study, note, progress, require_folder
from app.cli.waiting import run_on_worker
from graph.core.errors import Problem
lazy from app.cli.pairs import read_pairs, write_rows
lazy from app.stack import servers
lazy from graph.core.clock import iso
lazy from graph.ingest.batch import ACTIONS
lazy from graph.state import jobs
lazy from graph.state.store import Store
lazy from ml.core.registry import Registry
lazy from ml.link.predictor import RANKS_ONLY
lazy from workers.learning import batch

# More pairs than this go to a worker, where the job outlives this command.
LOCAL_PAIRS = 250_000
EXPLAINED_PAIRS = 10_000


def command(
    pairs: Annotated[
        str, typer.Argument(help="A table of user_id, tweet_id and optionally at; - for stdin.")
    ],
    model: Model = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", dir_okay=False, help="Write here, not to stdout.")
    ] = None,
    write_back: Annotated[
        bool, typer.Option("--write-back", help="Also store the scores as PREDICTED edges.")
    ] = False,
    explain: Explain = False,
    study: Study = None,
    as_json: AsJson = False,
) -> None:
    """Add like, retweet, reply and quote scores to a table of readers and tweets."""
    table, asked = read_pairs(pairs)
    require_folder(out, "--out")
    if explain and table.height > EXPLAINED_PAIRS:
        raise Problem(
            f"--explain takes at most {EXPLAINED_PAIRS:,} pairs; give it fewer at a time."
        )
    servers.configure()
    store, reasons = Store(), None
    model_id = Registry(store).model_id("engagement", model)
    if table.height > LOCAL_PAIRS:
        parameters = batch.prepare(store, asked, model_id, write_back=write_back)
        result = run_on_worker(servers.connect("redis", "worker"), batch.TASK, parameters)
        scores = batch.fetch(store, result["batch"])
    else:
        db, parameters = servers.connect(), batch.described(asked, model_id, write_back)
        with jobs.here(db, batch.TASK, parameters) as job, progress("") as show:
            found, result = batch.score(db, store, asked, parameters, show, explain=explain)
            job.result, scores, reasons = result, found.rows, found.reasons

    rows = _joined(table, asked, scores)
    if reasons is not None:
        texts = map(leading_reasons, scores.to_dicts(), reasons, strict=True)
        rows = rows.with_columns(reasons=pl.Series(["; ".join(t) for t in texts], dtype=pl.String))
    write_rows(rows, out, as_json=as_json)
    if write_back:
        note(f"Wrote {result['written']:,} PREDICTED edges.")
    if cold := scores["cold_start"].sum():
        note(f"{cold:,} rows name a user or tweet that is not in the graph, and are cold starts.")
    if unscored := scores["note"].count():
        note(f"{unscored:,} rows have no score, as their `at` precedes the tweet; see `note`.")
    if not result["calibrated"]:
        note(RANKS_ONLY)


def _joined(table: pl.DataFrame, asked: pl.DataFrame, scores: pl.DataFrame) -> pl.DataFrame:
    """The input with its scores, ids for its handles, and the default `at` where it gave none."""
    given = table.get_column(
        "at", default=pl.repeat(None, table.height, dtype=pl.String, eager=True)
    )
    blank = given.is_null() | given.str.strip_chars().is_in(["", "NA"])
    spelled = {at: iso(at) for at in scores["at"].filter(blank).unique()}
    defaults = scores["at"].replace_strict(spelled, default=None, return_dtype=pl.String)
    added = [*ACTIONS, *(["note"] if scores["note"].count() else [])]
    # A column such as `like` may hold the true outcomes, which must not be lost.
    kept = table.rename({name: f"{name}_input" for name in added if name in table.columns})
    is_handle = asked["user_id"] != scores["user_id"]
    return kept.with_columns(
        pl.when(is_handle).then(scores["user_id"]).otherwise("user_id").alias("user_id"),
        pl.when(blank).then(defaults).otherwise(given).alias("at"),
        *scores.select(added),
    )
