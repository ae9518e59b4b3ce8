"""Sort the tables by time and index them."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl

from graph.core.schema import ACTION_EDGES, UNDATED
from graph.ingest.fields import HISTORY, MISSING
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

THREADS = 2


def build(tables: Tables) -> Arrays:
    """The time-sorted and indexed arrays that features and samplers read."""
    users, tweets = tables.nodes["User"], tables.nodes["Tweet"]
    # NumPy and Polars let go of the interpreter's lock while they sort.
    with ThreadPoolExecutor(THREADS) as pool:
        follows = pool.submit(_follows, tables.edges["FOLLOWS"], users.height + 1)
        profiles = pool.submit(_history, users["history"], len(HISTORY["User"]), undated=True)
        # Undated, a tweet's counts could be its final ones, which give the outcome away.
        counts = pool.submit(_history, tweets["history"], len(HISTORY["Tweet"]), undated=False)
        content = stored_content(tables)
        events = _events(tables, content, pool)
        return Arrays(
            events,
            _tallies(tables, events, content, pool),
            follows.result(),
            content,
            np.append(users["created_at"].fill_null(UNDATED).to_numpy(), UNDATED),
            profiles.result(),
            counts.result(),
        )


def _events(tables: Tables, content: Content, pool: ThreadPoolExecutor) -> Events:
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
    ordered = _by_time(pl.concat(parts).filter(pl.col("at") != UNDATED))
    at, user, tweet, kinds = (column.to_numpy(writable=True) for column in ordered)
    rows = _rows((kinds != SHOWN) & (user != nobody))
    of_user = pool.submit(lambda: index(user[rows], rows, nobody + 1))
    of_tweet = index(tweet[rows], rows, blank + 1)
    return Events(at, user, tweet, kinds, of_user.result(), of_tweet)


def _by_time(rows: pl.DataFrame) -> pl.DataFrame:
    """Sorted by all columns, which is twice as quick once the first is in order."""
    return rows.sort("at").sort(pl.all())


def _rows(mask: np.ndarray) -> np.ndarray:
    return np.arange(len(mask), dtype=np.int32)[mask]


def _tallies(tables: Tables, events: Events, content: Content, pool: ThreadPoolExecutor) -> Tallies:
    nobody, names = tables.nodes["User"].height, Vocabulary.of(tables)
    every = np.arange(len(events.at), dtype=np.int32)

    def tally(keys: np.ndarray, rows: np.ndarray, size: int) -> Index:
        return index(keys * KINDS + events.kind[rows], rows, size * KINDS)

    def known(keys: np.ndarray, unknown: int, size: int) -> Index:
        rows = _rows(keys != unknown)
        return tally(keys[rows], rows, size)

    def through(entities: Index, size: int) -> Index:
        rows, items = gathered(entities, events.tweet if size else every[:0])
        return tally(items, rows, size)

    def with_readers(of_tweet: np.ndarray, unknown: int, size: int) -> tuple[Index, Paired]:
        keys = of_tweet[events.tweet]
        by_key = known(keys, unknown, size)
        # Grouping an index by reader keeps its order within each reader.
        places = index(events.user[by_key.items], every[: len(by_key.items)], nobody + 1)
        rows = by_key.items[places.items]
        return by_key, Paired(places.start, rows, keys[rows] * KINDS + events.kind[rows])

    authors = pool.submit(with_readers, content.author, nobody, nobody + 1)
    languages = pool.submit(with_readers, content.language, -1, len(names.languages))
    single = {
        "everything": pool.submit(index, events.kind, every, KINDS),
        "tweet": pool.submit(tally, events.tweet, every, len(content.author)),
        "reader": pool.submit(known, events.user, nobody, nobody + 1),
        "hashtag": pool.submit(through, content.hashtags, tables.nodes["Hashtag"].height),
        "link": pool.submit(through, content.links, tables.nodes["Link"].height),
        "domain": pool.submit(through, content.domains, len(names.domains)),
    }
    author, reader_author = authors.result()
    language, reader_language = languages.result()
    return Tallies(
        author=author,
        language=language,
        reader_author=reader_author,
        reader_language=reader_language,
        **{name: future.result() for name, future in single.items()},
    )


def _follows(edges: pl.DataFrame, users: int) -> Follows:
    # A follow that was seen to be in place at a time is visible at that time too.
    visible = pl.when(pl.col("at") != UNDATED).then(pl.col("at") - pl.col("flag")).otherwise("at")
    ordered = _by_time(edges.select(visible.alias("at"), "src", "dst"))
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
        Index.packed(places.start, of_dst.items[places.items]),
    )


def _history(lists: pl.Series, width: int, *, undated: bool) -> History:
    """Unpack `history` lists, with a time and `width` values a row. `undated` keeps such rows."""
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
    return History(start, start[1:], rows[:, 0].copy(), np.take_along_axis(values, source, axis=0))
