"""CSV from the R package rtweet: a v1.1 post a row, with the posts that it embeds."""

import re
from itertools import zip_longest
from typing import Any

from graph.ingest.formats import x
from graph.ingest.formats.reading import TableFormat
from graph.ingest.formats.rows import Rows, by_row
from graph.ingest.formats.tabular import Table

_POST = ("text", "created_at", "source", "favorite_count", "retweet_count")
_PROFILE = (
    *("screen_name", "name", "location", "description", "verified", "protected"),
    *("followers_count", "friends_count", "statuses_count", "listed_count", "favourites_count"),
)

# Columns under the names that they had before version 0.6.
_RENAMED = {
    "in_reply_to_status_status_id": "reply_to_status_id",
    "in_reply_to_status_user_id": "reply_to_user_id",
    "quote_status_id": "quoted_status_id",
    "urls_expanded": "urls_expanded_url",
}


def matches(table: Table) -> bool:
    return table.has("status_id", "user_id") and (table.has("is_retweet") or table.has("text"))


def read(row: x.Object, rows: Rows) -> None:
    row = {_RENAMED.get(column, column): cell for column, cell in row.items()}
    post: x.Object = _status(row, "") | {
        "lang": row.get("lang"),
        "reply_count": row.get("reply_count"),
        "quote_count": row.get("quote_count"),
        "in_reply_to_status_id_str": _id(row.get("reply_to_status_id")),
        "in_reply_to_user_id_str": _id(row.get("reply_to_user_id")),
        "entities": _entities(row),
        "user": _author(row),
    }
    if "quoted_status_id" in row:
        post["quoted_status"] = _status(row, "quoted_")
    if "retweet_status_id" in row or row.get("is_retweet", "").upper() in ("TRUE", "T"):
        shared = post["retweeted_status"] = _status(row, "retweet_")
        # The row's entities are those of the retweet's text, which may be cut short.
        mentions, author_id = post["entities"]["user_mentions"], shared["user"]["id_str"]
        # The first names the original's author, even where rtweet dropped the text's `RT @`.
        leads = author_id and mentions and mentions[0]["id_str"] == author_id
        if leads or x.RETWEET.match(row.get("text", "")):
            mentions = mentions[1:]
        entities = post["entities"] | {"user_mentions": mentions}
        shared |= {"entities": entities, "entities_are_partial": True, "lang": row.get("lang")}
    x.status(post, rows)


def is_users(table: Table) -> bool:
    return table.has("user_id", "screen_name", "account_created_at")


def read_user(row: x.Object, rows: Rows) -> None:
    rows.add("users", id=x.profile(_author(row), rows))


def _author(row: x.Object) -> x.Object:
    return _profile(row, "") | {
        "created_at": row.get("account_created_at"),
        "url": row.get("profile_expanded_url") or row.get("url"),
        "default_profile_image": x.has_default_image(row.get("profile_image_url")),
    }


def _profile(row: x.Object, prefix: str) -> x.Object:
    fields = {name: row.get(prefix + name) for name in _PROFILE}
    return fields | {"id_str": _id(row.get(f"{prefix}user_id"))}


def _status(row: x.Object, prefix: str) -> x.Object:
    return {name: row.get(prefix + name) for name in _POST} | {
        "id_str": _id(row.get(f"{prefix}status_id")),
        "user": _profile(row, prefix),
    }


def _entities(row: x.Object) -> x.Object:
    def listed(column: str) -> list[Any]:
        """Items are separated by spaces, or written as R's c("a", "b")."""
        cell = row.get(column, "")
        items = re.findall(r'"([^"]*)"', cell) if cell.startswith("c(") else cell.split()
        return [None if item == "NA" else item for item in items]

    mentions = zip_longest(listed("mentions_user_id"), listed("mentions_screen_name"))
    # rtweet calls every medium a photo; the address of its thumbnail tells them apart.
    media = [
        "animated_gif" if "/tweet_video" in url else "video" if "video_thumb" in url else "photo"
        for url in listed("ext_media_url") or listed("media_url")
        if url
    ]
    return {
        "hashtags": [{"text": tag} for tag in listed("hashtags")],
        "urls": [{"url": url} for url in listed("urls_expanded_url")],
        "user_mentions": [{"id_str": _id(id), "screen_name": handle} for id, handle in mentions],
        "media": [{"type": kind} for kind in media],
    }


def _id(cell: str | None) -> str | None:
    """rtweet puts an x before each id, so that spreadsheets leave it alone."""
    return None if cell in (None, "xNA") else cell and cell.removeprefix("x")


FORMATS = [
    TableFormat("rtweet-csv", matches, by_row(read)),
    TableFormat("rtweet-csv", is_users, by_row(read_user), rank=1),
]
