"""Times as epoch milliseconds, the form in which arrays hold them."""

import re
import time
from datetime import UTC, datetime, timedelta

from graph.core.errors import Problem

_UNITS = {"s": 1000, "m": 60_000, "h": 3_600_000, "d": 86_400_000, "w": 604_800_000}
_SPAN = re.compile(
    r"([0-9]{1,9}(?:\.[0-9]+)?) ?(|[smhdw]|(?:sec|second|min|minute|hr|hour|day|week)s?)"
)
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MILLISECOND = timedelta(milliseconds=1)


def now() -> int:
    return time.time_ns() // 1_000_000


def to_millis(moment: datetime) -> int:
    return (moment - _EPOCH) // _MILLISECOND


def iso(millis: int) -> str:
    """ISO 8601 in UTC, with a fraction only where there is one."""
    precision = "milliseconds" if millis % 1000 else "seconds"
    return (_EPOCH + millis * _MILLISECOND).isoformat(timespec=precision).replace("+00:00", "Z")


def parse_span(text: str) -> int:
    """The milliseconds in `90s`, `30 min`, `1.5h`, `7 days` or `2w`. A bare number is seconds."""
    match = _SPAN.fullmatch(re.sub(r"(?<=\d),(?=\d{3}(?!\d))", "", text.strip().lower()))
    if not match:
        raise Problem(f"{text[:40]!r} is not a length of time; write it like 30m, 12h or 7d.")
    return round(float(match[1]) * _UNITS[match[2][:1] or "s"])
