"""`XWindow` nodes: for each window of time, the triplets seen and the share of posts collected."""

from dataclasses import dataclass
from typing import Any, TypedDict, cast

from neo4j import ManagedTransaction

from graph.core.clock import iso
from graph.core.db import Database

_WINDOW = """
    MERGE (w:XWindow {collection: $collection, start: $start})
    ON CREATE SET w.end = $end, w.opened_at = timestamp(), w.triplets = [], w.counts = [],
        w.planned = 0.0, w.covered = 0.0, w.asked = 0, w.found = 0, w.expired = 0
"""


@dataclass
class Interval:
    """The part [since, until) of the window [start, end), in epoch milliseconds.

    `guessed` and `streamed` are the shares of all posts that each way covers, times milliseconds.
    """

    start: int
    end: int
    since: int
    until: int
    guessed: float
    streamed: float


class Window(TypedDict):
    """How much of a period was collected by guessing ids.

    `planned` and `coverage` are percents of all posts, and `sample` is the number of posts that
    the triplets' shares came from. `asked`, `found` and `expired` count guessed ids.
    """

    collection: str
    since: str
    until: str
    planned: float
    coverage: float
    sample: int
    asked: int
    found: int
    expired: int


def add_interval(tx: ManagedTransaction, collection: str, interval: Interval) -> None:
    """Add an interval whose guesses were just queued to its window's planned coverage."""
    query = f"""
        {_WINDOW}
        SET w.since = coalesce(w.since, $since), w.until = $until,
            w.planned = w.planned + $guessed + $streamed, w.covered = w.covered + $streamed
    """
    tx.run(query, vars(interval), collection=collection).consume()


def save_sample(
    db: Database, collection: str, start: int, end: int, counts: dict[int, int]
) -> None:
    """Set a window's count of posts for each triplet. Guessed posts would bias it."""
    sample = {"triplets": list(counts), "counts": list(counts.values())}
    query = f"{_WINDOW} SET w += $sample"
    db.write(query, collection=collection, start=start, end=end, sample=sample)


def samples(db: Database, start: int | None = None) -> list[dict[str, Any]]:
    """The `start`, `end`, `triplets` and `counts` of one window, or of all in order of time."""
    query = """
        MATCH (w:XWindow) WHERE $start IS NULL OR w.start = $start
        WITH w ORDER BY size(w.counts) DESC, w.opened_at
        WITH w.start AS start, head(collect(w)) AS w
        RETURN start, w.end AS end, w.triplets AS triplets, w.counts AS counts ORDER BY start
    """
    return db.read(query, start=start)


def latest(db: Database, limit: int, collection: str | None = None) -> list[Window]:
    """The newest windows in which ids were guessed, oldest first."""
    query = """
        MATCH (w:XWindow)
        WHERE w.since IS NOT NULL AND ($collection IS NULL OR w.collection = $collection)
        WITH w ORDER BY w.start DESC LIMIT $limit
        RETURN w.collection AS collection, w.since AS since, w.until AS until,
            round(100 * w.planned / (w.until - w.since), 3) AS planned,
            round(100 * w.covered / (w.until - w.since), 3) AS coverage,
            reduce(sum = 0, count IN w.counts | sum + count) AS sample,
            w.asked AS asked, w.found AS found, w.expired AS expired
        ORDER BY since
    """
    rows = db.read(query, limit=limit, collection=collection)
    return [
        cast(Window, row | {"since": iso(row["since"]), "until": iso(row["until"])}) for row in rows
    ]
