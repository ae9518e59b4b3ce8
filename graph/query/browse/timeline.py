"""Count dated events in equal steps."""

from datetime import UTC, datetime
from typing import TypedDict

import numpy as np

from graph.core.clock import iso, parse_span, to_millis
from graph.core.schema import UNDATED
from graph.core.strays import main_span

MIN_STEPS, MAX_STEPS = 12, 150
_STEPS = ("1s", "10s", "1m", "10m", "1h", "6h", "1d", "1w", "4w", "52w", "520w", "5200w")
# A step may reach past the years that can be written.
_CALENDAR = [to_millis(datetime(*day, tzinfo=UTC)) for day in ((1, 1, 1), (9999, 12, 31))]


class Timeline(TypedDict):
    """`counts[name][k]` events fall in the `step`, such as 6h, that starts at `at[k]`."""

    step: str | None
    at: list[str]
    counts: dict[str, list[int]]


def timeline(times: dict[str, np.ndarray], origin: int = UNDATED) -> Timeline:
    """Bin each series of `times`, in epoch milliseconds, starting no later than `origin`."""
    times = {name: dated for name, at in times.items() if len(dated := at[at != UNDATED])}
    if not times:
        return {"step": None, "at": [], "counts": {}}
    first = min(int(series.min()) for series in times.values())
    first = first if origin == UNDATED else min(first, origin)
    last = max(int(series.max()) for series in times.values())
    name = next(step for step in _STEPS if (last - first) // parse_span(step) < MAX_STEPS)
    step = parse_span(name)
    starts = range(first - first % step, max(last + 1, first + MIN_STEPS * step), step)
    return {
        "step": name,
        "at": [iso(min(max(start, _CALENDAR[0]), _CALENDAR[1])) for start in starts],
        "counts": {
            kind: np.bincount((series - starts[0]) // step, minlength=len(starts)).tolist()
            for kind, series in times.items()
        },
    }


def main_timeline(times: dict[str, np.ndarray]) -> Timeline:
    """As `timeline`, without the few far-off times, such as old quoted posts', that flatten it."""
    dated = np.concatenate([np.empty(0, np.int64), *(at[at != UNDATED] for at in times.values())])
    first, last = main_span(dated) if len(dated) else (0, 0)
    return timeline({name: at[(at >= first) & (at <= last)] for name, at in times.items()})
