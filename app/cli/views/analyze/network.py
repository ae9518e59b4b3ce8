from operator import itemgetter
from typing import Any

from app.cli.calls import Call
from app.cli.commands import prints, view
from app.cli.common import note, one_line, print_json, print_records, to_the_second
from graph.results.communities import Community, Member
from graph.snapshot.slice import described
from workers.operations.analyze import network
lazy from workers.operations.browse import get_cards

_LEFT_OUT = {
    "unknown_author": "with an unknown author",
    "undated": "without a time",
    "to_self": "from a user to themselves",
    "too_common": "through a hashtag or link that most users have",
    "at_hubs": "beyond the sample that is taken of a much-used hashtag or link",
}

prints(network.list_members)(lambda page: _print_members(page["members"]))
prints(network.remove_network_run)(lambda run: print(f"Removed run {run['id']}."))
prints(network.name_community)(
    lambda one: print(f"Community {one['community']} is now {one['name'] or 'without a name'}.")
)


@view(network.analyze_network)
def _analyze(call: Call) -> None:
    result = call.run()
    note_left_out(result)
    if result["lost_names"]:
        note(f"No new community fits the earlier names {', '.join(result['lost_names'])}.")
    page = call.also(network.list_communities, id=result["run"], limit=network.LISTED)
    if call.as_json:
        return print_json(result | {"communities": page["communities"]})
    _print_run(call.also(network.get_network_run, id=result["run"]), page)
    print()
    _print_members(result["top_users"])


@view(network.list_communities)
def _show(call: Call) -> None:
    page, run = call.run(), call.also(network.get_network_run, id=call.request().id)
    if call.as_json:
        return print_json({**run, **page})
    _print_run(run, page)


@prints(network.list_network_runs)
def _runs(listed: network.NetworkRuns) -> None:
    print_records(
        ("run", "created", "network", "users", "communities", "slice", "resolution", "seed"),
        listed["runs"],
        run=itemgetter("id"),
        created=lambda run: to_the_second(run["created_at"]),
        communities=itemgetter("community_count"),
        slice=lambda run: described(run["parameters"]),
    )


@view(network.get_community)
def _community(call: Call) -> None:
    one = call.run()
    if call.as_json:
        return print_json(one)
    facts = {
        "name": one["name"],
        "activity": f"{one['users']:,} users, {one['posts']:,} posts, {one['retweets']:,} retweets",
        "likely bots": _bots(one),
        **{name: ", ".join(one[name]) for name in ("terms", "hashtags", "domains")},
        "led by": _leaders(one),
        "tied to": ", ".join(
            f"{t['name'] or t['community']} ({t['weight']:,})" for t in one["ties"]
        ),
    }
    title = str(one["community"])
    print_records(("community", title), ({"community": n, title: v} for n, v in facts.items() if v))
    print()
    cards = call.also(get_cards, label="Tweet", ids=one["tweet_ids"]).values()
    print_records(("id", "typical post"), cards, typical_post=lambda card: one_line(card["text"]))


def note_left_out(facts: dict[str, Any]) -> None:
    counts = facts.get("left_out", {})
    if parts := [f"{count:,} {_LEFT_OUT[reason]}" for reason, count in counts.items() if count]:
        note(f"Ties left out: {', '.join(parts)}.")


def _print_run(run: network.NetworkRun, page: network.Communities) -> None:
    print(
        f"The {run['network']} network has {run['users']:,} users, {run['edges']:,} edges and "
        f"{run['community_count']:,} communities (modularity {run['modularity']:.3f}).\n"
        f"Run {run['id']}, on {described(run['parameters'])}.\n"
    )
    print_records(
        ("community", "users", "pagerank", "bots", "led by", "terms"),
        page["communities"],
        community=lambda one: f"{one['community']} {one['name'] or ''}",
        users=lambda one: f"{one['users']:,}",
        pagerank=lambda one: f"{one['pagerank']:.3f}",
        bots=_bots,
        led_by=_leaders,
        terms=lambda one: ", ".join(one["terms"][:6]),
    )
    if page["truncated"]:
        offset = page["communities"][-1]["community"] + 1
        note(f"`flockgraph analyze network show {run['id']} --offset {offset}` lists more.")


def _print_members(members: list[Member]) -> None:
    print_records(
        ("user", "id", "pagerank", "community", "betweenness", "core"),
        members,
        user=itemgetter("screen_name"),
        id=itemgetter("user_id"),
        pagerank=lambda user: f"{user['pagerank']:.5f}",
        betweenness=lambda user: f"{user['betweenness']:.4f}",
    )


def _leaders(community: Community) -> str:
    return ", ".join(user["screen_name"] or user["user_id"] for user in community["top"])


def _bots(community: Community) -> str:
    return f"{community['bots']:,} of {community['assessed']:,}" if community["assessed"] else ""
