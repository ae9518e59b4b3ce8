"""Search, and the pages of a user and a tweet. Each panel loads by itself, after the profile."""

from collections.abc import Iterable

from flask import request

from app.web.calls import body, call, run, validated
from app.web.pages import charts
from app.web.pages.site import Values, answer, from_address, page
from ml.link.results import RankedUsers
from ml.tasks import bots, engagement
from workers.operations import browse, score_bots
from workers.operations.audience import DraftAudience, audience, draft_audience
from workers.operations.models import active_models
from workers.operations.recommend import recommendations

# The entries of each list in a panel.
ROWS = 8


@page("/search", "search.html")
def search() -> Values:
    query = from_address(browse.Words, q="")
    return {"query": query, "matches": run(browse.find, query) if query.q.strip() else None}


@page("/users/<path:id>", "user.html")
def user(id: str) -> Values:
    return {"user": call(browse.get_user, id=id), **_available_scores()}


@page("/parts/account", "parts/account.html")
def account() -> Values:
    return user(request.args["id"])


@page("/tweets/<path:id>", "tweet.html")
def tweet(id: str) -> Values:
    return {"tweet": call(browse.get_tweet, id=id), **_available_scores()}


@page("/parts/activity", "parts/activity.html")
def activity() -> Values:
    activity = answer(browse.user_activity, limit=ROWS)
    timeline = activity["timeline"]
    return {**activity, "chart": charts.bars(timeline["at"], timeline["counts"])}


@page("/parts/neighbourhood", "parts/neighbourhood.html")
def neighbourhood() -> Values:
    neighbourhood = answer(browse.user_neighbourhood, limit=ROWS)
    users, name = {card["id"]: card for card in neighbourhood["users"]}, request.args["id"]
    user_id = name if name in users else call(browse.get_user, id=name)["id"]
    return {
        "neighbourhood": neighbourhood,
        "users": users,
        "network": charts.user_network(users.values(), neighbourhood["ties"], user_id),
    }


@page("/parts/bot-score", "parts/bot_score.html")
def bot_score() -> Values:
    return answer(score_bots.bot_score)


@page("/parts/recommendations", "parts/recommendations.html")
def recommended_tweets() -> Values:
    ranked = answer(recommendations, limit=ROWS, explain=True)
    return {"ranked": ranked, "cards": cards_of("Tweet", (t["tweet_id"] for t in ranked["tweets"]))}


@page("/parts/thread", "parts/thread.html")
def thread() -> Values:
    return answer(browse.tweet_thread, limit=50)


@page("/parts/spread", "parts/spread.html")
def spread() -> Values:
    spread = answer(browse.tweet_spread, limit=ROWS)
    return {**spread, "chart": charts.running_totals(spread["timeline"])}


@page("/parts/audience", "parts/audience.html")
def tweet_audience() -> Values:
    return _with_user_cards(answer(audience, limit=ROWS, explain=True))


@page("/parts/draft", "parts/audience.html", "POST")
def draft() -> Values:
    return _with_user_cards(run(draft_audience, validated(DraftAudience, body())))


def cards_of(label: str, ids: Iterable[str | None]) -> Values:
    return call(browse.get_cards, label=label, ids=list(ids))


def _with_user_cards(ranked: RankedUsers) -> Values:
    return {"ranked": ranked, "cards": cards_of("User", (u["user_id"] for u in ranked["users"]))}


def _available_scores() -> dict[str, bool]:
    tasks = call(active_models)
    return {"has_bot_model": bots.TASK.name in tasks, "can_predict": engagement.TASK.name in tasks}
