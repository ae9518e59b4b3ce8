"""What is said: terms over time, topics, and the pages of a hashtag and a link."""

from collections.abc import Mapping
from dataclasses import replace
from html import escape
from typing import Any

from flask import request

from app.web.calls import call, run
from app.web.pages import charts
from app.web.pages.listing import lists_of, paged
from app.web.pages.site import Values, answer, from_address, page
from app.web.pages.slices import current_slice, slice_in_address
from graph.snapshot.slice import filters_in
from workers.operations import browse
from workers.operations.analyze import topics as operations
from workers.operations.core import Operation

ROWS = 20


@page("/terms", "terms.html")
def terms() -> Values:
    return {"kind": request.args.get("kind", "word")}


@page("/parts/terms", "parts/terms.html")
def term_list() -> Values:
    asked, trends = from_address(operations.TermPage), dict[str, Any]()

    def fetch(limit: int, offset: int) -> Any:
        # The chart shows the same page as the table, so one answer serves both.
        part = asked.model_copy(update={"limit": limit, "offset": offset})
        trends.update(run(operations.list_terms, part))
        return trends["terms"]

    listing = replace(paged(f"{asked.kind}s", fetch, ROWS), total=trends["total"])
    chart = _heatmap(trends["timeline"], {row["term"]: row["term"] for row in listing.rows})
    return {**trends, "kind": asked.kind, "listing": listing, "chart": chart}


@page("/topics", "topics.html")
def topics() -> Values:
    """Show the run asked for, else that of the slice's topic, else the slice's newest."""
    filters, runs = current_slice().filters(), call(operations.list_topic_runs)["runs"]
    topic_run, _, number = filters.get("topic", "").rpartition(":")
    own = (one["id"] for one in runs if filters_in(one["parameters"]) == filters)
    named = request.args.get("run")
    return {
        "runs": runs,
        "run_id": named or topic_run or next(own, None),
        "number": None if named else number,
        "search": operations.start_topics,
    }


@page("/parts/topics", "parts/topics.html")
def topic_list() -> Values:
    shown = answer(operations.get_topics, typical=1)
    names = {
        str(topic["number"]): f"{topic['number']}. {', '.join(topic['terms'][:2])}"
        for topic in shown["topics"]
    }
    return {**shown, "chart": _heatmap(shown["timeline"], names)}


@page("/parts/topic", "parts/topic.html")
def topic() -> Values:
    shown, number = answer(operations.get_topics, typical=20), request.args["number"]
    topic = next((one for one in shown["topics"] if str(one["number"]) == number), None)
    timeline = shown["timeline"]
    chart = charts.bars(timeline["at"], {"posts": timeline["counts"].get(number, [])})
    return {"run": shown["run"], "topic": topic, "chart": chart}


@page("/hashtags/<path:tag>", "diffusion.html")
def hashtag(tag: str) -> Values:
    return _diffusion(browse.get_hashtag, tag=tag) | {"is_hashtag": True}


@page("/links", "diffusion.html")
def link() -> Values:
    return _diffusion(browse.get_link, link=request.args.get("url", ""))


def _diffusion(operation: Operation[Any], **name: str) -> dict[str, Any]:
    spread, rows = lists_of(operation, ROWS, **slice_in_address() | name)
    return spread | {
        "first_amplifiers": paged("amplifiers", rows("amplifiers"), ROWS, spread["accounts"]),
        "top_posts": paged("posts", rows("most_retweeted"), 5),
        "chart": charts.bars(spread["timeline"]["at"], spread["timeline"]["counts"]),
    }


def _heatmap(timeline: Mapping[str, Any], names: Mapping[str, str]) -> charts.Chart:
    """A row for each series, shaded against its own peak so that small ones show too."""
    series = {names[key]: counts for key, counts in timeline["counts"].items()}
    # Plotly reads markup, and would draw a long address over the chart.
    labels = [escape(name if len(name) <= 28 else f"{name[:27]}…", quote=False) for name in series]
    trace = {
        "type": "heatmap",
        "x": timeline["at"],
        "z": [[count / max(counts) or None for count in counts] for counts in series.values()],
        "customdata": list(series.values()),
        "hovertemplate": "%{x}: %{customdata} posts<extra></extra>",
        "colorscale": [[0, "rgba(59, 111, 212, .12)"], [1, charts.BLUE]],
        "zmin": 0,
        "ygap": 3,
        "showscale": False,
        "hoverongaps": False,
    }
    axis = {"tickvals": list(range(len(labels))), "ticktext": labels, "autorange": "reversed"}
    rows = [
        {"name": name, "at": at, "posts": count}
        for name, counts in series.items()
        for at, count in zip(timeline["at"], counts, strict=True)
    ]
    layout = {"yaxis": axis | {"showgrid": False, "ticks": ""}, "hovermode": "closest"}
    return charts.figure([trace] if series else [], **layout) | {"rows": rows}
