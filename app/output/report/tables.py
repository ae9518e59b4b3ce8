"""The comparison's tables, for the terminal and the page alike."""

from typing import Any, NamedTuple

lazy from ml import tasks
lazy from ml.core.results import Card, Comparison, Confusion

# The baseline that gives every row the same score.
BASE_RATE = "prior"
NAMES = {
    "mrr": "MRR",
    "rce": "RCE",
    "average_precision": "AP",
    "pr_auc": "PR-AUC",
    "mse": "MSE",
    "msle": "MSLE",
    "f1": "F1",
    "auc": "AUC",
    "accuracy": "accuracy",
    "macro_precision": "macro P",
    "macro_recall": "macro R",
    "macro_f1": "macro F1",
    "calibration_error": "ECE",
}

# Each model's part of a comparison, by its name.
Results = dict[str, dict[str, Any]]


class Table(NamedTuple):
    columns: list[str]
    rows: list[list[str]]


def ranked(comparison: Comparison) -> tuple[str, Results]:
    """The name of the task's headline metric, and the models' results by it, best first."""
    models = comparison["models"]
    overall = {name: result["test"].get("overall", {}) for name, result in models.items()}
    metric = tasks.get(comparison["task"]).headline(overall[BASE_RATE]) or ""
    order = sorted(models, key=lambda name: float(overall[name].get(metric, "-inf")), reverse=True)
    return metric, {name: models[name] for name in order}


def remarks(result: Card | Comparison) -> list[str]:
    """The models that were left out, then the notes."""
    skipped = (f"{name} was left out: {reason}." for name, reason in result["skipped"].items())
    return [*skipped, *result["notes"]]


def overall(models: Results) -> Table:
    """A row for each model: its test metrics, its training time and the inputs that it lacked."""
    metrics = list(next(iter(models.values()))["test"].get("overall", ()))
    rows = [
        [
            name,
            *(_with_uncertainty(result, "overall", metric) for metric in metrics),
            f"{result['seconds']:.0f} s" if "seconds" in result else "",
            ", ".join(result.get("lacked", ())),
        ]
        for name, result in models.items()
    ]
    return Table(["model", *map(label, metrics), "training", "lacked"], rows)


def by_action(models: Results, metric: str) -> Table:
    actions = [name for name in models[BASE_RATE]["test"] if name != "overall"]
    rows = [[n, *(_with_uncertainty(r, a, metric) for a in actions)] for n, r in models.items()]
    columns = ["model", *(f"{action} {label(metric)}" for action in actions)]
    return Table(columns, rows if len(actions) > 1 else [])


def by_group(models: Results, metric: str, sizes: dict[str, int]) -> Table:
    """A metric on groups of the test rows, which have `sizes`."""
    rows = [
        [
            group,
            f"{sizes[group]:,}",
            *(_number(r["groups"][group].get("overall", {}).get(metric)) for r in models.values()),
        ]
        for group in models[BASE_RATE].get("groups", ())
    ]
    return Table([f"{label(metric)} for", "rows", *models], rows)


def left_out(models: Results, sizes: dict[str, int]) -> Table:
    """The recall on each group after a training without it."""
    rows = [
        [name, *(_number(result["left_out"][group]) for group in sizes)]
        for name, result in models.items()
        if result.get("left_out") and name != BASE_RATE
    ]
    return Table(["recall, trained without", *(f"{g} ({n:,})" for g, n in sizes.items())], rows)


def confusion(matrix: Confusion) -> Table:
    """A row for each true class, with what its examples were taken for."""
    rows = []
    for k, (name, counts) in enumerate(zip(matrix["classes"], matrix["counts"], strict=True)):
        totals = sum(counts), sum(row[k] for row in matrix["counts"])
        rates = (_number(counts[k] / total if total else None) for total in totals)
        rows.append([name, *(f"{count:,}" for count in counts), *rates])
    return Table(["true class, taken for", *matrix["classes"], "recall", "precision"], rows)


def paper_metrics(models: Results) -> Table:
    """The figures that only a model's own paper reports."""
    papers = {name: r["paper_metrics"] for name, r in models.items() if r.get("paper_metrics")}
    metrics = list(dict.fromkeys(metric for figures in papers.values() for metric in figures))
    rows = [[name, *(_number(figures.get(m)) for m in metrics)] for name, figures in papers.items()]
    return Table(["model", *map(label, metrics)], rows)


def whole_lists(result: Card | Comparison) -> Table:
    """The test's recommendations and audiences among all candidates, best first."""
    lists, metrics = result.get("lists", {}), ("hits@10", "hits@100", "mrr", "recall")
    rows = [
        [kind, name, *(_number(figures[metric]) for metric in metrics)]
        for kind in ("recommendations", "audience")
        for name, figures in sorted(lists.get(kind, {}).items(), key=lambda row: -row[1]["mrr"])
    ]
    return Table(["whole list", "ranked by", *map(label, metrics[:-1]), "shortlisted"], rows)


def label(metric: str) -> str:
    """A metric's column title. The F1 of one class goes by that class's name."""
    return NAMES.get(metric) or metric.replace("_f1", " F1")


def _with_uncertainty(result: dict[str, Any], target: str, metric: str) -> str:
    """A test figure with its standard deviation over runs, or else with its 95% interval."""
    if target not in result["test"]:
        return ""
    value = _number(result["test"][target][metric])
    if "spread" in result:
        return f"{value} ± {_number(result['spread'][metric])}"
    low, high = map(_number, result["intervals"][target][metric])
    return f"{value} [{low}, {high}]"


def _number(value: float | None) -> str:
    return "" if value is None else f"{value:.3f}"
