from typing import Annotated, Any

import typer

from app.cli import fitting, networks
from app.cli.common import AsJson, Study, note, print_json, print_table
from app.cli.waiting import run_on_worker
from graph.core.errors import Problem
lazy from app.stack import servers
lazy from workers.operations.network_requests import MAX_RESOLUTION, NetworkAnalysis


def command(
    context: typer.Context,
    network: networks.Kind = None,
    hashtags: networks.Hashtags = None,
    since: networks.Since = None,
    until: networks.Until = None,
    scope: networks.Scope = None,
    min_weight: networks.MinWeight = None,
    run: networks.Run = None,
    resolution: Annotated[float, typer.Option(help="Higher gives smaller communities.")] = 1,
    seed: fitting.Seed = 0,
    study: Study = None,
    as_json: AsJson = False,
) -> None:
    """Find PageRank and communities in a network between users, and write them back."""
    if not 0 < resolution <= MAX_RESOLUTION:
        raise Problem(f"--resolution must be above 0 and at most {MAX_RESOLUTION}; 1 is usual.")
    asked = NetworkAnalysis(**networks.request_fields(context), seed=seed, resolution=resolution)
    db = servers.connect("redis", "worker")
    found = run_on_worker(db, "analyze-network", asked.model_dump())
    networks.note_left_out(found)
    (print_json if as_json else _show)(found)


def _show(found: dict[str, Any]) -> None:
    print(
        f"The {found['network']} network has {found['users']:,} users, {found['edges']:,} edges "
        f"and {found['community_count']:,} communities (modularity {found['modularity']:.3f}).\n"
    )
    print_table(
        ("user", "id", "pagerank", "community"),
        (
            (user["screen_name"], user["user_id"], f"{user['pagerank']:.5f}", user["community"])
            for user in found["top_users"]
        ),
    )
    print()
    print_table(
        ("community", "users", "pagerank", "led by"),
        (
            (
                group["community"],
                f"{group['users']:,}",
                f"{group['pagerank']:.3f}",
                ", ".join(user["screen_name"] or user["user_id"] for user in group["top"]),
            )
            for group in found["communities"]
        ),
    )
    if len(found["top_users"]) < found["users"]:
        note("These are the leaders; `flockgraph export --table users` has every user's values.")
