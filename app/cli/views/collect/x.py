import getpass
import math
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from app.cli.calls import Call
from app.cli.commands import prints, view
from app.cli.common import file_option, note, print_json, print_result, print_table
from app.cli.views.collect.following import Background, collect
from graph.core.errors import Problem
from workers.operations.collect.engagers import collect_engagers
from workers.operations.collect.follows import collect_follows
from workers.operations.collect.hydrate import collect_hydrate
from workers.operations.collect.plan import collect_plan
from workers.operations.collect.search import collect_search
from workers.operations.collect.snowflake import collect_snowflake
from workers.operations.collect.timeline import collect_timeline
from workers.operations.collect.tokens import add_x_token, list_x_tokens, remove_x_token
from workers.operations.collect.users import collect_users
lazy from graph.ingest.formats.id_lists import read_ids
lazy from workers.collect.x.estimates import in_words
lazy from workers.collect.x.shares import read_shares

SharesFile = Annotated[Path | None, file_option("A fixed table of the triplets' shares.")]
_POST_COLUMNS = ("tweet_id", "post_id", "status_id", "id_str", "id", "tweetid", "ids", "url")
_USER_COLUMNS = (
    *("user_id", "id_str", "id", "author_id", "userid", "ids"),
    *("screen_name", "username", "handle"),
)
_MAX_TOKEN_BYTES = 16_384

prints(remove_x_token)(lambda result: print(f"Removed the token {result['removed']}."))


@view(collect_hydrate, collect_engagers, collect_users, collect_follows, collect_timeline)
def _fetch(
    call: Call,
    ids: Annotated[
        list[str],
        typer.Argument(metavar="IDS...", help="Ids, links, or files of them; - is stdin."),
    ],
    trust_ids: Annotated[
        bool, typer.Option("--trust-ids", help="Take ids that look rounded.")
    ] = False,
    background: Background = False,
) -> None:
    of_users = call.operation in (collect_users, collect_follows, collect_timeline)
    columns = _USER_COLUMNS if of_users else _POST_COLUMNS
    call.values["ids"] = [text for item in ids for text in expanded(item, columns, trust_ids)]
    _collect_or_count(call, background)


@view(collect_search)
def _collect_or_count(call: Call, background: Background = False) -> None:
    if call.values.get("count"):
        found = call.run(call.request())
        return print_result(found, in_words(found), call.as_json)
    return _report(collect(call, background), call.as_json)


@view(collect_snowflake)
def _guess(call: Call, shares: SharesFile = None, background: Background = False) -> None:
    _report(collect(call, background, shares=shares and read_shares(shares)), call.as_json)


@view(collect_plan)
def _plan(call: Call, shares: SharesFile = None) -> None:
    plan = call.run(call.request(), shares=shares and read_shares(shares))
    if call.as_json:
        return print_json(plan)
    print(
        f"{plan['coverage']:g}% of all posts takes {plan['tokens']:,} tokens: {plan['triplets']:g} "
        f"triplets, at {plan['requests_per_second']:,g} calls a second.\n"
        f"That is about {plan['tweets_per_day']:,} posts and {dollars(plan['cost_per_day'])} a "
        f"day, or up to {dollars(plan['most_cost_per_day'])} with their authors' profiles."
    )


@view(add_x_token)
def _add_token(call: Call) -> None:
    # A token is never an argument, where other users and the shell's history would see it.
    if sys.stdin.isatty():
        secret = getpass.getpass("Token (not shown): ")
    else:
        secret = sys.stdin.buffer.read(_MAX_TOKEN_BYTES).decode("utf-8-sig", errors="replace")
    token = call.run(secret=secret.strip())
    stored = f"Stored the {token['kind']} token {token['id']}, for {token['api_url']}."
    print_result(token, stored, call.as_json)


@prints(list_x_tokens)
def _tokens(tokens: list[dict[str, Any]]) -> None:
    rows = []
    for token in tokens:
        kind = "donated" if token["donated"] else token["kind"]
        state = f"retired: {token['retired']}" if token["retired"] else "in use"
        rows.append((token["id"], kind, token["api_url"], token["added_at"][:10], state))
    print_table(("id", "kind", "for", "added", "state"), rows)


def expanded(item: str, columns: tuple[str, ...], trust_ids: bool) -> list[str]:
    """The ids in the file that an argument names, or else the argument."""
    if not (item == "-" or (len(item) < 4096 and Path(item).exists())):
        return [item]
    first, *rest = ids = read_ids(item, columns, trust_ids)
    # It would pass for a handle.
    if rest and first.isidentifier() and all(map(str.isdecimal, rest)):
        raise Problem(
            f"{item} starts with {first!r}; remove that heading, or name it {columns[0]}."
        )
    return ids


def dollars(amount: float) -> str:
    """An amount like $1,234.57, rounded up to the cent."""
    return f"${math.ceil(round(100 * amount, 6)) / 100:,.2f}"


def print_windows(windows: Sequence[Mapping[str, Any]]) -> None:
    columns = ("since", "until", "planned", "coverage", "sample", "asked", "found", "expired")
    print_table(
        [f"{name} %" if name in ("planned", "coverage") else name for name in columns],
        ([window[name] for name in columns] for window in windows),
    )


def _report(result: dict[str, Any], as_json: bool) -> None:
    if result.get("finished") is False:
        note("Stopped at the cap. The same command with a higher --max-spend goes on from here.")
    if as_json:
        return print_json(result)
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
    if result.get("cut_short"):
        note(f"X listed only some likers of {result['cut_short']:,} posts; see `likers_cut_short`.")
    if result.get("stream"):
        note(f"Not followed to the end: {result['stream']}.")
    return print_windows(result["windows"][-12:]) if result.get("windows") else None
