"""A large snapshot together with what has changed since, at the cost of the changes alone."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from graph.core import clock
from graph.core.schema import DAY
from graph.core.strays import count_per_day, first_stray_day, just_after
from graph.snapshot.excerpt import Excerpt, excerpt
from graph.snapshot.files import Segment, Snapshot, State
from graph.snapshot.splicing import numberings, spliced
from graph.snapshot.tables import Changes, Tables, locate, updated

# The times of the events, and then of the follows: the base's, which of those rows are dead, and
# the recent segment's.
type _Times = list[tuple[np.ndarray, np.ndarray, np.ndarray]]


@dataclass(frozen=True, eq=False)
class Segmented(Snapshot):
    """The graph at present, for scoring pairs. Scores equal those on the `merged` snapshot.

    `tables` are the base's, and new nodes are numbered after its blank rows. Rows are no longer in
    order of time, so the arrays lack the events from the present on, whose times are in `later`.
    """

    base: Snapshot
    changes: Changes
    recent: Snapshot
    part: Excerpt
    # By label: the numbers of `recent`'s nodes, and the rows of those that replace the base's.
    numbers: dict[str, np.ndarray]
    renewed: dict[str, np.ndarray]
    at: int
    later: np.ndarray
    merged: Callable[[], Snapshot]

    def present(self) -> int:
        return self.at

    def all_tables(self) -> Tables:
        """This reads every row, but takes a small share of a merge's time: it indexes nothing."""
        return updated(self.tables, self.changes)

    def answers(self, times: Sequence[int]) -> bool:
        """Whether all of the arrays' events precede each of these times, and no others do."""
        first, last = min(times, default=self.at), max(times, default=self.at)
        return self.at <= first and not np.searchsorted(self.later, last)

    def numbered(self, label: str, in_base: np.ndarray, in_recent: np.ndarray) -> np.ndarray:
        """The numbers of nodes from their rows in both segments, which are blank where absent."""
        # A deleted node was part of the excerpt, and has the blank row of the recent segment.
        is_recent = in_recent < len(self.numbers[label]) - 1
        is_recent |= _find(self.part.nodes[label], in_base)[0]
        return np.where(is_recent, self.numbers[label][in_recent], in_base)

    def segments(self, label: str, numbers: np.ndarray) -> list[Segment]:
        renewed, rows = self._renewed[label]
        is_recent, places = _find(renewed, numbers)
        return [
            Segment(self.base, ~is_recent, numbers[~is_recent]),
            Segment(self.recent, is_recent, rows[places[is_recent]]),
        ]

    @cached_property
    def handles(self) -> pl.DataFrame:
        base, recent = (
            segment.handles.select("key", "handle", "observed_at")
            for segment in (self.base, self.recent)
        )
        is_outside = np.ones(base.height, bool)
        is_outside[self.part.nodes["User"]] = False
        return pl.concat([base.filter(is_outside), recent])

    @cached_property
    def _renewed(self) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        """By label, the renewed nodes' ascending numbers and their rows."""
        found = {}
        for label, rows in self.renewed.items():
            numbers, places = np.unique(self.numbers[label][rows], return_index=True)
            found[label] = numbers, rows[places]
        return found


def segmented(
    base: Snapshot, changes: Changes, state: State, merged: Callable[[], Snapshot]
) -> Segmented:
    """`base` after `changes`, which lead to `state`. `merged` is to give the same as one segment.

    The part that they touch is indexed as it was and as it is, and the one replaces the other.
    """
    part = excerpt(base, changes)
    before = Snapshot.of(state, part.tables)
    after = Snapshot.of(state, updated(part.tables, changes))
    renewed = {}
    for label, keys in {"User": base.user_ids[:0], "Tweet": base.tweet_ids[part.whole]}.items():
        rows = locate(after.names[label], pl.concat([keys, changes.fresh[label]["key"]]))
        renewed[label] = np.unique(rows[rows < len(after.names[label])])
    known = numberings(after, base)
    numbers = {label: known[label].numbers for label in renewed}

    times = [
        (base.arrays.events.at, part.events, after.arrays.events.at),
        (base.arrays.follows.at, part.follows, after.arrays.follows.at),
    ]
    present = _present(times)
    arrays = spliced(base, part, before, after.arrays, known, renewed, present)
    later = _since(times, present)
    recent = (changes, after, part, numbers, renewed)
    return Segmented(state, base.tables, arrays, base, *recent, present, later, merged)


def _present(times: _Times) -> int:
    """What `Snapshot.present` would give for the merged snapshot."""
    now = clock.now()
    until = (now // DAY + 1) * DAY - 1
    per_day = count_per_day(*(at for old, _, new in times for at in (old, new)), until=until)
    per_day.subtract(count_per_day(*(old[dead] for old, dead, _ in times), until=until))
    until = min(first_stray_day(per_day, now // DAY) * DAY, now + 1)
    last = []
    for old, dead, new in times:
        end = int(np.searchsorted(old, until))
        last += [old[np.setdiff1d(np.arange(max(end - len(dead) - 1, 0), end), dead)], new]
    return just_after(*last, until=until, otherwise=now)


def _since(times: _Times, start: int) -> np.ndarray:
    """The ascending times from `start` on."""
    parts = []
    for old, dead, new in times:
        rows = np.arange(np.searchsorted(old, start), len(old))
        parts += [old[np.setdiff1d(rows, dead)], new[new >= start]]
    return np.sort(np.concatenate(parts))


def _find(ascending: np.ndarray, numbers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Whether each of `numbers` is among the `ascending` ones, and if so where."""
    places = np.searchsorted(ascending, numbers)
    return places < np.searchsorted(ascending, numbers, "right"), places
