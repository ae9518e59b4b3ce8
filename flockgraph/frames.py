"""Between DataFrames and what REST and Bolt carry."""

import warnings
from collections.abc import Iterable, Mapping
from datetime import date
from typing import Any

import pandas as pd
lazy from neo4j import READ_ACCESS, exceptions
lazy from neo4j.time import DateTime

from flockgraph.errors import Error

_PAIR = ["user_id", "tweet_id", "at"]
_DRAFT = ["author_id", "text", "lang"]
_ACTIONS = ["like", "retweet", "reply", "quote"]


def plain(value: Any) -> Any:
    """A value as JSON has it: a Series or array as a list, a time as ISO text, NaN as None."""
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    if pd.api.types.is_list_like(value):
        return [plain(item) for item in value]
    if pd.isna(value):
        return None
    if isinstance(value, date):
        return value.isoformat()
    return value.item() if hasattr(value, "item") else value


def pairs(given: pd.DataFrame | Iterable[tuple[Any, ...]]) -> pd.DataFrame:
    if not isinstance(given, pd.DataFrame):
        rows = [dict(zip(_PAIR, row, strict=False)) for row in given]
        given = pd.DataFrame(rows, columns=_PAIR)
    for name in _PAIR[:2]:
        if name not in given:
            raise Error(f"The pairs have no column {name}; they need user_id and tweet_id.")
        if pd.api.types.is_float_dtype(given[name]):
            raise Error(f"{name} holds floats, which round long ids; read ids with dtype=str.")
    return given.filter(_PAIR)


def scores(rows: list[dict[str, Any]], reply: Mapping[str, Any]) -> pd.DataFrame:
    frame = pd.DataFrame(rows, columns=None if rows else _PAIR + _ACTIONS)
    frame = frame.astype(dict.fromkeys(_ACTIONS, float))
    frame["at"] = pd.to_datetime(frame["at"], utc=True, format="ISO8601")
    frame.attrs = {"model": reply["model"], "calibrated": reply["calibrated"]}
    return frame


def posts(table: pd.DataFrame) -> list[dict[str, Any]]:
    """Each row as a post of a request for forecasts: by its `tweet_id`, or else as a draft."""
    return [
        {"tweet_id": row["tweet_id"], "at": row.get("at")}
        if row.get("tweet_id") is not None
        else {"tweet": {name: row.get(name) for name in _DRAFT}, "at": row.get("at")}
        for row in plain(table.to_dict("records"))
    ]


def forecasts(rows: list[dict[str, Any]], reply: Mapping[str, Any]) -> pd.DataFrame:
    counts = [action + end for action in _ACTIONS for end in ("", "_low", "_high")]
    frame = pd.DataFrame(rows, columns=None if rows else ["tweet_id", "at", *counts])
    frame = frame.astype(dict.fromkeys(counts, float))
    frame["at"] = pd.to_datetime(frame["at"], utc=True, format="ISO8601")
    frame.attrs = {name: reply[name] for name in ("model", "horizon", "notes")}
    return frame


def from_reply(reply: Mapping[str, Any]) -> pd.DataFrame:
    if reply["truncated"]:
        raise Error(
            f"The result is cut off after {len(reply['rows']):,} rows; narrow the query, "
            "or write all of it to a file with `flockgraph export`."
        )
    if name := reply.get("cut_by"):
        rows = len(reply["rows"])
        warnings.warn(f"The query stops at {rows:,} rows; pass {name}= for more.", stacklevel=3)
    return _frame(reply["rows"], reply["columns"])


def over_bolt(driver: Any, cypher: str, parameters: dict[str, Any]) -> pd.DataFrame:
    try:
        with driver.session(default_access_mode=READ_ACCESS, fetch_size=-1) as session:
            result = session.run(cypher, parameters)
            frame = _frame(result.values(), list(result.keys()))
    except exceptions.Neo4jError as error:
        raise Error(f"The query failed: {error.message}") from error
    except exceptions.DriverError as error:
        raise Error("Neo4j is not answering; start it with `flockgraph up`.") from error
    for name in frame.select_dtypes(object):
        known = frame[name].dropna()
        if len(known) and all(isinstance(value, DateTime) for value in known):
            frame[name] = pd.to_datetime(known.map(DateTime.to_native), utc=True)
    return frame


def _frame(rows: list[list[Any]], columns: list[str]) -> pd.DataFrame:
    """The rows as a DataFrame. Integers beside nulls stay integers, as floats would round them."""
    frame = pd.DataFrame(rows, columns=columns, dtype=object)
    for name in columns:
        if frame[name].hasnans and pd.api.types.infer_dtype(frame[name]) == "integer":
            frame[name] = frame[name].astype("Int64")
    return frame.infer_objects()
