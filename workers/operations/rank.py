"""Order tweets for a reader, best first."""

from typing import Annotated

from pydantic import Field

from ml.link.results import RankedTweets
from workers.operations._scoring import WEIGHT_OPTION, Ranking
from workers.operations.core import Context, Id, RemoteLimit, Role, operation
lazy from graph.snapshot.files import Snapshot


class Feed(Ranking):
    user_id: Id = Field(description="The reader's id or @handle.")
    tweet_ids: Annotated[
        list[Id], Field(fail_fast=True, description="The tweets to order."), RemoteLimit(5000)
    ]
    limit: int | None = Field(None, ge=1, description="How many to list; by default all.")
    at: Id | None = Field(None, description="By default, just after the graph's newest event.")

    def snapshot(self, context: Context) -> Snapshot:
        return context.segmented()


@operation(
    "POST /rank",
    Role.reader,
    options={"user_id": "USER_ID", "tweet_ids": "TWEET_IDS..."} | WEIGHT_OPTION,
    example={"user_id": "1", "tweet_ids": ["1000000001", "1000000002"]},
)
def rank(context: Context, request: Feed) -> RankedTweets:
    return request.ranker(context).feed(request.user_id, request.tweet_ids)
