"""Filters that put values into words."""

import re
from datetime import datetime
from math import isfinite
from typing import Any
from urllib.parse import quote

from markupsafe import Markup, escape

from app.output.report.tables import label
from app.output.text_tables import counted

_UNITS = {"s": "second", "m": "minute", "h": "hour", "d": "day", "w": "week"}


def number(value: Any) -> str:
    if not (isinstance(value, int | float) and isfinite(value)):
        return "–"
    return f"{value:,.0f}" if value == round(value) or abs(value) >= 1000 else f"{value:.3g}"


def figure(value: Any) -> str:
    """A score or a metric, whose column should line up."""
    return f"{value:.3f}" if isinstance(value, int | float) else "–"


def percent(value: Any) -> str:
    return f"{value:.1%}" if isinstance(value, int | float) else "–"


def day(text: Any) -> str:
    return text[:10] if isinstance(text, str) else "–"


def minute(text: Any) -> str:
    return text[:16].replace("T", " ") if isinstance(text, str) else "–"


def duration(seconds: float | None) -> str:
    if seconds is None:
        return "–"
    for unit, size in (("d", 86_400), ("h", 3600), ("min", 60)):
        if abs(seconds) >= 1.5 * size:
            return f"{number(round(seconds / size, 1))} {unit}"
    return f"{number(round(seconds, 1))} s"


def seconds_since(end: str | None, start: str | None) -> float | None:
    if not (start and end):
        return None
    return (datetime.fromisoformat(end) - datetime.fromisoformat(start)).total_seconds()


def step(span: str) -> str:
    """`1h` as `hour`, and `6h` as `6 hours`."""
    return counted(int(span[:-1]), _UNITS[span[-1]]).removeprefix("1 ")


def words(name: str) -> str:
    spaced = re.sub("[_-]", " ", name)
    title = spaced if label(name) == name else label(name)
    return title[:1].upper() + title[1:]


def prose(text: str) -> Markup:
    """One of our messages as HTML, in which what stands between backticks is code."""
    return Markup(re.sub("`([^`]+)`", r"<code>\1</code>", str(escape(text))))


def user_url(user_id: str) -> str:
    return f"/users/{quote(user_id, safe=':')}"


def tweet_url(tweet_id: str) -> str:
    return f"/tweets/{quote(tweet_id, safe=':')}"


def is_web_address(text: Any) -> bool:
    """Whether the text may become a link: only http and https may, and javascript: must not."""
    return isinstance(text, str) and text.lower().startswith(("http://", "https://"))


FILTERS = {
    f.__name__: f
    for f in (
        *(number, figure, percent, counted, day, minute, duration, seconds_since, step),
        *(words, prose, user_url, tweet_url, is_web_address),
    )
}
