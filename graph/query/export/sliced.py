"""Which rows of the input tables lie in a slice."""

import numpy as np
import polars as pl

from graph.core.schema import UNDATED
from graph.snapshot.part import Part
from graph.snapshot.tables import locate


def ids_in(part: Part, label: str) -> pl.Series:
    """The ids of the slice's users, or of the tweets that were written in it."""
    return part.snapshot.tables.nodes[label]["key"].filter(_mask(part, label))


def rows_in(part: Part, table: str, rows: pl.DataFrame) -> pl.DataFrame:
    """Those of a table's `rows`, with their real ids and times, that belong to the slice."""

    def numbers(label: str, column: str) -> np.ndarray:
        return locate(part.snapshot.tables.nodes[label]["key"], rows[column])

    def is_inside(label: str, column: str) -> np.ndarray:
        return np.append(_mask(part, label), False)[numbers(label, column)]

    def edges(source: str, target: str, label: str = "User") -> pl.DataFrame:
        return rows.select(
            row=pl.int_range(pl.len()),
            src=numbers("User", source),
            dst=numbers(label, target),
            at=pl.col("at").dt.epoch("ms").fill_null(UNDATED),
            flag=pl.col("standing").fill_null(False) if table == "follows" else False,
        )

    match table:
        case "users" | "tweets":
            return rows.filter(is_inside("User" if table == "users" else "Tweet", "id"))
        case "labels":
            return rows.filter(is_inside("User", "user_id") | is_inside("Tweet", "tweet_id"))
        case "engagements":
            return rows[part.events(edges("user_id", "tweet_id", "Tweet"))["row"]]
        case "ties":
            return rows[part.ties(edges("source_id", "target_id"))["row"]]
    has_both = is_inside("User", "follower_id") & is_inside("User", "followed_id")
    return rows[part.follows(edges("follower_id", "followed_id").filter(has_both))["row"]]


def _mask(part: Part, label: str) -> np.ndarray:
    return part.posts if label == "Tweet" else part.nodes[label]
