from typing import Annotated

import typer
lazy import polars as pl

from app.cli.calls import Call, result_of
from app.cli.commands import view
from app.cli.common import Out, leading_reasons, note
from workers.operations.core import Queued
from workers.operations.predict import predictions, score_table
lazy from app.cli.tables import with_results, write_rows
lazy from graph.ingest.batch import ACTIONS
lazy from graph.ingest.formats.cells import parse_ids
lazy from graph.ingest.formats.times import parse_times
lazy from graph.ingest.formats.whole_table import read_table
lazy from ml.link.results import RANKS_ONLY
lazy from workers.learning import batch


@view(predictions)
def _predict(
    call: Call,
    pairs: Annotated[
        str, typer.Argument(help="A table of user_id, tweet_id and optionally at; - for stdin.")
    ],
    out: Out = None,
) -> None:
    table = read_table(pairs, ("user_id", "tweet_id"), ("at",))
    ids = pl.DataFrame([parse_ids(table[name]) for name in ("user_id", "tweet_id")])
    times = parse_times(table["at"]) if "at" in table.columns else pl.lit(None)
    call.values["pairs"] = []
    with call.context.display:
        result = score_table(
            call.context, call.request(), ids.with_columns(at=times.cast(pl.Int64))
        )
    if isinstance(result, Queued):
        result = result_of(call.context.db, result)
        result["rows"] = batch.fetch(call.context.store, result["batch"])

    scores, reasons = result["rows"], result.get("reasons")
    rows = _joined(table, ids["user_id"], scores)
    if reasons is not None:
        explained = zip(scores.to_dicts(), reasons, strict=True)
        texts = (leading_reasons(row | {"reasons": why}) for row, why in explained)
        rows = rows.with_columns(reasons=pl.Series(["; ".join(t) for t in texts], dtype=pl.String))
    write_rows(rows, out, as_json=call.as_json)
    if "written" in result:
        note(f"Wrote {result['written']:,} PREDICTED edges.")
    if cold := scores["cold_start"].sum():
        note(f"{cold:,} rows name a user or tweet that is not in the graph, and are cold starts.")
    if unscored := scores["note"].count():
        note(f"{unscored:,} rows have no score, as their `at` precedes the tweet; see `note`.")
    if not result["calibrated"]:
        note(RANKS_ONLY)


def _joined(table: pl.DataFrame, named: pl.Series, scores: pl.DataFrame) -> pl.DataFrame:
    """The input with its scores, ids for its handles, and the default `at` where it gave none."""
    added = scores.select(*ACTIONS, *(["note"] if scores["note"].count() else []))
    user_ids = scores["user_id"].zip_with(named != scores["user_id"], table["user_id"])
    return with_results(table.with_columns(user_ids), scores["at"], added.get_columns())
