from collections.abc import Iterable, Mapping
from datetime import datetime
from itertools import accumulate
from typing import Any

from flask import request
from werkzeug import Response

from app.web.calls import WebContext
from app.web.pages import charts
from app.web.pages.charts import Chart
from app.web.pages.site import Values, from_address, page
from app.web.state import state
from graph.core import clock
from graph.core.errors import NotFound
from graph.ingest.batch import ACTIONS
from graph.snapshot.slice import Slice

COMPARED = ("age_days", "followers", "following", "statuses")
_LOG = {"type": "log", "dtick": 1}

# Each from, to and the accounts within.
Bins = Iterable[tuple[int, int, int]]


@page("/", "overview.html")
def overview() -> Values | Response:
    """A page with an old summary asks again, until there is one made `after` it first asked."""
    after = request.args.get("after", clock.now(), int)
    try:
        overview = state().summary.of(from_address(Slice), WebContext())
    except NotFound as error:
        return {"nothing": str(error)}
    summary = overview["summary"]
    is_awaited = not summary or (overview["stale"] and _millis(summary["made_at"]) < after)
    if is_awaited and "after" in request.args:
        return Response(status=204)
    return {
        **overview,
        "after": after if is_awaited else None,
        "charts": summary and _charts(summary),
        "compared": COMPARED,
    }


def _millis(time: str) -> int:
    return clock.to_millis(datetime.fromisoformat(time))


def _charts(summary: Mapping[str, Any]) -> dict[str, Chart]:
    def series(part: str, *names: str) -> charts.Series:
        return {name: summary[part][name] for name in names}

    bots = summary["bots"]
    at, hours = summary["timeline"]["at"], list(range(24))
    return {
        "tweets": charts.bars(at, series("timeline", "hits", "context")),
        "engagements": charts.bars(at, series("timeline", *ACTIONS)),
        "people": charts.lines(at, series("timeline", "authors", "readers")),
        "day": charts.lines(hours, series("by_hour", "hits", *ACTIONS), "hour, UTC"),
        "first_day": charts.bars(hours, series("first_day", *ACTIONS), "hours since the tweet"),
        **{
            name: _distribution(summary["distributions"], name)
            for name in ("followers", "following")
        },
        **{
            name: charts.bars(
                list(range(len(life["by_hour"]))), {name: life["by_hour"]}, "hours in use"
            )
            for name, life in summary["lifetimes"].items()
        },
        **{f"bots_{name}": _compared(bots["groups"], name) for name in COMPARED if bots},
    }


def _distribution(distributions: dict[str, Any], name: str) -> Chart:
    """The accounts by a count, on log scales, where a spike stands out from a power law's line."""
    public = distributions[name]
    traces = [
        _density("profile", _bins(public)),
        _density("in_the_graph", _bins(distributions[f"{name}_in_graph"])),
        _density("spike", ((s["from"], s["to"], s["accounts"]) for s in public["spikes"])),
    ]
    return charts.figure(
        [trace for trace in traces if trace["x"]],
        xaxis=_LOG | {"tickformat": "~s"},
        yaxis=_LOG | {"tickformat": "~g", "title": {"text": "accounts per count"}},
        hovermode="closest",
    )


def _density(name: str, bins: Bins) -> Chart:
    kept = [(low, high, n) for low, high, n in bins if high and n]
    x = [(low + high) / 2 for low, high, _ in kept]
    y = [n / (high - low + 1) for low, high, n in kept]
    text = [f"{n:,} with {low:,} to {high:,}" for low, high, n in kept]
    return charts.trace(name, x, y) | {"mode": "markers", "text": text, "hoverinfo": "text"}


def _compared(groups: dict[str, Any], measure: str) -> Chart:
    """For bots and for humans, the share with at most each count."""
    traces = []
    for name, group in groups.items():
        counts = group["measures"][measure]
        if counts["accounts"]:
            shares = [n / counts["accounts"] for n in accumulate(counts["bins"]["accounts"])]
            traces.append(charts.trace(name, counts["bins"]["to"], shares) | {"mode": "lines"})
    return charts.figure(
        traces,
        xaxis=_LOG | {"tickformat": "~s"},
        yaxis={"tickformat": ".0%", "range": [0, 1.02]},
    )


def _bins(counts: dict[str, Any]) -> Bins:
    return zip(*(counts["bins"][part] for part in ("from", "to", "accounts")), strict=True)
