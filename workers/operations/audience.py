"""List the users most likely to engage with a tweet or a draft."""

from ml.link.results import RankedUsers
from workers.operations._scoring import WEIGHT_OPTION, Draft, Lookup, Ranking
from workers.operations.core import Context, Role, operation


class DraftAudience(Ranking):
    tweet: Draft


@operation("GET /tweets/<path:id>/audience", Role.reader, options=WEIGHT_OPTION)
def audience(context: Context, request: Lookup) -> RankedUsers:
    """List the users most likely to engage with a tweet, of those who have not."""
    return request.ranker(context).audience(request.id)


@operation(
    "POST /audience",
    Role.reader,
    command=None,
    example={"tweet": {"author_id": "1", "text": "Good morning"}, "limit": 5},
)
def draft_audience(context: Context, request: DraftAudience) -> RankedUsers:
    """List the users most likely to engage with a draft."""
    draft, ranker = request.tweet, request.ranker(context)
    return ranker.draft_audience(draft.author_id, draft.text, draft.lang)
