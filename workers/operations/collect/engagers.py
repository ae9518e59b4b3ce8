"""Fetch from X who liked and who retweeted these posts."""

from typing import Literal

from pydantic import Field

from workers.operations.collect._x import EXAMPLE, Ids, ListLimit, Spending, fetch
from workers.operations.core import Context, Queued, Role, operation
lazy from workers.collect.x.links import post_id


class Engagers(Spending):
    ids: Ids
    only: Literal["likes", "retweets"] | None = Field(None, description="By default both.")
    limit: ListLimit = None


@operation("POST /collect/engagers", Role.admin, example=EXAMPLE)
def collect_engagers(context: Context, request: Engagers) -> Queued:
    lists = [str(request.only)] if request.only else ["likes", "retweets"]
    return fetch(context, request, "engagers", lists, [*map(post_id, request.ids)])
