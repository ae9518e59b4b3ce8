"""The calls that are made to X, their fields and their worst cost."""

from dataclasses import dataclass

from workers.collect.x.settings import XSettings, micros

IDS_PER_CALL = 100
RATE_WINDOW_SECONDS = 900

_POST = "attachments,conversation_id,created_at,entities,lang,public_metrics,withheld"
# In the newer vocabulary these are expansions, and what they bring along is billed.
_LINKS = "author_id,in_reply_to_user_id,referenced_tweets"
_USER = {
    "user.fields": "created_at,description,entities,location,profile_image_url,protected,"
    "public_metrics,url,verified,withheld"
}
STREAM_FIELDS = {"tweet.fields": f"{_POST},{_LINKS},note_tweet"}


@dataclass(frozen=True)
class Endpoint:
    """A lookup takes up to `size` ids in `parameter`; a list has any owner's id in `path`.

    A list's page has at least `least` items. Two calls must be `pause` seconds apart.
    """

    path: str
    size: int
    parameter: str | None = None
    needs_user: bool = False
    needs_app: bool = False
    gives_posts: bool = False
    least: int = 1
    pause: float = 0


ENDPOINTS = {
    "tweets": Endpoint("/2/tweets", IDS_PER_CALL, "ids", gives_posts=True),
    "users": Endpoint("/2/users", IDS_PER_CALL, "ids"),
    "handles": Endpoint("/2/users/by", IDS_PER_CALL, "usernames"),
    "followers": Endpoint("/2/users/{}/followers", 1000),
    "following": Endpoint("/2/users/{}/following", 1000),
    "likes": Endpoint("/2/tweets/{}/liking_users", 100, needs_user=True),
    "retweets": Endpoint("/2/tweets/{}/retweeted_by", 100),
    "timeline": Endpoint("/2/users/{}/tweets", 100, gives_posts=True, least=5),
    "search": Endpoint("/2/tweets/search/recent", 100, gives_posts=True, least=10),
    "archive": Endpoint(
        "/2/tweets/search/all", 500, needs_app=True, gives_posts=True, least=10, pause=1.1
    ),
}


def fields(endpoint: str, settings: XSettings, profiles: bool) -> dict[str, str]:
    """The query parameters that choose an endpoint's fields. `profiles` adds posts' authors."""
    if not ENDPOINTS[endpoint].gives_posts:
        return _USER
    if settings.vocabulary == "post":
        return {
            "post.fields": f"{_POST},note_post",
            "expansions": "author_id,referenced_posts",
        } | _USER
    return STREAM_FIELDS | ({"expansions": "author_id"} | _USER if profiles else {})


def worst_cost(endpoint: str, settings: XSettings, profiles: bool) -> int:
    """The most microdollars that one item can cost, with all that may be included with it."""
    post, user = micros(settings.post_price), micros(settings.user_price)
    if not ENDPOINTS[endpoint].gives_posts:
        return user
    if settings.vocabulary == "post":
        return 3 * post + user  # A reply may also quote.
    return post + user * profiles
