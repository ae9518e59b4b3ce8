"""Events of Bluesky's Jetstream, in either version's envelope."""

import re
import zlib
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any

from graph.core.clock import to_millis
from graph.core.errors import Problem
from graph.ingest.formats.reading import JsonFormat
from graph.ingest.formats.rows import BrokenRecord, Entities, Rows
from graph.ingest.formats.times import parse_time

Object = dict[str, Any]
POST = re.compile(r"at://([^/]+)/app\.bsky\.feed\.post/[^/]+")
_ACTIONS = {"app.bsky.feed.like": "like", "app.bsky.feed.repost": "retweet"}
_RECORDS = {"app.bsky.feed.post": "post", "app.bsky.graph.follow": "follow", **_ACTIONS}
COLLECTIONS = (*_RECORDS, "app.bsky.actor.profile")
# Every language that a post names, separated by spaces. The graph keeps the first.
LANGUAGES = "_languages"
# Milliseconds after a `sync` in which an account's records count as sent again.
SYNC_SPAN = 60_000
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def matches(record: Object) -> bool:
    if isinstance(payload := record.get("payload"), dict):
        return "did" in payload or "jetstream" in str(payload.get("$type"))
    return ("did" in record and "kind" in record) or record.get("$type") == "error"


def read(record: Object, rows: Rows) -> None:
    event = record.get("payload") or record
    # A record's own `createdAt` is whatever its client claims, so times are the stream's.
    rows.set_crawl_time(_time(event))
    commit = event.get("commit") or event
    if "collection" in commit:
        add_commit(event["did"], commit, rows, is_old=_follows_sync(event["did"], rows))
    elif "sync" in event:
        rows.reading.syncs[_checksum(event["did"])] = _observed(rows)
        rows.ignore("other events")
    elif (handle := (event.get("identity") or {}).get("handle")) and handle != "handle.invalid":
        rows.user(event["did"], screen_name=handle)
    elif (event.get("account") or {}).get("status") == "deleted":
        # An account's deletion is often reverted.
        rows.add("deletes", kind="user", id=event["did"], reversible=True, at=rows.observed_at)
    else:
        rows.ignore("other events")


def read_live(record: Object, rows: Rows, syncs: dict[int, int]) -> None:
    """As `read`, and also whether an account that still exists is in use.

    `syncs` carries the recent syncs from one batch of events to the next.
    """
    rows.reading.syncs = syncs
    event = record.get("payload") or record
    if (account := event.get("account")) and account.get("status") != "deleted":
        rows.set_crawl_time(_time(event))
        status = "active" if account["active"] else account.get("status") or "inactive"
        rows.user(event["did"], account_status=status)
    else:
        read(record, rows)


def _time(event: Object) -> Any:
    micros = event.get("time_us")
    if type(micros) is int and 10**15 <= micros < 10**16:
        # A column of ISO times is parsed at once, and one of numbers value by value.
        return (_EPOCH + timedelta(microseconds=micros)).isoformat()
    return micros or event.get("time")


def _follows_sync(did: str, rows: Rows) -> bool:
    syncs = rows.reading.syncs
    synced_at = syncs.get(_checksum(did)) if syncs else None
    return synced_at is not None and 0 <= _observed(rows) - synced_at <= SYNC_SPAN


def _checksum(did: str) -> int:
    """Stands for an account where `forget` would not find its id."""
    return zlib.crc32(did.encode())


def _observed(rows: Rows) -> int:
    try:
        return to_millis(parse_time(str(rows.observed_at)))
    except Problem as problem:
        raise BrokenRecord(str(problem)) from None


def first_seen(record: Object, seen_at: Any) -> Any:
    """A record's time as Bluesky has it: what its client claims, unless it was seen before."""
    times = [str(at) for at in (record.get("createdAt"), seen_at) if at]
    with suppress(Problem):
        return min(times, key=parse_time, default=None)
    return times[-1]


def add_commit(did: str, commit: Object, rows: Rows, *, is_old: bool) -> None:
    """Add a change to an account's records. One that `is_old` was made before it was observed."""
    collection, operation = commit["collection"], commit["operation"]
    uri = f"at://{did}/{collection}/{commit['rkey']}"
    at = first_seen(commit.get("record") or {}, rows.observed_at) if is_old else rows.observed_at
    if collection == "app.bsky.actor.profile" and operation != "delete":
        profile = commit["record"]
        labels = (profile.get("labels") or {}).get("values") or ()
        rows.user(
            did,
            name=profile.get("displayName"),
            description=profile.get("description") or "",
            url=profile.get("website"),
            default_profile_image=not profile.get("avatar"),
            self_labelled_bot=any(label.get("val") == "bot" for label in labels),
        )
    elif collection not in _RECORDS:
        rows.ignore("other events")
    elif operation == "delete":
        rows.add("deletes", kind="record", id=uri, user_id=did, was=_RECORDS[collection])
    elif collection == "app.bsky.feed.post":
        is_new = operation == "create"
        if not is_new:  # Undated, so that the time of an edit yields to that of the creation.
            rows.add("tweets", id=uri, author_id=did, created_at=rows.observed_at)
        row = {"created_at": at if is_new else None, "collected": True}
        add_post(uri, did, commit["record"], row, rows)
    elif collection == "app.bsky.graph.follow":
        rows.follow(did, commit["record"]["subject"], at=at, record=uri)
    elif target := _target(commit["record"]["subject"], rows):
        rows.engage(did, _ACTIONS[collection], target, at=at, record=uri)
    else:
        rows.ignore("likes of feeds and lists")


def add_post(uri: str, did: str, post: Object, row: Object, rows: Rows, scan: bool = False) -> None:
    """Add a post's record with the columns in `row`. With `scan`, text stands in for no facets."""
    embed = post.get("embed") or {}
    quoted, media = embed.get("record") or {}, embed.get("media") or embed
    features = [f for facet in post.get("facets") or () for f in facet.get("features") or ()]
    row |= {
        "text": post.get("text"),
        "lang": (post.get("langs") or [None])[0],
        LANGUAGES: " ".join(map(str, post.get("langs") or ())),
        "reply_to_id": _target((post.get("reply") or {}).get("parent"), rows),
        "quote_of_id": _target(quoted.get("record") or quoted, rows),
    }
    tags = (*(feature.get("tag") for feature in features), *(post.get("tags") or ()))
    entities = Entities(
        tags=[tag.lstrip("#") for tag in tags if tag],
        urls=[*(f.get("uri") for f in features), (media.get("external") or {}).get("uri")],
        mentions=[(feature.get("did"), None) for feature in features],
        scan=scan and not features,
    )
    # Over four images come as the `items` of a gallery.
    kinds: list[str | None] = ["photo" for _ in media.get("images") or media.get("items") or ()]
    rows.post(uri, did, row, entities, [*kinds, "video"] if media.get("video") else kinds)


def _target(reference: Object | None, rows: Rows) -> str | None:
    """The post that `reference` names, if it names a post. Its address holds its author."""
    if not (post := POST.fullmatch((reference or {}).get("uri") or "")):
        return None
    rows.stub(post[0], post[1] if post[1].startswith("did:") else None)
    return post[0]


FORMATS = [JsonFormat("jetstream", matches, read)]
