from pathlib import Path
from typing import Annotated, Any

import typer

from app.cli.common import AsJson, Study, note, print_json
from app.cli.waiting import run_on_worker
from graph.errors import Problem
lazy from app.stack import servers
lazy from graph import forgetting
lazy from graph.formats.removals import checked, listed
lazy from ml.store import Store
lazy from workers import forget


def _file(what: str) -> Any:
    return typer.Option(metavar="FILE", help=f"A list of {what} ids, or X's compliance results.")


def command(
    user: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="A user, or @handle, with their tweets.")
    ] = None,
    tweet: Annotated[list[str] | None, typer.Option(metavar="ID", help="A tweet.")] = None,
    users: Annotated[Path | None, _file("user")] = None,
    tweets: Annotated[Path | None, _file("tweet")] = None,
    deleted: Annotated[
        bool, typer.Option("--deleted", help="Name no ids; clear the traces of earlier deletes.")
    ] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Count what would go, and remove nothing.")
    ] = False,
    trust_ids: Annotated[
        bool, typer.Option("--trust-ids", help="Take long ids even if they end in zeros.")
    ] = False,
    as_json: AsJson = False,
    study: Study = None,
) -> None:
    """Remove users or tweets for good, with all that was derived from them.

    It cannot be undone, and no later load or collection brings them back. Repeat --user and
    --tweet to give several.
    """
    if not (user or tweet or users or tweets or deleted):
        raise Problem("Say what to forget, with --user, --tweet, --users, --tweets or --deleted.")

    names = checked([*(user or ()), *(listed(users, "users", trust_ids) if users else ())], "users")
    posts = [*(tweet or ()), *(listed(tweets, "posts", trust_ids) if tweets else ())]
    posts = checked(posts, "posts")
    db = servers.connect() if dry_run else servers.connect("redis", "worker")
    people = forgetting.user_ids(db, names)
    if dry_run:
        result = forget.reach(db, people, posts)
    else:
        result = run_on_worker(db, forget.TASK, forget.prepare(Store(), people, posts))
    if result.get("running"):
        note(
            f"Job {result['running'][0]} was running meanwhile and may yet store what it had read; "
            "run `flockgraph forget --deleted` once it has ended."
        )
    if as_json:
        return print_json(result)
    counts = f"{result['users']:,} users and {result['tweets']:,} tweets"
    if dry_run:
        print(f"Dry run: would forget {counts}.")
    else:
        print(
            f"Forgot {counts}, with {result['edges']:,} edges; "
            f"cleared {result['files']:,} files and {result['records']:,} records."
        )
    if result["unknown"]:
        print(f"{result['unknown']:,} of the ids name no user or tweet in the graph.")
