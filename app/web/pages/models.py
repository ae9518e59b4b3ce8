from typing import Any

from app.web.pages import charts
from app.web.pages.forms import fields
from app.web.pages.site import page
from app.web.rest import models as api
from app.web.state import state
from graph.state import jobs
from ml import tasks
from ml.core.registry import Registry
from ml.core.results import Card
from ml.node.task import NodeTask

REPORTS = 5


@page("/models", "models.html")
def models() -> dict[str, Any]:
    registry, sections = Registry(state().store), []
    cards = registry.cards()
    for task in tasks.every():
        rows = [
            {**card, "headline": _headline(card)} for card in cards if card["task"] == task.name
        ]
        sections.append(
            {
                "task": task,
                "cards": rows,
                "previous": registry.previous(task.name),
                "charts": _over_time(rows),
                "scores_accounts": isinstance(task, NodeTask),
                "comparisons": jobs.latest(state().db, REPORTS, f"evaluate-{task.name}"),
                "train": fields(task.train_request, task=f"train-{task.name}"),
                "evaluate": fields(task.evaluate_request, task=f"evaluate-{task.name}"),
            }
        )
    return {"sections": sections}


@page("/models/<id>", "model.html")
def model(id: str) -> dict[str, Any]:
    return {"card": api.get_model(id)}


def _headline(card: Card) -> dict[str, Any]:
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
