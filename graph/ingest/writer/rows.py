"""Turn a batch's tables into node observations and edge records, for the writer and importer."""

from collections.abc import Iterator

import polars as pl

from graph.core.schema import ACTION_EDGES, FLAGS, STAND_IN
from graph.ingest.batch import FEATURE_PREFIX, OWN_PREFIX, SCHEMAS, TYPE_MARK, Batch
from graph.ingest.fields import OWN, own_property

# An edge type, and its records (see `records`).
Edges = Iterator[tuple[str, pl.DataFrame]]

# Most rows of a stream only name the post that was liked, and need no merging.
IS_STUB = pl.all_horizontal(pl.exclude("id", "author_id").is_null())
_TARGETS = {"reply_to_id": ("REPLY_TO", "REPLIED"), "quote_of_id": ("QUOTE_OF", "QUOTED")}


def table(batch: Batch, name: str) -> pl.DataFrame:
    """A table with only the columns that are stored, and its times as epoch milliseconds."""
    rows = batch.table(name)
    features = [c for c in rows.columns if name == "users" and c.startswith(FEATURE_PREFIX)]
    numbers = (rows[c].cast(pl.Float64).fill_nan(None) for c in features)
    stored = rows.select(*SCHEMAS[name], *numbers, *_own(rows))
    return stored.with_columns(pl.col(pl.Datetime).cast(pl.Int64))


def _own(rows: pl.DataFrame) -> list[pl.Series]:
    """The column OWN (see `graph.ingest.fields`), if the rows have any own columns."""
    columns = []
    for place, name in enumerate(rows.columns):
        if name.startswith(OWN_PREFIX):
            given = name.removeprefix(OWN_PREFIX).partition(TYPE_MARK)[0]
            columns.append(rows[name].alias(f"{own_property(given)}{TYPE_MARK}{place}"))
    if not columns:
        return []
    encoded = pl.struct(pl.all()).struct.json_encode()
    has_value = pl.any_horizontal(pl.all().is_not_null())
    return pl.DataFrame(columns).select(pl.when(has_value).then(encoded).alias(OWN)).get_columns()


def observed_tweets(tweets: pl.DataFrame) -> pl.DataFrame:
    """The rows that are more than stubs, with the `type` that their columns imply.

    A row without content gets none, since it may yet prove to be a reply, and nor does a stand-in.
    """
    has_content = pl.any_horizontal(pl.col("collected", "text", "created_at").is_not_null())
    has_content &= ~pl.col("id").str.starts_with(STAND_IN)
    implied = (
        pl.when(pl.col("reply_to_id").is_not_null())
        .then(pl.lit("reply"))
        .when(pl.col("quote_of_id").is_not_null())
        .then(pl.lit("quote"))
        .when(has_content)
        .then(pl.lit("post"))
    )
    return tweets.filter(~IS_STUB).with_columns(type=pl.coalesce("type", implied))


def reply_and_quote_edges(tweets: pl.DataFrame) -> Edges:
    for column, (structure, action) in _TARGETS.items():
        rows = tweets.drop_nulls(column)
        yield structure, rows.select(src="id", dst=column)
        acted = rows.select(src="author_id", dst=column, record="id", at="created_at")
        yield action, acted.drop_nulls("src")


def row_edges(batch: Batch, tags: pl.DataFrame, mentions: pl.DataFrame) -> Edges:
    """The edges of tags, mentions by id, follows and engagements, which need no lookup."""
    yield "TAGGED", casefolded_pairs(tags, "tweet_id", "tag")
    yield "MENTIONS", mentions.select(src="tweet_id", dst="user_id").drop_nulls()
    follows = table(batch, "follows").rename({"follower_id": "src", "followed_id": "dst"})
    yield "FOLLOWS", _flagged("FOLLOWS", follows)
    engagements = table(batch, "engagements").rename({"user_id": "src", "tweet_id": "dst"})
    without_client = engagements.drop("client")
    for action, edge_type in ACTION_EDGES.items():
        rows = (engagements if action == "retweet" else without_client).filter(action=action)
        yield edge_type, _flagged(edge_type, rows)


def repost_rows(batch: Batch) -> pl.DataFrame:
    """The reposts that have a text. The others are among the `tie_rows`."""
    return table(batch, "reposts").drop_nulls("text")


def tie_rows(batch: Batch) -> pl.DataFrame:
    """Rows of `src`, `dst`, `kind`, `weight` and `at`, with the reposts that have no text."""
    bare = table(batch, "reposts").filter(pl.col("text").is_null()).drop_nulls("author_id")
    rows = [
        table(batch, "ties").rename({"source_id": "src", "target_id": "dst"}),
        bare.select("at", src="user_id", dst="author_id", kind=pl.lit("retweet")),
    ]
    return pl.concat(rows, how="diagonal").with_columns(pl.col("weight").fill_null(1))


def handle_mentions(mentions: pl.DataFrame) -> pl.DataFrame:
    """The mentions without a user's id: the tweet as `src`, the case-folded handle as `dst`."""
    return casefolded_pairs(mentions.filter(pl.col("user_id").is_null()), "tweet_id", "handle")


def casefolded_pairs(rows: pl.DataFrame, key: str, text: str) -> pl.DataFrame:
    """`key` as `src` and `text`, case-folded, as `dst`, for the rows that have it."""
    rows = rows.drop_nulls(text)
    texts = pl.Series([value.casefold() for value in rows[text].to_list()], dtype=pl.String)
    return pl.DataFrame({"src": rows[key], "dst": texts})


def _flagged(edge_type: str, rows: pl.DataFrame) -> pl.DataFrame:
    if edge_type not in FLAGS:
        return rows
    name, codes = FLAGS[edge_type]
    return rows.with_columns(flag=pl.col(name).replace_strict(codes, default=0))
