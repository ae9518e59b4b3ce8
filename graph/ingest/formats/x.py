"""What X's formats share. Archives, GraphQL and some tables are first put into the v1.1 shape."""

import html
import re
from functools import lru_cache
from typing import Any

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
    post_entities = Entities([], [], [])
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
    # Old posts, and answers that leave the lists out, have their entities only in the text.
    post_entities.scan = not (post_entities.tags or post_entities.urls or post_entities.mentions)
    return post_entities


def original(
    rows: Rows,
    id: Any,
    author_id: Any,
    row: Object,
    post_entities: Entities,
    media: list[Any] | None,
) -> None:
    """Add a post that is known only from a retweet's text and entities."""
    row["text"], mentioned, _ = _without_lead(row["text"], post_entities)
    # Undated, so that the text, which may be cut short, yields to any sighting of the whole post.
    row["observed_at"] = None
    rows.post(id, author_id or mentioned, row, post_entities, media or None)


def retweet(rows: Rows, user_id: Any, target: Any, post: Object) -> None:
    """Add the edge of `post`, which retweets the post with the id `target`."""
    if user_id:
        rows.engage(user_id, "retweet", target, **_own_fields(post))
    else:
        rows.ignore("retweets without an author")


def repost(rows: Rows, user_id: Any, text: Any, post_entities: Entities, post: Object) -> None:
    """Add a retweet that shows its original only as text, which starts with `RT @handle:`."""
    text, author_id, handle = _without_lead(text, post_entities)
    if not user_id:
        return rows.ignore("retweets without an author")
    if not (text or handle):
        return rows.ignore("retweets of unavailable posts")
    if handle and not author_id:
        author_id = f"@{handle.lower()}"
        rows.add("users", id=author_id, screen_name=handle)
    rows.add("reposts", user_id=user_id, author_id=author_id, text=text, **_own_fields(post))


def _own_fields(post: Object) -> Object:
    """What a retweet has of its own."""
    return {
        "record": id_of(post),
        "at": post.get("created_at"),
        "client": client(post.get("source")),
    }


def _without_lead(text: Any, post_entities: Entities) -> tuple[Any, Any, str | None]:
    """The text after `RT @handle:`, and that user's id and handle, whose mention is taken out."""
    if not (lead := RETWEET.match(text or "")):
        return text, None, None
    author = lead[1].lower()
    handles = [(handle or author).lower() for _, handle in post_entities.mentions]
    id = post_entities.mentions.pop(handles.index(author))[0] if author in handles else None
    return text[lead.end() :], id, lead[1]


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
    """Add a v1.1 post with those embedded in it, and return the id of the post that it shows.

    That is None for a retweet that does not give its original's id.
    """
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
    has_lists = (post.get("entities"), long.get("entities")) != (None, None)
    is_listed = attached or (has_lists and not post.get("entities_are_partial"))
    media = [item.get("type") for item in attached] if is_listed else None
    row: Object = {"text": text, "lang": post.get("lang")}

    quoted = post.get("quoted_status") or {}
    quoted_id = id_of(quoted) and status(quoted, rows, collected=False)
    quoted_id = quoted_id or id_of(post, "quoted_status_id")
    shared = post.get("retweeted_status")
    if shared and (shared.get("full_text") or shared.get("text")):
        # A retweet of a quote repeats what the original quoted, which may not say so itself.
        status({"quoted_status_id": quoted_id} | shared, rows, collected=False)
    elif shared and id_of(shared):
        original(rows, id_of(shared), id_of(shared.get("user") or {}), row, post_entities, media)
    elif shared is not None or (collected and author_id and RETWEET.match(text or "")):
        return repost(rows, author_id, text, post_entities, post)
    if shared:
        retweet(rows, author_id, id_of(shared), post)
        return id_of(shared)

    if text and post.get("truncated") is True and not long:
        # Undated and ending in its ellipsis, it yields to the whole text.
        rows.add("tweets", id=id, author_id=author_id, text=_CUT.sub("…", row.pop("text")))
    row |= {name: post.get(name) for name in _POST} | {
        "client": client(post.get("source")),
        "collected": collected or None,
        "reply_to_id": id_of(post, "in_reply_to_status_id"),
        "quote_of_id": quoted_id,
        "like_count": post.get("favorite_count"),
        "promoted": post.get("promoted"),
    }
    rows.stub(row["reply_to_id"], id_of(post, "in_reply_to_user_id"))
    rows.post(id, author_id, row, post_entities, media)
    return id
