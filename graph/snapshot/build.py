"""Sort the tables by time and index them."""

import numpy as np
import polars as pl

from graph.fields import HISTORY, MISSING
from graph.schema import ACTION_EDGES, UNDATED
from graph.snapshot.arrays import (
    KINDS,
    POSTED,
    SHOWN,
    Arrays,
    Content,
    Events,
    Follows,
    History,
    Index,
    Paired,
    Tallies,
    gathered,
    index,
)
from graph.snapshot.content import Vocabulary, stored_content
from graph.snapshot.tables import Tables


def build(tables: Tables) -> Arrays:
    users, tweets = tables.nodes["User"], tables.nodes["Tweet"]
    content = stored_content(tables)
    events = _events(tables, content)
    return Arrays(
        events,
        _tallies(tables, events, content),
        _follows(tables.edges["FOLLOWS"], users.height + 1),
        content,
        np.append(users["created_at"].fill_null(UNDATED).to_numpy(), UNDATED),
        _history(users["history"], len(HISTORY["User"]), undated=True),
        # Undated, a tweet's counts could be its final ones, which give the outcome away.
        _history(tweets["history"], len(HISTORY["Tweet"]), undated=False),
    )


def _events(tables: Tables, content: Content) -> Events:
    nobody, blank = tables.nodes["User"].height, tables.nodes["Tweet"].height
    posts = pl.DataFrame(
        {
            "at": content.created_at,
            "src": content.author,
            "dst": np.arange(blank + 1, dtype=np.int32),
        }
    )
    parts = [posts.with_columns(kind=pl.lit(POSTED, pl.Int8))]
    for kind, name in enumerate(ACTION_EDGES.values()):
        # An impression with an unknown outcome would drag every past rate down.
        edges = tables.edges[name].filter(pl.col("flag") >= 0)
        parts.append(edges.select("at", "src", "dst", kind=pl.lit(kind, pl.Int8)))
    ordered = pl.concat(parts).filter(pl.col("at") != UNDATED).sort("at", "src", "dst", "kind")
    at, user, tweet, kinds = (column.to_numpy(writable=True) for column in ordered)
    rows = np.flatnonzero((kinds != SHOWN) & (user != nobody))
    return Events(
        at,
        user,
        tweet,
        kinds,
        index(user[rows], rows, nobody + 1),
        index(tweet[rows], rows, blank + 1),
    )


def _tallies(tables: Tables, events: Events, content: Content) -> Tallies:
    nobody, names = tables.nodes["User"].height, Vocabulary.of(tables)
    every = np.arange(len(events.at))

    def tally(keys: np.ndarray, rows: np.ndarray, size: int) -> Index:
        return index(keys * KINDS + events.kind[rows], rows, size * KINDS)

    def known(keys: np.ndarray, unknown: int, size: int) -> Index:
        rows = np.flatnonzero(keys != unknown)
        return tally(keys[rows], rows, size)

    def through(entities: Index, size: int) -> Index:
        rows, items = gathered(entities, events.tweet if size else every[:0])
        return tally(items, rows, size)

    def by_reader(by_key: Index, keys: np.ndarray) -> Paired:
        # Grouping an index by reader keeps its order within each reader.
        places = index(events.user[by_key.items], np.arange(len(by_key.items)), nobody + 1)
        rows = by_key.items[places.items]
        return Paired(places.start, rows, keys[rows] * KINDS + events.kind[rows])

    authors, languages = content.author[events.tweet], content.language[events.tweet]
    by_author = known(authors, nobody, nobody + 1)
    by_language = known(languages, -1, len(names.languages))
    return Tallies(
        everything=index(events.kind, every, KINDS),
        tweet=tally(events.tweet, every, len(content.author)),
        reader=known(events.user, nobody, nobody + 1),
        author=by_author,
        hashtag=through(content.hashtags, tables.nodes["Hashtag"].height),
        link=through(content.links, tables.nodes["Link"].height),
        domain=through(content.domains, len(names.domains)),
        language=by_language,
        reader_author=by_reader(by_author, authors),
        reader_language=by_reader(by_language, languages),
    )


def _follows(edges: pl.DataFrame, users: int) -> Follows:
    # A follow that was seen to be in place at a time is visible at that time too.
    visible = pl.when(pl.col("at") != UNDATED).then(pl.col("at") - pl.col("flag")).otherwise("at")
    ordered = edges.select(visible.alias("at"), "src", "dst").sort("at", "src", "dst")
    at, src, dst = (column.to_numpy(writable=True) for column in ordered)
    rows = np.arange(len(at))
    of_dst = index(dst, rows, users)
    places = index(src[of_dst.items], rows, users)
    return Follows(
        at,
        src,
        dst,
        index(src, rows, users),
        of_dst,
        Index(places.start, of_dst.items[places.items]),
    )


def _history(lists: pl.Series, width: int, *, undated: bool) -> History:
    lengths = lists.list.len().fill_null(0).to_numpy() // (width + 1)
    rows = lists.filter(lengths > 0).explode().drop_nulls().to_numpy().reshape(-1, width + 1)
    node = np.repeat(np.arange(len(lists)), lengths)
    kept = (rows[:, 1:] != MISSING).any(axis=1) & (undated | (rows[:, 0] != UNDATED))
    rows, node = rows[kept], node[kept]
    start = index(node, np.arange(len(node)), len(lists) + 1).start

    values = np.where(rows[:, 1:] == MISSING, np.nan, rows[:, 1:]).astype(np.float32)
    own = np.arange(len(node))[:, None]
    # Each value comes from the last row that has it, but never from before the node's first row.
    source = np.maximum.accumulate(np.where(np.isnan(values), start[node][:, None], own), axis=0)
    return History(start, rows[:, 0].copy(), np.take_along_axis(values, source, axis=0))
