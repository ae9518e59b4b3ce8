"""X's objects and errors, in both of its vocabularies."""

from flask import abort, make_response, request

PROBLEMS = "https://api.x.com/2/problems/"
_SHARED = "attachments conversation_id created_at entities lang public_metrics source withheld"
_USER = "created_at description entities location profile_image_url protected public_metrics url"
ALLOWED = {
    "tweet": {
        "tweet.fields": f"{_SHARED} author_id in_reply_to_user_id note_tweet referenced_tweets",
        "expansions": "author_id referenced_tweets.id",
        "user.fields": f"{_USER} verified withheld",
    },
    "post": {
        "post.fields": f"{_SHARED} note_post",
        "expansions": "author_id referenced_posts",
        "user.fields": f"{_USER} verified withheld",
    },
}
_PLAIN = (
    "ids",
    "usernames",
    "query",
    "start_time",
    "end_time",
    "max_results",
    "pagination_token",
    "backfill_minutes",
)
_ALWAYS = {"id", "text", "name", "username", "edit_history_tweet_ids", "edit_history_post_ids"}
_RENAMED = {
    "referenced_tweets": "referenced_posts",
    "edit_history_tweet_ids": "edit_history_post_ids",
    "tweets": "posts",
    "retweet_count": "repost_count",
    "tweet_count": "post_count",
}


def refuse(status, kind, **more):
    body = {"title": kind, "detail": f"Simulated {kind}.", "type": PROBLEMS + kind} | more
    abort(make_response(body, status))


def item_error(kind, resource, id):
    return {
        "type": PROBLEMS + kind,
        "title": kind,
        "detail": f"Simulated {kind}: [{id}].",
        "resource_type": resource,
        "resource_id": id,
        "value": id,
    }


class Asked:
    """The fields and expansions of the request at hand. An unknown one is a 400."""

    def __init__(self, vocabulary):
        self.vocabulary = vocabulary
        lists = {k: set(v.split(",")) for k, v in request.args.items() if k not in _PLAIN}
        if any(v - set(ALLOWED[vocabulary].get(k, "").split()) for k, v in lists.items()):
            refuse(400, "invalid-request")
        self.expansions = {name.removesuffix(".id") for name in lists.get("expansions", ())}
        self.of_posts = lists.get(f"{vocabulary}.fields", set()) | self.expansions
        self.of_users = lists.get("user.fields", set())

    def post(self, post):
        return {k: v for k, v in self.worded(post).items() if k in self.of_posts | _ALWAYS}

    def user(self, user):
        return {k: v for k, v in self.worded(user).items() if k in self.of_users | _ALWAYS}

    def worded(self, value):
        if self.vocabulary == "tweet" or not isinstance(value, dict):
            return value
        return {_RENAMED.get(key, key): self.worded(inner) for key, inner in value.items()}
