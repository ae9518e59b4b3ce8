"""A model's card and a comparison of models, for the terminal."""

from typing import Any

from app.cli.common import print_table, to_the_second
from app.output.report import contents, tables
from ml import tasks
lazy from graph.snapshot.slice import described, filters_in
lazy from ml.core.results import Card, Comparison, Metrics

LIVE_ROWS = 10


def print_card(card: Card) -> None:
    metrics = card["metrics"]
    part = "test" if metrics["test"] else "validation"
    words = tasks.get(card["task"]).card_words(card, part)
    state = "active" if card["active"] else "not active"
    print(f"Model {card['id']} ({state}), trained in {card['seconds']} s.")
    if filters_in(card["request"]):
        print(f"Slice: {described(card['request'])}.")
    print(f"Fitted on {words.fitted}.")
    if card["request"]["model"] is None:
        figures = (f"{name} {headline(card, of)}" for name, of in metrics["validation"].items())
        print(f"Chosen on validation data: {', '.join(figures)}.")
    if not metrics["test"]:
        print(f"{words.untested}, so these figures come from validation data.")
    print(f"\n{part.title()}: {card['data']['rows'][part]:,} {words.rows}\n")
    _print_metrics(metrics[part], card["name"])
    if (lists := tables.whole_lists(card)).rows:
        print()
        print_table(*lists)

    if "confusion" in card:
        print()
        print_table(*tables.confusion(card["confusion"]))
    if live := card.get("live"):
        print("\nSince its training\n")
        rows = [
            [to_the_second(e["at"]), e["outcomes"], headline(card, {"overall": e["metrics"]})]
            for e in live
        ]
        print_table(["measured", "outcomes", "quality"], rows[-LIVE_ROWS:])
    if challenge := card.get("challenge"):
        outcome = "beat" if challenge["won"] else "did not beat"
        print(f"\nIt {outcome} {challenge['against']}. {challenge['why']}")
    lacked = [f"The graph lacks inputs of this model: {', '.join(card['lacked'])}."]
    if lines := [*(lacked if card["lacked"] else ()), *tables.remarks(card)]:
        print("", *lines, sep="\n")


def print_comparison(comparison: Comparison) -> None:
    report = contents(comparison)
    print(report.heading)
    for table in report.tables.values():
        print()
        print_table(*table)
    print("", *report.remarks, sep="\n")


def print_explanation(answer: Any) -> None:
    """The reasons, neighbours and notes of an `Explanation`."""
    for part, columns in (("reasons", ["text"]), ("neighbours", ["user_id", "handle", "relation"])):
        if answer[part]:
            print()
            rows = ([f"{row['effect']:+.2f}", *map(row.get, columns)] for row in answer[part])
            print_table(["log-odds", part[:-1], *columns[1:]], rows)
    print("", *filter(None, (answer["note"], answer["trained_on"], answer["caveat"])), sep="\n")


def headline(card: Card, metrics: Metrics | None) -> str:
    """The figure that sums up metrics of the card's task, with its name."""
    overall = (metrics or {}).get("overall", {})
    name = tasks.get(card["task"]).headline(overall)
    return f"{tables.label(name)} {overall[name]:.3f}" if name else ""


def _print_metrics(models: dict[str, Metrics], chosen: str) -> None:
    names = [name for name in models[chosen].get("overall", ()) if name != "pr_auc"]
    actions = [name for name in models[chosen] if name != "overall"]
    # With one action, the overall figures are that action's.
    targets = actions if len(actions) == 1 else ["overall", *actions]
    rows = [
        [target, model, *(f"{metrics[target][name]:.3f}" for name in names)]
        for target in targets
        for model, metrics in reversed(models.items())
    ]
    first = 0 if actions else 1
    columns = ["action", "model", *map(tables.label, names)]
    print_table(columns[first:], (row[first:] for row in rows))
