"""List the best tweets for a user, of those that they have not engaged with."""

from typing import cast

from workers.operations._scoring import WEIGHT_OPTION, Lookup, RankedTweets
from workers.operations.core import Context, Role, operation


@operation(
    "GET /users/<path:id>/recommendations", Role.reader, options={"id": "USER_ID"} | WEIGHT_OPTION
)
def recommendations(context: Context, request: Lookup) -> RankedTweets:
    """List the best tweets for a user, of those that they have not engaged with."""
    return cast(RankedTweets, request.ranker(context).recommendations(request.id))
