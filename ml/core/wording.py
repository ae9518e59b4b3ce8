"""Figures as people say them, for the reasons and notes of every task."""

from graph.core.schema import DAY, HOUR, MINUTE

PLURALS = {"like": "likes", "retweet": "retweets", "reply": "replies", "quote": "quotes"}
_UNITS = {"year": 365 * DAY, "day": DAY, "hour": HOUR, "minute": MINUTE, "second": 1000}


def number_words(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{round(value, 4):.3g}"


def share_words(share: float) -> str:
    return f"{share:.0%}" if abs(share) >= 0.1 else f"{share:.1%}"


def span_words(millis: float) -> str:
    """Such as `10 minutes` or `1.5 days`."""
    if 0 < millis < 1000:
        return "under a second"
    unit = next((unit for unit, size in _UNITS.items() if millis >= size), "second")
    amount = round(float(millis) / _UNITS[unit], 1)
    return f"{amount:g} {unit}{'s' * (amount != 1)}"


def time_of_day(hours: float) -> str:
    return f"{int(hours):02}:{int(hours % 1 * 60):02}"
