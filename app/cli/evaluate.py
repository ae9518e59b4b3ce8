import json
from pathlib import Path
from typing import Annotated, Any, Literal

import typer
lazy import polars as pl

from app.cli import fitting
from app.cli.common import AsJson, Study, note, print_json, require_folder
from app.cli.reports import print_comparison
from app.cli.waiting import run_on_worker
from graph.core.errors import Problem
lazy from app.cli.pairs import read_pairs, write_rows
lazy from app.output import report as html
lazy from app.stack import servers
lazy from graph.core.clock import iso
lazy from graph.ingest.batch import ACTIONS
lazy from graph.ingest.formats.cells import parse_ids, parse_numbers
lazy from graph.ingest.formats.whole_table import read_table
lazy from graph.state.store import Store
lazy from workers.learning import batch
lazy from workers.learning.requests import EvaluateBotsRequest, EvaluateRequest


def _file(help: str) -> Any:
    return typer.Option(metavar="FILE", dir_okay=False, help=help)


def command(
    context: typer.Context,
    task: Annotated[Literal["engagement", "bots"], typer.Argument()] = "engagement",
    models: Annotated[
        list[str] | None,
        typer.Option(
            "--model", metavar="NAME", help="Repeat it for more; by default all that fit."
        ),
    ] = None,
    split: Annotated[
        Literal["time", "random-edge", "disjoint", "given", "folds"] | None,
        typer.Option(help="How to hold out the test; the last two are for bots."),
    ] = None,
    report: Annotated[Path | None, _file("Write the HTML report here.")] = None,
    rows: Annotated[
        Path | None, _file("Write the test rows and their labels here, as CSV.")
    ] = None,
    predictions: Annotated[Path | None, _file("An outside model's scores for those rows.")] = None,
    since: fitting.Since = None,
    until: fitting.Until = None,
    seed: fitting.Seed = 0,
    scope: fitting.Scope = None,
    settings: fitting.Settings = None,
    budget: fitting.Budget = "10m",
    device: fitting.Device = "auto",
    glove: fitting.Glove = None,
    late_profiles: fitting.LateProfiles = False,
    live: fitting.Live = None,
    outcome_window: fitting.OutcomeWindow = None,
    study: Study = None,
    as_json: AsJson = False,
) -> None:
    """Train models on one split and compare them on its test rows. None is stored."""
    require_folder(report, "--report")
    require_folder(rows, "--rows")
    # To list the rows or to judge outside scores, the baselines are company enough.
    names = [name.strip() for given in models or () for name in given.split(",")]
    names = names or (["prior"] if rows or predictions else [])
    if split and (split in ("given", "folds")) != (task == "bots"):
        raise Problem(f"--split {split} is not for {task}; see `flockgraph evaluate --help`.")
    kind = EvaluateBotsRequest if task == "bots" else EvaluateRequest
    request = fitting.request(kind, context, task=f"evaluate-{task}", models=names)
    outside = (
        (_bot_scores if task == "bots" else _pair_scores)(predictions) if predictions else None
    )
    db, store, parameters = servers.connect("redis", "worker"), Store(), request.parameters()
    if outside is not None:
        parameters["outside"] = batch.stash(store, outside)
    result = run_on_worker(db, request.task, parameters)
    found = json.loads(store.read(f"files/{result['details']}") or b"")

    (print_json if as_json else print_comparison)(found)
    if rows:
        table = batch.fetch(store, result["rows"])
        if "at" in table.columns:
            spelled = {at: iso(at) for at in table["at"].unique()}
            table = table.with_columns(table["at"].replace_strict(spelled))
        write_rows(table, rows, as_json=False)
    if not report:
        report = servers.configure().path / "reports" / f"{result['details'][:12]}.html"
        report.parent.mkdir(exist_ok=True)
    report.write_text(html.render(found), "utf-8")
    note(f"The report is in {report}")


def _pair_scores(path: Path) -> pl.DataFrame:
    table, asked = read_pairs(path, ACTIONS)
    if not any(action in table.columns for action in ACTIONS):
        raise Problem(f"{path} has no scores; give it a column like, retweet, reply or quote.")
    for action in ACTIONS:
        blank = pl.repeat(None, table.height, dtype=pl.String, eager=True).alias(action)
        asked = asked.with_columns(_chances(table.get_column(action, default=blank)))
    return asked


def _bot_scores(path: Path) -> pl.DataFrame:
    table = read_table(path, ("user_id", "bot_score"), ())
    return pl.DataFrame([parse_ids(table["user_id"]), _chances(table["bot_score"])])


def _chances(cells: pl.Series) -> pl.Series:
    scores = parse_numbers(cells)
    if (outside := ~scores.is_between(0, 1)).any():
        row = outside.arg_true()[0]
        raise Problem(f"In row {row + 1}, {cells.name} is {scores[row]}; scale scores to 0 to 1.")
    return scores
