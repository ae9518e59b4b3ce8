"""Turn what cannot change about tweets into arrays, for stored tweets and for drafts alike."""

from typing import NamedTuple

import numpy as np
import polars as pl

from graph.schema import UNDATED
from graph.snapshot.arrays import FACTS, Content, Index, index
from graph.snapshot.tables import Tables, locate


class Vocabulary(NamedTuple):
    """The sorted names that `Content` numbers."""

    languages: pl.Series
    domains: pl.Series

    @classmethod
    def of(cls, tables: Tables) -> "Vocabulary":
        names = (tables.nodes["Tweet"]["lang"], tables.nodes["Link"]["domain"])
        return cls(*(column.drop_nulls().unique().sort() for column in names))


def stored_content(tables: Tables) -> Content:
    tweets, edges = tables.nodes["Tweet"], tables.edges
    nobody = tables.nodes["User"].height
    author = np.full(tweets.height + 1, nobody, np.int32)
    posted = edges["POSTED"].sort("src")
    author[posted["dst"].to_numpy()] = posted["src"].to_numpy()
    parent_author = np.full_like(author, nobody)
    for name in ("QUOTE_OF", "REPLY_TO"):
        parents = edges[name].sort("dst")
        parent_author[parents["src"].to_numpy()] = author[parents["dst"].to_numpy()]
    links = edges["LINKS_TO"]
    domains = links.with_columns(dst=tables.nodes["Link"]["domain"].gather(links["dst"]))
    return _content(
        tables, tweets, author, parent_author, edges["TAGGED"], domains, edges["MENTIONS"]
    )


def draft_content(
    tables: Tables, drafts: pl.DataFrame, entities: dict[str, pl.DataFrame]
) -> Content:
    """`drafts` has `author_id`, `text`, `lang` and `created_at`; `entities` name them by row."""
    users = tables.nodes["User"]
    blank = pl.DataFrame(schema=tables.nodes["Tweet"].schema)
    described = drafts.with_columns(type=pl.lit("post"), text_length=pl.col("text").str.len_chars())
    tweets = pl.concat([blank, described], how="diagonal_relaxed")
    author = np.append(locate(users["key"], drafts["author_id"]), np.int32(users.height))

    def ends(name: str, column: str, fold: bool) -> pl.DataFrame:
        rows = entities.get(name, pl.DataFrame(schema={"tweet_id": pl.String, column: pl.String}))
        names = [text.casefold() if fold else text for text in rows[column]]
        return rows.select(
            src=pl.col("tweet_id").cast(pl.Int32), dst=pl.Series(names, dtype=pl.String)
        )

    tags = ends("tags", "tag", fold=True).unique()
    tags = tags.with_columns(dst=locate(tables.nodes["Hashtag"]["key"], tags["dst"]))
    handles = users.select(dst="handle", user=pl.int_range(pl.len(), dtype=pl.Int32))
    mentions = ends("mentions", "handle", fold=True).unique().join(handles, on="dst")
    return _content(
        tables,
        tweets,
        author,
        np.full_like(author, users.height),
        tags,
        ends("links", "domain", fold=False),
        mentions.select("src", dst="user"),
    )


def _content(
    tables: Tables,
    tweets: pl.DataFrame,
    author: np.ndarray,
    parent_author: np.ndarray,
    tags: pl.DataFrame,
    links: pl.DataFrame,
    mentions: pl.DataFrame,
) -> Content:
    """The last three go from a row of `tweets` to a hashtag's row, a domain and a user's row."""
    size, names = tweets.height + 1, Vocabulary.of(tables)
    tweets = pl.concat([tweets, tweets.clear(1)])
    known = pl.col("type").is_not_null()
    counted = {"hashtag_count": tags, "link_count": links, "mention_count": mentions}
    facts = tweets.with_columns(
        *((pl.col("type") == kind).alias(f"is_{kind}") for kind in ("reply", "quote", "retweet")),
        *(
            pl.when(known).then(pl.Series(np.bincount(rows["src"], minlength=size))).alias(name)
            for name, rows in counted.items()
        ),
    ).select(pl.col(FACTS).cast(pl.Float32))

    def grouped(rows: pl.DataFrame, limit: int) -> Index:
        rows = rows.select("src", "dst").filter(pl.col("dst") < limit).unique()
        return index(rows["src"].to_numpy(), rows["dst"].to_numpy(), size)

    language = locate(names.languages, tweets["lang"])
    return Content(
        author,
        parent_author,
        tweets["created_at"].fill_null(UNDATED).to_numpy(writable=True),
        np.where(language < len(names.languages), language, np.int32(-1)),
        facts.to_numpy(order="c", writable=True),
        grouped(tags, tables.nodes["Hashtag"].height),
        grouped(links.with_columns(dst=locate(names.domains, links["dst"])), len(names.domains)),
        grouped(mentions, tables.nodes["User"].height),
    )
