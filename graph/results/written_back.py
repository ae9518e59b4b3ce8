"""What models leave on the graph. None of it is logged or pulled, so none becomes a feature."""

import json
from collections.abc import Mapping
from typing import Any, Literal

import polars as pl

from graph.core.db import WRITE_PATIENCE, Database
from graph.core.schema import FORECAST_PROPERTIES, millis, moment
from graph.ingest.batch import ACTIONS
from graph.state import changelog

ROWS = 10_000
_PAIR = """
    UNWIND range(0, size($user_id) - 1) AS i
    MATCH (u:User {id: $user_id[i]}), (t:Tweet {id: $tweet_id[i]})
"""
_SCORES = f"""
    SET p = {{model: $model, at: {moment("$at[i]")}, {", ".join(f"{a}: ${a}[i]" for a in ACTIONS)}}}
    RETURN count(*)
"""
_OUTDATED = f"{_PAIR} MATCH (u)-[p:PREDICTED]->(t) WHERE p.model <> $model"
_IS_SCORED = pl.any_horizontal(pl.col(ACTIONS).is_not_null())


def write_predictions(
    db: Database, model_id: str, scores: pl.DataFrame, patience: float = WRITE_PATIENCE
) -> int:
    """Replace each pair's PREDICTED edge, and count those written. Unknown ids make no node.

    `scores` has `user_id`, `tweet_id`, `at` and the actions. A repeated pair keeps its latest `at`,
    and a row without a score leaves the edge as it is.
    """
    latest = (
        scores.select("user_id", "tweet_id", "at", *ACTIONS)
        .filter(_IS_SCORED, pl.col("tweet_id").is_not_null())
        .sort("tweet_id", "user_id", "at")
        .unique(["user_id", "tweet_id"], keep="last", maintain_order=True)
    )
    query = f"{_PAIR} MERGE (u)-[p:PREDICTED]->(t) {_SCORES}"
    return _in_parts(db, query, latest, patience, model=model_id)


def has_predictions(db: Database) -> bool:
    return bool(db.value("MATCH ()-[p:PREDICTED]->() RETURN count(p)"))


def outdated_predictions(db: Database, model_id: str, limit: int) -> dict[str, list[Any]]:
    """The columns `user_id`, `tweet_id` and `at` of up to `limit` edges that other models wrote."""
    query = f"""
        MATCH (u:User)-[p:PREDICTED]->(t:Tweet)
        WHERE p.model <> $model AND u.id IS :: STRING NOT NULL AND t.id IS :: STRING NOT NULL
        WITH u, p, t LIMIT $limit
        RETURN collect(u.id) AS user_id, collect(t.id) AS tweet_id,
            [at IN collect([{millis("p.at")}]) | at[0]] AS at
    """
    return db.read(query, model=model_id, limit=limit)[0]


def renew_predictions(db: Database, model_id: str, scores: pl.DataFrame) -> int:
    """Put `scores` on the edges that other models wrote, and count those. One without a score goes.

    An edge that this model has written meanwhile may be for a later time, so it stays.
    """
    scores = scores.select("user_id", "tweet_id", "at", *ACTIONS)
    unscored = scores.filter(~_IS_SCORED)
    _in_parts(db, f"{_OUTDATED} DELETE p RETURN count(*)", unscored, model=model_id)
    return _in_parts(db, f"{_OUTDATED} {_SCORES}", scores.filter(_IS_SCORED), model=model_id)


def write_node_values(
    db: Database, values: pl.DataFrame, mode: Literal["replace", "update", "add"] = "replace"
) -> int:
    """Set a property for each column beside `user_id` or `tweet_id`; count the nodes that exist.

    A null removes it, and with "replace" so does a node's absence from `values`. "add" passes over
    the nodes that have any of the properties.
    """
    label, key = ("Tweet", "tweet_id") if "tweet_id" in values.columns else ("User", "user_id")
    names = [f"`{name}`" for name in values.columns if name != key]
    has_any = " OR ".join(f"n.{name} IS NOT NULL" for name in names)
    query = f"""
        UNWIND range(0, size(${key}) - 1) AS i MATCH (n:{label} {{id: ${key}[i]}})
        {f"WHERE NOT ({has_any})" if mode == "add" else ""}
        SET {", ".join(f"n.{name} = ${name}[i]" for name in names)} RETURN count(*)
    """
    if mode == "replace":
        ids = db.value(f"MATCH (n:{label}) WHERE {has_any} RETURN collect(n.id)")
        stale = pl.DataFrame({key: ids}, {key: pl.String}).join(values, on=key, how="anti")
        _in_parts(db, query, pl.concat([values.clear(), stale], how="diagonal"))
    return _in_parts(db, query, values)


def write_forecasts(db: Database, model_id: str, forecasts: pl.DataFrame) -> int:
    """Replace each tweet's forecast, and count the tweets written. Unknown ids make no node.

    `forecasts` has `tweet_id`, `at`, and each action with its `_low` and `_high`. A repeated tweet
    keeps its latest `at`, and a row without a forecast leaves the tweet as it is.
    """
    values = {column: f"${column}[i]" for column in FORECAST_PROPERTIES} | {"at": moment("$at[i]")}
    query = f"""
        UNWIND range(0, size($tweet_id) - 1) AS i MATCH (t:Tweet {{id: $tweet_id[i]}})
        SET {", ".join(f"t.{FORECAST_PROPERTIES[column]} = {v}" for column, v in values.items())}
        RETURN count(*)
    """
    rows = forecasts.with_columns(model=pl.lit(model_id)).select("tweet_id", *values)
    return _in_parts(db, query, rows.filter(_IS_SCORED).sort("at").unique("tweet_id", keep="last"))


def write_model(db: Database, card: Mapping[str, Any]) -> None:
    """Describe a stored model as a `Model` node, for analysts to join on `PREDICTED.model`."""
    query = """
        MERGE (m:Model {id: $card.id})
        SET m.task = $card.task, m.name = $card.name, m.state = 'trained', m.job = $card.job,
            m.calibrated = $card.calibrated, m.seed = $card.setup.seed,
            m.trained_at = datetime($card.trained_at), m.since = datetime($card.data.since),
            m.until = datetime($card.data.until), m.parameters = $parameters, m.metrics = $metrics
    """
    parameters = card["request"] | {"settings": card["settings"]}
    db.write(
        query, card=card, parameters=json.dumps(parameters), metrics=json.dumps(card["metrics"])
    )


def mark_removed(db: Database, model_id: str) -> None:
    db.write("MATCH (m:Model {id: $id}) SET m.state = 'removed'", id=model_id)


def _in_parts(
    db: Database, query: str, rows: pl.DataFrame, patience: float = WRITE_PATIENCE, **fixed: Any
) -> int:
    """Run `query` with the columns of `rows` as lists, and add up the counts that it returns."""
    parts = (part.to_dict(as_series=False) for part in rows.iter_slices(ROWS))
    return sum(changelog.locked(db, query, patience, **part, **fixed)[0] for part in parts)
