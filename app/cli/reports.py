"""A model's card and a comparison of models, for the terminal."""

from typing import Any

from app.cli.common import print_table
from app.output.report import comparison, tables

LIVE_ROWS = 10


def print_card(card: dict[str, Any]) -> None:
    data, metrics = card["data"], card["metrics"]
    state = "active" if card["active"] else "not active"
    print(f"Model {card['id']} ({state}), trained in {card['seconds']} s.")
    bots = card["task"] == "bots"
    if bots:
        print(f"Fitted on {data['labels']['bot']:,} bots and {data['labels']['human']:,} humans.")
    else:
        print(
            f"Fitted on {data['rows']['fitted']:,} rows from {data['since']} until {data['until']}."
        )
    if card["request"]["model"] is None:
        figures = (f"{name} {headline(found)}" for name, found in metrics["validation"].items())
        print(f"Chosen on validation data: {', '.join(figures)}.")

    part = "test" if metrics["test"] else "validation"
    if not metrics["test"]:
        lack = "The labels have no test split" if bots else "There is nothing later to test on"
        print(f"{lack}, so these figures come from validation data.")
    against = "impressions" if card["calibrated"] else "rows of engagements and live tweets"
    against = "labelled accounts" if bots else f"{against} from {data[f'{part}_from']} on"
    print(f"\n{part.title()}: {data['rows'][part]:,} {against}\n")
    results = metrics[part]
    names = [name for name in results[card["name"]].get("overall", ()) if name != "pr_auc"]
    # With one action, the overall figures are that action's.
    actions = [name for name in results[card["name"]] if name != "overall"]
    shown = ["overall", *actions] if len(actions) != 1 else actions
    rows = [
        [action, model, *(f"{found[action][name]:.3f}" for name in names)]
        for action in shown
        for model, found in reversed(results.items())
    ]
    columns = ["action", "model", *(tables.NAMES.get(name, name) for name in names)]
    print_table(columns[bots:], (row[bots:] for row in rows))
    if live := card.get("live"):
        print("\nSince its training\n")
        rows = [
            [e["at"][:19] + "Z", e["outcomes"], headline({"overall": e["metrics"]})] for e in live
        ]
        print_table(["measured", "outcomes", "quality"], rows[-LIVE_ROWS:])
    if challenge := card.get("challenge"):
        outcome = "beat" if challenge["won"] else "did not beat"
        print(f"\nIt {outcome} {challenge['against']}. {challenge['why']}")
    lacked = [f"The graph lacks inputs of this model: {', '.join(card['lacked'])}."]
    if lines := [*(lacked if card["lacked"] else ()), *tables.remarks(card)]:
        print("", *lines, sep="\n")


def print_comparison(found: dict[str, Any]) -> None:
    shown = comparison(found)
    print(shown.heading)
    for table in shown.tables.values():
        print()
        print_table(*table)
    print("", *shown.remarks, sep="\n")


def headline(metrics: dict[str, Any] | None) -> str:
    """The figure that sums a model up, with its name."""
    overall = (metrics or {}).get("overall", {})
    return next(
        (f"{tables.NAMES[n]} {overall[n]:.3f}" for n in ("auc", "rce", "mrr") if n in overall), ""
    )
