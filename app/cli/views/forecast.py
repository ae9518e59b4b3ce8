from typing import Annotated

import typer
lazy import polars as pl

from app.cli.calls import Call
from app.cli.commands import view
from app.cli.common import Out, leading_reasons, note
from ml.forecast.results import COLUMNS
from workers.operations.forecast import forecast_table, forecasts
lazy from app.cli.tables import with_results, write_rows
lazy from graph.core.errors import Problem
lazy from graph.ingest.formats.cells import parse_ids
lazy from graph.ingest.formats.times import parse_times
lazy from graph.ingest.formats.whole_table import read_table
lazy from ml.forecast.forecaster import REQUEST

_HELP = "A table of tweet_id, or of drafts as author_id and text, and optionally at; - for stdin."


@view(forecasts)
def _forecast(
    call: Call, posts: Annotated[str, typer.Argument(help=_HELP)], out: Out = None
) -> None:
    """Add forecasts of likes, retweets, replies and quotes to a table, with 80% intervals."""
    table = read_table(posts, ["tweet_id or text"], REQUEST.names())
    call.values["posts"] = []
    with call.context.display:
        rows, reply = forecast_table(call.context, call.request(), _request(table))

    added = [*rows.select(COLUMNS), *([rows["note"]] if rows["note"].count() else [])]
    if "reasons" in rows.columns:
        texts = ["; ".join(leading_reasons(row)) for row in rows.to_dicts()]
        added.append(pl.Series("reasons", texts, pl.String))
    write_rows(with_results(table, rows["at"], added), out, as_json=call.as_json)
    origin = f"Counts at the age of {reply['horizon']}, by {reply['model']}."
    note(" ".join([origin, *reply["notes"]]))
    if "written" in reply:
        note(f"Wrote the forecasts of {reply['written']:,} tweets.")
    if noted := rows["note"].count():
        note(f"{noted:,} rows are no plain forecast; see `note`.")


def _request(table: pl.DataFrame) -> pl.DataFrame:
    """Parse the ids and times. A row with a text may leave its ids blank."""
    rows = table.match_to_schema(
        dict.fromkeys(REQUEST, pl.String), missing_columns="insert", extra_columns="ignore"
    )
    if (blank := rows["tweet_id"].is_null() & rows["text"].is_null()).any():
        row = blank.arg_true()[0] + 1
        raise Problem(f"Row {row} has neither tweet_id nor text; fill one in or remove the row.")
    ids = (
        parse_ids(column.fill_null("-")).set(column.is_null(), None)
        for column in rows["tweet_id", "author_id"]
    )
    return rows.with_columns(*ids, parse_times(rows["at"]).cast(pl.Int64))
