"""Answers of Bluesky's AppView: posts, feeds, threads, profiles, and lists of them."""

from typing import Any

from graph.ingest.formats.readers import jetstream
from graph.ingest.formats.reading import JsonFormat
from graph.ingest.formats.rows import Rows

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
        add_view(post, rows, collected=not is_repost)
    if is_repost:
        at, user = reason.get("indexedAt"), _profile(reason["by"], rows)
        rows.engage(user, "retweet", post["uri"], at=at, record=reason.get("uri"))
    for context in map((item.get("reply") or {}).get, ("root", "parent")):
        if context and "record" in context:
            add_view(context, rows, collected=False)
    rows.each(filter(None, [item.get("parent"), *(item.get("replies") or ())]), _item)


def add_view(view: Object, rows: Rows, collected: bool) -> None:
    """Add a post with its author, its counts and what it quotes."""
    post = view.get("record") or view["value"]
    row = {
        "created_at": jetstream.first_seen(post, view.get("indexedAt")),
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
        add_view(quoted, rows, collected=False)


def _like(like: Object, uri: str, rows: Rows) -> None:
    at = jetstream.first_seen(like, like.get("indexedAt"))
    rows.engage(_profile(like["actor"], rows), "like", uri, at=at)


def _profile(user: Object, rows: Rows) -> str:
    handle, labels = user.get("handle"), user.get("labels")
    own_labels = (label.get("val") for label in labels or () if label.get("src") == user["did"])
    rows.user(
        user["did"],
        screen_name=None if handle == "handle.invalid" else handle,
        name=user.get("displayName"),
        description=user.get("description"),
        created_at=user.get("createdAt"),
        followers_count=user.get("followersCount"),
        following_count=user.get("followsCount"),
        statuses_count=user.get("postsCount"),
        self_labelled_bot=None if labels is None else "bot" in own_labels,
    )
    return user["did"]


FORMATS = [JsonFormat("bluesky-appview", matches, read)]
