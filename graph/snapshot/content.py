"""Turn what cannot change about tweets into arrays, for stored tweets and for drafts alike."""

from typing import NamedTuple

import numpy as np
import polars as pl

from graph.core.schema import UNDATED
from graph.ingest.batch import Batch
from graph.snapshot.arrays import FACTS, Content, Index, index
from graph.snapshot.tables import Tables, locate


class Vocabulary(NamedTuple):
    """The sorted names that `Content` numbers."""

    languages: pl.Series
    domains: pl.Series

    @classmethod
    def of(cls, tables: Tables) -> Vocabulary:
        names = (tables.nodes["Tweet"]["lang"], tables.nodes["Link"]["domain"])
        return cls(*(column.drop_nulls().unique().sort() for column in names))


def names_in(tables: Tables) -> dict[str, pl.Series]:
    """All that the arrays number, sorted: each label's keys, and the fields of `Vocabulary`."""
    keys = {label: nodes["key"] for label, nodes in tables.nodes.items()}
    return keys | Vocabulary.of(tables)._asdict()


def authors(tables: Tables) -> np.ndarray:
    """int32 [tweets + 1]: each tweet's author, or the number of the users' blank row."""
    author = np.full(tables.nodes["Tweet"].height + 1, tables.nodes["User"].height, np.int32)
    user, tweet = (tables.edges["POSTED"][end].to_numpy() for end in ("src", "dst"))
    author[tweet] = 0
    np.maximum.at(author, tweet, user)  # Of several authors, the same wins in every snapshot.
    return author


def stored_content(tables: Tables) -> Content:
    """The `Content` of the graph's tweets, with a blank row at the end."""
    tweets, edges = tables.nodes["Tweet"], tables.edges
    nobody = tables.nodes["User"].height
    author = authors(tables)
    parent_author = np.full_like(author, nobody)
    for name in ("QUOTE_OF", "REPLY_TO"):
        parents = edges[name].sort("dst")
        parent_author[parents["src"].to_numpy()] = author[parents["dst"].to_numpy()]
    links = edges["LINKS_TO"]
    links = links.with_columns(domain=tables.nodes["Link"]["domain"].gather(links["dst"]))
    return _content(
        tables, tweets, author, parent_author, edges["TAGGED"], links, edges["MENTIONS"]
    )


def draft_content(tables: Tables, drafts: pl.DataFrame, entities: Batch) -> Content:
    """The `Content` of unposted tweets, with a blank row at the end.

    `drafts` has `author_id`, `text`, `lang` and `created_at`. The tags, links and mentions in
    `entities` have a draft's row number as their `tweet_id`.
    """
    users = tables.nodes["User"]
    blank = pl.DataFrame(schema=tables.nodes["Tweet"].schema)
    tweets = pl.concat([blank, drafts.with_columns(type=pl.lit("post"))], how="diagonal_relaxed")
    author = np.append(locate(users["key"], drafts["author_id"]), np.int32(users.height))

    def named(table: str, column: str, *, fold: bool) -> pl.DataFrame:
        rows = entities.table(table)
        keys = pl.Series([key.casefold() if fold else key for key in rows[column]], dtype=pl.String)
        return rows.with_columns(src=pl.col("tweet_id").cast(pl.Int32), key=keys).unique(
            ["src", "key"]
        )

    def numbered(rows: pl.DataFrame, label: str) -> pl.DataFrame:
        return rows.with_columns(dst=locate(tables.nodes[label]["key"], rows["key"]))

    handles = users.select(key="handle", dst=pl.int_range(pl.len(), dtype=pl.Int32))
    return _content(
        tables,
        tweets,
        author,
        np.full_like(author, users.height),
        numbered(named("tags", "tag", fold=True), "Hashtag"),
        numbered(named("links", "url", fold=False), "Link"),
        named("mentions", "handle", fold=True).join(handles, on="key"),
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
    """`tags`, `links` and `mentions` are edges from rows of `tweets` (`src`) to nodes (`dst`)."""
    size, names = tweets.height + 1, Vocabulary.of(tables)
    tweets = pl.concat([tweets, tweets.clear(1)])
    known = pl.col("type").is_not_null()
    domains = links.select("src", "domain").drop_nulls().unique()
    counted = {
        "hashtag_count": tags,
        "link_count": links,
        "domain_count": domains,
        "mention_count": mentions,
    }
    facts = tweets.with_columns(
        *((pl.col("type") == kind).alias(f"is_{kind}") for kind in ("reply", "quote", "retweet")),
        *(
            pl.when(known).then(pl.Series(np.bincount(rows["src"], minlength=size))).alias(name)
            for name, rows in counted.items()
        ),
        text_length=pl.col("text").str.len_chars(),
        token_count=pl.col("tokens").list.len(),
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
        grouped(links, tables.nodes["Link"].height),
        grouped(
            domains.with_columns(dst=locate(names.domains, domains["domain"])), len(names.domains)
        ),
        grouped(mentions, tables.nodes["User"].height),
    )
