"""Fetch posts from X by id."""

from workers.operations.collect._x import EXAMPLE, Ids, Profiles, Purge, Spending, fetch
from workers.operations.core import Context, Queued, Role, operation
lazy from workers.collect.x.links import post_id


class Hydrate(Spending):
    ids: Ids
    profiles: Profiles = True
    purge: Purge = True


@operation("POST /collect/hydrate", Role.admin, example=EXAMPLE)
def collect_hydrate(context: Context, request: Hydrate) -> Queued:
    """Fetch posts from X by id. Repeating the request resumes it."""
    return fetch(context, request, "hydrate", ["tweets"], [*map(post_id, request.ids)])
