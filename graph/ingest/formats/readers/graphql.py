"""Responses of X's own web app, as scrapers save them."""

from collections.abc import Iterator
from typing import Any

from graph.ingest.formats import x
from graph.ingest.formats.reading import JsonFormat
from graph.ingest.formats.rows import Rows


def matches(record: x.Object) -> bool:
    return any(_is_post(node) or _is_user(node) or "instructions" in node for node in _walk(record))


def read(record: x.Object, rows: Rows) -> None:
    nodes = list(_walk(record))
    posts = [node for node in nodes if _is_post(node)]
    # An advert's details stand beside its post.
    adverts = (node for node in nodes if node.get("promotedMetadata"))
    promoted = {id(node) for advert in adverts for node in _walk(advert)}
    rows.each(
        posts,
        lambda post, rows: x.status(
            as_status(post) | {"promoted": id(post) in promoted or None}, rows
        ),
    )
    # Beside posts, a user is a profile's header; on their own, users are a list.
    rows.each(filter(_is_user, nodes), _user if posts else _listed)


def as_status(result: x.Object | None) -> x.Object:
    """A post in the v1.1 shape; only its id, or nothing, for a stub or tombstone."""
    post = (result or {}).get("tweet") or result or {}
    legacy = post.get("legacy") or {}
    author = _at(post, "core", "user_results", "result") or _at(
        post, "core", "user_result", "result"
    )
    status = legacy | {
        "id_str": post.get("rest_id") or legacy.get("id_str"),
        "user": _as_profile(author) if author else post.get("user"),
        "source": post.get("source") or legacy.get("source"),
        "view_count": _at(post, "views", "count"),
    }
    if long := _at(post, "note_tweet", "note_tweet_results", "result"):
        status["extended_tweet"] = {
            "full_text": long.get("text"),
            "entities": long.get("entity_set"),
        }
    if quoted := _at(post, "quoted_status_result", "result"):
        status["quoted_status"] = as_status(quoted)
    shared = legacy.get("retweeted_status_result", post.get("retweeted_status_result"))
    if shared is not None or legacy.get("retweeted_status_id_str"):
        original = as_status(_at(shared, "result"))
        original["id_str"] = original["id_str"] or legacy.get("retweeted_status_id_str")
        status["retweeted_status"] = original
    return status


def _as_profile(user: x.Object) -> x.Object:
    """A user in the v1.1 shape, from the newer fields and from `legacy`."""
    moved = {
        **(user.get("core") or {}),
        "id_str": user.get("rest_id"),
        "description": _at(user, "profile_bio", "description"),
        "entities": _at(user, "profile_bio", "entities"),
        "location": _at(user, "location", "location"),
        "url": _at(user, "website", "url"),
        "followers_count": _at(user, "relationship_counts", "followers"),
        "friends_count": _at(user, "relationship_counts", "following"),
        "statuses_count": _at(user, "tweet_counts", "tweets"),
        "favourites_count": _at(user, "action_counts", "favorites_count"),
        "verified": _at(user, "verification", "verified"),
        "protected": _at(user, "privacy", "protected"),
        "default_profile_image": x.has_default_image(_at(user, "avatar", "image_url")),
    }
    return moved | {k: v for k, v in (user.get("legacy") or {}).items() if v is not None}


def _user(user: x.Object, rows: Rows) -> Any:
    return x.profile(_as_profile(user), rows)


def _listed(user: x.Object, rows: Rows) -> None:
    rows.listed(_user(user, rows))


def _walk(record: x.Object) -> Iterator[x.Object]:
    """Every object but those inside a post, a user, a suggestion or an advert's details."""
    stack: list[Any] = [record]
    while stack:
        node = stack.pop()
        if isinstance(node, list):
            stack += reversed(node)
        elif isinstance(node, dict) and "who-to-" not in str(node.get("entryId")).lower():
            yield node
            if not _is_post(node):
                # A user may come with their timeline.
                keys = [k for k in node if k.startswith("timeline")] if _is_user(node) else node
                stack += (node[key] for key in reversed(keys) if key != "promotedMetadata")


def _is_post(node: x.Object) -> bool:
    return "rest_id" in node and _at(node, "legacy", "full_text") is not None


def _is_user(node: x.Object) -> bool:
    return "rest_id" in node and bool(
        _at(node, "core", "screen_name") or _at(node, "legacy", "screen_name")
    )


def _at(node: Any, *keys: str) -> Any:
    """The value at this path of keys, or None."""
    for key in keys:
        node = node.get(key) if isinstance(node, dict) else None
    return node


FORMATS = [JsonFormat("graphql", matches, read, rank=9)]
