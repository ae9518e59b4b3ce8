"""Find a load's stray times among the graph's events, by the rule in `graph.core.strays`."""

from collections import Counter, defaultdict

import polars as pl

from graph.core import clock
from graph.core.schema import DAY, TIMED_EDGES, millis
from graph.core.strays import MOST_IN_A_DAY, first_stray_day
from graph.ingest.batch import Batch
from graph.ingest.formats.text import LINE
from graph.ingest.load.summary import FileSummary
lazy from graph.core.db import Database
lazy from graph.core.lookups import social_counts
lazy from graph.state import changelog

# Undated events are counted under this day, so that the counts add up to the graph's.
_NO_DAY = -1
_TIMES = {"tweets": "created_at", "engagements": "at", "reposts": "at", "follows": "at"}
_SCAN = f"""
    CALL () {{
        MATCH ()-[r:{"|".join(TIMED_EDGES)}]->() RETURN {millis("r.at")} AS at
        UNION ALL MATCH ()-[:POSTED]->(t) RETURN {millis("t.created_at")} AS at
    }}
    WITH CASE WHEN at >= 0 THEN at / {DAY} ELSE {_NO_DAY} END AS day, count(*) AS events
    RETURN collect(day) AS days, collect(events) AS events
"""


class DailyCounts:
    """How many events each file has on each day since 1970, and the line of the first."""

    def __init__(self) -> None:
        self.events: dict[FileSummary, Counter[int]] = defaultdict(Counter)
        self.lines: dict[tuple[FileSummary, int], int] = {}

    def add(self, file: FileSummary, batch: Batch) -> None:
        for name in _TIMES.keys() & batch.tables.keys():
            if (rows := batch.table(name)).is_empty():
                continue
            day = (pl.col(_TIMES[name]).cast(pl.Int64) // DAY).fill_null(_NO_DAY).clip(_NO_DAY)
            # A post is one event, however often it is quoted.
            events = pl.col("id").n_unique() if name == "tweets" else pl.len()
            days = rows.group_by(day).agg(events, pl.col(LINE).min())
            for number, count, line in days.iter_rows():
                self.events[file][number] += count
                self.lines[file, number] = min(line, self.lines.get((file, number), line))

    def note_strays(self, db: Database | None, is_repeat: bool) -> None:
        """Set each file's `strays`, with a note. Without `db`, the files are judged alone."""
        loaded = Counter[int]()
        for events in self.events.values():
            loaded.update(events)
        if not loaded:
            return
        today = clock.now() // DAY
        first = _first_stray(_with_graph(db, loaded, today, is_repeat) if db else loaded, today)
        for file, events in self.events.items():
            if days := [day for day in events if day >= first]:
                file.strays = sum(events[day] for day in days)
                line, day = min((self.lines[file, day], day) for day in days)
                file.notes.append(
                    f"Stray times, in the future or long after all other events: {file.strays:,}. "
                    f"The first is {clock.iso(day * DAY)[:10]} on line {line}; check its year. "
                    "They set no default time."
                )


def _first_stray(events_per_day: Counter[int], today: int) -> int:
    return first_stray_day({day: n for day, n in events_per_day.items() if day != _NO_DAY}, today)


def _with_graph(db: Database, loaded: Counter[int], today: int, is_repeat: bool) -> Counter[int]:
    """The graph's events per day, after the load.

    Counting them reads every edge, so loads keep an estimate on the `Counter` node. It is counted
    anew only to confirm a stray, or where it knows too little of the graph to rule one out.
    """
    estimate = _read_counts(
        db, "MATCH (c:Counter {id: 'log'}) RETURN c.days AS days, c.events AS events"
    )
    events = estimate | loaded if is_repeat else estimate + loaded
    last = max((day for day in loaded if _NO_DAY < day <= today), default=None)
    if last is not None and events[last] <= MOST_IN_A_DAY:
        counts = social_counts(db)
        stored = sum(counts[name] for name in ("POSTED", *TIMED_EDGES))
        if stored > 2 * events.total() or last >= _first_stray(events, today):
            events = _read_counts(db, _SCAN)
    query = "MATCH (c:Counter {id: 'log'}) SET c.days = $days, c.events = $events RETURN c.id"
    changelog.locked(db, query, days=list(events), events=list(events.values()))
    return events


def _read_counts(db: Database, query: str) -> Counter[int]:
    rows = [row for row in db.read(query) if row["days"]]
    return Counter({d: n for row in rows for d, n in zip(row["days"], row["events"], strict=True)})
