"""List the best tweets for a user, of those that they have not engaged with."""

from ml.link.results import RankedTweets
from workers.operations._scoring import WEIGHT_OPTION, Lookup
from workers.operations.core import Context, Role, operation


@operation(
    "GET /users/<path:id>/recommendations", Role.reader, options={"id": "USER_ID"} | WEIGHT_OPTION
)
def recommendations(context: Context, request: Lookup) -> RankedTweets:
    return request.ranker(context).recommendations(request.id)
