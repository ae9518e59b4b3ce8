"""Fetch from X the posts that match a search."""

from pydantic import Field

from graph.core.errors import Problem
from workers.operations.collect._x import Posts, fetch_posts
from workers.operations.core import Context, Queued, Role, operation
lazy from workers.collect.x.estimates import Estimate


class Search(Posts):
    query: str = Field(min_length=1, max_length=4096, description="A search in X's syntax.")
    archive: bool = Field(False, description="Search all of X, not only the last seven days.")


@operation(
    "POST /collect/search",
    Role.admin,
    options={"query": "QUERY"},
    example={"query": "#science lang:en", "max_spend": 0.05, "count": True},
)
def collect_search(context: Context, request: Search) -> Estimate | Queued:
    """Fetch from X the posts that match a search. Repeating the request resumes it."""
    if request.archive and not request.since:
        raise Problem("--archive needs --since; X would otherwise search only 30 days.")
    endpoint = "archive" if request.archive else "search"
    # A search is a single list, which has no owner.
    return fetch_posts(context, request, ["search"], command="search", endpoints=[endpoint])
