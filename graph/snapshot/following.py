"""Keep one process's recent segment in step with the change log."""

from collections.abc import Callable
from contextlib import suppress

import numpy as np

from graph.core import clock
from graph.snapshot.backlog import Backlog
from graph.snapshot.cache import SnapshotCache, graph_state, is_beyond_log
from graph.snapshot.files import Snapshot, State
from graph.snapshot.segmented import Segmented, segmented

# Nodes and edges. A smaller snapshot is merged as quickly as a segment is made.
SEGMENTED_FROM = 250_000
# Logged rows: past these a server merges in the background, and anyone before going on.
MERGE_AFTER, MAX_RECENT = 50_000, 300_000


def is_large(snapshot: Snapshot) -> bool:
    return snapshot.state.size() >= SEGMENTED_FROM


class Follower:
    """`merged` is what its segmented snapshots turn to; by default the cache's `catch_up`."""

    def __init__(self, cache: SnapshotCache, merged: Callable[[], Snapshot] | None = None) -> None:
        self.cache, self.merged = cache, merged or cache.catch_up
        # The last one that was made, its changes, and when that was.
        self._last: tuple[Segmented, Backlog, int] | None = None

    def wants_merging(self) -> bool:
        return bool(self._last and self._last[1].rows > MERGE_AFTER)

    def catch_up(self, report: Callable[[str], None] = lambda step: None) -> Snapshot:
        """A snapshot with all that was written before this call, segmented if that is quicker."""
        if (base := self.cache.stored()) and is_large(base):
            # The base's file is mapped anew, and other processes may just have replaced it.
            with suppress(FileNotFoundError):
                if snapshot := self._follow(base, graph_state(self.cache.db)):
                    return snapshot
        self._last = None
        return self.cache.catch_up(report)

    def _follow(self, base: Snapshot, now: State) -> Snapshot | None:
        """None if the log does not say what has changed."""
        db, made, start = self.cache.db, clock.now(), base.state.position
        if base.state == now:
            self._last = None
            return base
        backlog = Backlog(db, start)
        if self._last:
            last, backlog, then = self._last
            if last.base is not base:
                backlog = backlog.since(start)
            # An event that was dated in the future moves the present when its time comes.
            elif last.state == now and not np.any((then < last.later) & (last.later <= made)):
                return last
        if backlog.end != now.position and not backlog.extend(now.position, MAX_RECENT):
            return None
        if not backlog.changes:
            return None
        snapshot = segmented(base, backlog.changes, now, self.merged)
        expected = base.state.counts_after(snapshot.part.tables, snapshot.recent.tables)
        expected.pop("TIED", None)  # No pair's score depends on ties, so the excerpt has none.
        if is_beyond_log(db, now, now.counts | expected):
            return None
        self._last = snapshot, backlog, made
        return snapshot
