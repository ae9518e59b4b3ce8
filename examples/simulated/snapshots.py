"""Snapshots made straight from input tables, for array logic that needs no server."""

import polars as pl

from graph.core.schema import ACTION_EDGES, ENDS, SOCIAL_EDGES, UNDATED
from graph.ingest.batch import Batch
from graph.ingest.fields import HISTORY, MISSING
from graph.ingest.formats.entities import from_text
from graph.snapshot.files import Snapshot, State
from graph.snapshot.tables import EDGES, NODES, Tables, locate
from graph.state.changelog import Position


def snapshot_from(tables):
    given = Batch(tables)
    users, tweets, acts, labels = (
        given.table(name).with_columns(pl.col(pl.Datetime).dt.epoch("ms"))
        for name in ("users", "tweets", "engagements", "labels")
    )
    entities = from_text(tweets)
    edges = {
        "POSTED": tweets.select(src="author_id", dst="id"),
        "TAGGED": entities["tags"].select(src="tweet_id", dst=pl.col("tag").str.to_lowercase()),
        "LINKS_TO": entities["links"].select(src="tweet_id", dst="url"),
    } | {
        name: acts.filter(action=action).select("at", src="user_id", dst="tweet_id").sort("at")
        for action, name in ACTION_EDGES.items()
    }
    history = pl.concat_list(UNDATED, pl.col(HISTORY["User"]).cast(pl.Int64).fill_null(MISSING))
    counts = pl.col(HISTORY["Tweet"]).fill_null(MISSING)
    counted = tweets.group_by("id").agg(
        history=pl.concat_list(pl.col("observed_at").fill_null(UNDATED), counts).explode()
    )
    known = {
        "User": users.with_columns(history=history).join(
            labels, left_on="id", right_on="user_id", how="left"
        ),
        "Tweet": tweets.join(counted, on="id").unique("id"),
    }
    nodes = {}
    for label, schema in NODES.items():
        own = known.get(label, tweets.clear()).rename({"id": "key"})
        ends = [
            rows[end]
            for name, rows in edges.items()
            for end, kind in zip(("src", "dst"), ENDS[name], strict=True)
            if kind == label
        ]
        keys = pl.concat([own["key"], *ends]).drop_nulls().unique().to_frame("key")
        rows = keys.join(own, on="key", how="left").sort("key")
        nodes[label] = pl.concat([schema.to_frame(), rows], how="diagonal").select(schema.names())
    numbered = dict.fromkeys(SOCIAL_EDGES, EDGES.to_frame())
    for name, rows in edges.items():
        rows = rows.drop_nulls(["src", "dst"]).unique(["src", "dst"], keep="first")
        src, dst = (nodes[label]["key"] for label in ENDS[name])
        numbered[name] = rows.select(
            src=locate(src, rows["src"]),
            dst=locate(dst, rows["dst"]),
            at=pl.coalesce(pl.col("^at$"), pl.lit(UNDATED)),
            flag=0,
        ).cast(EDGES)
    return Snapshot.of(State(Position("", 0), {}), Tables(nodes, numbered))
