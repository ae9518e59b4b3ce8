"""Filters that put values into words."""

import re
from collections.abc import Mapping
from datetime import datetime
from math import isfinite
from typing import Any
from urllib.parse import quote

from markupsafe import Markup

from app.output.report.tables import label
from app.output.text_tables import counted

_UNITS = {"s": "second", "m": "minute", "h": "hour", "d": "day", "w": "week"}
# Python's \w lacks the combining marks that are part of Latin, Arabic, Indic and Thai words.
_MARKS = "\u0300-\u036f\u064b-\u065f\u0900-\u0963\u0966-\u0dff\u0e31-\u0e4e"
# An address ends before its sentence's punctuation. One that a retweet cut short leads nowhere.
_LINKABLE = re.compile(
    r"(?P<url>https?://(?![^\s<>]*…)(?:[!#-'*-;=?-~]|\(\S*?\))+(?<![.,:;!?']))|https?://\S+"
    rf"|(?<![\w&])[#＃](?!\d+\b)(?P<tag>[\w{_MARKS}]+)"
    r"|(?<![\w@])@(?P<handle>[A-Za-z0-9_]+(?:[.-][A-Za-z0-9]+)*)"
)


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


def without(record: Mapping[str, Any], *keys: str) -> dict[str, Any]:
    return {key: value for key, value in record.items() if key not in keys}


def user_url(user_id: str) -> str:
    return f"/users/{quote(user_id, safe=':')}"


def tweet_url(tweet_id: str) -> str:
    return f"/tweets/{quote(tweet_id, safe=':')}"


def hashtag_url(tag: str) -> str:
    return f"/hashtags/{quote(tag, safe='')}"


def link_url(url: str) -> str:
    return f"/links?url={quote(url, safe='')}"


def post_on_platform(tweet_id: str) -> tuple[str, str] | None:
    """The platform's name and the post's address there, if the id is a platform's."""
    if match := re.fullmatch(r"at://([\w:.-]+)/app\.bsky\.feed\.post/([\w.~-]+)", tweet_id):
        return "Bluesky", f"https://bsky.app/profile/{match[1]}/post/{match[2]}"
    if re.fullmatch("[0-9]{10,}", tweet_id):
        return "X", f"https://x.com/i/status/{tweet_id}"
    return None


def profile_on_platform(user_id: str, handle: str | None) -> tuple[str, str] | None:
    """As `post_on_platform`. An id is preferred to a handle, which may have changed hands."""
    if re.fullmatch(r"did:[\w:.-]+|@[\w-]+(\.[\w-]+)+", user_id):
        return "Bluesky", f"https://bsky.app/profile/{user_id.removeprefix('@')}"
    if re.fullmatch(r"@\w{1,15}", user_id):
        return "X", f"https://x.com/{user_id[1:]}"
    is_simulated = handle == f"user_{user_id}"
    if re.fullmatch("[0-9]+", user_id) and not is_simulated:
        return "X", f"https://x.com/i/user/{user_id}"
    return None


def linked(text: str) -> Markup:
    """A user's text as HTML, in which addresses, hashtags and handles are links."""
    html, end = Markup(), 0
    for match in _LINKABLE.finditer(text):
        if match["url"]:
            link = Markup('<a href="{0}" rel="noreferrer nofollow" target="_blank">{0}</a>')
            html += text[end : match.start()] + link.format(match[0])
        elif match["tag"] or match["handle"]:
            tag = match["tag"]
            href = hashtag_url(tag) if tag else f"/search?q=%40{match['handle']}"
            html += text[end : match.start()] + Markup('<a href="{}">{}</a>').format(href, match[0])
        else:
            continue
        end = match.end()
    return html + text[end:]


def is_web_address(text: Any) -> bool:
    """Whether the text may become a link: only http and https may, and javascript: must not."""
    return isinstance(text, str) and text.lower().startswith(("http://", "https://"))


FILTERS = {
    f.__name__: f
    for f in (
        *(number, figure, percent, counted, day, minute, duration, seconds_since, step),
        *(words, without, user_url, tweet_url, hashtag_url, link_url, is_web_address, linked),
        *(post_on_platform, profile_on_platform),
    )
}
