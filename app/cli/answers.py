"""What `rank`, `recommend` and `audience` share."""

import math
from typing import Annotated, Any

import typer
lazy import polars as pl

from app.cli.common import assignments, note, print_json, print_table, progress
from graph.core.errors import Problem
lazy from app.stack import servers
lazy from graph.core.clock import to_millis
lazy from graph.ingest.batch import ACTIONS
lazy from graph.ingest.formats.times import parse_time
lazy from graph.snapshot.cache import SnapshotCache
lazy from graph.state.store import Store
lazy from ml.core.registry import Registry
lazy from ml.link.answers import Ranker
lazy from ml.link.predictor import RANKS_ONLY
lazy from ml.link.pairs import pick

Model = Annotated[
    str | None, typer.Option(metavar="NAME", help="A model's id, or a kind for its newest.")
]
Explain = Annotated[bool, typer.Option("--explain", help="Add the reasons for each score.")]
At = Annotated[str | None, typer.Option(metavar="TIME", help="Predict as of this time.")]
Limit = Annotated[int | None, typer.Option(min=1, help="How many to list.")]
Weights = Annotated[
    list[str] | None,
    typer.Option(
        "--weight", metavar="ACTION=NUMBER", help="An action's weight; 1 each by default."
    ),
]
TEXT_WIDTH = 80


def ranker(
    model: str | None, at: str | None, weights: list[str] | None, limit: int | None, explain: bool
) -> Ranker:
    given = {action: _number(text) for action, text in assignments(weights, "--weight").items()}
    moment = None if at is None else to_millis(parse_time(at))
    servers.configure()
    store = Store()
    model_id = Registry(store).model_id("engagement", model)
    with progress("") as report:
        snapshot = SnapshotCache(servers.connect()).catch_up(report)
    return Ranker(store, snapshot, model_id, moment, given, limit, explain)


def show(found: dict[str, Any], source: Ranker, as_json: bool) -> None:
    if as_json:
        print_json(found)
        return
    snapshot, of_users = source.snapshot, "users" in found
    rows, key = (found["users"], "user_id") if of_users else (found["tweets"], "tweet_id")
    ids = pl.Series([row[key] for row in rows], dtype=pl.String)
    if of_users:
        names = pick(snapshot.tables.nodes["User"]["handle"], snapshot.users(ids))
    else:
        names = pick(snapshot.tables.nodes["Tweet"]["text"], snapshot.tweets(ids))
    scored = ["score", *(action for action in ACTIONS if rows and rows[0][action] is not None)]
    print_table(
        [key, *scored, "handle" if of_users else "text", *(["why"] if source.explain else [])],
        (
            [
                row[key],
                *("" if "note" in row else f"{row[column]:.4f}" for column in scored),
                row.get("note") or one_line(name),
                *(["\n".join(leading_reasons(row, row["reasons"]))] if source.explain else []),
            ]
            for row, name in zip(rows, names, strict=True)
        ),
    )
    if any(row["cold_start"] for row in rows):
        note("A user or tweet here is not in the graph, so its scores are a cold start.")
    if not found["calibrated"]:
        note(RANKS_ONLY)


def one_line(text: str | None) -> str:
    """A text for a table's cell, with an ellipsis if it had to be cut."""
    line = " ".join((text or "").split())
    return line if len(line) <= TEXT_WIDTH else f"{line[: TEXT_WIDTH - 1]}…"


def leading_reasons(scores: dict[str, Any], reasons: dict[str, Any] | None) -> list[str]:
    """The reasons for the likeliest action."""
    return (
        [reason["text"] for reason in reasons[max(reasons, key=scores.__getitem__)]]
        if reasons
        else []
    )


def _number(text: str) -> float:
    try:
        if math.isfinite(number := float(text)):
            return number
    except ValueError:
        pass
    raise Problem(f"--weight takes a number, such as like=0.5, not {text!r}.")
