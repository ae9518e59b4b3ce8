from collections.abc import Iterator
from itertools import chain
from typing import Annotated, Any

import typer

from app.cli.calls import Call
from app.cli.commands import view
from app.cli.common import bars, print_json, print_slice, print_table
from app.output.text_tables import Table, contents, figure, listing, percent
from graph.results import summary as stored
from workers.operations.analyze.summary import analyze_summary

_SERIES = ("hits", "context", "authors", "readers", "like", "retweet", "reply", "quote", "shown")
_MIXES = ("types", "languages", "clients", "content", "hashtags", "links", "domains")


@view(analyze_summary)
def _summarize(
    call: Call,
    top: Annotated[
        int, typer.Option(min=1, max=100, metavar="ROWS", help="The rows of each ranking.")
    ] = 10,
) -> None:
    _, summary = stored.load(call.context.store, call.run()["slice"])
    if call.as_json:
        return print_json(summary)
    if not any(summary["counts"].values()):
        return print("The graph is empty; `flockgraph load FILE` fills it.")
    print_slice(summary["slice"])
    parts = contents(summary), _activity(summary), _rankings(summary, top), _accounts(summary, top)
    for table in chain(*parts, _bots(summary["bots"])):
        if table.rows:
            print(f"{table.title}\n")
            print_table(table.columns, table.rows)
            print()


def _activity(summary: dict[str, Any]) -> Iterator[Table]:
    timeline = summary["timeline"]
    yield Table(
        f"Activity by the {timeline['step']}"
        + (f", without {timeline['left_out']:,} far from the rest" if timeline["left_out"] else ""),
        ["series", "mean", "peak", "peak at", "by hour of the day, 0 to 23 UTC"],
        [
            [
                name,
                figure(sum(values) / len(values)),
                figure(max(values)),
                timeline["at"][values.index(max(values))],
                bars(summary["by_hour"][name]),
            ]
            for name in _SERIES
            if any(values := timeline[name])
        ],
    )
    yield Table(
        "Engagements in a tweet's first day",
        ["action", "first hour", "first day", "by hour since posting"],
        [
            [name, figure(values[0]), figure(sum(values)), bars(values)]
            for name, values in summary["first_day"].items()
            if name != "hour" and any(values)
        ],
    )


def _rankings(summary: dict[str, Any], top: int) -> Iterator[Table]:
    for name in _MIXES:
        if any(row["name"] for row in summary[name]):
            rows = [row | {"name": row["name"] or "unknown"} for row in summary[name][:top]]
            yield listing(name.title(), rows)
    lifetimes = [{"of": name} | figures for name, figures in summary["lifetimes"].items()]
    yield listing(
        "Lifetimes, from first to last tweet",
        [row for row in lifetimes if row["count"]],
        ["of", "count", "used_once", "median_hours", "max_hours"],
    )
    for order, authors in summary["top_authors"].items():
        yield listing(f"Authors {order.replace('_', ' ')}", authors[:top])


def _accounts(summary: dict[str, Any], top: int) -> Iterator[Table]:
    known = {
        name.replace("_", " "): figures
        for name, figures in summary["distributions"].items()
        if figures["accounts"]
    }
    rows = [
        {"count": name, "log_scale": bars(figures["bins"]["accounts"])} | figures
        for name, figures in known.items()
    ]
    columns = ["count", "accounts", "median", "mean", "max", "log_scale"]
    yield listing("Followers and following", rows, columns)
    yield listing(
        "Spikes: counts that far more accounts have than their neighbours",
        [
            {"count": name} | spike
            for name, figures in known.items()
            for spike in figures["spikes"][:top]
        ],
    )


def _bots(bots: dict[str, Any] | None) -> Iterator[Table]:
    if not bots:
        return
    groups = bots["groups"].values()
    accounts = sum(group["accounts"] for group in groups)
    rows = [[n, *(figure(g[n]) for g in groups)] for n in ("accounts", "labelled", "scored")]
    rows.append(["share", *(percent(group["accounts"] / accounts) for group in groups)])
    for name in bots["groups"]["bot"]["measures"]:
        medians = [figure(group["measures"][name]["median"]) for group in groups]
        if any(medians):
            rows.append([f"median {name.replace('_', ' ')}", *medians])
    yield Table(f"Bots against humans, by {bots['basis']}", ["", *bots["groups"]], rows)
    yield listing("Edges between bots and humans", bots["relations"])
