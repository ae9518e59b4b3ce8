from collections.abc import Mapping
from typing import Any

from flask import request

from app.output.report import tables
from app.web.calls import call
from app.web.pages import charts
from app.web.pages.site import Values, page
from ml import tasks
from ml.node.task import NodeTask
from workers.operations.classify import classify, explain_class
from workers.operations.evaluate import EVALUATIONS, evaluate_labels
from workers.operations.jobs import list_jobs
from workers.operations.labels import list_tasks
from workers.operations.models import get_model, list_models, previous_models
from workers.operations.train import SCORINGS, TRAININGS, train_labels

REPORTS = 5


@page("/models", "models.html")
def models() -> Values:
    cards, previous, sections = call(list_models)["models"], call(previous_models), []
    labelled = (task["name"] for task in call(list_tasks)["tasks"])
    names = [*(task.name for task in tasks.every()), *labelled, *(card["task"] for card in cards)]
    for task in map(tasks.get, dict.fromkeys(names)):
        rows = [_in_brief(card) for card in cards if card["task"] == task.name]
        comparisons = call(list_jobs, limit=REPORTS, task=f"evaluate-{task.name}")["jobs"]
        sections.append(
            {
                "task": task,
                "cards": rows,
                "previous": previous.get(task.name),
                "charts": _over_time(rows),
                "comparisons": comparisons,
                "train": TRAININGS.get(task.name, train_labels),
                "evaluate": EVALUATIONS.get(task.name, evaluate_labels),
                "named": {} if task.name in TRAININGS else {"name": task.name},
                "scores_accounts": task.name in SCORINGS,
                "classify": isinstance(task, NodeTask) and classify,
            }
        )
    return {"sections": sections}


@page("/models/<id>", "model.html")
def model(id: str) -> Values:
    card = call(get_model, id=id)
    figures = {
        part: [
            {"model": name, "action": action, **metrics}
            for name, by_action in (results or {}).items()
            for action, metrics in (by_action or {}).items()
        ]
        for part, results in card["metrics"].items()
        if part in ("test", "validation")
    }
    confusion = tables.confusion(card["confusion"]) if "confusion" in card else None
    return {"card": card, "confusion": confusion, "figures": figures}


@page("/classes/<task>", "classified.html")
def classified(task: str) -> Values:
    return {**call(explain_class, name=task, id=request.args.get("id", "")), "task": task}


def _in_brief(card: Mapping[str, Any]) -> dict[str, Any]:
    row = {name: card.get(name) for name in ("id", "name", "active", "trained_at", "seconds")}
    return row | {"headline": _headline(card)}


def _headline(card: Mapping[str, Any]) -> dict[str, Any]:
    """The figure's `name`, and its value for each part of the data that has one."""
    parts = {
        part: (card["metrics"].get(part) or {}).get(card["name"], {}).get("overall", {})
        for part in ("validation", "test")
    }
    name = tasks.get(card["task"]).headline(parts["validation"] | parts["test"]) or ""
    return {"name": name} | {part: figures.get(name) for part, figures in parts.items()}


def _over_time(cards: list[dict[str, Any]]) -> dict[str, charts.Chart]:
    """One chart for each figure, as RCE and MRR share no scale."""
    figures = {}
    for name in dict.fromkeys(card["headline"]["name"] for card in cards):
        series = [card for card in reversed(cards) if card["headline"]["name"] == name]
        times, ids = ([card[key] for card in series] for key in ("trained_at", "id"))
        traces = [
            charts.trace(part, times, [card["headline"][part] for card in series]) | {"text": ids}
            for part in ("test", "validation")
        ]
        if name and len(series) > 1:
            figures[name] = charts.figure(traces)
    return figures
