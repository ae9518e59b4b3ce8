"""What the commands that call X share: their options, their ids and their report."""

import math
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

import typer
lazy import polars as pl

from app.cli.collecting import collect
from app.cli.common import note, print_json, print_table
from graph.core.errors import Problem
lazy from app.stack import servers
lazy from graph.ingest.formats.id_lists import read_ids
lazy from graph.state.x import ledger
lazy from workers.collect.x.order import TASK, Order, keep
lazy from workers.collect.x.settings import XSettings

MaxSpend = Annotated[
    float | None,
    typer.Option(metavar="DOLLARS", help="Required: the most that this may cost, over all runs."),
]
Ids = Annotated[
    list[str], typer.Argument(metavar="IDS...", help="Ids, links, or files of them; - is stdin.")
]
Again = Annotated[bool, typer.Option("--again", help="Start over, with the cap counted anew.")]
Workers = Annotated[int, typer.Option(min=1, max=256, help="How many calls may run at once.")]
Profiles = Annotated[bool, typer.Option(help="Also fetch each post's author, which X bills.")]
Purge = Annotated[bool, typer.Option(help="Remove from the graph what X no longer shows.")]
TrustIds = Annotated[bool, typer.Option("--trust-ids", help="Take ids that look rounded.")]
Limit = Annotated[int | None, typer.Option(min=1, max=10**9, help="The most users of each list.")]
SharesFile = Annotated[
    Path | None, typer.Option(metavar="FILE", help="A fixed table of the triplets' shares.")
]

_HOST = r"(?:https?://)?(?:\w+\.)?(?:x|twitter)\.com"
_POST = re.compile(rf"(?:{_HOST}/[\w/]+/status(?:es)?/)?([0-9]{{1,19}})(?:[/?#].*)?", re.I)
_USER = re.compile(rf"(?:{_HOST}/i/user/)?([0-9]{{1,19}})/?", re.I)
_HANDLE = re.compile(rf"(?:{_HOST}/|@)?(\w{{1,15}})/?(?:\?.*)?", re.I | re.ASCII)
_POST_COLUMNS = ("tweet_id", "post_id", "status_id", "id_str", "id", "tweetid", "ids", "url")
_USER_COLUMNS = ("user_id", "id_str", "id", "author_id", "userid", "ids")
_HANDLE_COLUMNS = ("screen_name", "username", "handle")
_TERMS = (
    "X's terms bar training models on its data and publishing which accounts break its rules, "
    "unless X has agreed in writing. Only ids may be passed on, and what X removes must be "
    "deleted here too."
)


def post_id(text: str) -> str:
    if not (found := _POST.fullmatch(text.strip())):
        raise Problem(f"{text[:60]!r} is no post's id or link, and no file; check it.")
    return str(int(found[1]))


def user_id(text: str, handles: bool) -> str:
    """An id, or a handle with its @."""
    if found := _USER.fullmatch(text):
        return str(int(found[1]))
    if not (found := _HANDLE.fullmatch(text)):
        raise Problem(f"{text[:60]!r} is no user's id or handle, and no file; check it.")
    if not handles:
        raise Problem(f"{text!r} is not an id; `flockgraph collect users` looks up handles.")
    return f"@{found[1].lower()}"


def fetch(command: str, context: typer.Context, endpoints: list[str]) -> None:
    """Run a command that fetches by id. Its options have the names of an `Order`'s fields."""
    given, of_users = context.params, command in ("users", "follows")
    columns = _USER_COLUMNS + _HANDLE_COLUMNS if of_users else _POST_COLUMNS
    ids = [
        user_id(text, "handles" in endpoints) if of_users else post_id(text)
        for item in given["ids"]
        for text in expanded(item, columns, given["trust_ids"])
    ]
    table = pl.DataFrame({"id": ids}).unique(maintain_order=True)
    start(given, table, command=command, endpoints=endpoints, rows=table.height)


def expanded(item: str, columns: tuple[str, ...], trust_ids: bool) -> list[str]:
    """The ids in the file that an argument names, or else the argument."""
    if not (item == "-" or (len(item) < 4096 and Path(item).exists())):
        return [item]
    first, *rest = found = read_ids(item, columns, trust_ids)
    # It would pass for a handle.
    if rest and first.isidentifier() and all(map(str.isdecimal, rest)):
        raise Problem(
            f"{item} starts with {first!r}; remove that heading, or name it {columns[0]}."
        )
    return found


def start(given: dict[str, Any], table: Any, **fields: Any) -> None:
    """Check an order made of the options `given`, a table and more fields; run it and report."""
    if not (given["max_spend"] and 0 < given["max_spend"] < 1e12):
        raise Problem("X bills for every item, so say the most to spend with --max-spend DOLLARS.")
    settings = XSettings()
    if fields["command"] == "snowflake":
        settings.require("guessing")
    servers.configure()
    options = {name: given[name] for name in Order.model_fields.keys() & given.keys()}
    order = Order(**options | fields, settings=settings)
    order.check()
    order.table = None if table is None else keep(table)
    db = servers.connect("redis", "collector")
    if not (settings.simulated or ledger.collections(db)):
        note(_TERMS)
    result = collect(db, TASK, order.model_dump(), background=given["background"])
    if result.get("finished") is False:
        note("Stopped at the cap. The same command with a higher --max-spend goes on from here.")
    if given["as_json"]:
        print_json(result)
    else:
        _report(result)


def percent(value: float | None) -> float | None:
    if value is not None and not 0 < value <= 100:
        raise Problem("--coverage is a percent of all posts; give a number above 0, up to 100.")
    return value


def dollars(amount: float) -> str:
    """Never less than it is."""
    return f"${math.ceil(round(100 * amount, 6)) / 100:,.2f}"


def print_windows(windows: Sequence[Mapping[str, Any]]) -> None:
    columns = ("since", "until", "planned", "coverage", "sample", "asked", "found", "expired")
    print_table(
        [f"{name} %" if name in ("planned", "coverage") else name for name in columns],
        ([window[name] for name in columns] for window in windows),
    )


def _report(result: dict[str, Any]) -> None:
    if "found" not in result:
        return print(f"Job {result['job']} is {result['state']}.")
    words = {
        "missing": "not there",
        "streamed": "streamed",
        "failed": "that X failed on",
        "rejected": "unreadable",
        "purged": "deleted here as X no longer shows them",
    }
    others = "".join(f", {result[key]:,} {text}" for key, text in words.items() if result[key])
    print(f"{result['found']:,} found in {result['requests']:,} calls{others}.")
    print(f"{dollars(result['spent'])} of {dollars(result['max_spend'])} spent.")
    if result.get("stream"):
        note(f"Not followed to the end: {result['stream']}.")
    return print_windows(result["windows"][-12:]) if result.get("windows") else None
