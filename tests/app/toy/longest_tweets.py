"""List the longest tweets."""

from typing import TypedDict

from pydantic import Field

from workers.operations.core import Context, Request, Role, operation


class HowMany(Request):
    top: int = Field(3, ge=1, description="How many tweets to list.")


class Longest(TypedDict):
    tweet_ids: list[str]


@operation("GET /longest-tweets", Role.reader)
def longest_tweets(context: Context, request: HowMany) -> Longest:
    """List the longest tweets."""
    snapshot = context.snapshot()
    lengths = snapshot.tables.nodes["Tweet"]["text"].str.len_chars().fill_null(0)
    rows = lengths.arg_sort(descending=True).head(request.top)
    return {"tweet_ids": snapshot.tweet_ids.gather(rows).to_list()}
