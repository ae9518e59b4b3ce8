"""The comparison's tables, for the terminal and the page alike."""

from typing import Any, NamedTuple

NAMES = {
    "mrr": "MRR",
    "rce": "RCE",
    "average_precision": "AP",
    "pr_auc": "PR-AUC",
    "mse": "MSE",
    "f1": "F1",
    "auc": "AUC",
    "accuracy": "accuracy",
    "bot_f1": "bot F1",
    "macro_precision": "macro P",
    "macro_recall": "macro R",
    "macro_f1": "macro F1",
    "calibration_error": "ECE",
}

Found = dict[str, Any]


class Table(NamedTuple):
    columns: list[str]
    rows: list[list[str]]


def lead(found: Found) -> str:
    """The metric that models are ordered by."""
    return "auc" if found["task"] == "bots" else "rce" if found["calibrated"] else "mrr"


def ordered(found: Found) -> dict[str, Any]:
    """The models' results, best on the test first."""

    def figure(item: tuple[str, Any]) -> float:
        return float(item[1]["test"].get("overall", {}).get(lead(found), "-inf"))

    return dict(sorted(found["models"].items(), key=figure, reverse=True))


def heading(found: Found) -> str:
    data = found["data"]
    rows = "impressions" if found["calibrated"] else "rows of engagements and live tweets"
    how = (
        f"from {data['test_from']} on"
        if data["split"] == "time"
        else f"by the {data['split']} split"
    )
    return f"Test: {data['rows']['test']:,} {rows}, held out {how}. Brackets hold 95% intervals."


def period(found: Found) -> str:
    since, until = found["data"]["since"], found["data"]["until"]
    return f"The data runs from {since} until {until}, and the seed is {found['seed']}."


def remarks(found: Found) -> list[str]:
    """The notes of a card or a comparison, after the models that it left out."""
    skipped = (f"{name} was left out: {reason}." for name, reason in found["skipped"].items())
    return [*skipped, *found["notes"]]


def overall(found: Found) -> Table:
    models = ordered(found)
    metrics = list(next(iter(models.values()))["test"].get("overall", ()))
    rows = [
        [
            name,
            *(_with_interval(result, "overall", metric) for metric in metrics),
            f"{result['seconds']:.0f} s" if "seconds" in result else "",
            ", ".join(result.get("lacked", ())),
        ]
        for name, result in models.items()
    ]
    return Table(["model", *(NAMES.get(m, m) for m in metrics), "training", "lacked"], rows)


def by_action(found: Found) -> Table:
    models, metric = ordered(found), lead(found)
    actions = [name for name in found["models"]["prior"]["test"] if name != "overall"]
    rows = [[name, *(_with_interval(r, a, metric) for a in actions)] for name, r in models.items()]
    columns = ["model", *(f"{action} {NAMES[metric]}" for action in actions)]
    return Table(columns, rows if len(actions) > 1 else [])


def by_group(found: Found) -> Table:
    models, metric = ordered(found), lead(found)
    rows = [
        [
            group,
            f"{size:,}",
            *(_number(r["groups"][group].get("overall", {}).get(metric)) for r in models.values()),
        ]
        for group, size in found["data"]["groups"].items()
    ]
    return Table([f"{NAMES[metric]} for", "rows", *models], rows)


def paper(found: Found) -> Table:
    """The figures that only a model's own paper reports."""
    own = {name: r["paper_metrics"] for name, r in ordered(found).items() if r.get("paper_metrics")}
    metrics = list(dict.fromkeys(metric for figures in own.values() for metric in figures))
    rows = [[name, *(_number(figures.get(m)) for m in metrics)] for name, figures in own.items()]
    return Table(["model", *(NAMES.get(m, m) for m in metrics)], rows)


def _with_interval(result: dict[str, Any], action: str, metric: str) -> str:
    if action not in result["test"]:
        return ""
    low, high = map(_number, result["intervals"][action][metric])
    return f"{_number(result['test'][action][metric])} [{low}, {high}]"


def _number(value: float | None) -> str:
    return "" if value is None else f"{value:.3f}"
