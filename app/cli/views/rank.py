"""How `rank`, `recommend` and `audience` print their lists."""

lazy import numpy as np

from app.cli.calls import Call
from app.cli.commands import view
from app.cli.common import leading_reasons, note, one_line, print_json, print_table
from graph.ingest.batch import ACTIONS
from ml.link.pairs import pick
from ml.link.results import RANKS_ONLY
from workers.operations.rank import rank
lazy from ml.link.lookup import find


@view(rank)
def print_ranked(call: Call) -> None:
    ranked = call.run()
    if call.as_json:
        return print_json(ranked)
    snapshot, of_users = call.context.segmented(), "users" in ranked
    rows, key = (ranked["users"], "user_id") if of_users else (ranked["tweets"], "tweet_id")
    label, shown = ("User", "handle") if of_users else ("Tweet", "text")
    names, numbers = np.full(len(rows), None), find(snapshot, label, [row[key] for row in rows])
    for segment, places, found in snapshot.segments(label, numbers):
        names[places] = pick(segment.tables.nodes[label][shown], found)
    explain = call.values.get("explain")
    scored = ["score", *(action for action in ACTIONS if rows and rows[0][action] is not None)]
    print_table(
        [key, *scored, shown, *(["why"] if explain else [])],
        (
            [
                row[key],
                *("" if "note" in row else f"{row[column]:.4f}" for column in scored),
                row.get("note") or one_line(name),
                *(["\n".join(leading_reasons(row))] if explain else []),
            ]
            for row, name in zip(rows, names, strict=True)
        ),
    )
    if any(row["cold_start"] for row in rows):
        note("A user or tweet here is not in the graph, so its scores are a cold start.")
    if not ranked["calibrated"]:
        note(RANKS_ONLY)
