"""Fetch from X the newest posts of these users."""

from workers.operations.collect._x import EXAMPLE, Ids, Posts, fetch_posts
from workers.operations.core import Context, Queued, Role, operation
lazy from workers.collect.x.estimates import Estimate
lazy from workers.collect.x.links import user_id


class Timelines(Posts):
    ids: Ids


@operation("POST /collect/timeline", Role.admin, example=EXAMPLE)
def collect_timeline(context: Context, request: Timelines) -> Estimate | Queued:
    ids = [user_id(text, handles=False) for text in request.ids]
    return fetch_posts(context, request, ids, command="timeline", endpoints=["timeline"])
