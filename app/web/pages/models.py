from typing import Any

from app.web.calls import call
from app.web.pages import charts
from app.web.pages.site import Values, page
from ml import tasks
from ml.core.results import Card
from workers.operations.evaluate import EVALUATIONS
from workers.operations.jobs import list_jobs
from workers.operations.models import get_model, list_models, previous_models
from workers.operations.train import SCORINGS, TRAININGS

REPORTS = 5


@page("/models", "models.html")
def models() -> Values:
    cards, previous, sections = call(list_models)["models"], call(previous_models), []
    for task in tasks.every():
        rows = [{**c, "headline": _headline(c)} for c in cards if c["task"] == task.name]
        comparisons = call(list_jobs, limit=REPORTS, task=f"evaluate-{task.name}")["jobs"]
        sections.append(
            {
                "task": task,
                "cards": rows,
                "previous": previous.get(task.name),
                "charts": _over_time(rows),
                "comparisons": comparisons,
                "train": TRAININGS[task.name],
                "evaluate": EVALUATIONS[task.name],
                "scores_accounts": task.name in SCORINGS,
            }
        )
    return {"sections": sections}


@page("/models/<id>", "model.html")
def model(id: str) -> Values:
    return {"card": call(get_model, id=id)}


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
