"""CSV from twarc-csv: flattened v2 objects, with a dot in a column's name for each level."""

import ast
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import polars as pl

from graph.ingest.formats import x
from graph.ingest.formats.readers import api_v2
from graph.ingest.formats.reading import Reading, TableFormat, Tables
from graph.ingest.formats.rows import BrokenRecord, Rows, by_row
from graph.ingest.formats.tabular import Table

_SIGNS = {"hashtags": ("tag", "#"), "mentions": ("username", "@"), "urls": ("expanded_url", "")}
_LISTS = {
    "referenced_tweets",
    *("attachments.media", "attachments.media_keys"),
    *(f"{prefix}entities.{kind}" for prefix in ("", "note_tweet.") for kind in _SIGNS),
}
_UNUSED = ("author.entities.", "entities.description.", "entities.url.", "in_reply_to_user.")
_MARKS = ("author.", "referenced_tweets", "twarc.", "entities.", "public_metrics.", "attachments.")
# What a retweet's row takes over from the original.
_INHERITED = ("text", "entities", "attachments", "public_metrics", "lang")
_MAX_PRINTED = 100_000


def matches(table: Table) -> bool:
    if table.has("id", "author_id") or table.has("id", "author.id"):
        is_own = table.has("reply_to_id") or table.has("quote_of_id")
        # Scrapers write camelCase, and pandas leaves whole objects in a cell.
        is_other = any(re.search("[a-z][A-Z]", label) for label in table.labels if "." in label)
        is_other |= table.has("public_metrics") or table.has("entities")
        is_other |= any("<Ref" in cell for row in table.sample for cell in row)
        return not (is_own or is_other) and any(
            column.startswith(_MARKS) for column in table.columns
        )
    return table.has("id", "username", "public_metrics.followers_count")


def read(table: Table, frames: Iterator[pl.DataFrame], reading: Reading) -> Iterator[Tables]:
    # Early files hold each text as JSON, and --json-encode-text every string, ids too. Otherwise
    # a text in quotes is a quotation.
    texts = table.values("text" if table.has("text", "referenced_tweets") else "id")
    encoded = bool(texts) and all(text[0] == text[-1] == '"' for text in texts)
    return by_row(lambda row, rows: _post(_nested(row, encoded), rows))(table, frames, reading)


def _post(post: x.Object, rows: Rows) -> None:
    twarc = post.get("twarc", {})
    if "username" in post:
        return api_v2.read(post | {"__twarc": twarc}, rows)
    rows.set_crawl_time(twarc.get("retrieved_at"), twarc.get("url"))
    targets = post.get("referenced_tweets")
    if isinstance(targets, dict):
        post["referenced_tweets"] = [
            _target(post, kind, target["id"]) for kind, target in targets.items()
        ]
    if handle := post.get("in_reply_to_username"):
        post["in_reply_to_user"] = {"id": post.get("in_reply_to_user_id"), "username": handle}
    if "author" in post:
        post["author"].setdefault("id", post.get("author_id"))
    # In early files a referenced post has a row of its own, with the `type` of the reference.
    api_v2.Page().post(post, rows, collected="type" not in post)


def _target(post: x.Object, kind: str, id: str) -> x.Object:
    target: x.Object = {"type": kind, "id": id}
    if author_id := post.get(f"{kind}_user_id"):
        author = {"id": author_id, "username": post.get(f"{kind}_username")}
        target |= {"author_id": author_id, "author": author}
    if kind == "retweeted" and "text" in post and not x.RETWEET.match(post["text"]):
        target |= {name: post[name] for name in _INHERITED if name in post}
    return target


def _nested(row: x.Object, encoded: bool) -> x.Object:
    """Turn a row's dotted columns back into the nested object of API v2."""
    post: x.Object = {}
    for column, cell in row.items():
        if not column.startswith(("_", *_UNUSED)):
            *parents, name = column.split(".")
            node = post
            for parent in parents:
                node = node.setdefault(parent, {})
            node[name] = _list(column, name, cell) if column in _LISTS else _text(cell, encoded)
    return post


def _text(cell: str, encoded: bool) -> str:
    if encoded and cell.startswith('"'):
        with suppress(ValueError):
            return json.loads(cell)
    return cell.replace("\\n", "\n")


def _list(column: str, name: str, cell: str) -> list[Any]:
    try:
        items = json.loads(cell)
    except ValueError:
        try:  # With --no-json-encode-lists, they are as Python prints them.
            items = ast.literal_eval(cell[:_MAX_PRINTED])
        except ValueError, SyntaxError, MemoryError:
            raise BrokenRecord(f"{column} is not a JSON list") from None
    if name not in _SIGNS:
        return items
    key, sign = _SIGNS[name]
    return [{key: item.lstrip(sign)} if isinstance(item, str) else item for item in items or ()]


FORMATS = [TableFormat("twarc-csv", matches, read)]
