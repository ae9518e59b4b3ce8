"""Figures for the pages' scripts to draw. Plotly reads markup, so they hold no user's text."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import accumulate
from typing import Any

from app.web.pages.formatting import user_url, words

BLUE, GREY, RED = "#3b6fd4", "#94a0b2", "#d9534f"
COLOURS = {
    "like": "#e0648a",
    "retweet": "#23a079",
    "reply": "#7c6bd6",
    "quote": "#dd9f2a",
    "context": GREY,
    "readers": GREY,
    "validation": GREY,
    "in_the_graph": GREY,
    "spike": RED,
    "bot": RED,
}
MAX_BARS = 160
_AREA = {"stackgroup": "all", "mode": "lines", "line": {"width": 0, "shape": "hvh"}}

Chart = dict[str, Any]
Series = Mapping[str, Sequence[float]]


def bars(x: Sequence[Any], series: Series, x_title: str = "") -> Chart:
    """A stacked bar chart. Over MAX_BARS bars would be slow and too thin, so they become areas."""
    shape = {"type": "bar"} if len(x) <= MAX_BARS else _AREA
    traces = [
        shape | trace(name, x, y) | {"fillcolor": COLOURS.get(name, BLUE)}
        for name, y in series.items()
        if any(y)
    ]
    return figure(traces, **_count_axes(series, x_title), barmode="stack", bargap=0.12)


def lines(x: Sequence[Any], series: Series, x_title: str = "") -> Chart:
    traces = [trace(name, x, y) | {"mode": "lines"} for name, y in series.items() if any(y)]
    return figure(traces, **_count_axes(series, x_title))


def running_totals(timeline: Mapping[str, Any]) -> Chart:
    totals = {name: list(accumulate(counts)) for name, counts in timeline["counts"].items()}
    return lines(timeline["at"], totals)


def trace(name: str, x: Sequence[Any], y: Sequence[Any]) -> Chart:
    return {"name": words(name), "x": x, "y": y, "marker": {"color": COLOURS.get(name, BLUE)}}


def figure(traces: list[Chart], **layout: Any) -> Chart:
    return {"data": traces, "layout": layout}


def user_network(
    users: Iterable[Mapping[str, Any]], ties: Iterable[Mapping[str, Any]], focus: str | None = None
) -> dict[str, Any]:
    """What network.js draws, from users' cards and ties with `source`, `target` and `kind`."""
    nodes = [
        {
            "id": user["id"],
            "caption": f"@{user['screen_name']}" if user["screen_name"] else user["id"],
            "kind": "this account" if user["id"] == focus else user["label"] or "account",
            "href": user_url(user["id"]),
            "properties": {
                "name": user["name"],
                "followers": user["followers_count"],
                "followers in the graph": user["followers"],
            },
        }
        for user in users
    ]
    return {"nodes": nodes, "edges": list(ties)}


def _count_axes(series: Series, x_title: str) -> dict[str, Any]:
    # Left to itself, Plotly would mark half a tweet.
    is_small = all(value < 5 for values in series.values() for value in values)
    return {
        "xaxis": {"title": {"text": x_title}},
        "yaxis": {"rangemode": "tozero", "dtick": 1 if is_small else None},
    }
