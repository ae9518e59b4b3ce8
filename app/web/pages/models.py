from typing import Any

from app.web.pages import charts
from app.web.pages.forms import fields
from app.web.pages.site import page
from app.web.rest import models as api
from app.web.state import state
from graph.state import jobs
from ml.core.catalogue import Catalogue
from ml.core.registry import Card, Registry
from ml.link.models import MODELS
from ml.node.models import MODELS as BOT_MODELS
from workers.learning.requests import TRAININGS, EvaluateBotsRequest, EvaluateRequest, FitRequest

TASKS: dict[str, tuple[Catalogue, type[FitRequest]]] = {
    "engagement": (MODELS, EvaluateRequest),
    "bots": (BOT_MODELS, EvaluateBotsRequest),
}
REPORTS = 5
# The first of these that a model has sums it up.
HEADLINES = ("auc", "rce", "mrr")


@page("/models", "models.html")
def models() -> dict[str, Any]:
    cards = [card | {"headline": _headline(card)} for card in api.list_models()["models"]]
    tasks = {}
    for task, (kinds, evaluation) in TASKS.items():
        own = [card for card in cards if card["task"] == task]
        tasks[task] = {
            "cards": own,
            "previous": Registry(state().store).previous(task),
            "charts": _over_time(own),
            "comparisons": jobs.latest(state().db, REPORTS, f"evaluate-{task}"),
            "train": fields(TRAININGS[task], model=kinds.names()),
            "evaluate": fields(evaluation, models=kinds.names()),
        }
    return {"tasks": tasks}


@page("/models/<id>", "model.html")
def model(id: str) -> dict[str, Any]:
    return {"card": api.get_model(id)}


def _headline(card: Card) -> dict[str, Any]:
    """The figure's `name`, and its value for each part of the data that has one."""
    parts = {
        part: (card["metrics"].get(part) or {}).get(card["name"], {}).get("overall", {})
        for part in ("validation", "test")
    }
    name = next((name for name in HEADLINES if any(name in p for p in parts.values())), "")
    return {"name": name} | {part: figures.get(name) for part, figures in parts.items()}


def _over_time(cards: list[Card]) -> dict[str, charts.Chart]:
    """One chart for each figure, as RCE and MRR share no scale."""
    found = {}
    for name in dict.fromkeys(card["headline"]["name"] for card in cards):
        own = [card for card in reversed(cards) if card["headline"]["name"] == name]
        times, ids = ([card[key] for card in own] for key in ("trained_at", "id"))
        traces = [
            charts.trace(part, times, [card["headline"][part] for card in own]) | {"text": ids}
            for part in ("test", "validation")
        ]
        if name and len(own) > 1:
            found[name] = charts.figure(traces)
    return found
