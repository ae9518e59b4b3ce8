"""What X's formats share. Archives, GraphQL and some tables are first put into the v1.1 shape."""

import html
import re
from functools import lru_cache
from typing import Any

from graph.ingest.formats.entities import digest
from graph.ingest.formats.rows import Entities, Rows

Object = dict[str, Any]
RETWEET = re.compile(r"RT @(\w+): ?")
# How the research sets number their classes.
LABELS = {"1": "bot", "0": "human"}
_CUT = re.compile(r"…\s*https?://t\.co/\w+$")
_POST = ("created_at", "retweet_count", "reply_count", "quote_count", "view_count")
_PROFILE = (
    *("screen_name", "name", "description", "location", "created_at"),
    *("followers_count", "statuses_count", "favourites_count", "listed_count"),
    *("verified", "protected", "default_profile", "default_profile_image"),
)


def identifier(value: Any) -> Any:
    """An id, or None for the 0 and -1 that stand for an unknown one."""
    return value if value and value != "0" and str(value)[0] != "-" else None


def id_of(item: Object, key: str = "id") -> Any:
    """An object's id, from `KEY_str` if there is one, since the number may have been rounded."""
    return identifier(item.get(f"{key}_str") or item.get(key))


def first(items: Any) -> Object:
    """The first item of a list, if it is an object; else an empty one."""
    return items[0] if isinstance(items, list) and items and isinstance(items[0], dict) else {}


def unescaped(text: str | None) -> str | None:
    return text and text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")


@lru_cache(maxsize=1024)
def client(source: str | None) -> str | None:
    """The name of the app in a post's `source`, which may be an HTML link."""
    return source and html.unescape(re.sub(r"<[^<>]*>", "", source))


def entities(short: Object | None, long: Object | None) -> Entities:
    """The entities of a post and of its long text, in either version's spelling."""
    post_entities = Entities([], [], [], short is None and long is None)
    for group in (short, long):
        if not group:
            continue
        for tag in group.get("hashtags") or ():
            post_entities.tags.append(tag.get("text") or tag.get("tag"))
        for url in group.get("urls") or ():
            if not url.get("media_key"):
                final = url.get("unwound_url") or (url.get("unwound") or {}).get("url")
                post_entities.urls.append(final or url.get("expanded_url") or url.get("url"))
        for user in group.get("user_mentions") or group.get("mentions") or ():
            post_entities.mentions.append(
                (id_of(user), user.get("screen_name") or user.get("username"))
            )
    return post_entities


def original(
    rows: Rows,
    id: Any,
    author_id: Any,
    row: Object,
    post_entities: Entities,
    media: list[Any] | None,
) -> Any:
    """Add a post that is known only from a retweet's text and entities, and return its id."""
    if prefix := RETWEET.match(row["text"] or ""):
        row["text"], author = prefix.string[prefix.end() :], prefix[1].lower()
        handles = [(handle or author).lower() for _, handle in post_entities.mentions]
        if author in handles:
            mentioned, _ = post_entities.mentions.pop(handles.index(author))
            author_id = author_id or mentioned
        id = id or digest(author_id or f"@{author}", row["text"])
    # Undated, so that the text, which may be cut short, yields to any sighting of the whole post.
    rows.post(id, author_id, row | {"observed_at": None}, post_entities, media or None)
    return id


def retweet(rows: Rows, user_id: Any, target: Any, id: Any, at: Any) -> None:
    if user_id:
        rows.engage(user_id, "retweet", target, record=id, at=at)
    else:
        rows.ignore("retweets without an author")


def profile(user: Object, rows: Rows) -> Any:
    """Add a v1.1 profile and return its id."""
    id = id_of(user)
    if id and (user.get("screen_name") or user.get("followers_count") is not None):
        fields = {name: user.get(name) for name in _PROFILE}
        rows.user(id, url=website(user), following_count=user.get("friends_count"), **fields)
    return id


def website(user: Object) -> Any:
    links = (entities := user.get("entities")) and (entities.get("url") or {}).get("urls")
    return (links and links[0].get("expanded_url")) or user.get("url")


def has_default_image(url: str | None) -> bool | None:
    return "/default_profile_images/" in url if url else None


def status(post: Object, rows: Rows, collected: bool = True) -> Any:
    """Add a v1.1 post with those embedded in it, and return the id of the post that it shows."""
    id, author_id = id_of(post), profile(post.get("user") or {}, rows) or id_of(post, "user_id")
    long = post.get("extended_tweet") or {}
    text = unescaped(long.get("full_text") or post.get("full_text") or post.get("text"))
    post_entities = entities(post.get("entities"), long.get("entities"))
    post_entities.scan |= post.get("entities_are_partial", False)
    attached = (
        (long.get("extended_entities") or post.get("extended_entities") or {}).get("media")
        or (long.get("entities") or post.get("entities") or {}).get("media")
        or ()
    )
    media = [item.get("type") for item in attached] if attached or not post_entities.scan else None
    row: Object = {"text": text, "lang": post.get("lang")}

    quoted = post.get("quoted_status") or {}
    quoted_id = id_of(quoted) and status(quoted, rows, collected=False)
    quoted_id = quoted_id or id_of(post, "quoted_status_id")
    if (shared := post.get("retweeted_status")) is not None:
        if shared.get("full_text") or shared.get("text"):
            # A retweet of a quote repeats what the original quoted, which may not say so itself.
            target = status({"quoted_status_id": quoted_id} | shared, rows, collected=False)
        else:
            target = original(
                rows, id_of(shared), id_of(shared.get("user") or {}), row, post_entities, media
            )
        retweet(rows, author_id, target, id, post.get("created_at"))
        return target

    if text and post.get("truncated") is True and not long:
        # Undated and ending in its ellipsis, it yields to the whole text.
        rows.add("tweets", id=id, author_id=author_id, text=_CUT.sub("…", row.pop("text")))
    row |= {name: post.get(name) for name in _POST} | {
        "client": client(post.get("source")),
        "collected": collected or None,
        "reply_to_id": id_of(post, "in_reply_to_status_id"),
        "quote_of_id": quoted_id,
        "like_count": post.get("favorite_count"),
    }
    rows.stub(row["reply_to_id"], id_of(post, "in_reply_to_user_id"))
    rows.post(id, author_id, row, post_entities, media)
    return id
