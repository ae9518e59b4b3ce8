from pathlib import Path
from typing import Annotated

import typer

from app.cli.answers import Model
from app.cli.common import AsJson, Study, note, print_json, print_table, progress, require_folder
from app.cli.waiting import run_on_worker
lazy from app.cli.pairs import write_rows
lazy from app.stack import servers
lazy from graph.snapshot.cache import SnapshotCache
lazy from graph.state.store import Store
lazy from ml.core.registry import Registry
lazy from ml.node.answers import explained
lazy from workers.learning.batch import fetch


def command(
    model: Model = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", dir_okay=False, help="Write here, not to stdout.")
    ] = None,
    user: Annotated[
        str | None,
        typer.Option(metavar="USER", help="Explain this account's score; write nothing."),
    ] = None,
    study: Study = None,
    as_json: AsJson = False,
) -> None:
    """Give every user a bot score, print them as CSV and write them to the graph."""
    require_folder(out, "--out")
    servers.configure()
    store = Store()
    model_id = Registry(store).model_id("bots", model)
    if user is not None:
        return _explain(user, model_id, as_json)
    result = run_on_worker(servers.connect("redis", "worker"), "score-bots", {"model": model_id})
    write_rows(fetch(store, result["batch"]), out, as_json=as_json)
    note(f"Wrote bot_score for {result['scored']:,} accounts with {model_id}.")
    if stubs := result["too_little_known"]:
        note(f"{stubs:,} accounts have no score, as too little is known about them.")
    note(f"{result['trained_on']} {result['caveat']}")


def _explain(user: str, model_id: str, as_json: bool) -> None:
    with progress("") as report:
        snapshot = SnapshotCache(servers.connect()).catch_up(report)
    found = explained(Store(), snapshot, user, model_id)
    if as_json:
        return print_json(found)
    if found["known"]:
        print(f"Bot score {found['bot_score']:.3f}, by {model_id}.")
    for part, columns in (("reasons", ["text"]), ("neighbours", ["user_id", "handle", "relation"])):
        if found[part]:
            print()
            rows = ([f"{row['effect']:+.2f}", *map(row.get, columns)] for row in found[part])
            print_table(["log-odds", part[:-1], *columns[1:]], rows)
    print("", *filter(None, (found["note"], found["trained_on"], found["caveat"])), sep="\n")
