"""Rows of the RecSys Challenges 2020 and 2021: a post shown to a reader, and what came of it."""

from collections.abc import Iterator

import polars as pl

from graph.ingest.formats import text
from graph.ingest.formats.reading import FAULTS, Options, Reading, Tables, TextFormat
from graph.ingest.formats.text import FAULT, LINE

_PROFILE = ("id", "followers_count", "following_count", "verified", "created_at")
_ACTIONS = ("reply", "retweet", "quote", "like")
_FIELDS = (
    *("tokens", "tag", "tweet_id", "media", "url", "domain", "type", "lang", "posted"),
    *(f"{role}_{name}" for role in ("author", "reader") for name in _PROFILE),
    "follows",
    *_ACTIONS,
)
_UNLABELLED = len(_FIELDS) - len(_ACTIONS)
_TYPES = {"TopLevel": "post", "Retweet": "retweet", "Quote": "quote", "Reply": "reply"}
_MEDIA = {"photo_count": "Photo", "video_count": "Video", "gif_count": "GIF"}


def matches(head: str, options: Options) -> bool:
    widths = (line.count("\x01") + 1 for line in text.first_lines(head) if "\0" not in line)
    return any(width in (_UNLABELLED, len(_FIELDS)) for width in widths)


def read(reading: Reading) -> Iterator[Tables]:
    labelled = None
    for lines in text.lines(reading.source, reading.options.encoding):
        lines = lines.with_columns(pl.col("text").str.split("\x01"))
        width = pl.col("text").list.len()
        # Among labelled rows, one of 20 fields was cut off.
        labelled = labelled or lines.select((width == len(_FIELDS)).any()).item()
        wanted = len(_FIELDS) if labelled else _UNLABELLED
        misfit = pl.format(f"the row has {{}} of {wanted} fields", width)
        cells = (pl.col("text").list.get(at, null_on_oob=True) for at in range(len(_FIELDS)))
        rows = lines.select(
            LINE,
            pl.coalesce(FAULT, pl.when(width != wanted).then(misfit)),
            *(pl.when(c != "").then(c).alias(name) for name, c in zip(_FIELDS, cells, strict=True)),
        )
        yield {FAULTS: rows.select(LINE, FAULT)} | _tables(rows, "known" if labelled else "unknown")


def _tables(rows: pl.DataFrame, outcome: str) -> Tables:
    def listed(name: str) -> pl.Expr:
        return pl.col(name).str.split("\t")

    def acted(action: str, at: str, **more: pl.Expr) -> pl.DataFrame:
        return rows.drop_nulls(at).select(
            LINE, "tweet_id", user_id="reader_id", action=pl.lit(action), at=at, **more
        )

    media = pl.col("media").fill_null("")
    kinds = {name: media.str.count_matches(kind).cast(pl.Int64) for name, kind in _MEDIA.items()}
    tokens = listed("tokens").cast(pl.List(pl.Int64), strict=False)
    fault = pl.coalesce(
        pl.when(pl.col("posted").is_null()).then(pl.lit("the post's time is missing")),
        pl.when(tokens.list.len() != tokens.list.drop_nulls().list.len()).then(
            pl.lit("a token is not a number")
        ),
    )
    links = rows.select(LINE, "tweet_id", listed("url"), listed("domain")).drop_nulls("url")
    place = pl.int_ranges(pl.col("url").list.len())
    return {
        "users": pl.concat(
            rows.select(LINE, observed_at="posted", **{c: f"{role}_{c}" for c in _PROFILE})
            for role in ("author", "reader")
        ),
        "tweets": rows.select(
            LINE,
            fault.alias(FAULT),
            "author_id",
            "lang",
            pl.col("type").replace_strict(_TYPES, default=None),
            id="tweet_id",
            created_at="posted",
            tokens=tokens,
            collected=pl.lit(True),
            media_count=pl.sum_horizontal(kinds.values()),
            **kinds,
        ),
        "tags": rows.select(LINE, "tweet_id", listed("tag"))
        .explode("tag")
        .filter(pl.col("tag") != ""),
        "links": links.with_columns(place=place)
        .explode("url", "place")
        .with_columns(pl.col("domain").list.get(pl.col("place"), null_on_oob=True))
        .filter(pl.col("url") != "")
        .drop("place"),
        "follows": rows.filter(pl.col("follows").str.to_lowercase().is_in(["true", "1"])).select(
            LINE,
            follower_id="author_id",
            followed_id="reader_id",
            at="posted",
            standing=pl.lit(True),
        ),
        "engagements": pl.concat(
            [acted("shown", "posted", outcome=pl.lit(outcome))] + [acted(a, a) for a in _ACTIONS],
            how="diagonal",
        ),
    }


FORMATS = [TextFormat("recsys", matches, read, rank=-1)]
