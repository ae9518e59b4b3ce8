"""Search, and the pages of a user and a tweet. Each panel loads by itself, after the profile."""

from collections.abc import Iterable
from typing import Any

from flask import request

from app.web.pages import charts
from app.web.pages.site import asked, page
from app.web.rest import browse as api
from app.web.rest import ranking
from app.web.rest.routing import json_body
from app.web.state import state
from graph.query.browse import cards
from graph.query.handles import id_of
from ml.core.registry import Registry

Values = dict[str, Any]


@page("/search", "search.html")
def search() -> Values:
    query = asked(api.Words, q="")
    return {"query": query, "found": api.find(query) if query.q.strip() else None}


@page("/users/<path:id>", "user.html")
def user(id: str) -> Values:
    return {"user": api.get_user(id), "models": Registry(state().store).active_models()}


@page("/tweets/<path:id>", "tweet.html")
def tweet(id: str) -> Values:
    return {"tweet": api.get_tweet(id), "models": Registry(state().store).active_models()}


@page("/parts/activity", "parts/activity.html")
def activity() -> Values:
    found = api.user_activity(request.args["id"], asked(api.Few, limit=8))
    timeline = found["timeline"]
    return found | {"chart": charts.bars(timeline["at"], timeline["counts"])}


@page("/parts/neighbourhood", "parts/neighbourhood.html")
def neighbourhood() -> Values:
    user_id = id_of(state().db, request.args["id"])
    found = api.user_neighbourhood(user_id, asked(api.Few, limit=8))
    return {
        "found": found,
        "users": {card["id"]: card for card in found["users"]},
        "network": charts.user_network(found["users"], found["ties"], user_id),
    }


@page("/parts/recommendations", "parts/recommendations.html")
def recommendations() -> Values:
    found = ranking.recommendations(request.args["id"], _top())
    return {"found": found, "cards": cards_of("Tweet", (t["tweet_id"] for t in found["tweets"]))}


@page("/parts/thread", "parts/thread.html")
def thread() -> Values:
    return api.tweet_thread(request.args["id"], asked(api.Few, limit=50))


@page("/parts/spread", "parts/spread.html")
def spread() -> Values:
    found = api.tweet_spread(request.args["id"], asked(api.Few, limit=8))
    return found | {"chart": charts.running_totals(found["timeline"])}


@page("/parts/audience", "parts/audience.html")
def audience() -> Values:
    return _audience(ranking.audience(request.args["id"], _top()))


@page("/parts/draft", "parts/audience.html", "POST")
def draft() -> Values:
    return _audience(ranking.draft_audience(json_body(ranking.DraftAudience)))


def cards_of(label: str, ids: Iterable[str]) -> dict[str, cards.Card]:
    return cards.by_id(state().snapshot.get(), label, list(ids))


def _top() -> ranking.Lookup:
    return asked(ranking.Lookup, limit=8, explain=True)


def _audience(found: Values) -> Values:
    return {"found": found, "cards": cards_of("User", (u["user_id"] for u in found["users"]))}
