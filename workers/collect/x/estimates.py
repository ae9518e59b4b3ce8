"""How many posts a search or some timelines have, and what they may cost, before any is fetched."""

from typing import Any, TypedDict

import httpx2

from graph.core.clock import now
from graph.core.db import Database
from graph.core.errors import Problem, Unavailable
from graph.core.schema import DAY
from graph.state.x import ledger
from workers.collect.x import client
from workers.collect.x.order import Order
from workers.collect.x.settings import micros

# X gives only the newest posts of a timeline.
TIMELINE_POSTS = 3200
# For each search, the call that counts its posts and that call's price in dollars.
_COUNTS = {"search": ("/2/tweets/counts/recent", 0.005), "archive": ("/2/tweets/counts/all", 0.01)}


class Estimate(TypedDict):
    """The most `posts` that there are to fetch, and the most dollars that they can cost."""

    posts: int
    most_cost: float


def estimate(db: Database, order: Order) -> Estimate:
    each = _count(db, order) if order.query else TIMELINE_POSTS
    posts = order.rows * min(each, order.limit or each)
    return {"posts": posts, "most_cost": posts * order.item_cost / 1e6}


def in_words(found: Estimate) -> str:
    return f"There are up to {found['posts']:,} posts, for at most ${found['most_cost']:,.2f}."


def _count(db: Database, order: Order) -> int:
    """Ask X for the number of a search's posts, and book each call under the order's cap."""
    if order.endpoints == ["search"] and (order.since or now()) < now() - 7 * DAY:
        raise Problem("X searches only the last seven days; add --archive for older posts.")
    path, price = _COUNTS[order.endpoints[0]]
    # Like the archive, counts take only an app's token.
    headers = client.bearer(order.credentials().require("archive")[0])
    parameters, cap, total = order.filters | {"granularity": "day"}, micros(order.max_spend), 0
    with client.connect(order.settings) as http:
        while ledger.pay(db, order.collection, order.description, cap, micros(price)):
            meta = _meta(http, path, parameters, headers)
            total += meta.get("total_tweet_count", meta.get("total_post_count", 0))
            if not meta.get("next_token"):
                return total
            parameters["next_token"] = meta["next_token"]
    raise Problem("Counting these posts would pass the cap; raise --max-spend.")


def _meta(
    http: httpx2.Client, path: str, parameters: dict[str, str], headers: dict[str, str]
) -> dict[str, Any]:
    try:
        response = http.get(path, params=parameters, headers=headers)
        client.require_credit(response)
        body = response.json()
        if response.is_success:
            return body["meta"]
        reason = (body.get("errors") or [{}])[0].get("message") or body.get("title")
    except (httpx2.HTTPError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise Unavailable("X did not answer with a count; try again later.") from error
    raise Problem(f"X refused to count this search with the error {response.status_code}: {reason}")
