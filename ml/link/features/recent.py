"""What compiled routines must ask a snapshot's recent segment, which is mostly empty."""

import numpy as np

from graph.snapshot.arrays import Index, Recent, entry_key
from ml.core.compiling import subroutine, wide
from ml.link.features.search import below

_entry_key = subroutine(entry_key)


@subroutine
def base_rows(times: np.ndarray, recent: Recent) -> int:
    """How many of all events' `times` are the base's, which are sorted and in the tallies."""
    return len(times) - len(recent.places)


@subroutine
def is_dead(recent: Recent, event: int) -> bool:
    """Whether the base's row no longer counts."""
    place = below(recent.dead, 0, len(recent.dead), event)
    return place < len(recent.dead) and recent.dead[place] == event


@subroutine
def events_since(times: np.ndarray, recent: Recent, event: int, cut: int) -> int:
    """How many events there are from the row `event` on, in order of time, among `cut` rows."""
    places, dead = recent.places, recent.dead
    if not len(places) and not len(dead):
        return cut - event
    added = event - base_rows(times, recent)
    place = places[added] if added >= 0 else event
    if added < 0:
        added = below(places, 0, len(places), event + 1)
    return cut - len(dead) - (place - below(dead, 0, len(dead), place) + added)


@subroutine
def tallied(tally: Index, key: int) -> tuple[int, int]:
    """The key's span of a tally's items. It is empty for a node that is newer than the base."""
    return (wide(tally.start[key]), wide(tally.end[key])) if key < len(tally.end) else (0, 0)


@subroutine
def entries(keys: np.ndarray, tally: int, reader: int, key: int, count: int) -> tuple[int, int]:
    """The span of `Entries.keys` that holds `count` keys of a tally, from `key` on."""
    first = _entry_key(wide(tally), wide(reader), wide(key))
    low = below(keys, 0, len(keys), first)
    return low, below(keys, low, len(keys), first + count)
