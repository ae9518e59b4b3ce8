from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import typer

from app.cli.analyze.coordination import Limit, save_rows
from app.cli.common import AsJson, Study, note, print_json, print_table, require_folder
from app.cli.waiting import run_on_worker
lazy from app.stack import servers
lazy from graph.results import anomalies


def command(
    limit: Limit = 20,
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", dir_okay=False, help="Write all here, as CSV or .json."),
    ] = None,
    study: Study = None,
    as_json: AsJson = False,
) -> None:
    """Rank accounts by signs of automation that need no labels."""
    require_folder(out, "--out")
    db = servers.connect("redis", "worker")
    run_on_worker(db, anomalies.TASK, {})
    found = anomalies.ranking(db, limit)
    if out:
        save_rows(anomalies.all_accounts(db), out)
    elif found["flagged"] > limit:
        note(f"Listing the first {limit:,} accounts; --limit lists more, and --out writes all.")
    if as_json:
        print_json(found)
        return
    if flagged := [account for account in found["accounts"] if account["score"]]:
        first = ("rank", "user_id", "screen_name", "score")
        print_table(
            (*first, *found["signs"]),
            ([*map(row.get, first), *map(_cell, row["signs"].values())] for row in flagged),
        )
        print()
    print_table(
        ("sign", "measured for", "shown by", "ranks", "why"),
        (
            (name, sign["measured"], sign["shown"], "yes" if sign["ranks"] else "no", sign["why"])
            for name, sign in found["signs"].items()
        ),
    )
    note(
        f"{found['flagged']:,} of the {found['assessed']:,} accounts with enough observations "
        "show a sign that ranks. A sign is a reason to look, not a verdict."
    )


def _cell(sign: Mapping[str, Any]) -> str:
    value = "-" if sign["value"] is None else f"{sign['value']:.2f}"
    return f"{value} (n={sign['observations']:,})"
