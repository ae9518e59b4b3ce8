"""Search, and the pages of a user and a tweet. Each panel loads by itself, after the profile."""

from calendar import day_name
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

from flask import request

from app.web.calls import body, call, run, validated
from app.web.pages import charts
from app.web.pages.listing import Fetch, Listing, Row, lists_of, paged
from app.web.pages.site import Values, answer, page
from app.web.pages.slices import slice_in_address
from graph.snapshot.slice import EmptySlice
from ml.tasks import bots, engagement
from workers.operations import browse, score_bots
from workers.operations.audience import DraftAudience, audience, draft_audience
from workers.operations.core import Operation
from workers.operations.models import active_models
from workers.operations.recommend import recommendations

# The entries on one page of a list in a panel, and of a search.
ROWS, MATCHES = 8, 20
# A model ranks every account or tweet, and the reasons for each cost time.
BEST = 200
NEIGHBOURS = ("engages_with", "engaged_by", "following", "followers")


@page("/search", "search.html")
def search() -> Values:
    text, filters = request.args.get("q", ""), slice_in_address()
    if not (text.strip() or filters):
        return {"has_asked": False}
    with suppress(EmptySlice):
        matches, rows = lists_of(browse.find, MATCHES, q=text, **filters)
        return {
            "has_asked": True,
            "accounts": paged("accounts", rows("users"), MATCHES, matches["total"]["users"]),
            "tweets": paged("tweets", rows("tweets"), MATCHES, matches["total"]["tweets"]),
        }
    return {"has_asked": True, "accounts": paged("accounts", []), "tweets": paged("tweets", [])}


@page("/users/<path:id>", "user.html")
def user(id: str) -> Values:
    return {"user": call(browse.get_user, id=id), **_available_scores()}


@page("/tweets/<path:id>", "tweet.html")
def tweet(id: str) -> Values:
    return {"tweet": call(browse.get_tweet, id=id), **_available_scores()}


@page("/parts/activity", "parts/activity.html")
def activity() -> Values:
    asked = {"id": request.args["id"], **slice_in_address()}
    activity, rows = lists_of(browse.user_activity, ROWS, **asked)
    timeline = activity["timeline"]
    return {
        **activity,
        **{key: paged(key, rows(key), ROWS) for key in ("tweets", "engagements", "hashtags")},
        "hours_of_week": [
            {"weekday": day, "hour": hour, "actions": count}
            for day, counts in zip(day_name, activity["week"], strict=True)
            for hour, count in enumerate(counts)
        ],
        "chart": charts.bars(timeline["at"], timeline["counts"]),
    }


@page("/parts/neighbourhood", "parts/neighbourhood.html")
def neighbourhood() -> Values:
    name = request.args["id"]
    neighbourhood, rows = lists_of(browse.user_neighbourhood, ROWS, id=name)
    users = {card["id"]: card for card in neighbourhood["users"]}
    user_id = name if name in users else call(browse.get_user, id=name)["id"]
    return {
        "lists": {key: paged(key, _as_user_cards(rows(key)), ROWS) for key in NEIGHBOURS},
        "ties": neighbourhood["ties"],
        "network": charts.user_network(users.values(), neighbourhood["ties"], user_id),
    }


@page("/parts/bot-score", "parts/bot_score.html")
def bot_score() -> Values:
    return answer(score_bots.bot_score)


@page("/parts/recommendations", "parts/recommendations.html")
def recommended_tweets() -> Values:
    ranked, best = best_of(recommendations, "tweets", ROWS, id=request.args["id"], explain=True)
    cards = cards_of("Tweet", (row["tweet_id"] for row in best.rows))
    return {"ranked": ranked, "best": best, "cards": cards}


@page("/parts/thread", "parts/thread.html")
def thread() -> Values:
    # The reading order depends on every reply, so no page can be had without the others.
    whole = browse.tweet_thread.local_request({"id": request.args["id"], "limit": 10**9})
    return run(browse.tweet_thread, whole)


@page("/parts/spread", "parts/spread.html")
def spread() -> Values:
    spread, rows = lists_of(browse.tweet_spread, ROWS, id=request.args["id"])
    total = spread["undated"] + sum(map(sum, spread["timeline"]["counts"].values()))
    return {
        **spread,
        "first": paged("engagements", rows("first"), ROWS, total),
        "chart": charts.running_totals(spread["timeline"]),
    }


@page("/parts/audience", "parts/audience.html")
def tweet_audience() -> Values:
    ranked, best = best_of(audience, "users", ROWS, id=request.args["id"], explain=True)
    cards = cards_of("User", (row["user_id"] for row in best.rows))
    return {"ranked": ranked, "best": best, "cards": cards}


@page("/parts/draft", "parts/audience.html", "POST")
def draft() -> Values:
    ranked = run(draft_audience, validated(DraftAudience, body()))
    return {"ranked": ranked, "cards": cards_of("User", (u["user_id"] for u in ranked["users"]))}


def cards_of(label: str, ids: Iterable[str | None]) -> Values:
    return call(browse.get_cards, label=label, ids=list(ids))


def best_of(operation: Operation[Any], key: str, size: int, **values: Any) -> tuple[Any, Listing]:
    """A model's ranking, and a page of the BEST in its list `key`."""
    result, rows = lists_of(operation, size, **values)

    def best(limit: int, offset: int) -> Sequence[Row]:
        return rows(key)(min(limit, BEST - offset), offset) if offset < BEST else []

    return result, paged(f"best_{key}", best, size)


def _as_user_cards(ids: Any) -> Fetch:
    """For a `Fetch` that gives users' ids, one that gives their cards."""
    return lambda limit, offset: list(cards_of("User", ids(limit, offset)).values())


def _available_scores() -> dict[str, bool]:
    tasks = call(active_models)
    return {"has_bot_model": bots.TASK.name in tasks, "can_predict": engagement.TASK.name in tasks}
