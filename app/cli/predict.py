import sys
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from app.cli.common import AsJson, Study, note, progress
from graph.errors import Problem

if TYPE_CHECKING:
    import polars as pl

    from ml.predictor import Predictions


def command(
    pairs: Annotated[
        str, typer.Argument(help="A table of user_id, tweet_id and optionally at; - for stdin.")
    ],
    model: Annotated[
        str | None, typer.Option(metavar="NAME", help="A model's id, or a kind for its newest.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", dir_okay=False, help="Write here, not to stdout.")
    ] = None,
    write_back: Annotated[
        bool, typer.Option("--write-back", help="Also store the scores as PREDICTED edges.")
    ] = False,
    study: Study = None,
    as_json: AsJson = False,
) -> None:
    """Add like, retweet, reply and quote scores to a table of readers and tweets."""
    from app.stack import servers
    from graph import jobs
    from graph.formats.tabular import read_table
    from graph.snapshot.cache import SnapshotCache
    from graph.written_back import write_predictions
    from ml.notes import RANKS_ONLY
    from ml.predictor import predict
    from ml.store import Store

    table = read_table(pairs, ("user_id", "tweet_id"))
    asked = _asked(table)
    if out and not out.absolute().parent.is_dir():
        raise Problem(f"The folder {out.parent} does not exist; create it or name another --out.")
    servers.configure()
    store = Store()
    model_id = store.model_id("engagement", model)
    db = servers.connect()
    parameters = {"model": model_id, "pairs": table.height, "write_back": write_back}
    with jobs.here(db, "predict", parameters) as job, progress("") as report:
        snapshot = SnapshotCache(db).catch_up(report)
        report(f"Scoring {table.height:,} pairs with {model_id}")
        found = predict(store, snapshot, asked, model_id)
        if write_back:
            report("Writing back")
            job.result = {"written": write_predictions(db, model_id, found.rows)}
    _print(_joined(table, found), out, as_json)

    if job.result:
        note(f"Wrote {job.result['written']:,} PREDICTED edges.")
    if cold := found.rows["cold_start"].sum():
        note(f"{cold:,} rows name a user or tweet that is not in the graph, and are cold starts.")
    if not found.card["calibrated"]:
        note(RANKS_ONLY)


def _asked(table: "pl.DataFrame") -> "pl.DataFrame":
    import polars as pl

    from graph.formats.cells import parse_ids
    from graph.formats.times import parse_times

    ids = pl.DataFrame([parse_ids(table[name]) for name in ("user_id", "tweet_id")])
    times = parse_times(table["at"]) if "at" in table.columns else pl.lit(None)
    return ids.with_columns(at=times.cast(pl.Int64))


def _joined(table: "pl.DataFrame", found: "Predictions") -> "pl.DataFrame":
    """The input with its scores, and with the default `at` where it gave none."""
    import polars as pl

    from graph.batch import ACTIONS
    from graph.clock import iso

    given = table.get_column(
        "at", default=pl.repeat(None, table.height, dtype=pl.String, eager=True)
    )
    blank = given.is_null() | given.str.strip_chars().is_in(["", "NA"])
    default = iso(found.rows["at"].filter(blank)[0]) if blank.any() else None
    # A column such as `like` may hold the true outcomes, which must not be lost.
    kept = table.rename({name: f"{name}_input" for name in ACTIONS if name in table.columns})
    at = pl.when(blank).then(pl.lit(default, pl.String)).otherwise(given).alias("at")
    return kept.with_columns(at, *found.rows.select(ACTIONS))


def _print(rows: "pl.DataFrame", out: Path | None, as_json: bool) -> None:
    import polars as pl

    from app.cli.spreadsheet import inert

    with out.open("wb") if out else nullcontext(sys.stdout.buffer) as file:
        if as_json:
            file.write(f"{rows.write_json()}\n".encode())
            return
        for column in rows.select(pl.col(pl.String)):
            cells = column.filter(column.str.contains(r"^[^\p{L}\p{N}]")).unique()
            rows = rows.with_columns(column.replace({cell: inert(cell) for cell in cells}))
        rows.rename(inert).write_csv(file)
