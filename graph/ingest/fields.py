"""How observations of one node merge, so that any order and any repeat give one result.

Each field keeps its greatest (observed time, value). A node stores the newest of those times as
`observed_at`, and the fields seen at another time in `field_times`. All times here are epoch
milliseconds.

The user's own columns are fields too. An observation has them as a JSON object in OWN, since their
types differ from file to file. A node has them as properties, which it lists in `own_columns`.
"""

import json
from collections.abc import Iterable, Mapping, Sequence
from itertools import batched
from typing import Any

from graph.core.schema import DAY, FORECAST_PROPERTIES, UNDATED, class_properties
from graph.ingest import labels
from graph.ingest.batch import (
    ACTIONS,
    FEATURE_PREFIX,
    OWN_PREFIX,
    SCHEMAS,
    TWEET_COUNTS,
    TYPE_MARK,
    USER_COUNTS,
    USER_FLAGS,
)

Properties = dict[str, Any]

OWN = "own"
_NOT_FIELDS = {"id", "observed_at", "author_id", "reply_to_id", "quote_of_id", OWN}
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
# Names that no own column may have: those of our properties, and those that an export has for
# columns or lets out by name in spite of `--pseudonymize`.
_TAKEN = {
    *(name for table in ("users", "tweets", "follows", "labels") for name in SCHEMAS[table]),
    *("user_id", *labels.property_names(labels.BOTS), labels.CODINGS, labels.TASKS),
    *(OWN, "own_columns", "handle", "history", "field_times", "streamed"),
    *("bot_score", "bot_model", "review_rank", "pagerank", "community"),
    *FORECAST_PROPERTIES.values(),
    *("hashtags", "links", "domains", "mentions", "handles", "records", "record_times"),
    *("tweet_id", "source_id", "target_id", "tag", "link", "flockgraph_export"),
    *("action", "relationship", "kind", "weight", "expected", "model", "outcome", *ACTIONS),
}


def own_property(name: str) -> str:
    """The property that holds the user's column `name`: the same, unless that is taken."""
    is_free = name[:1].isalnum() and name.lower() not in _TAKEN
    is_free &= not name.startswith(
        (FEATURE_PREFIX, *labels.property_names(""), *class_properties(""))
    )
    return name if is_free else OWN_PREFIX + name


def merge(label: str, stored: Properties, observations: Iterable[Properties]) -> Properties:
    """A node's properties after merging `observations` into those `stored`. None means absent."""
    newest = _time(stored)
    times = json.loads(stored["field_times"]) if "field_times" in stored else {}
    best = {
        name: (UNDATED if name in TIMELESS else times.get(name, newest), stored[name])
        for name in field_names(label, stored)
    }
    columns, own = HISTORY[label], set(stored.get("own_columns", ()))
    history = list(stored.get("history") or _history_row(columns, stored))
    for observation in observations:
        at = _time(observation)
        newest = max(newest, at)
        history += _history_row(columns, observation)
        own_values = _own_values(observation[OWN]) if observation.get(OWN) else {}
        own.update(own_values)
        for name, value in (observation | own_values if own_values else observation).items():
            if value is None or name in _NOT_FIELDS:
                continue
            new = (UNDATED if name in TIMELESS else at, value)
            if name not in best or _rank(name, *new) > _rank(name, *best[name]):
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
    if own:
        merged["own_columns"] = sorted(own)
    return merged


def observed_after(label: str, stored: Properties, at: int) -> list[Properties]:
    """The fields of a stored node that were last seen after `at`, each as an observation."""
    times = json.loads(stored.get("field_times") or "{}")
    own = stored.get("own_columns", ())
    return [
        {"id": stored["id"], "observed_at": observed_at}
        | ({OWN: json.dumps({name: stored[name]})} if name in own else {name: stored[name]})
        for name in field_names(label, stored)
        if (observed_at := times.get(name, _time(stored))) > at
    ]


def as_observations(label: str, stored: Properties) -> list[Properties]:
    """Observations that give a stored node again, with its history, when they are merged."""
    history, width = stored.get("history") or [], len(HISTORY[label]) + 1
    observations = [{"id": stored["id"], "observed_at": _time(stored)}]
    for at, *values in batched(history, width, strict=False):
        counts = {
            name: bool(value) if name in USER_FLAGS else value
            for name, value in zip(HISTORY[label], values, strict=False)
            if value != MISSING
        }
        observations.append({"id": stored["id"], "observed_at": at, **counts})
    return observations + observed_after(label, stored, UNDATED - 1)


def field_names(label: str, node: Properties) -> list[str]:
    """The names of those of a node's values that files give, rather than being derived."""
    fields, own = FIELDS[label], node.get("own_columns", ())
    return [
        name
        for name, value in node.items()
        if value is not None and (name in fields or name in own or name.startswith(FEATURE_PREFIX))
    ]


def _own_values(encoded: str) -> Properties:
    values = json.loads(encoded).items()
    return {name.partition(TYPE_MARK)[0]: value for name, value in values if value is not None}


def _time(properties: Mapping[str, Any]) -> int:
    at: int | None = properties.get("observed_at")
    return UNDATED if at is None else at


def _rank(name: str, at: int, value: Any) -> tuple:
    """The sort key of a field's value that was observed `at` a time; the greatest wins."""
    if not isinstance(value, str):
        return at, False, type(value).__name__, value
    if name == "screen_name":  # A handle as it was written beats the case-folded one of an id.
        return at, True, value.casefold(), value != value.casefold(), value
    # The ellipsis of a text that the platform cut short would sort above the full text.
    return at, True, not value.endswith("…"), value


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
