"""A comparison of models, for the terminal and as one HTML file that needs no network."""

from importlib.resources import files
from typing import NamedTuple

lazy from jinja2 import Environment
lazy from plotly.offline import get_plotlyjs

from app.output.report import bots, charts, tables
from app.output.report.tables import Found, Table


class Comparison(NamedTuple):
    """`tables` go by their titles; the first has none."""

    title: str
    heading: str
    tables: dict[str, Table]
    remarks: list[str]


def comparison(found: Found) -> Comparison:
    """`found` is the result of either task's `evaluate`."""
    if found["task"] == "bots":
        title, heading, own = "Bot", bots.heading(found), bots.verdicts(found)
        shown = {"": bots.overall(found), "Bots of a group left out": bots.left_out(found)}
    else:
        title, heading, own = "Engagement", tables.heading(found), [tables.period(found)]
        shown = {
            "": tables.overall(found),
            "By action": tables.by_action(found),
            "By the author's followers and the reader's history": tables.by_group(found),
            "The papers' own figures": tables.paper(found),
        }
    remarks = [f"Validation data alone would choose {found['best']}.", *own, *tables.remarks(found)]
    filled = {name: table for name, table in shown.items() if table.rows}
    return Comparison(f"{title} models compared", heading, filled, remarks)


def render(found: Found) -> str:
    page = Environment(autoescape=True).from_string(
        files(__name__).joinpath("page.html").read_text("utf-8")
    )
    first = {"ROC": bots.roc(found)} if found["task"] == "bots" else {}
    return page.render(
        found=found,
        **comparison(found)._asdict(),
        charts=first | charts.of(found),
        plotly=get_plotlyjs(),
    )
