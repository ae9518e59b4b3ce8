"""A model's card and a comparison of models, for the terminal."""

from typing import Any

from app.cli.common import print_table
from app.report import tables


def print_card(card: dict[str, Any]) -> None:
    data, metrics = card["data"], card["metrics"]
    state = "active" if card["active"] else "not active"
    print(f"Model {card['id']} ({state}), trained in {card['seconds']} s.")
    print(f"Fitted on {data['rows']['fitted']:,} rows from {data['since']} until {data['until']}.")
    if card["request"]["model"] is None:
        figures = (f"{name} {headline(found)}" for name, found in metrics["validation"].items())
        print(f"Chosen on validation data: {', '.join(figures)}.")

    part = "test" if metrics["test"] else "validation"
    if not metrics["test"]:
        print("There is nothing later to test on, so these figures come from validation data.")
    against = "impressions" if card["calibrated"] else "rows of engagements and live tweets"
    print(f"\n{part.title()}: {data['rows'][part]:,} {against} from {data[f'{part}_from']} on\n")
    results = metrics[part]
    names = [name for name in results[card["name"]].get("overall", ()) if name != "pr_auc"]
    # With one action, the overall figures are that action's.
    actions = [name for name in results[card["name"]] if name != "overall"]
    print_table(
        ["action", "model", *(tables.NAMES.get(name, name) for name in names)],
        (
            [action, model, *(f"{found[action][name]:.3f}" for name in names)]
            for action in (["overall", *actions] if len(actions) > 1 else actions)
            for model, found in reversed(results.items())
        ),
    )
    lacked = [f"The graph lacks inputs of this model: {', '.join(card['lacked'])}."]
    _print_notes(card, *(lacked if card["lacked"] else ()))


def print_comparison(found: dict[str, Any]) -> None:
    print(tables.heading(found))
    for table in (tables.overall(found), tables.by_action(found), tables.paper(found)):
        if table.rows and len(table.columns) > 2:
            print()
            print_table(*table)
    _print_notes(found, f"Validation data alone would choose {found['best']}.")


def _print_notes(found: dict[str, Any], *more: str) -> None:
    skipped = (f"{name} was not tried: {reason}." for name, reason in found["skipped"].items())
    if lines := [*more, *skipped, *found["notes"]]:
        print("", *lines, sep="\n")


def headline(metrics: dict[str, Any] | None) -> str:
    """The figure that models are chosen by, with its name."""
    overall = (metrics or {}).get("overall", {})
    return next((f"{tables.NAMES[n]} {overall[n]:.3f}" for n in ("rce", "mrr") if n in overall), "")
