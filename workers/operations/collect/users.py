"""Fetch profiles from X by id or handle."""

from workers.operations.collect._x import EXAMPLE, Ids, Purge, Spending, fetch
from workers.operations.core import Context, Queued, Role, operation
lazy from workers.collect.x.links import user_id


class Users(Spending):
    ids: Ids
    purge: Purge = True


@operation("POST /collect/users", Role.admin, example=EXAMPLE)
def collect_users(context: Context, request: Users) -> Queued:
    """Fetch profiles from X by id or handle. Repeating the request resumes it."""
    ids = [user_id(text, handles=True) for text in request.ids]
    return fetch(context, request, "users", ["users", "handles"], ids)
