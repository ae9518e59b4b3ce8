"""What the change log has brought since a snapshot was made."""

from functools import reduce

from graph.core.db import Database
from graph.snapshot.pull import pull_changes
from graph.snapshot.tables import Changes
from graph.state.changelog import Position


class Backlog:
    """The changes that were pulled from the log, in stretches that each end at a `seq`."""

    def __init__(self, db: Database, start: Position) -> None:
        self.db, self.end = db, start
        self.changes: Changes | None = None
        self._stretches: list[tuple[int, Changes]] = []

    @property
    def rows(self) -> int:
        return self.changes.rows.height if self.changes else 0

    def extend(self, end: Position, most: int) -> Changes | None:
        """Add the stretch up to `end`. None if the log lacks it, or it would pass `most` rows."""
        if more := pull_changes(self.db, self.end, end, most - self.rows):
            self.end, self.changes = end, self.changes.then(more) if self.changes else more
            self._stretches.append((end.seq, more))
        return more

    def since(self, start: Position) -> Backlog:
        """For a later base, without pulling again. It may repeat changes that the base has."""
        later = Backlog(self.db, start)
        if start._replace(seq=self.end.seq) == self.end and start.seq < self.end.seq:
            later._stretches = [(seq, part) for seq, part in self._stretches if seq > start.seq]
            later.end = self.end
            later.changes = reduce(Changes.then, (part for _, part in later._stretches))
        return later
