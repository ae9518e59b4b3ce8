from pathlib import Path
from typing import Annotated

import typer

from app.cli.calls import Call
from app.cli.commands import prints, view
from app.cli.common import note, output_option, print_json, print_slice, print_table
from graph.results.anomalies import SignValue, all_accounts
from graph.snapshot.slice import described
from workers.operations.analyze.anomalies import (
    AnomalyRuns,
    get_anomalies,
    list_anomaly_runs,
    start_anomalies,
)
lazy from app.cli.tables import save_rows


@view(start_anomalies)
def _rank(
    call: Call,
    limit: Annotated[int, typer.Option(min=1, max=10**9, help="How many to list.")] = 20,
    out: Annotated[Path | None, output_option("Write all here, as CSV or .json.")] = None,
) -> None:
    call.run()
    ranking = call.also(get_anomalies, limit=limit, **call.values)
    if out:
        save_rows(all_accounts(call.context.db, ranking["run"]), out)
    elif ranking["flagged"] > limit:
        note(f"Listing the first {limit:,} accounts; --limit lists more, and --out writes all.")
    if call.as_json:
        return print_json(ranking)
    print_slice(ranking["slice"])
    if flagged := [account for account in ranking["accounts"] if account["score"]]:
        first = ("rank", "user_id", "screen_name", "score")
        print_table(
            (*first, *ranking["signs"]),
            ([*map(row.get, first), *map(_cell, row["signs"].values())] for row in flagged),
        )
        print()
    print_table(
        ("sign", "measured for", "shown by", "ranks", "why"),
        (
            (name, sign["measured"], sign["shown"], "yes" if sign["ranks"] else "no", sign["why"])
            for name, sign in ranking["signs"].items()
        ),
    )
    note(
        f"{ranking['flagged']:,} of the {ranking['assessed']:,} accounts with enough observations "
        "show a sign that ranks. A sign is a reason to look, not a verdict."
    )


@prints(list_anomaly_runs)
def _list(listed: AnomalyRuns) -> None:
    columns = ("id", "created_at", "assessed", "flagged")
    rows = ([*map(run.get, columns), described(run["parameters"])] for run in listed["runs"])
    print_table((*columns, "slice"), rows)


def _cell(sign: SignValue) -> str:
    value = "-" if sign["value"] is None else f"{sign['value']:.2f}"
    return f"{value} (n={sign['observations']:,})"
