from typing import Annotated

import typer

from app.cli.common import AsJson, Study, note, print_json, print_table
lazy from app.stack import servers
lazy from graph.snapshot.cache import SnapshotCache
lazy from workers.operations.review import queue


def command(
    limit: Annotated[int, typer.Option(min=1, max=500, help="How many to list.")] = 20,
    study: Study = None,
    as_json: AsJson = False,
) -> None:
    """List the unlabelled accounts whose label would teach the bot model most."""
    db = servers.connect()
    found = queue(db, SnapshotCache(db).catch_up, limit)
    if as_json:
        print_json(found)
    elif found["accounts"]:
        print_table(list(found["accounts"][0]), (list(row.values()) for row in found["accounts"]))
        note("Label them on the workbench's review page, or load a table of user_id, label.")
    else:
        note("There is no unlabelled account to review.")
