"""TwiBot-20: each user with their profile, texts, neighbours and label."""

import ast
from contextlib import suppress
from typing import Any

from graph.ingest.formats import x
from graph.ingest.formats.entities import digest
from graph.ingest.formats.reading import JsonFormat
from graph.ingest.formats.rows import Rows

_SPLITS = {"train": "train", "dev": "val", "val": "val", "test": "test"}


def matches(record: x.Object) -> bool:
    return "ID" in record and ("profile" in record or "neighbor" in record)


def read(record: x.Object, rows: Rows) -> None:
    id = str(record["ID"]).strip()
    profile = parse_printed(record.get("profile") or {})
    rows.add("users", id=id)
    x.profile(profile | {"id_str": id}, rows)
    for written in filter(None, map(_value, record.get("tweet") or ())):
        text = x.unescaped(written) or ""
        # Without ids a retweet cannot be an edge, so it stays one of the user's texts.
        rows.post(digest(id, text), id, {"text": text, "collected": True})
    neighbours = record.get("neighbor") or {}
    for other in neighbours.get("following") or ():
        rows.follow(id, other)
    for other in neighbours.get("follower") or ():
        rows.follow(other, id)
    if (label := _value(record.get("label"))) is not None:
        split = _SPLITS.get(rows.reading.source.name.partition(".")[0])
        rows.add("labels", user_id=id, label=x.LABELS.get(str(label), label), split=split)


def parse_printed(profile: x.Object) -> x.Object:
    """A profile whose values were written with Python's `print`, with plain values."""
    profile = {key: _value(value) for key, value in profile.items()}
    if isinstance(written := profile.get("entities"), str):
        profile["entities"] = None
        with suppress(ValueError, SyntaxError, MemoryError):
            profile["entities"] = ast.literal_eval(written) if len(written) < 10_000 else None
    return profile


def _value(value: Any) -> Any:
    """A printed value, trimmed; None for "None"."""
    value = value.strip() if isinstance(value, str) else value
    return None if value == "None" else value


FORMATS = [JsonFormat("twibot-20", matches, read)]
