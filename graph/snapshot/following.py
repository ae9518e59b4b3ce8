"""Keep one process's recent segment in step with the change log."""

from collections.abc import Callable
from contextlib import suppress

import numpy as np

from graph.core import clock
from graph.snapshot.cache import SnapshotCache, graph_state
from graph.snapshot.files import Snapshot, State
from graph.snapshot.pull import pull_changes
from graph.snapshot.segmented import Segmented, segmented
from graph.snapshot.tables import Changes
from graph.state import changelog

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
        self._last: tuple[Segmented, Changes, int] | None = None

    def wants_merging(self) -> bool:
        return bool(self._last and self._last[1].rows.height > MERGE_AFTER)

    def catch_up(self, report: Callable[[str], None] = lambda step: None) -> Snapshot:
        """A snapshot with all that was written before this call, segmented if that is quicker."""
        if (base := self.cache.stored()) and is_large(base):
            # The base's file is mapped anew, and other processes may just have replaced it.
            with suppress(FileNotFoundError):
                if snapshot := self._follow(base, graph_state(self.cache.db)):
                    return snapshot
        self._last = None
        return self.cache.catch_up(report)

    def _follow(self, base: Snapshot, now: State) -> Segmented | None:
        """None if nothing has changed, or the log does not say what has."""
        db, made = self.cache.db, clock.now()
        changes: Changes | None
        if self._last and self._last[0].base is base:
            last, changes, then = self._last
            if last.state.position != now.position:
                room = MAX_RECENT - changes.rows.height
                more = pull_changes(db, last.state.position, now.position, room)
                changes = more and changes.then(more)
            # An event that was dated in the future moves the present when its time comes.
            elif not np.any((then < last.later) & (last.later <= made)):
                return last
        else:
            changes = pull_changes(db, base.state.position, now.position, MAX_RECENT)
        if changes is None:
            return None
        snapshot = segmented(base, changes, now, self.merged)
        expected = base.state.counts_after(snapshot.part.tables, snapshot.recent.tables)
        expected.pop("TIED", None)  # No pair's score depends on ties, so the excerpt has none.
        if expected.items() - now.counts.items() and changelog.position(db) == now.position:
            return None  # The log leaves something out, and a merge will find what.
        self._last = snapshot, changes, made
        return snapshot
