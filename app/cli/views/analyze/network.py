from typing import Any

from app.cli.calls import Call
from app.cli.commands import view
from app.cli.common import note, print_json, print_records, print_table
from workers.operations.analyze.network import analyze_network

_LEFT_OUT = {
    "unknown_author": "with an unknown author",
    "undated": "without a time",
    "to_self": "from a user to themselves",
    "too_common": "through a hashtag or link that most users have",
    "at_hubs": "beyond the sample that is taken of a much-used hashtag or link",
}


@view(analyze_network)
def _analyze(call: Call) -> None:
    network = call.run()
    note_left_out(network)
    if call.as_json:
        return print_json(network)
    print(
        f"The {network['network']} network has {network['users']:,} users, "
        f"{network['edges']:,} edges and {network['community_count']:,} communities "
        f"(modularity {network['modularity']:.3f}).\n"
    )
    print_table(
        ("user", "id", "pagerank", "community"),
        (
            (user["screen_name"], user["user_id"], f"{user['pagerank']:.5f}", user["community"])
            for user in network["top_users"]
        ),
    )
    print()
    print_records(
        ("community", "users", "pagerank", "led by"),
        network["communities"],
        users=lambda group: f"{group['users']:,}",
        pagerank=lambda group: f"{group['pagerank']:.3f}",
        led_by=lambda group: ", ".join(u["screen_name"] or u["user_id"] for u in group["top"]),
    )
    if len(network["top_users"]) < network["users"]:
        note("These are the leaders; `flockgraph export --table users` has every user's values.")


def note_left_out(facts: dict[str, Any]) -> None:
    counts = facts.get("left_out", {})
    if parts := [f"{count:,} {_LEFT_OUT[reason]}" for reason, count in counts.items() if count]:
        note(f"Ties left out: {', '.join(parts)}.")
