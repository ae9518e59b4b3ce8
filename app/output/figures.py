"""Figures as tables of text, for the terminal and for Markdown alike."""

import json
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple


class Table(NamedTuple):
    title: str
    columns: list[str]
    rows: list[list[str]]


def figure(value: Any) -> str:
    match value:
        case None:
            return ""
        case str():
            return value
        case bool():
            return "yes" if value else "no"
        case int():
            return f"{value:,}"
        case float():
            return f"{value:,.1f}".removesuffix(".0")
    return json.dumps(value, ensure_ascii=False)


def percent(share: float | None) -> str:
    """With enough digits that a small share does not read as none."""
    if share is None:
        return ""
    return f"{share:.4%}" if 0 < share < 0.001 else f"{share:.1%}"


def listing(title: str, rows: list[dict[str, Any]], columns: Sequence[str] = ()) -> Table:
    """Without `columns`, all that the rows have. A `share` is a percentage."""
    names = list(columns or (rows[0] if rows else ()))
    return Table(
        title,
        [name.replace("_", " ") for name in names],
        [[(percent if n == "share" else figure)(row[n]) for n in names] for row in rows],
    )


def contents(totals: dict[str, Any]) -> Iterator[Table]:
    """What the graph holds, from `ml.analyses.summary.contents.totals`."""
    yield listing("Tweets", [{"all": totals["counts"]["Tweet"]} | totals["tweets"]])
    yield listing("Users", [{"all": totals["counts"]["User"]} | totals["users"]])
    counts = totals["counts"].items()
    yield listing("Nodes and edges", [{"kind": kind, "count": n} for kind, n in counts if n])
    spans = totals["dates"].items()
    yield listing("Dates", [{"of": name} | span for name, span in spans if any(span.values())])
    yield listing("Engagements", [row for row in totals["actions"] if row["total"]])
    shown = totals["impressions"]
    rows = [shown | {"share": shown["rate"]}] if shown["total"] else []
    yield listing("Impressions", rows, ["total", "engaged", "share"])
