"""Fetch from X who follows these users, and whom they follow."""

from typing import Literal

from pydantic import Field

from workers.operations.collect._x import EXAMPLE, Ids, ListLimit, Spending, fetch
from workers.operations.core import Context, Queued, Role, operation
lazy from workers.collect.x.links import user_id


class Follows(Spending):
    ids: Ids
    only: Literal["followers", "following"] | None = Field(None, description="By default both.")
    limit: ListLimit = None


@operation("POST /collect/follows", Role.admin, example=EXAMPLE)
def collect_follows(context: Context, request: Follows) -> Queued:
    lists = [str(request.only)] if request.only else ["followers", "following"]
    ids = [user_id(text, handles=False) for text in request.ids]
    return fetch(context, request, "follows", lists, ids)
