import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import typer

from app.cli.common import AsJson, Study, note, print_json
from app.cli.waiting import run_on_worker
from graph.core.errors import Problem
lazy from app.stack import servers
lazy from graph import forgetting
lazy from graph.ingest.formats.removals import checked, listed
lazy from graph.state.store import Store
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
    yes: Annotated[
        bool, typer.Option("--yes", "-y", help="Remove what a file lists without asking.")
    ] = False,
    as_json: AsJson = False,
    study: Study = None,
) -> None:
    """Remove users or tweets for good, with all that was derived from them.

    It cannot be undone, and no later load or collection brings them back, except those that X's
    compliance results show to be only hidden. Repeat --user and --tweet to give several.
    """
    if not (user or tweet or users or tweets or deleted):
        raise Problem("Say what to forget, with --user, --tweet, --users, --tweets or --deleted.")

    named = forgetting.Ids(checked(user or [], "users"), checked(tweet or [], "posts"))
    listed_users, hidden_users = listed(users, "users", trust_ids) if users else ([], [])
    listed_posts, hidden_posts = listed(tweets, "posts", trust_ids) if tweets else ([], [])
    names = checked(named.users + listed_users, "users")
    posts = checked(named.tweets + listed_posts, "posts")
    db = servers.connect() if dry_run else servers.connect("redis", "worker")
    barred = forgetting.Ids(forgetting.user_ids(db, names), posts)
    hidden = forgetting.Ids(hidden_users, hidden_posts)
    result: dict[str, Any]
    if dry_run:
        result = dict(forgetting.reach(db, barred, hidden).counts)
    else:
        from_files = len({*names, *hidden_users} - set(named.users))
        from_files += len({*posts, *hidden_posts} - set(named.tweets))
        if from_files and not yes:
            _confirm(from_files, forgetting.reach(db, barred, hidden).counts)
        result = run_on_worker(db, forget.TASK, forget.prepare(Store(), barred, hidden))
    if result.get("remains"):
        note(result["remains"])
    if result.get("running"):
        note(
            f"Job {result['running'][0]} was running meanwhile and may yet store what it had read; "
            "run `flockgraph forget --deleted` once it has ended."
        )
    if as_json:
        return print_json(result)
    counts = _in_words(result)
    if dry_run:
        print(f"Dry run: would forget {counts}.")
    else:
        print(
            f"Forgot {counts}, with {result['edges']:,} edges; "
            f"cleared {result['files']:,} files and {result['records']:,} records."
        )
    if result["unknown"]:
        print(f"{result['unknown']:,} of the ids name no user or tweet in the graph.")


def _confirm(from_files: int, counts: forgetting.ForgetCounts) -> None:
    question = (
        f"With the {from_files:,} ids that are listed, this would remove {_in_words(counts)} "
        "and all their edges, which cannot be undone"
    )
    if not sys.stdin.isatty():
        raise Problem(f"{question}; add --yes to go on.")
    if not typer.confirm(f"{question}. Go on?", err=True):
        raise Problem("Nothing was changed.")


def _in_words(counts: Mapping[str, Any]) -> str:
    copies = f" ({counts['copies']:,} are copies in retweets)" if counts["copies"] else ""
    return f"{counts['users']:,} users and {counts['tweets']:,} tweets{copies}"
