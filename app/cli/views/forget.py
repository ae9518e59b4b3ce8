from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import typer

from app.cli.calls import Call
from app.cli.commands import view
from app.cli.common import confirm, file_option, note, print_json
from graph.core.errors import Problem
from workers.operations.forget import forget
lazy from graph.forgetting import Ids
lazy from graph.ingest.formats.removals import checked, listed

_IDS = "ids, or X's compliance results."


@view(forget)
def _forget(
    call: Call,
    user_file: Annotated[Path | None, file_option(f"A list of user {_IDS}", "--users")] = None,
    tweet_file: Annotated[Path | None, file_option(f"A list of tweet {_IDS}", "--tweets")] = None,
    trust_ids: Annotated[
        bool, typer.Option("--trust-ids", help="Take long ids even if they end in zeros.")
    ] = False,
    yes: Annotated[
        bool, typer.Option("--yes", "-y", help="Remove what a file lists without asking.")
    ] = False,
) -> None:
    request = call.request()
    if not (request.users or request.tweets or user_file or tweet_file or request.deleted):
        raise Problem("Say what to forget, with --user, --tweet, --users, --tweets or --deleted.")
    named = Ids(checked(request.users, "users"), checked(request.tweets, "posts"))
    users, hidden_users = listed(user_file, "users", trust_ids) if user_file else ([], [])
    tweets, hidden_tweets = listed(tweet_file, "posts", trust_ids) if tweet_file else ([], [])
    request.users, request.tweets = named.users + users, named.tweets + tweets
    hidden = Ids(hidden_users, hidden_tweets)
    from_files = len({*checked(users, "users"), *hidden.users} - set(named.users))
    from_files += len({*checked(tweets, "posts"), *hidden.tweets} - set(named.tweets))
    if from_files and not (yes or request.dry_run):
        counts = call.run(request.model_copy(update={"dry_run": True}), hidden=hidden)
        confirm(
            f"With the {from_files:,} ids that are listed, this would remove {_in_words(counts)} "
            "and all their edges, which cannot be undone"
        )
    result = call.run(request, hidden=hidden)
    if result.get("remains"):
        note(result["remains"])
    if result.get("running"):
        note(
            f"Job {result['running'][0]} was running meanwhile and may yet store what it had read; "
            "run `flockgraph forget --deleted` once it has ended."
        )
    if call.as_json:
        return print_json(result)
    counts = _in_words(result)
    if request.dry_run:
        print(f"Dry run: would forget {counts}.")
    else:
        print(
            f"Forgot {counts}, with {result['edges']:,} edges; "
            f"cleared {result['files']:,} files and {result['records']:,} records."
        )
    if result["unknown"]:
        print(f"{result['unknown']:,} of the ids name no user or tweet in the graph.")


def _in_words(counts: Mapping[str, Any]) -> str:
    copies = f" ({counts['copies']:,} are copies in retweets)" if counts["copies"] else ""
    return f"{counts['users']:,} users and {counts['tweets']:,} tweets{copies}"
