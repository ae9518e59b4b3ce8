"""Strays: events dated in the future, or so far after all others that the date must be a slip.

They stay in the graph, but set no default time. Days are whole UTC days since the epoch.
"""

from collections import Counter
from collections.abc import Mapping

import numpy as np

from graph.core.schema import DAY, HOUR, UNDATED

# Strays follow a gap of over SILENT_DAYS. The gap must also be longer than the span of the
# RHYTHM_EVENTS events before it, since long pauses are normal where events are rare.
SILENT_DAYS = 30
RHYTHM_EVENTS = 20
# A day with more events than this is a collection that has resumed.
MOST_IN_A_DAY = 10
FAR = 20


def main_span(times: np.ndarray) -> tuple[int, int]:
    """The first and last time, but for a few that would stretch the span over FAR times."""
    few = len(times) // 100 + (len(times) >= 10)
    low, high = np.partition(times, (few, -few - 1))[[few, -few - 1]]
    reach = FAR * max(high - low, HOUR)
    near = times[(times >= low - reach) & (times <= high + reach)]
    return int(near.min()), int(near.max())


def first_stray_day(events_per_day: Mapping[int, int], today: int) -> int:
    """The day from which on every event is a stray; tomorrow if only future ones would be.

    Past events are strays if they follow a long silence, are few on each day, and number at
    most half the square root of the events before them: 1 after 4, or 50 after 10,000.
    """
    past = sorted(item for item in events_per_day.items() if item[0] <= today and item[1])
    days, counts = np.array(past, np.int64).reshape(-1, 2).T
    cumulative = counts.cumsum()
    # Entry i of the arrays below is about the gap between days[i] and days[i + 1].
    before, after = cumulative[:-1], counts.sum() - cumulative[:-1]
    rhythm = days[:-1] - days[np.searchsorted(cumulative, before - RHYTHM_EVENTS, side="right")]
    busiest_after = np.maximum.accumulate(counts[:0:-1])[::-1]
    ends_the_data = (
        (np.diff(days) > np.maximum(rhythm, SILENT_DAYS))
        & (busiest_after <= MOST_IN_A_DAY)
        & (after <= np.sqrt(before) / 2)
    )
    return int(days[1:][ends_the_data].min(initial=today + 1))


def count_per_day(*ascending_times: np.ndarray, until: int) -> Counter[int]:
    """How many of the times, in epoch milliseconds from 1970 up to `until`, fall on each day."""
    events_per_day = Counter[int]()
    for times in ascending_times:
        first, end = np.searchsorted(times, [0, until])
        if first < end:
            days = np.arange(times[first] // DAY, times[end - 1] // DAY + 2)
            counts = np.diff(np.searchsorted(times[:end], days * DAY))
            busy = np.flatnonzero(counts)
            events_per_day.update(
                dict(zip(days[busy].tolist(), counts[busy].tolist(), strict=True))
            )
    return events_per_day


def strays_from(*ascending_times: np.ndarray, until: int) -> int:
    """The time in ms from which events before `until` are strays; at most the end of its day."""
    return first_stray_day(count_per_day(*ascending_times, until=until), until // DAY) * DAY


def newest_before(*ascending_times: np.ndarray, until: int) -> int | None:
    """The latest of the times that precede `until`, or None."""
    ends = ((times, np.searchsorted(times, until)) for times in ascending_times)
    return max((int(times[end - 1]) for times, end in ends if end), default=None)


def just_after(*ascending_times: np.ndarray, until: int, otherwise: int) -> int:
    """A millisecond after the latest known time that precedes `until`, if there is one."""
    newest = newest_before(*ascending_times, until=until)
    return otherwise if newest is None or newest == UNDATED else newest + 1
