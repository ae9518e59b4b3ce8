"""Forecasts: on a tweet's spread chart, under a draft, and as the list of rising posts."""

from typing import Any

from flask import request

from app.web.calls import body, call, validated
from app.web.pages import browse, charts
from app.web.pages.site import answer, page, site
from app.web.pages.slices import slice_in_address
from graph.core.errors import NotReady
from ml.core.wording import PLURALS
from ml.forecast.results import Course
from ml.tasks import engagement, popularity
from workers.operations.audience import DraftAudience
from workers.operations.forecast import forecasts, tweet_forecast
from workers.operations.models import active_models
from workers.operations.rising import rising

RISING = 20


@site.app_template_global()
def plurals() -> dict[str, str]:
    return PLURALS


@site.app_template_global()
def can_forecast() -> bool:
    return popularity.TASK.name in call(active_models)


@page("/rising", "rising.html")
def rising_posts() -> dict[str, Any]:
    return {}


@page("/parts/rising", "parts/rising.html")
def rising_list() -> dict[str, Any]:
    asked = {"at": request.args.get("at") or None, **slice_in_address()}
    reply, best = browse.best_of(rising, "forecasts", RISING, **asked)
    cards = browse.cards_of("Tweet", (post["tweet_id"] for post in best.rows))
    return {"reply": reply, "best": best, "cards": cards}


@page("/parts/forecast", "parts/forecast.html")
def spread_with_forecast() -> dict[str, Any]:
    """Until the horizon, the fan's chart has the whole spread and takes its place."""
    try:
        course = answer(tweet_forecast)
    except NotReady as problem:
        return {**browse.spread(), "problem": str(problem)}
    replaced = {} if course["is_past"] else {"chart": None}
    return {**browse.spread(), **replaced, "reply": course, "fan": _fan(course)}


@page("/parts/draft-forecast", "parts/draft.html", "POST")
def draft_with_forecast() -> dict[str, Any]:
    posts = [{"tweet": validated(DraftAudience, body()).tweet}]
    audience = browse.draft() if engagement.TASK.name in call(active_models) else {}
    return {**audience, "reply": call(forecasts, posts=posts, explain=True)}


def _fan(course: Course) -> charts.Chart:
    """For each action, what happened as a line, and the forecast dashed within its interval."""
    traces = []
    for action in (action for action in PLURALS if action in course["fan"]):
        name, colour = action.title(), charts.COLOURS[action]
        line = {"x": course["times"], "mode": "lines", "legendgroup": action, "showlegend": False}
        edge = line | {"line": {"width": 0, "color": colour}, "hoverinfo": "skip"}
        filled = {"fill": "tonexty", "fillcolor": f"{colour}30"}
        dashed = {"line": {"color": colour, "dash": "dash"}, "showlegend": True}
        traces += [
            edge | {"y": course["fan"][f"{action}_low"], "name": f"{name} low"},
            edge | filled | {"y": course["fan"][f"{action}_high"], "name": f"{name} high"},
            line | dashed | {"y": course["fan"][action], "name": f"{name} forecast"},
        ]
        if counted := course["counted"].get(action):
            traces.append(line | {"y": counted, "name": name, "line": {"color": colour}})
    return charts.figure(traces, yaxis={"rangemode": "tozero"})
