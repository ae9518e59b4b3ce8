"""Answers of Bluesky's AppView: posts, feeds, threads, profiles, and lists of them."""

from contextlib import suppress
from typing import Any

from graph.core.errors import Problem
from graph.ingest.formats.readers import jetstream
from graph.ingest.formats.reading import JsonFormat
from graph.ingest.formats.rows import Rows
from graph.ingest.formats.times import parse_time

Object = dict[str, Any]
_LISTS = ("posts", "feed", "profiles", "actors", "followers", "follows", "repostedBy", "likes")


def matches(record: Object) -> bool:
    if "text" in record:  # A script has flattened it, so it is a row of posts.
        return False
    lists = (record.get(key) for key in _LISTS)
    item = next((items[0] for items in lists if isinstance(items, list) and items), record)
    for key in ("thread", "post", "author", "actor"):
        item = item.get(key, item) if isinstance(item, dict) else item
    return isinstance(item, dict) and {"did", "handle"} <= item.keys()


def read(record: Object, rows: Rows) -> None:
    key = next((key for key in _LISTS if isinstance(record.get(key), list)), None)
    if key in ("posts", "feed"):
        rows.each(record[key], _item)
    elif key == "likes":
        rows.each(record[key], lambda like, rows: _like(like, record["uri"], rows))
    elif key:
        subject = _profile(record["subject"], rows) if "subject" in record else record.get("uri")
        meaning = {"followers": "followers_of", "follows": "following_of"}.get(key, "retweeters_of")
        stated = {meaning: subject} if subject else {}
        rows.each(record[key], lambda user, rows: rows.listed(_profile(user, rows), **stated))
    elif "did" in record:
        rows.listed(_profile(record, rows))
    else:
        _item(record.get("thread", record), rows)


def _item(item: Object, rows: Rows) -> None:
    """Add a post, an entry of a feed, or a place in a thread with all around it."""
    reason = item.get("reason") or {}
    is_repost = "by" in reason
    if "author" in (post := item.get("post", item)) and "record" in post:
        _post(post, rows, collected=not is_repost)
    if is_repost:
        at, user = reason.get("indexedAt"), _profile(reason["by"], rows)
        rows.engage(user, "retweet", post["uri"], at=at, record=reason.get("uri"))
    for context in map((item.get("reply") or {}).get, ("root", "parent")):
        if context and "record" in context:
            _post(context, rows, collected=False)
    rows.each(filter(None, [item.get("parent"), *(item.get("replies") or ())]), _item)


def _post(view: Object, rows: Rows, collected: bool) -> None:
    post = view.get("record") or view["value"]
    row = {
        "created_at": _created_at(post, view),
        "collected": collected or None,
        "like_count": view.get("likeCount"),
        "retweet_count": view.get("repostCount"),
        "reply_count": view.get("replyCount"),
        "quote_count": view.get("quoteCount"),
    }
    jetstream.add_post(view["uri"], _profile(view["author"], rows), post, row, rows, scan=True)
    quoted = (view.get("embed") or {}).get("record") or {}
    quoted = quoted.get("record") or quoted
    if "author" in quoted and "text" in (quoted.get("value") or {}):
        _post(quoted, rows, collected=False)


def _created_at(post: Object, view: Object) -> Any:
    """The time that the client claims, unless the AppView saw the post before that."""
    times = [str(at) for at in (post.get("createdAt"), view.get("indexedAt")) if at]
    with suppress(Problem):
        return min(times, key=parse_time, default=None)
    return times[-1]


def _like(like: Object, uri: str, rows: Rows) -> None:
    rows.engage(_profile(like["actor"], rows), "like", uri, at=like.get("indexedAt"))


def _profile(user: Object, rows: Rows) -> str:
    handle = user.get("handle")
    rows.user(
        user["did"],
        screen_name=None if handle == "handle.invalid" else handle,
        name=user.get("displayName"),
        description=user.get("description"),
        created_at=user.get("createdAt"),
        followers_count=user.get("followersCount"),
        following_count=user.get("followsCount"),
        statuses_count=user.get("postsCount"),
    )
    return user["did"]


FORMATS = [JsonFormat("bluesky-appview", matches, read)]
