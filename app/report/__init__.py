"""The comparison of models as one HTML file, which needs no network."""

from importlib.resources import files
from typing import Any

from app.report import tables


def render(found: dict[str, Any]) -> str:
    """`found` is the result of `ml.evaluation.evaluate`."""
    from jinja2 import Environment
    from plotly.offline import get_plotlyjs

    from app.report import charts

    page = Environment(autoescape=True).from_string(
        files(__name__).joinpath("page.html").read_text("utf-8")
    )
    return page.render(
        found=found,
        heading=tables.heading(found),
        overall=tables.overall(found),
        by_action=tables.by_action(found),
        by_group=tables.by_group(found),
        paper=tables.paper(found),
        charts=charts.of(found),
        plotly=get_plotlyjs(),
    )
