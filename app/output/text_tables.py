"""Results as tables of text, for the terminal and for Markdown alike."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

lazy from graph.query.guard.json_values import as_text
lazy from ml.analyses.summary.results import Totals


class Table(NamedTuple):
    title: str
    columns: list[str]
    rows: list[list[str]]


def figure(value: Any) -> str:
    """A value as people read it: yes or no, thousands separated, and one decimal at most."""
    match value:
        case bool():
            return "yes" if value else "no"
        case int():
            return f"{value:,}"
        case float():
            return f"{value:,.1f}".removesuffix(".0")
    return as_text(value)


def counted(count: int, one: str, several: str = "") -> str:
    return f"{count:,} {one if count == 1 else several or one + 's'}"


def percent(share: float | None) -> str:
    """A share from 0 to 1 as a percentage, with enough digits that a small one is not 0."""
    if share is None:
        return ""
    return f"{share:.4%}" if 0 < share < 0.001 else f"{share:.1%}"


def listing(title: str, rows: Sequence[Mapping[str, Any]], columns: Sequence[str] = ()) -> Table:
    """A table of these `columns` of the rows, by default all. A `share` shows as a percentage."""
    names = list(columns or (rows[0] if rows else ()))
    return Table(
        title,
        [name.replace("_", " ") for name in names],
        [[(percent if n == "share" else figure)(row[n]) for n in names] for row in rows],
    )


def contents(totals: Totals) -> Iterator[Table]:
    """The tables that say what the graph holds."""
    yield listing("Tweets", [{"all": totals["counts"]["Tweet"]} | totals["tweets"]])
    yield listing("Users", [{"all": totals["counts"]["User"]} | totals["users"]])
    counts = totals["counts"].items()
    yield listing("Nodes and edges", [{"kind": kind, "count": n} for kind, n in counts if n])
    spans = totals["dates"].items()
    yield listing("Dates", [{"of": name, **span} for name, span in spans if any(span.values())])
    yield listing("Engagements", [row for row in totals["actions"] if row["total"]])
    yield listing("Ties loaded without their posts", totals.get("ties", []))
    shown = totals["impressions"]
    rows = [{**shown, "share": shown["rate"]}] if shown["total"] else []
    yield listing("Impressions", rows, ["total", "engaged", "share"])
