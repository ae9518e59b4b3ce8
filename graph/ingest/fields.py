"""How observations of one node merge, so that any order and any repeat give one result.

Each field keeps its greatest (observed time, value). A node stores the newest of those times as
`observed_at`, and the fields seen at another time in `field_times`. All times here are epoch
milliseconds.
"""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from graph.core.schema import DAY, UNDATED
from graph.ingest.batch import FEATURE_PREFIX, SCHEMAS, TWEET_COUNTS, USER_COUNTS, USER_FLAGS

Properties = dict[str, Any]

_NOT_FIELDS = {"id", "observed_at", "author_id", "reply_to_id", "quote_of_id"}
FIELDS = {
    "User": set(SCHEMAS["users"]) - _NOT_FIELDS,
    "Tweet": set(SCHEMAS["tweets"]) - _NOT_FIELDS,
    "Link": {"domain"},
}
TIMES = ("created_at", "observed_at")
# A later, poorer record must not turn a reply into a post, so these ignore time.
TIMELESS = {"type", "collected"}
# `history` is a flat list of rows: a time, then these columns, with MISSING for no observation.
# A node with a single observation of them stores none, since its own properties say the same.
HISTORY = {"User": USER_COUNTS + USER_FLAGS, "Tweet": TWEET_COUNTS, "Link": ()}
MISSING = -1


def merge(label: str, stored: Properties, observations: Iterable[Properties]) -> Properties:
    """A node's properties after merging `observations` into those `stored`. None means absent."""
    newest = _time(stored)
    times = json.loads(stored["field_times"]) if "field_times" in stored else {}
    best = {
        name: (UNDATED if name in TIMELESS else times.get(name, newest), value)
        for name, value in stored.items()
        if value is not None and is_field(label, name)
    }
    columns = HISTORY[label]
    history = list(stored.get("history") or _history_row(columns, stored))
    for observation in observations:
        at = _time(observation)
        newest = max(newest, at)
        history += _history_row(columns, observation)
        for name, value in observation.items():
            if value is None or name in _NOT_FIELDS:
                continue
            new = (UNDATED if name in TIMELESS else at, value)
            if name not in best or _rank(new) > _rank(best[name]):
                best[name] = new

    merged = {name: value for name, (_, value) in best.items()}
    field_times = {
        name: at for name, (at, _) in best.items() if at != newest and name not in TIMELESS
    }
    merged["field_times"] = json.dumps(field_times, sort_keys=True) if field_times else None
    merged["observed_at"] = None if newest == UNDATED else newest
    if len(history) > len(columns) + 1:
        history = _first_of_each_day(history, len(columns))
    merged["history"] = None if history == _history_row(columns, merged) else history
    if "screen_name" in merged:
        merged["handle"] = merged["screen_name"].casefold()
    return merged


def observed_after(label: str, stored: Properties, at: int) -> list[Properties]:
    """The fields of a stored node that were last seen after `at`, each as an observation."""
    times = json.loads(stored.get("field_times") or "{}")
    return [
        {"id": stored["id"], "observed_at": observed_at, name: value}
        for name, value in stored.items()
        if is_field(label, name) and (observed_at := times.get(name, _time(stored))) > at
    ]


def is_field(label: str, name: str) -> bool:
    """Whether the property is one that files give, rather than one that is derived."""
    return name in FIELDS[label] or name.startswith(FEATURE_PREFIX)


def _time(properties: Mapping[str, Any]) -> int:
    at: int | None = properties.get("observed_at")
    return UNDATED if at is None else at


def _rank(observation: tuple[int, Any]) -> tuple[int, bool, Any]:
    """The sort key of a field's (time, value); the greatest wins."""
    # The ellipsis of a text that the platform cut short would sort above the full text.
    at, value = observation
    return at, not (isinstance(value, str) and value.endswith("…")), value


def _history_row(columns: Sequence[str], properties: Mapping[str, Any]) -> list[int]:
    """The `history` row for these properties; empty if they hold none of `columns`."""
    values = [
        MISSING if (value := properties.get(name)) is None else int(value) for name in columns
    ]
    return [_time(properties), *values] if max(values, default=MISSING) > MISSING else []


def _first_of_each_day(history: list[int], width: int) -> list[int]:
    """Thin `history` to each column's first value of each day; of ties, the greatest."""
    first: dict[tuple[int, int], tuple[int, int]] = {}
    for start in range(0, len(history), width + 1):
        at = history[start]
        for column, value in enumerate(history[start + 1 : start + 1 + width]):
            if value != MISSING:
                key, candidate = (column, at // DAY), (at, -value)
                first[key] = min(first.get(key, candidate), candidate)
    rows: dict[int, list[int]] = {}
    for (column, _), (at, negated) in first.items():
        rows.setdefault(at, [MISSING] * width)[column] = -negated
    return [number for at in sorted(rows) for number in (at, *rows[at])]
